"""Waiting requests, filed in cohorts and in order, with a heap of the moments at which their waits run out."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from operator import truediv
from typing import Any

from scheduler.snapshot import Settings
from scheduler.state.demand import AppState, Ask, Cohort

_Timer = tuple[float, int, Ask]
ORDINARY = math.inf
"""The seniority of a request that has not aged and holds no room."""


def deferral(app: AppState, now: float) -> str:
    """What keeps all of an application from being demand, if anything."""
    config = app.config
    if config.set_aside or app.queue.set_aside:
        return "set_aside"
    if config.after:
        return "dependency"
    return "not_before" if config.not_before is not None and config.not_before > now else ""


def share_in_leaf(app: AppState) -> float:
    if ask := app.sole:
        if not (live := ask.wanted - ask.pending):
            return 0
        amount, divisor = ask.crew.dominant or ask.crew.find_dominant()
        return live * amount / divisor
    return max(map(truediv, app.used, app.queue.divisors)) if app.live and app.queue.by_share else 0


def place_in_line(ask: Ask, seniority: float) -> tuple[Any, ...]:
    """Among its owner's requests in its leaf: a sort key, with the request at the end."""
    config, request = ask.app.config, ask.request
    share = share_in_leaf(ask.app) if seniority == ORDINARY else 0
    return (
        -config.priority,
        seniority,
        share,
        config.submitted_at,
        config.id,
        -request.priority,
        request.id,
        ask,
    )


class Backlog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.cohorts: dict[tuple[object, ...], Cohort] = {}
        """Of the requests that some node could take."""
        self.unstarted: set[Ask] = set()
        """Every request that has containers to come, whatever it waits for."""
        self._waits: list[_Timer] = []
        """The short ones: for locality, and for the right to hold."""
        self._dates: list[_Timer] = []
        """Later starts, and ageing."""
        self._serial = count()

    def file(self, app: AppState, now: float) -> None:
        config, deferred = app.config, deferral(app, now)
        for ask in app.asks.values():
            request = ask.request
            wanted = 0 if deferred or request.set_aside else request.wanted
            if request.max_running is not None:
                wanted = min(wanted, request.max_running)
            ask.pending += wanted - ask.wanted
            ask.wanted = wanted
        app.together = self._together(app) if config.gang else ()
        for ask in app.asks.values():
            if ask.cohort:
                self._unfile(ask)
            if ask.unstarted > 0:
                self.unstarted.add(ask)
            else:
                self.unstarted.discard(ask)
            if ask.pending <= 0:
                ask.rungs = ask.shape.open_rungs
                self._set_timer(ask, config.not_before if deferred == "not_before" else None, self._dates)
                continue
            self._stage(ask, now)
            if ask.shape.eligible:
                self._file(ask)

    def recount(self, app: AppState, now: float) -> None:
        """As `file`, when nothing has changed but how many of its containers run and wait."""
        ask = app.sole
        if ask and ask.is_simple and ask.pending > 0 and (cohort := ask.cohort):
            priority, _, _, submitted_at, key, request_priority, request, _ = entry = ask.entry
            del cohort.entries[bisect_left(cohort.entries, entry)]
            ask.entry = (
                priority,
                ORDINARY,
                share_in_leaf(app),
                submitted_at,
                key,
                request_priority,
                request,
                ask,
            )
            insort(cohort.entries, ask.entry)
            cohort.pending += ask.pending - ask.filed
            ask.filed = ask.pending
        elif not ask or ask.unstarted > 0 or ask in self.unstarted:
            self.file(app, now)

    def withdraw(self, ask: Ask) -> None:
        if ask.cohort:
            self._unfile(ask)
        self.unstarted.discard(ask)
        ask.due = None

    def due(self, now: float) -> Iterator[AppState]:
        """Those with a wait that has run out, which must be filed again."""
        for timers in (self._waits, self._dates):
            while _soonest(timers) <= now:
                ask = heappop(timers)[-1]
                ask.due = None
                yield ask.app

    def next_wait(self) -> float:
        return _soonest(self._waits)

    def next_timer(self) -> float:
        return min(_soonest(self._waits), _soonest(self._dates))

    def _together(self, app: AppState) -> list[Ask]:
        asks = app.asks.values()
        if any(ask.live > ask.stopping for ask in asks):
            return []
        return sorted((ask for ask in asks if ask.pending > 0), key=lambda ask: ask.request.id)

    def _stage(self, ask: Ask, now: float) -> None:
        """What its wait so far entitles it to, and when that next changes."""
        request, settings, rungs = ask.request, self._settings, ask.shape.open_rungs
        since, not_before = request.waiting_since, ask.app.config.not_before
        since = not_before if not_before and not_before > since else since
        upcoming = holds_at = since + settings.hold_wait
        ask.may_hold = holds_at <= now
        if ask.may_hold:
            upcoming = math.inf
        if len(rungs) > 1 and not request.failed_on and ask.shape.eligible:
            waited = [rung for rung in rungs if not rung.after or since + rung.after <= now]
            if len(waited) < len(rungs):
                upcoming, rungs = min(upcoming, since + rungs[len(waited)].after), waited
        ask.rungs = rungs
        since = since if request.served_at is None else max(since, request.served_at)
        ages_at = since + settings.ageing
        ask.aged_since = since if ages_at <= now else None
        if not ask.shape.eligible:
            ask.due = None
        elif now < ages_at < upcoming:
            self._set_timer(ask, ages_at, self._dates)
        else:
            self._set_timer(ask, upcoming if upcoming < math.inf else None, self._waits)

    def _set_timer(self, ask: Ask, due: float | None, timers: list[_Timer]) -> None:
        if due != ask.due:
            ask.due = due
            if due is not None:
                heappush(timers, (due, next(self._serial), ask))

    def _file(self, ask: Ask) -> None:
        app, request, aged = ask.app, ask.request, ask.aged_since
        config, uniform = app.config, not (ask.rules or ask.fed or app.together)
        key = (
            ask.shape, app.seat, uniform, len(ask.rungs), ask.may_hold, aged is None, request.duration,
            request.gang and (ask.pending, ask.stopping), app.queue.limits_applications and not app.live,
            app if app.together else None, config.preempts,
        )  # fmt: skip
        if (cohort := self.cohorts.get(key)) is None:
            is_usual = uniform and aged is None and not (request.gang or app.has_limits)
            kind = (ask.shape, len(ask.rungs), ask.may_hold) if is_usual else None
            cohort = self.cohorts[key] = Cohort(key, uniform, kind)
        ask.entry = place_in_line(ask, ORDINARY if aged is None else aged)
        ask.cohort, ask.filed, ask.is_simple = cohort, ask.pending, aged is None and _is_simple(ask)
        insort(cohort.entries, ask.entry)
        cohort.pending += ask.pending

    def _unfile(self, ask: Ask) -> None:
        cohort, entry = ask.cohort, ask.entry
        assert cohort
        ask.cohort, ask.entry, ask.is_simple = None, (), False
        del cohort.entries[bisect_left(cohort.entries, entry)]
        cohort.pending -= ask.filed
        if not cohort.entries:
            del self.cohorts[cohort.key]


def _is_simple(ask: Ask) -> bool:
    app = ask.app
    in_a_group = app.config.gang or ask.request.gang or ask.own_minima
    limited = app.capped or app.label_accounts or app.queue.limits_applications
    return not (in_a_group or limited or ask.preferences or ask.failed_on or len(ask.rungs) > 1)


def _soonest(timers: list[_Timer]) -> float:
    """A timer that was moved or called off is left in the heap until it comes up."""
    while timers and timers[0][-1].due != timers[0][0]:
        heappop(timers)
    return timers[0][0] if timers else math.inf
