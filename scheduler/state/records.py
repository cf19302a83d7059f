"""A snapshot that can be changed: the caller's records by id, with nothing worked out from them."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace

from scheduler.snapshot import Application, Changes, Container, Hold, PastUse, Request, Snapshot

_Groups = dict[int, dict[int, Container]]


class _Unshared(_Groups):
    """Copies of records share their groups of containers. Looking one up here makes it safe to change."""

    def __init__(self, groups: _Groups) -> None:
        self._groups = groups

    def __missing__(self, key: int) -> dict[int, Container]:
        self[key] = self._groups[key] = dict(self._groups.get(key, {}))
        return self[key]


class Records:
    def __init__(self, snapshot: Snapshot) -> None:
        self.applications: dict[int, Application] = {}
        self.requests: dict[int, Request] = {}
        self.containers: dict[int, Container] = {}
        self.past_use: dict[tuple[str, str], PastUse] = {}
        self.holds: list[Hold] = []
        self.requests_of: dict[int, tuple[int, ...]] = {}
        """By application."""
        self.of_request: _Groups = {}
        self._by_node: _Groups | None = None
        self._of_request = _Unshared(self.of_request)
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
                self.of_request.pop(key, None)
                self._of_request.pop(key, None)
        for past in changes.past_use:
            self.past_use[past.queue, past.owner] = past
        if changes.holds is not None:
            self.holds = list(changes.holds)
        if changes.starved_since is not None:
            self.starved_since = dict(changes.starved_since)

    @property
    def on_node(self) -> _Groups:
        """Kept once it has been wanted. Without copies, violations, tags or preemption, that may be never."""
        if self._by_node is None:
            by_node: _Groups = defaultdict(dict)
            for key, container in self.containers.items():
                by_node[container.node][key] = container
            self._by_node = dict(by_node)
            self._on_node = _Unshared(self._by_node)
        return self._by_node

    def drop_containers(self, ids: Iterable[int]) -> None:
        for key in ids:
            if old := self.containers.pop(key, None):
                del self._of_request[old.request][key]
                if self._by_node is not None:
                    del self._on_node[old.node][key]
                if self.leaving:
                    self.leaving.pop(key, None)

    def put_containers(self, changed: Iterable[Container]) -> None:
        """A container keeps its request and its node for life."""
        containers, leaving, of_request = self.containers, self.leaving, self._of_request
        for new in changed:
            key = new.id
            containers[key] = of_request[new.request][key] = new
            if self._by_node is not None:
                self._on_node[new.node][key] = new
            if new.stopping or new.moving:
                leaving[key] = new
            elif leaving:
                leaving.pop(key, None)

    def copy(self) -> "Records":
        self._share_groups()  # which builds `on_node` here, once, and not in each copy
        twin = copy(self)
        for name, value in vars(self).items():
            if type(value) is dict:
                setattr(twin, name, value.copy())
        twin._share_groups()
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

    def _share_groups(self) -> None:
        self._of_request, self._on_node = _Unshared(self.of_request), _Unshared(self.on_node)
