"""Fair share: the amounts that each queue is due now, given everyone's demand and where it can run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from scheduler.fairness.filling import Problem, Sums, fill
from scheduler.fairness.past import Past, weight_of_past
from scheduler.fairness.turns import LEFTOVERS, WEIGHTED
from scheduler.language.labels import union
from scheduler.language.nodesets import Floats, Integers, NodeSet
from scheduler.state.cluster import State
from scheduler.state.demand import Ask, Crew
from scheduler.state.queues import UNLIMITED, Account, QueueState
from scheduler.state.rules import Bound, Fixed

_STREAMS_PER_LEAF = 8
_MOST_POOLS = 128
_MOST_COMBINED = 4


@dataclass(slots=True)
class _Stream:
    """A leaf's demand for one set of resource types on one set of nodes."""

    queue: QueueState
    nodes: NodeSet
    demand: Floats


def fair_shares(
    state: State, could_ever_start: Callable[[State, Ask], bool]
) -> dict[QueueState, list[float]]:
    """By ledger column, for the queues that have any demand."""
    state.refile()
    streams, past = _streams(state, _demanded(state, could_ever_start)), Past(state)
    queues = {queue for stream in streams for queue in stream.queue.lineage}
    offsets = {queue: past.of_queue(queue) for queue in queues if weight_of_past(queue.parent)}
    question = [(stream.queue, stream.nodes, stream.demand.tolist()) for stream in streams], offsets
    if (memo := state.memos.get("shares")) and memo[0] == question:
        return dict(memo[1])
    shares = {queue: np.zeros(len(state.ledger.kinds)) for queue in queues}
    fractions = _Model(state, streams, offsets).fractions() if streams else ()
    for stream, fraction in zip(streams, fractions, strict=True):
        for queue in stream.queue.lineage:
            shares[queue] += stream.demand * fraction
    answer = {queue: share.tolist() for queue, share in shares.items()}
    state.memos["shares"] = question, answer
    return answer


def _demanded(state: State, could_ever_start: Callable[[State, Ask], bool]) -> Counter[Crew]:
    """Live containers, and those waiting unless no amount of free room would start them."""
    counts = Counter({crew: crew.live for crew in state.crews.values() if crew.live})
    is_possible = cache(could_ever_start)

    def is_startable(ask: Ask) -> bool:
        return (not ask.is_group or is_possible(state, ask.unit[0])) and _is_startable(state, ask)

    for cohort in state.backlog.cohorts.values():
        if cohort.uniform:
            counts[cohort.first.crew] += cohort.pending if is_startable(cohort.first) else 0
        else:
            counts[cohort.first.crew] += sum(ask.pending for ask in cohort if is_startable(ask))
    return +counts


def _is_startable(state: State, ask: Ask) -> bool:
    app = ask.app
    if app.is_at_application_limit:
        return False
    if not ask.shape.eligible & state.topology.present:
        return False
    return not ((app.capped or ask.rules) and _stuck(ask))


def _stuck(ask: Ask) -> bool:
    """Larger than a max, or waiting on an attribute or on another's tag. A maximum on tags is left out:
    preempting would change it, and fair shares that moved with each victim could make preemption loop."""
    caps = (account.max for account in ask.app.capped)
    if any(amount * ask.at_once > cap.get(c, UNLIMITED) for cap in caps for c, amount in ask.size.amounts):
        return True
    nodes = ask.shape.eligible
    for rule in ask.rules:
        if isinstance(rule, Fixed):
            nodes &= rule.nodes
        elif isinstance(rule, Bound) and not rule.own:
            nodes &= rule.tally.at_least(rule.source.least)
    return not nodes


def _user_caps(crew: Crew) -> Iterator[tuple[Account, int, int]]:
    """Each `user_max` on it, with the column and what one container takes of it."""
    for account in crew.capped:
        if account.user is not None:
            yield from ((account, c, amount) for c, amount in crew.shape.size.amounts if c in account.max)


def _streams(state: State, counts: Counter[Crew]) -> list[_Stream]:
    """Summed in whole numbers and sorted, so that the order in which work came makes no difference."""
    present = state.topology.present
    by_user: Counter[tuple[Account, int]] = Counter()
    for crew, count in counts.items():
        for account, column, amount in _user_caps(crew) if crew.capped else ():
            by_user[account, column] += amount * count
    by_leaf: defaultdict[QueueState, dict[tuple[NodeSet, tuple[int, ...]], list[int]]] = defaultdict(dict)
    for crew, count in counts.items():
        amounts, scale = crew.shape.size.amounts, 1.0
        for account, column, _ in _user_caps(crew) if crew.capped else ():
            scale = min(scale, account.max[column] / by_user[account, column])
        key = crew.shape.eligible & present or present, tuple([column for column, _ in amounts])
        demand = by_leaf[crew.queue].setdefault(key, [0] * len(state.ledger.kinds))
        for column, amount in amounts:
            demand[column] += amount * count if scale == 1 else round(amount * count * scale)
    leaves = sorted(by_leaf, key=lambda leaf: leaf.path)
    return [stream for leaf in leaves for stream in _few(leaf, by_leaf[leaf])]


def _few(leaf: QueueState, demands: dict[tuple[NodeSet, tuple[int, ...]], list[int]]) -> Iterator[_Stream]:
    """A leaf's narrowest demands stay apart. The rest merge by resource types, which bounds the work."""
    merged: defaultdict[tuple[int, ...], list[tuple[NodeSet, list[int]]]] = defaultdict(list)
    for position, (nodes, columns) in enumerate(sorted(demands, key=lambda key: (key[0].bit_count(), key))):
        if position < _STREAMS_PER_LEAF:
            yield _Stream(leaf, nodes, np.array(demands[nodes, columns], float))
        else:
            merged[columns].append((nodes, demands[nodes, columns]))
    for parts in merged.values():
        yield _Stream(
            leaf,
            union(nodes for nodes, _ in parts),
            np.sum([demand for _, demand in parts], axis=0, dtype=float),
        )


def _pools(sets: list[NodeSet]) -> list[NodeSet]:
    """Demand confined to any union of overlapping node sets must fit in that union (Hall's condition)."""
    pools = dict.fromkeys(sets)
    components: list[NodeSet] = []
    for nodes in sets:
        components = [c for c in components if not c & nodes] + [
            nodes | union(c for c in components if c & nodes)
        ]
    while len(pools) < _MOST_POOLS:
        unions = [a | b for a, b in combinations(pools, 2) if a & b and a | b not in pools]
        if not unions:
            break
        pools.update(dict.fromkeys(unions[:_MOST_POOLS]))
    return list(pools | dict.fromkeys(components))


class _Model:
    def __init__(self, state: State, streams: list[_Stream], past: dict[QueueState, Sequence[float]]) -> None:
        self.state, self.streams, self.past = state, streams, past
        self.demand = np.array([stream.demand for stream in streams])
        self.sets = list(dict.fromkeys(stream.nodes for stream in streams))
        position = {nodes: index for index, nodes in enumerate(self.sets)}
        self.set_of = np.array([position[stream.nodes] for stream in streams])
        under = defaultdict(list)
        for index, stream in enumerate(streams):
            for queue in stream.queue.lineage:
                under[queue].append(index)
        self.under = {queue: np.array(indexes) for queue, indexes in under.items()}

    def fractions(self) -> Floats:
        possible = np.ones(len(self.streams), np.bool_)
        limits = []
        for streams, column, cap in self._limits():
            if not cap:
                possible[streams[self.demand[streams, column] > 0]] = False
            elif self.demand[streams, column].sum() > cap:
                limits.append((streams, column, cap))
        if not limits:
            return possible.astype(float)
        return fill(self._problem(Sums(self._row(*limit) for limit in limits)), possible)

    def _limits(self) -> Iterator[tuple[Integers, int, int]]:
        for pool in _pools(self.sets):
            streams = self._confined(np.arange(len(self.streams)), pool)
            yield from ((streams, column, cap) for column, cap in enumerate(self.state.ledger.total(pool)))
        for queue, streams in self.under.items():
            yield from ((streams, column, cap) for column, cap in queue.account.max.items())
        quotas: defaultdict[tuple[NodeSet, int], list[tuple[Integers, int]]] = defaultdict(list)
        for queue, streams in self.under.items():
            for account in queue.label_accounts:
                for column, cap in account.max.items():
                    if self.demand[streams, column].sum() > cap:
                        quotas[account.nodes, column].append((streams, cap))
        for (labelled, column), capped in quotas.items():
            yield from self._label_limits(labelled, column, capped)

    def _label_limits(
        self, labelled: NodeSet, column: int, capped: list[tuple[Integers, int]]
    ) -> Iterator[tuple[Integers, int, int]]:
        """Capped queues can have their maxima on the label, and share the other nodes with work that has no more."""
        everyone = np.arange(len(self.streams))
        unlabelled = self._confined(everyone, ~labelled)
        sizes = range(1, len(capped) + 1) if len(capped) <= _MOST_COMBINED else (1, len(capped))
        groups = [
            (np.union1d(unlabelled, np.concatenate([s for s, _ in group])), sum(cap for _, cap in group))
            for size in sizes
            for group in combinations(capped, size)
        ]
        for outside in _pools(list(dict.fromkeys(nodes & ~labelled for nodes in self.sets))):
            inside = np.isin(everyone, self._confined(everyone, outside | labelled))
            room = self.state.ledger.total(outside)[column]
            yield from ((streams[inside[streams]], column, caps + room) for streams, caps in groups)

    def _confined(self, streams: Integers, pool: NodeSet) -> Integers:
        outside = ~pool
        confined: Integers = streams[
            np.array([not nodes & outside for nodes in self.sets])[self.set_of[streams]]
        ]
        return confined

    def _row(self, streams: Integers, column: int, whole: float) -> tuple[Integers, Floats]:
        streams = streams[self.demand[streams, column] > 0]
        return streams, self.demand[streams, column] / whole

    def _problem(self, limits: Sums) -> Problem:
        queues = list(self.under)
        position = {queue: index for index, queue in enumerate(queues)}
        rows, offsets, owners, is_min = [], [], [], []
        for queue, streams in self.under.items():
            history, divisors = (
                weight_of_past(queue.parent),
                [d if d < np.inf else 1.0 for d in queue.divisors],
            )
            shares = [self._row(streams, c, divisor / (1 - history)) for c, divisor in enumerate(divisors)]
            past = self.past.get(queue, [0.0] * len(divisors))
            mins = [
                self._row(self._confined(streams, account.nodes), column, amount)
                for account in (queue.account, *queue.label_accounts)
                for column, amount in account.min.items()
                if amount
            ]
            rows += shares + mins
            offsets += [history * used / d for used, d in zip(past, divisors, strict=True)] + [0.0] * len(
                mins
            )
            owners += [position[queue]] * len(shares + mins)
            is_min += [False] * len(shares) + [True] * len(mins)
        paths = [[position[queue] for queue in reversed(stream.queue.lineage)] for stream in self.streams]
        depths = reversed(range(max(map(len, paths))))
        return Problem(
            limits=limits,
            gauges=Sums(rows),
            offsets=np.array(offsets),
            gauge_queue=np.array(owners),
            gauge_is_min=np.array(is_min),
            parent=np.array([position[queue.parent] if queue.parent else -1 for queue in queues]),
            tier=np.array([WEIGHTED if queue.config.weight else LEFTOVERS for queue in queues]),
            is_leaf=np.array([not queue.children for queue in queues]),
            ancestors=[
                np.array([path[depth] if depth < len(path) else -1 for path in paths]) for depth in depths
            ],
        )
