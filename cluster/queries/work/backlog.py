"""Waiting work, added up by cause and by queue."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Coalesce

from cluster.models import Request
from cluster.queries.callers.access import lineage
from cluster.queries.inventory.occupancy import by_queue


def waiting_containers() -> int:
    total: int = Request.objects.waiting().aggregate(total=Sum("pending", default=0))["total"]
    return total


def _text(field: str) -> Coalesce:
    return Coalesce(field, Value(""), output_field=TextField())


def causes(requests: QuerySet[Request]) -> list[Any]:
    """Most containers first. The verdict is blank for requests that no survey has seen yet."""
    groups = requests.values(
        verdict=_text("explanation__verdict"), cause=_text("explanation__cause")
    ).annotate(requests=Count("id"), waiting=Sum("pending"), oldest=Min("waiting_since"))
    return list(groups.order_by("-waiting", "verdict", "cause"))


@dataclass
class Demand:
    containers: int = 0
    amounts: Counter[str] = field(default_factory=Counter)
    oldest: datetime | None = None


def demand_by_queue() -> defaultdict[str, Demand]:
    """For each queue and all beneath it."""
    leaves = Request.objects.waiting().order_by().values_list("application__queue__path")
    sizes = (
        Request.objects.waiting()
        .order_by()
        .values_list("application__queue__path", Cast("resources", TextField()))
    )
    amounts = by_queue(sizes.annotate(Sum("pending")))
    demand: defaultdict[str, Demand] = defaultdict(Demand)
    for leaf, containers, oldest in leaves.annotate(Sum("pending"), Min("waiting_since")):
        for path in lineage(leaf or "root"):
            each = demand[path]
            each.containers += containers
            each.amounts, each.oldest = amounts[path], min(oldest, each.oldest or oldest)
    return demand
