"""A replay's page: its progress, and then its figures before and after."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from cluster.dashboard.charts import Chart
from cluster.dashboard.guard import Visit
from cluster.documents.replaying.replay import Comparison
from cluster.documents.replaying.replay_wording import (
    MEAN_WAIT,
    SLOWDOWN,
    WORLDS,
    Figures,
    Measure,
    changes_in_brief,
    doubts,
    hours,
    kinds_used,
    measures,
    trust,
)
from cluster.models import Replay
from cluster.operations.change import changing
from cluster.operations.replays import cancel_replay
from cluster.queries.wording import length

_LISTED, _MOST_QUEUES = 10, 60
_TRUSTED = 0.8


class Cell(NamedTuple):
    text: str
    change: str = ""
    tone: str = ""


def latest_replays() -> list[Any]:
    waits = {key: F(f"comparison__{key}__all__mean_wait") for key in ("unchanged", "changed")}
    rows: Any = Replay.objects.order_by("-id").values(
        "id", "title", "state", "since", "until", "asked_at", "owner__username", **waits
    )
    return [
        {**row, "length": length((row["until"] - row["since"]).total_seconds())}
        | {key: "" if row[key] is None else length(row[key]) for key in waits}
        for row in rows[:_LISTED]
    ]


def replay(request: Visit, pk: int) -> HttpResponse:
    found = get_object_or_404(Replay.objects.select_related("owner"), pk=pk)
    context: dict[str, Any] = {"replay": found, "doubts": list(doubts(found.comparison))}
    if found.state == Replay.State.WAITING:
        context["ahead"] = Replay.objects.filter(state__in=Replay.UNFINISHED, id__lt=pk).count()
    if request.htmx and "progress" in request.GET:
        if not found.is_unfinished:
            return HttpResponseClientRefresh()
        return render(request, "console/planning/progress.html", context)
    if found.comparison:
        context |= _figures(found.comparison, request.GET.get("use", ""))
    return render(request, "console/planning/replay.html", context)


@require_POST
def cancel(request: Visit, pk: int) -> HttpResponse:
    with changing(request.user) as change:
        cancel_replay(change, get_object_or_404(Replay.objects.defer("comparison"), pk=pk))
    return redirect("replay", pk)


def _figures(comparison: Comparison, kind: str) -> dict[str, Any]:
    kinds, worlds = kinds_used(comparison), {key: comparison[key] for key in WORLDS if key in comparison}
    columns = measures([kind := kind if kind in kinds else kinds[0]])
    before, after = list(worlds.values())[-2:]
    shifts = {
        path: (after["queues"][path]["mean_wait"] or 0) - (figures["mean_wait"] or 0)
        for path, figures in before["queues"].items()
    }
    paths = sorted(sorted(shifts, key=lambda path: -abs(shifts[path]))[:_MOST_QUEUES])
    groups = {"All queues": {key: world["all"] for key, world in worlds.items()}}
    groups |= {path: {key: world["queues"][path] for key, world in worlds.items()} for path in paths}
    longest = max(figures["mean_wait"] or 0 for group in groups.values() for figures in group.values())
    agreement = comparison["agreement"]
    close = agreement["close"] / agreement["containers"] if agreement["containers"] else 1
    return {
        "verdict": _verdict(before, after, shifts) if "changed" in worlds else "",
        "changes": changes_in_brief(comparison),
        "trust": trust(comparison),
        "close": int(close * 100),
        "is_trusted": close >= _TRUSTED,
        "tiles": [
            (each.title, each.text(before["all"]), _cell(each, after["all"], before["all"]))
            for each in (MEAN_WAIT, SLOWDOWN, hours(kind))
        ],
        "kinds": kinds,
        "kind": kind,
        "was": "as it is" if "changed" in worlds else "in what happened",
        "headings": [each.title for each in columns],
        "groups": {name: _rows(group, columns, longest) for name, group in groups.items()},
        "other_queues": len(shifts) - len(paths),
        "chart": _chart(comparison, worlds),
    }


def _rows(group: dict[str, Figures], columns: list[Measure], longest: float) -> list[dict[str, Any]]:
    return [
        {
            "world": key,
            "title": WORLDS[key],
            "width": f"{(figures['mean_wait'] or 0) / (longest or 1):.1%}",
            "cells": [
                _cell(each, figures, group["unchanged"] if key == "changed" else figures) for each in columns
            ],
        }
        for key, figures in group.items()
    ]


def _cell(measure: Measure, figures: Figures, before: Figures) -> Cell:
    text, now, was = measure.text(figures), measure.value(figures), measure.value(before)
    if now is None or was is None or abs(now - was) < max(measure.noise, was / 100):
        return Cell(text)
    change = f"{abs(now / was - 1):.0%}" if was and now < 10 * was else measure.word(abs(now - was))
    tone = "good" if (now < was) == measure.less_is_better else "warn"
    return Cell(text, ("+" if now > was else "\N{MINUS SIGN}") + change, tone)


def _verdict(before: Figures, after: Figures, shifts: dict[str, float]) -> str:
    def moves(old: Figures, new: Figures) -> str:
        if _cell(MEAN_WAIT, new, old).change:
            verb = "falls" if new["mean_wait"] < old["mean_wait"] else "rises"
            return f"{verb} from {length(old['mean_wait'])} to {length(new['mean_wait'])}"
        return ""

    overall = moves(before["all"], after["all"]) or f"stays at about {length(after['all']['mean_wait'] or 0)}"
    sentences = [f"The mean wait {overall}."]
    for sign, verb in ((-1, "gains"), (1, "loses")):
        path = max(shifts, key=lambda path: shifts[path] * sign)
        if (
            len(shifts) > 1
            and shifts[path] * sign > 0
            and (move := moves(before["queues"][path], after["queues"][path]))
        ):
            sentences.append(f"{path} {verb} most: its wait {move}.")
    return " ".join(sentences)


def _chart(comparison: Comparison, worlds: dict[str, Figures]) -> Chart:
    series = {WORLDS[key]: worlds[key]["waiting"] for key in reversed(worlds)}
    top = 2 * max(int(max(map(max, series.values())) / 2) + 1, 1)
    since, until = (datetime.fromisoformat(comparison[key]) for key in ("since", "until"))
    return Chart(
        lines={
            name: "M"
            + "L".join(f"{100 * n / (len(ys) - 1):.1f} {100 - 100 * y / top:.1f}" for n, y in enumerate(ys))
            for name, ys in series.items()
        },
        ticks=[f"{tick:,}" for tick in (top, top // 2, 0)],
        times=[f"{timezone.localtime(at):%d %b %H:%M}" for at in (since, since + (until - since) / 2, until)],
        description="; ".join(f"{name}: at most {max(ys):,.0f}" for name, ys in series.items()),
    )
