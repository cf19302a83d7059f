"""What the engine does more cheaply in the usual case comes out as the general way would have it."""

from random import Random

import pytest

from scheduler import Changes, Container, Engine, Hold, Snapshot, schedule
from scheduler.fairness.turns import Turns
from scheduler.placing.placer import Placer
from scheduler.placing.prospects import Prospects
from scheduler.state import backlog, groups
from scheduler.state.cluster import State
from scheduler.state.ledger import Ledger
from scheduler.state.records import Records
from scheduler.state.rules import Tally
from tests.scheduler.generated import POLICIES, Generator, seeded
from tests.scheduler.harness import Cluster
from tests.scheduler.test_kept_engine import difference

CPU = {"cpu": 1}


def without_shortcuts(patched):
    def nearest_afresh(prospects, size, nodes, before, nearest_one=Prospects.nearest_one):
        return nearest_one(Prospects(prospects.state, ()), size, nodes, before)

    patched.setattr(backlog, "_is_simple", lambda ask: False)
    patched.setattr(Tally, "cast_shadow", lambda *_: None)
    patched.setattr(Prospects, "nearest_one", nearest_afresh)


@seeded(60)
def test_plans_are_the_same_without_them(seed):
    generator = Generator(seed, preemption=seed % 3 == 0, preemption_wait=3, rules=seed % 2 / 2)
    cluster = generator.cluster
    cluster.checked = False
    for _ in range(15):
        generator.disturb()
        generator.disturb()
        with pytest.MonkeyPatch.context() as patched:
            without_shortcuts(patched)
            expected = schedule(cluster.snapshot(), cluster.now)
        assert cluster.round() == expected


def test_holders_in_a_full_cluster_get_the_same_nodes_without_them(monkeypatch):
    cluster, random = Cluster(hold_wait=0), Random(1)
    for number in range(80):
        cluster.node(f"n{number}", "ssd" if number % 2 else "hdd", cpu=8, memory=8)
        cluster.put(
            cluster.submit(1, {"cpu": random.randint(5, 8), "memory": random.randint(1, 8)}), f"n{number}"
        )
    for _ in range(20):
        cluster.submit(1, {"cpu": 4, "memory": 4}, label_expression=random.choice(["", "ssd"]))
    plan = schedule(cluster.snapshot(), 0)
    without_shortcuts(monkeypatch)
    assert len(plan.holds) > 4
    assert plan == schedule(cluster.snapshot(), 0)


def test_ordinary_work_needs_none_of_the_general_checks(monkeypatch):
    cluster = Cluster()
    for number in range(3):
        cluster.node(f"n{number}", cpu=4)
    cluster.submit(5, CPU)
    cluster.submit(3, CPU, tags=["web"], constraint="NOTIN,NODE,web")
    monkeypatch.delattr(Placer, "_one")
    assert len(cluster.round().placements) == 8


def kept_after(cluster, change):
    """The plan of an engine that saw the cluster before `change`, which must be that of a new one."""
    cluster.round()
    engine = Engine(before := cluster.snapshot())
    engine.plan(0)
    change()
    engine.update(difference(before, cluster.snapshot()))
    plan = engine.plan(0)
    assert plan == schedule(cluster.snapshot(), 0)
    return [(each.request, cluster.nodes[each.node].name) for each in plan.placements]


def test_a_leafs_first_owner_keeps_their_use_when_a_second_comes():
    cluster = Cluster()
    cluster.node("n", cpu=8)
    first = cluster.submit(4, CPU, cluster.application(owner="ann"))

    def change():
        cluster.edit(first, wanted=8)
        cluster.submit(8, CPU, cluster.application(owner="bob"))

    assert kept_after(cluster, change) == [(first + 1, "n")] * 4


def test_an_application_keeps_its_use_when_it_gains_a_second_request():
    cluster = Cluster()
    cluster.node("n", cpu=8)
    first = cluster.submit(4, CPU, application := cluster.application())
    assert kept_after(cluster, lambda: [cluster.submit(8, CPU, to) for to in (application, "default")]) == (
        [(first + 2, "n")] * 4
    )


def test_a_newcomer_with_the_tag_but_not_the_rule_avoids_only_those_that_have_the_rule():
    cluster = Cluster()
    cluster.node("a", cpu=8)
    cluster.node("b", cpu=8)
    first = cluster.submit(1, CPU, tags=["db"], constraint="NOTIN,NODE,all/db")
    assert kept_after(cluster, lambda: cluster.submit(3, CPU, tags=["db"])) == [(first + 1, "b")] * 3


@seeded(20)
def test_containers_by_request_and_node_are_right_whenever_they_are_read(seed):
    random, copies = Random(seed), [Records(Snapshot())]
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(groups, "_SLACK", 3)
        for _ in range(150):
            records, come, gone = random.choice(copies), *(random.sample(range(30), 3) for _ in range(2))
            containers = [Container(key, key % 4, key % 7, stopping=random.random() < 0.2) for key in come]
            records.apply(Changes(containers=containers, ended_containers=gone))
            if random.random() < 0.03:
                copies.append(records.copy())
            assert records.leaving == {key: each for key, each in records.containers.items() if each.stopping}
            for index, field in (("of_request", "request"), ("on_node", "node")) * (random.random() < 0.3):
                expected = {}
                for key, each in records.containers.items():
                    expected.setdefault(getattr(each, field), {})[key] = each
                assert getattr(records, index) == expected


@pytest.mark.parametrize(("small_comes_first", "another_round"), [(True, False), (False, True)])
def test_holds_are_looked_at_again_only_if_something_started_after_them(small_comes_first, another_round):
    cluster = Cluster(hold_wait=0)
    cluster.node("full", cpu=4)
    cluster.node("small", cpu=1)
    cluster.put(cluster.submit(1, {"cpu": 4}, "busy"), "full")
    for size in ({"cpu": 4}, CPU)[:: -1 if small_comes_first else 1]:
        cluster.submit(1, size, f"q{len(cluster.requests)}")
    cluster.submit(1, {"cpu": 4}, "busy")
    plan = cluster.round()
    assert (len(plan.placements), len(plan.holds), plan.calls_for_another) == (1, 1, another_round)


def test_a_container_that_ends_before_a_later_start_is_asked_for_again_then():
    cluster = Cluster()
    cluster.node("n", cpu=1)
    request = cluster.submit(1, CPU, cluster.application(not_before=30))
    cluster.put(request, "n")
    engine = Engine(cluster.snapshot())
    engine.plan(0)
    engine.update(Changes(ended_containers=list(cluster.containers)))
    assert engine.plan(0).wake_at == 30
    assert len(engine.plan(30).placements) == 1


@pytest.mark.parametrize("policy", POLICIES)
def test_containers_that_ask_for_nothing_start(policy):
    cluster = Cluster(placement=policy)
    cluster.node("n", cpu=1)
    cluster.submit(2, {})
    assert len(cluster.round().placements) == 2


def test_spreading_ends_where_one_nodes_load_rounds_higher_than_in_bulk(monkeypatch):
    cluster, load, calls = Cluster(placement="spread"), Ledger.load, iter(range(50_000))
    for number in range(2100):
        cluster.node(f"n{number}", cpu=2)
    cluster.submit(2, CPU)
    monkeypatch.setattr(Ledger, "load", lambda *given: load(*given) + (next(calls) >= 0))
    assert len({each.node for each in schedule(cluster.snapshot(), 0).placements}) == 2


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7, 1.1])
def test_an_applications_share_is_the_same_with_one_request_as_with_several(weight):
    for cores in range(1, 40):
        cluster = Cluster()
        cluster.node("n", cpu=cores, memory=3 * cores)
        cluster.queue("default", weight=weight)
        one, split = (cluster.submit(9, {"cpu": 1, "memory": 3}) for _ in range(2))
        cluster.submit(1, CPU, cluster.requests[split].application)
        state = State(Records(cluster.snapshot()), 0)
        for _ in range(9):
            for key in (one, split):
                state.add(state.asks[key], 0, ())
            assert len({backlog.share_in_leaf(app) for app in state.apps.values()}) == 1


def test_a_start_by_one_who_is_not_in_line_counts_against_the_queues_above():
    cluster = Cluster()
    cluster.node("n", cpu=8)
    first, other, outsider = (cluster.submit(1, CPU, queue) for queue in ("a.x", "b", "a.y"))
    state = State(Records(cluster.snapshot()), 0)
    state.advance(0)
    turns = Turns(state, [state.asks[key].cohort for key in (first, other)], {})
    assert turns.next().id == first
    state.add(state.asks[outsider], 0, ())
    turns.reorder([state.asks[outsider]])
    assert turns.next().id == other


def test_fair_shares_follow_a_change_in_how_many_are_wanted():
    cluster = Cluster()
    cluster.node("n", cpu=8)
    request = cluster.submit(2, CPU)
    engine = Engine(cluster.snapshot())
    engine.next_wait(0)
    cluster.edit(request, wanted=5)
    engine.update(Changes(requests=[cluster.requests[request]]))
    with engine.outlook(0) as outlook:
        assert outlook.queues()[-1].fair_share == {"cpu": 5000}


def test_a_container_of_a_type_that_no_node_offers_is_counted():
    cluster = Cluster()
    cluster.node("n", cpu=8)
    request = cluster.submit(1, {"cpu": 1, "fpga": 1})
    engine = Engine(cluster.snapshot())
    engine.plan(0)
    cluster.put(request, "n")
    engine.update(Changes(containers=cluster.live(request)))
    with engine.outlook(0) as outlook:
        assert outlook.node_use() == cluster.outlook().node_use()


def test_a_plain_maximum_keeps_work_off_nodes_outside_its_scope():
    cluster = Cluster()
    cluster.node("nowhere", cpu=8)
    cluster.node("zoned", "zone=a", cpu=8)
    request = cluster.submit(2, CPU, tags=["db"], constraint="NOTIN,zone,db")
    cluster.round()
    assert cluster.where(request) == {"zoned": 1}


def test_a_plain_maximum_counts_what_is_claimed():
    cluster = Cluster()
    node = cluster.node("n", cpu=4, memory=4)
    cluster.put(victim := cluster.submit(1, {"cpu": 4}), "n")
    cluster.containers[1] = cluster.containers[1]._replace(stopping=True)
    claimant = cluster.submit(1, {"cpu": 4}, tags=["db"])
    cluster.holds = [Hold(claimant, node, 1, {}, claim=True, since=0)]
    shy = cluster.submit(1, {"memory": 1}, constraint="NOTIN,NODE,all/db")
    cluster.round()
    assert cluster.count(victim, claimant, shy) == [1, 0, 0]


def test_simple_work_wakes_a_request_that_waits_for_its_tag():
    cluster = Cluster()
    cluster.node("n", cpu=4)
    follower = cluster.submit(1, CPU, constraint="IN,NODE,all/db")
    cluster.submit(1, CPU, tags=["db"])
    cluster.round()
    assert cluster.count(follower) == [1]


def test_the_nearest_node_is_found_anew_after_a_start_on_it():
    cluster = Cluster()
    cluster.node("a", cpu=4)
    cluster.node("b", cpu=4)
    large, small = cluster.submit(1, {"cpu": 4}), cluster.submit(1, CPU)
    state = State(Records(cluster.snapshot()), 0)
    prospects, size = Prospects(state, ()), state.asks[large].size
    assert prospects.nearest_one(size, 0b11, ()).copies == {0: 1}
    state.add(state.asks[small], 0, ())
    assert prospects.nearest_one(size, 0b11, ()).copies == {1: 1}
