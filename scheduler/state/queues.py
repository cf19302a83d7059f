"""The queue tree: what each queue inherits, may reach, and has used."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from scheduler.language.expressions import Expression, parse_expression
from scheduler.language.labels import union
from scheduler.language.nodesets import NodeSet
from scheduler.language.resources import Quota, resolve
from scheduler.snapshot import Queue
from scheduler.state.ledger import Ledger, Size
from scheduler.state.topology import Topology

UNLIMITED = 1 << 62


def charge(used: list[int], size: Size, times: int) -> None:
    for column, amount in size.amounts:
        used[column] += amount * times


class Account:
    """Use, with the min and max that apply to it: a queue's, a queue's on one label, or one user's in a queue."""

    __slots__ = ("held", "label", "max", "min", "nodes", "path", "total", "used", "user")

    def __init__(
        self, path: str, total: Sequence[int], nodes: NodeSet, label: str = "", user: str | None = None
    ) -> None:
        self.path, self.label, self.user = path, label, user
        self.nodes = nodes
        """Where use counts toward this account."""
        self.total = total
        self.used = [0] * len(total)
        self.min: dict[int, int] = {}
        self.max: dict[int, int] = {}
        self.held = [0] * len(total)
        """Room under the max that is kept for a holder."""

    def exceeded(self, size: Size, count: int = 1) -> int | None:
        """The column whose max `count` more containers would pass."""
        for column, amount in size.amounts:
            if self.used[column] + self.held[column] + amount * count > self.max.get(column, UNLIMITED):
                return column
        return None

    def room(self, column: int) -> int:
        return self.max[column] - self.used[column] - self.held[column]

    def room_for(self, size: Size, *, alone: bool = False) -> int:
        limited = (
            (self.max[c] if alone else self.room(c)) // amount for c, amount in size.amounts if c in self.max
        )
        return max(0, min(limited, default=UNLIMITED))

    def dominant(self) -> tuple[float, int | None]:
        """The dominant share and its column; no column while nothing in reach is used."""
        shares = [used / total if total else 0.0 for used, total in zip(self.used, self.total, strict=True)]
        share = max(shares, default=0.0)
        return share, shares.index(share) if share else None


class QueueState:
    account: Account
    label_accounts: list[Account]
    reach: NodeSet
    max_container: dict[int, int]
    has_floors: bool
    """It or an ancestor has a min."""
    divisors: list[float]
    """What turns use into dominant share over weight. Zero-weight siblings compare by dominant share."""

    def __init__(self, config: Queue, parent: "QueueState | None", ledger: Ledger) -> None:
        self.config, self.path, self.parent, self._ledger = config, config.path, parent, ledger
        self.children: list[QueueState] = []
        self.lineage: list[QueueState] = [self, *(parent.lineage if parent else ())]
        configs = [queue.config for queue in self.lineage]
        text = next((each.label_expression for each in configs if each.label_expression), "")
        self.expression: Expression | None = parse_expression(text)
        self.label_policy = next((each.label_policy for each in configs if each.label_policy), "and")
        self.accessible = next(
            (c.accessible_labels for c in configs if c.accessible_labels is not None), None
        )
        self.preemptable = all(each.preemptable for each in configs)
        self.set_aside = next((each.set_aside for each in configs if each.set_aside), "")
        self.by_share = config.policy == "drf"
        self.asks: set[int] = set()
        """The ids of a leaf's requests."""
        self.running: Counter[str] = Counter()
        """Running applications, by owner."""
        self.limits_applications = any(
            each.max_running_applications is not None
            or each.max_running_applications_per_user is not None
            or each.max_running_applications_by_user
            for each in configs
        )
        accessible = None if self.accessible is None else tuple(sorted(self.accessible))
        capped = next((each.path for each in configs if each.max_container), None)
        self.profile = (text, self.label_policy, accessible, capped)
        """Queues that agree on this agree on where any request may run."""
        self.user_accounts: dict[str, Account] = {}

    def open_accounts(self, topology: Topology) -> None:
        """Children first: a parent reaches whatever they do."""
        self.reach = (
            union(child.reach for child in self.children) if self.children else self._own_reach(topology)
        )
        self.account = Account(self.path, self._ledger.total(self.reach), topology.everything)
        self.account.min = self._columns(self.config.min, self.account.total)
        self.account.max = self._columns(self.config.max, self.account.total)
        self.max_container = self._columns(self.config.max_container, self.account.total)
        self.divisors = [total * (self.config.weight or 1) or math.inf for total in self.account.total]
        below = [account for child in self.children for account in child.label_accounts if account.min]
        self.label_accounts = []
        for label in dict.fromkeys([*self.config.label_quotas, *(a.label for a in below if self.parent)]):
            nodes, quotas = topology.labels.carrying(label), self.config.label_quotas.get(label, {})
            account = Account(self.path, self._ledger.total(nodes & self.reach), nodes, label=label)
            account.min = self._columns(quotas.get("min", {}), account.total)
            account.max = self._columns(quotas.get("max", {}), account.total)
            self._cover(account, [each for each in below if each.label == label])
            self.label_accounts.append(account)
        self._cover(self.account, [child.account for child in self.children])

    def _cover(self, account: Account, children: list[Account]) -> None:
        """A parent is guaranteed at least its children's mins, or they could not be honoured."""
        promised: Counter[int] = Counter()
        for child in children if self.parent else ():
            promised.update(child.min)
        for column, amount in (+promised).items():
            within_max = min(amount, account.max.get(column, UNLIMITED))
            account.min[column] = max(account.min.get(column, 0), within_max)

    def accounts_for(self, user: str) -> Iterator[Account]:
        """Every account that this user's work here is charged to, wherever it runs."""
        for queue in self.lineage:
            yield queue.account
            if queue.config.user_max:
                yield queue._user_account(user)

    def application_limit(self, user: str) -> tuple["QueueState", int, bool] | None:
        """The queue that lets this user start no further application, its limit, and whether that is per user."""
        for queue in self.lineage:
            config = queue.config
            if (limit := config.max_running_applications) is not None and queue.running.total() >= limit:
                return queue, limit, False
            limit = config.max_running_applications_by_user.get(
                user, config.max_running_applications_per_user
            )
            if limit is not None and queue.running[user] >= limit:
                return queue, limit, True
        return None

    def oversize(self, size: Size) -> tuple["QueueState", int] | None:
        """The queue, and the column, whose largest container is smaller than `size`."""
        for queue in self.lineage:
            for column, amount in size.amounts:
                if amount > queue.max_container.get(column, UNLIMITED):
                    return queue, column
        return None

    def _user_account(self, user: str) -> Account:
        if user not in self.user_accounts:
            whole = [self.account.max.get(column, total) for column, total in enumerate(self.account.total)]
            account = self.user_accounts[user] = Account(self.path, whole, self.account.nodes, user=user)
            account.max = self._columns(self.config.user_max, whole)
        return self.user_accounts[user]

    def _own_reach(self, topology: Topology) -> NodeSet:
        reach = topology.present & ~union(topology.inaccessible(self.accessible).values())
        if self.expression and self.label_policy in ("and", "prefer_queue"):
            reach &= topology.labels.matching(self.expression)
        if self.expression and self.label_policy == "prefer_queue":
            reach &= ~union(topology.unnamed_exclusive(self.expression).values())
        return reach

    def _columns(self, quota: Quota, total: Sequence[int]) -> dict[int, int]:
        column = self._ledger.column
        amounts = resolve(quota, dict(zip(column, total, strict=True))) if quota else {}
        return {column[kind]: amount for kind, amount in amounts.items() if kind in column}


def build_tree(configs: Sequence[Queue], topology: Topology, ledger: Ledger) -> dict[str, QueueState]:
    """By path, parents before children."""
    queues: dict[str, QueueState] = {}
    for config in sorted(configs or [Queue(path="root")], key=lambda config: config.path.split(".")):
        parent = queues[config.path.rpartition(".")[0]] if config.path != "root" else None
        queue = queues[config.path] = QueueState(config, parent, ledger)
        if parent:
            parent.children.append(queue)
    for queue in reversed(queues.values()):
        queue.open_accounts(topology)
    for queue in queues.values():
        queue.has_floors = any(a.min for each in queue.lineage for a in (each.account, *each.label_accounts))
    return queues
