"""Rows as entries of the cluster document: what `export` prints and what the audit trail compares."""

from collections.abc import Iterable
from typing import Any

from cluster.models import Application, Cluster, Label, Node, Queue, Request, Reservation
from cluster.schema.inventory import ReservationSpec
from cluster.schema.queues import QueueSpec
from cluster.schema.settings import SettingsSpec
from cluster.schema.work import PROGRESS_KEYS, RequestSpec
from scheduler.language.resources import numbers, written

Entry = dict[str, Any]

SETTINGS = tuple(SettingsSpec.model_fields)
_REQUEST = [key for key in RequestSpec.model_fields if key not in PROGRESS_KEYS]
SECRET_KEYS = ("command", "env", "workdir", "output", "error_output", "script", "notify_to")
"""Of an application and its requests. They are for its owner and operators."""


def attributes(row: object, *names: str) -> Entry:
    return {name: getattr(row, name) for name in names}


def _fields(row: object, names: Iterable[str]) -> Entry:
    values = attributes(row, *names)
    return {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in values.items()}


def settings_entry(cluster: Cluster) -> Entry:
    return _fields(cluster, SETTINGS)


def label_entry(label: Label) -> Entry:
    return _fields(label, ("name", "exclusive", "description", "reported_as"))


def node_entry(node: Node, labels: Iterable[str]) -> Entry:
    return _fields(node, ("name", "rack", "state")) | {
        "drain_deadline": node.drain_deadline and node.drain_deadline.isoformat(),
        "launcher": node.launcher or None,
        "resources": numbers(node.capacity),
        "labels": sorted(labels),
    }


def queue_entry(queue: Queue) -> Entry:
    entry = _fields(queue, QueueSpec.model_fields)
    entry |= {name: written(entry[name]) for name in ("min", "max", "max_container", "user_max")}
    entry["label_quotas"] = {
        label: {bound: written(quota) for bound, quota in quotas.items()}
        for label, quotas in queue.label_quotas.items()
    }
    return entry


def application_entry(application: Application) -> Entry:
    """Without its requests."""
    return {
        "name": application.name,
        "id": application.id,
        "owner": application.owner.username,
        "queue": application.queue and application.queue.path,
        "priority": application.priority,
        "tags": application.tags,
        "preemptable": application.preemptable,
        "preempts": application.preempts,
        "idempotency_key": application.idempotency_key or None,
        "not_before": application.not_before and application.not_before.isoformat(),
        "after": [{"application": awaited, "when": when} for awaited, _, when in application.after],
        "gang": application.gang,
        "notify": application.notify or None,
        "notify_to": application.notify_to,
    }


def reservation_entry(reservation: Reservation) -> Entry:
    times = {"start": reservation.start.isoformat(), "end": reservation.end.isoformat()}
    return _fields(reservation, ReservationSpec.model_fields) | times


def request_entry(request: Request) -> Entry:
    return _fields(request, _REQUEST) | {"resources": numbers(request.resources)}


def without(entry: Entry, defaults: Entry) -> Entry:
    """The keys that differ from `defaults`."""
    return {key: value for key, value in entry.items() if key not in defaults or defaults[key] != value}
