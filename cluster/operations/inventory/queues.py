"""The queue tree."""

from collections.abc import Iterable, Sequence

from django.db.models import Q

from cluster.models import Container, Queue, Reservation
from cluster.operations.change import Change
from cluster.operations.inventory.labels import declare
from cluster.operations.lookup import queue_at
from cluster.queries.callers.access import lineage
from cluster.queries.entries import queue_entry, without
from cluster.queries.inventory.labels import declared_keys
from cluster.schema.queues import QueueSpec
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.language.errors import InputError, at
from scheduler.language.expressions import check_declared, parse_expression
from scheduler.language.resources import EVERY_TYPE, Quota, describe

MAX_QUEUES = 10_000


def apply_queues(change: Change, specs: Sequence[QueueSpec]) -> None:
    """Create or edit. Missing parents are created, as are labels named by quotas and `accessible_labels`."""
    change.require("operate", "change queues")
    named = {label for spec in specs for label in (*spec.label_quotas, *(spec.accessible_labels or ()))}
    declare(change, named - {"*"})
    tree, keys = Tree(change, [spec.path for spec in specs]), declared_keys()
    for index, spec in sorted(enumerate(specs), key=lambda item: item[1].path.count(".")):
        with at(f"queues[{index}] ({spec.path})"):
            with at("label_expression"):
                check_declared(parse_expression(spec.label_expression), keys)
            tree.write(spec)


class _ByPath(dict[str, Queue | None]):
    def read(self, paths: Iterable[str]) -> None:
        """With their ancestors."""
        wanted = {each: None for path in paths for each in lineage(path) if each not in self}
        self.update(wanted | {queue.path: queue for queue in having(Queue.objects.all(), "path", wanted)})

    def __missing__(self, path: str) -> Queue | None:
        self.read([path])
        return self.setdefault(path, None)


class Tree:
    """The queues by path, each read when it is first wanted. For use by operations that have checked permission."""

    def __init__(self, change: Change, expected: Iterable[str] = ()) -> None:
        self._change, self._known, self._parents = change, _ByPath(), {"root": True}
        self._known.read(expected)
        self._count = 0

    def get(self, path: str) -> Queue | None:
        return self._known[path]

    def all(self) -> dict[str, Queue]:
        self._known.update({queue.path: queue for queue in Queue.objects.all()} | self._known)
        return {path: queue for path, queue in self._known.items() if queue}

    def is_parent(self, path: str) -> bool:
        if path not in self._parents:
            self._parents[path] = (queue := self.get(path)) is not None and queue.children.exists()
        return self._parents[path]

    def ensure(self, path: str) -> Queue:
        return self.get(path) or self.write(QueueSpec(path=path))

    def write(self, spec: QueueSpec) -> Queue:
        queue = self.get(spec.path) or self._sprout(spec.path)
        before = queue_entry(queue) if queue.id else None
        rows.assign(queue, spec.given())
        check_bounds(queue.min, queue.max)
        for label, quotas in queue.label_quotas.items():
            with at(f"label_quotas.{label}"):
                check_bounds(quotas.get("min", {}), quotas.get("max", {}))
        after = queue_entry(queue) if queue.id else without(queue_entry(queue), queue_entry(Queue()))
        if self._change.record_edit("queue", queue.path, before, after):
            queue.save()
        self._known[queue.path] = queue
        return queue

    def _sprout(self, path: str) -> Queue:
        parent = self.ensure(path.rpartition(".")[0])
        if not self.is_parent(parent.path) and _is_busy(parent):
            raise InputError(
                f"{parent.path} has unfinished applications, so it cannot have children; move them first"
            )
        self._count = (self._count or Queue.objects.count()) + 1
        if self._count > MAX_QUEUES:
            raise InputError(f"a cluster has at most {MAX_QUEUES:,} queues")
        self._parents[parent.path] = True
        return Queue(parent=parent)


def _is_busy(queue: Queue) -> bool:
    return queue.applications.filter(Q(finished_at=None) | Q(requests__live__gt=0)).exists()


def check_bounds(least: Quota, most: Quota) -> None:
    """An amount and a percentage are not compared: how they stand depends on the nodes. There the max wins."""
    for kind, low in least.items():
        high = most.get(kind, most.get(EVERY_TYPE))
        if type(low) is type(high) and float(str(low).rstrip("%")) > float(str(high).rstrip("%")):
            raise InputError(
                f"the min of {describe({kind: low})} is above the max of {describe({kind: high or 0})}",
                "min",
            )


def delete_queue(change: Change, path: str) -> None:
    change.require("operate", "delete queues")
    queue = queue_at(path)
    if queue.parent is None:
        raise InputError("the root queue cannot be deleted")
    if queue.children.exists():
        raise InputError(f"{queue.path} has child queues; delete them first")
    if _is_busy(queue):
        raise InputError(f"{queue.path} has unfinished applications; move or kill them first")
    if named := [
        each.name for each in Reservation.objects.filter(end__gt=change.now) if queue.path in each.queues
    ]:
        raise InputError(f"{queue.path} is named by the reservation {named[0]}; change that first")
    Container.objects.filter(request__application__queue=queue, former_queue="").update(
        former_queue=queue.path
    )
    change.record_edit("queue", queue.path, queue_entry(queue), None)
    queue.delete()
