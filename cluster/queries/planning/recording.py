"""The work of a period, read back from its applications, requests and containers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

import scheduler
from cluster.models import Application, Container, Dependency, Request
from cluster.queries.engine import records
from cluster.queries.engine.quarantine import set_aside
from cluster.queries.engine.records import seconds
from cluster.queries.planning.pod_gangs import seated
from cluster.storage.reading import decoded, having, raw_rows
from scheduler.language.errors import InputError
from scheduler.life import indexes
from scheduler.replaying.recording import Attempt, Course, Recording

MOST_CONTAINERS = 250_000
_WITH_ITS_GANG = "Its gang lost container"


def applications_during(since: datetime, until: datetime) -> QuerySet[Application]:
    unfinished = Q(finished_at=None) | Q(finished_at__gte=since)
    return Application.objects.filter(unfinished, submitted_at__lt=until).order_by()


def read_recording(since: datetime, until: datetime, queues: Collection[str]) -> Recording:
    """Inside a `consistent_read`. Work whose queue is not a leaf among `queues` is put in a leaf of its own."""
    rows = applications_during(since, until)
    containers = Container.objects.filter(request__application__in=rows).order_by()
    if max(rows.count(), containers.count()) > MOST_CONTAINERS:
        raise InputError(f"a replay takes at most {MOST_CONTAINERS:,} containers; choose a shorter period")
    attempts, paths = list(_attempts(containers)), _paths(rows, containers, queues)
    applications = [replace(each, queue=paths[each.id]) for each in records.applications(rows)]
    requests = records.requests(Request.objects.filter(application__in=rows))
    checked, _ = set_aside(scheduler.Snapshot(applications=applications, requests=requests))
    requests, attempts = seated(checked, attempts)
    asked = {each.id: each for each in _as_submitted(requests, attempts) if each.wanted}
    arrivals, ends, killed = _times(rows, checked.requests)
    for attempt in attempts:  # one that was loaded as running had started before it was submitted
        key = asked[attempt.request].application
        arrivals[key] = min(arrivals[key], attempt.start)
    with_work = {each.application for each in asked.values()}
    after, earlier_ends = _dependencies(rows, checked.applications, with_work, since)
    return Recording(
        since=since.timestamp(),
        until=until.timestamp(),
        applications={
            each.id: replace(each, after=after[each.id], started=False, over=False)
            for each in checked.applications
            if each.id in with_work
        },
        requests=asked,
        course=Course(sorted(attempts, key=lambda each: (each.start, each.id)), earlier_ends | ends),
        arrivals={key: arrivals[key] for key in with_work},
        killed=frozenset(killed & with_work),
    )


def _attempts(containers: QuerySet[Container]) -> Iterator[Attempt]:
    columns = containers.annotate(with_its_gang=Q(reason__startswith=_WITH_ITS_GANG)).values_list(
        "id", "request", "index", "node", "gpus", "started_at", "ended_at", "state", "with_its_gang"
    )
    for pk, request, index, node, gpus, started_at, ended_at, state, with_its_gang in raw_rows(columns):
        start, end, devices = seconds(started_at) or 0, seconds(ended_at), tuple(decoded(f"[{gpus}]"))
        is_echo = bool(with_its_gang) and state != "completed"
        yield Attempt(pk, request, index or 0, node, devices, start, end and max(end, start), state, is_echo)


def _paths(
    rows: QuerySet[Application], containers: QuerySet[Container], queues: Collection[str]
) -> dict[int, str]:
    """A queue that was deleted, or has been given children, leaves its work to `(former)` under the nearest parent."""
    parents = {"root", *(path.rpartition(".")[0] for path in queues)}
    former = containers.filter(request__application__queue=None).values_list(
        "request__application", "former_queue"
    )
    paths, found = dict(former.distinct()), {}
    for key, queue in raw_rows(rows.values_list("id", "queue__path")):
        path = queue or paths.get(key) or "root"
        if path in parents or path not in queues:
            while path not in parents:
                path = path.rpartition(".")[0]
            path = f"{path or 'root'}.(former)"
        found[key] = path
    return found


def _as_submitted(
    requests: Sequence[scheduler.Request], attempts: Sequence[Attempt]
) -> Iterator[scheduler.Request]:
    """A count that was lowered counts as high as its containers show. A pod's falls to 0 when the pod is deleted."""
    positions = defaultdict(set)
    for attempt in attempts:
        positions[attempt.request].add(attempt.position)
    for request in requests:
        stored, seen = request.progress, indexes.runs_of(positions[request.id])
        forgotten = indexes.without(stored["taken"], seen)
        done = indexes.size(forgotten)
        count = max(stored["count"], done + indexes.size(seen), min(stored["kills"], 1))
        progress = {"count": count, "finished": done, "taken": forgotten}
        progress |= {name: stored[name] for name in ("retries", "command")}
        yield replace(request, wanted=count - done, served_at=None, failed_on=(), progress=progress)


def _times(
    rows: QuerySet[Application], requests: Sequence[scheduler.Request]
) -> tuple[dict[int, float], dict[int, float], set[int]]:
    """When each arrived and finished, and which of them somebody cut short."""
    unfulfilled = {
        each.application for each in requests if each.progress["finished"] < max(each.progress["count"], 1)
    }
    arrivals, ends, killed = dict[int, float](), dict[int, float](), set[int]()
    columns = rows.values_list(
        "id", "submitted_at", "finished_at", "state", "reason", Cast("after", TextField())
    )
    for key, submitted_at, finished_at, state, reason, after in raw_rows(columns):
        arrivals[key] = seconds(submitted_at) or 0
        if finished_at:
            ends[key] = max(seconds(finished_at) or 0, arrivals[key])
            by_dependency = reason and decoded(after) and ends[key] > arrivals[key]
            if state == Application.State.KILLED and key in unfulfilled and not by_dependency:
                killed.add(key)
    return arrivals, ends, killed


def _dependencies(
    rows: QuerySet[Application],
    applications: Sequence[scheduler.Application],
    replayed: Collection[int],
    since: datetime,
) -> tuple[Mapping[int, list[scheduler.Dependency]], dict[int, float]]:
    """By follower; and when those finished that were followed, and are from before the period.

    The end that a dependency wanted is not kept once it is met. A replay repeats that end, so any will do.
    """
    wanted = {(each.id, unmet.application): unmet for each in applications for unmet in each.after}
    links = list(Dependency.objects.filter(application__in=rows).values_list("application", "awaited_id"))
    finished = Application.objects.filter(finished_at__lt=since).values_list("id", "finished_at")
    others = (awaited for _, awaited in links if awaited not in replayed)
    ends = {key: seconds(moment) or 0 for key, moment in having(finished, "id", others)}
    found = defaultdict(list)
    for key, awaited in links:
        if awaited in replayed or awaited in ends:
            found[key].append(wanted.get((key, awaited), scheduler.Dependency(awaited, "", "ended")))
    return found, ends
