"""Records made ready for deciding: indexed, counted, and kept so as they change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from scheduler.language.nodesets import NodeSet
from scheduler.snapshot import Application, Container, Hold, Request
from scheduler.state.backlog import Backlog
from scheduler.state.demand import AppState, Ask, Crew, Seats, Spot
from scheduler.state.ledger import Ledger, Size
from scheduler.state.queues import build_tree, charge
from scheduler.state.records import Records, any_is_timed, node_of
from scheduler.state.reservations import Calendar
from scheduler.state.shapes import Shapes
from scheduler.state.tags import Tags
from scheduler.state.timeline import Timeline
from scheduler.state.topology import Topology

_holder = attrgetter("request", "claim")


@dataclass(slots=True)
class Touched:
    """Where answers may have changed since someone last asked."""

    everything: bool = False
    nodes: set[int] = field(default_factory=set)
    """By index."""
    domains: NodeSet = 0
    """Nodes around which a count of tags or a reservation has changed."""
    requests: set[int] = field(default_factory=set)
    containers: set[int] = field(default_factory=set)
    """The ids of those that have come or changed."""


class State:
    """It is a function of its records and the time, however it came by them."""

    def __init__(self, records: Records, now: float) -> None:
        layout = records.layout
        self.records, self.settings, self.now = records, layout.settings, now
        self.topology = Topology(layout.nodes, layout.exclusive_labels)
        # A type in use needs a column even if no node offers it any more. One that is only asked for gets none.
        in_use = {kind for key in records.of_request for kind in records.requests[key].size}
        self.ledger = Ledger(layout.nodes, in_use)
        self.queues = build_tree(layout.queues, self.topology, self.ledger)
        self.calendar = Calendar(layout.reservations, self.topology)
        self.timeline = Timeline()
        self.backlog = Backlog(self.settings)
        self.touched = Touched(everything=True)
        self.apps: dict[int, AppState] = {}
        self.asks: dict[int, Ask] = {}
        self.unoffered: set[int] = set()
        """The ids of the requests that name a type for which the ledger has no column."""
        self.crews: dict[tuple[object, ...], Crew] = {}
        self.planned: list[Spot] = []
        """The last round's placements: counted, until it is known whether they were carried out."""
        self.openings = 0
        """Rises with every update that could let a request start which could not before."""
        self.memos: dict[str, Any] = {}
        """Where the layers above keep what is dear to work out, each with what it was worked out from."""
        self._shapes = Shapes(self.topology, self.ledger, self.settings)
        self._seats = Seats()
        self.dirty: set[AppState] = set()
        """Those whose counts have moved since they were filed, if only in a trial that was undone."""
        self._changed: set[AppState] = set()
        """Those that must be filed again for another reason: an edit, a timer or a new count of tags."""
        self._tags = Tags(self.topology, self.nodes_of, self._changed.add)
        for application in records.applications.values():
            self.enter_app(application)
        for request in records.requests.values():
            self.enter_ask(request)
        self._count_everything()

    def add(self, ask: Ask, node: int, devices: Sequence[int], times: int = 1) -> None:
        """Start one container, or with `times` of -1 undo that."""
        app = ask.app
        self.ledger.take(node, ask.size, devices, times, app.seat.tills)
        if not app.sole:
            charge(app.used, ask.size, times)
        if app.label_accounts:
            self._charge_labels(ask, [node], times)
        for tally in ask.fed:
            tally.add(node, times)
        ask.pending -= times
        ask.crew.live += times
        if not app.is_dirty:  # with many applications, looking in the set would wait for memory
            app.is_dirty = True
            self.dirty.add(app)
        app.live += times
        if app.live == (times > 0):
            self._count_running(app, times)

    def remove(self, ask: Ask, node: int, devices: Sequence[int]) -> None:
        self.add(ask, node, devices, -1)

    def count_request(self, ask: Ask, count: int) -> None:
        """The part of `add` that is the same on every node, for this many containers."""
        app = ask.app
        for column, amount in ask.size.amounts:
            amount *= count
            for used in app.seat.tills:
                used[column] += amount
        if not app.sole:
            charge(app.used, ask.size, count)
        ask.pending -= count
        ask.crew.live += count
        self.count_live(app, count)

    def count_on_nodes(self, ask: Ask, nodes: list[int], times: int) -> None:
        """The rest of `add`, but for the ledger."""
        self._charge_labels(ask, nodes, times)
        for tally in ask.fed:
            for node in nodes:
                tally.add(node, times)

    def count_live(self, app: AppState, change: int) -> None:
        self.dirty.add(app)
        app.live += change
        if app.live in (0, change):  # its last container went, or its first came
            self._count_running(app, 1 if app.live else -1)

    def locate(self, container: Container) -> tuple[Ask, int, Sequence[int]]:
        """The arguments with which to `add` or `remove` it."""
        return self.asks[container.request], self.topology.index[container.node], container.devices

    def containers_of(self, ask: Ask) -> Iterable[Container]:
        return self.records.of_request.get(ask.request.id, {}).values()

    def containers_on(self, node: int) -> Iterable[Container]:
        return self.records.on_node.get(self.topology.ids[node], {}).values()

    def nodes_of(self, ask: Ask) -> list[int]:
        """Where its containers are, by index, leaving out what is only planned."""
        return [*map(self.topology.index.__getitem__, map(node_of, self.containers_of(ask)))]

    def holds(self) -> list[tuple[Ask, list[Hold]]]:
        """The last plan's, in runs of one request and kind. A request that has gone has none."""
        runs = groupby(self.records.holds, _holder)
        return [(self.asks[key], list(holds)) for (key, _), holds in runs if key in self.asks]

    def could_ever_fit(self, ask: Ask) -> bool:
        """With the rest of its application, where they start together; each is judged alone."""
        return all(self._shapes.could_take(each.shape, each.at_once) for each in ask.unit)

    def advance(self, now: float) -> None:
        """To be ready for questions about this moment, which is not before the last."""
        self.withdraw_plan()
        self.ledger.forget_old_changes()
        if self.calendar.entries:
            self.touched.domains |= self.calendar.changing_between(self.now, now)
        self.now = now
        self._changed.update(due := list(self.backlog.due(now)))
        self.openings += bool(due)
        self.refile()

    @property
    def needs_refiling(self) -> bool:
        """Shares may have moved since the backlog was put in order."""
        return bool(self.dirty)

    def refile(self) -> None:
        """Bring the backlog up to date with what has started and ended."""
        for app in self.dirty:
            app.is_dirty = False
            if app not in self._changed:
                self.backlog.recount(app, self.now)
        for app in self._changed:
            self.backlog.file(app, self.now)
            self.touched.requests.update(app.asks)
        self.dirty.clear()
        self._changed.clear()

    def refile_satisfied(self) -> None:
        """After a round, that is enough to tell who waits and until when. Their order can wait for the next."""
        for app in self.dirty:
            for ask in (app.sole,) if app.sole else app.asks.values():
                if ask.pending <= 0 and ask.cohort:
                    self.backlog.file(app, self.now)

    def withdraw_plan(self) -> None:
        for ask, node, devices, _ in self.planned:
            self.add(ask, node, devices, -1)
        self.planned = []

    def edit_app(self, config: Application) -> None:
        """In a way that leaves its containers counted as they are."""
        app = self.apps[config.id]
        if config.started != app.config.started:
            self.count_live(app, 1 if config.started else -1)
        app.config = config
        self._changed.add(app)

    def edit_ask(self, request: Request) -> None:
        """In a way that leaves its containers counted as they are."""
        ask = self.asks[request.id]
        ask.request, ask.failed_on = request, self.topology.with_ids(request.failed_on)
        self._changed.add(ask.app)

    def enter_app(self, config: Application) -> None:
        seat = self._seats.of(self.queues[config.queue], config.owner)
        app = AppState(config, seat, seat.queue, seat.capped, seat.label_accounts)
        self.apps[config.id] = app
        if config.started:
            self.count_live(app, 1)

    def drop_app(self, key: int) -> None:
        if (app := self.apps.pop(key, None)) and app.live:
            self.count_live(app, -1)

    def enter_ask(self, request: Request) -> None:
        app = self.apps[request.application]
        shape = self._shapes.of(request, app)
        if (crew := self.crews.get(key := (shape, app.queue, *app.capped))) is None:
            crew = self.crews[key] = Crew(shape, app.queue, app.capped)
        ask = Ask(
            request.id, request, app, shape, shape.size, crew, self.topology.with_ids(request.failed_on)
        )
        self.asks[request.id] = ask
        app.enter(ask)
        app.queue.asks.add(request.id)
        if not self.ledger.column.keys() >= request.size.keys():
            self.unoffered.add(request.id)
        self._changed.add(app)
        if request.tags or request.constraint or request.prefer:
            self._tags.connect(ask)

    def drop_ask(self, ask: Ask) -> None:
        key = ask.request.id
        del self.asks[key]
        ask.app.drop(ask)
        ask.app.queue.asks.remove(key)
        self.unoffered.discard(key)
        self.backlog.withdraw(ask)
        self._tags.disconnect(ask)
        self._changed.add(ask.app)
        self.touched.requests.add(key)

    def _count_running(self, app: AppState, change: int) -> None:
        if app.queue.limits_applications:
            for queue in app.queue.lineage:
                queue.running[app.config.owner] += change

    def _count_everything(self) -> None:
        """What `add` would do for each container, in bulk."""
        ledger, index = self.ledger, self.topology.index
        used = np.zeros((len(ledger.kinds), ledger.count), np.int64)
        nodes_by_size: dict[Size, list[int]] = {}
        slices = []
        self._tags.start_counting()
        for key, containers in self.records.of_request.items():
            ask = self.asks[key]
            nodes = self.nodes_of(ask)
            nodes_by_size.setdefault(ask.size, []).extend(nodes)
            self.count_request(ask, len(nodes))
            self.count_on_nodes(ask, nodes, 1)
            if ask.size.device_count or any_is_timed(containers.values()):
                for each in containers.values():
                    slices += [(index[each.node], device, ask.size.per_device) for device in each.devices]
                    self.timeline.note(each, ask, index[each.node], 1)
        for size, nodes in nodes_by_size.items():
            copies = np.bincount(nodes, minlength=ledger.count)
            for column, amount in size.amounts:
                used[column] += copies * amount
        ledger.take_all(used, slices)
        for container in self.records.leaving.values():
            self.asks[container.request].stopping += container.stopping

    def _charge_labels(self, ask: Ask, nodes: list[int], times: int) -> None:
        for account in ask.app.label_accounts:
            charge(account.used, ask.size, times * sum(account.nodes >> node & 1 for node in nodes))
