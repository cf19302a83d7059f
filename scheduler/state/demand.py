"""Applications and requests, as the engine counts them."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from scheduler.language.expressions import Expression
from scheduler.language.nodesets import NodeSet
from scheduler.snapshot import Application, Request
from scheduler.state.ledger import Size
from scheduler.state.locality import Rung
from scheduler.state.queues import Account, QueueState, charge
from scheduler.state.rules import Bound, Guard, Rule, Tally

_edition = attrgetter("edition")


@dataclass(slots=True, eq=False)
class Seat:
    """One owner's place in one leaf."""

    queue: QueueState
    owner: str
    used: list[int]
    """The leaf's own list, for as long as the leaf has had no other owner."""
    tills: list[list[int]]
    """Every sum of use that the owner's work here adds to, wherever it runs."""
    capped: list[Account]
    label_accounts: list[Account]


class Seats(dict[QueueState, dict[str, Seat]]):
    def of(self, leaf: QueueState, owner: str) -> Seat:
        seats = self.setdefault(leaf, {})
        if owner not in seats:
            accounts = list(leaf.accounts_for(owner))
            seat = seats[owner] = Seat(
                leaf,
                owner,
                leaf.account.used,
                [account.used for account in accounts],
                [account for account in accounts if account.max],
                [account for each in leaf.lineage for account in each.label_accounts],
            )
            if len(seats) == 2:
                _count_apart(next(iter(seats.values())), leaf.account.used.copy())
            if len(seats) > 1:
                _count_apart(seat, [0] * len(seat.used))
        return seats[owner]


def _count_apart(seat: Seat, used: list[int]) -> None:
    seat.used = used
    seat.tills.append(used)


@dataclass(slots=True, eq=False)
class AppState:
    config: Application
    seat: Seat
    queue: QueueState
    capped: list[Account]
    label_accounts: list[Account]
    sole: "Ask | None" = None
    """Its only request, if it has just one. Its use then follows from that one's count."""
    used: list[int] = field(default_factory=list)
    """Counted while it has several requests."""
    live: int = 0
    """Its containers and claims, and one more if it has started."""
    is_dirty: bool = False
    """It is known to be in `State.dirty`."""
    asks: dict[int, "Ask"] = field(default_factory=dict)
    together: Sequence["Ask"] = ()
    """What it waits for, while that must start together."""
    rehearsed: tuple[object, bool] | None = None
    """What that last was when it was tried on an empty cluster, and whether it started."""
    _namespaces: set[str] | None = None

    def enter(self, ask: "Ask") -> None:
        if self.sole:
            self.used = [0] * len(self.seat.used)
            charge(self.used, self.sole.size, self.sole.live)
        self.sole = None if self.asks else ask
        self.asks[ask.request.id] = ask

    def drop(self, ask: "Ask") -> None:
        del self.asks[ask.request.id]
        self.sole = next(iter(self.asks.values())) if len(self.asks) == 1 else None

    @property
    def has_limits(self) -> bool:
        return bool(self.capped or self.label_accounts)

    @property
    def is_at_application_limit(self) -> bool:
        queue = self.queue
        return (
            not self.live and queue.limits_applications and bool(queue.application_limit(self.config.owner))
        )

    @property
    def namespaces(self) -> set[str]:
        """Those in which a constraint can count its containers."""
        if self._namespaces is None:
            tags = (f"app-tag/{tag}" for tag in self.config.tags)
            self._namespaces = {"all", f"app-id/{self.config.id}", *tags}
        return self._namespaces


@dataclass(slots=True, eq=False)
class Shape:
    """Where requests that agree on size, labels, locality and launchers may run. Worked out once for all of them."""

    size: Size
    expression: Expression | None
    labelled: NodeSet
    shut_out: dict[str, NodeSet]
    """By exclusive label."""
    permitted: NodeSet
    """Labelled, not shut out, and with a launcher for its command if it has one."""
    ladder: list[Rung]
    oversize: tuple[QueueState, int] | None
    """The queue and column whose largest container it exceeds."""
    eligible: NodeSet
    """Nodes that could take it if they were empty and active."""
    open_rungs: list[Rung]
    """The ladder, cut down to nodes that are eligible and active."""


@dataclass(slots=True, eq=False)
class Crew:
    """The live containers of one shape, in one leaf and under the same limits."""

    shape: Shape
    queue: QueueState
    capped: list[Account]
    live: int = 0
    dominant: tuple[int, float] | None = None
    """One container's amount of the type of which it takes the largest share of the leaf, and the divisor."""

    def find_dominant(self) -> tuple[int, float]:
        parts = [(amount, self.queue.divisors[column]) for column, amount in self.shape.size.amounts]
        self.dominant = _largest_fraction(parts if self.queue.by_share else ())
        return self.dominant


def _largest_fraction(parts: Iterable[tuple[int, float]]) -> tuple[int, float]:
    """Compared exactly, as two that round to the same float may have multiples that do not."""
    largest, top, bottom = (0, 1.0), 0, 1
    for amount, divisor in parts:
        if divisor < math.inf:
            over, under = divisor.as_integer_ratio()
            if amount * under * bottom > top * over:
                largest, top, bottom = (amount, divisor), amount * under, over
    return largest


@dataclass(slots=True, eq=False)
class Cohort:
    """Waiting requests of one seat that a round can hardly tell apart, so that it need not visit each."""

    key: tuple[object, ...]
    uniform: bool
    """If one of them cannot start, none can."""
    kind: Hashable
    """It is the same for cohorts that find room, and may hold it, alike. None if more than their shape decides."""
    entries: list[tuple[Any, ...]] = field(default_factory=list)
    """In the order of their turns: each is a sort key, with its request at the end."""
    pending: int = 0

    @property
    def first(self) -> "Ask":
        ask: Ask = self.entries[0][-1]
        return ask

    def __iter__(self) -> Iterator["Ask"]:
        return (entry[-1] for entry in self.entries)


@dataclass(slots=True, eq=False)
class Ask:
    id: int
    request: Request
    app: AppState
    shape: Shape
    size: Size
    crew: Crew
    failed_on: NodeSet
    wanted: int = 0
    """How many containers may be live now, which is none while it is deferred."""
    pending: int = 0
    stopping: int = 0
    rungs: Sequence[Rung] = ()
    """The open rungs that it has waited long enough for."""
    may_hold: bool = False
    aged_since: float | None = None
    """When its wait began, once that is longer ago than `ageing`."""
    due: float | None = None
    """When its next wait runs out."""
    cohort: Cohort | None = None
    """While it waits, and some node could take it."""
    entry: tuple[Any, ...] = ()
    """Its own among its cohort's `entries`."""
    filed: int = 0
    """What it has added to its cohort's `pending`."""
    is_simple: bool = False
    """It is in a cohort that no count can move it from, and each of its containers only needs a node that suits it."""
    rules: Sequence[Rule] = ()
    preferences: Sequence[Rule] = ()
    own_minima: Sequence[Bound] = ()
    fed: frozenset[Tally] = frozenset()
    """Tallies that each of its containers adds to."""
    _guards: tuple[object, Sequence[Guard], Sequence[Guard]] = (None, (), ())

    @property
    def name(self) -> str:
        return f"{self.app.config.name}/{self.request.name}"

    @property
    def live(self) -> int:
        return self.wanted - self.pending

    @property
    def unstarted(self) -> int:
        """Pending, or kept back by a dependency, a later start or `max_running`."""
        return self.request.wanted - self.live

    @property
    def unit(self) -> Sequence["Ask"]:
        """The requests that start when it does."""
        return self.app.together or (self,)

    @property
    def at_once(self) -> int:
        """How many containers must start together, as far as quotas are concerned."""
        return self.pending if self.request.gang or self.app.together else 1

    @property
    def is_group(self) -> bool:
        """Whether it may need room for several containers before it can start one."""
        return bool(self.request.gang or self.own_minima or self.app.together)

    @property
    def disbanding(self) -> bool:
        """A gang that restarted while some members were still stopping would be only partly started."""
        if self.app.together:
            return any(ask.stopping for ask in self.app.asks.values())
        return self.request.gang and self.stopping > 0

    @property
    def guards(self) -> Sequence[Guard]:
        """Maxima of running containers that its tags could break."""
        return self._current_guards()[1] if self.fed else ()

    def _current_guards(self) -> tuple[object, Sequence[Guard], Sequence[Guard]]:
        """With those that its own rules do not already keep. Found on demand, as thousands may share one tag."""
        if (edition := [*map(_edition, self.fed)]) != self._guards[0]:
            found = {guard.met_by(self.fed) for tally in self.fed for guard in tally.guards.values()}
            guards = sorted(filter(None, found), key=lambda guard: guard.order)
            foreign = [g for g in guards if g.holders not in self.fed or not isinstance(g.rule, Bound)]
            self._guards = edition, guards, foreign
        return self._guards

    @contextmanager
    def on_rungs(self, rungs: Sequence[Rung]) -> Iterator[None]:
        """For a while, place it by another ladder than the one that it has waited for."""
        before, self.rungs = self.rungs, rungs
        yield
        self.rungs = before

    def allowed(self, founding: bool = False) -> NodeSet:
        """Where its constraint, and everyone else's, lets one more container go. May be negative: see `~`."""
        nodes = -1
        for rule in self.rules:
            nodes = rule.admits(founding) if nodes == -1 else nodes & rule.admits(founding)
        for guard in self._current_guards()[2] if self.fed else ():
            nodes &= ~guard.barred(self.fed)
        return nodes

    def plain_maxima(self) -> list[tuple[Tally, int]] | None:
        """Each tally with the most that it may have counted beside a newcomer, if nothing else decides `allowed`."""
        maxima = [
            (rule.tally, rule.source.most)
            for rule in self.rules
            if isinstance(rule, Bound) and isinstance(rule.tally, Tally)
            if rule.source.most is not None and not rule.source.least
        ]
        return None if len(maxima) < len(self.rules) or self._current_guards()[2] else maxima

    def within_label_quotas(self) -> NodeSet:
        nodes = -1
        for account in self.app.label_accounts:
            if account.exceeded(self.size) is not None:
                nodes &= ~account.nodes
        return nodes

    def over_quota(self, count: int) -> bool:
        """Whether a limit that does not depend on the node stops `count` more containers."""
        app = self.app
        for account in app.capped:
            if account.exceeded(self.size, count) is not None:
                return True
        return app.is_at_application_limit


Spot = tuple[Ask, int, Sequence[int], str]
"""A container that a round starts: its request, its node's index, its devices and its level of locality."""
