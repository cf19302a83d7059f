"""The report: one shape for `status`, `simulate`, previews and the API. Worked out live, never from a survey."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

import scheduler
from cluster.models import Container, Request
from cluster.models.work import devices_of
from cluster.queries.engine.expected import expectation, forecast
from cluster.queries.engine.follower import following
from cluster.queries.entries import Entry
from cluster.storage.reading import consistent_read, having, raw_rows
from scheduler.language.resources import Amounts, numbers
from treadle.arrays import index_at

Report = dict[str, Any]
T = TypeVar("T")
ENDED_SHOWN = 1000
LIVE = ("starting", "running", "stopping")


def report(now: datetime, *, ended: int | None = ENDED_SHOWN) -> Report:
    expected = forecast(now)
    with consistent_read():
        containers = stored_containers(ended)
        with following() as kept:
            rest = standing(kept.engine, now.timestamp(), expected)
    return {"containers": [containers[key] for key in sorted(containers)], **rest}


def standing(engine: scheduler.Engine, now: float, expected: scheduler.Forecast) -> Report:
    """All of the report but its containers."""
    return shortened(engine, now, expected, sys.maxsize, ())[0]


def shortened(
    engine: scheduler.Engine, now: float, expected: scheduler.Forecast, most: int, first: Collection[str]
) -> tuple[Report, dict[str, int]]:
    """With at most so many in each list, among them the requests and nodes named `first`; and the full lengths."""

    def some(entries: Sequence[T], name: Callable[[T], str]) -> list[T]:
        return (
            sorted(entries, key=lambda e: name(e) not in first)[:most] if len(entries) > most else [*entries]
        )

    with engine.outlook(now) as outlook:
        waiting, violations, queues = outlook.waiting(), outlook.violations(), outlook.queues()
        nodes = some(engine.records.layout.nodes, lambda node: node.name)
        used = outlook.node_use([node.id for node in nodes])
        requests = some(waiting, outlook.name_of)
        pending = pending_entries(engine, filter(None, map(outlook.explain, requests)), expected)
    lengths = len(waiting), len(violations), len(queues), len(engine.records.layout.nodes)
    report = {
        "pending": pending,
        "violations": violation_entries(engine, violations[:most]),
        "queues": [share_entry(share) for share in some(queues, lambda share: share.path)],
        "nodes": [_node_entry(node, used[node.id]) for node in nodes],
    }
    return report, dict(zip(report, lengths, strict=True))


def _node_entry(node: scheduler.Node, used: Amounts) -> Entry:
    entry = {"name": node.name, "rack": node.rack, "state": node.state, "labels": node.labels}
    return entry | {"capacity": numbers(node.capacity), "used": numbers(used)}


def _names(engine: scheduler.Engine, request: int | None) -> Entry:
    if request is None:
        return {"application": None, "request": None}
    record = engine.records.requests[request]
    return {"application": engine.records.applications[record.application].name, "request": record.name}


def pending_entries(
    engine: scheduler.Engine, pending: Iterable[scheduler.Explanation], expected: scheduler.Forecast
) -> list[Entry]:
    return [_names(engine, why.request) | explanation_entry(why, expected) for why in pending]


def violation_entries(engine: scheduler.Engine, violations: list[scheduler.Violation]) -> list[Entry]:
    nodes = {node.id: node.name for node in engine.records.layout.nodes} if violations else {}
    return [
        {
            "code": v.code,
            **_names(engine, v.request),
            "node": nodes[v.node],
            "container": v.container,
            "summary": v.summary,
        }
        for v in violations
    ]


def explanation_entry(why: scheduler.Explanation, expected: scheduler.Forecast) -> Entry:
    reasons = [
        {"code": r.code, "subject": r.subject, "nodes": r.count, "detail": r.detail} for r in why.reasons
    ]
    entry = {"count": why.count, "verdict": why.verdict, "summary": why.summary, "reasons": reasons}
    return entry | expectation(expected, why.request, why.verdict)


def share_entry(share: scheduler.QueueShare) -> Entry:
    return {
        "path": share.path,
        "used": numbers(share.use.used),
        "fair_share": numbers(share.fair_share),
        "dominant_resource": share.dominant_resource,
        "dominant_share": share.dominant_share,
    }


def stored_containers(ended: int | None, *, live: int | None = None) -> dict[int, Entry]:
    """By id: so many that are live, and the latest so many that have ended."""
    rows = Container.objects.all()
    # As written, both come off the index of `ended_at`, and the database stops at the limit.
    latest = rows.filter(ended_at__isnull=False).order_by("-ended_at")[:ended]
    running = rows.filter(ended_at=None).order_by("ended_at")[:live]
    found = [*container_entries(running), *container_entries(latest)]
    return {entry["id"]: entry for entry in found}


def container_entries(rows: QuerySet[Container]) -> Iterator[Entry]:
    columns = rows.values_list(
        "id", "request__application__name", "request__name", Coalesce("node__name", "removed_node"), "state",
        "index", "request__array", "gpus", "locality", "reason",
    )  # fmt: skip
    for pk, application, request, node, state, position, array, gpus, locality, reason in (
        () if rows.query.is_empty() else raw_rows(columns)
    ):
        yield {
            "id": pk,
            "application": application,
            "request": request,
            "node": node,
            "state": state,
            "index": None if position is None else index_at(array, position),
            "devices": devices_of(gpus),
            "locality": locality,
            "reason": reason,
        }


def simulated_containers(simulation: scheduler.Simulation, stored: dict[int, Entry]) -> dict[int, Entry]:
    """Those that a simulation has started or touched, by id. `stored` has what it does not know of the latter."""
    describe = describer(simulation, stored, {})
    return {key: describe(key) for key in simulation.memory.runs}


def describer(
    simulation: scheduler.Simulation, stored: dict[int, Entry], unsaved_arrays: Mapping[int, str]
) -> Callable[[int], Entry]:
    """What gives the entry of such a container, or of one in `stored`, by its id.

    `unsaved_arrays` has, by id, the `array` of the requests that a preview wrote and rolled back.
    """
    memory = simulation.memory
    nodes = {node.id: node.name for node in memory.records.layout.nodes}
    started = {run.request_id for run in memory.runs.values() if run.id not in stored}
    arrays = dict(having(Request.objects.exclude(array="").values_list("id", "array"), "id", started))
    arrays |= unsaved_arrays

    def describe(key: int) -> Entry:
        if not (run := memory.runs.get(key)):
            return stored[key]
        if known := stored.get(key):
            state = known["state"] if run.state == "running" else run.state
            return known | {"state": state, "reason": run.reason or known["reason"]}
        request = memory.request(run.request_id)
        return {
            "id": key,
            "application": request.application.name,
            "request": request.record.name,
            "node": nodes[run.node_id],
            "state": run.state,
            "index": index_at(arrays.get(run.request_id, ""), run.index),
            "devices": {"gpu": list(run.devices)} if run.devices else {},
            "locality": run.locality,
            "reason": run.reason,
        }

    return describe
