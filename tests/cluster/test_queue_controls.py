import pytest
from django.core.exceptions import PermissionDenied

from cluster.models import Application
from cluster.operations.inventory.queues import delete_queue
from cluster.operations.work.applications import kill_applications, move_applications
from cluster.queries.engine.headroom import headroom
from scheduler import InputError


@pytest.fixture(autouse=True)
def cluster(world):
    world.load("nodes: [{name: n1, resources: {cpu: 10}}]\nqueues: [{path: team.a}, {path: team.b}]")


@pytest.fixture
def member(make_user):
    return make_user("member", "submitter", groups=["ml"])


@pytest.fixture
def outsider(make_user):
    return make_user("outsider", "submitter")


def test_a_limit_on_running_applications_covers_the_subtree(world):
    world.load("queues: [{path: team, max_running_applications: 1}]")
    world.submit("first", queue="team.a")
    world.submit("second", queue="team.b")
    assert world.why("second")["summary"] == "Queue root.team is at its limit of 1 running applications."
    world.finish("first")
    assert world.running("second") == 1


def test_limits_per_user_leave_other_users_alone(world, member, outsider):
    world.load(
        "queues: [{path: team, max_running_applications_per_user: 1, max: {cpu: 8}, user_max: {cpu: 50%}}]"
    )
    for name, user in (("m1", member), ("m2", member), ("o1", outsider)):
        world.submit(name, 6, queue="team.a", user=user)
    assert [world.running(name) for name in ("m1", "m2", "o1")] == [4, 0, 4]


def test_a_container_above_the_largest_is_refused(world):
    world.load("queues: [{path: team, max_container: {cpu: 2}}]")
    with pytest.raises(InputError, match=r"the largest container of root\.team has 2 cpu"):
        world.submit("wide", queue="team.a", resources={"cpu": 3})


def test_a_stopped_queue_finishes_its_work_and_takes_no_more(world):
    world.submit("old", 12, queue="team.a")
    world.load("queues: [{path: team, state: stopped}]")
    with pytest.raises(InputError, match=r"root\.team is stopped"):
        world.submit("new", queue="team.a")
    world.finish("old")
    assert world.running("old") == 2


def test_who_may_submit_is_inherited(world, member, outsider):
    world.load(
        "queues: [{path: team, submit_acl: {groups: [ml]}}, {path: team.b, submit_acl: {users: [outsider]}}]"
    )
    world.submit("m1", queue="team.a", user=member)
    world.submit("m2", queue="team.b", user=member)
    world.submit("o1", queue="team.b", user=outsider)
    with pytest.raises(PermissionDenied, match=r"may not submit to root\.team\.a"):
        world.submit("o2", queue="team.a", user=outsider)
    assert world.running(None) == 3


def test_only_its_owner_and_its_queues_administrators_may_kill_an_application(world, member, outsider):
    world.load("queues: [{path: team, admin_acl: {groups: [ml]}}]")
    world.submit("job", queue="team.a")
    ids = [Application.objects.get().id]
    with pytest.raises(PermissionDenied), world.change(outsider) as change:
        kill_applications(change, ids)
    with world.change(member) as change:
        kill_applications(change, ids)
    assert world.running("job") == 0


def test_a_moved_application_takes_its_use_along(world):
    world.submit("job", 3, queue="team.a")
    with pytest.raises(InputError, match="unfinished applications"), world.change() as change:
        delete_queue(change, "team.a")
    with world.change() as change:
        move_applications(change, [Application.objects.get().id], "team.b")
        delete_queue(change, "team.a")
    assert world.queue("root.team.b")["used"] == {"cpu": 3}


def test_mappings_choose_the_queue_of_an_application_that_names_none(world, member, outsider):
    world.load(
        "queue_mappings: [{queue: 'groups.%primary_group'}, {queue: '%user', create: false}, {queue: team.b}]"
    )
    world.submit("m", user=member)
    world.submit("o", user=outsider)
    world.submit("named", user=member, queue="team.a")
    queues = [application.queue.path for application in Application.objects.all()]
    assert queues == ["root.groups.ml", "root.team.b", "root.team.a"]


def test_a_move_meets_the_same_rules_as_a_submission(world, member):
    world.load("queue_mappings: [{user: member, queue: team.a, override: true}]")
    world.submit("job", user=member, resources={"cpu": 2})
    ids = [Application.objects.get().id]
    with pytest.raises(InputError, match="the queue mappings keep"), world.change(member) as change:
        move_applications(change, ids, "team.b")
    world.load("queues: [{path: team.b, max_container: {cpu: 1}}]")
    with pytest.raises(InputError, match="the largest container"), world.change() as change:
        move_applications(change, ids, "team.b")


def test_headroom_is_that_of_the_queue_that_a_submission_would_meet(world):
    world.load("queues: [{path: default, max: {cpu: 2}}, {path: team, state: stopped}]")
    assert [headroom(world.now, {"cpu": 1}, queue=queue).fits for queue in ("", "team.a")] == [2, 0]
