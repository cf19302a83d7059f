import pytest
from django.core.exceptions import PermissionDenied

from cluster.documents.apply import apply_document
from cluster.documents.export import export
from cluster.documents.preview import preview
from cluster.models import Application, Container
from cluster.operations.work.applications import kill_applications
from cluster.operations.work.submitting.reruns import rerun
from scheduler import InputError
from tests.world import document


@pytest.fixture(autouse=True)
def node(world):
    world.load("nodes: [{name: n1, launcher: external, resources: {cpu: 2}}]")


def sweep(world, user=None, **request):
    request = {"array": "10-40:10", "command": "true", "resources": {"cpu": 1}} | request
    world.load({"applications": [{"name": "sweep", "requests": [request]}]}, user=user)


def again(world, user=None, key="k", failed=True):
    with world.change(user) as change:
        return rerun(change, Application.objects.first(), failed=failed, key=key)


def kill(world):
    with world.change() as change:
        kill_applications(change, [Application.objects.first().id])


def test_an_array_sets_the_count_and_is_exported(world):
    sweep(world)
    assert [each.shown_index for each in world.live()] == [10, 20]
    (request,) = export()["applications"][0]["requests"]
    assert (request["array"], request["count"], world.load(export())) == ("10-40:10", 4, [])


def test_a_preview_and_the_report_give_an_arrays_own_indexes(world):
    request = {"array": "10-40:10", "resources": {"cpu": 1}}
    asked = document({"applications": [{"name": "sweep", "requests": [request]}]})
    shown = preview(world.admin, lambda change: apply_document(change, asked), world.now)
    assert [each["index"] for each in shown.effects.started] == [10, 20]
    sweep(world)
    assert [each["index"] for each in world.report()["containers"]] == [10, 20]
    larger = document("nodes: [{name: n1, resources: {cpu: 3}}]")
    shown = preview(world.admin, lambda change: apply_document(change, larger), world.now)
    assert [each["index"] for each in shown.effects.started] == [30]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"count": 5}, "count: its array has only 4 indexes"),
        ({"gang": True}, "array: a gang cannot be an array"),
        ({"leader_only": True}, "leader_only: it is for a gang"),
        ({"script": "#!/bin/sh"}, "command: with a script, it is a list"),
        ({"script": "true", "command": ["job"]}, "script: its first line must name an interpreter"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(world, keys, cause):
    with pytest.raises(InputError, match=cause):
        sweep(world, **keys)


def test_the_indexes_are_fixed_once_one_has_started(world):
    sweep(world)
    with pytest.raises(InputError, match="array: it cannot change"):
        sweep(world, array="1-4")


def test_failed_covers_what_was_killed_or_never_ran_but_not_what_a_retry_mended(world):
    sweep(world, retries=1, resources={"cpu": 2})
    for state in ("failed", "completed", "failed", "completed"):
        world.finish("sweep", state=state)
    with pytest.raises(InputError, match="has not ended"):
        again(world)
    kill(world)
    assert again(world).requests.get().array == "20,40"
    assert again(world, key="whole", failed=False).requests.get().array == "10-40:10"


def test_a_repeated_key_makes_one_rerun(world):
    sweep(world)
    kill(world)
    assert (again(world), Application.objects.count()) == (again(world), 2)


def test_it_runs_as_its_owner_whoever_asks_and_strangers_may_not(world, make_user):
    sweep(world, user=(ann := make_user("ann", "submitter")))
    kill(world)
    with pytest.raises(PermissionDenied):
        again(world, make_user("bob", "submitter"))
    assert again(world).owner == ann


def test_pruned_containers_are_not_taken_for_failures(world):
    sweep(world)
    world.finish("sweep")
    world.finish("sweep", state="failed")
    Container.objects.filter(state="completed").delete()
    with pytest.raises(InputError, match="no longer on record"):
        again(world)


def test_a_gang_of_several_requests_is_run_again_whole(world):
    requests = [{"name": name, "command": "true"} for name in ("driver", "executor")]
    world.load(
        {"applications": [{"name": "job", "gang": True, "resources": {"cpu": 1}, "requests": requests}]}
    )
    world.finish("job", 1)
    world.finish("job", state="failed")
    assert [each.name for each in again(world).requests.all()] == ["driver", "executor"]
