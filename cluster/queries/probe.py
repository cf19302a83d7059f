"""Where containers of some size would fit best, or why none would."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import scheduler
from cluster.models import Queue
from cluster.queries.callers.access import lineage
from cluster.queries.engine import follower
from cluster.queries.engine.headroom import headroom
from cluster.schema.queues import DEFAULT_QUEUE
from scheduler.language.resources import parse_size

_BUDGET = 1
"""Seconds of processor time, after which no further queue is tried."""
_IMAGINED = 1 << 62


def best_room(
    now: datetime, size: Mapping[str, object], *, expression: str, queue: str, owner: str
) -> dict[str, Any]:
    """The headroom of the leaf with most, under `queue` or anywhere. Work runs only in leaves."""
    leaves, began, rooms = _leaves(queue), time.thread_time(), {}
    for leaf in leaves:
        rooms[leaf] = headroom(now, size, expression=expression, queue=leaf, owner=owner)
        if time.thread_time() - began > _BUDGET:
            break
    best = max(rooms, key=lambda leaf: (rooms[leaf]["fits"] or 0, rooms[leaf]["nodes"]))
    why = _why_none(now, size, expression, best, owner) if rooms[best]["fits"] == 0 else ""
    return rooms[best] | {"queue": best, "tried": len(rooms), "leaves": len(leaves), "why": why}


def _leaves(queue: str) -> list[str]:
    """A name that is no queue's is left for `headroom` to refuse. The default queue is made on first use."""
    top = queue if queue.partition(".")[0] == "root" else f"root.{queue}".rstrip(".")
    paths = list(Queue.objects.order_by("path").values_list("path", flat=True))
    parents = {"root", *(path.rpartition(".")[0] for path in paths)}
    leaves = [path for path in dict.fromkeys([DEFAULT_QUEUE, *paths]) if path not in parents]
    return [path for path in leaves if top in lineage(path)] or [queue]


def _why_none(now: datetime, size: Mapping[str, object], expression: str, leaf: str, owner: str) -> str:
    queues = dict(Queue.objects.filter(path__in=lineage(leaf)).values_list("path", "state"))
    if stopped := [path for path, state in queues.items() if state == "stopped"]:
        return f"{stopped[0]} is stopped, and takes no new applications."
    engine, moment = follower.fork().engine, now.timestamp()
    application = scheduler.Application(
        id=_IMAGINED, name="it", queue=leaf if leaf in queues else "root", owner=owner, submitted_at=moment
    )
    request = scheduler.Request(
        id=_IMAGINED,
        application=_IMAGINED,
        size=parse_size(size),
        label_expression=expression,
        waiting_since=moment,
    )
    engine.update(scheduler.Changes(applications=[application], requests=[request]))
    with engine.outlook(moment) as outlook:
        why = outlook.explain(_IMAGINED)
    return why.summary if why else ""
