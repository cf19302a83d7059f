"""Where a source is silent about access, the reading is the closed one."""

import pytest

from cluster.documents.export import export
from cluster.models import Application, Event, Label
from cluster.queries.callers.access import Access
from cluster.queries.doubts import doubts
from scheduler.language.errors import InputError
from tests.formats.yarn.files import allocations, load, xml

FILE = xml(
    "root.queues=default,pci; root.default.capacity=100; root.default.accessible-node-labels= ; "
    "root.pci.accessible-node-labels=secure; root.pci.accessible-node-labels.secure.capacity=100"
)
NODE = "nodes: [{name: vault, labels: [secure], resources: {cpu: 4}}]"
NODES_ANSWER = {"nodes": {"node": [{"id": "vault:1", "nodeLabels": ["secure"]}]}}
SHARED = {"nodeLabelInfo": [{"name": "secure", "exclusivity": False}]}
FAIR_ANSWER = {
    "scheduler": {
        "schedulerInfo": {
            "rootQueue": {"queueName": "root", "childQueues": {"queue": [{"queueName": "root.a"}]}}
        }
    }
}


@pytest.mark.parametrize("loads", [[[NODE], [FILE]], [[FILE], [NODE]], [[NODE, FILE]]])
def test_a_queue_without_access_stays_off_a_partition(world, loads):
    for files in loads:
        load(world, *files)
    world.submit("outsider")
    world.submit("insider", queue="pci", label_expression="secure")
    assert (world.running("outsider"), world.running("insider")) == (0, 1)


def test_a_nodes_partition_is_exclusive_too(world):
    load(world, NODES_ANSWER)
    assert Label.objects.get().exclusive


@pytest.mark.parametrize(
    "loads",
    [
        [[SHARED], [FILE]],
        [[FILE], [SHARED], [FILE]],
        [[SHARED, FILE]],
        [[FILE, SHARED]],
        [[NODES_ANSWER], [SHARED], [FILE], [NODES_ANSWER]],
        [["labels: [{name: secure, exclusive: false}]"], [FILE]],
    ],
)
def test_a_partition_that_is_known_to_be_shared_stays_so(world, loads):
    for files in loads:
        load(world, *files)
    assert not Label.objects.get().exclusive


def test_a_shared_partition_that_queues_use_outlasts_the_audit_trail(world):
    load(world, SHARED, FILE)
    Event.objects.all().delete()
    assert not load(world, FILE)


def test_queues_whose_lists_are_not_reported_are_closed_until_their_file_is_loaded(world, make_user):
    eve = make_user("eve", "submitter")
    load(world, FAIR_ANSWER)
    assert not Access(eve).may_submit_to("root.a")
    with pytest.raises(InputError, match="without naming a queue"):
        world.submit("job", user=eve)
    load(world, allocations('<queue name="a"/>'))
    load(world, FAIR_ANSWER)
    assert Access(eve).may_submit_to("root.a")
    world.submit("job", user=eve)


def test_an_export_does_not_turn_a_default_into_a_decision(world):
    load(world, NODE)
    saved = export()
    Label.objects.all().delete()
    world.load(saved)
    load(world, FILE)
    assert Label.objects.get().exclusive


def test_the_file_also_opens_copied_queues_that_it_does_not_declare(world, make_user):
    assert not [
        warning
        for warning in doubts([each.as_change() for each in load(world, FAIR_ANSWER)])
        if "reported" in warning
    ]
    load(world, allocations('<queue name="b"/>'))
    assert Access(make_user("eve", "submitter")).may_submit_to("root.a")


@pytest.mark.parametrize(
    "before",
    [
        "queues: [{path: secret, submit_acl: {users: [alice]}}]",
        "queues: [{path: root, submit_acl: {users: [alice]}}, {path: secret}]",
    ],
)
@pytest.mark.parametrize("inside", ["", "<aclSubmitApps>bob</aclSubmitApps>"])
def test_a_file_opens_no_queue_that_it_does_not_declare(world, make_user, before, inside):
    alice, eve = (make_user(name, "submitter") for name in ("alice", "eve"))
    load(world, before)
    load(world, file := allocations(f'<queue name="b">{inside}</queue>'))
    assert [Access(user).may_submit_to("root.secret") for user in (alice, eve)] == [True, False]
    assert Access(eve).may_submit_to("root.b")
    assert not load(world, file)


@pytest.mark.parametrize(
    ("undeclared", "by_user", "queues"),
    [
        ("false", "false", ["root.default", "root.default"]),
        ("false", "true", ["root.default", "root.default"]),
        ("true", "false", ["root.anything", "root.default"]),
        ("true", "true", ["root.anything", "root.eve"]),
    ],
)
def test_yarn_sites_settings_shape_the_rules_of_a_file_with_no_policy(
    world, make_user, undeclared, by_user, queues
):
    values = {"allow-undeclared-pools": undeclared, "user-as-default-queue": by_user}
    site = "".join(
        f"<property><name>yarn.scheduler.fair.{k}</name><value>{v}</value></property>"
        for k, v in values.items()
    )
    load(world, allocations('<queue name="a"/>'), f"<configuration>{site}</configuration>")
    eve = make_user("eve", "submitter")
    world.submit("named", queue="anything", user=eve)
    world.submit("unnamed", user=eve)
    assert [each.queue.path for each in Application.objects.all()] == queues
