"""One scheduling round."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import repeat
from operator import attrgetter, itemgetter

from scheduler.fairness.turns import Turns
from scheduler.placing.backfill import Lending
from scheduler.placing.claims import Claims
from scheduler.placing.holding import Holding
from scheduler.placing.holds import Held, Holds
from scheduler.placing.placer import Placer
from scheduler.placing.preemption import MOST_CLAIMANTS, Preemption
from scheduler.plan import Placement, Plan
from scheduler.state.cluster import State
from scheduler.state.demand import Ask, Spot
from scheduler.state.rules import Tally, bounds

ROUND_LIMIT = 100_000


def run_round(
    state: State,
    *,
    limit: int = ROUND_LIMIT,
    patience: float = math.inf,
    offenders: Collection[int] = (),
    preempting: bool = True,
) -> Plan:
    """Leaves the state as it found it, but for its placements: see `State.planned`.

    Past `limit` placements, only a group is completed. Past `patience` misses, an owner's other requests are
    left for the next round. `offenders` are the moving containers that are in violation.
    """
    if state.settings.paused:
        return Plan(holds=[hold for hold in state.records.holds if hold.claim], offending_moves={*offenders})
    if not (state.backlog.cohorts or state.records.holds or state.records.leaving):
        state.memos.pop("sweep", None)
        return Plan(wake_at=_next_timer(state, ()))
    return _Round(state, limit, patience).run(offenders, preempting and state.settings.preemption)


class _Parked:
    """Requests that could not start, by the tallies whose rise could meet a minimum that is in their way."""

    def __init__(self) -> None:
        self.asks: set[Ask] = set()
        self._by_tally: defaultdict[Tally, list[Ask]] = defaultdict(list)

    def add(self, ask: Ask) -> None:
        # Another's OR stops barring it once a different branch is met.
        rules = [rule for each in ask.unit for rule in (*each.rules, *(guard.rule for guard in each.guards))]
        for bound in bounds(rules):
            if bound.source.least:
                self._by_tally[bound.tally.source].append(ask)
                self.asks.add(ask)

    def woken_by(self, spots: list[Spot]) -> set[Ask]:
        if not self.asks:
            return set()
        tallies = {tally for spot in spots for tally in spot[0].fed}
        woken = self.asks.intersection(ask for tally in tallies for ask in self._by_tally.pop(tally, ()))
        self.asks -= woken
        return woken


class _Sweep:
    """Shares a long line of misses among rounds, so that no owner's can hold up the others'."""

    def __init__(self, state: State, patience: float) -> None:
        self._state, self._patience = state, patience
        version, passed = state.memos.pop("sweep", (state.openings, set()))
        self._version: int = version
        self._passed: set[Hashable] = passed
        self._missed: set[Hashable] = set()
        self._misses: defaultdict[str, int] = defaultdict(int)
        self._is_cut = False
        self.is_on = bool(passed)

    def skips(self, ask: Ask, holders: Collection[Ask]) -> bool:
        if ask in holders:
            return False
        if self._passed and _likeness(ask) in self._passed:
            return True
        is_spent = self._misses.get(ask.app.config.owner, 0) >= self._patience
        self._is_cut |= is_spent
        return is_spent

    def missed(self, ask: Ask) -> None:
        self._misses[owner := ask.app.config.owner] += 1
        self.is_on |= self._misses[owner] >= self._patience
        self._missed.add(_likeness(ask))

    def goes_on(self) -> bool:
        if self._is_cut:
            self._state.memos["sweep"] = self._version, self._passed | self._missed
        return self._is_cut or (bool(self._passed) and self._version != self._state.openings)


def _placements(spots: list[Spot], node_ids: list[int]) -> list[Placement]:
    """Without a Python call apiece."""
    asks, nodes, devices, levels = (map(itemgetter(part), spots) for part in range(4))
    parts = map(attrgetter("id"), asks), map(node_ids.__getitem__, nodes), devices, levels
    return [*map(tuple.__new__, repeat(Placement), zip(*parts, strict=True))]


def _likeness(ask: Ask) -> Hashable:
    return ask.cohort if ask.cohort and ask.cohort.uniform else ask


class _Round:
    def __init__(self, state: State, limit: int, patience: float) -> None:
        self.state, self.limit, self.plan = state, limit, Plan()
        self.started = state.planned
        self.placer, self.holds = Placer(state), Holds(state, self.started)
        self.holding, self.claims = Holding(self.holds), Claims(self.placer, self.holds)
        self._sweep = _Sweep(state, patience)
        self._lending = Lending(self.placer, self.holding, self.started)
        self._started_before_a_miss = math.inf
        self._unsettled = False
        """Something changed behind the back of requests that had already had their turn."""

    def run(self, offenders: Collection[int], preempting: bool) -> Plan:
        state, plan = self.state, self.plan
        self.started += self.claims.redeem()
        redeemed = len(self.started)
        plan.stops += self.claims.moves(offenders)
        self._serve_seniors()
        self._serve()
        self._unsettled |= self.claims.trim()
        if preempting and (plan.cut_short or plan.stops):
            plan.starved_since, self._unsettled = dict(state.records.starved_since), True
        elif preempting and len({held.ask for held in self.holds.held if held.claim}) >= MOST_CLAIMANTS:
            plan.starved_since = dict(state.records.starved_since)
        elif preempting and state.backlog.cohorts:
            self._preempt(redeemed)
        plan.placements = _placements(self.started, state.topology.ids) if self.started else []
        plan.holds, plan.offending_moves = self.holds.as_planned(), {*offenders}
        held = self.holds.held
        self.holds.drop(lambda _: True)
        self.claims.close()
        state.refile_satisfied()
        waits = [since + state.settings.preemption_wait for since in plan.starved_since.values()]
        waits += [each.since + state.settings.ageing for each in held if not each.claim]
        plan.wake_at = _next_timer(state, waits)
        plan.holds_may_shift = self._may_shift(held)
        plan.cut_short |= self._sweep.goes_on() or self._unsettled
        return plan

    def _may_shift(self, held: list[Held]) -> bool:
        if not (self.started and held):
            return False
        if any(each.claim for each in held):
            return True
        has_rivals = len(held) > 1 or not self.holding.is_unrivalled(held[0].ask)
        return has_rivals and len(self.started) > self._started_before_a_miss

    def _missed(self, ask: Ask) -> bool:
        """Whether room is held for it."""
        self._started_before_a_miss = min(self._started_before_a_miss, len(self.started))
        return self.holding.consider(ask)

    def _has_a_chance(self, ask: Ask) -> bool:
        """To start or to hold."""
        nodes = ask.rungs[-1].nodes
        return bool(nodes) and (self.holding.open_to(ask) or self.placer.has_room(ask, nodes))

    def _any_has_a_chance(self, asks: Iterable[Ask]) -> bool:
        judged: set[Hashable] = set()
        for ask in asks:
            if (kind := (ask.cohort and ask.cohort.kind) or ask) not in judged and self._has_a_chance(ask):
                return True
            judged.add(kind)
        return False

    def _serve_seniors(self) -> None:
        for ask in self.holding.seniors():
            if ask.pending > 0 and (spots := self.placer.place(ask)):
                self.started += spots
                self.holding.forget(ask)
            elif ask.pending > 0 and self._missed(ask):
                self._backfill()

    def _serve(self) -> None:
        """Give turns until nobody can use one."""
        # A request with no room and no right to a hold must not stand in line, or it would speak for its parent.
        # A hundred queues may wait for the same few shapes, and each is judged once.
        cohorts = self.state.backlog.cohorts.values()
        samples = {cohort.kind or cohort: cohort for cohort in cohorts}
        chances = {kind: cohort.first for kind, cohort in samples.items() if self._has_a_chance(cohort.first)}
        if not chances:
            return
        hopeful = [cohort for cohort in cohorts if (cohort.kind or cohort) in chances]
        turns, place, started = (
            Turns(self.state, hopeful, dict(self.holding.since)),
            self.placer.place,
            self.started,
        )
        all_have_kinds = all(cohort.kind for cohort in samples.values())
        parked, sweep, holders, misses = _Parked(), self._sweep, self.holding.since, 0
        gangs_tried: set[Ask] = set()
        while ask := self._next_to_look_at(turns, parked):
            if len(started) >= self.limit:
                self.plan.cut_short = True
                return
            is_tried = ask.pending > 0 and not (sweep.is_on and sweep.skips(ask, holders))
            if is_tried and ask.app.together:  # one request's turn is that of them all
                is_tried = ask not in gangs_tried
                gangs_tried.update(ask.unit if is_tried else ())
            if is_tried and (spots := place(ask)):
                turns.served(ask, leaves=ask.pending <= 0)
                started += spots
                if holders and (ask in holders or ask.app.together):
                    self.holding.forget(ask)
                if (ask.fed or ask.app.together) and (woken := parked.woken_by(spots)):
                    members = {each for one in woken for each in one.unit}
                    gangs_tried -= members
                    self._release(members)
                    turns.admit(woken)
                continue
            is_holder = is_tried and self._missed(ask)
            if is_tried:
                parked.add(ask)
                if not is_holder:
                    sweep.missed(ask)
            # The rest of a gang of requests has had its turn too, and so has whatever is just like this one.
            is_telling = ask.pending > 0 and not is_holder and ask not in holders
            if ask.cohort and (ask.app.together or (is_telling and ask.cohort.uniform)):
                turns.dismiss(ask.cohort)
            turns.served(ask, leaves=True)
            if is_holder and (backfilled := self._backfill()):
                turns.reorder(backfilled)
            # In a full cluster the rest of the line would miss too. Looking ever more rarely keeps that cheap.
            misses += 1
            if misses.bit_count() == 1:
                if all_have_kinds and not any(map(self._has_a_chance, chances.values())):
                    return
                if not self._any_has_a_chance(turns.in_line()):
                    return

    def _next_to_look_at(self, turns: Turns, parked: _Parked) -> Ask | None:
        if self._sweep.is_on or self.state.calendar.entries or parked.asks:
            return turns.next()
        return self.placer.place_simple(turns, self.holding.since, self.limit - len(self.started))

    def _release(self, holders: Collection[Ask]) -> None:
        self._unsettled |= self.holds.drop(lambda held: not held.claim and held.ask in holders)

    def _backfill(self) -> set[Ask]:
        started = {ask for ask, *_ in self._lending.lend(self.holds.held[-1], self.limit)}
        self._release(started)
        self._unsettled |= any(ask.fed for ask in started)
        return started

    def _preempt(self, redeemed: int) -> None:
        """The first `redeemed` placements are never withdrawn, so each round of a series makes progress."""
        state, plan = self.state, self.plan
        placed = dict(enumerate(self.started[redeemed:], redeemed))
        starters = {ask for ask, *_ in self.started} | {held.ask for held in self.holds.held if held.claim}
        with self.claims.come_true() as lacking:
            preemption = Preemption(self.placer, lacking, placed, starters)
            starved, known = preemption.starved(), state.records.starved_since
            plan.starved_since = {
                path: known.get(path, state.now) for path in sorted(q.path for q in starved)
            }
            wait = state.settings.preemption_wait
            due = {leaf for leaf in starved if plan.starved_since[leaf.path] + wait <= state.now}
            preemption.run(due, self.holds.held)
        plan.stops += preemption.stops
        self.placer.undo(
            [self.started.pop(position) for position in sorted(preemption.withdrawn, reverse=True)]
        )
        claimed = sum({1 << node for _, node in preemption.claims})
        takers = {ask for ask, _ in preemption.claims}
        self.holds.drop(lambda held: not held.claim and (bool(held.nodes & claimed) or held.ask in takers))
        for (ask, node), copies in preemption.claims.items():
            self.holds.claim(ask, node, copies)
        # The next round starts takers who needed no victim, and may take what this round's starts relied on.
        self._unsettled |= bool(plan.stops or (takers and not self.claims.stopping) or (due and self.started))


def _next_timer(state: State, others: Iterable[float]) -> float | None:
    moments = (state.backlog.next_timer(), state.calendar.next_moment(state.now), *others)
    return min([moment for moment in moments if state.now < moment < math.inf], default=None)
