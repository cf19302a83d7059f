"""Records made ready for deciding: indexed, counted, and kept so as they change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from scheduler.language.nodesets import NodeSet
from scheduler.snapshot import Application, Changes, Container, Hold, Request
from scheduler.state.backlog import Backlog
from scheduler.state.demand import AppState, Ask, Crew, Seat, Spot
from scheduler.state.ledger import Ledger, Size
from scheduler.state.queues import build_tree
from scheduler.state.records import Records
from scheduler.state.reservations import Calendar
from scheduler.state.shapes import Shapes
from scheduler.state.tags import Tags
from scheduler.state.timeline import Timeline
from scheduler.state.topology import Topology

# What an application's or a request's containers were counted by. Every other field is read when it is wanted.
_app_footing = attrgetter("queue", "owner", "account", "tags", "launcher")
_ask_footing = attrgetter(
    "size", "label_expression", "tolerates", "hosts", "racks", "relax_locality", "has_command", "tags",
    "constraint", "prefer",
)  # fmt: skip
_container_footing = attrgetter("devices", "ends_at", "stopping")
_id, _request, _node = map(attrgetter, ("id", "request", "node"))
_devices, _ends_at, _stopping = map(attrgetter, ("devices", "ends_at", "stopping"))
_app, _size, _fed = map(attrgetter, ("app", "size", "fed"))
_holder, _without_level = attrgetter("request", "claim"), itemgetter(0, 1, 2)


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
        in_use = {
            kind for key, live in records.of_request.items() if live for kind in records.requests[key].size
        }
        self.ledger = Ledger(layout.nodes, in_use)
        self.queues = build_tree(layout.queues, self.topology, self.ledger)
        self.calendar = Calendar(layout.reservations, self.topology)
        self.timeline = Timeline()
        self.backlog = Backlog(self.settings)
        self.touched = Touched(everything=True)
        self.apps: dict[int, AppState] = {}
        self.asks: dict[int, Ask] = {}
        self.crews: dict[tuple[object, ...], Crew] = {}
        self.planned: list[Spot] = []
        """The last round's placements: counted, until it is known whether they were carried out."""
        self.openings = 0
        """Rises with every update that could let a request start which could not before."""
        self.memos: dict[str, Any] = {}
        """Where the layers above keep what is dear to work out, each with what it was worked out from."""
        self._shapes = Shapes(self.topology, self.ledger, self.settings)
        self._seats: dict[tuple[str, str], Seat] = {}
        self._dirty: set[AppState] = set()
        """To be filed again, perhaps only after a trial that was undone."""
        self._changed: set[AppState] = set()
        """Those for which something has really happened."""
        self._tags = Tags(self.topology, self.nodes_of, self._changed.add)
        for application in records.applications.values():
            self._enter_app(application)
        for request in records.requests.values():
            self._enter_ask(request)
        self._count_everything()

    def add(self, ask: Ask, node: int, devices: Sequence[int], times: int = 1) -> None:
        """Start one container, or with `times` of -1 undo that."""
        app, size = ask.app, ask.size
        self.ledger.take(node, size, devices, times)
        for column, amount in size.amounts:
            amount *= times
            for used in app.tills:
                used[column] += amount
        for account in app.label_accounts:
            if account.nodes >> node & 1:
                account.charge(size, times)
        for tally in ask.fed:
            tally.add(node, times)
        ask.pending -= times
        ask.crew.live += times
        self._dirty.add(app)
        app.live += times
        if app.live == (times > 0):
            self._count_running(app, times)

    def remove(self, ask: Ask, node: int, devices: Sequence[int]) -> None:
        self.add(ask, node, devices, -1)

    def count_live(self, app: AppState, change: int) -> None:
        self._dirty.add(app)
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
        return [*map(self.topology.index.__getitem__, map(_node, self.containers_of(ask)))]

    def holds(self) -> list[tuple[Ask, list[Hold]]]:
        """The last plan's, in runs of one request and kind. A request that has gone has none."""
        runs = groupby(self.records.holds, _holder)
        return [(self.asks[key], list(holds)) for (key, _), holds in runs if key in self.asks]

    def could_ever_fit(self, ask: Ask) -> bool:
        """With the rest of its application, where they start together; each is judged alone."""
        return all(self._shapes.could_take(each.shape, each.at_once) for each in ask.unit)

    def advance(self, now: float) -> None:
        """To be ready for questions about this moment, which is not before the last."""
        self._withdraw_plan()
        self.ledger.forget_old_changes()
        self.touched.domains |= self.calendar.changing_between(self.now, now)
        self.now = now
        self._changed.update(due := list(self.backlog.due(now)))
        self.openings += bool(due)
        self.refile()

    @property
    def needs_refiling(self) -> bool:
        """Shares may have moved since the backlog was put in order."""
        return bool(self._dirty)

    def refile(self) -> None:
        """Bring the backlog up to date with what has started and ended."""
        for app in self._dirty | self._changed:
            self.backlog.file(app, self.now)
        for app in self._changed:
            self.touched.requests.update(app.asks)
        self._dirty.clear()
        self._changed.clear()

    def refile_satisfied(self) -> None:
        """After a round, that is enough to tell who waits and until when. Their order can wait for the next."""
        for app in self._dirty:
            for ask in app.asks.values():
                if ask.filed and ask.pending <= 0:
                    self.backlog.file(app, self.now)

    def update(self, changes: Changes) -> bool:
        """Applies them to the records too. False if this state cannot follow, and must be built afresh."""
        records = self.records
        if not (changes.layout or self.planned or changes.has_work):
            self._note_holds(changes.holds)
            records.take_work(changes)
            return True
        renewed = self._renewed(changes)
        if changes.layout or self._brings_a_new_type(changes, renewed):
            records.apply(changes)
            return False
        if renewed or any(each.id not in self.asks for each in changes.requests):
            self._withdraw_plan()  # tags are counted from the records
        leaving, coming = self._moved(changes, renewed)
        self.openings += bool(leaving or coming or renewed or changes.requests or changes.applications)
        self._count_leaving(leaving)
        for key in renewed:
            self._drop_ask(self.asks[key])
        self._note_holds(changes.holds)
        # Containers come last, so that a new count of tags takes in only those that are counted already.
        records.drop_containers(map(_id, leaving))
        records.take_work(changes)
        self._take_work(changes, renewed)
        records.put_containers(chain(coming, changes.containers) if renewed else changes.containers)
        self._count_coming(coming)
        return True

    def _renewed(self, changes: Changes) -> set[int]:
        """The requests that go, or must be counted anew."""
        records, renewed = self.records, set[int]()
        for application in changes.applications:
            old = records.applications.get(application.id)
            if old and _app_footing(old) != _app_footing(application):
                renewed.update(records.requests_of.get(application.id, ()))
        for key in changes.ended_applications:
            renewed.update(records.requests_of.get(key, ()))
        for request in changes.requests:
            if (was := records.requests.get(request.id)) and _ask_footing(was) != _ask_footing(request):
                renewed.add(request.id)
        return renewed

    def _brings_a_new_type(self, changes: Changes, renewed: set[int]) -> bool:
        running = {*map(_request, changes.containers)}
        running.update(key for key in renewed if self.records.of_request.get(key))
        sizes = {key: self.records.requests[key].size for key in running if key in self.records.requests}
        sizes.update((each.id, each.size) for each in changes.requests if each.id in running)
        return not self.ledger.column.keys() >= set().union(*sizes.values())

    def _moved(self, changes: Changes, renewed: set[int]) -> tuple[list[Container], list[Container]]:
        """The containers to count out as they were, and those to count in as they are."""
        known = self.records.containers
        coming = {each.id: each for key in renewed for each in self.containers_of(self.asks[key])}
        for new in changes.containers:
            key = new.id
            if key not in known or key in coming or _container_footing(known[key]) != _container_footing(new):
                coming[key] = new
        leaving = [*filter(None, map(known.get, dict.fromkeys(chain(coming, changes.ended_containers))))]
        for key in changes.ended_containers if renewed else ():
            coming.pop(key, None)
        return leaving, list(coming.values())

    def _take_work(self, changes: Changes, renewed: set[int]) -> None:
        for application in changes.applications:
            app = self.apps.get(application.id)
            if app and _app_footing(app.config) == _app_footing(application):
                if application.started != app.config.started:
                    self.count_live(app, 1 if application.started else -1)
                app.config = application
                self._changed.add(app)
            else:
                self._drop_app(application.id)
                self._enter_app(application)
        for key in changes.ended_applications:
            self._drop_app(key)
        for request in changes.requests:
            if ask := self.asks.get(request.id):
                ask.request, ask.failed_on = request, self.topology.with_ids(request.failed_on)
                self._changed.add(ask.app)
            elif request.id in self.records.requests:
                self._enter_ask(request)
        for key in renewed:
            if key not in self.asks and key in self.records.requests:
                self._enter_ask(self.records.requests[key])

    def _count_leaving(self, containers: list[Container]) -> None:
        if not containers:
            return
        asks, nodes = self._whereabouts(containers)
        self.ledger.give_back(nodes, map(_size, asks), map(_devices, containers))
        by_ask = defaultdict(list)
        for ask, node in zip(asks, nodes, strict=True):
            by_ask[ask].append(node)
        for ask, theirs in by_ask.items():
            self._count_request(ask, theirs, -1)
        self._note(containers, asks, nodes, -1)

    def _count_coming(self, containers: list[Container]) -> None:
        """What the last round placed is counted already; what of it has not come about is taken back."""
        if not (containers or self.planned):
            return
        asks, nodes = self._whereabouts(containers)
        spots = asks, nodes, [*map(_devices, containers)]
        if any(found != [*map(itemgetter(part), self.planned)] for part, found in enumerate(spots)):
            surplus = Counter(map(_without_level, self.planned))
            surplus.subtract((ask, node, tuple(devices)) for ask, node, devices in zip(*spots, strict=True))
            for (ask, node, devices), count in surplus.items():
                for _ in range(abs(count)):
                    self.add(ask, node, devices, -1 if count > 0 else 1)
        self.planned = []
        self._note(containers, asks, nodes, 1)
        if not self.touched.everything:
            self.touched.containers.update(map(_id, containers))

    def _withdraw_plan(self) -> None:
        for ask, node, devices, _ in self.planned:
            self.add(ask, node, devices, -1)
        self.planned = []

    def _whereabouts(self, containers: list[Container]) -> tuple[list[Ask], list[int]]:
        asks = map(self.asks.__getitem__, map(_request, containers))
        return [*asks], [*map(self.topology.index.__getitem__, map(_node, containers))]

    def _note(self, containers: list[Container], asks: list[Ask], nodes: list[int], times: int) -> None:
        """What real containers count for, beyond ones that are only planned."""
        self.touched.nodes.update(nodes)
        self.timeline.forget_steps(nodes)
        self._changed.update(map(_app, asks))
        if any(map(_stopping, containers)) or any(map(_fed, asks)) or _any_is_timed(containers):
            for container, ask, node in zip(containers, asks, nodes, strict=True):
                self.timeline.note(container, ask, node, times)
                ask.stopping += times * container.stopping
                for tally in ask.fed:
                    self.touched.domains |= tally.scope.around(node)

    def _note_holds(self, holds: Sequence[Hold] | None) -> None:
        if holds is None or self.touched.everything or holds == self.records.holds:
            return
        index, touched = self.topology.index, self.touched
        known, new = ({hold[:3] + hold[4:]: hold for hold in each} for each in (self.records.holds, holds))
        for hold in (
            hold for key, hold in chain(known.items(), new.items()) if known.get(key) != new.get(key)
        ):
            touched.requests.add(hold.request)
            if hold.node in index:
                touched.nodes.add(node := index[hold.node])
                for tally in self.asks[hold.request].fed if hold.request in self.asks else ():
                    touched.domains |= tally.scope.around(node)

    def _enter_app(self, config: Application) -> None:
        if (seat := self._seats.get(key := (config.queue, config.owner))) is None:
            seat = self._seats[key] = Seat.of(self.queues[config.queue], config.owner)
        used = [0] * len(self.ledger.kinds)
        app = AppState(config, seat, seat.queue, seat.capped, seat.label_accounts, used, [used, *seat.tills])
        self.apps[config.id] = app
        if config.started:
            self.count_live(app, 1)

    def _drop_app(self, key: int) -> None:
        if (app := self.apps.pop(key, None)) and app.live:
            self.count_live(app, -1)

    def _enter_ask(self, request: Request) -> None:
        app = self.apps[request.application]
        shape = self._shapes.of(request, app)
        if (crew := self.crews.get(key := (shape, app.queue, *app.capped))) is None:
            crew = self.crews[key] = Crew(shape, app.queue, app.capped)
        ask = Ask(request, app, shape, shape.size, crew, self.topology.with_ids(request.failed_on))
        self.asks[request.id] = app.asks[request.id] = ask
        app.queue.asks.add(request.id)
        self._changed.add(app)
        if request.tags or request.constraint or request.prefer:
            self._tags.connect(ask)

    def _drop_ask(self, ask: Ask) -> None:
        key = ask.request.id
        del self.asks[key], ask.app.asks[key]
        ask.app.queue.asks.remove(key)
        self.backlog.withdraw(ask)
        self._tags.disconnect(ask)
        self._changed.add(ask.app)
        self.touched.requests.add(key)

    def _count_running(self, app: AppState, change: int) -> None:
        if app.queue.limits_applications:
            for queue in app.queue.lineage:
                queue.running[app.config.owner] += change

    def _count_everything(self) -> None:
        """What `update` would do for each container, in bulk."""
        ledger, index = self.ledger, self.topology.index
        used = np.zeros((len(ledger.kinds), ledger.count), np.int64)
        nodes_by_size: dict[Size, list[int]] = {}
        slices = []
        self._tags.start_counting()
        for key, containers in self.records.of_request.items():
            if not containers:
                continue
            ask = self.asks[key]
            nodes = self.nodes_of(ask)
            nodes_by_size.setdefault(ask.size, []).extend(nodes)
            self._count_request(ask, nodes, 1)
            if ask.size.device_count or _any_is_timed(containers.values()):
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

    def _count_request(self, ask: Ask, nodes: list[int], times: int) -> None:
        """As `add` for each of these nodes, but for the ledger."""
        app, count = ask.app, len(nodes) * times
        for column, amount in ask.size.amounts:
            amount *= count
            for used in app.tills:
                used[column] += amount
        for account in app.label_accounts:
            account.charge(ask.size, times * sum(account.nodes >> node & 1 for node in nodes))
        for tally in ask.fed:
            for node in nodes:
                tally.add(node, times)
        ask.pending -= count
        ask.crew.live += count
        self.count_live(app, count)


def _any_is_timed(containers: Iterable[Container]) -> bool:
    return bool({*map(_ends_at, containers)} - {None})
