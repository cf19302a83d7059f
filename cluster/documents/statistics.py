"""What a simulation measures, so that two configurations can be compared on one workload."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
from django.db.models import Sum

import scheduler
from cluster.models import Application, Request
from cluster.queries.callers.access import lineage
from cluster.queries.engine.records import seconds
from cluster.queries.entries import Entry
from cluster.storage.reading import raw_rows
from scheduler.language.resources import Amounts, added
from scheduler.replaying.figures import SHORTEST_COUNTED


class Statistics:
    """By queue. A container's wait runs from when it was asked for, or asked for again, until it was placed."""

    def __init__(self, engine: scheduler.Engine, start: float) -> None:
        self._records, self._start, self._now = engine.records, start, start
        self._asked: dict[int, deque[tuple[float, int]]] = {}
        """For each request, when each batch of the containers that still wait was asked for."""
        self._waits: defaultdict[str, list[float]] = defaultdict(list)
        self._live: dict[int, tuple[str, Amounts, float]] = {}
        self._leaf_of: dict[int, str] = {}
        self._used: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._offered: defaultdict[str, float] = defaultdict(float)
        self._capacity: Amounts = {}
        self._preempted: Counter[str] = Counter()
        records = engine.records
        requests, containers = list(records.requests.values()), list(records.containers.values())
        self.note(start, scheduler.Changes(layout=records.layout, requests=requests, containers=containers))

    def note(self, now: float, changes: scheduler.Changes) -> None:
        records = self._records
        if changes.layout:
            self._offer_until(now)
            self._capacity = added(
                (node.capacity, 1) for node in changes.layout.nodes if node.state != "lost"
            )
        for key in changes.ended_containers:
            if key in self._live:
                self._charge(*self._live.pop(key), now)
        for container in changes.containers:
            if container.id not in self._live:
                request = records.requests[container.request]
                application = records.applications[request.application]
                self._live[container.id] = application.queue, request.size, now
                self._leaf_of[container.id] = application.queue
                if container.started_at == now:
                    asked = max(self._take_oldest(request.id, now), application.not_before or 0)
                    self._waits[application.queue].append(now - asked)
        for request in changes.requests:
            batches = self._asked.pop(request.id, deque())
            if (pending := request.wanted - len(records.of_request.get(request.id, ()))) > 0:
                self._asked[request.id] = _resized(batches, pending, now, request.waiting_since)

    def close(self, now: float, containers: Mapping[int, Entry]) -> None:
        """A run of no length is measured as it stands."""
        end = now + (now == self._start)
        self._offer_until(end)
        for live in self._live.values():
            self._charge(*live, end)
        self._preempted.update(
            self._leaf_of[key] for key, each in containers.items() if each["state"] == "preempted"
        )

    def of(self, path: str) -> dict[str, Any]:
        """Utilisation is the queue's part of all that the cluster offered, averaged over the run."""
        leaves = [leaf for leaf in self._used if path in lineage(leaf)]
        waited = [wait for leaf in leaves for wait in self._waits[leaf]]
        points = (
            np.percentile(waited, [50, 95, 100], method="inverted_cdf").tolist() if waited else [None] * 3
        )
        used = {kind: sum(self._used[leaf][kind] for leaf in leaves) for kind in self._offered}
        return {
            "wait": {"placed": len(waited), **dict(zip(("median", "p95", "longest"), points, strict=True))},
            "preemptions": sum(self._preempted[leaf] for leaf in leaves),
            "utilisation": {
                kind: round(used[kind] / total, 4) for kind, total in sorted(self._offered.items()) if total
            },
        }

    def _take_oldest(self, request: int, now: float) -> float:
        if not (batches := self._asked.get(request)):
            return now
        moment, count = batches.popleft()
        if count > 1:
            batches.appendleft((moment, count - 1))
        return moment

    def _charge(self, leaf: str, size: Amounts, start: float, end: float) -> None:
        used = self._used[leaf]
        for kind, amount in size.items():
            used[kind] += amount * (end - start)

    def _offer_until(self, now: float) -> None:
        for kind, amount in self._capacity.items():
            self._offered[kind] += amount * (now - self._now)
        self._now = now


def _resized(
    batches: Iterable[tuple[float, int]], pending: int, now: float, since: float
) -> deque[tuple[float, int]]:
    """The oldest batches that make up `pending`, none older than `since`, and a new one for any more."""
    kept: deque[tuple[float, int]] = deque()
    for moment, count in (*batches, (now, pending)):
        if pending:
            kept.append((max(moment, since), min(count, pending)))
            pending -= kept[-1][1]
    return kept


def application_entries(simulation: scheduler.Simulation, start: float) -> list[Entry]:
    """Times are seconds from the `start`. One that was to start later counts as submitted then."""
    sizes = dict(Request.objects.values_list("application").annotate(Sum("count")).order_by())
    rows = Application.objects.values_list(
        "id", "name", "owner__username", "queue__path", "state", "reason", "submitted_at", "not_before", "started_at",
        "finished_at",
    )  # fmt: skip
    entries = []
    for pk, name, owner, queue, state, reason, *moments in raw_rows(rows):
        submitted, not_before, started, finished = map(seconds, moments)
        if job := simulation.memory.jobs.get(pk):
            state, reason = job.state, job.reason or reason
            started, finished = started or job.started_at, finished or job.finished_at
        times = {
            "submitted_at": max(submitted or 0, not_before or 0),
            "started_at": started,
            "finished_at": finished,
        }
        entry = {
            "name": name,
            "owner": owner,
            "queue": queue,
            "state": state,
            "reason": reason,
            "containers": sizes.get(pk, 0),
        }
        entries.append(
            entry | {key: None if moment is None else moment - start for key, moment in times.items()}
        )
    return entries


def waits(applications: list[Entry]) -> dict[str, Any]:
    """Of the applications that started: all of them, and by queue, user and number of containers."""
    started = [each for each in applications if each["started_at"] is not None]

    def by(key: Callable[[Entry], Any], name: Callable[[Any], str] = str) -> list[Entry]:
        groups = defaultdict(list)
        for each in started:
            groups[key(each)].append(each)
        return [{"name": name(value), **_figures(groups[value])} for value in sorted(groups)]

    return {
        "all": _figures(started),
        "by_queue": by(lambda each: each["queue"] or ""),
        "by_user": by(lambda each: each["owner"]),
        "by_size": by(lambda each: max(each["containers"] - 1, 0).bit_length(), _size_class),
    }


def _size_class(bits: int) -> str:
    return f"{2 ** (bits - 1) + 1} to {2**bits}" if bits > 1 else str(2**bits)


def _figures(started: list[Entry]) -> Entry:
    waited = [each["started_at"] - each["submitted_at"] for each in started]
    slowdowns = [
        max(
            1,
            (each["finished_at"] - each["submitted_at"])
            / max(each["finished_at"] - each["started_at"], SHORTEST_COUNTED),
        )
        for each in started
        if each["finished_at"] is not None
    ]
    return {
        "applications": len(started),
        "mean_wait": round(fmean(waited), 1) if waited else None,
        "longest_wait": max(waited, default=None),
        "bounded_slowdown": round(fmean(slowdowns), 2) if slowdowns else None,
    }
