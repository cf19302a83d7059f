from collections import Counter

import pytest

from cluster.documents.preview import preview
from cluster.models import Node
from cluster.operations.work.submitting.submission import submit
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec
from scheduler import InputError
from tests.agent.pretend import PretendAgent


def test_the_first_heartbeat_creates_the_node(world):
    agent = PretendAgent(world, resources={"cpu": 2, "memory": "1Gi"}, labels=["os=linux"], rack="/r1")
    agent.beat()
    node = agent.node
    assert (node.capacity, node.rack) == ({"cpu": 2000, "memory": 1_024_000}, "/r1")
    assert (node.has_agent, node.state, agent.labels) == (True, "active", ["os=linux"])


def test_reported_labels_never_overwrite_an_operators(world):
    world.load("nodes: [{name: n1, labels: [model=H100, ssd, zone=a]}]")
    agent = PretendAgent(world, labels=["model=A100", "os=linux", "zone=a"])
    agent.beat()
    assert agent.labels == ["model=H100", "os=linux", "ssd", "zone=a"]
    agent.machine["labels"] = ["arch=arm", "zone=b"]
    agent.beat()
    assert agent.labels == ["arch=arm", "model=H100", "ssd", "zone=a"]


def test_a_reported_label_gives_way_to_a_rule_and_outlives_it(world):
    world.load("label_rules: [{pattern: '*', labels: [ssd]}]")
    agent = PretendAgent(world, labels=["ssd", "zone=a"])
    agent.beat()
    world.load("label_rules: [{pattern: '*', labels: [zone=b]}]")
    assert agent.labels == ["ssd", "zone=b"]
    world.load("label_rules: [{pattern: '*', labels: []}]")
    assert agent.labels == ["ssd", "zone=a"]


def test_an_agent_cannot_grant_an_exclusive_label(world):
    world.load("labels: [{name: secure, exclusive: true}, {name: team=a, exclusive: true}]")
    agent = PretendAgent(world, labels=["secure=yes", "team=a", "ssd"])
    assert len(agent.beat().warnings) == 2
    world.load("nodes: [{name: n1, labels: [big]}]")
    assert agent.labels == ["big", "ssd"]


def test_an_operators_amounts_stand_until_the_agent_reports_new_ones(world, agent):
    world.load("nodes: [{name: n1, rack: /r9, state: cordoned, resources: {cpu: 3, licence: 1}}]")
    agent.machine["resources"] = {"cpu": 4, "gpu": 1}
    agent.beat()
    assert agent.node.capacity == {"cpu": 3000, "licence": 1000, "gpu": 1000}
    agent.machine["resources"] = {"cpu": 8}
    agent.beat()
    assert agent.node.capacity == {"cpu": 8000, "licence": 1000}
    assert (agent.node.rack, agent.node.state) == ("/r9", "cordoned")


def test_a_bad_description_registers_nothing(world):
    with pytest.raises(InputError, match="machine: resources: gpu: a node has a whole number"):
        PretendAgent(world, resources={"gpu": 0.5}).beat()
    assert not Node.objects.exists()


JOB = {"name": "job", "requests": [{"count": 5, "resources": {"cpu": 1}, "command": "true"}]}


def test_a_command_goes_only_to_a_node_with_an_agent(world, agent):
    world.load("nodes: [{name: books, resources: {cpu: 8}}]")
    world.submit("resident", 4, hosts=["books"])
    shown = preview(world.admin, lambda change: submit(change, parse(ApplicationSpec, JOB)), world.now)
    assert Counter(each["node"] for each in shown.effects.started) == {"n1": 4}
    world.submit("no-command")
    world.load({"applications": [JOB]})
    assert (world.where("job"), world.where("no-command")) == ({"n1": 4}, {"books": 1})
