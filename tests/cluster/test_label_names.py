import pytest
from django.core.exceptions import PermissionDenied

from cluster.documents.export import export
from cluster.models import Application, Event, Label, Violation
from cluster.operations.inventory.label_names import rename_label
from cluster.operations.inventory.labels import delete_label
from cluster.operations.inventory.node_labels import relabel
from cluster.operations.work.submitting.reruns import rerun
from cluster.queries.inventory.label_history import about_label
from cluster.queries.inventory.labels import node_map
from cluster.queries.ledger.report import usage_report
from scheduler import InputError
from tests.agent.pretend import PretendAgent

CLUSTER = """
labels: [{name: model=T4, exclusive: true}]
label_rules: [{pattern: "t*", labels: [model=T4]}]
nodes:
  - {name: t1, resources: {cpu: 4}, labels: [ssd]}
  - {name: a1, resources: {cpu: 4}, labels: [model=A100, cuda=12]}
queues:
  - {path: ml, label_expression: model=T4, accessible_labels: [model=T4], label_quotas: {model=T4: {max: {cpu: 2}}}}
reservations: [{name: later, expression: model=T4, start: 2100-01-01, end: 2100-01-02}]
applications:
  - name: train
    queue: ml
    requests:
      - {count: 3, resources: {cpu: 1}, label_expression: model=T4, constraint: model=T4, prefer: model=T4}
  - {name: guest, requests: [{resources: {cpu: 1}, label_expression: ssd, tolerates: [model=T4]}]}
  - {name: modern, requests: [{resources: {cpu: 1}, label_expression: cuda >= 12}]}
"""


def rename(world, old, new, user=None):
    with world.change(user) as change:
        rename_label(change, old, new)
    world.settle()


@pytest.mark.parametrize("new", ["model=L4", "card=old"])
def test_all_that_names_it_follows_and_running_work_stays(world, new):
    world.load(CLUSTER)
    before, running = export(), list(world.live())
    rename(world, "model=T4", new)
    assert (len(running), list(world.live()), Violation.objects.count()) == (4, running, 0)
    assert "model=T4" not in str(export())
    assert str(export()).count(new) == str(before).count("model=T4") == 12
    rename(world, new, "model=T4")
    assert export() == before


def test_a_bare_key_takes_its_values_along(world):
    world.load(CLUSTER)
    world.load("labels: [{name: model}]")
    rename(world, "model", "gpu")
    assert node_map() == {"a1": ["cuda=12", "gpu=A100"], "t1": ["gpu=T4", "ssd"]}
    assert ("model" in str(export()), Violation.objects.count()) == (False, 0)


@pytest.mark.parametrize(
    ("more", "old", "new", "cause"),
    [
        ({}, "ssd", "model=A100", "name: the label 'model=A100' exists already"),
        ({}, "ssd", "a,b", "name: 'a,b' is not a label"),
        ({}, "ssd", "taint:x::NoSchedule", "not an operator's"),
        ({}, "sdd", "nvme", "did you mean 'ssd'"),
        ({}, "ssd", "model=ssd", "node t1: a node has one value per key"),
        ({}, "cuda=12", "cuda=new", "request modern/main: 'cuda >= 12' would not treat"),
        ({"labels": [{"name": "model", "exclusive": True}]}, "model=A100", "big", "holds for all its values"),
        (
            {"label_rules": [{"pattern": "a1", "labels": ["model=V"]}]},
            "model=A100",
            "big",
            "also get 'model=V'",
        ),
        (
            {"reservations": [{"name": "later", "expression": "model=H"}]},
            "model=A100",
            "model=H",
            "reservation",
        ),
    ],
)
def test_a_refusal_names_what_is_in_the_way_and_changes_nothing(world, more, old, new, cause):
    world.load(CLUSTER)
    world.load(more, settle=False)
    before = export()
    with pytest.raises(InputError, match=cause):
        rename(world, old, new)
    assert export() == before


def test_only_operators_rename(world, make_user):
    world.load(CLUSTER)
    with pytest.raises(PermissionDenied):
        rename(world, "ssd", "nvme", make_user("ann", "submitter"))


def test_work_that_has_ended_can_be_run_again_and_stands_in_no_way(world):
    world.load(CLUSTER)
    world.finish("guest")
    world.finish("modern")
    rename(world, "ssd", "nvme")
    rename(world, "cuda=12", "cuda=new")
    with world.change() as change:
        rerun(change, Application.objects.get(name="guest"), failed=False, key="k")
    world.settle()
    assert world.where("guest") == {"t1": 1}


def test_past_use_follows_and_joins_what_a_deleted_namesake_left(world):
    world.load(
        "nodes: [{name: n1, resources: {cpu: 1}, labels: [zone=a]}, {name: n2, resources: {cpu: 1}, labels: [zone=b]}]"
    )
    world.submit("job", 2, duration=3600)
    world.wait(3600)
    with world.change() as change:
        delete_label(change, "zone=b")
    rename(world, "zone=a", "zone=b")
    (total,) = usage_report(world.now, "zone")["results"]
    assert (total["name"], total["hours"]) == ("b", {"cpu": 2})


def test_an_agent_that_reports_the_old_name_again_gives_the_new_one(world):
    agent = PretendAgent(world, labels=["model=Tesla-T4", "ssd"])
    agent.beat()
    rename(world, "model=Tesla-T4", "model=T")
    rename(world, "model=T", "model=T4")
    agent.machine["labels"] += ["os=linux"]
    agent.beat()
    assert agent.labels == ["model=T4", "os=linux", "ssd"]
    assert {"name": "model=T4", "reported_as": ["model=Tesla-T4"]}.items() <= export()["labels"][0].items()

    world.load("labels: [{name: model}]")
    rename(world, "model", "gpu")
    newcomer = PretendAgent(world, "n2", "a2", labels=["model=H200"])
    agent.machine["labels"] = ["model=Tesla-T4"]
    for each in (agent, newcomer):
        each.beat()
    assert (agent.labels, newcomer.labels) == (["gpu=T4"], ["gpu=H200"])

    agent.machine["labels"] = []
    agent.beat()
    assert agent.labels == [], "it is still the agent's to take away"


def test_a_former_name_gives_an_agent_no_exclusive_label(world):
    PretendAgent(world, labels=["safe"]).beat()
    rename(world, "safe", "secure")
    world.load("labels: [{name: secure, exclusive: true}]")
    stranger = PretendAgent(world, "n2", "a2", labels=["safe"])
    stranger.beat()
    assert (stranger.labels, Label.objects.count()) == ([], 1)


def test_its_history_has_the_nodes_that_it_gained_and_lost_under_each_name(world):
    world.load("nodes: [{name: n1, labels: [é]}, {name: n2, labels: [É, éé]}]")
    world.load("nodes: [{name: n2, labels: [é]}, {name: n1, labels: [é, other]}]")
    rename(world, "é", "nvme")
    world.load("nodes: [{name: n1, labels: [é]}]")
    world.load("nodes: [{name: n2, labels: [nvme, é]}]")
    assert sorted(event.summary for event in about_label(Event.objects.all(), "nvme")) == [
        "Changed node n1: labels -nvme -other +é",
        "Changed node n1: labels -é +nvme",
        "Changed node n2: labels -É -éé +é",
        "Changed node n2: labels -é +nvme",
        "Created label é",
        "Created node n1",
        "Renamed label é to nvme",
    ]


def test_a_flag_takes_the_place_of_a_value_only_when_that_is_asked_for(world):
    world.load("nodes: [{name: n1, labels: [model=T4]}]")
    with (
        pytest.raises(InputError, match="n1: the flag 'model' would take the place"),
        world.change() as change,
    ):
        relabel(change, ["n1"], add=["model"])
    with world.change() as change:
        relabel(change, ["n1"], add=["model"], remove=["model=T4"])
    assert node_map() == {"n1": ["model"]}
