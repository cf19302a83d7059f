"""Questions about a cluster as it stands. They use the predicates that place work, so they cannot disagree."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scheduler.explaining.funnel import Funnel
from scheduler.explaining.grounds import Fact, grounds
from scheduler.explaining.stranding import Stranding, common_sizes, stranding
from scheduler.explaining.verdicts import Explanation, Judge
from scheduler.explaining.violations import Violation, in_the_way, violations
from scheduler.fairness.shares import fair_shares
from scheduler.language.nodesets import NodeSet, members
from scheduler.language.resources import Amounts
from scheduler.placing.holds import Holds
from scheduler.placing.rehearsal import could_ever_start
from scheduler.snapshot import Node, Snapshot
from scheduler.state.cluster import State
from scheduler.state.queues import Account, QueueState
from scheduler.state.records import Records


@dataclass(frozen=True, slots=True)
class Use:
    """Use against a total, with min and max as amounts."""

    used: Amounts
    total: Amounts
    min: Amounts
    max: Amounts


@dataclass(frozen=True, slots=True)
class QueueShare:
    path: str
    use: Use
    """Against the queue's reach."""
    by_label: dict[str, Use]
    """For each of its label quotas."""
    fair_share: Amounts
    dominant_resource: str | None
    dominant_share: float


class Outlook:
    def __init__(self, snapshot: Snapshot | State, now: float) -> None:
        self._state = state = snapshot if isinstance(snapshot, State) else State(Records(snapshot), now)
        state.advance(now)
        self._holds: Holds | None = None

    def close(self) -> None:
        """For a state that is kept: leave it as it was found."""
        if self._holds:
            self._holds.drop(lambda _: True)
            self._holds = None
            del self.judge

    @cached_property
    def judge(self) -> Judge:
        unheld, self._holds = self._state.ledger.free.copy(), Holds(self._state)
        self._holds.restore()
        return Judge(Funnel(self._state, self._holds, unheld))

    def waiting(self) -> list[int]:
        """The ids of the requests that have containers to come."""
        return sorted(ask.request.id for ask in self._state.backlog.unstarted)

    def name_of(self, request: int) -> str:
        return self._state.asks[request].name

    def pending(self) -> list[Explanation]:
        return [self.judge.explain(self._state.asks[key]) for key in self.waiting()]

    def explain(self, request: int) -> Explanation | None:
        """None if the request is not waiting."""
        ask = self._state.asks.get(request)
        return self.judge.explain(ask) if ask and ask in self._state.backlog.unstarted else None

    def nodes(self, nodes: NodeSet) -> list[Node]:
        """Those of a `Reason`."""
        return [self._state.topology.nodes[index] for index in members(nodes)]

    def violations(self, on: Collection[int] | None = None) -> list[Violation]:
        """On the nodes with these ids, or on all."""
        self.close()
        index = self._state.topology.index
        return violations(self._state, None if on is None else {index[node] for node in on if node in index})

    def in_the_way(self) -> list[Violation]:
        """Of reservations that are yet to begin."""
        return in_the_way(self._state)

    def grounds(self, violation: Violation) -> tuple[set[Fact], set[Fact]]:
        return grounds(self._state, violation)

    def node_use(self, on: Collection[int] | None = None) -> dict[int, Amounts]:
        """By node id, for every type that the node offers or has in use."""
        self.close()
        topology, ledger = self._state.topology, self._state.ledger
        indexes = (
            list(range(ledger.count))
            if on is None
            else [topology.index[node] for node in on if node in topology.index]
        )
        used = (ledger.capacity[:, indexes] - ledger.free[:, indexes]).T.tolist()
        return {
            node.id: {
                kind: n for kind, n in zip(ledger.kinds, row, strict=False) if n or kind in node.capacity
            }
            for node, row in zip(map(topology.nodes.__getitem__, indexes), used, strict=True)
        }

    def stranding(self, kind: str, size: Amounts, labels: Sequence[str] = ()) -> Stranding:
        """How much of what is free of `kind` containers of this size could use, in all and on each label's nodes."""
        self.close()
        return stranding(self._state, kind, size, labels)

    def common_sizes(self, kind: str, most: int) -> list[tuple[Amounts, int]]:
        """Of containers that take some of `kind`, each with how many wait."""
        self.close()
        return common_sizes(self._state, kind, most)

    def queues(self, paths: Iterable[str] | None = None) -> list[QueueShare]:
        """By default all, parents before their children."""
        queues = self._state.queues
        return [self._share(queues[path]) for path in (queues if paths is None else paths)]

    def active_queues(self) -> set[str]:
        """Those that use or want anything."""
        return {queue.path for queue in self._due}

    @cached_property
    def _due(self) -> dict[QueueState, list[float]]:
        self.close()
        return fair_shares(self._state, could_ever_start)

    def _share(self, queue: QueueState) -> QueueShare:
        kinds, (share, column) = self._state.ledger.kinds, queue.account.dominant()
        # Rounding down keeps the shares from adding up to more than exists.
        fair = {
            kind: int(n + 1e-3) for kind, n in zip(kinds, self._due.get(queue, [0] * len(kinds)), strict=True)
        }
        by_label = {account.label: self._use(account) for account in queue.label_accounts}
        dominant = None if column is None else kinds[column]
        return QueueShare(queue.path, self._use(queue.account), by_label, fair, dominant, share)

    def _use(self, account: Account) -> Use:
        kinds = self._state.ledger.kinds
        return Use(
            dict(zip(kinds, account.used, strict=True)),
            dict(zip(kinds, account.total, strict=True)),
            {kinds[column]: amount for column, amount in account.min.items()},
            {kinds[column]: amount for column, amount in account.max.items()},
        )
