"""Taking room from leaves above their fair share, for leaves below their due."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from scheduler._demand import Ask
from scheduler._fair_share import fair_shares
from scheduler._placer import ANYWHERE, Placer, Spot
from scheduler._queues import QueueState
from scheduler._turns import Turns, floors_served
from scheduler.nodesets import NodeSet, from_indexes, members
from scheduler.plan import Stop
from scheduler.snapshot import Container

MOST_VICTIMS = 1000
_NODES_COMPARED = 8
_TRIALS = 20_000
_MARGIN = 1e-6


@dataclass(slots=True, eq=False)
class _Victim:
    """One container, or all of a gang."""

    ask: Ask
    containers: list[Container]

    @property
    def order(self) -> tuple[int, int, int]:
        """Lowest priority first, then youngest."""
        return self.ask.app.config.priority, self.ask.request.priority, -self.containers[-1].id


class Preemption:
    """Works on the cluster as it will be once everything that is stopping has stopped, and leaves it as found."""

    def __init__(self, placer: Placer, waiting: dict[Ask, int]) -> None:
        self.placer, self.state = placer, placer.state
        self.waiting = waiting
        """How many containers each request lacks beyond those for which it has a claim."""
        self.shares = fair_shares(self.state)
        self.stops: list[Stop] = []
        self.claims: Counter[tuple[Ask, int]] = Counter()
        self._taken: set[_Victim] = set()
        self._started: list[tuple[Ask, list[Spot]]] = []
        self._trials = _TRIALS

    def starved(self) -> set[QueueState]:
        return {ask.app.queue for ask in self.waiting if self._below_min(ask) or self._below_fair_share(ask)}

    def run(self, takers: set[QueueState]) -> None:
        """Serve these leaves in fairness order, then undo it all: the caller acts on `stops` and `claims`."""
        turns = Turns(self.state, [ask for ask in self.waiting if ask.app.queue in takers])
        hopeless: set[object] = set()
        while (ask := turns.next()) and len(self.stops) < MOST_VICTIMS and self._trials > 0:
            like = (
                ask
                if ask.rules or ask.guards or ask.request.gang
                else (ask.shape, *ask.app.accounts, len(ask.rungs))
            )
            due = like not in hopeless and (self._below_min(ask) or self._below_fair_share(ask))
            spots = self._take(ask) if due else []
            if due and not spots:
                hopeless.add(like)
            self.waiting[ask] -= len(spots)
            turns.served(ask, leaves=not spots or self.waiting[ask] <= 0)
        for ask, spots in self._started:
            self.placer.undo(ask, spots)
        for victim in self._taken:
            self._restore(victim)

    def standing(self, leaf: QueueState) -> float:
        pairs = zip(leaf.account.used, self.shares[leaf.path], strict=True)
        return max((used / share if share else math.inf for used, share in pairs if used), default=0.0)

    def _below_min(self, ask: Ask) -> bool:
        return any(account.used[c] < account.min[c] for account, c in floors_served(ask, ask.app.queue))

    def _below_fair_share(self, ask: Ask) -> bool:
        leaf = ask.app.queue
        share = self.shares[leaf.path]
        return any(leaf.account.used[c] < share[c] * (1 - _MARGIN) for c, _ in ask.size.amounts)

    def _take(self, ask: Ask) -> list[Spot]:
        stood, below_min = self.standing(ask.app.queue), self._below_min(ask)
        bar = -math.inf if below_min else stood * (1 + _MARGIN)
        victims: list[_Victim] = []
        if not (spots := self.placer.place(ask)):
            victims, within = self._cheapest(ask, bar)
            for victim in victims:
                self._explain(victim, ask, stood, below_min)
                self._evict(victim)
            self._taken.update(victims)
            spots = self.placer.place(ask, within) if victims else []
        self._started.append((ask, spots))
        self.claims.update((ask, node) for node, _, _ in spots)
        return spots

    def _cheapest(self, ask: Ask, bar: float) -> tuple[list[_Victim], NodeSet]:
        nodes = self._hunting_ground(ask)
        if ask.request.gang or ask.own_minima:
            everyone = dict.fromkeys(victim for node in nodes for victim in self._victims_on[node])
            return self._needed(ask, list(everyone), ANYWHERE, bar), ANYWHERE
        options = []
        for node in nodes:
            if victims := self._needed(ask, self._victims_on[node], 1 << node, bar):
                options.append((victims, 1 << node))
            if len(options) == _NODES_COMPARED or self._trials <= 0:
                break
        return min(options, key=lambda option: _cost(option[0]), default=([], 0))

    def _hunting_ground(self, ask: Ask) -> list[int]:
        """Nodes that the taker may use and that host a possible victim, the most expendable first."""
        rich = {
            leaf for leaf in self._nodes_of if leaf is not ask.app.queue and self.standing(leaf) > 1 + _MARGIN
        }
        nodes = 0
        for leaf in rich:
            nodes |= self._nodes_of[leaf] & ask.rungs[-1].nodes
        first = (
            (
                next(
                    (
                        v.order
                        for v in self._victims_on[n]
                        if v.ask.app.queue in rich and v not in self._taken
                    ),
                    None,
                ),
                n,
            )
            for n in members(nodes)
        )
        return [node for _, node in sorted((order, node) for order, node in first if order)]

    def _needed(self, ask: Ask, candidates: list[_Victim], within: NodeSet, bar: float) -> list[_Victim]:
        """Evict in order until the taker can start, then spare all whom it turns out not to need."""
        evicted: list[_Victim] = []
        enough = False
        for victim in self._that_would_help(ask, candidates):
            if self._evict_if_permitted(victim, ask, bar):
                evicted.append(victim)
                if (enough := self._could_start(ask, within)) or len(evicted) == MOST_VICTIMS:
                    break
        needed = []
        for victim in reversed(evicted):
            self._restore(victim)
            if enough and not self._could_start(ask, within):
                self._evict(victim)
                needed.append(victim)
        for victim in needed:
            self._restore(victim)
        return needed[::-1]

    def _that_would_help(self, ask: Ask, candidates: list[_Victim]) -> Iterator[_Victim]:
        """A leaf can spare only so much: spend that on victims that free something which the taker lacks."""
        free, index = self.state.ledger.free, self.state.topology.index
        copies = ask.pending if ask.request.gang or ask.own_minima else 1
        for victim in candidates:
            if victim in self._taken or victim.ask.app.queue is ask.app.queue:
                continue
            nodes = [index[container.node] for container in victim.containers]
            frees = {column for column, _ in victim.ask.size.needs}
            lacks = {c for node in nodes for c, amount in ask.size.needs if free[node][c] < amount * copies}
            on_devices = victim.ask.size.device_count and max(lacks, default=0) >= len(
                self.state.ledger.kinds
            )
            if not lacks or lacks & frees or on_devices:
                yield victim

    def _evict_if_permitted(self, victim: _Victim, taker: Ask, bar: float) -> bool:
        leaf = victim.ask.app.queue
        if self.standing(leaf) <= 1 + _MARGIN:
            return False
        guarded = [queue for queue in leaf.lineage if queue not in taker.app.queue.lineage]
        floors = [(a, c, a.used[c]) for q in guarded for a in (q.account, *q.label_accounts) for c in a.min]
        self._evict(victim)
        keeps_its_min = all(account.used[c] >= min(before, account.min[c]) for account, c, before in floors)
        if keeps_its_min and self.standing(leaf) > bar:
            return True
        self._restore(victim)
        return False

    def _could_start(self, ask: Ask, within: NodeSet) -> bool:
        self._trials -= 1
        spots = self.placer.place(ask, within)
        self.placer.undo(ask, spots)
        return bool(spots)

    def _evict(self, victim: _Victim) -> None:
        for container in victim.containers:
            self.state.remove(*self.state.locate(container))

    def _restore(self, victim: _Victim) -> None:
        for container in victim.containers:
            self.state.add(*self.state.locate(container))

    def _explain(self, victim: _Victim, taker: Ask, stood: float, below_min: bool) -> None:
        leaf = victim.ask.app.queue
        standing = self.standing(leaf)
        theirs = "had no fair share" if math.isinf(standing) else f"stood at {standing:.0%} of its fair share"
        ours = "was below its min" if below_min else f"stood at {stood:.0%}"
        reason = f"Preempted for {taker.name}: {leaf.path} {theirs}, and {taker.app.queue.path} {ours}."
        self.stops += [Stop(container.id, taker.request.id, reason) for container in victim.containers]

    @cached_property
    def _victims_on(self) -> defaultdict[int, list[_Victim]]:
        rich = {q for q in self.state.queues.values() if q.preemptable and self.standing(q) > 1 + _MARGIN}
        victims: dict[object, _Victim] = {}
        by_node: defaultdict[int, dict[_Victim, None]] = defaultdict(dict)
        for container in self.state.snapshot.containers:
            ask, node, _ = self.state.locate(container)
            if ask.app.queue in rich and not container.stopping:
                victim = victims.setdefault(ask if ask.request.gang else container.id, _Victim(ask, []))
                victim.containers.append(container)
                by_node[node][victim] = None
        return defaultdict(
            list, {node: sorted(here, key=lambda v: v.order) for node, here in by_node.items()}
        )

    @cached_property
    def _nodes_of(self) -> dict[QueueState, NodeSet]:
        nodes = defaultdict(list)
        for node, victims in self._victims_on.items():
            for victim in victims:
                nodes[victim.ask.app.queue].append(node)
        return {leaf: from_indexes(indexes) for leaf, indexes in nodes.items()}


def _cost(victims: list[_Victim]) -> tuple[object, ...]:
    dearest = max(victim.order for victim in victims)
    return *dearest[:2], sum(len(victim.containers) for victim in victims), dearest[2]
