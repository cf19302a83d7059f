"""How many more containers of some size would start, and where; or why none would."""

import time
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import scheduler
from cluster.models import Queue
from cluster.queries.callers.access import lineage
from cluster.queries.engine import follower
from cluster.queries.inventory.labels import checked_expression
from cluster.schema.fields import queue_path
from cluster.schema.queues import DEFAULT_QUEUE
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.resources import Amounts, parse_amounts, parse_size

_BUDGET = 1
"""Seconds of processor time, after which no further queue is tried."""
_IMAGINED = 1 << 62


class Room(NamedTuple):
    queue: str
    nodes: int
    free: Amounts
    fits: int | None
    """None if no size was given."""
    tried: int = 1
    leaves: int = 1


def headroom(
    now: datetime, size: Mapping[str, object], *, expression: str = "", queue: str = "", owner: str = ""
) -> Room:
    """Work runs only in leaves, so this is of the one under `queue` that has most. `size` is as people write it."""
    amounts = parse_size(size) if parse_amounts(size) else {}
    with at("expression"):
        checked_expression(expression)
    states = dict(Queue.objects.values_list("path", "state"))
    with at("queue"):
        leaves = _leaves(queue_path(queue or DEFAULT_QUEUE), states)
    began, rooms = time.thread_time(), []
    for leaf in leaves:
        with follower.following() as kept:
            room = kept.engine.headroom(
                now.timestamp(), amounts, expression=expression, queue=_known(leaf, kept.engine), owner=owner
            )
        fits = 0 if _stopped(leaf, states) else room.fits
        rooms.append(Room(leaf, room.nodes, room.free, fits if amounts else None))
        if time.thread_time() - began > _BUDGET:
            break
    best = max(rooms, key=lambda each: (each.fits or 0, each.nodes))
    return best._replace(tried=len(rooms), leaves=len(leaves))


def why_none(now: datetime, size: Mapping[str, object], *, expression: str, leaf: str, owner: str) -> str:
    """What such a request would be told."""
    if stopped := _stopped(leaf, dict(Queue.objects.values_list("path", "state"))):
        return f"{stopped} is stopped, and takes no new applications."
    engine, moment = follower.fork().engine, now.timestamp()
    application = scheduler.Application(
        id=_IMAGINED, name="it", queue=_known(leaf, engine), owner=owner, submitted_at=moment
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


def _leaves(top: str, paths: Collection[str]) -> list[str]:
    parents = {"root", *(path.rpartition(".")[0] for path in paths)}
    every = dict.fromkeys([DEFAULT_QUEUE, *sorted(paths)])
    if top not in every:
        raise InputError(f"there is no queue {shown(top)}{nearest(top, paths)}")
    return [path for path in every if path not in parents and top in lineage(path)]


def _known(leaf: str, engine: scheduler.Engine) -> str:
    """The default queue is made on first use, and until then is as free as root."""
    return leaf if any(each.path == leaf for each in engine.records.layout.queues) else "root"


def _stopped(leaf: str, states: Mapping[str, str]) -> str | None:
    return next((path for path in lineage(leaf) if states.get(path) == "stopped"), None)
