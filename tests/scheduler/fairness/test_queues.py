"""Order within and among queues, their limits, and their fair shares."""

import pytest

from scheduler import Headroom, headroom, parse_amounts
from scheduler.fairness.turns import Turns
from tests.scheduler.harness import Cluster

CPU = {"cpu": 1}


@pytest.fixture
def cluster():
    cluster = Cluster()
    cluster.node("plain", cpu=6)
    cluster.node("fast", "ssd", cpu=6)
    return cluster


def test_the_example_of_the_drf_paper():
    cluster = Cluster()
    cluster.node("n", cpu=9, memory="18Gi")
    a, b = (
        cluster.submit(9, {"cpu": 1, "memory": "4Gi"}, "a"),
        cluster.submit(9, {"cpu": 3, "memory": "1Gi"}, "b"),
    )
    cluster.round()
    assert cluster.count(a, b) == [3, 2] and cluster.fair_share("cpu") == {"a": 3, "b": 6}
    leaves = cluster.outlook().queues()[1:]
    assert [(q.dominant_resource, q.dominant_share) for q in leaves] == [("memory", 2 / 3), ("cpu", 2 / 3)]


@pytest.mark.parametrize(
    ("policy", "priority", "counts"),
    [("drf", 0, [6, 6]), ("fifo", 0, [9, 3]), ("drf", 1, [3, 9]), ("fifo", 1, [3, 9])],
)
def test_in_a_leaf_priority_comes_before_the_policy(cluster, policy, priority, counts):
    cluster.queue("q", policy=policy)
    first, second = (
        cluster.submit(9, CPU, "q"),
        cluster.submit(9, CPU, cluster.application("q", priority=priority)),
    )
    cluster.round()
    assert cluster.count(first, second) == counts


def test_an_application_serves_its_higher_priority_request_first(cluster):
    application = cluster.application()
    low, high = cluster.submit(9, CPU, application), cluster.submit(9, CPU, application, priority=1)
    cluster.round()
    assert cluster.count(low, high) == [3, 9]


def test_weight_zero_gets_its_min_and_no_more(cluster):
    cluster.queue("spare", weight=0, min={"cpu": 2})
    spare, main = cluster.submit(20, CPU, "spare"), cluster.submit(20, CPU, "main")
    cluster.round()
    assert cluster.count(spare, main) == [2, 10] and cluster.fair_share("cpu") == {"spare": 2, "main": 10}


def test_idle_queues_and_work_that_never_fits_dilute_nobody(cluster):
    cluster.queue("idle", min={"cpu": 6})
    cluster.submit(5, {"cpu": 7}, "huge")
    cluster.submit(20, CPU, "busy")
    assert cluster.fair_share("cpu") == {"idle": 0, "huge": 0, "busy": 12}


def test_a_share_is_not_rounded_to_nothing():
    cluster = Cluster()
    cluster.node("n", gpu=1)
    for name in "abc":
        cluster.submit(1, {"gpu": 1}, name)
    assert cluster.fair_share("gpu") == dict.fromkeys("abc", 0.333)


def test_work_on_a_resource_that_has_gone_takes_no_share(cluster):
    cluster.put(cluster.submit(1, {"cpu": 1, "gpu": 1}, "a"), "plain", devices=(0,))
    cluster.submit(20, CPU, "b")
    assert cluster.fair_share("cpu") == {"a": 0, "b": 12}


def test_a_parent_that_is_ahead_is_served_again_once_its_sibling_catches_up(cluster):
    cluster.queue("p", min={"cpu": 4})
    cluster.submit(20, CPU, "p.a")
    cluster.submit(20, CPU, "b")
    assert cluster.fair_share("cpu") == {"p": 6, "p.a": 6, "b": 6}


def test_queues_capped_on_one_label_share_the_other_nodes(cluster):
    for name in "ab":
        cluster.queue(name, label_quotas={"ssd": {"max": {"cpu": 1}}})
        cluster.submit(20, CPU, name)
    assert cluster.fair_share("cpu") == {"a": 4, "b": 4}


@pytest.mark.parametrize(
    ("limit", "starts", "named"),
    [
        ({"max": {"cpu": "25%"}}, 3, "The cpu max of root.team is 3"),
        ({"max": {"cpu": "50%"}, "label_expression": "ssd"}, 3, "The cpu max of root.team is 3"),
        ({"user_max": {"cpu": 5}}, 5, "ann's part of root.team"),
        ({"label_quotas": {"ssd": {"max": {"cpu": 2}}}}, 8, "root.team on ssd"),
        ({"max_running_applications": 0}, 0, "limit of 0 running applications"),
    ],
)
def test_a_limit_on_a_parent_binds_placing_headroom_and_the_explanation(cluster, limit, starts, named):
    cluster.queue("team", **limit)
    leaf = cluster.queue("team.a")
    assert headroom(cluster.snapshot(), 0, parse_amounts(CPU), queue=leaf, owner="ann").fits == starts
    request = cluster.submit(20, CPU, cluster.application("team.a", owner="ann"))
    cluster.run()
    assert cluster.count(request) == [starts]
    assert cluster.held(request) == ({"plain": 1} if "label_quotas" in limit else {})
    assert cluster.why(request).verdict == "quota" and named in cluster.why(request).summary


def test_a_container_above_the_largest_allowed_never_starts(cluster):
    cluster.queue("team", max_container={"cpu": 2})
    large, small = cluster.submit(1, {"cpu": 3}, "team.a"), cluster.submit(1, {"cpu": 2}, "team.a")
    cluster.run()
    assert cluster.count(large, small) == [0, 1] and cluster.why(large).verdict == "never"


def test_applications_beyond_a_users_limit_wait_for_one_to_finish(cluster):
    cluster.queue("q", max_running_applications_per_user=1, max_running_applications_by_user={"bob": 2})
    requests = [
        cluster.submit(1, CPU, cluster.application("q", owner=o)) for o in ("ann", "ann", "bob", "bob")
    ]
    cluster.round()
    assert cluster.count(*requests) == [1, 0, 1, 1]
    cluster.finish(requests[0])
    cluster.round()
    assert cluster.count(*requests) == [0, 1, 1, 1]


def test_a_min_on_a_label_is_served_first_there(cluster):
    cluster.queue("b", label_quotas={"ssd": {"min": {"cpu": 5}}})
    a, b = (cluster.submit(9, CPU, name, label_expression="ssd") for name in "ab")
    cluster.round()
    assert cluster.count(a, b) == [1, 5] and cluster.fair_share("cpu") == {"a": 1, "b": 5}


def test_use_of_a_label_follows_the_node_when_it_is_relabelled(cluster):
    cluster.queue("q", label_quotas={"ssd": {"max": {"cpu": 2}}})
    cluster.submit(5, CPU, "q")
    cluster.round()
    assert cluster.outlook().queues()[1].by_label["ssd"].used == {"cpu": 0}
    cluster.node("plain", "ssd", cpu=6)
    assert cluster.outlook().queues()[1].by_label["ssd"].used == {"cpu": 5000}


def test_headroom_counts_whole_containers_node_by_node(cluster):
    assert headroom(cluster.snapshot(), 0, {"cpu": 4000}) == Headroom(2, {"cpu": 12000}, 2)
    assert headroom(cluster.snapshot(), 0, {}, expression="ssd") == Headroom(1, {"cpu": 6000}, 0)


def test_headroom_includes_held_room_when_the_asker_would_come_before_the_holder(cluster):
    cluster.submit(3, {"cpu": 4}, "a")
    cluster.run()
    leaf = cluster.queue("b")
    assert cluster.holds
    assert headroom(cluster.snapshot(), cluster.now, {"cpu": 1000}, queue=leaf).fits == 4


@pytest.mark.parametrize("waited", [0, 10**6])
def test_an_applications_requests_go_by_their_priority_even_when_all_have_aged(cluster, waited):
    application = cluster.application()
    low, high = (cluster.submit(1, {"cpu": 6}, application, priority=each) for each in (1, 2))
    cluster.advance(waited)
    assert [each.request for each in cluster.round().placements] == [high, low]


def test_the_requests_of_a_large_application_are_put_back_once_each(monkeypatch):
    cluster, moves, put_back = Cluster(), [], Turns._put_back
    cluster.node("n", cpu=1000)
    first, second = cluster.application(), cluster.application()
    requests = [cluster.submit(2, CPU, each) for _ in range(100) for each in (first, second)]
    monkeypatch.setattr(Turns, "_put_back", lambda *arguments: moves.append(1) or put_back(*arguments))
    placed = [each.request for each in cluster.round().placements]
    assert placed == [each for pair in zip(requests[::2], requests[1::2], strict=True) for each in pair * 2]
    assert len(moves) <= len(requests)


@pytest.mark.parametrize(("cores", "left_to_the_other"), [(6, 6), (4, 12)])
def test_a_gang_of_requests_is_demand_only_if_its_parts_fit_together(cluster, cores, left_to_the_other):
    cluster.submit(12, CPU, "other")
    cluster.round()
    gang = cluster.application("gangs", gang=True)
    for _ in range(12 // cores):
        cluster.submit(1, {"cpu": cores}, gang)
    assert cluster.fair_share("cpu")["other"] == left_to_the_other
