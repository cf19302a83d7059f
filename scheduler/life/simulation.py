"""Moving time forward on an engine of one's own. Simulations, previews and expected starts all go this way."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, groupby

from scheduler.engine import Engine
from scheduler.life import applications, containers
from scheduler.life.memory import Memory, Run, RunTime
from scheduler.placing.round import ROUND_LIMIT
from scheduler.plan import Placement, Plan
from scheduler.snapshot import Changes


class Simulation:
    def __init__(
        self,
        engine: Engine,
        now: float,
        *,
        run_time: RunTime | None = None,
        last_container: int = 0,
        watcher: Callable[[Changes], None] = lambda changes: None,
        round_limit: int = ROUND_LIMIT,
    ) -> None:
        """It changes `engine`, so give it a fork. The `watcher` hears of each change once the engine has it."""
        self.engine, self._watcher, self._round_limit = engine, watcher, round_limit
        self.memory = Memory(engine.records, now, run_time)
        self.last_container = max(last_container, max(engine.records.containers, default=0))
        self.rounds = 0
        self._wake_at = math.inf

    @property
    def now(self) -> float:
        moment: float = self.memory.now
        return moment

    def update(self, changes: Changes) -> None:
        """For what happens from outside."""
        self.engine.update(changes)
        self.memory.take(changes)
        self.last_container = max([self.last_container, *(container.id for container in changes.containers)])
        self._watcher(changes)

    def moments(self, until: float = math.inf, goes_on: Callable[[], bool] = lambda: True) -> Iterator[float]:
        """Now, and each later moment up to `until` at which anything happens, once its rounds have settled."""
        while self.settle(goes_on):
            yield self.now
            if (upcoming := self.next_moment()) > until or upcoming == math.inf or not goes_on():
                return
            self.skip_to(upcoming)

    def next_moment(self) -> float:
        return min(self._wake_at, self.memory.next_timer())

    def is_at_rest(self) -> bool:
        """Nothing is left to end or to arrive, and no wait that could start something. Ageing only reorders."""
        if self.next_moment() == math.inf:
            return True
        if self.memory.next_timer() < math.inf or self.next_consequence() < math.inf:
            return False
        records = self.engine.records
        dates = (each.not_before for each in records.applications.values())
        return records.layout.settings.paused or not any(
            moment is not None and moment > self.now
            for moment in chain(dates, (each.end for each in records.layout.reservations if records.requests))
        )

    def next_consequence(self) -> float:
        """When the next wait, grace or drain runs out. Unlike durations, these follow from what was just done."""
        records, now = self.engine.records, self.now
        moments = [
            self.engine.next_wait(now),
            *(since + records.layout.settings.preemption_wait for since in records.starved_since.values()),
            *(each.ends_at or now for each in records.leaving.values() if each.stopping),
            *(deadline for deadline, node in self.memory.drains if records.on_node.get(node)),
        ]
        is_paused = records.layout.settings.paused
        return min((moment for moment in moments[is_paused:] if moment > now), default=math.inf)

    def skip_to(self, moment: float) -> None:
        """No later than `next_moment`. Whatever falls due then ends, and no round runs yet."""
        self.memory.now = moment
        containers.run_timers(self.memory)
        if self.memory.has_changes:
            self._hand_over(self.memory.changes())

    def settle(self, goes_on: Callable[[], bool] = lambda: True) -> bool:
        """Run rounds until this moment brings nothing more, which for work of no length can take a million."""
        if self.memory.next_timer() <= self.now or self.memory.drains:
            self.skip_to(self.now)
        while self.round().calls_for_another or self.memory.next_timer() <= self.now:
            if not goes_on():
                return False
            if self.memory.next_timer() <= self.now:
                self.skip_to(self.now)
        return True

    def round(self) -> Plan:
        plan, memory = self.engine.plan(self.now, limit=self._round_limit), self.memory
        self.rounds, self._wake_at = self.rounds + 1, math.inf if plan.wake_at is None else plan.wake_at
        if moving := [memory.run(each.id) for each in memory.records.leaving.values() if not each.stopping]:
            containers.review_moves(memory, moving, plan.offending_moves)
        if plan.placements:
            self._start(plan.placements)
        changes = memory.changes(plan)
        self._hand_over(changes)
        for container in changes.containers:
            memory.set_timer(container)
        for (reason, move), stops in groupby(plan.stops, key=lambda stop: (stop.reason, stop.move)):
            victims = [memory.run(stop.container) for stop in stops]
            containers.stop(memory, victims, "preempted", reason, notice=not move)
        if plan.stops:
            self._hand_over(memory.changes())
        return plan

    def _start(self, placements: list[Placement]) -> None:
        memory, by_request = self.memory, defaultdict(list)
        for key, placement in enumerate(placements, start=self.last_container + 1):
            by_request[memory.request(placement.request)].append((key, placement))
        self.last_container += len(placements)
        given = applications.start(memory, {request: len(placed) for request, placed in by_request.items()})
        for request, placed in by_request.items():
            ends_at = None if request.record.duration is None else self.now + request.record.duration
            for (key, (asker, node, devices, level)), index in zip(placed, given[request], strict=True):
                memory.enter(Run(key, asker, node, devices, index, self.now, ends_at, level))
        applications.settle(memory, by_request)

    def _hand_over(self, changes: Changes) -> None:
        self.engine.update(changes)
        self._watcher(changes)
