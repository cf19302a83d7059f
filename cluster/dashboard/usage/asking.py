"""What the usage pages have in common: the question in their address, and the frame around their answer."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, ClassVar

from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.views import View

from cluster.dashboard.downloads import csv_download
from cluster.dashboard.guard import Visit, refusal_status
from cluster.dashboard.usage.wording import Unit
from cluster.models import Label
from cluster.queries.callers.rationing import take_turn
from cluster.queries.inventory import occupancy
from cluster.queries.ledger import stored
from cluster.queries.ledger.days import DAY, Period, day_of
from cluster.queries.ledger.question import Question
from cluster.storage.reading import consistent_read
from scheduler.language.errors import InputError, nearest, shown
from scheduler.language.labels import key_of

_LONGEST_YEARS = 10
_MOST_DAYS_CHARTED = 93
_MOST_KEYS = 30


class UsagePage(View):
    template_name: ClassVar[str]
    file_name: ClassVar[str]
    narrowed_by: ClassVar[tuple[str, ...]] = ("user", "queue", "label")

    def context(self) -> dict[str, Any]:
        raise NotImplementedError

    def exported(self) -> Iterable[Sequence[object]]:
        """The headings, and then the rows."""
        raise NotImplementedError

    def get(self, request: Visit) -> HttpResponseBase:
        self.now, is_export = timezone.now(), request.GET.get("format") == "csv"
        if is_export:
            take_turn(request)
        frame: dict[str, Any] = {"presets": _presets(day_of(self.now))}
        try:
            with consistent_read():
                frame |= self._read_address(request)
                if is_export:
                    return csv_download(self._name(), self.exported())
                frame |= self.context()
        except InputError as error:
            frame["mistake"] = error
            return render(request, "console/usage/base.html", frame, status=refusal_status(request))
        return render(request, self.template_name, frame)

    def _read_address(self, request: Visit) -> dict[str, Any]:
        asked = request.GET.get
        period = Period.parse(self.now, asked("since", ""), asked("until", ""))
        if period.length > _LONGEST_YEARS * 366:
            raise InputError(f"a page covers at most {_LONGEST_YEARS} years", "since")
        narrowing = {key: asked(key, "") for key in self.narrowed_by if asked(key)}
        self.question = Question(period, asked("by") or "user", **narrowing)
        self.steps = period.days() if period.length <= _MOST_DAYS_CHARTED else period.months()
        resources, labels = stored.known()
        self.resources = occupancy.in_order(
            [*resources, *(kind for kind, n in occupancy.capacity().items() if n)]
        )
        resource = asked("resource") or ("gpu" if "gpu" in self.resources else "cpu")
        if self.resources and asked("resource") and resource not in self.resources:
            raise InputError(
                f"no node offers {shown(resource)}{nearest(resource, self.resources)}", "resource"
            )
        self.unit = Unit(resource)
        labels |= set(Label.objects.filter(name__contains="=").values_list("name", flat=True))
        keys = sorted(set(map(key_of, labels)), key=lambda key: (key != "model", key))
        return {
            "question": self.question,
            "narrowing": narrowing,
            "unit": self.unit,
            "units": [*map(Unit, self.resources)],
            "step": "day" if len(self.steps) == period.length else "month",
            "divisions": [
                "user",
                "queue",
                *[key for key in keys if key not in ("user", "queue")][:_MOST_KEYS],
            ],
        }

    def _name(self) -> str:
        return f"{self.file_name}-{self.question.period.first}-to-{self.question.period.last}.csv"


def _presets(today: date) -> dict[str, Period]:
    month = today.replace(day=1)
    return {
        "7 days": Period(today - 6 * DAY, today),
        "30 days": Period(today - 29 * DAY, today),
        "This month": Period(month, today),
        "Last month": Period((month - DAY).replace(day=1), month - DAY),
        "12 months": Period((month - 320 * DAY).replace(day=1), today),
    }
