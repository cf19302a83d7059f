import pytest

from cluster.models import Violation
from cluster.operations.inventory.labels import delete_label
from cluster.operations.inventory.node_labels import relabel
from cluster.queries.filters import NodeFilter
from cluster.queries.inventory.labels import label_map, node_map
from scheduler import InputError


@pytest.fixture(autouse=True)
def cluster(world):
    world.load("""
        nodes:
          - {name: db1, resources: {cpu: 4}, labels: [ssd, zone=a]}
          - {name: db2, resources: {cpu: 4}, labels: [zone=b]}
          - {name: web1, resources: {cpu: 4}}
    """)


def edit(world, names, **how):
    with world.change() as change:
        relabel(change, names, **how)
    world.settle()


def test_the_two_maps_are_inverses():
    assert label_map() == {"ssd": ["db1"], "zone=a": ["db1"], "zone=b": ["db2"]}
    assert node_map() == {"db1": ["ssd", "zone=a"], "db2": ["zone=b"], "web1": []}
    assert label_map(["zone", "unknown"]) == {"zone=a": ["db1"], "zone=b": ["db2"]}


@pytest.mark.parametrize(
    ("how", "labels"),
    [
        ({"add": ["zone = c", "fast"]}, ["fast", "ssd", "zone=c"]),
        ({"remove": ["zone"]}, ["ssd"]),
        ({"remove": ["zone=b"]}, ["ssd", "zone=a"]),
        ({"replace": ["hdd"]}, ["hdd"]),
    ],
)
def test_relabelling_keeps_one_value_per_key(world, how, labels):
    edit(world, ["db1"], **how)
    assert node_map()["db1"] == labels


def test_an_unknown_node_stops_the_whole_edit(world):
    with pytest.raises(InputError, match="no node 'web2'; did you mean 'web1'"):
        edit(world, ["db2", "web2"], add=["ssd"])
    assert label_map()["ssd"] == ["db1"]


def test_thousands_of_nodes_are_relabelled_and_found_in_few_queries(world, django_assert_max_num_queries):
    names = [f"n{index}" for index in range(4000)]
    world.load({"nodes": [{"name": name} for name in names]}, settle=False)
    with django_assert_max_num_queries(80), world.change() as change:
        relabel(change, names, add=["ssd"])
    assert NodeFilter({"expression": "ssd && zone != a"}).qs.count() == 4000


def test_a_rule_labels_present_and_future_nodes_and_takes_its_labels_with_it(world):
    world.load("label_rules: [{pattern: '/db[0-9]+/', labels: [storage]}]")
    world.load("nodes: [{name: db30, labels: [new]}, {name: xdb4}]")
    assert label_map()["storage"] == ["db1", "db2", "db30"]
    with pytest.raises(InputError, match="comes from a label rule"):
        edit(world, ["db1"], remove=["storage"])
    world.load("label_rules: [{pattern: '/db[0-9]+/', labels: []}]")
    assert label_map()["storage"] == []


@pytest.mark.parametrize(
    "use", ["label_expression: zone=a", "label_quotas: {zone=a: {}}", "accessible_labels: [zone=a]"]
)
def test_a_label_that_a_queue_uses_is_not_deleted(world, use):
    world.load(f"queues: [{{path: q, {use}}}]")
    with pytest.raises(InputError, match=r"in use by queue root\.q"), world.change() as change:
        delete_label(change, "zone=a")
    with world.change() as change:
        delete_label(change, "zone=b")
    assert node_map()["db2"] == []


def test_quota_use_follows_a_node_when_its_labels_change(world):
    world.load("queues: [{path: q, label_quotas: {ssd: {max: {cpu: 2}}}}]")
    world.submit("job", 12, queue="q")
    assert world.where("job") == {"db1": 2, "db2": 4, "web1": 4}
    assert "root.q on ssd" in world.why("job")["summary"]
    edit(world, ["db1"], remove=["ssd"])
    assert world.running("job") == 12


def test_a_violation_keeps_its_date_and_clears_when_mended(world):
    world.submit("job", label_expression="ssd")
    edit(world, ["db1"], remove=["ssd"])
    since = world.now
    world.wait(100)
    assert Violation.objects.get().since == since
    edit(world, ["db1"], add=["ssd"])
    assert not Violation.objects.exists()


def give_by_rule(world, *labels):
    world.load({"label_rules": [{"pattern": "db*", "labels": [*labels]}]})


def test_an_operators_label_outlives_a_rule_that_gave_it_too(world):
    give_by_rule(world, "ssd", "zone=a")
    give_by_rule(world)
    assert node_map() == {"db1": ["ssd", "zone=a"], "db2": ["zone=b"], "web1": []}


@pytest.mark.parametrize(
    "give",
    [
        lambda world: edit(world, ["db2"], add=["big"]),
        lambda world: world.load("nodes: [{name: db2, labels: [big]}]"),
    ],
)
def test_a_label_given_after_the_rule_outlives_it_too(world, give):
    give_by_rule(world, "big")
    give(world)
    edit(world, ["db1", "db2"], add=["other"])
    give_by_rule(world)
    assert label_map()["big"] == ["db2"]


def test_a_label_that_an_operator_takes_back_goes_with_its_rule(world):
    give_by_rule(world, "ssd")
    (event,) = world.load("nodes: [{name: db1, labels: [zone=a]}]")
    assert event.after == {"inherited_labels": ["ssd"]}
    give_by_rule(world)
    assert label_map()["ssd"] == []
