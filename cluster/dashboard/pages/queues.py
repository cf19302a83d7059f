"""The queue tree, and one queue."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from cluster.dashboard import tables
from cluster.dashboard import widgets as w
from cluster.dashboard.charts import History, Measure
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import PAGE_SIZE, section
from cluster.dashboard.pages.details import activity_of
from cluster.models import Application, Label, Queue
from cluster.queries.entries import queue_entry, without
from cluster.queries.filters import ApplicationFilter, QueueFilter, with_ids
from cluster.queries.inventory import occupancy
from cluster.queries.wording import worded
from cluster.queries.work import backlog

_BARS_IN_TREE = 5
_TITLES = {
    "history": "Past use counts",
    "priority_preemption": "Higher priority stops lower",
    "submit_acl": "Who may submit",
    "admin_acl": "Who administers",
}
_NO_USE: dict[str, dict[str, int]] = {"used": {}, "total": {}, "min": {}, "max": {}}


@dataclass(frozen=True)
class Standing:
    """A queue's use against a total: its reach, or the nodes of one label."""

    use: dict[str, Any]
    fair_share: dict[str, int]
    dominant_resource: str | None
    dominant_share: float

    @classmethod
    def of(cls, queue: Queue) -> "Standing":
        share = queue.share
        if not share:
            return cls(_NO_USE, {}, None, 0)
        return cls(share["use"], share["fair_share"], share["dominant_resource"], share["dominant_share"])

    @classmethod
    def on_label(cls, use: dict[str, Any]) -> "Standing":
        fractions = [
            (use["used"].get(kind, 0) / total, kind) for kind, total in use["total"].items() if total
        ]
        share, kind = max(fractions, default=(0, None))
        return cls(use, {}, kind if share else None, share)

    def excess(self) -> dict[str, int]:
        """Beyond its max, as after that was lowered."""
        return occupancy.excess(self.use["used"], self.use["max"])

    def bars(self, kinds: list[str]) -> list[str]:
        return [
            w.meter(
                kind,
                self.use["used"].get(kind, 0),
                self.use["total"].get(kind, 0),
                {
                    "min": self.use["min"].get(kind),
                    "fair": self.fair_share.get(kind) or None,
                    "max": self.use["max"].get(kind),
                },
                "dominant" * (kind == self.dominant_resource),
            )
            for kind in kinds
        ]


def _standings(queue: Queue) -> dict[str, Standing]:
    by_label = queue.share.get("by_label", {})
    return {"Its reach": Standing.of(queue)} | {
        f"On {name}": Standing.on_label(by_label[name]) for name in by_label
    }


def _share_of(path: str) -> Measure:
    return lambda sample: sample.shares.get(path, 0)


def tree(request: Visit) -> HttpResponse:
    label, labels = request.GET.get("label", ""), list(Label.objects.values_list("name", flat=True))
    if label and label not in labels:
        raise Http404
    paths = QueueFilter(request.GET, Queue.objects.all()).qs.values_list("path", "id")
    in_tree_order = [pk for _, pk in sorted(paths, key=lambda row: row[0].split("."))]
    page = Paginator(in_tree_order, PAGE_SIZE).get_page(request.GET.get("page"))
    queues = sorted(with_ids(Queue.objects.all(), list(page)), key=lambda queue: queue.path.split("."))
    total, demand, history = occupancy.capacity(label), backlog.demand_by_queue(), History(request)
    kinds, used = occupancy.in_order(total)[:_BARS_IN_TREE], occupancy.used_on_label(label) if label else {}
    rows = []
    for queue in queues:
        standing = Standing.of(queue)
        if label:
            bounds = queue.share.get("by_label", {}).get(label, _NO_USE)
            standing = Standing.on_label(bounds | {"used": used.get(queue.path, {}), "total": total})
        rows.append(
            {
                "queue": queue,
                "depth": queue.path.count("."),
                "name": queue.path.rpartition(".")[2],
                "standing": standing,
                "is_over": any(each.excess() for each in (standing, *_standings(queue).values())),
                "bars": standing.bars(kinds),
                "demand": demand[queue.path],
                "history": history.sparkline(_share_of(queue.path)),
            }
        )
    context = {"rows": rows, "kinds": kinds, "page": page, "label": label, "labels": labels}
    return render(request, "console/queues.html", context)


def queue(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(Queue.objects.select_related("parent"), pk=pk)
    standing, history, path = Standing.of(shown), History(request), shown.path
    kinds = occupancy.in_order(kind for kind, total in standing.use["total"].items() if total)
    standings = _standings(shown)
    demand, query = backlog.demand_by_queue()[path], {"queue": path, "unfinished": "true"}
    applications = ApplicationFilter(query, Application.objects.order_by("-id")).qs
    configured = without(queue_entry(shown), queue_entry(Queue(path=path, weight=-1, policy="", state="")))
    context = {
        "queue": shown,
        "kinds": kinds,
        "excesses": [each.excess() for each in standings.values() if each.excess()],
        "standings": {title: each.bars(kinds) for title, each in standings.items()},
        "history": history,
        "chart": history.chart({"dominant share": _share_of(path)}),
        "facts": {
            "Parent": w.link(shown.parent),
            "Dominant share": f"{w.percent(standing.dominant_share)} {standing.dominant_resource or ''}",
            "Fair share": w.amounts(standing.fair_share),
            "Waiting": w.anchor(address("pending", queue=path), f"{demand.containers:,} containers"),
            "Waiting demand": w.amounts(demand.amounts),
            "Oldest wait": w.age(demand.oldest),
            "Below its due for": w.age(shown.starved_since),
        }
        | {
            _TITLES.get(key, key.replace("_", " ").capitalize()): w.code(worded(key, value))
            for key, value in configured.items()
        },
        "sections": [
            section("Applications", tables.ApplicationTable, applications, address("applications", **query)),
            activity_of(kind="queue", name=path),
        ],
    }
    return render(request, "console/details/queue.html", context)
