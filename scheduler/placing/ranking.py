"""Which of the nodes that will do is best."""

from bisect import insort
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from scheduler.language.expressions import named_labels
from scheduler.language.nodesets import Integers, NodeSet, to_mask
from scheduler.state.cluster import State
from scheduler.state.demand import Shape
from scheduler.state.ledger import FULL_LOAD, Size

# A node's rank is one integer, lowest best: from the top, its waste, its score, and its index to break ties.
INDEX_BITS, SCORE_BITS = 20, 20
_INDEX = (1 << INDEX_BITS) - 1
_WASTE_SHIFT = INDEX_BITS + SCORE_BITS
_IDLE_TYPE, _IDLE_KEY = 1 << 15, 1 << 6
_FIRST_WINDOW, _GROWTH, _LAST_WINDOW = 64, 16, 2048


class Ranking:
    """`pack`: the fullest node first. Under every policy, work keeps off nodes with things it does not need."""

    rescores = False
    """Whether a node's rank worsens as it fills, so that a list of ranks goes stale."""
    window_limit = _LAST_WINDOW

    def __init__(self, state: State) -> None:
        self.state, self.ledger = state, state.ledger

    def ranks(self, shape: Shape) -> Integers:
        return self._base(shape) + (self.scores(shape) << INDEX_BITS)

    def scores(self, shape: Shape) -> Integers:
        return FULL_LOAD - self.ledger.loads()

    def rerank(self, rank: int) -> int:
        return rank

    def devices(self, node: int, size: Size) -> tuple[int, ...]:
        return self.ledger.tightest_devices(node, size)

    def _base(self, shape: Shape) -> Integers:
        """Waste: first resource types left idle, then label keys that not every node has, then wanted values."""
        ledger = self.ledger
        if (columns := tuple(column for column, _ in shape.size.amounts)) not in self._bases:
            idle = np.delete(ledger.capacity[: len(ledger.kinds)], columns, axis=0) > 0
            waste = idle.sum(axis=0) * _IDLE_TYPE + self._waste_of(self._scarce).clip(max=_IDLE_TYPE - 1)
            self._bases[columns] = waste << _WASTE_SHIFT | np.arange(ledger.count)
        if not (needed := named_labels(shape.expression) & self._scarce.keys()):
            return self._bases[columns]
        return self._bases[columns] - (self._waste_of(needed) << _WASTE_SHIFT)

    @cached_property
    def _bases(self) -> dict[Hashable, Integers]:
        """Kept from round to round, while the same labels are scarce."""
        if self.state.memos.get("waste", (None,))[0] != self._scarce.keys():
            self.state.memos["waste"] = set(self._scarce), {}
        bases: dict[Hashable, Integers] = self.state.memos["waste"][1]
        return bases

    @cached_property
    def _scarce(self) -> dict[str, tuple[NodeSet, int]]:
        """Labels that other work should keep off, each with its nodes and the waste of not doing so."""
        labels = self.state.topology.labels
        if not labels.keys:
            return {}
        expressions = {
            shape.expression for shape in {c.first.shape for c in self.state.backlog.cohorts.values()}
        }
        wanted = {label for expression in expressions for label in named_labels(expression) if "=" in label}
        keys = {key: (nodes, _IDLE_KEY) for key, nodes in labels.keys.items() if nodes != labels.everything}
        return keys | {label: (labels.carrying(label), 1) for label in wanted}

    def _waste_of(self, labels: Iterable[str]) -> Integers:
        waste = np.zeros(self.ledger.count, np.int32)
        for nodes, cost in map(self._scarce.__getitem__, labels):
            waste += to_mask(nodes, self.ledger.count) * np.int32(cost)
        return waste.astype(np.int64)


class Spread(Ranking):
    """`spread`: the emptiest node first."""

    rescores = True

    def scores(self, shape: Shape) -> Integers:
        return self.ledger.loads()

    def rerank(self, rank: int) -> int:
        node = rank & _INDEX
        return rank >> _WASTE_SHIFT << _WASTE_SHIFT | self.ledger.load(node) << INDEX_BITS | node


class Shortlist:
    """The best few nodes for one shape: ranked together with NumPy, then used up one container at a time."""

    def __init__(self, ranking: Ranking, shape: Shape) -> None:
        self._ranking, self._ledger, self._shape = ranking, ranking.ledger, shape
        self._checks = shape.size.checks
        self._nodes: list[int] = []
        """The best is last."""
        self._merits: dict[int, int] = {}
        """Each node's rank, negated. Kept only where ranks worsen as nodes fill."""
        self._cutoff = self._allowed = 0
        self._fitting = self._releases = -1
        self._window = min(_FIRST_WINDOW, ranking.window_limit)

    def best(self, allowed: NodeSet) -> int | None:
        if self._releases != self._ledger.releases:
            self._nodes, self._fitting, self._releases = [], -1, self._ledger.releases
        nodes = self._nodes
        while nodes:
            node = nodes[-1]
            for free, amount in self._checks:  # `Ledger.fits`, without a call for each node of the list
                if free[node] < amount:
                    break
            else:
                if allowed is self._allowed or allowed >> node & 1:
                    if self._merits and self._moves_down(node):
                        continue
                    return node
            nodes.pop()
        return self._refill(allowed)

    def _moves_down(self, best: int) -> bool:
        if (rank := self._ranking.rerank(-self._merits[best])) == -self._merits[best]:
            return False
        self._merits[self._nodes.pop()] = -rank
        if rank <= self._cutoff:  # otherwise some node that is not on the list may now be better
            insort(self._nodes, best, key=self._merits.__getitem__)
        return True

    def _refill(self, allowed: NodeSet) -> int | None:
        if not allowed & self._fitting:
            return None
        self._fitting = self._ledger.fitting(self._shape.size)
        if not (candidates := allowed & self._fitting):
            return None
        ranks = self._ranking.ranks(self._shape)[to_mask(candidates, self._ledger.count).nonzero()[0]]
        complete = len(ranks) <= self._window
        best = np.sort(ranks if complete else np.partition(ranks, self._window)[: self._window])[::-1]
        nodes: list[int] = (best & _INDEX).tolist()
        self._nodes = nodes if self._ranking.window_limit > 1 else []  # such ranks serve one container only
        if self._ranking.rescores:
            self._merits = dict(zip(nodes, (-best).tolist(), strict=True))
            self._cutoff = 1 << 63 if complete else int(best[0])
        self._allowed, self._window = allowed, min(self._window * _GROWTH, self._ranking.window_limit)
        return nodes[-1]


class Shortlists(dict[tuple[Shape, Hashable], Shortlist]):
    """By shape, and whatever else tells its lists apart. Each is made when it is first asked for."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __missing__(self, key: tuple[Shape, Hashable]) -> Shortlist:
        return self.setdefault(key, Shortlist(self._ranking, key[0]))
