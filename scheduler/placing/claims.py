"""Room that is being emptied for a request, by preemption or a move, and is kept for it across rounds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from scheduler.language.nodesets import from_indexes
from scheduler.placing.holds import Holds
from scheduler.placing.placer import Placer
from scheduler.plan import Stop
from scheduler.snapshot import Container
from scheduler.state.demand import Ask, Spot

_Claimed = defaultdict[Ask, Counter[int]]
"""Copies by node index."""


def _by_request(claims: Iterable[tuple[Ask, int, int]]) -> _Claimed:
    claimed: _Claimed = defaultdict(Counter)
    for ask, node, copies in claims:
        claimed[ask][node] += copies
    return claimed


def _nodes(ask: Ask, claimed: _Claimed) -> list[int]:
    return [node for each in ask.unit if each in claimed for node in +claimed[each]]


class Claims:
    def __init__(self, placer: Placer, holds: Holds) -> None:
        self.placer, self.holds, self.state = placer, holds, placer.state
        self._leaving = sorted(self.state.records.leaving.values())
        self.stopping = [container for container in self._leaving if container.stopping]
        self._moved: list[Ask] = []

    def redeem(self) -> list[Spot]:
        """Start claimants whose room has come free, ahead of everyone. Keep the room of those still waiting."""
        state = self.state
        claims = [(ask, hold) for ask, holds in state.holds() if holds[0].claim for hold in holds]
        if not claims:
            return []
        index = state.topology.index
        claimed = _by_request((ask, index[h.node], h.copies) for ask, h in claims if h.node in index)
        hopeful = [ask for ask in claimed if any(state.ledger.fits(node, ask.size) for node in claimed[ask])]
        started = [spot for ask in hopeful for spot in self._start(ask, claimed)]
        emptying = {state.topology.index[container.node] for container in self.stopping}
        for ask, copies in claimed.items():
            together = ask.is_group and not emptying.isdisjoint(_nodes(ask, claimed))
            for node, left in (+copies).items():
                coming = node in emptying or ask.stopping or together
                if coming and ask.shape.open_rungs[-1].nodes >> node & 1:
                    self.holds.claim(ask, node, left)
        return started

    def trim(self) -> bool:
        """Give up claims for containers that have started elsewhere, or are no longer wanted. True if any were."""
        covered: defaultdict[Ask, int] = defaultdict(int)
        spare = set()
        for held in self.holds.held:
            if held.claim:
                if covered[held.ask] >= held.ask.pending + held.ask.stopping:
                    spare.add(held)
                covered[held.ask] += sum(held.copies.values())
        return bool(spare) and self.holds.drop(spare.__contains__)

    @contextmanager
    def come_true(self) -> Iterator[dict[Ask, int]]:
        """The cluster once every stop is over and every claimant runs.

        Gives how many containers a request then lacks, for each of which that is not simply its `pending`.
        """
        state = self.state
        claimed = _by_request((h.ask, *each) for h in self.holds.held if h.claim for each in h.copies.items())
        changing = {state.asks[container.request] for container in self.stopping}.union(claimed)
        lacking = {
            ask: 0 if ask.disbanding else ask.pending - claimed.get(ask, Counter()).total()
            for each in changing
            for ask in (each.app.asks.values() if each.app.config.gang else [each])
        }
        with self.holds.lifted():
            self._count_stopping(-1)
            started = [spot for ask in list(claimed) for spot in self._start(ask, claimed)]
            yield lacking
            self.placer.undo(started)
            self._count_stopping(1)

    def moves(self, offenders: Collection[int]) -> Iterator[Stop]:
        """Stop each container that an operator wants moved, if there is a legal place for it, and claim that."""
        state, taken = self.state, []
        for container in self._leaving:
            is_wanted = not container.stopping and (container.id in offenders or not container.move_mends)
            if is_wanted and (spots := self._elsewhere(container)):
                taken.append((container, spots))
                reason = f"Moved to {state.topology.nodes[spots[0][1]].name} at an operator's request."
                yield Stop(container.id, container.request, reason, move=True)
        for container, spots in taken:
            self.placer.undo(spots)
            state.add(*state.locate(container))
            self._moved.append(ask := state.asks[container.request])
            ask.stopping += 1
        for _, spots in taken:
            self.holds.claim(spots[0][0], spots[0][1], 1)

    def close(self) -> None:
        """A move counts as stopping only within the round, until the caller has carried it out."""
        for ask in self._moved:
            ask.stopping -= 1

    def _start(self, ask: Ask, claimed: _Claimed) -> list[Spot]:
        """Start what fits of a claim, and take that off it. A claimant has no locality wait to sit out."""
        started: list[Spot] = []
        nodes = from_indexes(_nodes(ask, claimed))
        with ask.on_rungs(ask.shape.open_rungs):
            while ask.pending > 0 and +claimed[ask] and (spots := self.placer.place(ask, nodes)):
                started += spots
                for each, node, _, _ in spots:
                    claimed.get(each, Counter())[node] -= 1
                if not ask.own_minima:
                    nodes = from_indexes(_nodes(ask, claimed))
        return started

    def _count_stopping(self, times: int) -> None:
        for container in self.stopping:
            ask, node, devices = self.state.locate(container)
            self.state.add(ask, node, devices, times)
            ask.stopping += times

    def _elsewhere(self, container: Container) -> list[Spot]:
        """Take the container off its node and start one on another; or change nothing."""
        ask, node, devices = self.state.locate(container)
        if not ask.wanted:
            return []
        self.state.remove(ask, node, devices)
        others, ask.pending = ask.pending - 1, 1
        with ask.on_rungs(ask.shape.open_rungs):
            spots = self.placer.place(ask, self.state.topology.everything ^ 1 << node)
        ask.pending += others
        if not spots:
            self.state.add(ask, node, devices)
        return spots
