from dataclasses import replace

import pytest

from scheduler import Outlook, schedule
from scheduler.fairness.turns import Turns
from tests.scheduler.harness import Cluster

CPU = {"cpu": 1}


def nodes(*cores, **settings):
    cluster = Cluster(**settings)
    for index, cpu in enumerate(cores):
        cluster.node(f"n{index}", rack=f"/r{index // 2}", cpu=cpu)
    return cluster


def test_freed_room_is_held_only_after_the_wait():
    cluster = nodes(4)
    small = cluster.submit(99, CPU, "small")
    cluster.round()
    big = cluster.submit(1, {"cpu": 4}, "big")
    cluster.finish(small, 1)
    assert cluster.round().wake_at == 60 and cluster.count(small) == [4]
    cluster.advance(60)
    for left in (3, 2, 1):
        cluster.finish(small, 1)
        cluster.round()
        assert cluster.count(small, big) == [left, 0] and cluster.held(big) == {"n0": 1}
    assert [(reason.code, reason.subject) for reason in cluster.why(small).reasons] == [("held", "app2/main")]
    cluster.finish(small, 1)
    cluster.round()
    assert cluster.count(big) == [1]


@pytest.mark.parametrize("change", ["fits elsewhere", "goes away", "meets its max"])
def test_held_room_is_given_up_at_once_when_the_holder(change):
    cluster = nodes(4, hold_wait=0)
    small = cluster.submit(4, CPU, "small")
    cluster.put(small, "n0")
    big = cluster.submit(1, {"cpu": 4}, "big")
    assert not cluster.round().placements
    if change == "fits elsewhere":
        cluster.node("new", cpu=4)
    elif change == "goes away":
        cluster.edit(big, wanted=0)
    else:
        cluster.queue("big", max={"cpu": 3})
    cluster.round()
    assert cluster.count(small) == [4] and not cluster.holds


def test_a_hold_on_a_node_that_has_gone_is_ignored():
    cluster = nodes(4, hold_wait=0)
    cluster.submit(2, {"cpu": 3})
    cluster.round()
    gone = replace(cluster.snapshot(), nodes=[], containers=[])
    assert gone.holds and not schedule(gone, 0).holds
    assert Outlook(gone, 0).pending()[0].verdict == "never"


def test_rival_requests_hold_a_tenth_of_their_nodes():
    cluster = nodes(*[4] * 30, hold_wait=0)
    for _ in range(60):
        cluster.submit(1, {"cpu": 3})
    assert len(cluster.round().holds) == 3


def test_in_a_full_cluster_those_who_can_neither_start_nor_hold_get_no_turn(monkeypatch):
    cluster, turns, served = nodes(*[4] * 30, hold_wait=0), [], Turns.served
    for _ in range(1000):
        cluster.submit(1, {"cpu": 3})
    monkeypatch.setattr(Turns, "served", lambda *given, **named: turns.append(1) or served(*given, **named))
    plan = cluster.round()
    assert (len(plan.placements), len(plan.holds), len(turns)) == (30, 3, 34)


def test_a_hold_gathers_a_whole_gpu_from_fractions():
    cluster = Cluster(hold_wait=0)
    cluster.node("n", gpu=2)
    small = cluster.submit(99, {"gpu": 0.5}, "small")
    cluster.round()
    whole = cluster.submit(1, {"gpu": 1}, "big")
    for container in (1, 3, 2):
        cluster.end(container)
        cluster.round()
    assert cluster.count(whole, small) == [1, 2]


@pytest.mark.parametrize(("duration", "backfills"), [(100, 1), (101, 0), (None, 0)])
def test_work_that_ends_in_time_backfills_held_room(duration, backfills):
    cluster = nodes(4, hold_wait=0)
    cluster.put(cluster.submit(1, {"cpu": 3}, duration=100), "n0")
    big, short = cluster.submit(1, {"cpu": 4}, "big"), cluster.submit(9, CPU, duration=duration)
    cluster.round()
    assert cluster.count(short) == [backfills]
    cluster.run(until=100)
    assert cluster.count(big) == [1]


def test_a_request_with_a_hold_of_its_own_may_backfill_another():
    cluster = nodes(4, 1, 1, 1, hold_wait=0)
    cluster.put(cluster.submit(1, {"cpu": 3}, duration=100), "n0")
    for name in ("n1", "n2", "n3"):
        cluster.put(cluster.submit(1, CPU), name)
    cluster.submit(1, {"cpu": 4}, "big")
    short = cluster.submit(1, CPU, duration=10)
    cluster.round()
    assert cluster.where(short) == {"n0": 1} and not cluster.held(short)


def test_a_gang_collects_room_across_nodes_and_only_one_gang_holds():
    cluster = nodes(2, 2, hold_wait=0)
    small = cluster.submit(99, CPU, "small")
    cluster.round()
    first, second = (cluster.submit(3, CPU, name, gang=True) for name in "ab")
    for _ in range(3):
        cluster.round()
        assert (
            cluster.count(first) == [0]
            and sum(cluster.held(first).values()) == 3
            and not cluster.held(second)
        )
        cluster.finish(small, 1)
    cluster.round()
    assert cluster.count(first, second) == [3, 0]


def test_gangs_that_share_no_node_both_hold():
    cluster = Cluster(hold_wait=0)
    for name in "ab":
        cluster.node(name, name, cpu=2)
        cluster.queue(name, label_expression=name)
        cluster.put(cluster.submit(1, CPU, name), name)
    gangs = [cluster.submit(2, CPU, name, gang=True) for name in "ab"]
    cluster.round()
    assert [cluster.held(gang) for gang in gangs] == [{"a": 2}, {"b": 2}]


def test_a_gang_holds_no_more_of_a_label_than_its_quota():
    cluster = nodes(2, hold_wait=0)
    cluster.node("fast", "ssd", cpu=3)
    cluster.queue("q", label_quotas={"ssd": {"max": {"cpu": 1}}})
    cluster.put(cluster.submit(1, {"cpu": 2}), "n0")
    gang = cluster.submit(3, CPU, "q", gang=True)
    cluster.round()
    assert cluster.held(gang) == {"fast": 1, "n0": 2}


@pytest.mark.parametrize(
    ("count", "limit", "rule", "verdict"),
    [(7, {}, "", "never"), (4, {"cpu": 3}, "", "quota"), (3, {}, "NOTIN,NODE,w", "constraint")],
)
def test_a_gang_that_room_would_not_help_starts_and_holds_nothing(count, limit, rule, verdict):
    cluster = nodes(3, 3)
    cluster.queue("q", max=limit)
    gang = cluster.submit(count, CPU, "q", gang=True, tags=["w"], constraint=rule)
    cluster.run()
    assert not cluster.containers and not cluster.holds and cluster.why(gang).verdict == verdict


def test_a_gang_is_shared_out_so_that_every_group_has_its_minimum():
    cluster = nodes(3, 3)
    gang = cluster.submit(4, CPU, gang=True, tags=["w"], constraint="CARDINALITY,NODE,w,2,9")
    cluster.round()
    assert cluster.where(gang) == {"n0": 2, "n1": 2}


def test_a_gang_passes_over_a_preferred_rack_that_is_too_small_for_it():
    cluster = nodes(1, 1, 2, 2)
    gang = cluster.submit(3, CPU, gang=True, tags=["w"], constraint="IN,RACK,w", hosts=["n0"])
    cluster.run()
    assert cluster.count(gang) == [3]


def test_a_gang_passes_over_a_rack_in_which_its_label_quota_is_too_small():
    cluster = Cluster(placement="spread")
    for name, labels in (("fast", ["ssd"]), ("slow", ["hdd"])):
        cluster.node(name, *labels, rack=name, cpu=4)
    cluster.queue("q", label_quotas={"ssd": {"max": {"cpu": 1}}})
    gang = cluster.submit(2, CPU, "q", gang=True, tags=["w"], constraint="IN,RACK,w")
    cluster.round()
    assert cluster.where(gang) == {"slow": 2}


def test_a_gang_starts_a_group_of_its_own_where_joining_another_would_leave_too_few_over():
    cluster, application = nodes(4, 8), 1
    cluster.put(cluster.submit(1, CPU, tags=["w"]), "n0")
    gang = cluster.submit(4, CPU, application, gang=True, tags=["w"], constraint="CARDINALITY,NODE,w,3,4")
    cluster.round()
    assert cluster.where(gang) == {"n1": 4}


def test_the_first_k_of_a_group_hold_room_in_one_scope():
    cluster = nodes(2, 2, hold_wait=0)
    small = cluster.submit(99, CPU, "small")
    cluster.round()
    pair = cluster.submit(2, CPU, "pair", tags=["w"], constraint="CARDINALITY,NODE,w,2,9")
    for name in ("n1", "n0", "n1"):
        cluster.finish(small, 1, on=name)
        cluster.round()
    assert cluster.where(pair) == {"n1": 2}
