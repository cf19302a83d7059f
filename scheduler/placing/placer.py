"""Starts the next container of a request, or the group that must start together."""

from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np

from scheduler.fairness.turns import Turns
from scheduler.language.constraints import NODE
from scheduler.language.nodesets import NodeSet, to_mask
from scheduler.placing.gpu_pack import GpuPack
from scheduler.placing.ranking import Ranking, Shortlists, Spread
from scheduler.placing.room import room_by_domain
from scheduler.state.cluster import State
from scheduler.state.demand import Ask, Spot
from scheduler.state.locality import level_of
from scheduler.state.rules import Bound, Tally

ANYWHERE: NodeSet = -1
_POLICIES = {"pack": Ranking, "spread": Spread, "gpu_pack": GpuPack}
_DOMAINS_TRIED = 64


class Placer:
    def __init__(self, state: State) -> None:
        self.state, self.ledger = state, state.ledger
        self.ranking = _POLICIES[state.settings.placement](state)
        self._shortlists = Shortlists(self.ranking)
        self._plain_maxima = dict[Ask, list[tuple[Tally, int]] | None]()

    def place(self, ask: Ask, within: NodeSet = ANYWHERE) -> list[Spot]:
        """Changes the state and says how, or changes nothing and returns nothing."""
        if ask.app.together:
            return self._together(ask.app.together, within)
        if self.state.calendar.entries:
            within &= ~self.state.calendar.barred(ask, self.state.now)
        if not (ask.request.gang or ask.own_minima):
            return self._one(ask, within)
        return self._group(ask, within, self._gang if ask.request.gang else self._next)

    def place_simple(self, turns: Turns, holders: Container[Ask], most: int) -> Ask | None:
        """`place`, turn after turn, with only the checks that simple requests need. They join `State.planned`.

        Returns whose turn it then is: the first that holds room, finds none or is not simple.
        """
        shortlists, add, started = self._shortlists, self.state.add, self.state.planned
        ask = turns.next()
        for _ in range(most):
            if not (ask and ask.is_simple and ask.pending > 0) or ask in holders:
                break
            level, nodes, _ = ask.rungs[0]
            if (node := shortlists[ask.shape, level](nodes)) is None:
                break
            is_barred = (ask.rules or ask.fed) and not self._is_allowed(ask, node)
            if is_barred and (node := self._best_for(ask, nodes & ask.allowed())) is None:
                break
            devices = self.ranking.devices(node, ask.size) if ask.size.device_count else ()
            add(ask, node, devices)
            started.append((ask, node, devices, level))
            ask = turns.served(ask, ask.pending <= 0)
        return ask

    def place_from(self, ask: Ask, first: NodeSet, within: NodeSet) -> list[Spot]:
        """As `place`, with each container on one of `first` as long as any will do."""
        if not ask.rungs[-1].nodes & first or not self.has_room(ask, ask.rungs[-1].nodes & within):
            return []
        failed_on, ask.failed_on = ask.failed_on, ask.failed_on | ~first
        spots = self.place(ask, within)
        ask.failed_on = failed_on
        return spots

    def has_room(self, ask: Ask, nodes: NodeSet) -> bool:
        """A quick test that a request must pass to start on these nodes."""
        nodes &= self.ledger.fitting(ask.size)
        if not nodes or not ask.request.gang or nodes.bit_count() >= ask.pending:
            return bool(nodes)
        return self.ledger.count_slots(ask.size, nodes) >= ask.pending

    def undo(self, spots: Sequence[Spot]) -> None:
        for ask, node, devices, _ in spots:
            self.state.remove(ask, node, devices)

    def _group(self, ask: Ask, within: NodeSet, start: Callable[[Ask, NodeSet], list[Spot]]) -> list[Spot]:
        if within & ask.failed_on and (spots := start(ask, within & ~ask.failed_on)):
            return spots
        return start(ask, within)

    def _together(self, asks: Sequence[Ask], within: NodeSet) -> list[Spot]:
        """The hardest to place go first. One that fails is tried again, as it may need another's tag."""
        spots: list[Spot] = []
        left = sorted((ask for ask in asks if ask.pending > 0), key=self._ease)
        while left:
            failed = []
            for ask in left:
                with ask.on_rungs(ask.shape.open_rungs):
                    open_to_it = within & ~self.state.calendar.barred(ask, self.state.now)
                    spots += self._group(ask, open_to_it, self._gang)
                if ask.pending > 0:
                    failed.append(ask)
                    if not (ask.rules or ask.guards):
                        failed = left
                        break
            if len(failed) == len(left):
                self.undo(spots)
                return []
            left = failed
        return spots

    def _ease(self, ask: Ask) -> tuple[int, float]:
        total = self.ledger.total(self.state.topology.everything)
        largest = max((amount / (total[column] or 1) for column, amount in ask.size.amounts), default=0)
        return ask.shape.eligible.bit_count(), -largest

    def _next(self, ask: Ask, within: NodeSet) -> list[Spot]:
        return self._mend(ask, within) or self._one(ask, within) or self._found(ask, within)

    def _one(self, ask: Ask, within: NodeSet, founding: bool = False) -> list[Spot]:
        if within & ask.failed_on and (spots := self._one(ask, within & ~ask.failed_on, founding)):
            return spots
        app = ask.app
        if (app.capped or not app.live) and ask.over_quota(1):
            return []
        shares_a_shortlist = within == ANYWHERE and not ask.preferences
        if ask.rules or ask.fed:
            within = ask.allowed(founding) if within == ANYWHERE else within & ask.allowed(founding)
        if app.label_accounts:
            within &= ask.within_label_quotas()
        for level, nodes, _ in ask.rungs:
            # The best node for the shape usually suits this request too, which spares it a list of its own.
            node = self._shortlists[ask.shape, level](nodes) if shares_a_shortlist else None
            if not shares_a_shortlist or (within != ANYWHERE and node is not None and not within >> node & 1):
                node = self._best_for(ask, self._preferred(ask, nodes & within))
            if node is not None:
                devices = self.ranking.devices(node, ask.size) if ask.size.device_count else ()
                self.state.add(ask, node, devices)
                return [(ask, node, devices, level)]
        return []

    def _is_allowed(self, ask: Ask, node: int) -> bool:
        """Whether the node is in `ask.allowed()`. Under plain maxima, the counts alone can say yes."""
        if ask not in self._plain_maxima:
            self._plain_maxima[ask] = ask.plain_maxima()
        if (maxima := self._plain_maxima[ask]) is not None:
            for tally, most in maxima:
                domain = tally.scope.domain_of[node]
                if domain < 0 or tally.claimed or tally.counts.get(domain, 0) > most:
                    break
            else:
                return True
        return bool(ask.allowed() >> node & 1)

    def _preferred(self, ask: Ask, nodes: NodeSet) -> NodeSet:
        """Each clause of `prefer` in turn narrows the choice, unless it would leave none."""
        if ask.preferences:
            nodes &= self.ledger.fitting(ask.size)
            for preference in ask.preferences:
                nodes = nodes & preference.admits(False) or nodes
        return nodes

    def _best_for(self, ask: Ask, nodes: NodeSet) -> int | None:
        if nodes.bit_count() != 1:
            return self._shortlists[ask.shape, (ask, bool(nodes & ask.failed_on))](nodes)
        only = nodes.bit_length() - 1
        return only if self.ledger.fits(only, ask.size) else None

    def _mend(self, ask: Ask, within: NodeSet) -> list[Spot]:
        """Bring a group that has lost members back to its minimum."""
        short = 0
        for bound in ask.own_minima:
            short |= bound.tally.at_least(1) & ~bound.tally.at_least(bound.source.least)
        return self._found(ask, within & short) if short else []

    def _found(self, ask: Ask, within: NodeSet) -> list[Spot]:
        """Start the first k together, in the domain with room for the most of the rest."""
        for rung in ask.rungs:
            for bound in ask.own_minima:
                for domain in self._domains(ask, bound, rung.nodes & within):
                    if spots := self._grow(ask, domain & within, within):
                        return spots
        return []

    def _domains(self, ask: Ask, bound: Bound, nodes: NodeSet) -> Iterator[NodeSet]:
        scope = bound.tally.scope
        nodes &= ask.allowed(founding=True) & ask.within_label_quotas() & self.ledger.fitting(ask.size)
        if not nodes:
            return
        slots = self.ledger.slots(ask.size, nodes)
        room = np.minimum(room_by_domain(ask, slots, scope), ask.pending)
        best_rank = np.full(len(room) + 1, np.iinfo(np.int64).max)
        np.minimum.at(best_rank, scope.array[slots > 0], self.ranking.ranks(ask.shape)[slots > 0])
        enough = np.flatnonzero(room >= np.maximum(bound.source.least - bound.tally.per_domain(), 1))
        preferred = scope.sum(to_mask(self._preferred(ask, nodes), len(slots)).astype(np.int64)) > 0
        order = np.lexsort((best_rank[enough], ~preferred[enough], -room[enough]))
        for domain in enough[order][:_DOMAINS_TRIED].tolist():
            yield scope.nodes(domain) & nodes

    def _grow(self, ask: Ask, first: NodeSet, within: NodeSet) -> list[Spot]:
        """Start one container in `first`, then more beside it until each is content."""
        spots: list[Spot] = []
        beside = first
        while ask.pending > 0 and (spot := self._one(ask, beside, founding=True)):
            spots += spot
            if (lacking := self._lacking(ask, spots)) is None:
                return spots
            beside = lacking & within
        self.undo(spots)
        return []

    def _lacking(self, ask: Ask, spots: list[Spot]) -> NodeSet | None:
        """Where one more container would help a member that is short of its minimum; None if none is."""
        content = ANYWHERE
        for rule in ask.rules:
            content &= rule.satisfied()
        node = next((node for _, node, _, _ in spots if not content >> node & 1), None)
        if node is None:
            return None
        nodes = ANYWHERE
        for bound in ask.own_minima:
            scope = bound.tally.scope
            if scope.domain_of[node] >= 0 and bound.tally.count_at(node) < bound.source.least:
                nodes &= scope.nodes(scope.domain_of[node])
        return 0 if nodes == ANYWHERE else nodes

    def _gang(self, ask: Ask, within: NodeSet) -> list[Spot]:
        nodes = ask.rungs[-1].nodes & within & ask.within_label_quotas() & self.ledger.fitting(ask.size)
        if not nodes or ask.disbanding or ask.over_quota(ask.pending):
            return []
        if nodes.bit_count() < ask.pending and self.ledger.count_slots(ask.size, nodes) < ask.pending:
            return []
        if ask.fed or ask.app.label_accounts:
            room = room_by_domain(ask, self.ledger.slots(ask.size, nodes), self.state.topology.scope(NODE))
            if room.sum() < ask.pending:
                return []
        spots = self._whole(ask, within)
        if not spots and ask.own_minima and len(ladder := ask.rungs) > 1:
            # A group begun on a preferred host may have no room to grow there.
            with ask.on_rungs(ladder[-1:]):
                spots = self._whole(ask, within)
            spots = [(ask, node, devices, level_of(ladder, node)) for _, node, devices, _ in spots]
        return spots

    def _whole(self, ask: Ask, within: NodeSet) -> list[Spot]:
        spots, groups = self._fill(ask, within, groups_first=0)
        if not spots and groups:
            # Filling each group in turn left fewer than k over. One more group, started early, shares them out.
            spots, _ = self._fill(ask, within, groups_first=groups + 1)
        if not spots and any(bound.tally.at_least(1) for bound in ask.own_minima if bound.source.least > 1):
            # Joining containers that already run left fewer than k over. A group of its own may take them all.
            spots, _ = self._fill(ask, within, groups_first=1)
        return spots

    def _fill(self, ask: Ask, within: NodeSet, groups_first: int) -> tuple[list[Spot], int]:
        """All that is pending or nothing, and how many groups were started on the way."""
        spots: list[Spot] = []
        groups = 0
        while ask.pending > 0:
            if groups < groups_first:
                empty = within
                for bound in ask.own_minima:
                    empty &= ~bound.tally.at_least(1) if bound.source.least > 1 else ANYWHERE
                step = self._found(ask, empty)
            else:
                step = self._next(ask, within)
            if not step:
                self.undo(spots)
                return [], groups
            spots += step
            groups += len(step) > 1
        return spots, groups
