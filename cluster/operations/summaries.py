"""Storing what a survey found, so that pages need not ask the engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import scheduler
from cluster.models import Container, Event, Explanation, Node, Queue, Request, Violation
from cluster.operations.change import Change
from cluster.storage import rows
from cluster.storage.reading import chunks, having


@dataclass
class Differences:
    nodes: list[Node]
    queues: list[Queue]
    explanations: list[Explanation]
    requests: list[Request]
    new_violations: list[scheduler.Violation] = field(default_factory=list)
    reworded_violations: list[Violation] = field(default_factory=list)
    cleared_violations: list[int] = field(default_factory=list)


def differences(findings: scheduler.Findings) -> Differences:
    """From what is stored. It only reads, so that the lock is held just for writing them."""
    found = Differences(
        list(_nodes(findings)),
        list(_queues(findings)),
        list(_explanations(findings)),
        list(_requests(findings)),
    )
    current = {(each.code, each.node, each.container): each for each in findings.violations}
    stored = Violation.objects.all()
    for row in stored if findings.is_whole else having(stored, "node", findings.node_use):
        if (violation := current.pop((row.code, row.node_id, row.container_id), None)) is None:
            found.cleared_violations.append(row.id)
        elif violation.summary != row.summary:
            row.summary = violation.summary
            found.reworded_violations.append(row)
    found.new_violations = list(current.values())
    return found


def store(change: Change, found: Differences, causes: Mapping[scheduler.Violation, Event]) -> None:
    """Rows that have gone since the survey are passed over."""
    rows.update(found.nodes, "used", "load")
    rows.update(found.queues, "share")
    _store_explanations(found.explanations, found.requests)
    for ids in chunks(found.cleared_violations):
        Violation.objects.filter(id__in=ids).delete()
    rows.update(found.reworded_violations, "summary")
    rows.create(list(_new_violations(change, found.new_violations, causes)))


def _nodes(findings: scheduler.Findings) -> Iterator[Node]:
    stored = Node.objects.order_by().values_list("id", "capacity", "used", "load")
    for pk, capacity, was_used, old_load in (
        stored if findings.is_whole else having(stored, "id", findings.node_use)
    ):
        used = findings.node_use.get(pk, was_used)
        load = max((used.get(kind, 0) / amount for kind, amount in capacity.items()), default=0)
        if (used, load) != (was_used, old_load):
            yield Node(id=pk, used=used, load=load)


def _queues(findings: scheduler.Findings) -> Iterator[Queue]:
    shares = {share.path: asdict(share) for share in findings.queues}
    for pk, path, share in having(Queue.objects.values_list("id", "path", "share"), "path", shares):
        if share != shares[path]:
            yield Queue(id=pk, share=shares[path])


def _explanations(findings: scheduler.Findings) -> Iterator[Explanation]:
    columns = Explanation.objects.values_list("name", "verdict", "summary")
    stored = set(having(columns, "name", findings.verdicts))
    for name, why in findings.verdicts.items():
        if (name, why.verdict, why.summary) not in stored:
            yield Explanation(name=name, verdict=why.verdict, cause=_cause(why), summary=why.summary)


def _requests(findings: scheduler.Findings) -> Iterator[Request]:
    for pk, name in having(Request.objects.values_list("id", "explanation"), "id", findings.groups):
        if name != findings.groups[pk]:
            yield Request(id=pk, explanation_id=findings.groups[pk])


def _cause(why: scheduler.Explanation) -> str:
    obstacles = [reason for reason in why.reasons if reason.code != "available"]
    if why.summary.startswith("The gang needs"):
        # Without its figures, so that such gangs are listed together.
        return "Too little room for the whole gang"
    if not (obstacles and why.blames_nodes):
        return why.summary.partition(":")[0].partition(";")[0].rstrip(".")
    rules = [reason for reason in obstacles if reason.code == "constraint"]
    last = (rules if why.verdict == "constraint" and rules else obstacles)[-1]
    phrase = {
        "resources": f"short of {last.subject}",
        "too_small": f"with too little {last.subject}",
        "held": "held",
    }
    return f"Nodes {phrase.get(last.code, last.detail)}"


def _store_explanations(explanations: list[Explanation], requests: Sequence[Request]) -> None:
    text = ["verdict", "cause", "summary"]
    Explanation.objects.bulk_create(
        explanations, 200, update_conflicts=True, update_fields=text, unique_fields=["name"]
    )
    # A survey that was cut short has yet to explain some.
    unexplained = {each.explanation_id for each in requests} - {each.name for each in explanations}
    Explanation.objects.bulk_create(
        [Explanation(name=name) for name in unexplained if name], 200, ignore_conflicts=True
    )
    waiting = set(
        having(Request.objects.waiting().values_list("id", flat=True), "id", (each.id for each in requests))
    )
    rows.update([each for each in requests if each.id in waiting or not each.explanation_id], "explanation")


def _new_violations(
    change: Change, violations: list[scheduler.Violation], causes: Mapping[scheduler.Violation, Event]
) -> Iterator[Violation]:
    nodes = set(having(Node.objects.values_list("id", flat=True), "id", (each.node for each in violations)))
    containers = Container.objects.values_list("id", flat=True)
    present = {None, *having(containers, "id", (each.container for each in violations))}
    for each in violations:
        if each.node in nodes and each.container in present:
            cause = causes.get(each)
            yield Violation(
                code=each.code,
                node_id=each.node,
                container_id=each.container,
                request_id=each.request,
                summary=each.summary,
                since=cause.at if cause and each.code != "reservation" else change.now,
                cause=cause,
            )
