"""Whose turn it is: weighted, hierarchical Dominant Resource Fairness."""

import math
from bisect import insort
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush, heapreplace
from operator import truediv
from typing import Any

from scheduler.fairness.past import Past, blended, weight_of_past
from scheduler.state.backlog import ORDINARY, place_in_line, share_in_leaf
from scheduler.state.cluster import State
from scheduler.state.demand import AppState, Ask, Cohort, Seat
from scheduler.state.queues import Account, QueueState

_Entry = tuple[Any, ...]
"""A sort key, with the request or the owner's line that it puts forward at the end. Keys differ before that."""
_OWNER, _ASK = 5, 7
"""Where an entry has its owner's line, or its request. An index of -1 would take twice as long."""

BELOW_MIN, WEIGHTED, LEFTOVERS = range(3)
_BEFORE_ANY_WAIT = -1e12


@dataclass(slots=True, eq=False)
class _Floor:
    """A min on one resource, and how many of the requests still in line would count toward it."""

    account: Account
    column: int
    wanting: int = 0


def floors_served(ask: Ask, queue: QueueState) -> Iterable[tuple[Account, int]]:
    """The mins of `queue` that the request counts toward. A label's min only serves work confined to the label."""
    for account in (queue.account, *queue.label_accounts):
        if account.min and not ask.shape.eligible & ~account.nodes:
            yield from ((account, column) for column, _ in ask.size.amounts if account.min.get(column))


def standing_in_leaf(seat: Seat, past: Past) -> list[float]:
    """An owner's dominant share now, and in the past."""
    return [
        max(map(truediv, used, seat.queue.divisors), default=0) for used in (seat.used, past.of_seat(seat))
    ]


class _QueueLine:
    """Its heap has an entry for each child or owner with work in line."""

    __slots__ = ("age", "floors", "heap", "history", "is_plain", "members", "parent", "past", "queue", "tier")

    def __init__(self, queue: QueueState, parent: "_QueueLine | None", past: Past) -> None:
        self.queue, self.parent = queue, parent
        self.tier = WEIGHTED if queue.config.weight else LEFTOVERS
        self.history = weight_of_past(queue.parent)
        self.past = past.of_queue(queue) if self.history else ()
        self.is_plain = not (queue.children or self.history or queue.has_floors)
        self.age = math.inf
        self.floors: dict[tuple[Account, int], _Floor] = {}
        self.members: list[_QueueLine | _OwnerLine] = []
        self.heap: list[_Entry] = []

    def entry(self) -> _Entry:
        queue, front = self.queue, self.heap[0][_OWNER]
        if self.is_plain:
            return (
                self.tier,
                0,
                max(map(truediv, queue.account.used, queue.divisors)),
                self.age,
                queue.path,
                front,
            )
        used = blended(queue.account.used, self.past, self.history) if self.history else queue.account.used
        if queue.children:
            # A parent is measured on what its next container needs. Otherwise one child's hoard of a resource
            # that nobody else wants would starve its siblings of all the others.
            share = max(
                [used[column] / queue.divisors[column] for column, _ in front.heap[0][_ASK].size.amounts]
            )
        else:
            share = max(map(truediv, used, queue.divisors))
        if self.floors:
            uses = (
                f.account.used[f.column] / f.account.min[f.column] for f in self.floors.values() if f.wanting
            )
            if (lowest := min(uses, default=1.0)) < 1:
                return BELOW_MIN, lowest, share, self.age, queue.path, front
        return self.tier, 0, share, self.age, queue.path, front


class _OwnerLine:
    """One owner's work in a leaf; in a `fifo` leaf, everyone's. Its heap has requests, by `place_in_line`."""

    __slots__ = ("contests", "heap", "history", "is_suspect", "parent", "past", "past_share", "used")

    def __init__(self, leaf: _QueueLine, used: Sequence[int], is_suspect: bool) -> None:
        self.parent, self.used = leaf, used
        self.history = self.past_share = 0.0
        self.past: Sequence[float] = ()
        self.heap: list[_Entry] = []
        self.contests: list[tuple[list[_Entry], _QueueLine | _OwnerLine]] = []
        """The heaps whose order a turn of this owner's can change, from the bottom, each with who stands in it."""
        self.is_suspect = is_suspect
        """Some of its requests may stand too far ahead, or have lost their turn."""

    def remember(self, past: Sequence[float]) -> None:
        leaf = self.parent.queue
        self.history, self.past = weight_of_past(leaf), past
        self.past_share = max(map(truediv, past, leaf.divisors), default=0)

    def entry(self) -> _Entry:
        if len(self.parent.members) == 1:
            return 0, 0, 0, 0, 0, self
        priority, seniority, _, *age = self.heap[0][:5]
        used = blended(self.used, self.past, self.history) if self.history else self.used
        share = max(map(truediv, used, self.parent.queue.divisors), default=0)
        return priority, seniority, share, self.past_share, age, self


def _last_first(ask: Ask) -> tuple[int, int]:
    return ask.request.priority, -ask.request.id


def _depth(line: _QueueLine) -> int:
    return len(line.queue.lineage)


class Turns:
    """A heap per queue and owner. Only the path to the request just served changes, so a turn costs O(depth · log n).

    A cohort's requests join the line one by one, each where it stood when the round began. Shares only rise
    meanwhile, so none is late; one that is early is put back when it reaches the front.
    """

    def __init__(self, state: State, cohorts: Iterable[Cohort], holders: Mapping[Ask, float]) -> None:
        """`holders` go first at their priority, by when their holds began."""
        self._past, self._holders, self._is_stale = Past(state), holders, state.needs_refiling
        self._lines: dict[QueueState, _QueueLine] = {}
        self._owners: dict[Seat | QueueState, _OwnerLine] = {}
        self._followers: dict[Ask, tuple[Cohort, Iterator[_Entry]]] = {}
        """By the request that is in line for them: the rest of its cohort."""
        self._siblings: dict[Ask, list[Ask]] = {}
        """By a request that is in line: those of its application that wait for it to leave. The next is last."""
        self._leaders: dict[AppState, Ask] = {}
        self._dismissed: set[Cohort] = set()
        top = self._line(state.queues["root"])
        called = set(cohorts := list(cohorts))
        for cohort in cohorts:
            app = cohort.first.app
            owner = self._owner(app) or self._open(app)
            if app.config.submitted_at < owner.parent.age:
                owner.parent.age = app.config.submitted_at
            self._call_next(owner, (cohort, iter(cohort.entries)))
        for ask, since in holders.items():
            if ask.cohort in called:
                self._join(ask, _BEFORE_ANY_WAIT + since)
        while len(top.members) == 1 and isinstance(top.members[0], _QueueLine):
            top = top.members[0]
        top.parent, self._top = None, top.heap
        for key, owner in self._owners.items():
            self._enter_contests(owner, key)
        self._reorder(self._owners.values())

    def next(self) -> Ask | None:
        return self._top[0][_OWNER].heap[0][_ASK] if self._top else None

    def in_line(self) -> Iterator[Ask]:
        """With one request to stand for what is left of each cohort."""
        for owner in self._owners.values():
            yield from (entry[-1] for entry in owner.heap if not self._is_dismissed(entry[-1]))
        for siblings in self._siblings.values():
            yield from siblings

    def admit(self, asks: Iterable[Ask]) -> None:
        """Requests that had left the line."""
        self._reorder({self._join(ask, ORDINARY) for ask in asks})

    def reorder(self, asks: Collection[Ask]) -> None:
        """These have started out of turn. One that is not in line still adds to the use of queues that are."""
        queues = {queue for ask in asks for queue in ask.app.queue.lineage}
        self._reorder(self._suspect(asks), filter(None, map(self._lines.get, queues)))

    def dismiss(self, cohort: Cohort) -> None:
        """Those of it that have not come up yet get no turn. The request from `next` must be about to leave."""
        self._dismissed.add(cohort)
        if not self._is_dismissed(self._top[0][_OWNER].heap[0][_ASK]):  # so another stands in line for them
            self._suspect([cohort.first])

    def served(self, ask: Ask, leaves: bool) -> Ask | None:
        """The request from `next` has had its turn, and either stays in line or `leaves`. Returns the next."""
        app, top = ask.app, self._top
        owner = top[0][_OWNER]
        if leaves:
            self._leave(owner)
        else:
            # `place_in_line`, without fetching the records again for each container.
            priority, _, _, submitted_at, key, request_priority, request, _ = owner.heap[0]
            share = share_in_leaf(app)
            heapreplace(
                owner.heap, (priority, ORDINARY, share, submitted_at, key, request_priority, request, ask)
            )
            if ask in self._followers:
                self._call_next(owner, self._followers.pop(ask))
        if not app.sole:
            owner.is_suspect = True
            if not leaves:
                self._leaders[app] = ask
        if owner.is_suspect:
            self._settle(owner)
        if owner.heap:
            for heap, member in owner.contests:
                heapreplace(heap, member.entry())
        else:
            self._move_up(owner)
        return top[0][_OWNER].heap[0][_ASK] if top else None

    def _move_up(self, member: _QueueLine | _OwnerLine) -> None:
        while line := member.parent:
            if member.heap:
                heapreplace(line.heap, member.entry())
            else:
                heappop(line.heap)
            member = line

    def _line(self, queue: QueueState) -> _QueueLine:
        if (line := self._lines.get(queue)) is None:
            parent = self._line(queue.parent) if queue.parent else None
            line = self._lines[queue] = _QueueLine(queue, parent, self._past)
            if parent:
                parent.members.append(line)
        return line

    def _owner(self, app: AppState) -> _OwnerLine | None:
        return self._owners.get(app.seat if app.queue.by_share else app.queue)

    def _open(self, app: AppState) -> _OwnerLine:
        leaf = self._line(app.queue)
        owner = _OwnerLine(leaf, app.seat.used, self._is_stale)
        self._owners[app.seat if app.queue.by_share else app.queue] = owner
        leaf.members.append(owner)
        return owner

    def _enter_contests(self, owner: _OwnerLine, key: Seat | QueueState) -> None:
        """An owner with no rival in its leaf needs no standing there."""
        member: _QueueLine | _OwnerLine = owner.parent
        if isinstance(key, Seat) and len(owner.parent.members) > 1:
            owner.remember(self._past.of_seat(key))
            member = owner
        while line := member.parent:
            owner.contests.append((line.heap, member))
            member = line

    def _suspect(self, asks: Iterable[Ask]) -> set[_OwnerLine]:
        owners = {*filter(None, (self._owner(ask.app) for ask in asks))}
        for owner in owners:
            owner.is_suspect = True
        return owners

    def _is_dismissed(self, ask: Ask) -> bool:
        return ask in self._followers and self._followers[ask][0] in self._dismissed

    def _join(self, ask: Ask, seniority: float) -> _OwnerLine:
        owner = self._owner(ask.app)
        assert owner
        heappush(owner.heap, place_in_line(ask, seniority))
        self._want(ask, 1)
        return owner

    def _call_next(self, owner: _OwnerLine, followers: tuple[Cohort, Iterator[_Entry]]) -> None:
        cohort, entries = followers
        for entry in () if cohort in self._dismissed else entries:
            if (ask := entry[_ASK]) not in self._holders:
                heappush(owner.heap, entry)
                self._followers[ask] = followers
                if not owner.parent.is_plain:
                    self._want(ask, 1)
                return

    def _step_out(self, owner: _OwnerLine) -> Ask:
        """The request at the front."""
        ask: Ask = heappop(owner.heap)[-1]
        if ask in self._followers:
            self._call_next(owner, self._followers.pop(ask))
        return ask

    def _leave(self, owner: _OwnerLine) -> None:
        self._want(ask := self._step_out(owner), -1)
        if self._leaders.get(ask.app) is ask:
            del self._leaders[ask.app]
        if siblings := self._siblings.pop(ask, None):
            self._lead(siblings.pop(), owner, siblings)

    def _lead(self, ask: Ask, owner: _OwnerLine, siblings: list[Ask]) -> None:
        heappush(owner.heap, place_in_line(ask, ORDINARY))
        self._leaders[ask.app], self._siblings[ask] = ask, siblings

    def _settle(self, owner: _OwnerLine) -> None:
        """Until the request at the front belongs there."""
        while owner.heap:
            _, seniority, share, *_, ask = owner.heap[0]
            if self._is_dismissed(ask):
                self._leave(owner)
            elif seniority != ORDINARY or share == share_in_leaf(ask.app):
                return
            else:
                self._put_back(self._step_out(owner), owner)

    def _put_back(self, ask: Ask, owner: _OwnerLine) -> None:
        """Behind a request of its application that precedes it, if there is one, so that it moves only once."""
        leader, siblings = self._leaders.get(ask.app, ask), self._siblings.pop(ask, [])
        if _last_first(leader) <= _last_first(ask):
            self._lead(ask, owner, siblings)
        else:
            for each in (ask, *siblings):
                insort(self._siblings.setdefault(leader, []), each, key=_last_first)

    def _reorder(self, owners: Iterable[_OwnerLine], others: Iterable[_QueueLine] = ()) -> None:
        lines = set(others)
        for owner in owners:
            if owner.is_suspect:
                self._settle(owner)
            lines.add(owner.parent)
        for line in list(lines):
            while (above := line.parent) and above not in lines:
                lines.add(line := above)
        for line in sorted(lines, key=_depth, reverse=True):
            line.heap[:] = [member.entry() for member in line.members if member.heap]
            heapify(line.heap)
            if line.parent and line.age < line.parent.age:
                line.parent.age = line.age

    def _want(self, ask: Ask, change: int) -> None:
        if ask.app.queue.has_floors:
            for queue in ask.app.queue.lineage:
                for floor in floors_served(ask, queue):
                    self._lines[queue].floors.setdefault(floor, _Floor(*floor)).wanting += change
