"""A snapshot made ready for deciding: indexed, counted, and changed one container at a time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from scheduler._demand import AppState, Ask, Shape
from scheduler._ledger import Ledger
from scheduler._locality import ladder
from scheduler._queues import Account, QueueState, build_tree
from scheduler._tags import connect
from scheduler._topology import Topology
from scheduler.expressions import combine, parse_expression
from scheduler.labels import union
from scheduler.nodesets import Integers, to_mask
from scheduler.snapshot import Application, Container, Request, Snapshot


class State:
    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot, self.settings, self.now = snapshot, snapshot.settings, now
        self.topology = Topology(snapshot.nodes, snapshot.exclusive_labels)
        self.ledger = Ledger(snapshot.nodes, {kind for request in snapshot.requests for kind in request.size})
        self.queues = build_tree(snapshot.queues, self.topology, self.ledger)
        self._shapes: dict[Hashable, Shape] = {}
        self._accounts: dict[tuple[str, str], tuple[list[Account], list[Account], list[Account]]] = {}
        self.apps = {app.id: self._app(app) for app in snapshot.applications}
        self.asks = {request.id: self._ask(request) for request in snapshot.requests}
        connect(self.asks.values(), self.topology)
        self.nodes_of: dict[Ask, Integers] = {}
        """Where each request's containers are in the snapshot."""
        if snapshot.containers:
            self._count_in(snapshot.containers)
        self.stopping = [container for container in snapshot.containers if container.stopping]
        for container in self.stopping:
            self.asks[container.request].stopping += 1
        self.holds = [
            (self.asks[hold.request], self.topology.index[hold.node], hold)
            for hold in snapshot.holds
            if hold.request in self.asks and hold.node in self.topology.index
        ]
        """The last plan's, with the request and node index of each, unless those have gone."""
        for app in self.apps.values():
            if app.live:
                self._count_running(app, 1)

    def add(self, ask: Ask, node: int, devices: Sequence[int], times: int = 1) -> None:
        """Start one container, or with `times` of -1 undo that."""
        app, size = ask.app, ask.size
        self.ledger.take(node, size, devices, times)
        for column, amount in size.amounts:
            amount *= times
            app.used[column] += amount
            for account in app.accounts:
                account.used[column] += amount
        for account in app.label_accounts:
            if account.nodes >> node & 1:
                account.charge(size, times)
        for tally in ask.fed:
            tally.add(node, times)
        ask.pending -= times
        self.count_live(app, times)

    def count_live(self, app: AppState, times: int) -> None:
        """`times` is 1 or -1."""
        app.live += times
        if app.live == (times > 0):  # its first container came, or its last went
            self._count_running(app, times)

    def remove(self, ask: Ask, node: int, devices: Sequence[int]) -> None:
        self.add(ask, node, devices, -1)

    def locate(self, container: Container) -> tuple[Ask, int, Sequence[int]]:
        """The arguments with which to `add` or `remove` it."""
        return self.asks[container.request], self.topology.index[container.node], container.devices

    def waiting(self) -> list[Ask]:
        return [ask for ask in self.asks.values() if ask.pending > 0]

    def could_ever_fit(self, ask: Ask) -> bool:
        nodes = ask.shape.eligible
        if not ask.request.gang or nodes.bit_count() >= ask.pending:
            return bool(nodes)
        return int(self.ledger.slots(ask.size, nodes, empty=True).sum()) >= ask.pending

    @cached_property
    def containers_on(self) -> defaultdict[int, list[Container]]:
        """The snapshot's containers, by node index."""
        by_node = defaultdict(list)
        for container in self.snapshot.containers:
            by_node[self.topology.index[container.node]].append(container)
        return by_node

    def _app(self, app: Application) -> AppState:
        queue = self.queues[app.queue]
        if (key := (app.queue, app.owner)) not in self._accounts:
            accounts = list(queue.accounts_for(app.owner))
            by_label = [account for each in queue.lineage for account in each.label_accounts]
            self._accounts[key] = accounts, [account for account in accounts if account.max], by_label
        return AppState(app, queue, *self._accounts[key], [0] * len(self.ledger.kinds), int(app.started))

    def _ask(self, request: Request) -> Ask:
        app = self.apps[request.application]
        shape = self._shape(request, app.queue)
        rungs = shape.open_rungs
        if len(rungs) > 1:
            rungs = [
                rung for rung in rungs if not rung.after or request.waiting_since + rung.after <= self.now
            ]
        return Ask(request, app, shape, shape.size, request.wanted, rungs)

    def _shape(self, request: Request, queue: QueueState) -> Shape:
        size, topology = self.ledger.size(request.size), self.topology
        locality = (tuple(request.hosts), tuple(request.racks), request.relax_locality)
        if (key := (size, request.label_expression, locality, queue.profile)) in self._shapes:
            return self._shapes[key]
        expression = combine(queue.expression, parse_expression(request.label_expression), queue.label_policy)
        labelled = topology.labels.matching(expression)
        shut_out = topology.unnamed_exclusive(expression) | topology.inaccessible(queue.accessible)
        rungs = ladder(request, topology, self.settings)
        oversize = queue.oversize(size)
        permitted = labelled & ~union(shut_out.values())
        eligible = 0 if oversize else permitted & rungs[-1].nodes & size.could_fit
        open_rungs = [rung._replace(nodes=rung.nodes & eligible & topology.active) for rung in rungs]
        shape = Shape(size, expression, labelled, shut_out, permitted, rungs, oversize, eligible, open_rungs)
        return self._shapes.setdefault(key, shape)

    def _count_running(self, app: AppState, change: int) -> None:
        if app.queue.limits_applications:
            for queue in app.queue.lineage:
                queue.running[app.config.owner] += change

    def _count_in(self, containers: Sequence[Container]) -> None:
        """What `add` would do for each running container, in bulk."""
        asks, index, kinds = list(self.asks.values()), self.topology.index, self.ledger.kinds
        position = {request: position for position, request in enumerate(self.asks)}
        ask_of = np.array([position[container.request] for container in containers])
        node_of = np.array([index[container.node] for container in containers])
        sizes = np.array([[ask.size.named.get(kind, 0) for kind in kinds] for ask in asks], np.int64)
        used = np.zeros((len(kinds), self.ledger.count), np.int64)
        for column in range(len(kinds)):
            np.add.at(used[column], node_of, sizes[ask_of, column])
        self.ledger.take_all(
            used,
            (
                (index[container.node], device, self.asks[container.request].size.per_device)
                for container in containers
                for device in container.devices
            ),
        )
        by_ask = node_of[np.argsort(ask_of, kind="stable")]
        start = 0
        for ask, count in zip(asks, np.bincount(ask_of, minlength=len(asks)).tolist(), strict=True):
            if count:
                self._count_in_request(ask, by_ask[start : start + count])
                start += count

    def _count_in_request(self, ask: Ask, nodes: Integers) -> None:
        app, count = ask.app, len(nodes)
        self.nodes_of[ask] = nodes
        ask.pending -= count
        app.live += count
        for column, amount in ask.size.amounts:
            app.used[column] += amount * count
        for account in app.accounts:
            account.charge(ask.size, count)
        for account in app.label_accounts:
            account.charge(ask.size, int(to_mask(account.nodes, self.ledger.count)[nodes].sum()))
        for tally in ask.fed:
            for node in nodes.tolist():
                tally.add(node, 1)
