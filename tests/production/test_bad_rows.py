"""One bad row stops only its own work."""

import pytest

from cluster.documents.preview import preview
from cluster.management.checkup import examine
from cluster.models import Application, Event, Queue, Request
from cluster.operations.work.applications import kill_applications
from cluster.queries.engine import follower
from cluster.queries.engine.headroom import headroom
from cluster.queries.engine.quarantine import recorded_faults
from cluster.rounds.round import run_round
from cluster.rounds.survey import survey
from scheduler.state.cluster import State


@pytest.fixture
def world(world):
    """`bad` runs one container on n1 and waits for two more; `good` waits too."""
    world.load("nodes: [{name: n1, resources: {cpu: 4}}]")
    world.load("queues: [{path: root.odd.leaf}, {path: root.fine}]")
    world.submit("bad", queue="root.odd.leaf")
    world.submit("bad", 3, settle=False)
    world.load("nodes: [{name: n2, resources: {cpu: 4}}]", settle=False)
    world.submit("good", 4, queue="root.fine", settle=False)
    return world


def turn(world):
    follower.forget()  # rows that were edited in SQL are met when a worker starts, or rereads
    run_round(world.now)
    survey(world.now)


def corrupt_request(**values):
    Request.objects.filter(application__name="bad").update(**values)


def assert_only_bad_waits(world, culprit):
    assert (world.running("good"), world.running("bad")) == (4, 1)
    why = world.why("bad")
    assert (why["count"], why["verdict"]) == (2, "never")
    assert why["summary"].startswith(f"Set aside: the scheduler fails on {culprit} (")
    assert sum(reason["nodes"] for reason in why["reasons"]) == 2
    assert world.request("bad").summary == why["summary"]
    assert len(recorded_faults()) == 1


@pytest.mark.parametrize(
    "values",
    [
        {"label_expression": "ssd &&"},
        {"constraint": "NOTIN,"},
        {"prefer": "(("},
        {"resources": {"cpu": "many"}},
        {"resources": [1]},
        {"resources": {"cpu": 10**40}},
        {"hosts": 7},
        {"tags": 7, "constraint": "NOTIN,NODE,x"},
    ],
    ids=str,
)
def test_a_corrupt_request_is_set_aside(world, values):
    corrupt_request(**values)
    turn(world)
    assert_only_bad_waits(world, "request bad/main")


@pytest.mark.parametrize(
    "values",
    [{"label_expression": "!"}, {"max": {"cpu": "half"}}, {"min": [1]}, {"label_quotas": {"ssd": 3}}],
    ids=str,
)
def test_a_corrupt_queue_holds_back_only_the_work_beneath_it(world, values):
    Queue.objects.filter(path="root.odd").update(**values)
    turn(world)
    assert_only_bad_waits(world, "queue root.odd")


def test_an_application_without_a_queue_is_set_aside(world):
    Application.objects.filter(name="bad").update(queue=None)
    turn(world)
    assert (world.running("good"), world.running("bad")) == (4, 1)
    assert "Set aside" in world.why("bad")["summary"]


def test_an_unknown_policy_stops_nobody_and_doctor_names_it(world):
    Queue.objects.filter(path="root.odd.leaf").update(policy="lottery")
    turn(world)
    assert world.running("good") == 4
    (trouble,) = examine()["stored_rows"]
    assert trouble.message.startswith("queue root.odd.leaf: policy:")


def test_a_bug_in_the_engine_is_raised_and_the_state_that_it_met_is_not_used_again(world, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(State, "add", lambda *arguments, add=State.add: add(*arguments) or 1 / 0)
        run_round(world.now)
    world.settle()
    assert (world.running("good"), world.running("bad")) == (4, 3)


def test_several_bad_rows_are_told_from_many_good_ones(world):
    applications = [{"name": f"a{n}", "requests": [{"resources": {"cpu": 0.01}}]} for n in range(40)]
    world.load({"applications": applications}, settle=False)
    Request.objects.filter(application__name__in=["a3", "a4", "a31"]).update(label_expression="(")
    turn(world)
    waiting = {each["application"] for each in world.report()["pending"] if "Set aside" in each["summary"]}
    assert waiting == {"a3", "a4", "a31"}


def test_its_running_container_keeps_its_room(world):
    corrupt_request(label_expression="(")
    world.submit("good", 20, settle=False)
    turn(world)
    assert world.where("good") == {"n1": 3, "n2": 4}
    assert headroom(world.now, {"cpu": 1}).fits == 0


def test_nothing_more_goes_beside_a_container_of_unknown_size(world):
    corrupt_request(resources={"cpu": "many"})
    world.submit("good", 20, settle=False)
    turn(world)
    assert world.where("good") == {"n2": 4}


def test_it_is_recorded_once_and_runs_again_when_corrected(world):
    corrupt_request(label_expression="(")
    turn(world)
    turn(world)
    world.load("applications: [{name: bad, requests: [{label_expression: ''}]}]", settle=False)
    turn(world)
    assert world.running("bad") == 3
    assert [event.action for event in Event.objects.filter(kind="round")] == ["set_aside", "cleared"]


def test_its_application_can_be_killed(world):
    corrupt_request(resources=[1])
    turn(world)
    with world.change() as change:
        kill_applications(change, [world.request("bad").application_id])
    world.settle()
    assert not recorded_faults()
    assert world.running("bad") == 0


@pytest.mark.parametrize(
    "values", [{"label_expression": "ssd &&"}, {"resources": {"cpu": "many"}}, {"hosts": 7}], ids=str
)
@pytest.mark.parametrize("victim", ["good", "bad"])
def test_previews_work_while_a_row_is_set_aside(world, values, victim):
    corrupt_request(**values)
    turn(world)
    doomed = [Application.objects.get(name=victim).id]
    shown = preview(world.admin, lambda change: kill_applications(change, doomed), world.now)
    assert {each["application"] for each in shown.effects.stopped} == {victim}
