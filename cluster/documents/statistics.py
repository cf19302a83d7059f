"""What a simulation measures for each queue, so that two configurations can be compared on one workload."""

from collections import Counter, defaultdict, deque
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Q

from cluster.models import Container, Node, Request
from cluster.queries.access import lineage


class Statistics:
    """A container's wait runs from when it was asked for, or asked for again, until it was placed."""

    def __init__(self, start: datetime) -> None:
        self._start = self._now = start
        self._asked: defaultdict[int, deque[tuple[datetime, int]]] = defaultdict(deque)
        """For each request, when each batch of the containers that still wait was asked for."""
        self._last_placed = 0
        self._waits: defaultdict[str, list[float]] = defaultdict(list)
        self._using: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._offered: Counter[str] = Counter()
        self._used_seconds: defaultdict[str, defaultdict[str, float]] = defaultdict(
            lambda: defaultdict(float)
        )
        self._offered_seconds: defaultdict[str, float] = defaultdict(float)

    def note(self, now: datetime) -> None:
        """Call at each moment, once its rounds have settled."""
        self._integrate((now - self._now).total_seconds())
        self._now = now
        placed = Container.objects.filter(id__gt=self._last_placed, started_at=now)
        for pk, request, path in placed.values_list("id", "request", "request__application__queue__path"):
            self._last_placed, waited = pk, (now - self._take_oldest(request)).total_seconds()
            for each in lineage(path):
                self._waits[each].append(waited)
        current = Request.objects.active()
        self._using.clear()
        asked, self._asked = self._asked, defaultdict(deque)
        for pk, path, size, live, pending in current.values_list(
            "id", "application__queue__path", "resources", "live", "pending"
        ):
            if pending:
                self._asked[pk] = _resized(asked[pk], pending, now)
            for each in lineage(path) if live else ():
                self._using[each].update({kind: amount * live for kind, amount in size.items()})
        self._offered = Counter()
        for capacity in Node.objects.exclude(state=Node.State.LOST).values_list("capacity", flat=True):
            self._offered.update(capacity)

    def of(self, path: str) -> dict[str, Any]:
        """Utilisation is the queue's part of all that the cluster offered, averaged over the run."""
        waits = self._waits[path]
        points = np.percentile(waits, [50, 95, 100], method="inverted_cdf").tolist() if waits else [None] * 3
        used, offered = (
            (self._using[path], self._offered)
            if self._now == self._start
            else (self._used_seconds[path], self._offered_seconds)
        )
        queue = "request__application__queue__path"
        within = Q(**{queue: path}) | Q(**{f"{queue}__startswith": f"{path}."})
        return {
            "wait": {"placed": len(waits), **dict(zip(("median", "p95", "longest"), points, strict=True))},
            "preemptions": Container.objects.filter(within, state=Container.State.PREEMPTED).count(),
            "utilisation": {
                kind: round(used[kind] / total, 4) for kind, total in sorted(offered.items()) if total
            },
        }

    def _take_oldest(self, request: int) -> datetime:
        if not (batches := self._asked[request]):
            return self._now
        moment, count = batches.popleft()
        if count > 1:
            batches.appendleft((moment, count - 1))
        return moment

    def _integrate(self, seconds: float) -> None:
        for kind, amount in self._offered.items():
            self._offered_seconds[kind] += amount * seconds
        for path, using in self._using.items():
            for kind, amount in using.items():
                self._used_seconds[path][kind] += amount * seconds


def _resized(
    batches: deque[tuple[datetime, int]], pending: int, now: datetime
) -> deque[tuple[datetime, int]]:
    """The oldest batches that make up `pending`, and a new one for any more."""
    kept: deque[tuple[datetime, int]] = deque()
    for moment, count in (*batches, (now, pending)):
        if pending:
            kept.append((moment, min(count, pending)))
            pending -= kept[-1][1]
    return kept
