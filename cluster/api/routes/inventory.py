"""Nodes, labels, queues and reservations."""

from collections.abc import Callable
from typing import Any

from django.db.models import Count
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cluster.api import bodies, shapes
from cluster.api.base import NamedRows
from cluster.models import Cluster, Label, Node, Queue, Reservation
from cluster.operations.change import Change
from cluster.operations.inventory import labels, node_labels, nodes, queues, reservations
from cluster.operations.inventory.label_names import rename_label
from cluster.queries import filters
from cluster.queries.engine.current_use import node_use, queue_shares
from cluster.queries.engine.report import share_entry
from cluster.queries.entries import Entry, label_entry, node_entry, queue_entry, reservation_entry
from cluster.queries.inventory.label_sources import Sources
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.base import parse
from cluster.schema.fields import queue_path
from cluster.schema.inventory import LabelSpec, NodeSpec, ReservationSpec
from cluster.schema.queues import QueueSpec
from scheduler.language.resources import numbers


def _bulk(verb: str, body: type[bodies.NodeSelection] = bodies.NodeSelection) -> Callable[[Any], Any]:
    describe = extend_schema(request=body, responses=shapes.Edits)
    return lambda method: describe(action(["post"], detail=False, url_path=f"bulk/{verb}")(method))


class Nodes(NamedRows):
    """Nodes, with what their containers use."""

    noun, spec, shape = "node", NodeSpec, shapes.Node
    queryset = Node.objects.all()
    filterset_class = filters.NodeFilter
    write = staticmethod(nodes.apply_nodes)
    remove = staticmethod(lambda change, name: nodes.remove_nodes(change, [name], trusts_drain=True))

    def entries(self, rows: list[Node]) -> list[Entry]:
        carried, used = labels_by_node([node.id for node in rows]), node_use(rows)
        sources = Sources(Cluster.get().label_rules)
        return [
            node_entry(node, carried[node.id])
            | {"inherited_labels": sources.inherited(node, carried[node.id])}
            | {"used": numbers(used[node.id]), "has_agent": node.has_agent, "fault": node.fault}
            for node in rows
        ]

    @_bulk("relabel", bodies.Relabel)
    def relabel(self, request: Request) -> Response:
        """Add, remove or replace labels on many nodes, all or nothing."""
        body = self.body(bodies.Relabel)
        edits = body.given(*bodies.NodeSelection.model_fields)
        return self.perform(lambda change: node_labels.relabel(change, body.selected(), **edits))

    @_bulk("drain", bodies.Drain)
    def drain(self, request: Request) -> Response:
        """They take no new work, and at the deadline give up what they have."""
        body = self.body(bodies.Drain)
        return self._set_state(body, Node.State.DRAINING, body.deadline)

    @_bulk("cordon")
    def cordon(self, request: Request) -> Response:
        """They take no new work, and keep what they have."""
        return self._set_state(self.body(bodies.NodeSelection), Node.State.CORDONED)

    @_bulk("activate")
    def activate(self, request: Request) -> Response:
        """They take work again."""
        return self._set_state(self.body(bodies.NodeSelection), Node.State.ACTIVE)

    @_bulk("delete")
    def delete_many(self, request: Request) -> Response:
        """Their containers are lost, and asked for again."""
        body = self.body(bodies.NodeSelection)
        return self.perform(lambda change: nodes.remove_nodes(change, body.selected(), trusts_drain=True))

    def _set_state(self, body: bodies.NodeSelection, state: str, deadline: float | None = None) -> Response:
        named = body.names is not None
        return self.perform(
            lambda change: nodes.set_state(change, body.selected(), state, deadline=deadline, named=named)
        )


class Labels(NamedRows):
    """Labels, with how many nodes carry each."""

    noun, spec, shape = "label", LabelSpec, shapes.Label
    queryset = Label.objects.annotate(node_count=Count("nodes")).order_by("name")
    filterset_class = filters.LabelFilter
    write = staticmethod(labels.apply_labels)
    remove = staticmethod(labels.delete_label)

    def entries(self, rows: list[Any]) -> list[Entry]:
        return [label_entry(label) | {"node_count": label.node_count} for label in rows]

    def partial_update(self, request: Request, **address: str) -> Response:
        """Change the keys given. A new `name` renames it, and whatever names it follows."""
        spec = parse(LabelSpec, {"name": self.find(self.key).name} | self.entry)

        def edit(change: Change) -> None:
            rename_label(change, self.find(self.key).name, spec.name)
            labels.apply_labels(change, [spec])

        return self.perform(edit, lambda _: self.show(spec.name))


class Queues(NamedRows):
    """Queues, with their use and shares. A path may leave out `root.`."""

    noun, spec, shape = "queue", QueueSpec, shapes.Queue
    queryset = Queue.objects.all()
    filterset_class = filters.QueueFilter
    lookup_field = "path"
    write = staticmethod(queues.apply_queues)
    remove = staticmethod(queues.delete_queue)

    @property
    def key(self) -> str:
        return queue_path(super().key)

    def entries(self, rows: list[Queue]) -> list[Entry]:
        shares = queue_shares()
        return [
            queue_entry(queue)
            | share_entry(share := shares[queue.path])
            | {
                "reach": numbers(share.use.total),
                "used_by_label": {label: numbers(use.used) for label, use in share.by_label.items()},
            }
            for queue in rows
            if queue.path in shares
        ]


class Reservations(NamedRows):
    """Nodes set aside between two dates. A dry run lists the running work that would be in the way, as violations."""

    noun, spec, shape = "reservation", ReservationSpec, ReservationSpec
    queryset = Reservation.objects.all()
    filterset_class = filters.ReservationFilter
    write = staticmethod(reservations.apply_reservations)
    remove = staticmethod(reservations.delete_reservation)

    def entries(self, rows: list[Reservation]) -> list[Entry]:
        return [reservation_entry(reservation) for reservation in rows]
