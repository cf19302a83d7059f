"""Who had how much, how long they waited for it, and how much of it they used."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar
from urllib.parse import urlencode

from django.core.paginator import Paginator

from cluster.dashboard.listing import PAGE_SIZE
from cluster.dashboard.usage import columns
from cluster.dashboard.usage.asking import UsagePage
from cluster.dashboard.usage.wording import Unit, brief, rounded, wait
from cluster.dashboard.widgets import percent
from cluster.queries.ledger.figures import Figures
from cluster.queries.ledger.idle import idlers
from cluster.queries.ledger.report import Answer
from cluster.queries.wording import time_unit

_CHARTED = 5
_LITTLE = 1 / 3
"""To use less than this of what one asked for stands out."""
_IDLERS_LISTED = 20
_ORDERS: dict[str, Callable[[Figures], float]] = {
    "hours": lambda figures: figures.amount,
    "starts": lambda figures: figures.starts,
    "wait": lambda figures: figures.mean_wait or 0,
    "longest": lambda figures: figures.longest_wait,
    "idle": lambda figures: figures.idle,
}


class _Divided(UsagePage):
    """With a row for each user, queue or label value."""

    file_name = "usage"
    usual_order: ClassVar[str]

    def exported(self) -> Iterator[Sequence[object]]:
        answer = Answer(self.question, self.now)
        yield (
            self.question.by, "resource", "unit", "hours", "measured_hours", "used_hours", "containers_started",
            "mean_wait_seconds", "longest_wait_seconds",
        )  # fmt: skip
        for unit in map(Unit, answer.resources):
            for name, each in _in_order(answer.by_name(unit.resource), "hours"):
                hours = (round(unit.hours(amount), 6) for amount in (each.amount, each.measured, each.used))
                waits = (
                    (round(each.waited / each.starts, 3), round(float(each.longest_wait), 3))
                    if each.starts
                    else ("", "")
                )
                yield (self._shown(name), unit.resource, str(unit), *hours, each.starts, *waits)

    def _shown(self, name: str) -> str:
        return name.partition("=")[2] if self.question.is_by_label else name

    def _table(self, found: dict[str, Figures], looks: dict[str, str]) -> dict[str, Any]:
        order = asked if (asked := self.request.GET.get("sort", "")) in _ORDERS else self.usual_order
        page = Paginator(_in_order(found, order), PAGE_SIZE).get_page(self.request.GET.get("page"))
        whole = Figures.total(found.values())
        most = Figures(
            *(
                max((getattr(each, key) for each in found.values()), default=0)
                for key in ("amount", "measured")
            )
        )
        rows = [self._row(name, each, whole, most) | {"look": looks.get(name, "rest")} for name, each in page]
        return {"page": page, "rows": rows, "order": order, "whole": self._row("", whole, whole, whole)}

    def _row(self, name: str, each: Figures, whole: Figures, most: Figures) -> dict[str, Any]:
        figure, inside = self.unit.figure, self.request.GET.dict()
        inside["label" if self.question.is_by_label else self.question.by] = name
        inside["by"] = "queue" if self.question.by == "user" else "user"
        inside.pop("page", None)
        return {
            "name": self._shown(name),
            "inside": urlencode(inside),
            "hours": figure(each.amount),
            "share": _part(each.amount, whole.amount),
            "length": _part(each.amount, most.amount, "{:.1%}".format),
            "starts": f"{each.starts:,}",
            "wait": wait(each.mean_wait),
            "longest": wait(each.longest_wait if each.starts else None),
            "busy": each.busy is not None and percent(each.busy),
            "is_idle": each.busy is not None and each.busy < _LITTLE,
            "measured": figure(each.measured),
            "coverage": _part(each.measured, each.amount),
            "used": figure(each.used),
            "idle": figure(each.idle),
            "lengths": [
                _part(x, most.measured, "{:.1%}".format) for x in (each.measured - each.idle, each.idle)
            ],
        }


class Hours(_Divided):
    template_name, usual_order = "console/usage/hours.html", "hours"

    def context(self) -> dict[str, Any]:
        answer, unit = Answer(self.question, self.now), self.unit
        found = answer.by_name(unit.resource)
        leaders = [name for name, _ in _in_order(found, "hours")[:_CHARTED]]
        looks = {name: f"hue{number}" for number, name in enumerate(leaders, start=1)}
        series = answer.over_time(unit.resource, leaders, self.steps)
        whole, totals = Figures.total(found.values()), answer.by_resource()
        stacks = {self._shown(name): [unit.hours(each.amount) for each in series[name]] for name in leaders}
        legend = {self._shown(name): look for name, look in looks.items()}
        if others := len(found) - len(leaders):
            rest = zip(series[None], *stacks.values(), strict=True)
            name = f"{others:,} other{'s' * (others > 1)}"
            stacks[name] = [max(unit.hours(every.amount) - sum(named), 0) for every, *named in rest]
            legend[name] = "rest"
        slowest = [
            (name, each) for name, each in _in_order(found, "wait")[:1] if each.waited >= each.starts > 0
        ]
        return {
            **self._table(found, looks),
            "tiles": [_tile(Unit(kind), totals.get(kind, Figures())) for kind in self.resources],
            "top": [self._row(name, found[name], whole, whole) for name in leaders[:1]],
            "slowest": [self._row(name, each, whole, whole) for name, each in slowest if len(found) > 1],
            "legend": legend,
            "hours_chart": columns.stacked(
                self.steps, stacks, looks=[*legend.values()], word=rounded, tick=brief
            ),
            "waits_chart": self._waits([each.mean_wait or 0 for each in series[None]]),
        }

    def _waits(self, means: list[float]) -> columns.Columns | None:
        name, size = time_unit(max(means))
        return columns.stacked(
            self.steps,
            {"Mean wait": [mean / size for mean in means]},
            looks=["waiting"],
            word=lambda value: wait(value * size),
            tick=lambda value: f"{value:g} {name}",
        )


class Idle(_Divided):
    template_name, usual_order = "console/usage/idle.html", "idle"

    def context(self) -> dict[str, Any]:
        everything = Answer(self.question, self.now).by_name(self.unit.resource)
        found = {name: each for name, each in everything.items() if each.measured}
        whole = Figures.total(everything.values())
        wasteful = [
            (name, each) for name, each in _in_order(found, "idle") if each.used < _LITTLE * each.measured
        ]
        running = idlers(self.question, self.unit.resource, _IDLERS_LISTED)
        return {
            **self._table(found, {}),
            "whole": self._row("", whole, whole, whole),
            "top": [self._row(name, each, whole, whole) for name, each in wasteful[:1]],
            "running": [{"is_idle": each.used < _LITTLE * each.asked, **each._asdict()} for each in running],
        }


def _in_order(found: dict[str, Figures], order: str) -> list[tuple[str, Figures]]:
    measure = _ORDERS[order]
    return sorted(found.items(), key=lambda each: (-measure(each[1]), each[0]))


def _part(part: float, whole: float, word: Callable[[float], str] = percent) -> str:
    return word(part / whole if whole else 0)


def _tile(unit: Unit, figures: Figures) -> dict[str, Any]:
    busy = figures.busy is not None and percent(figures.busy)
    return {
        "unit": unit,
        "hours": unit.figure(figures.amount),
        "busy": busy,
        "wait": figures.starts and wait(figures.mean_wait),
    }
