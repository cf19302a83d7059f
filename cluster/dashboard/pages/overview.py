"""The first page."""

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from cluster.dashboard import tables
from cluster.dashboard.charts import History, Measure
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import section
from cluster.dashboard.pages.lists import causes_context
from cluster.dashboard.pages.rack_map import rack_map
from cluster.models import Cluster, Event, Node, Queue, Request
from cluster.queries.inventory import occupancy
from cluster.queries.work import progress

_CHARTED = 5
_LISTED = 6


def overview(request: Visit) -> HttpResponse:
    capacity, used, history = occupancy.capacity(), occupancy.used(), History(request)
    kinds = occupancy.in_order([*capacity, *Cluster.get().resource_types])
    states = dict(Node.objects.values_list(occupancy.CONDITION).annotate(Count("id")).order_by())
    leaves = Queue.objects.filter(children=None).exclude(path="root").only("path", "share")
    context = {
        "resources": [
            {"kind": kind, "used": used.get(kind, 0), "total": capacity[kind]}
            | {"fraction": used.get(kind, 0) / (capacity[kind] or 1)}
            for kind in kinds
        ],
        "nodes": sum(states.values()),
        "states": {state: states[state] for state in (*Node.State.values, "faulty") if state in states},
        "lost": list(Node.objects.filter(state=Node.State.LOST).only("name")[:_LISTED]),
        "running": progress.running_in_all(),
        "busiest": sorted(leaves, key=lambda queue: -queue.share.get("dominant_share", 0))[:_LISTED],
        "history": history,
        "use_chart": history.chart({kind: _use_of(kind) for kind in kinds[:_CHARTED]}),
        "waiting_chart": history.chart({"waiting": lambda sample: sample.waiting}, fractions=False),
        "map": rack_map(),
        "activity": section(
            "Latest activity",
            tables.EventTable,
            Event.objects.order_by("-id"),
            address("activity"),
            "subject",
        ),
        **causes_context(Request.objects.waiting(), _LISTED),
    }
    return render(request, "console/overview.html", context)


def _use_of(kind: str) -> Measure:
    return lambda sample: sample.use.get(kind, 0)
