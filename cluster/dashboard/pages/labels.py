"""The label map, and the box that asks which nodes match and how much would fit on them."""

from typing import Any

from django import forms
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone

from cluster.dashboard.guard import Visit
from cluster.dashboard.listing import Listing, Rows
from cluster.dashboard.pages.rack_map import rack_map
from cluster.dashboard.tables import LabelTable
from cluster.documents.inline import MappingField
from cluster.models import Label
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine.headroom import headroom, why_none
from cluster.queries.filters import LabelFilter
from cluster.queries.inventory.labels import Carrying, nodes_matching
from scheduler.language.errors import InputError
from scheduler.language.expressions import expression_for, quoted
from scheduler.language.labels import key_of


class Probe(forms.Form):
    expression = forms.CharField(required=False, strip=False)
    cpu = forms.CharField(required=False, label="CPU")
    memory = forms.CharField(required=False)
    gpu = forms.CharField(required=False, label="GPU")
    other = MappingField()
    queue = forms.CharField(required=False)


def _matches(request: Visit) -> dict[str, Any]:
    expression = request.GET.get("expression", "")
    try:
        return {
            "expression": expression,
            "matching": nodes_matching(expression) if expression.strip() else None,
        }
    except InputError as error:
        at = (error.column or 1) - 1
        pointer = {
            "before": expression[:at],
            "at": expression[at : at + 1] or " ",
            "after": expression[at + 1 :],
        }
        return {"mistake": error, "pointer": pointer}


def _room(request: Visit) -> dict[str, Any]:
    form = Probe(request.GET)
    if not form.is_valid():
        return {"refusal": "; ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items())}
    asked = form.cleaned_data
    if not isinstance(asked["other"], dict):
        return {"refusal": "other: write amounts by type, such as fpga: 1"}
    size = {kind: asked[kind] for kind in ("cpu", "memory", "gpu") if asked[kind]} | asked["other"]
    if not size and not asked["queue"]:
        return {}
    take_turn(request)
    now, rules = timezone.now(), {"expression": asked["expression"], "owner": request.user.username}
    try:
        room = headroom(now, size, queue=asked["queue"] or "root", **rules)
    except InputError as error:
        return {"refusal": error}
    return {"room": room, "why_none": why_none(now, size, leaf=room.queue, **rules) if room.fits == 0 else ""}


class Labels(Listing):
    title, noun, template_name = "Labels", "label", "console/lists/labels.html"
    table_class, filter_class, sort = LabelTable, LabelFilter, "name"
    offered = {"q": "Name", "exclusive": ""}

    @classmethod
    def rows(cls) -> Rows:
        carrying: Rows = Carrying.objects.filter(label=OuterRef("pk")).values("label")
        carrying = carrying.annotate(size=Count("id"))
        return Label.objects.alias(size=Coalesce(Subquery(carrying.values("size")), 0))

    def extras(self, rows: Rows) -> dict[str, Any]:
        request: Any = self.request
        return {"map": rack_map(), **_matches(request), **_room(request)}


def matches(request: Visit) -> HttpResponse:
    return render(request, "console/parts/matches.html", _matches(request))


def room(request: Visit) -> HttpResponse:
    return render(request, "console/parts/room.html", _room(request))


def completions(request: Visit) -> JsonResponse:
    """Every key and label, as an expression writes it."""
    names = list(Label.objects.values_list("name", flat=True))
    words = {*map(expression_for, names), *(quoted(key_of(name)) for name in names)}
    return JsonResponse({"words": sorted(words)})
