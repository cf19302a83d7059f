"""Each rule of the benchmark's validity check, shown to reject a result that breaks it."""

from dataclasses import replace

import pytest

from benchmarks.validity import InvalidResultError, check
from benchmarks.workloads import Application, Clause, Node, Placement, Queue, Size, Workload

NODES = (
    Node("n1", "/r1", Size(4, 4096, 1), ("ssd", "zone=a")),
    Node("n2", "/r1", Size(4, 4096, 1), ("zone=b",)),
)
APP = Application("app", "q", 2, Size(1, 1024))


def workload(application: Application = APP) -> Workload:
    return Workload("test", NODES, (Queue("q", 1),), (application,))


def on(*nodes: str) -> list[Placement]:
    return [Placement("app", node) for node in nodes]


def churn() -> Workload:
    """Room for two. Before the one timed round, the second container in node order ends."""
    return replace(workload(replace(APP, count=3, size=Size(4, 1024))), churn_rounds=1, expected=1)


def test_a_valid_result_gives_its_count() -> None:
    assert check(workload(replace(APP, size=Size(2, 2048))), [on("n1", "n1")]) == 2


@pytest.mark.parametrize(
    ("size", "fault"),
    [(Size(3, 1), "cpu 6 of 4"), (Size(1, 2049), "memory 4098 of 4096"), (Size(1, 1, 1), "gpu 2 of 1")],
)
def test_over_capacity(size: Size, fault: str) -> None:
    with pytest.raises(InvalidResultError, match=f"n1 is over capacity: {fault}"):
        check(workload(replace(APP, size=size)), [on("n1", "n1")])


def test_containers_already_running_take_room() -> None:
    busy = replace(workload(replace(APP, size=Size(3, 1))), running=tuple(on("n1")))
    assert check(busy, [on("n2")]) == 1
    with pytest.raises(InvalidResultError, match="over capacity"):
        check(busy, [on("n1")])


@pytest.mark.parametrize(
    "clauses",
    [
        (Clause(("ssd",)),),
        (Clause(("zone=b",), negated=True),),
        (Clause(("zone=a", "zone=c")),),
        (Clause(("zone=a", "zone=b")), Clause(("ssd",))),
    ],
)
def test_labels_not_met(clauses: tuple[Clause, ...]) -> None:
    picky = workload(replace(APP, clauses=clauses))
    assert check(picky, [on("n1")]) == 1
    with pytest.raises(InvalidResultError, match="app is on n2, which fails"):
        check(picky, [on("n2")])


def test_anti_affinity_broken() -> None:
    apart = workload(replace(APP, anti_affinity=True))
    assert check(apart, [on("n1", "n2")]) == 2
    with pytest.raises(InvalidResultError, match="2 containers together on n1"):
        check(apart, [on("n1", "n1")])


def test_more_than_asked() -> None:
    with pytest.raises(InvalidResultError, match="given 3 containers and asked for 2"):
        check(workload(), [on("n1", "n1", "n2")])


@pytest.mark.parametrize("placement", [Placement("app", "n9"), Placement("other", "n1")])
def test_unknown_names(placement: Placement) -> None:
    with pytest.raises(InvalidResultError, match="unknown application or node"):
        check(workload(), [[placement]])


def test_stopping_short_must_be_declared() -> None:
    everything = replace(workload(), expected=2)
    assert check(everything, [on("n1")], partial=True) == 1
    with pytest.raises(InvalidResultError, match="1 containers were placed, not 2"):
        check(everything, [on("n1")])


def test_churn_frees_only_what_the_rule_ends() -> None:
    assert check(churn(), [on("n2", "n1"), on("n2")]) == 1
    with pytest.raises(InvalidResultError, match="n1 is over capacity"):
        check(churn(), [on("n2", "n1"), on("n1")])


def test_an_ended_container_is_not_asked_for_again() -> None:
    with pytest.raises(InvalidResultError, match="given 3 containers and asked for 2"):
        check(replace(workload(), churn_rounds=1), [on("n1", "n2"), on("n2")])


@pytest.mark.parametrize("played", [1, 3])
def test_wrong_number_of_rounds(played: int) -> None:
    with pytest.raises(InvalidResultError, match=f"{played} rounds were played, not 2"):
        check(churn(), [[]] * played)
