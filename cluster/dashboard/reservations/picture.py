"""Drawing the timeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

import scheduler
from cluster.models import Request
from cluster.queries.inventory.timeline import Block, Row
from cluster.queries.ledger.days import day_of, midnight
from cluster.storage.reading import having

SPANS = {"1h": "1 h", "6h": "6 h", "1d": "24 h", "3d": "3 days", "7d": "7 days", "30d": "30 days"}
_TICK_MINUTES = (15, 60, 240, 720, 1440, 5 * 1440)
_MOST_TICKS = 7
_MOST_RESERVATIONS = 6
"""In one row. The rest are drawn as one."""
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Axis:
    now: float
    length: float

    def along(self, moment: float | None) -> float:
        """None is beyond the right edge."""
        return 1 if moment is None else min(max((moment - self.now) / self.length, 0), 1)

    def place(self, start: float, end: float | None) -> str:
        return f"left:{self.along(start):.2%};width:{self.along(end) - self.along(start):.2%}"

    def ticks(self) -> Iterator[tuple[str, str]]:
        """At round times of the server's clock, each with how far along it is."""
        step = timedelta(
            minutes=next(each for each in _TICK_MINUTES if each * 60 * _MOST_TICKS >= self.length)
        )
        moment = midnight(day_of(datetime.fromtimestamp(self.now, UTC)))
        while (along := self.along(moment.timestamp())) < 0.9:
            if along > 0.06:
                is_midnight = not (moment.hour or moment.minute)
                yield f"{moment:%a} {moment.day}" if is_midnight else f"{moment:%H:%M}", f"{along:.2%}"
            moment += step


def when(moment: float) -> str:
    local = timezone.localtime(datetime.fromtimestamp(moment, UTC))
    return f"{local:%a} {local.day} {local:%b %H:%M}"


def drawn(rows: Sequence[Row], axis: Axis) -> list[dict[str, Any]]:
    blocks = (block for row in rows for block in (*row.running, row.held) if block)
    requests = Request.objects.values_list("id", "application__name")
    names = {
        pk: name[:_LONGEST_NAME] for pk, name in having(requests, "id", (each.request for each in blocks))
    }
    return [
        {
            "title": _title(row.nodes),
            "nodes": row.nodes,
            "part": f"{row.first}-{row.first + len(row.nodes)}",
            "description": _description(row),
            "picture": _picture(row, axis, names),
        }
        for row in rows
    ]


def _title(nodes: Sequence[scheduler.Node]) -> str:
    first, last = nodes[0], nodes[-1]
    if first.rack != last.rack:
        return f"{first.rack} to {last.rack}"
    return first.name if first is last else first.rack


def _description(row: Row) -> str:
    told = [f"{sum(each.containers for each in row.running):,} running"]
    told += [f"room held for {row.held.containers:,}"] if row.held else []
    told += [
        f"reserved for {each.name[:_LONGEST_NAME]} from {when(each.start)}" for each, _ in row.reserved[:2]
    ]
    return "; ".join(told)


def _picture(row: Row, axis: Axis, names: Mapping[int, str]) -> SafeString:
    def work(block: Block) -> str:
        return f"{block.containers:,} of {names.get(block.request, '')}{' and others' * block.is_mixed}"

    shapes, bottom = [], 0.0
    for each in row.running:
        look, until = ("running", f"until {when(each.end)}") if each.end else ("endless", "with no limit")
        style = f"width:{axis.along(each.end):.2%};bottom:{bottom:.1%};height:{each.height:.1%}"
        shapes.append((look, style, f"{work(each)}, {until}", ""))
        bottom += each.height
    if held := row.held:
        until = f", which can start by {when(held.end)}" if held.end else ""
        shapes.append(("held", axis.place(axis.now, held.end), f"Room held for {work(held)}{until}", ""))
    for reservation, count in row.reserved[:_MOST_RESERVATIONS]:
        look, name = (
            "booked" if reservation.queues or reservation.users else "closed",
            reservation.name[:_LONGEST_NAME],
        )
        some = f" ({count:,} of {len(row.nodes):,})" * (count < len(row.nodes))
        told = f"{name}{some}: {when(reservation.start)} to {when(reservation.end)}"
        shapes.append((look, axis.place(reservation.start, reservation.end), told, f"{name}{some}"))
    if rest := [each for each, _ in row.reserved[_MOST_RESERVATIONS:]]:
        told = f"{len(rest):,} more"
        shapes.append(("closed", axis.place(rest[0].start, max(each.end for each in rest)), told, told))
    return format_html("{}", format_html_join("", '<i class="{}" style="{}" title="{}">{}</i>', shapes))
