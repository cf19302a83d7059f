"""Why one request waits, in full, with the engine's suggested fixes as documents that can be applied."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import scheduler
from cluster.models import Application, Queue, Request
from cluster.operations.work.submitting.request_rules import check_locality, check_request
from cluster.queries.engine import follower
from cluster.queries.engine.expected import forecast
from cluster.queries.engine.report import explanation_entry
from cluster.queries.entries import Entry, queue_entry, request_entry
from cluster.storage.rows import assign
from scheduler.language.errors import InputError


def explain(request: Request, now: datetime) -> Entry | None:
    """The report's entry, in which each reason also has the `names` of its nodes. None if nothing waits."""
    expected = forecast(now)
    with follower.outlook(now) as outlook:
        if (why := outlook.explain(request.id)) is None:
            return None
        entry = explanation_entry(why, expected)
        for shown, reason in zip(entry["reasons"], why.reasons, strict=True):
            shown["names"] = [node.name for node in outlook.nodes(reason.nodes)]
    return entry


@dataclass(frozen=True)
class Suggestion:
    description: str
    starts: int
    document: dict[str, Any]


def suggestions(request: Request, now: datetime) -> list[Suggestion]:
    """Costs a trial round for each candidate. Leaves out edits that the operations would refuse."""
    engine = follower.fork().engine
    fixes = engine.suggest(now.timestamp(), request.id)
    snapshot = replace(engine.records.layout, requests=list(engine.records.requests.values()))
    documents = ((fix, _document(fix, snapshot, request.application)) for fix in fixes)
    return [Suggestion(fix.description, fix.starts, document) for fix, document in documents if document]


def _document(fix: scheduler.Fix, snapshot: scheduler.Snapshot, waiting: Application) -> Entry | None:
    """It expects the values that it replaces, as the engine saw them, and the waiting application to be unfinished."""
    if fix.section == "requests" and not _is_acceptable(fix):
        return None
    expected = _sections(fix, snapshot)
    if not any(each["id"] == waiting.id for each in expected.setdefault("applications", [])):
        expected["applications"].append(_identity(waiting))
    return _sections(fix, fix.applied_to(snapshot)) | {"expect": expected}


def _sections(fix: scheduler.Fix, snapshot: scheduler.Snapshot) -> Entry:
    """What the fix is about, as it stands in this snapshot."""
    keys = set(fix.keys)

    def values(subject: object) -> Entry:
        return {key: getattr(subject, key) for key in fix.changes}

    if fix.section == "settings":
        return {"settings": values(snapshot.settings)}
    if fix.section == "nodes":
        return {"nodes": [{"name": node.name, **values(node)} for node in snapshot.nodes if node.id in keys]}
    if fix.section == "queues":
        (queue,) = (each for each in snapshot.queues if each.path in keys)
        entry = queue_entry(Queue(path=queue.path, **values(queue)))
        return {"queues": [{key: entry[key] for key in ("path", *fix.changes)}]}
    (asked,) = (each for each in snapshot.requests if each.id in keys)
    request, edited = _edited(asked.id, values(asked))
    entry = request_entry(request)
    requests = [{key: entry[key] for key in ("name", *edited)}]
    return {"applications": [_identity(request.application) | {"requests": requests}]}


def _identity(application: Application) -> Entry:
    return {"name": application.name, "id": application.id, "owner": application.owner.username}


def _edited(pk: int | str, values: Mapping[str, Any]) -> tuple[Request, Collection[str]]:
    """The row with the engine's `values`, unsaved, and their keys in a document."""
    request = Request.objects.select_related("application__owner").get(id=pk)
    changes = {"resources" if key == "size" else key: value for key, value in values.items()}
    assign(request, changes)
    return request, changes


def _is_acceptable(fix: scheduler.Fix) -> bool:
    request, edited = _edited(fix.keys[0], fix.changes)
    try:
        check_request(request, {"resources"}.intersection(edited), ())
        check_locality([request, *request.application.requests.exclude(id=request.id)], {request.name})
    except InputError:
        return False
    return True
