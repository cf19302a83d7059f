"""The demo's generated history: made-up arrivals, played through the real engine on the demo's own nodes and queues."""

from collections import defaultdict
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User

import scheduler
from cluster.management.demo.arrivals import Arrival, arrivals
from cluster.models import Application, Cluster, Container, Queue, Request, Share
from cluster.operations.accounts.users import users_named
from cluster.operations.change import Change, changing
from cluster.operations.work.generated import Past, write_past
from cluster.queries.engine import records
from cluster.queries.ledger.days import day_of, midnight
from cluster.queries.ledger.figures import Had, Totals
from scheduler.life.memory import Run

TAG = "generated-history"
LENGTH = timedelta(days=42)
_IN_DETAIL = timedelta(days=9)
"""Earlier work leaves only totals, as after retention, and is played without preemption, which halves the cost."""
_APPLICATION_IDS, _CONTAINER_IDS = 10_000, 100_000
_SAMPLE_EVERY = 2 * 3600


def make_room(change: Change) -> None:
    """The history is made once the server is up, but has the earlier ids."""
    cluster = change.cluster
    if not cluster.last_application_id:
        cluster.last_application_id, cluster.last_container_id = _APPLICATION_IDS, _CONTAINER_IDS
        cluster.generated_until = change.now


def fill(admin: User, length: timedelta = LENGTH) -> None:
    """Once."""
    cluster = Cluster.get()
    if not (end := cluster.generated_until) or Share.objects.filter(day__lt=day_of(end)).exists():
        return
    play = _Play(records.layout(cluster), midnight(day_of(end - length)), end.replace(microsecond=0))
    past = play.past()
    with changing(admin) as change:
        write_past(change, past)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class _Simulation(scheduler.Simulation):
    @cached_property
    def takers(self) -> dict[int, int]:
        """By preempted container, the request that its room went to."""
        return {}

    def round(self) -> scheduler.Plan:
        plan = super().round()
        self.takers.update((stop.container, stop.taker) for stop in plan.stops)
        return plan


class _Play:
    def __init__(self, layout: scheduler.Snapshot, start: datetime, end: datetime) -> None:
        leaves, self._end = {queue.path for queue in layout.queues}, end.timestamp()
        coming = list(arrivals(start, end))
        self._owners = users_named(each.owner for each in coming)
        possible = (each for each in coming if each.queue in leaves and each.owner in self._owners)
        self._arrivals = dict(enumerate(possible, start=1))
        self._labels = {node.id: node.labels for node in layout.nodes}
        self._simulation = _Simulation(
            scheduler.Engine(
                replace(layout, settings=replace(layout.settings, paused=False, preemption=False))
            ),
            start.timestamp(),
            run_time=lambda request, _: self._arrivals[request.id].runs_for,
            watcher=self._note,
        )
        self._since: dict[int, float] = {}
        """By request: when it began to wait."""
        self._waits: dict[int, float] = {}
        self._shares: list[tuple[dict[str, Any], datetime, datetime]] = []
        self._in_detail_from = max(start, end - _IN_DETAIL)
        self._run(start.timestamp(), self._in_detail_from.timestamp())
        self._simulation.update(
            scheduler.Changes(layout=replace(layout, settings=replace(layout.settings, paused=False)))
        )
        self._run(self._in_detail_from.timestamp(), self._end)

    def _run(self, start: float, end: float) -> None:
        events = [(each.at, key) for key, each in self._arrivals.items() if start <= each.at < end]
        events += [(moment, 0) for moment in range(int(start), int(end), _SAMPLE_EVERY)]
        for moment, key in sorted(events):
            self._advance(moment)
            if key:
                self._submit(key, self._arrivals[key])
            else:
                self._sample(moment, min(moment + _SAMPLE_EVERY, end))
        self._advance(end)

    def _advance(self, moment: float) -> None:
        simulation = self._simulation
        while (upcoming := simulation.next_moment()) <= moment:
            simulation.skip_to(upcoming)
            simulation.settle()
        simulation.skip_to(moment)

    def _submit(self, key: int, each: Arrival) -> None:
        application = scheduler.Application(
            id=key, name=f"{each.name}-{key}", queue=each.queue, owner=each.owner, submitted_at=each.at
        )
        request = scheduler.Request(
            id=key, application=key, size=each.size, wanted=each.copies, label_expression=each.expression,
            gang=each.gang, duration=each.limit, waiting_since=each.at,
        )  # fmt: skip
        self._simulation.update(scheduler.Changes(applications=[application], requests=[request]))
        self._simulation.settle()

    def _sample(self, moment: float, until: float) -> None:
        with self._simulation.engine.outlook(moment) as outlook:
            shares = {share.path: asdict(share) for share in outlook.queues()}
        self._shares.append((shares, _moment(moment), _moment(until)))

    def _note(self, changes: scheduler.Changes) -> None:
        for each in changes.containers:
            self._waits.setdefault(each.id, each.started_at - self._since[each.request])
        self._since.update((each.id, each.waiting_since) for each in changes.requests if each.waiting_since)

    def past(self) -> Past:
        """What still ran at the end completes then, and what had not started was never asked for."""
        past, by_request = Past(Totals(), self._shares, [], [], []), defaultdict(list)
        for run in self._simulation.memory.runs.values():
            by_request[run.request_id].append(run)
        queues = {queue.path: queue for queue in Queue.objects.all()}
        for key, runs in sorted(by_request.items()):
            each = self._arrivals[key]
            for run in runs:
                if run.ended_at is None:
                    run.state, run.reason = "completed", ""
                had = Had(
                    each.size, _moment(run.started_at), self._ended(run), self._waits[run.id], each.used
                )
                past.totals.add(each.owner, each.queue, self._labels[run.node_id], had)
            if (finished_at := max(map(self._ended, runs))) >= self._in_detail_from:
                application = Application(
                    id=key, name=f"{each.name}-{key}", owner=self._owners[each.owner], queue=queues[each.queue],
                    tags=[TAG], state=Application.State.COMPLETED, submitted_at=_moment(each.at),
                    started_at=_moment(runs[0].started_at), finished_at=finished_at,
                )  # fmt: skip
                self._add_rows(past, application, each, runs)
        # In the simulation, a request has its application's id.
        requests = {request.application_id: request for request in past.requests}
        for container in past.containers:
            container.preempted_for = requests.get(self._simulation.takers.get(container.id, 0))
        return past

    def _ended(self, run: Run) -> datetime:
        return _moment(run.ended_at or self._end)

    def _add_rows(self, past: Past, application: Application, each: Arrival, runs: list[Run]) -> None:
        count = len({run.index for run in runs})
        request = Request(
            application=application, count=count, finished=count, taken=[[0, count]], resources=each.size,
            label_expression=each.expression, gang=each.gang, duration=each.limit,
        )  # fmt: skip
        used = {Container.MEASURED[kind]: amount for kind, amount in each.used.items()}
        past.applications.append(application)
        past.requests.append(request)
        past.containers.extend(
            Container(
                id=run.id, request=request, node_id=run.node_id, index=run.index, state=run.state,
                reason=run.reason, gpus=",".join(map(str, run.devices)), started_at=_moment(run.started_at),
                ended_at=self._ended(run), waited=self._waits[run.id], **used,
            )
            for run in runs
        )  # fmt: skip
