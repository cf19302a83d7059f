"""How many more containers of some size would start."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from cluster.models import Queue
from cluster.queries.callers.access import lineage
from cluster.queries.engine.follower import following
from cluster.queries.inventory.labels import checked_expression
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.resources import numbers, parse_amounts, parse_size


def headroom(
    now: datetime, size: Mapping[str, object], *, expression: str = "", queue: str = "", owner: str = ""
) -> dict[str, Any]:
    """`size` is as people write it. With no queue, the default queue is meant; with no size, `fits` is null."""
    amounts = parse_size(size) if parse_amounts(size) else {}
    with at("expression"):
        checked_expression(expression)
    with following() as kept:
        paths = [each.path for each in kept.engine.records.layout.queues]
        path = next((path for path in (queue, f"root.{queue or 'default'}") if path in paths), None)
        if path is None and queue not in ("", "default", "root.default"):
            raise InputError(f"there is no queue {shown(queue)}{nearest(queue, paths)}", "queue")
        room = kept.engine.headroom(
            now.timestamp(), amounts, expression=expression, queue=path or "root", owner=owner
        )
    stopped = Queue.objects.filter(path__in=lineage(path or "root"), state="stopped").exists()
    fits = 0 if stopped else room.fits
    return {"nodes": room.nodes, "free": numbers(room.free), "fits": fits if amounts else None}
