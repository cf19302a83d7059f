"""A snapshot that can be changed: the caller's records by id, with nothing worked out from them."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from itertools import repeat
from operator import itemgetter

from scheduler.snapshot import Application, Changes, Container, Hold, PastUse, Request, Snapshot
from scheduler.state.groups import Grouped, Groups

id_of, request_of, node_of, devices_of, _end_of, is_stopping, _is_moving = (
    itemgetter(Container._fields.index(name))
    for name in ("id", "request", "node", "devices", "ends_at", "stopping", "moving")
)


def any_is_timed(containers: Iterable[Container]) -> bool:
    return bool({*map(_end_of, containers)} - {None})


class Records:
    def __init__(self, snapshot: Snapshot) -> None:
        self.applications: dict[int, Application] = {}
        self.requests: dict[int, Request] = {}
        self.containers: dict[int, Container] = {}
        self.past_use: dict[tuple[str, str], PastUse] = {}
        self.holds: list[Hold] = []
        self.requests_of: dict[int, tuple[int, ...]] = {}
        """By application."""
        self._by_request, self._by_node = (Groups(self.containers, key) for key in (request_of, node_of))
        self.leaving: dict[int, Container] = {}
        """Those that are stopping or moving."""
        self.apply(
            Changes(
                layout=snapshot,
                applications=snapshot.applications,
                requests=snapshot.requests,
                containers=list(snapshot.containers),
                past_use=snapshot.past_use,
                holds=snapshot.holds,
            )
        )

    def apply(self, changes: Changes) -> None:
        if layout := changes.layout:
            self.layout = replace(layout, applications=(), requests=(), containers=(), past_use=(), holds=())
            self.starved_since = {
                q.path: q.starved_since for q in layout.queues if q.starved_since is not None
            }
        self.drop_containers(changes.ended_containers)
        self.take_work(changes)
        self.put_containers(changes.containers)

    def take_work(self, changes: Changes) -> None:
        self.applications.update((each.id, each) for each in changes.applications)
        added = defaultdict(list)
        for request in changes.requests:
            if request.id not in self.requests:
                added[request.application].append(request.id)
            self.requests[request.id] = request
        for application, ids in added.items():
            self.requests_of[application] = (*self.requests_of.get(application, ()), *ids)
        for application in changes.ended_applications:
            self.applications.pop(application, None)
            for key in self.requests_of.pop(application, ()):
                del self.requests[key]
        for past in changes.past_use:
            self.past_use[past.queue, past.owner] = past
        if changes.holds is not None:
            self.holds = list(changes.holds)
        if changes.starved_since is not None:
            self.starved_since = dict(changes.starved_since)

    @property
    def of_request(self) -> Grouped:
        return self._by_request.read()

    @property
    def on_node(self) -> Grouped:
        return self._by_node.read()

    def drop_containers(self, ids: Iterable[int]) -> tuple[Container, ...]:
        """Returns those that it had."""
        dropped = tuple(filter(None, map(self.containers.pop, ids, repeat(None))))
        self._index(dropped, are_live=False)
        return dropped

    def put_containers(self, containers: Iterable[Container]) -> None:
        """A container keeps its request and its node for life."""
        changed = tuple(containers)
        self.containers.update(zip(map(id_of, changed), changed, strict=True))
        self._index(changed, are_live=True)
        if any(map(is_stopping, changed)) or any(map(_is_moving, changed)):
            latest = (self.containers[each.id] for each in changed)
            self.leaving.update((each.id, each) for each in latest if each.stopping or each.moving)

    def copy(self) -> "Records":
        twin = copy(self)
        for name, value in vars(self).items():
            if type(value) is dict:
                setattr(twin, name, value.copy())
        twin._by_request, twin._by_node = (
            each.copy(twin.containers) for each in (self._by_request, self._by_node)
        )
        return twin

    def snapshot(self) -> Snapshot:
        return replace(
            self.layout,
            queues=[replace(q, starved_since=self.starved_since.get(q.path)) for q in self.layout.queues],
            applications=[self.applications[key] for key in sorted(self.applications)],
            requests=[self.requests[key] for key in sorted(self.requests)],
            containers=sorted(self.containers.values()),
            past_use=sorted(self.past_use.values()),
            holds=list(self.holds),
        )

    def _index(self, containers: tuple[Container, ...], *, are_live: bool) -> None:
        self._by_request.note(containers, are_live=are_live)
        self._by_node.note(containers, are_live=are_live)
        for key in self.leaving.keys() & map(id_of, containers) if self.leaving else ():
            del self.leaving[key]
