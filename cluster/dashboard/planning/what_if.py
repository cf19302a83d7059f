"""The form that asks for a replay: a period, and the cluster's settings, queues and nodes, to be typed over."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.db.models import Case, Model, Q, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.text import capfirst

from cluster.dashboard.guard import Visit
from cluster.documents.inline import MappingField
from cluster.documents.replaying.replay import check_period
from cluster.documents.replaying.what_if import MOST_ADDED_NODES
from cluster.models import Cluster, Queue, Replay
from cluster.operations.change import changing
from cluster.operations.inventory.queues import check_bounds
from cluster.operations.replays import ask_for_replay
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine.follower import following
from cluster.queries.entries import Entry, queue_entry, settings_entry
from cluster.queries.filters import MomentField, whole_number
from cluster.queries.planning.node_kinds import kinds_of
from cluster.queries.wording import with_units
from cluster.schema.base import parse
from cluster.schema.queues import QueueSpec
from cluster.schema.settings import SettingsSpec
from scheduler.language.errors import InputError
from scheduler.language.resources import Amounts

MOST_QUEUES, MOST_KINDS = 50, 40
_PERIODS = {"1": "Day", "7": "Week", "30": "30 days"}
_MOMENT = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")
_SETTINGS = ("placement", "preemption", "ageing", "hold_wait")


class Kind(NamedTuple):
    name: str
    """Of its first node."""
    nodes: int
    capacity: Amounts
    labels: list[str]


class WhatIfForm(forms.Form):
    since = MomentField(label="From", widget=_MOMENT)
    until = MomentField(label="To", widget=_MOMENT, required=False, help_text="Empty is now.")
    placement = forms.ChoiceField(choices=[(each, each) for each in Cluster.Placement.values])
    preemption = forms.TypedChoiceField(
        choices=[(False, "off"), (True, "on")], coerce=lambda value: str(value) == "True"
    )
    ageing = forms.CharField(help_text="Work that has waited this long goes first.")
    hold_wait = forms.CharField(help_text="Room is held for work that has waited this long.")

    def __init__(self, data: Any, queues: list[Queue], kinds: Mapping[int, Kind]) -> None:
        """The values of today's cluster are each field's own `initial`, so that the form's can differ from them."""
        super().__init__(data)
        self.queues, self.kinds, today = queues, kinds, settings_entry(Cluster.get())
        for key in _SETTINGS:
            self.fields[key].initial = with_units(key, today[key])
        for queue in queues:
            entry = queue_entry(queue)
            for key, field in _queue_fields().items():
                self._add(
                    _name(queue, key), field, with_units(key, entry[key]), f"{capfirst(key)} of {queue.path}"
                )
        for first, kind in kinds.items():
            field = forms.IntegerField(min_value=0, max_value=kind.nodes + MOST_ADDED_NODES)
            self._add(f"nodes{first}", field, kind.nodes, f"Nodes like {kind.name}")

    def _add(self, name: str, field: forms.Field, today: object, label: str) -> None:
        field.initial, field.label, field.widget.attrs["aria-label"] = today, label, label
        self.fields[name] = field

    def queue_rows(self) -> list[tuple[Queue, list[forms.BoundField]]]:
        keys = list(_queue_fields())
        return [(queue, [self[_name(queue, key)] for key in keys]) for queue in self.queues]

    def kind_rows(self) -> list[tuple[Kind, forms.BoundField]]:
        return [(kind, self[f"nodes{key}"]) for key, kind in self.kinds.items()]

    def start_from(self, earlier: Replay) -> None:
        self.initial = {
            "since": earlier.since,
            "until": earlier.until,
            **earlier.document.get("settings", {}),
        }
        edits = {entry["path"]: entry for entry in earlier.document.get("queues", ())}
        for queue in self.queues:
            self.initial |= {_name(queue, key): value for key, value in edits.get(queue.path, {}).items()}
        for key, kind in self.kinds.items():
            self.initial[f"nodes{key}"] = max(kind.nodes + earlier.nodes.get(kind.name, 0), 0)

    def clean(self) -> Entry:
        """The fields of a `Replay`."""
        if self.errors:
            return {}
        since, until = self.cleaned_data["since"], self.cleaned_data["until"] or timezone.now()
        try:
            check_period(since, until)
        except InputError as error:
            self._refuse(error.place[0], error)
        document, words = dict[str, Any](), []
        if edited := self._edited({key: key for key in _SETTINGS}, SettingsSpec):
            document["settings"] = edited
            words += [_told(key, value) for key, value in edited.items()]
        for queue in self.queues:
            if edited := self._queue_edit(queue):
                document.setdefault("queues", []).append({"path": queue.path, **edited})
                words.append(f"{queue.path} {', '.join(_told(key, value) for key, value in edited.items())}")
        counts = {
            kind.name: self.cleaned_data[f"nodes{key}"] - kind.nodes for key, kind in self.kinds.items()
        }
        nodes = {name: more for name, more in counts.items() if more}
        words += [f"{abs(n):,} {'more' if n > 0 else 'fewer'} like {name}" for name, n in nodes.items()]
        title = "; ".join(words) or "No change"
        return {"since": since, "until": until, "document": document, "nodes": nodes, "title": title}

    def _queue_edit(self, queue: Queue) -> Entry:
        names = {key: _name(queue, key) for key in ("weight", "min", "max", "policy", "history")}
        if edited := self._edited(names, QueueSpec, path=queue.path):
            given = parse(QueueSpec, {"path": queue.path, **edited}).given()
            try:
                check_bounds(given.get("min", queue.min), given.get("max", queue.max))
            except InputError as error:
                self._refuse(names["min" if "min" in edited else "max"], error)
        return edited

    def _edited(
        self, names: Mapping[str, str], spec: type[QueueSpec | SettingsSpec], **identity: str
    ) -> Entry:
        """Those keys that were typed over, and that the spec takes."""
        edited = {}
        for key, name in names.items():
            if name in self.changed_data:
                try:
                    parse(spec, {**identity, key: self.cleaned_data[name]})
                    edited[key] = self.cleaned_data[name]
                except InputError as error:
                    self._refuse(name, error)
        return edited

    def _refuse(self, name: str, error: InputError) -> None:
        self.add_error(name, f"{capfirst(error.cause)}.")


def _queue_fields() -> dict[str, forms.Field]:
    return {
        "weight": forms.FloatField(),
        "min": MappingField(),
        "max": MappingField(),
        "policy": forms.ChoiceField(choices=[(each, each) for each in ("drf", "fifo")]),
        "history": forms.FloatField(),
    }


def _name(row: Model, key: str) -> str:
    return f"queue{row.pk}_{key}"


def _told(key: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{key} {'on' if value else 'off'}"
    if isinstance(value, float):
        return f"{key} {value:g}"
    return f"{key.replace('_', ' ')} {MappingField().prepare_value(value) or 'none'}"


def what_if(request: Visit) -> HttpResponse:
    take_turn(request)
    search, data = request.GET.get("q", "").strip(), request.POST if request.method == "POST" else None
    queues = Queue.objects.exclude(path="root").filter(path__icontains=search)
    like = whole_number(request.GET.get("like", ""))
    if earlier := like and Replay.objects.defer("comparison").filter(id=like).first():
        edited = Q(path__in=[each["path"] for each in earlier.document.get("queues", ())])
        queues = queues.order_by(Case(When(edited, then=0), default=1), "path")
    kinds, shown = _kinds(), list(queues[:MOST_QUEUES])
    shown_kinds = dict(list(kinds.items())[:MOST_KINDS])
    if data is not None:  # what has come into the cluster since the form was shown is left as it is
        shown = [queue for queue in shown if _name(queue, "weight") in data]
        shown_kinds = {key: kind for key, kind in kinds.items() if f"nodes{key}" in data}
    form, days = WhatIfForm(data, shown, shown_kinds), request.GET.get("days")
    if form.is_valid():
        try:
            with changing(request.user) as change:
                return redirect("replay", ask_for_replay(change, **form.cleaned_data).pk)
        except InputError as error:
            form.add_error(None, f"{capfirst(error.cause)}.")
    elif data is None and earlier:
        form.start_from(earlier)
    elif data is None:
        days = days if days in _PERIODS else "7"
        length = timedelta(days=min(int(days), settings.TREADLE_RETENTION_DAYS))
        form.initial["since"] = timezone.now() - length
    context = {"form": form, "periods": _PERIODS, "days": days, "search": search}
    context |= {"other_queues": queues.count() - len(shown), "other_kinds": len(kinds) - len(shown_kinds)}
    return render(request, "console/planning/what_if.html", context, status=400 if form.errors else 200)


def _kinds() -> dict[int, Kind]:
    with following() as kept:
        layout = kept.engine.records.layout
    return {
        first.id: Kind(
            first.name,
            1 + len(rest),
            first.capacity,
            sorted({*first.labels}.intersection(*(node.labels for node in rest))),
        )
        for first, *rest in kinds_of(layout.nodes, layout.exclusive_labels)
    }
