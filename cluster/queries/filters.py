"""One filter set per kind of row, so that a page, its bulk actions, its CSV and the API all select alike."""

import json
from datetime import UTC, datetime
from typing import Any

import django_filters as filters
from django import forms
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from cluster.models import Application, Container, Event, Label, Node, Queue, Request, Reservation, Violation
from cluster.queries.callers.access import lineage
from cluster.queries.codes import VERDICTS, VIOLATION_CODES
from cluster.queries.inventory.label_history import about_label
from cluster.queries.inventory.labels import checked_expression, nodes_matching
from scheduler import InputError
from scheduler.language.host_patterns import host_matcher

Rows = QuerySet[Any]
_MOST_WORDS = 12


def whole_number(text: str) -> int | None:
    """An id or a position, as typed. None unless it is one that the database can hold."""
    return int(text) if text.isdecimal() and len(text) < 19 else None


def with_ids(rows: Rows, ids: list[int]) -> Rows:
    """Any number of ids, as one parameter."""
    if connection.vendor == "postgresql":
        return rows.filter(id__in=RawSQL("SELECT unnest(%s::bigint[])", [ids]))
    return rows.filter(id__in=RawSQL("SELECT value FROM json_each(%s)", [json.dumps(ids)]))


def _checked_by(check: Any) -> Any:
    def validate(text: str) -> None:
        try:
            check(text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    return [validate]


class _IdFilter(filters.NumberFilter):  # type: ignore[misc]
    field_class = forms.IntegerField

    def __init__(self, field_name: str, **options: Any) -> None:
        super().__init__(field_name, min_value=0, max_value=2**63 - 1, **options)


class MomentField(forms.DateTimeField):
    """In UTC, since PostgreSQL refuses some offsets that Python reads."""

    def to_python(self, value: Any) -> datetime | None:
        try:
            return (moment := super().to_python(value)) and moment.astimezone(UTC)
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid"], "invalid") from None


class _MomentFilter(filters.IsoDateTimeFilter):  # type: ignore[misc]
    field_class = MomentField


class _FlagField(forms.Field):
    """Django's NullBooleanField takes any word that it does not know for no choice, which would select everything."""

    def to_python(self, value: Any) -> bool | None:
        if value in self.empty_values:
            return None
        if (flag := forms.NullBooleanField().to_python(str(value).lower())) is None:
            raise forms.ValidationError("expected true or false")
        return flag


class _FlagFilter(filters.BooleanFilter):  # type: ignore[misc]
    field_class = _FlagField

    def __init__(self, field_name: str, **options: Any) -> None:
        choices = [("", "Any"), ("true", "Yes"), ("false", "No")]
        super().__init__(field_name, widget=forms.Select(choices=choices), **options)


class _QueueFilter(filters.CharFilter):  # type: ignore[misc]
    """The queue and everything beneath it."""

    def filter(self, rows: Rows, path: str) -> Rows:
        if not path:
            return rows
        path = path if path.partition(".")[0] == "root" else f"root.{path}"
        within = [pk for pk, each in Queue.objects.values_list("id", "path") if path in lineage(each)]
        return rows.filter(**{f"{self.field_name}__in": with_ids(Queue.objects.all(), within)})


class _Filters(filters.FilterSet):  # type: ignore[misc]
    searched: tuple[str, ...] = ("name",)
    q = filters.CharFilter(method="search", label="Search")

    def search(self, rows: Rows, name: str, text: str) -> Rows:
        return rows.filter(Q(*((f"{field}__icontains", text) for field in self.searched), _connector=Q.OR))


class _AnyWords(_Filters):
    """For rows that are shown as several columns of prose: each word may be in any of them."""

    def search(self, rows: Rows, name: str, text: str) -> Rows:
        words = text.split()
        for word in words if len(words) <= _MOST_WORDS else [text]:
            rows = super().search(rows, name, word)
        return rows


class NodeFilter(_Filters):
    searched = ("name", "rack")
    expression = filters.CharFilter(
        method="matching", label="Expression", validators=_checked_by(checked_expression)
    )
    pattern = filters.CharFilter(
        method="named_like", label="Host pattern", validators=_checked_by(host_matcher)
    )
    label = filters.CharFilter("labels__name", label="Label")
    has_agent = _FlagFilter("launcher", method="with_agent", label="Has agent")

    class Meta:
        model = Node
        fields = ["name", "rack", "state"]

    def matching(self, rows: Rows, name: str, expression: str) -> Rows:
        return with_ids(rows, nodes_matching(expression))

    def with_agent(self, rows: Rows, name: str, wanted: bool) -> Rows:
        return (rows.filter if wanted else rows.exclude)(launcher=Node.Launcher.AGENT)

    def named_like(self, rows: Rows, name: str, pattern: str) -> Rows:
        matches = host_matcher(pattern)
        return with_ids(rows, [pk for pk, node in Node.objects.values_list("id", "name") if matches(node)])


class LabelFilter(_Filters):
    exclusive = _FlagFilter("exclusive", label="Exclusive")

    class Meta:
        model = Label
        fields = ["name"]


class ReservationFilter(_Filters):
    class Meta:
        model = Reservation
        fields = ["name"]


class QueueFilter(_Filters):
    searched = ("path",)
    under = _QueueFilter("id", label="Under")

    class Meta:
        model = Queue
        fields = ["path", "state"]


class ApplicationFilter(_Filters):
    queue = _QueueFilter("queue", label="Queue")
    owner = filters.CharFilter("owner__username", label="Owner")
    unfinished = _FlagFilter("finished_at", lookup_expr="isnull", label="Unfinished")
    active_since = _MomentFilter(method="unfinished_at", label="Unfinished, or ended since")

    class Meta:
        model = Application
        fields = ["name", "state"]

    def unfinished_at(self, rows: Rows, name: str, moment: datetime) -> Rows:
        return rows.filter(Q(finished_at=None) | Q(finished_at__gte=moment))


class RequestFilter(_Filters):
    searched = ("name", "application__name")
    application = filters.CharFilter("application__name", label="Application")
    application_id = _IdFilter("application_id", label="Application id")
    queue = _QueueFilter("application__queue", label="Queue")
    verdict = filters.ChoiceFilter(
        "explanation__verdict", choices=[(v, v) for v in VERDICTS], label="Verdict"
    )
    cause = filters.CharFilter("explanation__cause", label="Cause")
    waiting = _FlagFilter("waiting_since", lookup_expr="isnull", exclude=True, label="Waiting")

    class Meta:
        model = Request
        fields = ["name"]


class ContainerFilter(_Filters):
    searched = ("request__application__name", "node__name")
    application = filters.CharFilter("request__application__name", label="Application")
    application_id = _IdFilter("request__application_id", label="Application id")
    request = filters.CharFilter("request__name", label="Request")
    request_id = _IdFilter("request_id", label="Request id")
    queue = _QueueFilter("request__application__queue", label="Queue")
    node = filters.CharFilter("node__name", label="Node")
    live = _FlagFilter("ended_at", lookup_expr="isnull", label="Live")

    class Meta:
        model = Container
        fields = ["state"]


class ViolationFilter(_AnyWords):
    searched = ("summary", "code", "cause__summary")
    code = filters.ChoiceFilter(choices=[(c, c) for c in VIOLATION_CODES])
    node = filters.CharFilter("node__name", label="Node")
    application = filters.CharFilter("request__application__name", label="Application")

    class Meta:
        model = Violation
        fields: list[str] = []


class EventFilter(_AnyWords):
    searched = ("summary", "actor", "action", "name")
    after = _IdFilter("id", lookup_expr="gt", label="After event")
    application_id = _IdFilter("application_id", label="Application id")
    cause_id = _IdFilter("cause_id", label="Caused by event")
    label = filters.CharFilter(method=lambda events, _, name: about_label(events, name), label="Label")

    class Meta:
        model = Event
        fields = ["actor", "kind", "name", "action"]
