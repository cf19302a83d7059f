"""Each check of the invariant checker can fail."""

from dataclasses import replace

import pytest

from scheduler import breaches
from scheduler.state.cluster import State
from tests.scheduler.harness import Cluster


@pytest.fixture
def cluster():
    cluster = Cluster()
    cluster.node("n", "ssd", cpu=4, gpu=2)
    cluster.submit(2, {"cpu": 2, "gpu": 0.6}, cluster.application("team.a", owner="ann"))
    cluster.round()
    assert len(cluster.containers) == 2 and not breaches(cluster.snapshot())
    return cluster


def found(cluster):
    return [(breach.code, breach.subject, breach.editable) for breach in breaches(cluster.snapshot())]


@pytest.mark.parametrize("section", ["nodes", "requests", "applications", "queues"])
def test_a_container_that_has_lost_its_node_or_an_owner(cluster, section):
    assert {breach.code for breach in breaches(replace(cluster.snapshot(), **{section: []}))} == {"orphan"}


def test_more_containers_than_wanted(cluster):
    cluster.edit(11, wanted=1)
    assert found(cluster) == [("over_count", "request 11", False)]


def test_a_container_without_its_device(cluster):
    cluster.containers[1] = cluster.containers[1]._replace(devices=())
    assert found(cluster) == [("wrong_devices", "container 1", False)]


def test_a_node_above_its_capacity(cluster):
    cluster.node("n", cpu=3, gpu=2)
    assert found(cluster) == [("over_capacity", "n", True)]


@pytest.mark.parametrize("device", [0, 2])
def test_a_device_that_is_overbooked_or_absent(cluster, device):
    cluster.containers[2] = cluster.containers[2]._replace(devices=(device,))
    assert found(cluster) == [("device_overbooked", "n", True)]


@pytest.mark.parametrize(
    ("limit", "subject"),
    [
        ({"max": "75%"}, "root.team"),
        ({"label_quotas": {"ssd": {"max": {"gpu": 1}}}}, "root.team ssd"),
        ({"user_max": {"cpu": 3}}, "root.team ann"),
    ],
)
def test_a_queue_above_a_max(cluster, limit, subject):
    cluster.queue("team", **limit)
    assert found(cluster) == [("over_max", subject, True)]


def test_totals_that_disagree_with_the_containers(cluster, monkeypatch):
    monkeypatch.setattr(State, "count_request", lambda *_: None)
    assert found(cluster) == [
        ("totals_disagree", path, False) for path in ("root", "root.team", "root.team.a")
    ]
