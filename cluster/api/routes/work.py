"""Applications, their requests and their containers."""

from collections import defaultdict
from functools import cached_property
from secrets import token_hex

from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request as HttpRequest
from rest_framework.response import Response

from cluster.api import bodies, shapes
from cluster.api.base import Rows
from cluster.documents.fixes import explain, suggestions
from cluster.models import Application, Container, Request
from cluster.operations.change import Change
from cluster.operations.work import applications, containers, moves
from cluster.operations.work.submitting.reruns import rerun
from cluster.operations.work.submitting.submission import submit
from cluster.queries import filters
from cluster.queries.callers.access import Access
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine.expected import expected_start, forecast
from cluster.queries.entries import SECRET_KEYS, Entry, application_entry, attributes, request_entry
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec, RequestSpec
from scheduler import Forecast, InputError
from scheduler.language.resources import numbers

_KEY_HEADER = "Idempotency-Key"
_PROGRESS = ("live", "pending", "finished", "failures", "waiting_since", "verdict", "summary")


class _WithRequests(Rows):
    @cached_property
    def access(self) -> Access:
        return Access(self.user)

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(timezone.now())

    def request_entry(self, row: Request) -> Entry:
        entry = attributes(row, "id", "application_id") | {"application": row.application.name}
        entry |= request_entry(row) | attributes(row, *_PROGRESS)
        is_told = row.verdict and self.request.method == "GET"  # a submission must not wait for a forecast
        entry["expected_start"] = expected_start(self.forecast, row.id, row.verdict) if is_told else None
        return self.for_caller(entry, row.application)

    def for_caller(self, entry: Entry, application: Application) -> Entry:
        if self.access.may_see_secrets(application):
            return entry
        return {key: value for key, value in entry.items() if key not in SECRET_KEYS}


class Applications(_WithRequests):
    """Applications, each with its requests."""

    noun, spec, shape = "application", ApplicationSpec, shapes.Application
    queryset = Application.objects.select_related("owner", "queue")
    filterset_class = filters.ApplicationFilter

    def entries(self, rows: list[Application]) -> list[Entry]:
        by_id, requests = {row.id: row for row in rows}, defaultdict(list)
        for each in Request.objects.select_related("explanation").filter(
            application__in=filters.with_ids(self.queryset, [*by_id])
        ):
            each.application = by_id[each.application_id]
            requests[each.application_id].append(self.request_entry(each))
        return [
            self.for_caller(application_entry(row), row)
            | attributes(row, "state", "reason", "submitted_at", "started_at", "finished_at")
            | {"requests": requests[row.id]}
            for row in rows
        ]

    @extend_schema(
        parameters=[OpenApiParameter(_KEY_HEADER, str, "header", description="As idempotency_key.")]
    )
    def create(self, request: HttpRequest) -> Response:
        """Submit (201). A repeated key gives the first submission (200). With no key, a namesake is edited (200)."""
        entry, submitted = self.entry, []
        if (key := request.headers.get(_KEY_HEADER)) is not None:
            if entry.get("idempotency_key") not in (None, key):
                raise InputError(f"it differs from the {_KEY_HEADER} header", "idempotency_key")
            entry["idempotency_key"] = key
        spec = parse(ApplicationSpec, entry)
        return self.perform(
            lambda change: submitted.append(submit(change, spec)),
            lambda change: self.show(submitted[0].id, self.status_after(change)),
        )

    def partial_update(self, request: HttpRequest, id: str) -> Response:
        """Change the keys given. Requests are matched by name, and those not mentioned stay."""
        entry = self.entry
        with self.single_entry():
            return self.act(lambda change, row: applications.edit_application(change, row.id, entry))

    @extend_schema(responses={200: shapes.Application})
    def destroy(self, request: HttpRequest, id: str) -> Response:
        """Kill it. Its record stays."""
        return self.kill(request, id)

    @action(["post"], detail=True)
    def kill(self, request: HttpRequest, id: str) -> Response:
        """Killing one that has finished changes nothing."""
        return self.act(lambda change, row: applications.kill_applications(change, [row.id]))

    @extend_schema(request=bodies.Rerun, responses={200: shapes.Application, 201: shapes.Application})
    @action(["post"], detail=True)
    def rerun(self, request: HttpRequest, id: str) -> Response:
        """Submit one that has ended again, as a new application of its owner's."""
        body, made = self.body(bodies.Rerun), []
        key = body.idempotency_key or token_hex()
        return self.perform(
            lambda change: made.append(rerun(change, self.find(id), failed=body.failed, key=key)),
            lambda change: self.show(made[0].id, self.status_after(change)),
        )

    @extend_schema(request=bodies.Move)
    @action(["post"], detail=True)
    def move(self, request: HttpRequest, id: str) -> Response:
        """To another queue. Its containers stay where they are."""
        queue = self.body(bodies.Move).queue
        return self.act(lambda change, row: applications.move_applications(change, [row.id], queue))

    @extend_schema(request=bodies.Priority)
    @action(["post"], detail=True)
    def priority(self, request: HttpRequest, id: str) -> Response:
        """Within its queue, higher goes first."""
        priority = self.body(bodies.Priority).priority
        return self.act(lambda change, row: applications.set_priority(change, [row.id], priority))


class Requests(_WithRequests):
    """Requests. One is added by editing its application."""

    noun, spec, shape = "request", RequestSpec, shapes.Request
    queryset = Request.objects.select_related("application", "explanation")
    filterset_class = filters.RequestFilter

    def entries(self, rows: list[Request]) -> list[Entry]:
        return [self.request_entry(row) for row in rows]

    def partial_update(self, request: HttpRequest, id: str) -> Response:
        """Change the keys given. `count` is the total wanted, so lowering it stops containers."""
        name = self.find(id).name
        if (entry := {"name": name} | self.entry)["name"] != name:
            raise InputError("it cannot be changed", "name")
        parse(self.spec, entry)  # so that a fault is named by its place in this body
        return self._edit(entry)

    @extend_schema(responses={200: shapes.Request})
    def destroy(self, request: HttpRequest, id: str) -> Response:
        """Withdraw it: its count becomes 0, and its containers are stopped."""
        return self._edit({"name": self.find(id).name, "count": 0})

    def _edit(self, entry: Entry) -> Response:
        def edit(change: Change, row: Request) -> None:
            applications.edit_application(change, row.application_id, {"requests": [entry]})

        with self.single_entry():
            return self.act(edit)

    @extend_schema(responses=shapes.Why)
    @action(["get"], detail=True)
    def why(self, request: HttpRequest, id: str) -> Response:
        """Why it waits: every node, named under the first thing that rules it out."""
        row = self.find(id)
        idle = {"count": 0, "verdict": "", "summary": "Nothing of this request waits.", "reasons": []}
        idle |= {"expected_start": None, "no_estimate": ""}
        names = {"application": row.application.name, "request": row.name}
        take_turn(request)
        return Response(names | (explain(row, timezone.now()) or idle))

    @extend_schema(responses=shapes.Fixes)
    @action(["get"], detail=True)
    def fixes(self, request: HttpRequest, id: str) -> Response:
        """The smallest changes that would start containers, each confirmed by the engine, as documents for apply/."""
        row = self.find(id)
        take_turn(request)
        found = suggestions(row, timezone.now()) if row.pending else []
        return Response({"fixes": [vars(suggestion) for suggestion in found]})


class Containers(Rows):
    """Containers, live and ended."""

    noun, shape = "container", shapes.Container
    queryset = Container.objects.select_related("node", "request__application")
    filterset_class = filters.ContainerFilter

    def entries(self, rows: list[Container]) -> list[Entry]:
        return [
            {
                "id": row.id,
                "application": row.request.application.name,
                "application_id": row.request.application_id,
                "request": row.request.name,
                "request_id": row.request_id,
                "node": row.node_name,
                "index": row.shown_index,
                "resources": numbers(row.resources),
            }
            | attributes(row, "state", "devices", "locality", "exit_code", "reason", "moving")
            | attributes(row, "started_at", "ends_at", "ended_at")
            for row in rows
        ]

    @extend_schema(request=bodies.Finish)
    @action(["post"], detail=True)
    def finish(self, request: HttpRequest, id: str) -> Response:
        """Report its end, which frees its room. Where an agent runs it, the process is stopped first."""
        state = self.body(bodies.Finish).state
        return self.act(lambda change, row: containers.finish_containers(change, [row.id], state))

    @action(["post"], detail=True)
    def move(self, request: HttpRequest, id: str) -> Response:
        """It is stopped only once a legal place exists for it elsewhere. The wish lapses after an hour."""
        return self.act(lambda change, row: moves.move_containers(change, [row.id]))

    @action(["post"], detail=True, url_path="cancel-move")
    def cancel_move(self, request: HttpRequest, id: str) -> Response:
        """It stays where it is."""
        return self.act(lambda change, row: moves.cancel_moves(change, [row.id]))
