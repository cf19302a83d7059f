"""Rows as the engine's records. A field of a record is filled from the model's field of the same name."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from django.db.models import DateTimeField, F, JSONField, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull

import scheduler
from cluster.models import (
    Application,
    Cluster,
    Container,
    Hold,
    Label,
    Node,
    PastUse,
    Queue,
    Request,
    Reservation,
)
from cluster.queries.agents.accounts import account_of
from cluster.queries.inventory.labels import labels_by_node
from cluster.storage.reading import decoded, raw_rows
from cluster.storage.scratch import current_scratch
from scheduler.life.ends import wanted
from scheduler.life.memory import COUNTERS

Values = dict[str, Any]


@lru_cache(maxsize=4096)
def seconds(moment: datetime | None) -> float | None:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _values(rows: QuerySet[Any], names: Collection[str], **computed: Any) -> Iterator[Values]:
    """Of those `names` that the model has a column for, with JSON decoded and times in seconds."""
    columns, converters = dict(computed), list[tuple[str, Callable[[Any], Any]]]()
    for field in rows.model._meta.concrete_fields:
        if field.name in names and field.name not in computed:
            columns[field.name] = (
                Cast(field.name, TextField()) if isinstance(field, JSONField) else field.name
            )
            if isinstance(field, JSONField | DateTimeField):
                converters.append((field.name, _from_json if isinstance(field, JSONField) else seconds))
    for row in raw_rows(rows.values_list(*columns.values())):
        values = dict(zip(columns, row, strict=True))
        for name, convert in converters:
            values[name] = convert(values[name])
        yield values


def _from_json(text: str | None) -> Any:
    return None if text is None else decoded(text)


@cache
def _names(record: type) -> frozenset[str]:
    return frozenset(field.name for field in fields(record))


def layout(cluster: Cluster) -> scheduler.Snapshot:
    return scheduler.Snapshot(
        settings=scheduler.Settings(**{name: getattr(cluster, name) for name in _names(scheduler.Settings)}),
        nodes=nodes(),
        queues=[
            scheduler.Queue(**values) for values in _values(Queue.objects.all(), _names(scheduler.Queue))
        ],
        exclusive_labels=list(Label.objects.filter(exclusive=True).values_list("name", flat=True)),
        reservations=reservations(),
    )


def nodes() -> list[scheduler.Node]:
    labels, served, found = (
        labels_by_node(),
        cache(lambda text: text if text is None else frozenset(text.split())),
        [],
    )
    for values in _values(Node.objects.order_by("id"), _names(scheduler.Node)):
        values["launcher"], values["accounts"] = values["launcher"] or None, served(values["accounts"])
        found.append(scheduler.Node(labels=labels[values["id"]], **values))
    return found


def reservations() -> list[scheduler.Reservation]:
    rows = _values(Reservation.objects.all(), _names(scheduler.Reservation))
    return [scheduler.Reservation(**values) for values in rows]


def current_applications() -> QuerySet[Application]:
    """A killed application stays until its last container has stopped."""
    lingering = Request.objects.filter(live__gt=0, application__finished_at__isnull=False)
    return Application.objects.filter(Q(finished_at=None) | Q(id__in=lingering.values("application")))


def applications(rows: QuerySet[Application]) -> list[scheduler.Application]:
    found, computed = (
        [],
        {"queue": "queue__path", "owner": "owner__username", "account": account_of("owner__")},
    )
    for values in _values(rows, {*_names(scheduler.Application), "state"}, **computed):
        state = values.pop("state")
        values["after"] = [scheduler.Dependency(*each) for each in values["after"]]
        values["submitted_at"] = max(values["submitted_at"], values["not_before"] or 0)
        found.append(
            scheduler.Application(
                started=state == "running", over=state not in ("pending", "running"), **values
            )
        )
    return found


def requests(rows: QuerySet[Request]) -> list[scheduler.Request]:
    scratch, found = current_scratch(), []
    needs_launcher = not (scratch and scratch.simulation_start)
    computed = {"over": "application__finished_at", "command": IsNull(F("command"), False)}
    for values in _values(rows, {*_names(scheduler.Request), *COUNTERS, "resources"}, **computed):
        progress, over, size = (
            {name: values.pop(name) for name in COUNTERS},
            values.pop("over"),
            values.pop("resources"),
        )
        values["waiting_since"] = values["waiting_since"] or 0
        found.append(
            scheduler.Request(
                size=size,
                wanted=0 if over else wanted(progress["count"], progress["finished"], progress["gang_fate"]),
                has_command=needs_launcher and bool(progress["command"]),
                progress=progress,
                **values,
            )
        )
    return found


def containers(rows: QuerySet[Container]) -> tuple[list[scheduler.Container], list[int]]:
    """Those that are live, and the ids of those that have ended."""
    columns = rows.values_list(
        "id", "request", "node", "gpus", "ends_at", "moving", "started_at", "index", "ends_as", "surplus",
        "move_mends", "ended_at",
    )  # fmt: skip
    live, ended, devices = [], [], cache(lambda text: tuple(decoded(f"[{text}]")))
    for (
        pk,
        request,
        node,
        gpus,
        ends_at,
        moving,
        started_at,
        index,
        ends_as,
        surplus,
        mends,
        over,
    ) in raw_rows(columns):
        if over:
            ended.append(pk)
            continue
        times = seconds(ends_at), bool(ends_as), moving, seconds(started_at) or 0
        live.append(
            scheduler.Container(pk, request, node, devices(gpus), *times, index or 0, ends_as, surplus, mends)
        )
    return sorted(live), ended


def past_use(rows: QuerySet[PastUse]) -> list[scheduler.PastUse]:
    return sorted(scheduler.PastUse(**values) for values in _values(rows, scheduler.PastUse._fields))


def holds() -> list[scheduler.Hold]:
    return [scheduler.Hold(**values) for values in _values(Hold.objects.all(), scheduler.Hold._fields)]


def starved_since() -> dict[str, float]:
    rows = _values(Queue.objects.exclude(starved_since=None), ("path", "starved_since"))
    return {values["path"]: values["starved_since"] for values in rows}
