"""Room that is being emptied for a request, by preemption or a move, and is kept for it across rounds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from scheduler._demand import Ask
from scheduler._holds import Holds
from scheduler._placer import Placer, Spot
from scheduler.nodesets import from_indexes
from scheduler.plan import Stop
from scheduler.snapshot import Container


class Claims:
    def __init__(self, placer: Placer, holds: Holds) -> None:
        self.placer, self.holds, self.state = placer, holds, placer.state
        self.stopping = [container for container in self.state.snapshot.containers if container.stopping]

    def redeem(self) -> Iterator[tuple[Ask, list[Spot]]]:
        """Start claimants whose room has come free, ahead of everyone. Keep the room of those still waiting."""
        state = self.state
        claimed: defaultdict[Ask, dict[int, int]] = defaultdict(dict)
        for hold in state.snapshot.holds:
            if hold.claim and (ask := state.asks.get(hold.request)):
                claimed[ask][state.topology.index[hold.node]] = hold.copies
        for ask, copies in claimed.items():
            nodes = from_indexes(list(copies))
            while ask.pending > 0 and any(copies.values()) and (spots := self.placer.place(ask, nodes)):
                yield ask, spots
                for node, _, _ in spots:
                    copies[node] = max(copies[node] - 1, 0)
                if not ask.own_minima:
                    nodes = from_indexes([node for node, left in copies.items() if left])
        emptying = {state.topology.index[container.node] for container in self.stopping}
        leaving = {state.asks[container.request] for container in self.stopping}
        for ask, copies in claimed.items():
            together = ask.request.gang or ask.own_minima
            for node, left in copies.items():
                coming = node in emptying or ask in leaving or (together and not emptying.isdisjoint(copies))
                if left and coming and ask.shape.open_rungs[-1].nodes >> node & 1:
                    self.holds.keep(ask, node, left, claim=True)

    def trim(self) -> None:
        """Give up claims for containers that have started elsewhere, or are no longer wanted."""
        wanted = Counter(self.state.asks[container.request] for container in self.stopping)
        spare = []
        for held in self.holds.held:
            if held.claim:
                if wanted[held.ask] + held.ask.pending <= 0:
                    spare.append(held)
                wanted[held.ask] -= held.copies
        self.holds.drop(spare)

    @contextmanager
    def come_true(self) -> Iterator[dict[Ask, int]]:
        """The cluster once every stop is over and every claimant runs, with how many each request then lacks."""
        state = self.state
        lacking = {ask: ask.pending for ask in state.waiting()}
        with self.holds.lifted(list(self.holds.held)):
            for container in self.stopping:
                state.remove(*state.locate(container))
            started = []
            claimed: defaultdict[Ask, Counter[int]] = defaultdict(Counter)
            for held in self.holds.held:
                if held.claim:
                    claimed[held.ask][held.room.node] += held.copies
            for ask, copies in claimed.items():
                lacking[ask] = lacking.get(ask, 0) - copies.total()
                while (
                    copies
                    and ask.pending > 0
                    and (spots := self.placer.place(ask, from_indexes(list(copies))))
                ):
                    started.append((ask, spots))
                    copies -= Counter(node for node, _, _ in spots)
            yield {ask: count for ask, count in lacking.items() if count > 0 and state.could_ever_fit(ask)}
            for ask, spots in started:
                self.placer.undo(ask, spots)
            for container in self.stopping:
                state.add(*state.locate(container))

    def moves(self) -> Iterator[Stop]:
        """Stop each container that an operator wants moved, if there is a legal place for it, and claim that."""
        state, taken = self.state, []
        for container in state.snapshot.containers:
            if container.moving and not container.stopping and (spots := self._elsewhere(container)):
                ask, (node, _, _) = state.asks[container.request], spots[0]
                taken.append((container, spots))
                reason = f"Moved to {state.topology.nodes[node].name} at an operator's request."
                yield Stop(container.id, container.request, reason, move=True)
        for container, spots in taken:
            ask = state.asks[container.request]
            self.placer.undo(ask, spots)
            state.add(*state.locate(container))
            self.holds.keep(ask, spots[0][0], 1, claim=True)

    def _elsewhere(self, container: Container) -> list[Spot]:
        """Take the container off its node and start one on another; or change nothing."""
        ask, node, devices = self.state.locate(container)
        self.state.remove(ask, node, devices)
        others, rungs = ask.pending - 1, ask.rungs
        ask.pending, ask.rungs = 1, ask.shape.open_rungs
        spots = self.placer.place(ask, self.state.topology.everything ^ 1 << node)
        ask.pending, ask.rungs = ask.pending + others, rungs
        if not spots:
            self.state.add(ask, node, devices)
        return spots
