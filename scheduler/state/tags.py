"""Connects each request to the tag counts that it reads, adds to, and could push past another's maximum."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack
from typing import Any

from scheduler.language.constraints import (
    NODE,
    Attribute,
    Constraint,
    Count,
    Or,
    clauses,
    is_counted,
    is_selector,
    parse_constraint,
    unparse,
)
from scheduler.language.labels import union
from scheduler.state.demand import AppState, Ask
from scheduler.state.rules import Bound, Composite, Fixed, Guard, Others, Rule, Tally, bounds
from scheduler.state.selectors import Selectors, anchors
from scheduler.state.topology import Topology


class Tags:
    """A tally exists while some rule reads it."""

    def __init__(
        self, topology: Topology, nodes_of: Callable[[Ask], list[int]], on_change: Callable[[AppState], None]
    ) -> None:
        self._topology, self._nodes_of, self._on_change = topology, nodes_of, on_change
        self._tallies: defaultdict[str, dict[str, dict[str, Tally]]] = defaultdict(dict)
        """By tag, namespace and scope."""
        self._tagged: defaultdict[str, dict[int, set[Ask]]] = defaultdict(dict)
        """By tag and application. A selector that is in use stands here as one more tag of all who meet it."""
        self._selectors = Selectors()
        self._undo: dict[Ask, ExitStack] = {}
        self._is_counting = False

    def start_counting(self) -> None:
        """From now on, a new tally takes in the containers that there are."""
        self._is_counting = True

    def connect(self, ask: Ask) -> None:
        """It has no containers counted yet."""
        request, self._undo[ask] = ask.request, ExitStack()
        for tag in (*request.tags, *self._selectors.met_by(request.tags)):
            self._tagged[tag].setdefault(request.application, set()).add(ask)
            by_namespace = self._tallies.get(tag, {})
            # Either may be in the thousands, so only the shorter is walked.
            few, many = sorted((by_namespace.keys(), ask.app.namespaces), key=len)
            for namespace in (name for name in few if name in many):
                for tally in by_namespace[namespace].values():
                    self._feed(ask, tally)
        ask.rules = [self._bind(part, ask) for part in clauses(parse_constraint(request.constraint))]
        ask.preferences = [self._bind(part, ask) for part in clauses(parse_constraint(request.prefer))]
        ask.own_minima = [bound for bound in bounds(ask.rules) if bound.own and bound.source.least]
        for position, rule in enumerate(ask.rules):
            self._guard(rule, ask, position)
        for tally in ask.fed:
            if tally.shadow and tally.shadow not in ask.fed:
                tally.part_with_shadow()

    def disconnect(self, ask: Ask) -> None:
        """Its containers have been counted out."""
        if ask not in self._undo:
            return
        application = ask.request.application
        for tag in {*ask.request.tags, *self._selectors.met_by(ask.request.tags)}:
            self._tagged[tag][application].remove(ask)
            _prune(self._tagged, tag, application)
        self._undo.pop(ask).close()
        for tally in ask.fed:
            tally.feeders.remove(ask.request.id)

    def _feed(self, ask: Ask, tally: Tally) -> None:
        ask.fed |= {tally}
        tally.feeders.add(ask.request.id)

    def _bind(self, constraint: Constraint, ask: Ask) -> Rule:
        if isinstance(constraint, Count):
            return self._bound(constraint, ask)
        if isinstance(constraint, Attribute):
            labels = (f"{key}={value}" for key in constraint.keys for value in constraint.values)
            nodes = union(map(self._topology.labels.carrying, labels))
            return Fixed(constraint, nodes if constraint.equal else self._topology.everything ^ nodes)
        parts = [self._bind(part, ask) for part in constraint.parts]
        return Composite(constraint, parts, isinstance(constraint, Or))

    def _bound(self, count: Count, ask: Ask) -> Bound:
        own = f"app-id/{ask.request.application}"
        if count.namespace == "not-self":
            return Bound(count, Others(self._read(count, "all", ask), self._read(count, own, ask)), own=False)
        tally = self._read(count, own if count.namespace == "self" else count.namespace, ask)
        return Bound(count, tally, own=tally in ask.fed)

    def _read(self, count: Count, namespace: str, reader: Ask) -> Tally:
        if is_selector(count.tag) and count.tag not in self._tallies:
            self._begin_selecting(count.tag)
        by_scope = self._tallies[count.tag].setdefault(namespace, {})
        if (tally := by_scope.get(count.scope)) is None:
            tally = by_scope[count.scope] = Tally(self._topology.scope(count.scope))
            for ask in self._carriers(count.tag, namespace):
                self._feed(ask, tally)
                self._on_change(ask.app)
                for node in self._nodes_of(ask) if self._is_counting else ():
                    tally.add(node, 1)
        tally.readers += 1
        self._undo[reader].callback(self._stop_reading, count, namespace)
        return tally

    def _stop_reading(self, count: Count, namespace: str) -> None:
        by_scope = self._tallies[count.tag][namespace]
        tally = by_scope[count.scope]
        tally.readers -= 1
        if not tally.readers:
            for ask in self._carriers(count.tag, namespace):
                ask.fed -= {tally}
                self._on_change(ask.app)
            del by_scope[count.scope]
            _prune(self._tallies, count.tag, namespace)
            if is_selector(count.tag) and count.tag not in self._tallies:
                self._selectors.remove(count.tag)
                self._tagged.pop(count.tag, None)

    def _begin_selecting(self, selector: str) -> None:
        self._selectors.add(selector)
        tags = anchors(selector)
        for ask in {ask for tag in tags for ask in self._carriers(tag, "all")} if tags else self._undo:
            if is_counted(selector, ask.request.tags):
                self._tagged[selector].setdefault(ask.request.application, set()).add(ask)

    def _carriers(self, tag: str, namespace: str) -> Iterator[Ask]:
        by_application, (kind, _, name) = self._tagged.get(tag, {}), namespace.partition("/")
        if kind == "app-id":
            return iter(by_application.get(int(name), ()))
        asks = (ask for each in by_application.values() for ask in each)
        return (ask for ask in asks if kind == "all" or namespace in ask.app.namespaces)

    def _guard(self, rule: Rule, ask: Ask, position: int) -> None:
        """Make the rule's maxima hold against newcomers. Requests with the same plain maximum share one guard."""
        maxima = [bound for bound in bounds([rule]) if bound.limit is not None]
        if not maxima or isinstance(rule, Fixed):
            return
        text, tally = unparse(rule.source), maxima[0].tally
        if isinstance(rule, Composite):
            guard = Guard(rule, Tally(self._topology.scope(NODE)), (text, ask.request.id))
            self._post(ask, {bound.tally.source for bound in maxima}, (ask.request.id, position), guard)
        elif isinstance(tally, Tally):
            guard = Guard(rule, Tally(tally.scope), (text, -rule.own))
            is_new = self._post(ask, {tally}, (text, rule.own), guard) is guard
            if is_new and tally.feeders == {ask.request.id} and not tally.shadow:
                tally.cast_shadow(guard.holders.source)  # as when replicas only keep apart from each other
        elif rule.limit:
            guard = Guard(rule, Tally(tally.scope), (text, ask.request.application))
            self._post(ask, {tally.source}, guard.order, guard)
        else:
            shared = Guard(Bound(rule.source, tally.source, own=False), Tally(tally.scope), (text, 0))
            parts = self._post(ask, {tally.source}, text, shared).parts
            self._feed(ask, parts.setdefault(tally.own, Tally(tally.scope)))
            self._undo[ask].callback(_leave_part, parts, tally.own, ask)
            tally.own.revise()

    def _post(self, ask: Ask, tallies: set[Tally], key: Hashable, new: Guard) -> Guard:
        """Returns the guard that stands under this key, of which the request is now a holder."""
        for tally in tallies:
            if (guard := tally.guards.setdefault(key, new)) is new:
                tally.revise()
            self._undo[ask].callback(_leave_guard, tally, key, ask)
        self._feed(ask, guard.holders.source)
        return guard


def _leave_guard(tally: Tally, key: Hashable, ask: Ask) -> None:
    if key in tally.guards and tally.guards[key].holders.feeders == {ask.request.id}:
        del tally.guards[key]
        tally.revise()


def _leave_part(parts: dict[Tally, Tally], own: Tally, ask: Ask) -> None:
    if own in parts and parts[own].feeders == {ask.request.id}:
        del parts[own]
        own.revise()


def _prune(index: dict[str, Any], tag: str, key: object) -> None:
    if not index[tag][key]:
        del index[tag][key]
    if not index[tag]:
        del index[tag]
