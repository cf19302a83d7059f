"""What the routes have in common: who may write, dry runs, paged lists, and editing rows as document entries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from pydantic import BaseModel
from rest_framework import exceptions
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from cluster.api.paging import Paging
from cluster.api.schema import Schema
from cluster.documents.preview import Action, outcome, preview
from cluster.operations.change import Change, changing
from cluster.queries.callers.access import Access
from cluster.queries.callers.rationing import take_place, take_turn
from cluster.queries.entries import Entry
from cluster.schema.base import Spec, parse
from cluster.storage.reading import consistent_read
from scheduler.language.errors import InputError, shown

S = TypeVar("S", bound=Spec)
ID = "[0-9]{1,18}"
ANY_NAME = ".+"
"""Names may have dots and slashes."""
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class View(APIView):
    schema = Schema()

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def check_permissions(self, request: Request) -> None:
        """The operations decide who may change what. One who may change nothing is not worth reading a body for."""
        super().check_permissions(request)
        access = Access(self.user)
        if request.method not in SAFE_METHODS and not (access.has("submit") or access.has("operate")):
            raise exceptions.PermissionDenied(f"{self.user} may read the cluster, but not change it")

    def check_throttles(self, request: Request) -> None:
        """A dry run that gets no place is refused unread, and one whose body is slow to arrive holds no turn."""
        if request.method not in SAFE_METHODS and "dry_run" in request.query_params and self.is_dry_run():
            take_place(request)

    @property
    def entry(self) -> Entry:
        """The body. An absent one has no keys."""
        return dict(self.request.data)

    def body(self, kind: type[S]) -> S:
        return parse(kind, self.entry)

    def perform(self, action: Action, answer: Callable[[Change], Response] | None = None) -> Response:
        """Commit `action` and answer, by default with its edits; or on a dry run, show what it would do."""
        if self.is_dry_run():
            take_turn(self.request)
            return Response(preview(self.user, action).as_json())
        with changing(self.user) as change:
            action(change)
        return answer(change) if answer else Response(outcome(change))

    def takes_only(self, *parameters: str) -> None:
        """A misspelt dry run must not be taken for the real thing, nor a misspelt filter select everything."""
        if unknown := self.request.query_params.keys() - {*parameters, "format"}:
            raise InputError(
                f"unknown parameter {shown(min(unknown))}; this takes {', '.join(sorted(parameters))}"
            )

    def is_dry_run(self) -> bool:
        self.takes_only("dry_run")
        flags = {_FLAGS.get(text.lower()) for text in self.request.query_params.getlist("dry_run", ["false"])}
        if flags not in ({True}, {False}):
            raise InputError("expected true or false", "dry_run")
        return True in flags


class Rows(View, GenericViewSet[Any]):
    """A paged, filtered list, and each of its rows."""

    noun: ClassVar[str]
    shape: ClassVar[type[BaseModel]]
    """What `entries` gives, for the schema."""
    filterset_class: ClassVar[Any]
    lookup_field = "id"
    lookup_value_regex = ID
    pagination_class = Paging
    filter_backends = [DjangoFilterBackend]

    def entries(self, rows: list[Any]) -> list[Entry]:
        """In a number of queries that does not depend on how many rows there are."""
        raise NotImplementedError

    def list(self, request: Request) -> Response:
        self.takes_only(*self.filterset_class.base_filters, "page", "page_size")
        with consistent_read():
            page = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
            return self.get_paginated_response(self.entries(page or []))

    def retrieve(self, request: Request, **address: str) -> Response:
        return self.show(self.key)

    @property
    def key(self) -> Any:
        return self.kwargs[self.lookup_field]

    def find(self, key: object) -> Any:
        rows: QuerySet[Any] = self.get_queryset()
        if row := rows.filter(**{self.lookup_field: key}).first():
            return row
        raise exceptions.NotFound(f"there is no {self.noun} {shown(key)}")

    def show(self, key: object, status: int = 200) -> Response:
        with consistent_read():
            return Response(self.entries([self.find(key)])[0], status=status)

    def act(self, operation: Callable[[Change, Any], object]) -> Response:
        """Run an operation on the row in the address, found under the lock, and answer with that row."""
        return self.perform(
            lambda change: operation(change, self.find(self.key)), lambda _: self.show(self.key)
        )

    def status_after(self, change: Change) -> int:
        return 201 if any((e.kind, e.action) == (self.noun, "created") for e in change.events) else 200

    @contextmanager
    def single_entry(self) -> Iterator[None]:
        """Operations name a fault's place in a document's list, and the caller sent no list."""
        try:
            yield
        except InputError as error:
            listed = ("applications[0] ", f"{self.noun}s[0] ")  # a request is edited through its application
            error.place = tuple(place for place in error.place if not place.startswith(listed))
            raise


class NamedRows(Rows):
    """Rows that operators create, edit and delete by name."""

    spec: ClassVar[type[Spec]]
    write: Callable[[Change, Any], object]
    """The operation that applies a list of `spec`."""
    remove: Callable[[Change, str], object]
    lookup_field = "name"
    lookup_value_regex = ANY_NAME

    def create(self, request: Request) -> Response:
        """Create it (201), or as in a document, edit the one that has this name (200)."""
        spec = self.body(self.spec)
        with self.single_entry():
            return self.perform(
                lambda change: self.write(change, [spec]),
                lambda change: self.show(getattr(spec, self.lookup_field), self.status_after(change)),
            )

    def partial_update(self, request: Request, **address: str) -> Response:
        """Change the keys given. A list or map that is given replaces the old one."""
        name = str(self.find(self.key))
        spec = parse(self.spec, {self.lookup_field: name} | self.entry)
        if getattr(spec, self.lookup_field) != name:
            raise InputError("it cannot be changed", self.lookup_field)
        with self.single_entry():
            return self.act(lambda change, _: self.write(change, [spec]))

    def destroy(self, request: Request, **address: str) -> Response:
        """Delete it."""
        return self.perform(
            lambda change: self.remove(change, str(self.find(self.key))), lambda _: Response(status=204)
        )
