"""The cluster that a replay runs on: today's, and today's with a change that is made only to a copy."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count, cycle, islice

from django.db.models import Exists, Model, OuterRef

import scheduler
from cluster.documents.apply import apply_readings
from cluster.formats import Reading
from cluster.models import Cluster, Container, Label, Node, Queue, Reservation
from cluster.operations.change import changing
from cluster.queries.engine import records
from cluster.queries.engine.quarantine import set_aside
from cluster.queries.planning.node_kinds import kinds_of
from cluster.schema.base import parse
from cluster.schema.document import Scenario
from cluster.storage import rows
from cluster.storage.scratch import empty_cluster
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.resources import describe

MOST_ADDED_NODES = 10_000


@dataclass(frozen=True)
class WhatIf:
    readings: Sequence[Reading] = ()
    nodes: Mapping[str, int] = field(default_factory=dict)
    """By a node's name: how many more like it, or fewer."""

    @classmethod
    def of(cls, document: Mapping[str, object], nodes: Mapping[str, int]) -> "WhatIf":
        return cls([Reading("", "document", parse(Scenario, document), [])] if document else [], nodes)

    def __bool__(self) -> bool:
        return bool(self.readings or self.nodes)


class Inventory:
    """The rows of everything but work. Read it inside a `consistent_read`."""

    def __init__(self, since: datetime, until: datetime) -> None:
        """A node that is closed today counts as open, if it had work early in the period and took more late in it."""
        self.cluster, self.queues = Cluster.get(), list(Queue.objects.all())
        own, middle = Container.objects.filter(node=OuterRef("id")), since + (until - since) / 2
        early = own.filter(started_at__lt=middle).exclude(ended_at__lt=since)
        late = own.filter(started_at__range=(middle, until))
        nodes = list(Node.objects.all())
        closed = Node.objects.exclude(state=Node.State.ACTIVE, fault="")
        reopened = set(closed.filter(Exists(early), Exists(late)).values_list("id", flat=True))
        for node in (each for each in nodes if each.id in reopened):
            node.state, node.drain_deadline, node.fault = Node.State.ACTIVE, None, ""
        self._tables: list[Sequence[Model]] = [
            [self.cluster], self.queues, nodes, list(Label.objects.all()), list(Reservation.objects.all())
        ]  # fmt: skip
        self._carried = list(Node.labels.through.objects.values_list("node", "label"))
        self.cluster.paused = False
        for queue in self.queues:
            queue.starved_since = None

    def layouts(self, what_if: WhatIf) -> tuple[scheduler.Snapshot, scheduler.Snapshot, list[str]]:
        """Without the change and with it, and the change in words."""
        with empty_cluster():
            Queue.objects.all().delete()
            Cluster.objects.all().delete()
            for table in self._tables:
                rows.create(table)
            rows.insert(Node.labels.through, ("node", "label"), self._carried)
            before = after = _layout()
            with changing(None) as change:
                apply_readings(change, map(_without_work, what_if.readings))
            if edits := [event.summary for event in change.events]:
                after = _layout()
        nodes = _with_launchers(after.nodes, before.nodes)
        for name, more in what_if.nodes.items():
            with at(f"nodes like {name}"):
                nodes, edit = _resized(nodes, after.exclusive_labels, name, more)
            edits.append(edit)
        return before, replace(after, nodes=nodes), edits


def _layout() -> scheduler.Snapshot:
    return set_aside(records.layout(Cluster.get()))[0]


def _without_work(reading: Reading) -> Reading:
    if reading.document.applications and not reading.hints.is_history:
        cause = (
            "a replay takes its work from the record, so a change has no applications; try `treadle simulate`"
        )
        raise InputError(cause, reading.source)
    return reading


def _with_launchers(
    nodes: Sequence[scheduler.Node], before: Sequence[scheduler.Node]
) -> list[scheduler.Node]:
    """A node that a document adds would get an agent, or join Kubernetes where most nodes have."""
    known = {node.id for node in before}
    of_kubernetes = [node for node in before if node.launcher == Node.Launcher.KUBERNETES]
    launcher, slots = Node.Launcher.EXTERNAL.value, {}
    if 2 * len(of_kubernetes) > len(before):
        launcher = Node.Launcher.KUBERNETES.value
        slots = {"pods": max(node.capacity.get("pods", 0) for node in of_kubernetes)}
    return [
        node
        if node.id in known or node.launcher
        else replace(node, launcher=launcher, capacity={**slots, **node.capacity})
        for node in nodes
    ]


def _resized(
    nodes: list[scheduler.Node], exclusive: Collection[str], name: str, more: int
) -> tuple[list[scheduler.Node], str]:
    """New nodes copy the labels and racks of the old in turn. The last to be added are the first to go."""
    alike = next((kind for kind in kinds_of(nodes, exclusive) if any(n.name == name for n in kind)), None)
    if alike is None:
        if any(node.name == name for node in nodes):
            raise InputError("it is lost; name another")
        raise InputError(f"there is no node {shown(name)}{nearest(name, (node.name for node in nodes))}")
    if not -len(alike) <= more <= MOST_ADDED_NODES:
        raise InputError(
            f"there are {len(alike):,} to take away, and at most {MOST_ADDED_NODES:,} can be added"
        )
    edit = (
        f"{len(alike) + more:,} nodes like {name} ({describe(alike[0].capacity)}) instead of {len(alike):,}"
    )
    if more < 0:
        gone = {node.id for node in alike[more:]}
        return [node for node in nodes if node.id not in gone], edit
    ids = count(max(node.id for node in nodes) + 1)
    return [*nodes, *(_copy(node, next(ids)) for node in islice(cycle(alike), more))], edit


def _copy(node: scheduler.Node, key: int) -> scheduler.Node:
    """A label that holds the node's name, as Kubernetes' for the host does, holds the copy's."""
    name = f"{node.name}+{key}"
    labels = [f"{each}+{key}" if each.endswith(f"={node.name}") else each for each in node.labels]
    return replace(node, id=key, name=name, labels=labels, state="active", drain_deadline=None, fault="")
