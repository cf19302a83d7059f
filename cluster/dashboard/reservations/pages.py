"""The list of reservations with the timeline, and the two parts of that page that run the engine."""

import re
from collections import Counter
from datetime import datetime
from heapq import nsmallest
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, Max, When
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from cluster.dashboard.guard import Visit
from cluster.dashboard.reservations.picture import SPANS, Axis, drawn, when
from cluster.models import Container, Request, Reservation
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine import records
from cluster.queries.engine.expected import forecast
from cluster.queries.engine.follower import fork
from cluster.queries.inventory import timeline
from cluster.queries.wording import length
from cluster.storage.reading import consistent_read
from scheduler.language.times import parse_duration

_LISTED = 20
_MOST_STARTS = 12
_MOST_IN_THE_WAY = 10


@consistent_read()
def reservations(request: Visit) -> HttpResponse:
    now, focus = timezone.now(), request.GET.get("reservation", "")
    in_order = Reservation.objects.order_by(Case(When(end__lte=now, then=1), default=0), "start", "name")
    page = Paginator(in_order, _LISTED).get_page(request.GET.get("page"))
    coming = in_order.filter(end__gt=now).first()
    chosen_span = asked if (asked := request.GET.get("span", "")) in SPANS else _telling_span(now, coming)
    axis, everything = Axis(now.timestamp(), parse_duration(chosen_span)), records.reservations()
    in_view = [each for each in everything if each.end > axis.now and each.start < axis.now + axis.length]
    wanted = {focus, coming and coming.name, *(each.name for each in page), *(each.name for each in in_view)}
    nodes, claims = timeline.nodes_and_claims([each for each in everything if each.name in wanted])
    if focus in claims:
        claimed = set(claims[focus])
        nodes = [node for node in nodes if node.id in claimed]
    part = re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", request.GET.get("nodes", ""))
    first, last = map(int, part.groups()) if part else (0, len(nodes))
    rows = timeline.rows_of(nodes[first:last], first)
    timeline.add_running(rows, axis.now, axis.length)
    timeline.add_holds(rows)
    timeline.add_reservations(rows, in_view, claims)
    context = {
        "page": page,
        "listed": [_listed(each, len(claims[each.name]), now) for each in page],
        "coming": coming and _listed(coming, len(claims[coming.name]), now),
        "spans": SPANS,
        "span": chosen_span,
        "ticks": list(axis.ticks()),
        "rows": drawn(rows, axis),
        "focus": focus if focus in claims else "",
        "is_part": bool(part),
        "shown": len(nodes[first:last]),
    }
    return render(request, "console/reservations/page.html", context)


def _telling_span(now: datetime, coming: Reservation | None) -> str:
    """The shortest that shows the next reservation whole, or else the end of the running work."""
    last = (
        coming.end
        if coming
        else Container.objects.filter(ends_at__isnull=False).aggregate(last=Max("ends_at"))["last"]
    )
    ahead = (last - now).total_seconds() if last else parse_duration("1d")
    return next((each for each in SPANS if parse_duration(each) >= ahead), "30d")


def _listed(reservation: Reservation, nodes: int, now: datetime) -> dict[str, Any]:
    return {
        "reservation": reservation,
        "nodes": nodes,
        "state": "over" if reservation.end <= now else "coming" if reservation.start > now else "active",
        "lasts": length((reservation.end - reservation.start).total_seconds()),
    }


def expected_starts(request: Visit) -> HttpResponse:
    take_turn(request)
    now, asked = timezone.now(), request.GET.get("span", "")
    axis, expected = Axis(now.timestamp(), parse_duration(asked if asked in SPANS else "1d")), forecast(now)
    soonest = nsmallest(_MOST_STARTS, expected.starts, key=lambda key: (expected.starts[key], key))
    waiting = Request.objects.waiting().select_related("application")
    found = waiting.in_bulk(soonest)
    context = {
        "starts": [_start(found[key], expected.starts[key], axis) for key in soonest if key in found],
        "others": waiting.count() - len(found),
        "ticks": list(axis.ticks()),
    }
    return render(request, "console/reservations/expected_starts.html", context)


def _start(request: Request, start: float, axis: Axis) -> dict[str, Any]:
    end = None if request.duration is None else start + request.duration
    return {
        "request": request,
        "wait": axis.place(axis.now, start),
        "run": axis.place(start, end),
        "told": f"in about {length(start - axis.now)}" if start - axis.now >= 1 else "about now",
        "when": when(start),
    }


def in_the_way(request: Visit) -> HttpResponse:
    """One container of each request, with how many more it has."""
    take_turn(request)
    with fork().engine.outlook(timezone.now().timestamp()) as outlook:
        found = {each.container: each for each in reversed(outlook.in_the_way())}.values()
    counts, first = Counter(each.request for each in found), {each.request: each for each in found}
    lines = [(first[key], count - 1) for key, count in counts.most_common(_MOST_IN_THE_WAY)]
    return render(request, "console/reservations/in_the_way.html", {"lines": lines, "total": len(found)})
