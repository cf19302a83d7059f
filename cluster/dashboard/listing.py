"""A list of rows: filtered and sorted by the address, paged, and exportable as CSV."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import django_tables2 as tables
from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.views import View
from django_tables2.rows import BoundRows

from cluster.dashboard.downloads import csv_download
from cluster.dashboard.guard import Visit, refusal_status
from cluster.queries.callers.access import Access
from cluster.queries.callers.rationing import take_turn
from cluster.queries.entries import Entry
from cluster.queries.filters import with_ids
from cluster.storage.reading import chunks

PAGE_SIZE = 50
EXCERPT_SIZE = 10
Rows = QuerySet[Any]


class Cell(tables.Column):  # type: ignore[misc]
    """A column that a function of the row draws. `sort` names the field behind it, if there is one."""

    def __init__(self, header: str, draw: Callable[[Any], object], sort: str = "", css: str = "") -> None:
        order = {"orderable": bool(sort), "order_by": sort.split() or None}
        super().__init__(header, accessor="pk", **order)
        self.draw, self.css = draw, css

    def render(self, record: Any) -> object:
        return self.draw(record)


class Table(tables.Table):  # type: ignore[misc]
    source: ClassVar[Rows]
    """Every row, with what the columns read joined in."""

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        """Add what cannot be joined, in a fixed number of queries."""

    @staticmethod
    def exported(record: Any) -> Entry:
        raise NotImplementedError

    @classmethod
    def fetch(cls, ids: list[int]) -> list[Any]:
        """Sorting and skipping bare ids first spares the database the joins."""
        found = {record.pk: record for record in with_ids(cls.source.order_by(), ids)}
        records = [found[pk] for pk in ids if pk in found]
        cls.enrich(records)
        return records

    def show(self, ids: list[int]) -> None:
        self.shown = BoundRows(self.fetch(ids), self)


@dataclass(frozen=True)
class Section:
    """The first rows of a list, on another page."""

    title: str
    table: Table
    total: int
    url: str


def section(title: str, table_class: type[Table], rows: Rows, url: str, *hidden: str) -> Section:
    table = table_class([], exclude=hidden, orderable=False)
    table.show(list(rows.values_list("pk", flat=True)[:EXCERPT_SIZE]))
    table.is_excerpt = True
    return Section(title, table, rows.count(), url)


class Listing(View):
    title: ClassVar[str]
    noun: ClassVar[str]
    table_class: ClassVar[type[Table]]
    filter_class: ClassVar[Any]
    offered: ClassVar[dict[str, str]]
    """The filters that get a box, with their placeholders. Others in the address are shown as removable."""
    sort: ClassVar[str]
    template_name: ClassVar[str]
    selectable_with: ClassVar[str | None] = None
    """The permission that the page's bulk actions take."""
    columns_needing: ClassVar[dict[str, str]] = {}
    """Columns of buttons, each with the permission without which it is left out."""

    @classmethod
    def rows(cls) -> Rows:
        return cls.table_class.source.model._default_manager.all()  # type: ignore[no-any-return]

    @classmethod
    def filtered(cls, query: Any) -> Any:
        """The one selection behind the page, its CSV and its "all matching"."""
        return cls.filter_class(query, cls.rows())

    @classmethod
    def runs_engine(cls, query: Any) -> bool:
        return False

    def within(self, rows: Rows) -> Rows:
        """Narrow the list by who is looking."""
        return rows

    def can_act_on(self, record: Any, access: Access) -> bool:
        """Whether the row gets a box to tick."""
        return True

    def extras(self, rows: Rows) -> dict[str, Any]:
        return {}

    def get(self, request: Visit) -> HttpResponseBase:
        if request.GET.get("format") == "csv" or self.runs_engine(request.GET):
            take_turn(request)
        filters = self.filtered(request.GET)
        rows, access = (
            self.within(filters.qs) if filters.is_valid() else self.rows().none(),
            Access(request.user),
        )
        hidden = [name for name, permission in self.columns_needing.items() if not access.has(permission)]
        table = self.table_class(rows.all(), order_by=self.sort, exclude=hidden)
        if request.GET.get("sort", "").removeprefix("-") in {c.name for c in table.columns if c.orderable}:
            table.order_by = request.GET["sort"]
        ordered = table.data.data
        keys = [*ordered.query.order_by]
        tie_break = [] if {"id", "-id"} & {*keys} else ["id"]
        ids = ordered.order_by(*keys, *tie_break).values_list("pk", flat=True)
        if request.GET.get("format") == "csv" and filters.is_valid():
            return csv_download(f"{self.noun}s.csv", _exported(self.table_class, list(ids)))
        page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
        table.show(list(page))
        records = [
            row.record for row in table.shown if self.selectable_with and access.has(self.selectable_with)
        ]
        context = {
            "view": self,
            "table": table,
            "page": page,
            "selectable": {record.pk for record in records if self.can_act_on(record, access)},
            **_filter_context(request, filters.form, self.offered),
            **self.extras(rows),
        }
        status = 200 if filters.is_valid() else refusal_status(request)
        return render(request, self.template_name, context, status=status)


def _filter_context(request: HttpRequest, form: forms.Form, offered: dict[str, str]) -> dict[str, Any]:
    for name, placeholder in offered.items():
        widget = form.fields[name].widget
        if isinstance(widget, forms.Select):
            widget.choices = [("", "Any"), *(choice for choice in widget.choices if choice[0])]
        else:
            widget.attrs |= {"placeholder": placeholder, "autocomplete": "off"}
    active = [field for field in form if request.GET.get(field.name)]
    implied = []
    for field in active:
        if field.name not in offered:
            rest = request.GET.copy()
            del rest[field.name]
            implied.append({"field": field, "value": request.GET[field.name], "without": rest.urlencode()})
    return {
        "filters": form,
        "boxes": [form[name] for name in offered],
        "implied": implied,
        "filtering": active,
    }


def _exported(table_class: type[Table], ids: list[int]) -> Iterator[Iterable[object]]:
    """The headings, and then the rows."""
    records = (record for batch in chunks(ids, 5000) for record in table_class.fetch(batch))
    for number, entry in enumerate(map(table_class.exported, records)):
        if not number:
            yield entry.keys()
        yield entry.values()
