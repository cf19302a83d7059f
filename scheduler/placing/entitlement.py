"""Whose room a waiting request has a right to."""

import math
from collections.abc import Iterable
from functools import cached_property

from scheduler.fairness.shares import fair_shares
from scheduler.fairness.turns import floors_served
from scheduler.placing.rehearsal import could_ever_start
from scheduler.state.cluster import State
from scheduler.state.demand import Ask
from scheduler.state.queues import QueueState

MARGIN = 1e-6


class Entitlements:
    """Shares are as they were when it was made; use is as it is now."""

    def __init__(self, state: State) -> None:
        self._state, self._shares = state, fair_shares(state, could_ever_start)
        self._nothing = [0.0] * len(state.ledger.kinds)
        self._lowest: dict[QueueState, float] = {}

    @cached_property
    def preemptable(self) -> list[QueueState]:
        return [
            leaf for leaf in self._shares if not leaf.children and leaf.preemptable and any(leaf.account.used)
        ]

    def standing(self, leaf: QueueState) -> float:
        pairs = zip(leaf.account.used, self._shares.get(leaf, self._nothing), strict=True)
        return max((used / share if share else math.inf for used, share in pairs if used), default=0.0)

    def is_rich(self, leaf: QueueState) -> bool:
        return self.standing(leaf) > 1 + MARGIN

    def is_owed(self, ask: Ask) -> bool:
        """By other leaves."""
        leaf = ask.app.queue
        share = self._shares.get(leaf, self._nothing)
        below_share = any(leaf.account.used[c] < share[c] * (1 - MARGIN) for c, _ in ask.size.amounts)
        return below_share or (leaf.has_floors and self.below_min(ask, None) is not None)

    def outranks_someone(self, ask: Ask) -> bool:
        """In its own leaf."""
        leaf = ask.app.queue
        if not (leaf.config.priority_preemption and leaf.preemptable):
            return False
        if leaf not in self._lowest:
            asks = (self._state.asks[key] for key in leaf.asks)
            self._lowest[leaf] = min((a.app.config.priority for a in asks if a.live > 0), default=math.inf)
        return ask.app.config.priority > self._lowest[leaf]

    def below_min(self, ask: Ask, against: QueueState | None) -> QueueState | None:
        """The nearest queue whose unmet min the request serves. A min holds against those outside the queue."""
        for queue in _apart(ask, against):
            if any(account.used[c] < account.min[c] for account, c in floors_served(ask, queue)):
                return queue
        return None

    def within_min(self, ask: Ask, against: QueueState) -> bool:
        """Whether some queue is guaranteed all that the request needs, on top of what it has."""
        needed: dict[int, int] = {}
        for each in ask.unit:
            for column, amount in each.size.amounts:
                needed[column] = needed.get(column, 0) + amount * each.at_once
        return any(
            needed.keys() <= {c for a, c in floors_served(ask, queue) if a.used[c] + needed[c] <= a.min[c]}
            for queue in _apart(ask, against)
        )


def _apart(ask: Ask, against: QueueState | None) -> Iterable[QueueState]:
    return (q for q in ask.app.queue.lineage if q.parent and not (against and q in against.lineage))
