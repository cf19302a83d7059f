"""Violations and the audit trail."""

from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from cluster.api import shapes
from cluster.api.base import Rows, View
from cluster.models import Event, Violation
from cluster.queries import filters
from cluster.queries.callers.rationing import take_turn
from cluster.queries.entries import Entry, attributes
from cluster.queries.ledger.report import usage_report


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


class Usage(View):
    shape = shapes.Usage

    @extend_schema(parameters=[*map(OpenApiParameter, ("by", "since", "until"))])
    def get(self, request: Request) -> Response:
        """Resource-hours by user, queue or a label key, over whole days of the server's time zone: by default 30."""
        self.takes_only(*(keys := ("by", "since", "until")))
        take_turn(request)
        return Response(
            usage_report(timezone.now(), **{key: request.query_params.get(key, "") for key in keys})
        )
