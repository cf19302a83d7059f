"""Recounts a system's placements from scratch. It shares no code with any system that it judges."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.workloads import Application, Node, Placement, Size, Workload, ending


class InvalidResultError(Exception):
    """The placements break a rule of the workload, so the run does not count."""


def check(workload: Workload, rounds: Sequence[Sequence[Placement]], *, partial: bool = False) -> int:
    """Return how many containers the timed rounds placed, or raise `InvalidResultError`.

    `rounds` holds the new placements of each round: one list, or for churn the first fill and then one
    list a round. A `partial` run may stop short, but must keep every other rule.
    """
    faults = list(_faults(workload, rounds))
    placed = sum(map(len, rounds[1:] if workload.churn_rounds else rounds))
    wanted_rounds = 1 + workload.churn_rounds
    if len(rounds) > wanted_rounds or (len(rounds) < wanted_rounds and not partial):
        faults.append(f"{len(rounds)} rounds were played, not {wanted_rounds}")
    if not partial and workload.expected not in (None, placed):
        faults.append(f"{placed} containers were placed, not {workload.expected}")
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise InvalidResultError(f"{workload.name}: {'; '.join(faults[:5])}{more}")
    return placed


def _faults(workload: Workload, rounds: Sequence[Sequence[Placement]]) -> Iterator[str]:
    nodes = {node.name: node for node in workload.nodes}
    applications = {application.name: application for application in workload.applications}
    live = Counter(workload.running)
    started = Counter(placement.application for placement in workload.running)
    for number, placements in enumerate(rounds):
        if unknown := [p for p in placements if p.node not in nodes or p.application not in applications]:
            yield from (f"unknown application or node: {p.application} on {p.node}" for p in unknown)
            return
        if number:
            live -= Counter(ending(live.elements(), number))
        live.update(placements)
        started.update(placement.application for placement in placements)
        yield from _over_capacity(live, nodes, applications)
        for placement in dict.fromkeys(placements):
            application, node = applications[placement.application], nodes[placement.node]
            if not _meets_labels(application, node):
                yield f"{application.name} is on {node.name}, which fails {application.label_expression}"
            if application.anti_affinity and live[placement] > 1:
                yield f"{application.name} has {live[placement]} containers together on {node.name}"
    for name, count in started.items():
        if count > applications[name].count:
            yield f"{name} was given {count} containers and asked for {applications[name].count}"


def _over_capacity(
    live: Mapping[Placement, int], nodes: Mapping[str, Node], applications: Mapping[str, Application]
) -> Iterator[str]:
    for index, resource in enumerate(Size._fields):
        used: Counter[str] = Counter()
        for placement, count in live.items():
            used[placement.node] += count * applications[placement.application].size[index]
        for name, amount in used.items():
            if amount > nodes[name].size[index]:
                yield f"{name} is over capacity: {resource} {amount} of {nodes[name].size[index]}"


def _meets_labels(application: Application, node: Node) -> bool:
    return all(
        any(label in node.labels for label in clause.labels) != clause.negated
        for clause in application.clauses
    )
