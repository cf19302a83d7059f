"""Constraints bound to live tag counts. Every answer is a set of nodes, so no check scans containers."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field
from itertools import count as counter
from typing import TypeAlias

import numpy as np

from scheduler.language.constraints import Constraint, Count
from scheduler.language.nodesets import Integers, NodeSet
from scheduler.state.topology import Scope

_editions = counter()


class Tally:
    """Containers of some kind in each domain of a scope."""

    __slots__ = (
        "_at_least",
        "claimed",
        "counts",
        "edition",
        "feeders",
        "guards",
        "is_shadow",
        "readers",
        "scope",
        "shadow",
    )

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.counts: dict[int, int] = {}
        self.claimed: dict[int, int] = {}
        """Containers for which room is being emptied. They count toward a maximum, but meet no minimum."""
        self._at_least: dict[int, NodeSet] = {}
        self.feeders: set[int] = set()
        """The ids of the requests that add to it."""
        self.readers = 0
        self.guards: dict[Hashable, Guard] = {}
        """The maxima that a container which adds to it could break."""
        self.edition = next(_editions)
        self.shadow: Tally | None = None
        """Another that has the same feeders, and so shares these counts instead of keeping its own."""
        self.is_shadow = False

    def cast_shadow(self, other: "Tally") -> None:
        other.counts, other._at_least, other.is_shadow, self.shadow = self.counts, self._at_least, True, other

    def part_with_shadow(self) -> None:
        if other := self.shadow:
            other.counts, other._at_least, other.is_shadow, self.shadow = dict(self.counts), {}, False, None

    def revise(self) -> None:
        """Its guards have changed."""
        self.edition = next(_editions)

    @property
    def source(self) -> "Tally":
        """The tally that a container must add to, to count toward this one."""
        return self

    def fed_by(self, fed: Set["Tally"]) -> bool:
        return self in fed

    def add(self, node: int, change: int) -> None:
        """`change` is 1 or -1."""
        if self.is_shadow or (domain := self.scope.domain_of[node]) < 0:
            return
        counts = self.counts
        if count := counts.get(domain, 0) + change:
            counts[domain] = count
        else:
            del counts[domain]
        if self._at_least and (crossed := count if change > 0 else count + 1) in self._at_least:
            self._at_least[crossed] ^= self.scope.nodes(domain)

    def at_least(self, count: int) -> NodeSet:
        if count <= 0:
            return self.scope.covered
        if count not in self._at_least:
            self._at_least[count] = self.scope.nodes_of(
                [d for d, held in self.counts.items() if held >= count]
            )
        return self._at_least[count]

    def claim(self, node: int, copies: int) -> None:
        if (domain := self.scope.domain_of[node]) >= 0:
            self.claimed[domain] = self.claimed.get(domain, 0) + copies
            if not self.claimed[domain]:
                del self.claimed[domain]

    def reaching(self, count: int) -> NodeSet:
        """`at_least`, once every claim has come true."""
        nodes = self.at_least(count)
        for domain, copies in self.claimed.items():
            if self.counts.get(domain, 0) + copies >= count:
                nodes |= self.scope.nodes(domain)
        return nodes

    def count_at(self, node: int) -> int:
        return self.counts.get(self.scope.domain_of[node], 0)

    def per_domain(self) -> Integers:
        counts = np.zeros(len(self.scope.domains), np.int64)
        counts[list(self.counts)] = list(self.counts.values())
        return counts


class Others:
    """A tally less one application's part of it, which is `not-self` without a count for each application."""

    __slots__ = ("own", "scope", "source")

    def __init__(self, whole: Tally, own: Tally) -> None:
        self.source, self.own, self.scope = whole, own, whole.scope

    @property
    def feeders(self) -> set[int]:
        return self.source.feeders - self.own.feeders

    def fed_by(self, fed: Set[Tally]) -> bool:
        return self.source in fed and self.own not in fed

    def at_least(self, count: int) -> NodeSet:
        whole, own = self.source, self.own
        nodes = whole.at_least(count) & ~own.at_least(1)
        for part in set(own.counts.values()):
            nodes |= own.at_least(part) & ~own.at_least(part + 1) & whole.at_least(count + part)
        return nodes

    def reaching(self, count: int) -> NodeSet:
        nodes, whole, own = self.at_least(count), self.source, self.own
        for domain, copies in whole.claimed.items():
            if self._count(domain) + copies - own.claimed.get(domain, 0) >= count:
                nodes |= self.scope.nodes(domain)
        return nodes

    def count_at(self, node: int) -> int:
        return self._count(self.scope.domain_of[node])

    def per_domain(self) -> Integers:
        return self.source.per_domain() - self.own.per_domain()

    def _count(self, domain: int) -> int:
        return self.source.counts.get(domain, 0) - self.own.counts.get(domain, 0)


Counts: TypeAlias = Tally | Others

# Each kind of rule answers three questions:
#   admits(founding)     Where may one more container go? While founding a group, its own minimum is waived.
#   satisfied()          Where is a container that already runs content?
#   survives(node, fed)  Where may a newcomer that adds to the tallies `fed` go, and leave one on `node` content?


@dataclass(slots=True, eq=False)
class Bound:
    source: Count
    tally: Counts
    own: bool
    """The request's own containers are among those counted."""

    def admits(self, founding: bool) -> NodeSet:
        least, most = self.source.least, self.source.most
        if self.own and least:
            keeps_to_its_group = least == 1 and self.tally.at_least(1)
            least = 0 if founding and not keeps_to_its_group else max(least - 1, 1)
        if most is None:
            return self.tally.at_least(least)
        full = self.tally.reaching(most + 1)
        if least:
            return self.tally.at_least(least) & ~full
        nodes = self.tally.scope.covered ^ full
        return nodes | self._exempt if self.source.optional else nodes

    def satisfied(self) -> NodeSet:
        nodes = self.tally.at_least(self.source.least)
        return nodes if self.limit is None else nodes & ~self.tally.at_least(self.limit + 1) | self._exempt

    def survives(self, node: int, fed: Set[Tally]) -> NodeSet:
        scope, count = self.tally.scope, self.tally.count_at(node)
        if scope.domain_of[node] < 0:
            return -(self._exempt >> node & 1)
        domain = scope.nodes(scope.domain_of[node]) if self.tally.fed_by(fed) else 0
        return (domain if self._allows(count + 1) else 0) | (~domain if self._allows(count) else 0)

    @property
    def limit(self) -> int | None:
        """The most that a domain may hold: a running container is not counted toward its own maximum."""
        return None if self.source.most is None else self.source.most + self.own

    @property
    def _exempt(self) -> NodeSet:
        """The nodes without the scope's key, where they meet the rule."""
        return self.tally.scope.uncovered if self.source.optional and not self.source.least else 0

    def _allows(self, count: int) -> bool:
        return count >= self.source.least and (self.limit is None or count <= self.limit)


@dataclass(slots=True, eq=False)
class Fixed:
    source: Constraint
    nodes: NodeSet

    def admits(self, founding: bool) -> NodeSet:
        return self.nodes

    def satisfied(self) -> NodeSet:
        return self.nodes

    def survives(self, node: int, fed: Set[Tally]) -> NodeSet:
        return -(self.nodes >> node & 1)  # -1 has every bit set


@dataclass(slots=True, eq=False)
class Composite:
    source: Constraint
    parts: list["Rule"]
    either: bool

    def admits(self, founding: bool) -> NodeSet:
        return self._join([part.admits(founding) for part in self.parts])

    def satisfied(self) -> NodeSet:
        return self._join([part.satisfied() for part in self.parts])

    def survives(self, node: int, fed: Set[Tally]) -> NodeSet:
        return self._join([part.survives(node, fed) for part in self.parts])

    def _join(self, answers: list[NodeSet]) -> NodeSet:
        nodes = answers[0]
        for answer in answers[1:]:
            nodes = nodes | answer if self.either else nodes & answer
        return nodes


Rule: TypeAlias = Bound | Fixed | Composite


def bounds(rules: Sequence[Rule]) -> list[Bound]:
    """Every count in the rules, however nested."""
    nested = [bound for rule in rules if isinstance(rule, Composite) for bound in bounds(rule.parts)]
    return [rule for rule in rules if isinstance(rule, Bound)] + nested


@dataclass(slots=True, eq=False)
class Guard:
    """A hard maximum, as a newcomer meets it: `holders` counts the running containers that carry the rule."""

    rule: Bound | Composite
    holders: Counts
    order: tuple[str, int]
    """The rule's text and whose it is, so that explanations do not depend on which came first."""
    parts: dict[Tally, Tally] = field(default_factory=dict)
    """Where all applications' `NOTIN,...,not-self` share this guard: each one's count of the tag, to its holders."""

    def met_by(self, fed: Set[Tally]) -> "Guard | None":
        """As it stands for a newcomer that adds to these tallies, if it does."""
        if not self.parts:
            return (
                self
                if any(b.limit is not None and b.tally.fed_by(fed) for b in bounds([self.rule]))
                else None
            )
        own = next((self.parts[tally] for tally in fed if tally in self.parts), None)
        assert isinstance(self.holders, Tally)
        return Guard(self.rule, Others(self.holders, own or Tally(self.holders.scope)), self.order)

    def barred(self, fed: Set[Tally]) -> NodeSet:
        if isinstance(self.rule, Bound):
            return self.holders.reaching(1) & self.rule.tally.reaching(self.rule.limit or 0)
        content, barred = self.rule.satisfied(), 0
        for node in self.holders.source.counts:
            if content >> node & 1:
                barred |= ~self.rule.survives(node, fed)
        return barred & self.holders.scope.covered
