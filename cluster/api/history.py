"""Violations and the audit trail."""

from cluster.api import shapes
from cluster.api.base import Rows, attributes
from cluster.models import Event, Violation
from cluster.queries import filters
from cluster.queries.entries import Entry


class Violations(Rows):
    """Running containers that break their rules, and nodes above capacity. They clear by themselves when mended."""

    noun, shape = "violation", shapes.Violation
    queryset = Violation.objects.select_related("node", "request__application")
    filterset_class = filters.ViolationFilter

    def entries(self, rows: list[Violation]) -> list[Entry]:
        return [
            attributes(row, "id", "code", "summary", "since", "cause_id")
            | {
                "application": row.request and row.request.application.name,
                "request": row.request and row.request.name,
                "node": row.node.name,
                "container": row.container_id,
            }
            for row in rows
        ]


class Events(Rows):
    """The audit trail, oldest first. Ids rise in the order of commits, so `after` misses nothing."""

    noun, shape = "event", shapes.Event
    queryset = Event.objects.all()
    filterset_class = filters.EventFilter

    def entries(self, rows: list[Event]) -> list[Entry]:
        return [
            attributes(row, "id", "at", "actor", "application_id", "cause_id") | row.as_change()
            for row in rows
        ]
