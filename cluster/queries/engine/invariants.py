"""The invariant checker, on live data."""

from collections.abc import Iterator

from django.db.models import Count

import scheduler
from cluster.models import Container, Request
from cluster.queries.engine.feed import read_snapshot
from cluster.storage.reading import consistent_read
from scheduler import Breach
from scheduler.life import ends, indexes


def breaches() -> list[Breach]:
    """The engine's invariants, and that each request's counters agree with its containers."""
    with consistent_read():
        _, snapshot = read_snapshot()
        counters = list(counter_breaches())
    return [*counters, *scheduler.breaches(snapshot)]


def counter_breaches() -> Iterator[Breach]:
    containers = dict(
        Container.objects.filter(ended_at=None).values_list("request").annotate(Count("id")).order_by()
    )
    rows = Request.objects.values_list(
        "id", "count", "finished", "gang_fate", "live", "pending", "taken", "application__finished_at"
    )
    for pk, count, finished, fate, live, pending, taken, over in rows:
        recounted = containers.get(pk, 0)
        due = 0 if over else max(ends.wanted(count, finished, fate) - recounted, 0)
        if not over and (numbered := indexes.size(taken)) < recounted + finished:
            detail = f"has given out {numbered} indexes for {recounted} live and {finished} finished"
            yield Breach("totals_disagree", f"request {pk}", detail)
        if (live, pending) != (recounted, due):
            detail = f"says {live} live and {pending} pending; recounted {recounted} and {due}"
            yield Breach("totals_disagree", f"request {pk}", detail)
