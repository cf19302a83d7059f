"""Faults that other schedulers shipped, each with the outcome that is right."""

import json
from collections import Counter

import pytest

from cluster.documents.fixes import explain
from cluster.models import Hold, Violation
from cluster.operations.inventory.node_labels import relabel
from cluster.operations.inventory.nodes import remove_nodes
from cluster.queries.engine.headroom import headroom
from cluster.queries.inventory.labels import label_map
from scheduler import InputError
from scheduler.language.resources import numbers

ONE_GPU = {"cpu": 1, "gpu": 1}


def nodes(*names, labels=(), **resources):
    return [{"name": name, "resources": resources, "labels": list(labels)} for name in names]


def queues(*paths, **config):
    return [{"path": path, **config} for path in paths]


def counts(why):
    return dict(sum((Counter({reason["code"]: reason["nodes"]}) for reason in why["reasons"]), Counter()))


def test_fair_share_is_of_the_pool_that_a_queue_can_use(world):
    world.load(
        {
            "settings": {"preemption": True},
            "nodes": nodes("t1", "t2", labels=["train"], cpu=32, gpu=4)
            + nodes("s1", "s2", labels=["serve"], cpu=32, gpu=4),
            "queues": queues("a", "b", label_expression="train"),
        }
    )
    world.submit("a", 8, queue="a", resources=ONE_GPU)
    world.submit("b", 8, queue="b", resources=ONE_GPU)
    world.wait(600)
    assert [world.queue(path)["fair_share"]["gpu"] for path in ("root.a", "root.b")] == [4, 4]
    assert (world.running("a"), world.running("b"), len(world.ended("preempted"))) == (4, 4, 4)
    assert {*world.where("a"), *world.where("b")} == {"t1", "t2"}


def test_zero_weight_gets_only_leftovers_and_no_nan(world):
    def report_is_finite():
        return json.dumps(world.report(), allow_nan=False)

    world.load({"nodes": nodes("n1", cpu=4, gpu=0), "queues": queues("spare", weight=0) + queues("main")})
    world.submit("spare", 4, queue="spare", settle=False)
    world.submit("main", 4, queue="main")
    assert (world.running("main"), world.running("spare")) == (4, 0)
    assert report_is_finite()
    world.finish("main")
    assert world.running("spare") == 4
    with world.change() as change:
        remove_nodes(change, ["n1"])
    world.settle()
    assert report_is_finite()


@pytest.mark.parametrize("cpu", [10, 10.5])
def test_a_siblings_hoard_does_not_starve_a_queue(world, cpu):
    world.load({"nodes": nodes("n1", cpu=cpu, gpu=10), "queues": queues("a", "b.b1", "b.b2")})
    world.submit("a", 100, queue="a", resources={"gpu": 1}, settle=False)
    world.submit("b1", 100, queue="b.b1", settle=False)
    world.submit("b2", 100, queue="b.b2", resources={"gpu": 1})
    for _ in range(21):
        assert [world.running(name) for name in ("a", "b1", "b2")] == [5, 10, 5]
        world.wait(10)
        world.finish("b2", 1)


def test_one_limit_reached_does_not_shut_the_queue(world):
    world.load({"nodes": nodes("n1", cpu=16, gpu=4), "queues": queues("q", max={"gpu": 2})})
    world.submit("gpus", 3, queue="q", resources=ONE_GPU)
    world.submit("cpus", 6, queue="q", resources={"cpu": 2})
    assert world.queue("root.q")["used"] == {"cpu": 14, "gpu": 2}
    assert world.why("gpus")["verdict"] == "quota"
    assert "gpu max of root.q is 2" in world.why("gpus")["summary"]


def test_a_huge_amount_is_refused_and_corrupts_nothing(world):
    world.load({"nodes": nodes("n1", cpu=16, gpu=8), "queues": queues("q", max={"gpu": 4})})
    with pytest.raises(InputError, match=r"gpu: 9223372036854775807 is above the limit"):
        world.submit("huge", 2, queue="q", resources={"gpu": 2**63 - 1})
    world.submit("ordinary", 5, queue="q", resources=ONE_GPU)
    assert world.running("ordinary") == 4
    assert (world.why("ordinary")["count"], world.why("ordinary")["verdict"]) == (1, "quota")


def test_room_is_held_for_a_large_container(world):
    world.load(
        {"settings": {"hold_wait": 0}, "nodes": nodes("n1", "n2", cpu=8), "queues": queues("small", "big")}
    )
    world.submit("small", 1000, queue="small")
    world.submit("big", queue="big", resources={"cpu": 8})
    for minute in range(1, 9):
        assert world.running("big") == 0
        world.wait(60)
        world.finish("small", 1, node="n1", settle=False)
        world.finish("small", 1, node="n2")
        assert sorted(world.where("small").values(), reverse=True) == [n for n in (8, 8 - minute) if n]
    assert world.running("big") == 1


def test_what_never_fits_blocks_nothing_and_is_told_so(world):
    world.load({"settings": {"preemption": True}, "nodes": nodes("n1", "n2", cpu=16, gpu=4)})
    world.submit("wide", resources={"cpu": 1, "gpu": 5})
    world.wait(600)
    world.submit("small", 8, resources=ONE_GPU)
    world.wait(600)
    assert world.running("small") == 8
    assert not Hold.objects.exists() and not world.ended("preempted")
    why = world.why("wide")
    assert (why["verdict"], counts(why)) == ("never", {"too_small": 2})
    assert "No node is large enough" in why["summary"] and "5 gpu asked, 4 at most" in why["summary"]


def test_two_gangs_take_turns_whole(world):
    world.load({"nodes": nodes("n1", "n2", "n3", cpu=8, gpu=2), "queues": queues("a", "b")})
    world.submit("a", 4, queue="a", resources=ONE_GPU, gang=True, settle=False)
    world.submit("b", 4, queue="b", resources=ONE_GPU, gang=True)
    world.wait(600)
    assert (world.running("a"), world.running("b")) == (4, 0)
    world.finish("a", 1)
    assert world.running("b") == 0
    world.finish("a")
    assert world.running("b") == 4


def test_victims_are_taken_only_where_the_taker_can_run(world):
    world.load(
        {
            "settings": {"preemption": True},
            "nodes": nodes("n3", labels=["ssd"], cpu=4),
            "queues": queues("batch", "db"),
        }
    )
    world.submit("batch", 12, queue="batch")
    world.load({"nodes": nodes("n1", "n2", cpu=4)})
    world.submit("db", queue="db", resources={"cpu": 2}, label_expression="ssd")
    world.wait(600)
    assert [victim.node.name for victim in world.ended("preempted")] == ["n3", "n3"]
    assert (world.where("db"), world.running("batch")) == ({"n3": 1}, 10)


def test_preemption_does_not_ping_pong(world):
    world.load(
        {"settings": {"preemption": True}, "nodes": nodes("n1", cpu=32, gpu=3), "queues": queues("a", "b")}
    )
    world.submit("a", 3, queue="a", resources=ONE_GPU)
    world.submit("b", 3, queue="b", resources=ONE_GPU)
    for _ in range(100):
        world.wait(20)
    assert (world.running("a"), world.running("b"), len(world.ended("preempted"))) == (2, 1, 1)
    assert world.queue("root.b")["fair_share"]["gpu"] == 1.5


def test_removing_a_label_kills_nothing(world):
    world.load({"nodes": nodes("n1", labels=["ssd"], cpu=8)})
    world.submit("old", 3, resources={"cpu": 2}, label_expression="ssd")
    world.load({"nodes": nodes("n2", labels=["ssd"], cpu=8)})
    with world.change() as change:
        relabel(change, ["n1"], remove=["ssd"])
    world.load({"nodes": [{"name": "n1", "resources": {"cpu": 8}}]})
    world.submit("new", 5, resources={"cpu": 2}, label_expression="ssd")
    assert (world.where("old"), world.where("new")) == ({"n1": 3}, {"n2": 4})
    assert label_map(["ssd"]) == {"ssd": ["n2"]}
    assert [(v.code, v.cause.summary) for v in Violation.objects.all()] == [
        ("label", "Changed node n1: labels -ssd")
    ] * 3
    for name in ("old", "new", "new"):
        world.finish(name)
    report = world.report()
    assert {amount for each in report["nodes"] + report["queues"] for amount in each["used"].values()} == {0}
    assert not Violation.objects.exists()


@pytest.mark.parametrize(("limit", "free", "fits"), [({}, 12, 2), ({"cpu": 6}, 6, 1)])
def test_headroom_is_what_would_really_start(world, limit, free, fits):
    world.load(
        {
            "nodes": nodes("n1", "n2", "n3", labels=["ssd"], cpu=6) + nodes("n4", cpu=32),
            "queues": queues("q", max=limit),
        }
    )
    world.load({"nodes": [{"name": "n3", "state": "cordoned"}]})
    room = headroom(world.now, {"cpu": 4}, expression="ssd", queue="q")
    assert (room.nodes, numbers(room.free), room.fits) == (2, {"cpu": free}, fits)
    world.submit("app", 5, queue="q", resources={"cpu": 4}, label_expression="ssd")
    assert world.running("app") == fits


def test_locality_widens_only_as_far_as_allowed(world):
    world.load("""
        nodes:
          - {name: n1, rack: r1, resources: {cpu: 4}}
          - {name: n2, rack: r1, resources: {cpu: 4}}
          - {name: n3, rack: r2, resources: {cpu: 64}}
    """)
    for request in (
        {"name": "anywhere"},
        {"name": "host", "count": 2, "relax_locality": False},
        {"name": "rack", "count": 3, "relax_locality": False, "racks": ["r1"], "priority": 1},
    ):
        requests = [{"resources": {"cpu": 2}, "hosts": ["n1"], **request}]
        world.load({"applications": [{"name": "app", "requests": requests}]})
        world.wait(3600)
    assert [world.where("app", name) for name in ("anywhere", "host", "rack")] == [
        {"n1": 1},
        {"n1": 1},
        {"n2": 2},
    ]
    assert [container.locality for container in world.live()] == ["host", "host", "rack", "rack"]


def test_a_newcomer_respects_a_running_containers_rule(world):
    world.load({"nodes": nodes("n1", cpu=16) + nodes("n2", cpu=4)})
    world.submit("db", resources={"cpu": 2}, hosts=["n1"], constraint="NOTIN,NODE,all/noisy")
    world.submit("loud", 3, resources={"cpu": 2}, tags=["noisy"])
    assert world.where("loud") == {"n2": 2}
    assert world.why("loud")["verdict"] == "constraint"
    assert "NOTIN,NODE,all/noisy of db/main" in world.why("loud")["summary"]
    world.finish("db")
    assert world.where("loud") == {"n1": 1, "n2": 2}


@pytest.mark.parametrize(("third", "placed"), [(6, {"n3": 3}), (4, {"n3": 2}), (None, {})])
def test_the_first_k_start_together(world, third, placed):
    world.load({"nodes": nodes("n1", "n2", cpu=2) + (nodes("n3", cpu=third) if third else [])})
    world.submit("zk", 3, resources={"cpu": 2}, tags=["zk"], constraint="CARDINALITY,NODE,zk,2,9")
    assert world.where("zk") == placed


def test_every_node_is_counted_once(world):
    plain = nodes(*(f"p{index}" for index in range(6)), cpu=16, gpu=4)
    world.load(
        {"nodes": plain + nodes("closed", "busy1", "busy2", "serving", labels=["a100"], cpu=16, gpu=4)}
    )
    world.load({"nodes": [{"name": "closed", "state": "cordoned"}]})
    for host in ("busy1", "busy2"):
        world.submit(host, resources={"gpu": 3}, hosts=[host])
    world.submit("model", resources=ONE_GPU, hosts=["serving"], tags=["infer"])
    world.submit(
        "train", resources={"cpu": 1, "gpu": 2}, label_expression="a100", constraint="NOTIN,NODE,all/infer"
    )
    why = explain(world.request("train"), world.now)
    assert counts(why) == {"label": 6, "node_state": 1, "constraint": 1, "resources": 2}
    assert [reason["names"] for reason in why["reasons"][1:]] == [["closed"], ["serving"], ["busy1", "busy2"]]
    assert "2 needed, 1 free" in why["summary"]
