"""Taking room for requests that have a right to it, from as little running work as will do."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from scheduler.fairness.turns import Turns
from scheduler.language.labels import union
from scheduler.language.nodesets import NodeSet, from_indexes, to_mask
from scheduler.placing.entitlement import MARGIN, Entitlements
from scheduler.placing.holds import Held
from scheduler.placing.placer import ANYWHERE, Placer
from scheduler.placing.rehearsal import could_ever_start
from scheduler.placing.victims import Victim, Victims, cost
from scheduler.plan import Stop
from scheduler.state.demand import Ask, Cohort, Spot
from scheduler.state.queues import QueueState

MOST_VICTIMS = 1000
MOST_CLAIMANTS = 200
"""Requests for which room is being emptied at one time. Every round goes over each, whoever it is for."""
_NODES_COMPARED = 8
_TRIALS = 20_000


class _Bar(NamedTuple):
    """The standing that a leaf must be above, before and after it gives up a victim."""

    before: float
    after: float


_Bars = dict[QueueState, _Bar]
_NO_BAR = _Bar(-math.inf, -math.inf)


class Preemption:
    """Works on the cluster as it will be once everything that is stopping has stopped, and leaves it as found."""

    def __init__(
        self, placer: Placer, lacking: dict[Ask, int], placed: Mapping[int, Spot], starters: set[Ask]
    ) -> None:
        """`placed` is what this round may still withdraw; `starters` were placed in it, or have a claim."""
        self.placer, self.state, self._placed, self._starters = placer, placer.state, placed, starters
        self._lacking = lacking
        """How many containers a request lacks beyond those for which it has a claim, where that is not `pending`."""
        self.rights = Entitlements(self.state)
        self.stops: list[Stop] = []
        self.withdrawn: list[int] = []
        """Keys of `placed`. Not starting a container is cheaper than stopping one."""
        self.claims: Counter[tuple[Ask, int]] = Counter()
        self._taken: dict[Victim, tuple[Ask, str]] = {}
        """With the taker and the reason."""
        self._started: list[tuple[Ask, list[Spot]]] = []
        self._trials = _TRIALS
        self._cohorts = [cohort for cohort in self.state.backlog.cohorts.values() if self._is_starved(cohort)]

    def starved(self) -> set[QueueState]:
        return {cohort.first.app.queue for cohort in self._cohorts}

    def run(self, takers: set[QueueState], holds: list[Held]) -> None:
        """Serve these leaves in fairness order, then undo it all: the caller acts on the outcome."""
        if takers:
            self._serve(takers, holds)
        # A large victim taken late may have made an earlier one needless.
        for victim in sorted(self._taken, key=lambda victim: victim.order, reverse=True):
            if self._trials > 0 and self._victims.might_return(victim) and self._spare(victim):
                del self._taken[victim]
        for _, spots in self._started:
            self.placer.undo(spots)
            self.claims.update((ask, node) for ask, node, _, _ in spots)
        for victim, (taker, reason) in self._taken.items():
            self._victims.restore(victim)
            if victim.running:
                self.stops += [Stop(each.id, taker.request.id, reason) for each in victim.containers]
            else:
                self.withdrawn += [each.id for each in victim.containers]

    def _is_starved(self, cohort: Cohort) -> bool:
        ask = next((ask for ask in cohort if self._lacking.get(ask, 1) > 0), None)
        return ask is not None and self._has_a_right(ask) and could_ever_start(self.state, ask)

    def _has_a_right(self, ask: Ask) -> bool:
        return ask.app.config.preempts and (self.rights.is_owed(ask) or self.rights.outranks_someone(ask))

    def _serve(self, takers: set[QueueState], holds: list[Held]) -> None:
        cohorts = [cohort for cohort in self._cohorts if cohort.first.app.queue in takers]
        claimants = {held.ask for held in holds if held.claim}
        holds = [held for held in holds if not held.claim]
        turns = Turns(self.state, cohorts, {held.ask: held.since for held in holds})
        hopeless: set[Hashable] = set()
        while ask := turns.next():
            if len(self._taken) >= MOST_VICTIMS or len(claimants) >= MOST_CLAIMANTS or self._trials <= 0:
                return
            kind, spots = _kind(ask), []
            if self._lacking.setdefault(ask, ask.pending) > 0 and ask.pending > 0:
                if kind not in hopeless and self._has_a_right(ask):
                    spots = self._take(ask, ~union(held.nodes for held in holds if _is_ahead(held.ask, ask)))
                if not spots:
                    hopeless.add(kind)
                    if ask.cohort and ask.cohort.uniform:
                        turns.dismiss(ask.cohort)
            self._lacking[ask] -= len(spots)
            claimants.update(each for each, *_ in spots)
            turns.served(ask, leaves=not spots or self._lacking[ask] <= 0)

    def _take(self, ask: Ask, unheld: NodeSet) -> list[Spot]:
        stood = self.rights.standing(ask.app.queue)
        if not (spots := self.placer.place(ask, unheld)):
            victims, within = list[Victim](), 0
            for bars in self._bars(ask, stood):
                victims, within = self._cheapest(ask, bars)
                if victims:
                    break
            for victim in victims:
                self._taken[victim] = ask, self._reason(victim, ask, stood)
                self._victims.evict(victim)
            spots = self.placer.place(ask, within) if victims else []
        if spots:
            self._started.append((ask, spots))
            for each in ask.unit:
                if each.rules:
                    self._victims.protect(each)
        return spots

    def _bars(self, ask: Ask, stood: float) -> Iterator[_Bars]:
        """Leaves above their fair share come first, then lower priority in its own, then whoever is in a min's way."""
        rights, own, bars = self.rights, ask.app.queue, {}
        others = [leaf for leaf in rights.preemptable if leaf is not own] if rights.is_owed(ask) else []
        for leaf in filter(rights.is_rich, others):
            is_guaranteed = own.has_floors and rights.below_min(ask, leaf)
            bars[leaf] = _Bar(1 + MARGIN, -math.inf if is_guaranteed else stood * (1 + MARGIN))
        yield bars
        if rights.outranks_someone(ask):
            yield (bars := bars | {own: _NO_BAR})
        if own.has_floors and (more := [leaf for leaf in others if rights.within_min(ask, leaf)]):
            yield bars | dict.fromkeys(more, _NO_BAR)

    def _spare(self, victim: Victim) -> bool:
        """Put it back if the takers that it touches can start again on the same nodes, perhaps on other devices."""
        touched = [
            (ask, spots)
            for ask, spots in self._started
            if any(each.rules or each.fed for each in ask.unit)
            or ask.app.label_accounts
            or victim.nodes & {s[1] for s in spots}
        ]
        self._trials -= len(touched)
        for _, spots in touched:
            self.placer.undo(spots)
        self._victims.restore(victim)
        again = [self.placer.place(ask, from_indexes([s[1] for s in spots])) for ask, spots in touched]
        if all(len(new) == len(spots) for (_, spots), new in zip(touched, again, strict=True)):
            for (_, spots), new in zip(touched, again, strict=True):
                spots[:] = new
            return True
        self._victims.evict(victim)
        for (_, spots), new in zip(touched, again, strict=True):
            self.placer.undo(new)
            for ask, node, devices, _ in spots:
                self.state.add(ask, node, devices)
        return False

    def _cheapest(self, ask: Ask, bars: _Bars) -> tuple[list[Victim], NodeSet]:
        """Whom to take, and where the taker then goes."""
        leaf = ask.app.queue
        own = [account for account in ask.app.capped if account.path == leaf.path and leaf not in bars]
        if not bars or any(account.exceeded(ask.size, ask.at_once) is not None for account in own):
            return [], 0
        reach = union(
            each.rungs[-1].nodes & ~self.state.calendar.barred(each, self.state.now) for each in ask.unit
        )
        if not reach or not self._could_free_enough(ask, bars, reach):
            return [], 0
        victims = self._victims
        nodes = chain(
            *(victims.hosts(bars, part) for part in (reach & ~ask.failed_on, reach & ask.failed_on) if part)
        )
        if ask.is_group:
            everyone = (victim for node in nodes for victim in victims.on(node))
            return self._needed(ask, everyone, ANYWHERE, bars), ANYWHERE
        options = []
        for node in nodes:
            if needed := self._needed(ask, victims.on(node), 1 << node, bars):
                options.append((needed, 1 << node))
            if len(options) == _NODES_COMPARED or self._trials <= 0:
                break
        return min(options, key=lambda each: (bool(each[1] & ask.failed_on), cost(each[0])), default=([], 0))

    def _could_free_enough(self, ask: Ask, leaves: Iterable[QueueState], nodes: NodeSet) -> bool:
        """Were these leaves to give up everything. It spares a look at each of their containers."""
        ledger = self.state.ledger
        lacks = {
            c: n * ask.at_once - sum(leaf.account.used[c] for leaf in leaves) for c, n in ask.size.amounts
        }
        if max(lacks.values()) <= 0:
            return True
        free = ledger.free.clip(min=0) * to_mask(nodes, ledger.count)
        return all((free[c].sum() if ask.is_group else free[c].max()) >= lack for c, lack in lacks.items())

    def _needed(self, ask: Ask, candidates: Iterable[Victim], within: NodeSet, bars: _Bars) -> list[Victim]:
        """Evict in order until the taker can start, then spare all whom it turns out not to need."""
        evicted: list[Victim] = []
        enough = False
        for victim in self._that_would_help(ask, candidates, bars):
            self._trials -= 1
            if self._evict_if_permitted(victim, ask, bars[victim.ask.app.queue]):
                evicted.append(victim)
                enough = self._could_start(ask, within)
            if enough or len(evicted) == MOST_VICTIMS or self._trials <= 0:
                break
        needed = []
        for victim in reversed(evicted):
            self._victims.restore(victim)
            if enough and not self._could_start(ask, within):
                self._victims.evict(victim)
                needed.append(victim)
        for victim in needed:
            self._victims.restore(victim)
        return needed[::-1]

    def _that_would_help(self, ask: Ask, candidates: Iterable[Victim], bars: _Bars) -> Iterator[Victim]:
        """A leaf can spare only so much: spend that on victims that free something which the taker lacks."""
        ledger, copies = self.state.ledger, ask.pending if ask.is_group else 1
        for victim in candidates:
            app = victim.ask.app
            if app.queue not in bars or not self._victims.exposed(victim):
                continue
            if app.queue is ask.app.queue and app.config.priority >= ask.app.config.priority:
                continue
            lacks = {
                ledger.kind_of(column)
                for node in victim.nodes
                for column, amount in ask.size.needs
                if ledger.free[column, node] < amount * copies
            }
            # With no lack of room, a quota or a rule is in the way.
            is_mixed = ask.app.together or app.config.gang
            if is_mixed or not lacks or not lacks.isdisjoint(victim.ask.size.named):
                yield victim

    def _evict_if_permitted(self, victim: Victim, taker: Ask, bar: _Bar) -> bool:
        leaf = victim.ask.app.queue
        if self.rights.standing(leaf) <= bar.before:
            return False
        guarded = [queue for queue in leaf.lineage if queue not in taker.app.queue.lineage]
        floors = [(a, c, a.used[c]) for q in guarded for a in (q.account, *q.label_accounts) for c in a.min]
        allowed = taker.allowed(founding=True)
        self._victims.evict(victim)
        keeps_its_min = all(account.used[c] >= min(before, account.min[c]) for account, c, before in floors)
        was_its_target = allowed & ~taker.allowed(founding=True)
        if keeps_its_min and not was_its_target and self.rights.standing(leaf) > bar.after:
            return True
        self._victims.restore(victim)
        return False

    def _could_start(self, ask: Ask, within: NodeSet) -> bool:
        self._trials -= 1
        spots = self.placer.place(ask, within)
        self.placer.undo(spots)
        return bool(spots)

    def _reason(self, victim: Victim, taker: Ask, stood: float) -> str:
        leaf, own = victim.ask.app.queue, taker.app.queue
        if leaf is own:
            ours, theirs = taker.app.config.priority, victim.ask.app.config.priority
            return f"Preempted for {taker.name}: its priority of {ours} is above {theirs}, in {leaf.path}."
        standing, guaranteed = self.rights.standing(leaf), self.rights.below_min(taker, leaf)
        had = "had no fair share" if math.isinf(standing) else f"stood at {standing:.0%} of its fair share"
        was = f"{guaranteed.path} was below its min" if guaranteed else f"{own.path} stood at {stood:.0%}"
        return f"Preempted for {taker.name}: {leaf.path} {had}, and {was}."

    @cached_property
    def _victims(self) -> Victims:
        return Victims(self.state, self._placed, self._starters)


def _is_ahead(holder: Ask, taker: Ask) -> bool:
    """A leaf may take room that is held for another leaf, but must not overtake its own holders."""
    is_peer = holder.app.queue is taker.app.queue and holder not in taker.unit
    return is_peer and holder.app.config.priority >= taker.app.config.priority


def _kind(ask: Ask) -> Hashable:
    """Where one request of a kind finds no victims, so would the rest."""
    if ask.app.together or ask.rules or ask.fed:
        return ask.app if ask.app.together else ask
    timing = ask.request.duration, ask.app.config.priority, ask.app.config.owner
    return ask.crew, len(ask.rungs), ask.at_once, ask.over_quota(1), *timing
