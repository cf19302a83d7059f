"""What somebody who runs work wants to know: how theirs is doing, index by index and step by step."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.utils.html import format_html, format_html_join

from cluster.dashboard import tables
from cluster.dashboard import widgets as w
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import Cell, Listing, Rows, Section
from cluster.models import Application, Request
from cluster.queries.filters import ApplicationFilter
from cluster.queries.work import progress

INDEXES_SHOWN = 500
STEPS_SHOWN = 50


def _progress(application: Any) -> str:
    sums = application.sums
    if not sums["count"]:
        return w.NOTHING
    notes = [(sums["given_up"], "failed"), (application.running, "running"), (application.pending, "waiting")]
    parts = (max(sums["finished"] - sums["given_up"], 0), sums["given_up"])
    return format_html(
        '<span class="meter progress"><span class="figure">{} of {} finished</span><span class="track">'
        '<i class="fill" style="width:{}"></i><i class="fill failed" style="width:{}"></i></span></span>'
        "<small>{}</small>",
        f"{sums['finished']:,}",
        f"{sums['count']:,}",
        *(f"{min(part / sums['count'], 1):.1%}" for part in parts),
        ", ".join(f"{count:,} {word}" for count, word in notes if count),
    )


def _expected(application: Any) -> str:
    return w.expected(application.expected()) if application.waits else w.NOTHING


def _why(application: Any) -> str:
    if waits := application.waits:
        return w.link(waits, waits.summary or w.UNCONSIDERED.capitalize())
    is_idle = application.state == Application.State.PENDING
    return "It asks for no containers." if is_idle else application.reason or w.NOTHING


def _rerun_button(application: Application) -> str:
    if not application.finished_at or application.launcher:
        return ""
    only_failed = {"failed": "on"} if application.state == Application.State.FAILED else {}
    return format_html(
        '<a class="button small" data-action href="{}" aria-label="Rerun {}">Rerun</a>',
        address("rerun", application.id, **only_failed),
        application,
    )


class _ProgressTable(tables.ApplicationTable):
    progress = Cell("Progress", _progress, css="bar")
    expected = Cell("Expected start", _expected, css="unbroken")
    why = Cell("Why it waits", _why, css="prose quiet")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        tables.ApplicationTable.enrich(records)
        waiting = Request.objects.select_related("explanation").only("explanation")
        first = waiting.in_bulk([each.sums["first_waiting"] or 0 for each in records])
        expected = tables.expectations()
        for each in records:
            each.waits = first.get(each.sums["first_waiting"])
            each.expected = partial(expected, each.waits)


class _MyTable(_ProgressTable):
    rerun = Cell("Again", _rerun_button)

    class Meta:
        sequence = ("name", "state", "progress", "expected", "why", "submitted", "rerun")
        exclude = ("queue", "owner", "priority", "live", "pending")


class _StepTable(_ProgressTable):
    stage = Cell("Step", lambda application: application.stage, css="number")
    follows = Cell("After", lambda application: w.some(application.follows, 4))

    class Meta:
        sequence = ("stage", "name", "follows", "state", "progress", "expected", "why")
        exclude = ("queue", "owner", "priority", "live", "pending", "submitted")


class MyWork(Listing):
    title, noun, template_name = "My work", "application", "console/lists/mine.html"
    table_class, filter_class, sort = _MyTable, ApplicationFilter, "-submitted"
    offered = {"q": "Name", "state": "", "unfinished": ""}
    columns_needing = {"rerun": "submit"}

    def within(self, rows: Rows) -> Rows:
        return rows.filter(owner=self.request.user)


def pipeline(application: Application) -> list[Section]:
    steps = progress.pipeline(application, STEPS_SHOWN + 1)
    if len(steps) < 2:
        return []
    table = _StepTable([], orderable=False)
    table.is_excerpt = True
    table.show(list(steps)[:STEPS_SHOWN])
    shown = {row.record.id: row.record for row in table.shown}
    for pk, step in shown.items():
        step.stage, step.follows = (
            steps[pk].stage,
            [shown[each].name for each in steps[pk].follows if each in shown],
        )
    title = "Pipeline" if len(steps) <= STEPS_SHOWN else "The nearest steps of its pipeline"
    return [Section(title, table, len(shown), "")]


def by_index(visit: Visit, requests: Iterable[Request]) -> list[dict[str, Any]]:
    """A square for each index of those that run a command many times, a page at a time."""
    found = []
    for request in requests:
        if request.count and (request.array or (request.command and request.count > 1)):
            page = Paginator(range(request.count), INDEXES_SHOWN).get_page(visit.GET.get("page"))
            pieces = progress.pieces(request, range(page.start_index() - 1, page.end_index()))
            squares = format_html_join("", "{}", ((_square(piece),) for piece in pieces))
            totals = dict(Counter(piece.state for piece in pieces))
            found.append({"request": request, "page": page, "squares": squares, "totals": totals})
    return found


def _square(piece: progress.Piece) -> str:
    told, look = f"{piece.number}: {piece.state}", piece.state.replace(" ", "-")
    if piece.container is None:
        return format_html('<span class="{}" title="{}">{}</span>', look, told, piece.number)
    url = address("container", piece.container)
    return format_html(
        '<a class="{}" href="{}" title="{}" aria-label="{}">{}</a>', look, url, told, told, piece.number
    )
