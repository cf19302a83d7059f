"""Routes about the cluster as a whole."""

from django.conf import settings
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from cluster.api import shapes
from cluster.api.base import View
from cluster.api.parsers import FileParser
from cluster.documents.apply import apply_readings
from cluster.documents.export import export
from cluster.formats import read_bytes
from cluster.models import Cluster
from cluster.operations.settings import apply_settings
from cluster.queries.callers.access import Access
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine.headroom import headroom
from cluster.queries.engine.report import report
from cluster.queries.entries import attributes, settings_entry
from cluster.queries.inventory.labels import label_map, node_map
from cluster.schema.document import Document
from cluster.schema.settings import SettingsSpec
from scheduler.language.resources import numbers


class Settings(View):
    spec = shape = SettingsSpec

    def get(self, request: Request) -> Response:
        """The cluster's settings."""
        return Response(settings_entry(Cluster.get()))

    def patch(self, request: Request) -> Response:
        """Change the keys given."""
        spec = self.body(SettingsSpec)
        return self.perform(lambda change: apply_settings(change, spec), lambda _: self.get(request))


class Caller(View):
    shape = shapes.Caller

    def get(self, request: Request) -> Response:
        """Whose token this is, and whether mail could reach them."""
        account = {"name": self.user.username, "email": self.user.email}
        return Response(account | {"server_sends_mail": settings.TREADLE_SENDS_MAIL})


class Apply(View):
    shape = shapes.Edits
    parser_classes = [FileParser]

    @extend_schema(request={"application/json": Document, "application/yaml": Document})
    def post(self, request: Request) -> Response:
        """Apply a cluster document, or any other file that `treadle load` reads, all or nothing."""
        file = self.entry.get("file", b"")
        if self.is_dry_run():  # reading a large file may cost more than its preview
            take_turn(request)
        reading = read_bytes("body", file)
        response = self.perform(lambda change: apply_readings(change, [reading]))
        response.data["warnings"][:0] = reading.warnings
        return response


class Export(View):
    shape = Document

    def get(self, request: Request) -> Response:
        """The cluster document, which apply/ accepts. For operators, since it has everyone's commands."""
        if not Access(self.user).has("operate"):
            raise exceptions.PermissionDenied(
                "An export has everyone's commands, so it takes the 'operate' permission."
            )
        take_turn(request)
        return Response(export())


class Report(View):
    shape = shapes.Report

    def get(self, request: Request) -> Response:
        """Containers, waiting work, violations, queues and nodes, at one moment."""
        take_turn(request)
        return Response(report(timezone.now()))


class LabelMap(View):
    shape = shapes.NameMap

    @extend_schema(
        parameters=[OpenApiParameter("labels", description="Names or bare keys, joined by commas.")]
    )
    def get(self, request: Request) -> Response:
        """Node names by label."""
        asked = {name.strip() for text in request.query_params.getlist("labels") for name in text.split(",")}
        return Response(label_map(asked - {""} or None))


class NodeMap(View):
    shape = shapes.NameMap

    def get(self, request: Request) -> Response:
        """Labels by node name."""
        return Response(node_map())


class Headroom(View):
    shape = shapes.Headroom

    @extend_schema(parameters=[*map(OpenApiParameter, ("expression", "queue", "cpu", "memory", "gpu"))])
    def get(self, request: Request) -> Response:
        """How many more containers of one size would start for the caller. Any resource type is a parameter."""
        size = {key: text for key, text in request.query_params.items() if text and key != "format"}
        rules = {key: str(size.pop(key, "")) for key in ("expression", "queue")}
        take_turn(request)
        room = headroom(timezone.now(), size, owner=self.user.username, **rules)
        return Response(attributes(room, "queue", "nodes", "fits") | {"free": numbers(room.free)})
