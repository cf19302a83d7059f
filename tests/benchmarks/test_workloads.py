"""The workloads keep the promises that make their rates comparable."""

import pytest

from benchmarks.validity import check
from benchmarks.workloads import WORKLOADS, Application, Clause, Placement, Size, Workload


def first_fit(workload: Workload) -> list[Placement]:
    full = {placement.node for placement in workload.running}
    free = {node.name: list(node.size) for node in workload.nodes if node.name not in full}
    placements = []
    for application in workload.applications:
        wanted = application.count - sum(p.application == application.name for p in workload.running)
        for node in workload.nodes:
            if node.name in full or any(
                c.negated != set(c.labels).isdisjoint(node.labels) for c in application.clauses
            ):
                continue
            room = free[node.name]
            fits = min(have // need for have, need in zip(room, application.size, strict=True) if need)
            taken = min(fits, wanted, 1 if application.anti_affinity else wanted)
            room[:] = [have - taken * need for have, need in zip(room, application.size, strict=True)]
            placements += [Placement(application.name, node.name)] * taken
            wanted -= taken
    return placements


@pytest.mark.parametrize("name", ["plain", "labels", "anti-affinity", "blocked"])
@pytest.mark.parametrize("scale", [0.001, 0.01, 0.03])
def test_a_greedy_packing_places_exactly_what_is_expected(name: str, scale: float) -> None:
    workload = WORKLOADS[name](scale)
    assert check(workload, [first_fit(workload)]) == workload.expected


@pytest.mark.parametrize("name", WORKLOADS)
def test_workloads_are_repeatable(name: str) -> None:
    workload = WORKLOADS[name](0.01)
    assert workload.name == name
    assert workload == WORKLOADS[name](0.01)


def test_clauses_are_written_in_treadle_syntax() -> None:
    clauses = (Clause(("zone=a", "zone=b")), Clause(("ssd",)), Clause(("old",), negated=True))
    application = Application("app", "q", 1, Size(1, 1), clauses)
    assert application.label_expression == "(zone=a || zone=b) && ssd && !old"
