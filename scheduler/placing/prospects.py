"""Where, and when, room will come free for a request that cannot start now."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import merge
from itertools import accumulate, islice
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from scheduler.language.nodesets import Floats, Integers, Mask, NodeSet, members, to_mask
from scheduler.placing.room import ceilings, room_by_domain
from scheduler.state.cluster import State
from scheduler.state.demand import Ask, Spot
from scheduler.state.ledger import Size
from scheduler.state.queues import Account
from scheduler.state.timeline import Ending, Steps, limits_on, release, steps_of

_NODES_TIMED = 128
"""Beyond twice as many as the request has containers, the nodes furthest from being free are not looked at."""
_STAYING = 1e-9
"""How much nearer a node of its last hold counts, so that a tie does not move a holder."""
_moment, _node, _slots, _more = map(itemgetter, range(4))
_duration = attrgetter("request.duration")
_members = lru_cache(maxsize=64)(lambda nodes: frozenset(members(nodes)))


class Prospect(NamedTuple):
    copies: dict[int, int]
    """By node index. Empty if these nodes will never do."""
    ready_at: float = math.inf


class Prospects:
    """It promises only what declared durations guarantee, those of this round's placements included."""

    def __init__(self, state: State, started: Sequence[Spot]) -> None:
        self.state, self.ledger, self._started = state, state.ledger, started
        self._seen = 0
        self._last_distances: dict[Size, tuple[int, NodeSet, Floats | None]] = {}
        self._started_on: set[int] = set()
        self._new: defaultdict[int | Account, list[Ending]] = defaultdict(list)

    def endings(self, place: int | Account) -> Iterable[Ending]:
        """On a node or under a max, soonest first."""
        if self._seen < len(self._started):
            self._take_in_starts()
        known = self.state.timeline.endings.get(place, ())
        return merge(known, sorted(self._new[place])) if self._new.get(place) else known

    def free_by(self, node: int, moment: float) -> tuple[list[int], list[int]]:
        """In all, and on each device."""
        free, devices = self.ledger.free_on(node), list(self.ledger.devices[node])
        for ending in self.endings(node):
            if ending.at > moment:
                break
            release(ending, free, devices)
        return free, devices

    def freed_under(self, account: Account, column: int, moment: float, enough: int) -> int:
        freed = 0
        for ending in self.endings(account):
            if ending.at > moment or freed >= enough:
                break
            freed += dict(ending.size.amounts).get(column, 0)
        return freed

    def when_under(self, account: Account, column: int, needed: int) -> float:
        """When the max will have room for this much."""
        room, moment = account.room(column), self.state.now
        for ending in self.endings(account):
            if room >= needed:
                break
            room, moment = room + dict(ending.size.amounts).get(column, 0), max(moment, ending.at)
        return moment if room >= needed else math.inf

    def soonest(self, ask: Ask, nodes: NodeSet, count: int, before: Sequence[int]) -> Prospect:
        """The nodes that declared durations free first. `before` are those of its last hold."""
        self._take_in_starts()
        if not (self.state.timeline.timed or self._new):
            return Prospect({})
        gains = self._gains(ask.size, self._worth_timing(ask, nodes, count, before))
        totals, enough, end = list(accumulate(map(_more, gains))), count, 0
        while end < len(gains):
            moment = gains[min(bisect_left(totals, enough), len(gains) - 1)][0]
            end = bisect_right(gains, moment, key=_moment)
            if copies := spread(ask, _latest_first(gains[:end], set(before)), count):
                return Prospect(copies, max(moment, self.state.now))
            enough = totals[end - 1] + max(
                1, totals[end - 1] // 4
            )  # a maximum on tags or a label's quota is in the way
        return Prospect({})

    def nearest(
        self, ask: Ask, slots: Integers, count: int, before: Sequence[int], *, alone: bool
    ) -> Prospect:
        """The nodes nearest to being free, with no promise of when. `alone` is as if nothing else ran."""
        order = _lowest_first(self._distances(ask.size, slots, before))
        return Prospect(spread(ask, ((node, int(slots[node])) for node in order), count, alone=alone))

    def nearest_one(self, size: Size, nodes: NodeSet, before: Sequence[int]) -> Prospect:
        """As `nearest`, for one container that needs only room.

        In a full cluster holder follows holder, with no change but to nodes that the next may not have anyway.
        """
        version, known, distances = self._last_distances.get(size, (-1, 0, None))
        changed = self.ledger.few_changes_since(version)
        if distances is None or changed is None or nodes & ~known or any(nodes >> n & 1 for n in changed):
            distances = self._distances(size, to_mask(nodes, self.ledger.count), ())
        else:
            distances[members(known ^ nodes)] = math.inf
        self._last_distances[size] = self.ledger.version, nodes, distances
        options = [(distances[node] - _STAYING, node) for node in before]
        distance, node = min([*options, (distances[best := int(distances.argmin())], best)])
        return Prospect({node: 1} if distance < math.inf else {})

    def slots_when_empty(self, ask: Ask, nodes: NodeSet, count: int) -> Integers:
        if count == 1:  # they are eligible, so each could take one
            return to_mask(nodes, self.ledger.count).astype(np.int64)
        return np.minimum(self.ledger.slots(ask.size, nodes, empty=True), count)

    def best_domains(self, ask: Ask, nodes: NodeSet, count: int, before: Sequence[int]) -> NodeSet:
        """Where a group with a minimum on its own tag could form, given time."""
        bound = min(ask.own_minima, key=lambda bound: len(bound.tally.scope.domains))
        scope = bound.tally.scope
        eventually = room_by_domain(ask, self.ledger.slots(ask.size, nodes, empty=True), scope)
        if (eventually >= count).any():
            now = room_by_domain(ask, self.ledger.slots(ask.size, nodes), scope)
            stays = scope.sum(self._among(before)) > 0  # or what has been gathered would be given up
            return scope.nodes(int(np.where(eventually >= count, now + stays * 2 * count, -1).argmax()))
        least = bound.source.least
        return scope.nodes_of(np.flatnonzero(eventually >= least).tolist()) if least > 1 else 0

    def _worth_timing(self, ask: Ask, nodes: NodeSet, count: int, before: Sequence[int]) -> frozenset[int]:
        most = max(_NODES_TIMED, 2 * count)
        if nodes.bit_count() <= most:
            return _members(nodes)
        order = _lowest_first(self._distances(ask.size, self.slots_when_empty(ask, nodes, count), before))
        return frozenset([*islice(order, most), *(node for node in before if nodes >> node & 1)])

    def _gains(self, size: Size, nodes: frozenset[int]) -> Steps:
        """Of nodes on which nothing is held, soonest first."""

        def work_out(node: int) -> Steps:
            return steps_of(
                size, node, self.ledger.free_on(node), self.ledger.devices[node], self.endings(node)
            )

        return self.state.timeline.known_steps(size).in_order(nodes, self._started_on, work_out)

    def _distances(self, size: Size, slots: Integers | Mask, before: Sequence[int]) -> Floats:
        """Lower for a node that is nearer to having these slots free; infinite where it has none."""
        free, wanted = self.ledger.free, np.maximum(slots, 1.0) if slots.max() > 1 else 1.0
        missing = np.where(slots, 0.0, math.inf)
        for column, amount in size.needs:
            missing -= np.minimum(free[column] / (amount * wanted), 1)
        missing[list(before)] -= _STAYING
        return missing

    def _among(self, nodes: Sequence[int]) -> Integers:
        return np.bincount(np.array(nodes, np.int64), minlength=self.ledger.count)

    def _take_in_starts(self) -> None:
        new = self._started[self._seen :]
        self._started_on.update(map(_node, new))
        is_timed = {*map(_duration, map(itemgetter(0), new))} - {None}
        for position, (ask, node, devices, _) in enumerate(new if is_timed else (), self._seen):
            if ask.request.duration is not None:
                ending = Ending(self.state.now + ask.request.duration, ~position, ask.size, devices)
                places: list[int | Account] = [node, *limits_on(ask, node)]
                for place in places:
                    self._new[place].append(ending)
        self._seen = len(self._started)


def _lowest_first(values: Floats) -> Iterator[int]:
    """The positions of those that are finite. Often only the first is wanted, and that takes no sorting."""
    if values[first := int(values.argmin())] < math.inf:
        yield first
        finite = np.flatnonzero(values < math.inf)
        yield from finite[values[finite].argsort(kind="stable")[1:]].tolist()


def _latest_first(gains: Steps, kept: Collection[int]) -> Iterable[tuple[int, int]]:
    """Each node with its slots. What is free already comes last, which leaves the most to others meanwhile."""
    nodes = list(map(_node, gains))
    order = sorted(zip(map(_moment, gains), map(kept.__contains__, nodes), nodes, strict=True), reverse=True)
    slots = dict(zip(nodes, map(_slots, gains), strict=True))
    return (dict.fromkeys(map(itemgetter(2), order), 0) | slots).items()


def spread(ask: Ask, offers: Iterable[tuple[int, int]], count: int, *, alone: bool = False) -> dict[int, int]:
    """Copies on each node offered, in turn, within maxima on tags and label quotas. Nothing if that is too few."""
    left, chosen = ceilings(ask, alone=alone), {}
    capped = [account for account in ask.app.label_accounts if account.max]
    quotas = {account: account.room_for(ask.size, alone=alone) for account in capped}
    for node, slots in offers:
        copies = slots if slots < count else count
        if left or quotas:
            limited = [(room, s.domain_of[node]) for s, room in left.items() if s.domain_of[node] >= 0]
            charged = [account for account in quotas if account.nodes >> node & 1]
            copies = int(min([copies, *(room[d] for room, d in limited), *(quotas[a] for a in charged)]))
            for room, domain in limited:
                room[domain] -= copies
            for account in charged:
                quotas[account] -= copies
        if copies:
            chosen[node] = copies
            if not (count := count - copies):
                return chosen
    return {}
