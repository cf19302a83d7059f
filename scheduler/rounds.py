"""One scheduling round."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from scheduler._claims import Claims
from scheduler._demand import Ask
from scheduler._holds import Holds
from scheduler._placer import ANYWHERE, Placer, Spot
from scheduler._preemption import Preemption
from scheduler._rules import Tally, bounds
from scheduler._state import State
from scheduler._turns import Turns
from scheduler.labels import union
from scheduler.nodesets import NodeSet
from scheduler.plan import Placement, Plan
from scheduler.snapshot import Snapshot

ROUND_LIMIT = 100_000


def schedule(snapshot: Snapshot, now: float, *, limit: int = ROUND_LIMIT) -> Plan:
    """Decide what starts, what stops and what is held. Past `limit` placements, only a group is completed."""
    if snapshot.settings.paused:
        return Plan(holds=[hold for hold in snapshot.holds if hold.claim])
    return _Round(State(snapshot, now), limit).run()


class _Round:
    def __init__(self, state: State, limit: int) -> None:
        self.state, self.limit, self.plan = state, limit, Plan()
        self.placer, self.holds = Placer(state), Holds(state)
        self.claims = Claims(self.placer, self.holds)
        self._node_ids = [node.id for node in state.topology.nodes]

    def run(self) -> Plan:
        state, plan = self.state, self.plan
        for ask, spots in self.claims.redeem():
            self._record(ask, spots)
        plan.stops += self.claims.moves()
        # A request with no room and no right to a hold must not stand in line, or it would speak for its parent.
        self._serve([ask for ask in state.waiting() if self._has_a_chance(ask)], may_hold=True)
        self._backfill()
        self.claims.trim()
        if state.settings.preemption and (plan.cut_short or plan.stops):
            plan.starved_since = {
                q.path: q.starved_since for q in state.snapshot.queues if q.starved_since is not None
            }
        elif state.settings.preemption:
            self._preempt()
        plan.holds = self.holds.as_planned()
        plan.wake_at = min((moment for moment in self._timers() if moment > state.now), default=None)
        return plan

    def _has_a_chance(self, ask: Ask) -> bool:
        nodes = ask.rungs[-1].nodes
        return bool(nodes and (nodes & self.state.ledger.fitting(ask.size) or self.holds.due(ask)))

    def _serve(
        self, asks: Iterable[Ask], may_hold: bool, within: Callable[[Ask], NodeSet] | None = None
    ) -> None:
        turns, place, placements = Turns(self.state, asks), self.placer.place, self.plan.placements
        awaiting: defaultdict[Tally, dict[Ask, None]] = defaultdict(dict)
        parked: set[Ask] = set()
        while ask := turns.next():
            if len(placements) >= self.limit:
                self.plan.cut_short = True
                return
            spots = place(ask, within(ask) if within else ANYWHERE)
            turns.served(ask, leaves=not spots or ask.pending <= 0)
            if spots:
                self._record(ask, spots)
                if parked and (
                    woken := [w for tally in ask.fed for w in awaiting.pop(tally, ()) if w in parked]
                ):
                    parked.difference_update(woken)
                    self.holds.drop(
                        [
                            held
                            for held in self.holds.held
                            if held.ask in woken and not held.claim and may_hold
                        ]
                    )
                    turns.admit(dict.fromkeys(woken))
                continue
            for bound in bounds(ask.rules):
                if bound.source.least:
                    awaiting[bound.tally][ask] = None
                    parked.add(ask)
            if may_hold:
                self.holds.consider(ask)

    def _record(self, ask: Ask, spots: list[Spot]) -> None:
        for node, devices, level in spots:
            self.plan.placements.append(Placement(ask.request.id, self._node_ids[node], devices, level))
            if ask.request.duration is not None:
                self.holds.note_start(ask, node)

    def _backfill(self) -> None:
        """Lend held room to work that declares that it will be over before the holder can start."""
        now = self.state.now
        timed = [held for held in self.holds.held if held.ready_at < math.inf]
        if not timed or self.plan.cut_short:
            return
        holders, longest = {held.ask for held in self.holds.held}, max(held.ready_at for held in timed) - now
        asks = [
            a
            for a in self.state.waiting()
            if a not in holders and (a.request.duration or math.inf) <= longest
        ]
        lent = {
            duration: ~union(1 << held.room.node for held in timed if now + duration > held.ready_at)
            for duration in {ask.request.duration or 0 for ask in asks}
        }
        with self.holds.lifted(timed):
            self._serve(asks, may_hold=False, within=lambda ask: lent[ask.request.duration or 0])

    def _preempt(self) -> None:
        state, plan = self.state, self.plan
        if not state.waiting():
            return
        with self.claims.come_true() as lacking:
            preemption = Preemption(self.placer, lacking)
            since = {leaf: leaf.config.starved_since for leaf in preemption.starved()}
            plan.starved_since = {leaf.path: state.now if at is None else at for leaf, at in since.items()}
            wait = state.settings.preemption_wait
            preemption.run({leaf for leaf in since if plan.starved_since[leaf.path] + wait <= state.now})
        plan.stops += preemption.stops
        claimed = {node for _, node in preemption.claims}
        takers = {ask for ask, _ in preemption.claims}
        self.holds.drop(
            [h for h in self.holds.held if not h.claim and (h.room.node in claimed or h.ask in takers)]
        )
        for (ask, node), copies in preemption.claims.items():
            self.holds.keep(ask, node, copies, claim=True)

    def _timers(self) -> Iterator[float]:
        settings = self.state.settings
        for ask in self.state.waiting():
            if ask.shape.eligible:
                yield ask.request.waiting_since + settings.hold_wait
                yield from (ask.request.waiting_since + rung.after for rung in ask.shape.ladder[1:])
        yield from (since + settings.preemption_wait for since in self.plan.starved_since.values())
