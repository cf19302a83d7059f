"""One way that the cluster may go, played on a fork, and what that does to containers and violations."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import scheduler
from cluster.models import Container
from cluster.queries.engine import report as reports
from cluster.queries.entries import Entry
from cluster.storage.reading import chunks

Violations = dict[tuple[Any, ...], Entry]
_BUDGET = 4
"""Seconds of processor time, after which it looks no further ahead."""
MOST_PLACED = 10_000
"""In one round, of a worker or a preview. More would keep the lock, or the other threads, waiting."""
_NO_FORECAST = scheduler.Forecast(unknown="a preview makes none")


class _Described(Sequence[Entry]):
    """Containers' entries, each made when it is read: a preview may start a million, and shows a thousand."""

    def __init__(self, ids: list[int], describe: Callable[[int], Entry]) -> None:
        self._ids, self._describe = ids, describe

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._ids[index]
        return [*map(self._describe, chosen)] if isinstance(index, slice) else self._describe(chosen)


class Effects(NamedTuple):
    started: Sequence[Entry]
    stopped: list[Entry]
    """Preempted, lost or killed; each entry's `state` and `reason` say which and why."""
    stranded: list[Entry]
    """Requests that lose more containers than they find places for."""
    violations_appearing: list[Entry]
    violations_clearing: list[Entry]


def violations_of(engine: scheduler.Engine, now: float) -> Violations:
    """With the running work that a reservation will find in its way."""
    with engine.outlook(now) as outlook:
        entries = reports.violation_entries(engine, [*outlook.violations(), *outlook.in_the_way()])
    return {(each["code"], each["node"], each["container"]): each for each in entries}


class Future:
    def __init__(
        self,
        fork: scheduler.Engine,
        now: float,
        last_container: int,
        edited: list[Entry],
        arrays: Mapping[int, str],
        *,
        resumed: bool,
    ) -> None:
        """`edited` are the containers that a change has made or touched, as it left them.

        `arrays` has the `array` of each request that it wrote.
        """
        if resumed:
            layout = replace(
                fork.records.layout, settings=replace(fork.records.layout.settings, paused=False)
            )
            fork.update(scheduler.Changes(layout=layout, starved_since=fork.records.starved_since))
        self._engine, self._edited = fork, {entry["id"]: entry for entry in edited}
        self._arrays = arrays
        self._simulation = scheduler.Simulation(
            fork, now, last_container=last_container, round_limit=MOST_PLACED
        )
        self._last_stored = self._simulation.last_container
        self._at_first = violations_of(fork, now)

    @property
    def now(self) -> float:
        return self._simulation.now

    def run(self, until: float = math.inf) -> bool:
        """By default, until nothing more follows from what was done. False if its time ran out first."""
        simulation, deadline = (
            self._simulation,
            time.thread_time() + _BUDGET * (1 if until == math.inf else 2),
        )
        for _ in simulation.moments(until, lambda: time.thread_time() < deadline):
            if until == math.inf and simulation.next_consequence() == math.inf:
                return True
        return time.thread_time() < deadline

    def effects(
        self, live: Mapping[int, scheduler.Container], violations: Violations, anyway: "Future | None" = None
    ) -> Effects:
        """On a cluster that had these containers and violations, beyond what happens to it `anyway`."""
        counts = anyway._started if anyway else {}
        # New containers have no identity yet, so they go by number.
        gained = {request: ids[len(counts.get(request, ())) :] for request, ids in self._started.items()}
        made = sorted(key for key in self._edited if key not in live)
        started = _Described([*made, *chain.from_iterable(gained.values())], self._describe)
        doomed = anyway._stopped(live) if anyway else {}
        stopped = {key: entry for key, entry in self._stopped(live).items() if key not in doomed}
        displaced = Counter(live[key].request for key, state in stopped if state != "killed")
        waiting = self.pending(sorted(key for key in displaced if displaced[key] > len(gained.get(key, ()))))
        stranded = [each for each in waiting if each["verdict"] != "throttled"]  # that has all it may run
        moments = (violations, self._at_first), (anyway._at_last if anyway else violations, self._at_last)
        appearing = {key: after[key] for before, after in moments for key in after if key not in before}
        clearing = {key: before[key] for before, after in moments for key in before if key not in after}
        return Effects(
            started, list(stopped.values()), stranded, list(appearing.values()), list(clearing.values())
        )

    def pending(self, requests: Iterable[int] | None = None) -> list[Entry]:
        with self._engine.outlook(self.now) as outlook:
            found = outlook.pending() if requests is None else filter(None, map(outlook.explain, requests))
            return reports.pending_entries(self._engine, found, _NO_FORECAST)

    def report(self, most: int, edited: Collection[str]) -> tuple[reports.Report, dict[str, int]]:
        """With at most so many in each list, those `edited` among them; and how long the lists would be."""
        records, runs = self._engine.records, self._simulation.memory.runs
        stored = reports.stored_containers(most, live=most)
        others = [each for key, each in stored.items() if key not in runs and key not in self._edited]
        containers = [*map(self._describe, self._touched[:most]), *others]
        report, lengths = reports.shortened(self._engine, self.now, _NO_FORECAST, most, edited)
        lengths["containers"] = max(len(self._touched) + len(others), len(records.containers))
        return {"containers": sorted(containers[:most], key=lambda entry: entry["id"]), **report}, lengths

    @cached_property
    def _touched(self) -> list[int]:
        """The ids of the containers that the change, or what follows, has touched."""
        runs = self._simulation.memory.runs
        return sorted(chain(runs, (key for key in self._edited if key not in runs)))

    @cached_property
    def _describe(self) -> Callable[[int], Entry]:
        unread = (key for key in self._touched if key <= self._last_stored and key not in self._edited)
        stored = (reports.container_entries(Container.objects.filter(id__in=ids)) for ids in chunks(unread))
        known = {entry["id"]: entry for entries in stored for entry in entries} | self._edited
        return reports.describer(self._simulation, known, self._arrays)

    @cached_property
    def _started(self) -> dict[int, list[int]]:
        """Their ids, by that of their request, since two owners' applications may share a name."""
        found = defaultdict(list)
        for run in self._simulation.memory.runs.values():
            if run.id > self._last_stored:
                found[run.request_id].append(run.id)
        return found

    @cached_property
    def _at_last(self) -> Violations:
        is_untouched = not (self._simulation.memory.runs or self._engine.records.layout.reservations)
        return self._at_first if is_untouched else violations_of(self._engine, self.now)

    def _stopped(self, live: Mapping[int, scheduler.Container]) -> dict[tuple[int, str], Entry]:
        """By id and state. To run to its end is not to be stopped."""
        running = (key for key in self._touched if key in live and not live[key].stopping)
        return {
            (entry["id"], entry["state"]): entry
            for entry in map(self._describe, running)
            if entry["state"] not in reports.LIVE
            if entry["state"] != "completed" or entry["id"] in self._edited
        }
