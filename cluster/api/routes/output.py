"""Containers' output, for their owners and operators."""

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from cluster.api import shapes
from cluster.api.base import View
from cluster.models import Container
from cluster.queries.callers.access import Access
from cluster.queries.filters import whole_number
from cluster.queries.work import logs
from scheduler.language.errors import InputError, shown
from treadle.output import STREAMS

_POSITIONS = [OpenApiParameter(f"{stream}_from", int, description="A byte position.") for stream in STREAMS]


class Span(BaseModel):
    start: int
    end: int


class Logs(BaseModel):
    stdout: str
    stderr: str
    spans: dict[str, Span] = Field(
        description="Which bytes of each stream the text is. To follow, ask from `end`."
    )
    has_agent: bool = Field(description="Only an agent collects output.")


class Kept(BaseModel):
    stdout: list[Span]
    stderr: list[Span]
    workdir: str = Field(description="Where its command runs, on its node.")
    file: str = Field(description="Where all its output is written, on its node.")


class _OfContainer(View):
    def container(self, id: str) -> Container:
        container = Container.objects.select_related("node", "request__application").filter(id=id).first()
        if container is None:
            raise exceptions.NotFound(f"there is no container {id}")
        if not Access(self.user).may_see_secrets(container.request.application):
            raise exceptions.PermissionDenied("only a container's owner and operators may read its logs")
        return container

    def position(self, name: str) -> int | None:
        if (text := self.request.query_params.get(name)) is None:
            return None
        if (position := whole_number(text)) is None:
            raise InputError(f"expected a byte position, not {shown(text)}", name)
        return position


class ContainerLogs(_OfContainer):
    shape = Logs

    @extend_schema(parameters=_POSITIONS)
    def get(self, request: Request, id: str) -> Response:
        """Up to 4 MiB of each stream, as text: the last, or the next from a position."""
        container = self.container(id)
        found = {
            stream: logs.excerpt(container, stream, self.position(f"{stream}_from")) for stream in STREAMS
        }
        spans = {stream: {"start": each.start, "end": each.end} for stream, each in found.items()}
        has_agent = container.node is not None and container.node.has_agent
        return Response(
            {stream: each.text for stream, each in found.items()} | {"spans": spans, "has_agent": has_agent}
        )


class ContainerOutput(_OfContainer):
    shape = Kept

    @extend_schema(parameters=_POSITIONS)
    def get(self, request: Request, id: str) -> Response:
        """Which bytes of each stream the server has."""
        container = self.container(id)
        runs = {
            stream: logs.kept(container, stream, self.position(f"{stream}_from") or 0) for stream in STREAMS
        }
        spans = {stream: [{"start": start, "end": end} for start, end in runs[stream]] for stream in STREAMS}
        return Response({**spans, "workdir": container.workdir, "file": container.output})


class ContainerStream(_OfContainer):
    schema = AutoSchema()

    @extend_schema(
        operation_id="containers_output_download",
        parameters=[OpenApiParameter(name, int, description="A byte position.") for name in ("from", "to")],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, "4XX": shapes.Error},
    )
    def get(self, request: Request, id: str, stream: str) -> HttpResponseBase:
        """`stdout` or `stderr`, byte for byte. Past the limit, a line stands for what is left out."""
        self.takes_only("from", "to")
        pieces = logs.content(self.container(id), stream, self.position("from") or 0, self.position("to"))
        saved_as = {"Content-Disposition": f'attachment; filename="container-{id}-{stream}.log"'}
        return StreamingHttpResponse(pieces, content_type="application/octet-stream", headers=saved_as)
