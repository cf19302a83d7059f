"""Which of the nodes that will do is best."""

import math
from collections.abc import Callable, Generator, Hashable, Iterable
from functools import cached_property
from heapq import heappop, heapreplace

import numpy as np

from scheduler.language.expressions import named_labels
from scheduler.language.nodesets import Integers, NodeSet, to_mask
from scheduler.state.cluster import State
from scheduler.state.demand import Shape
from scheduler.state.ledger import FULL_LOAD, Ledger, Size

# A node's rank is one integer, lowest best: from the top, its waste, its score, and its index to break ties.
INDEX_BITS, SCORE_BITS = 20, 20
_INDEX = (1 << INDEX_BITS) - 1
_WASTE_SHIFT = INDEX_BITS + SCORE_BITS
_IDLE_TYPE, _IDLE_KEY = 1 << 15, 1 << 6
_FEW = 1024
"""Sorting this many nodes at once is quicker than ranking them again for a second window."""
_FIRST_WINDOW, _GROWTH, _LAST_WINDOW = 64, 16, 2048


class Ranking:
    """`pack`: the fullest node first. Under every policy, work keeps off nodes with things it does not need."""

    rescores = False
    """Whether a node's rank worsens as it fills, so that a list of ranks goes stale."""
    window_limit = _LAST_WINDOW

    def __init__(self, state: State) -> None:
        self.state, self.ledger = state, state.ledger

    def best(self, shape: Shape, nodes: NodeSet, count: int) -> Integers:
        """The ranks of at least this many of the best, in order. If there are few nodes, it is all of them."""
        ranks = self.ranks(shape)[to_mask(nodes, self.ledger.count)]
        return np.sort(ranks if len(ranks) <= max(count, _FEW) else np.partition(ranks, count)[:count])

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


_Offers = Generator[int | None, NodeSet, NodeSet]
"""Is sent the nodes that are allowed, and yields the best. When it has no more, it returns what it was last sent."""


class Shortlists(dict[tuple[Shape, Hashable], Callable[[NodeSet], int | None]]):
    """By shape, and whatever else tells its lists apart: what gives the best of the allowed nodes that has room."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __missing__(self, key: tuple[Shape, Hashable]) -> Callable[[NodeSet], int | None]:
        next(offers := _shortlist(self._ranking, key[0]))
        return self.setdefault(key, offers.send)


def _shortlist(ranking: Ranking, shape: Shape) -> _Offers:
    """The best few nodes are ranked together with NumPy, then used up one container at a time."""
    ledger, size, window = ranking.ledger, shape.size, min(_FIRST_WINDOW, ranking.window_limit)
    fitting = releases = -1
    allowed = yield None
    while True:
        if releases != ledger.releases or allowed & fitting:
            fitting, releases = ledger.fitting(size), ledger.releases
        if not (candidates := allowed & fitting):
            allowed = yield None
            continue
        if candidates.bit_count() == 1 and ranking.window_limit > 1:
            allowed = yield from _in_turn(ledger, size, [candidates.bit_length() - 1], allowed)
        elif ranking.window_limit == 1:  # such ranks serve one container only
            allowed = yield int(ranking.best(shape, candidates, 1)[0] & _INDEX)
        elif ranking.rescores:
            ranks = ranking.best(shape, candidates, window).tolist()
            cutoff = math.inf if len(ranks) == candidates.bit_count() else ranks[-1]
            allowed = yield from _by_rank(ranking, size, ranks, cutoff, allowed)
        else:
            nodes = (ranking.best(shape, candidates, window) & _INDEX).tolist()
            allowed = yield from _in_turn(ledger, size, nodes, allowed)
        window = min(window * _GROWTH, ranking.window_limit)


def _in_turn(ledger: Ledger, size: Size, nodes: list[int], allowed: NodeSet) -> _Offers:
    """Each node until it is full."""
    listed, releases = allowed, ledger.releases
    # `Ledger.fits` spelled out for the usual two types, as most nodes are only passed over.
    checks = size.checks or [(memoryview(bytes(ledger.count)), 0)]
    (one, of_one), (other, of_other), has_more = checks[0], checks[-1], len(checks) > 2
    for node in nodes:
        while one[node] >= of_one and other[node] >= of_other:
            if (has_more and not ledger.fits(node, size)) or not (allowed is listed or allowed >> node & 1):
                break
            allowed = yield node
            if releases != ledger.releases:
                return allowed
    return allowed


def _by_rank(ranking: Ranking, size: Size, ranks: list[int], cutoff: float, allowed: NodeSet) -> _Offers:
    """For ranks that worsen as nodes fill. Past `cutoff`, some node that is not on the list may be better."""
    ledger, releases = ranking.ledger, ranking.ledger.releases
    # The first is not checked, so that a list serves once even if `rerank` rounds otherwise.
    allowed = yield ranks[0] & _INDEX
    while ranks and releases == ledger.releases:
        node = ranks[0] & _INDEX
        if not (ledger.fits(node, size) and allowed >> node & 1):
            heappop(ranks)
        elif (rank := ranking.rerank(ranks[0])) == ranks[0]:
            allowed = yield node
        elif rank <= cutoff:
            heapreplace(ranks, rank)
        else:
            heappop(ranks)
    return allowed
