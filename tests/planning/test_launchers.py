"""Replays of work that agents or Kubernetes ran, whose ends are reported and not decided."""

from datetime import timedelta
from functools import partial

import pytest

from benchmarks.kubernetes import objects
from cluster.documents.replaying.replay import replay
from cluster.documents.replaying.what_if import WhatIf
from cluster.formats.kubernetes.nodes import translate_node
from cluster.formats.kubernetes.pods import translate_pod
from cluster.formats.kubernetes.surroundings import Surroundings
from cluster.models import Container
from cluster.operations.change import changing
from cluster.operations.kubernetes.nodes import sync_nodes
from cluster.operations.kubernetes.pods import sync_pods
from tests.agent.pretend import PretendAgent
from tests.planning.histories import History

HOUR = 3600
PREEMPTING = {"settings": {"preemption": True}}
TO_STOP = 2
"""Seconds that a process or a pod takes."""


class Commands(History):
    def __init__(self, world):
        super().__init__(world, timedelta(hours=3), PREEMPTING | {"queues": [{"path": "a"}, {"path": "b"}]})
        self._agents, self._stopped = [PretendAgent(world, name) for name in ("n1", "n2")], set()
        for agent in self._agents:
            agent.offer["accounts"] = ["admin"]
            agent.beat()

    def run(self, seconds, name, *endings, queue="a", **request):
        """Its containers end in turn as `endings` say, and any more as the last."""
        request = {"command": "true", "resources": {"cpu": 2}} | request
        left = list(endings)
        application = {"name": name, "queue": queue, "requests": [request]}
        self.submit(seconds, application, lambda: left.pop(0) if left else endings[-1])

    def _launch(self):
        for agent in self._agents:
            for each in agent.beat().assignments:
                if each.launch:
                    name = Container.objects.get(id=each.key.partition("-")[0]).request.application.name
                    self._report(agent, each.key, *self._endings[name]())
                elif each.stop and each.key not in self._stopped:
                    self._stopped.add(each.key)
                    self._report(agent, each.key, TO_STOP, "stopped")

    def _report(self, agent, key, seconds, status):
        def end():
            if key in agent.processes:
                agent.processes[key] = {"status": status}
                agent.send(agent.message())

        self._plan(self.world.now + timedelta(seconds=seconds), end)


class Pods(History):
    """It stands for the bridge, the kubelets, and a controller that makes a new pod for one that is evicted."""

    def __init__(self, world):
        super().__init__(world, timedelta(hours=3), PREEMPTING)
        nodes = {name: objects.node(name) for name in ("n1", "n2")}
        self._around, self._pods = Surroundings({"Node": nodes}), {}
        with changing(None, world.now) as change:
            sync_nodes(change, {name: translate_node(node, self._around) for name, node in nodes.items()}, ())

    def create(self, seconds, pods, runs_for, phase="Succeeded"):
        self._plan(self.at(seconds), partial(self._create, pods, (runs_for, phase)))

    def delete(self, seconds, name):
        self._plan(self.at(seconds), partial(self._delete, name))

    def _create(self, pods, ending):
        for pod in pods:
            uid = pod["metadata"]["uid"] = pod["metadata"]["name"]
            self._pods[uid], self._endings[uid] = pod, ending
        self._tell(*(pod["metadata"]["uid"] for pod in pods))

    def _delete(self, uid):
        del self._pods[uid]
        self._tell(uid)

    def _end(self, uid, phase):
        if uid in self._pods:
            self._pods[uid]["status"] = {"phase": phase}
            self._tell(uid)

    def _tell(self, *uids):
        told = {
            uid: (pod := self._pods.get(uid))
            and translate_pod(pod, self._around, ours=pod["spec"]["schedulerName"] == "treadle")
            for uid in uids
        }
        with changing(None, self.world.now) as change:
            assert not sync_pods(change, told, ())

    def _launch(self):
        now = self.world.now
        for uid, state, node in list(
            self.world.live().values_list("request__pod_uid", "state", "node__name")
        ):
            pod = self._pods[uid]
            if state == "starting":
                (seconds, phase), pod["spec"]["nodeName"] = self._endings[uid], node
                self._tell(uid)
                self._plan(now + timedelta(seconds=seconds), partial(self._end, uid, phase))
            elif state == "stopping" and "deletionTimestamp" not in pod["metadata"]:
                successor = {
                    "metadata": pod["metadata"] | {"name": f"{uid}x"},
                    "spec": pod["spec"] | {"nodeName": ""},
                }
                pod["metadata"]["deletionTimestamp"] = now.isoformat()
                self._tell(uid)
                self._create([successor], self._endings[uid])
                self._plan(now + timedelta(seconds=TO_STOP), partial(self._delete, uid))


def replayed(history, since=0, document=None, nodes=None):
    return replay(history.at(since), history.at(2 * HOUR), WhatIf.of(document or {}, nodes or {}))


def states():
    return set(Container.objects.values_list("state", flat=True))


def assert_as_recorded(found):
    recorded, unchanged, agreement = found["recorded"]["all"], found["unchanged"]["all"], found["agreement"]
    assert agreement["close"] == agreement["containers"] > 2
    assert unchanged["hours"] == pytest.approx(recorded["hours"], rel=0.02)
    for key in ("applications", "finished", "still_waiting", "preempted"):
        assert unchanged[key] == recorded[key], key


def test_commands_that_fail_overrun_and_are_preempted_or_killed_are_replayed_as_they_ran(world):
    history = Commands(world)
    history.run(0, "sweep", (900, "completed"), count=6)
    history.run(100, "gang", (200, "failed"), (400, "completed"), queue="b", count=2, gang=True, retries=1)
    history.run(200, "overrun", (301, "failed"), queue="b", duration=300)
    history.run(300, "flaky", (50, "broken"), (100, "completed"))
    history.run(400, "killed", (HOUR, "completed"))
    history.kill(3000, "killed")
    history.play(2 * HOUR)
    assert states() == {"completed", "failed", "killed", "lost", "preempted"}
    for since in (0, 500):
        assert_as_recorded(replayed(history, since))


def test_a_node_that_a_change_adds_runs_commands(world):
    history = Commands(world)
    history.run(0, "sweep", (600, "completed"), count=8)
    history.play(2 * HOUR)
    for change in ({"nodes": {"n1": 2}}, {"document": {"nodes": [{"name": "big", "resources": {"cpu": 8}}]}}):
        found = replayed(history, **change)
        assert [found[name]["all"]["mean_wait"] for name in ("unchanged", "changed")] == [300, 0]


def test_pods_that_fail_and_are_evicted_or_deleted_are_replayed_as_they_ran(world):
    history = Pods(world)
    history.create(0, [objects.pod("system/theirs", 2, schedulerName="default", nodeName="n2")], None)
    history.create(10, [objects.pod(f"red/r{number}", 2) for number in range(5)], 900)
    history.create(100, [objects.pod("blue/crash", 2)], 200, "Failed")
    history.create(200, [objects.pod("red/unwanted", 4)], 100)
    history.delete(400, "unwanted")
    history.create(2000, [objects.pod("blue/served", 2)], HOUR)
    history.delete(3000, "served")
    history.play(2 * HOUR)
    assert states() == {"running", "completed", "failed", "killed", "preempted"}
    for since in (0, 150):
        assert_as_recorded(replayed(history, since))


def test_a_pod_that_replaced_a_member_of_a_gang_does_not_make_the_gang_larger(world):
    history = Pods(world)
    first, second, spare = objects.gang("red/train", 3, 4)
    history.create(0, [first, second], 1000)
    history.delete(300, "train-1")
    history.create(301, [spare], 700)
    history.create(400, [objects.pod("red/next", 4)], 100)
    history.play(2 * HOUR)
    found = replayed(history)
    assert_as_recorded(found)
    assert found["unchanged"]["all"]["finished"] == 2


def test_a_gang_that_was_evicted_and_made_again_is_replayed_as_one(world):
    history = Pods(world)
    history.create(0, objects.gang("red/train", 2, 4), 1000)
    world.load({"queues": [{"path": "blue", "min": {"cpu": 8}}]}, settle=False)
    history.create(100, [objects.pod(f"blue/b{number}", 4) for number in range(2)], 200)
    history.play(2 * HOUR)
    assert states() == {"completed", "preempted"}
    assert_as_recorded(replayed(history))


def test_a_node_that_a_change_adds_to_kubernetes_takes_pods(world):
    history = Pods(world)
    history.create(0, [objects.pod(f"red/r{number}", 2) for number in range(8)], 600)
    history.play(2 * HOUR)
    for change in ({"nodes": {"n1": 2}}, {"document": {"nodes": [{"name": "big", "resources": {"cpu": 8}}]}}):
        found = replayed(history, **change)
        assert [found[name]["all"]["mean_wait"] for name in ("unchanged", "changed")] == [300, 0]
