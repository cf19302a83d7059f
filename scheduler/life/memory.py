"""Books in memory, over an engine's records. An entry is made when the rules first touch it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from heapq import heappop, heappush

from scheduler.life import ends, usage
from scheduler.life.books import Books
from scheduler.life.indexes import Runs, runs_of
from scheduler.plan import Plan
from scheduler.snapshot import Application, Changes, Container, PastUse, Request
from scheduler.state.records import Records

RunTime = Callable[[Request, float], float | None]
"""How long a container of this request, which has run so many seconds, runs in all. None is until its limit."""


@dataclass(slots=True, eq=False)
class Run:
    """A container."""

    id: int
    request_id: int
    node_id: int
    devices: Sequence[int]
    index: int
    started_at: float
    ends_at: float | None
    locality: str = "anywhere"
    state: str = "running"
    reason: str = ""
    ends_as: str = ""
    ended_at: float | None = None
    surplus: bool = False
    moving: bool = False
    move_mends: bool = False

    def record(self) -> Container:
        return Container(
            self.id, self.request_id, self.node_id, self.devices, self.ends_at, bool(self.ends_as), self.moving,
            self.started_at, self.index, self.ends_as, self.surplus, self.move_mends,
        )  # fmt: skip


@dataclass(slots=True, eq=False)
class Job:
    """An application."""

    id: int
    name: str
    record: Application
    state: str
    reason: str = ""
    started_at: float | None = None
    finished_at: float | None = None


@dataclass(eq=False)
class Counters:
    """What `Request.progress` may hold."""

    count: int
    retries: int = 0
    command: bool = False
    finished: int = 0
    failures: int = 0
    given_up: int = 0
    kills: int = 0
    setbacks: int = 0
    taken: Runs = field(default_factory=list)
    gang_fate: str = ""


COUNTERS = [each.name for each in fields(Counters)]


@dataclass(eq=False, kw_only=True)
class Progress(Counters):
    """A request."""

    record: Request
    application: Job
    gang: bool
    live: int
    pending: int
    failed_on: list[int]
    waiting_since: float | None
    served_at: float | None


class Memory(Books[Run, Progress, Job]):
    """Nothing here fails, and an agent takes the whole grace to stop a process."""

    def __init__(self, records: Records, now: float, run_time: RunTime | None) -> None:
        self.records, self.now, self._run_time = records, now, run_time
        self.runs: dict[int, Run] = {}
        self.requests: dict[int, Progress] = {}
        self.jobs: dict[int, Job] = {}
        self.past_use: dict[tuple[str, str], PastUse] = {}
        self._touched_runs: dict[Run, None] = {}
        self._touched_requests: dict[Progress, None] = {}
        self._touched_jobs: dict[Job, None] = {}
        self._charged: dict[tuple[str, str], PastUse] = {}
        self._timers: list[tuple[float, int]] = []
        self._natural_end: dict[int, float] = {}
        self._followers: defaultdict[int, set[int]] = defaultdict(set)
        followers = [each for each in records.applications.values() if each.after]
        timed = [each for each in records.containers.values() if run_time or each.ends_at is not None]
        self.take(Changes(layout=records.layout, applications=followers, containers=timed))

    def take(self, changes: Changes) -> None:
        """Someone else has made these, and the records have them already."""
        if layout := changes.layout:
            self.grace = layout.settings.preemption_grace
            self._nodes = {node.id: node for node in layout.nodes}
            drains = [n for n in layout.nodes if n.state == "draining" and not layout.settings.paused]
            self.drains = [(n.drain_deadline, n.id) for n in drains if n.drain_deadline is not None]
        for application in changes.applications:
            self.jobs.pop(application.id, None)
            for key in self.records.requests_of.get(application.id, ()):
                self.requests.pop(key, None)
            for dependency in application.after:
                self._followers[dependency.application].add(application.id)
        for request in changes.requests:
            self.requests.pop(request.id, None)
        for key in changes.ended_containers:
            self.runs.pop(key, None)
        for container in changes.containers:
            self.runs.pop(container.id, None)
            self.set_timer(container)

    def forget_entries(self) -> None:
        """Someone has taken a copy of them."""
        self.runs, self.requests, self.jobs, self.past_use = {}, {}, {}, {}

    def set_timer(self, container: Container) -> None:
        end = math.inf if container.ends_at is None else container.ends_at
        request, run_time = self.records.requests[container.request], self._run_time
        seconds = run_time(request, self.now - container.started_at) if run_time else None
        if seconds is not None and container.started_at + seconds < end:
            end = self._natural_end[container.id] = container.started_at + seconds
        if end < math.inf:
            heappush(self._timers, (end, container.id))

    def next_timer(self) -> float:
        while self._timers and self._timers[0][1] not in self.records.containers:
            heappop(self._timers)
        soonest = self._timers[0][0] if self._timers else math.inf
        for deadline, _ in self.drains:
            if self.now < deadline < soonest:
                soonest = deadline
        return soonest

    @property
    def has_changes(self) -> bool:
        return bool(self._touched_runs or self._touched_requests or self._touched_jobs)

    def changes(self, plan: Plan | None = None) -> Changes:
        """What the rules have done since the last call, with what the plan leaves for the next round."""
        runs, requests, jobs = self._touched_runs, self._touched_requests, self._touched_jobs
        self._touched_runs, self._touched_requests, self._touched_jobs = {}, {}, {}
        over = {job for job in {*jobs, *(each.application for each in requests)} if self._has_gone(job)}
        going_on = [request for request in requests if request.application not in over]
        for request in going_on:
            wanted = ends.wanted(request.count, request.finished, request.gang_fate)
            request.record = replace(
                request.record,
                wanted=0 if request.application.finished_at is not None else wanted,
                waiting_since=request.waiting_since or 0,
                served_at=request.served_at,
                failed_on=request.failed_on,
                progress={name: getattr(request, name) for name in COUNTERS},
            )
        charged, self._charged = self._charged, {}
        return Changes(
            applications=[job.record for job in jobs if job not in over],
            requests=[request.record for request in going_on],
            containers=[run.record() for run in runs if run.ended_at is None],
            past_use=list(charged.values()),
            ended_containers=[run.id for run in runs if run.ended_at is not None],
            ended_applications=[job.id for job in over],
            holds=plan.holds if plan else None,
            starved_since=plan.starved_since if plan else None,
        )

    def enter(self, run: Run) -> None:
        self.runs[run.id], self._touched_runs[run] = run, None

    def run(self, key: int) -> Run:
        if key not in self.runs:
            c = self.records.containers[key]
            run = self.runs[key] = Run(key, c.request, c.node, c.devices, c.position, c.started_at, c.ends_at)
            run.surplus, run.moving, run.move_mends = c.surplus, c.moving, c.move_mends
            if c.stopping:
                run.state, run.ends_as = "stopping", c.ends_as or "preempted"
        return self.runs[key]

    def request(self, key: int) -> Progress:
        if key not in self.requests:
            record, live = self.records.requests[key], self.records.of_request.get(key, {})
            pending = max(record.wanted - len(live), 0)
            counters = record.progress or {"count": record.wanted, "taken": runs_of(range(len(live)))}
            self.requests[key] = Progress(
                record=record,
                application=self.job(record.application),
                gang=record.gang,
                live=len(live),
                pending=pending,
                failed_on=list(record.failed_on),
                waiting_since=record.waiting_since if pending else None,
                served_at=record.served_at,
                **counters,
            )
        return self.requests[key]

    def job(self, key: int) -> Job:
        if key not in self.jobs:
            record = self.records.applications[key]
            job = self.jobs[key] = Job(key, record.name, record, "running" if record.started else "pending")
            job.started_at = record.submitted_at if record.started else None
            if record.over:
                job.state, job.finished_at = "killed", self.now
        return self.jobs[key]

    def after(self, seconds: float) -> float:
        moment: float = self.now + seconds
        return moment

    def still_live(self, containers: Collection[Run]) -> list[Run]:
        return [run for run in containers if run.ended_at is None]

    def by_request(self, containers: Collection[Run]) -> dict[Progress, list[Run]]:
        groups = defaultdict(list)
        for run in containers:
            groups[run.request_id].append(run)
        return {self.request(key): groups[key] for key in sorted(groups)}

    def live_of(self, request: Progress) -> list[Run]:
        return self._live(self.records.of_request.get(request.record.id, ()))

    def requests_of(self, applications: Collection[Job]) -> Mapping[int, Sequence[Progress]]:
        return {
            job.id: [*map(self.request, self.records.requests_of.get(job.id, ()))] for job in applications
        }

    def waiting_on(self, applications: Collection[Job]) -> Iterator[tuple[Job, int, str]]:
        for ended in applications:
            for key in sorted(self._followers.pop(ended.id, set()) & self.records.applications.keys()):
                if (job := self.job(key)).finished_at is None:
                    yield from (
                        (job, ended.id, d.when) for d in job.record.after if d.application == ended.id
                    )

    def meet(self, application: Job, awaited: int) -> bool:
        left = [each for each in application.record.after if each.application != awaited]
        application.record, self._touched_jobs[application] = replace(application.record, after=left), None
        return not left

    def has_agent(self, container: Run) -> bool:
        return self._nodes[container.node_id].launcher == "agent"

    def is_on_lost_node(self, container: Run) -> bool:
        return self._nodes[container.node_id].state == "lost"

    def needing_a_report(self, containers: Collection[Run]) -> Collection[Run]:
        return ()

    def overdue(self) -> list[Run]:
        due = []
        while self._timers and self._timers[0][0] <= self.now:
            moment, key = heappop(self._timers)
            if key in self.records.containers and (run := self.run(key)).ended_at is None:
                if self._natural_end.pop(key, math.inf) <= moment and run.ends_as:
                    run.ends_as = "completed"
                if not (self.is_on_lost_node(run) and self.has_agent(run)):  # only its agent's word ends that
                    due.append(run)
        return due

    def past_drain_deadline(self) -> list[Run]:
        nodes = [node for deadline, node in self.drains if deadline <= self.now]
        live = (
            self._live(key for node in nodes for key in self.records.on_node.get(node, ())) if nodes else ()
        )
        return [run for run in live if not run.ends_as]

    def note_stopping(self, containers: Collection[Run], reason: str) -> None:
        for run in containers:
            self._touched_runs[run] = None
            heappush(self._timers, (run.ends_at or self.now, run.id))

    def note_ended(self, groups: Mapping[Progress, list[Run]]) -> None:
        half_life = self.records.layout.settings.usage_half_life
        for request, runs in groups.items():
            self._touched_runs.update(dict.fromkeys(runs))
            key = request.application.record.queue, request.application.record.owner
            past = self._charged.get(key) or self.records.past_use.get(key) or PastUse(*key, self.now, {})
            seconds, record = [self.now - run.started_at for run in runs], request.record
            stint = usage.Stint(record.size, seconds, record.duration, runs[0].state in usage.NATURAL_ENDS)
            self._charged[key] = self.past_use[key] = usage.charged(past, self.now, [stint], half_life)

    def note_moves(self, containers: Collection[Run], called_off: str = "") -> None:
        self._touched_runs.update(dict.fromkeys(containers))

    def note_progress(self, requests: Collection[Progress]) -> None:
        self._touched_requests.update(dict.fromkeys(requests))

    def note_state(self, applications: Collection[Job]) -> None:
        for job in applications:
            if job.finished_at is None or not self._has_gone(job):
                job.record = replace(
                    job.record, started=job.state == "running", over=job.finished_at is not None
                )
            self._touched_jobs[job] = None

    def _live(self, keys: Iterable[int]) -> list[Run]:
        return self.still_live([self.run(key) for key in sorted(keys)])

    def _has_gone(self, job: Job) -> bool:
        return job.finished_at is not None and not any(each.live for each in self.requests_of([job])[job.id])
