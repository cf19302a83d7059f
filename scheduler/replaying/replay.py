"""Recorded work, fed to a simulation as it arrived."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush

from scheduler.engine import Engine
from scheduler.life import applications, containers
from scheduler.life.simulation import Simulation
from scheduler.replaying.opening import opening
from scheduler.replaying.recording import Attempt, Course, Recording
from scheduler.replaying.scripts import Ending, Scripts
from scheduler.snapshot import Changes, Container, Snapshot


class Replay:
    def __init__(self, recording: Recording, layout: Snapshot) -> None:
        """`layout` has the nodes, queues, settings and reservations, and what the scheduler remembered at the start."""
        self._recording, self.scripts = recording, Scripts(recording)
        self._requests_of = defaultdict(list)
        for request in recording.requests.values():
            self._requests_of[request.application].append(request)
        self._arrivals = sorted(
            ((moment, key) for key, moment in recording.arrivals.items() if moment >= recording.since),
            reverse=True,
        )
        self._ends: list[tuple[float, int, str]] = []
        self._kills: list[tuple[float, int]] = []
        self._killed_after = self._plan_kills()
        self._seen: set[int] = set()
        self._due: dict[int, str] = {}
        """By container: the state in which its script has just had it end."""
        snapshot = opening(recording, layout)
        last = max((each.id for each in recording.course.attempts), default=0)
        self._simulation = Simulation(
            self._engine(snapshot), recording.since, last_container=last, watcher=self._watch
        )
        self._watch(Changes(containers=sorted(snapshot.containers)))

    def moments(self) -> Iterator[float]:
        """Each at which something happened, once its rounds have settled."""
        simulation, now = self._simulation, self._recording.since
        while now < self._recording.until:
            simulation.memory.now = now
            # Before the timers, by which one that failed at its limit would complete.
            self._end_containers(now)
            simulation.skip_to(now)
            self._admit(now)
            self._kill(now)
            simulation.settle()
            yield now
            ours = (each[0][0] for each in (self._arrivals[-1:], self._ends, self._kills) if each)
            now = min([simulation.next_moment(), *ours])

    def course(self) -> Course:
        recording, memory = self._recording, self._simulation.memory
        over = [
            each for each in recording.course.attempts if each.end is not None and each.end < recording.since
        ]
        replayed = [
            Attempt(
                run.id,
                run.request_id,
                run.index,
                run.node_id,
                run.devices,
                run.started_at,
                run.ended_at,
                run.state,
            )
            for run in map(memory.run, self._seen)
        ]
        ends = {key: end for key, end in recording.course.ends.items() if end < recording.since}
        ends |= {key: job.finished_at for key, job in memory.jobs.items() if job.finished_at is not None}
        return Course(sorted([*over, *replayed], key=lambda each: (each.start, each.id)), ends)

    def _engine(self, snapshot: Snapshot) -> Engine:
        return Engine(snapshot)

    def _ending(self, container: Container) -> Ending:
        return self.scripts.next_ending(container.request, container.position)

    def _plan_kills(self) -> dict[int, float]:
        """One that had started in the period is killed as long after its start; any other, at the same moment."""
        recording, starts, after_start = self._recording, dict[int, float](), {}
        for attempt in recording.course.attempts:
            starts.setdefault(recording.requests[attempt.request].application, attempt.start)
        for key in recording.killed:
            if starts.get(key, -math.inf) >= recording.since:
                after_start[key] = recording.course.ends[key] - starts[key]
            else:
                heappush(self._kills, (recording.course.ends[key], key))
        return after_start

    def _watch(self, changes: Changes) -> None:
        for run in map(self._simulation.memory.run, changes.ended_containers):
            self.scripts.note_end(
                run.request_id, run.index, as_scripted=self._due.pop(run.id, None) == run.state
            )
        for container in changes.containers:
            if container.id not in self._seen:
                self._seen.add(container.id)
                self._foresee(container)

    def _foresee(self, container: Container) -> None:
        request = self._recording.requests[container.request]
        seconds, state, *_ = self._ending(container)
        if seconds < math.inf:
            end = min(container.started_at + seconds, container.ends_at or math.inf)
            heappush(self._ends, (max(end, self._recording.since), container.id, state))
        if (lasts := self._killed_after.pop(request.application, None)) is not None:
            heappush(self._kills, (container.started_at + lasts, request.application))

    def _end_containers(self, now: float) -> None:
        memory, by_state = self._simulation.memory, defaultdict(list)
        while self._ends and self._ends[0][0] <= now:
            _, key, state = heappop(self._ends)
            if key in memory.records.containers:
                by_state[state, ""].append(memory.run(key))
                self._due[key] = state
        containers.end(memory, by_state)

    def _admit(self, now: float) -> None:
        memory, arrived, doomed = self._simulation.memory, [], []
        while self._arrivals and self._arrivals[-1][0] <= now:
            application, unmet = self._recording.applications[self._arrivals.pop()[1]], []
            for awaited in application.after:
                job = memory.jobs.get(awaited.application)
                if job is None or job.finished_at is None:
                    unmet += [awaited] * (awaited.application in self._recording.applications)
                elif not applications.meets(awaited.when, job.state):
                    doomed.append(application.id)
            arrived.append(replace(application, after=unmet))
        if arrived:
            requests = [replace(r, waiting_since=now) for each in arrived for r in self._requests_of[each.id]]
            self._simulation.update(Changes(applications=arrived, requests=requests))
        for key in doomed:
            heappush(self._kills, (now, key))

    def _kill(self, now: float) -> None:
        memory = self._simulation.memory
        while self._kills and self._kills[0][0] <= now:
            key = heappop(self._kills)[1]
            if key in memory.records.applications and (job := memory.job(key)).finished_at is None:
                applications.finish(memory, {job: ("killed", "")})
                running = [run for each in memory.requests_of([job])[key] for run in memory.live_of(each)]
                if job.record.launcher:  # a pod counts as killed only once it is gone, as after an eviction
                    containers.end(memory, {("killed", ""): running})
                else:
                    containers.stop(memory, running, "killed", "")
                self._simulation.skip_to(now)
