"""/scheduler, in the Capacity Scheduler's shape, which is the one that clients can walk."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import Count, Sum
from rest_framework.request import Request
from rest_framework.response import Response

import scheduler
from cluster import models
from cluster.queries.callers.access import lineage
from cluster.queries.engine.current_use import queue_shares
from cluster.storage.reading import consistent_read
from cluster.yarn_api.base import Json, YarnView, largest_part, listed, resource

_UNLIMITED = 2**31 - 1
_ROOT_KEYS = (
    "queueName", "queuePath", "capacity", "usedCapacity", "maxCapacity", "weight", "normalizedWeight",
    "maxParallelApps", "capacities", "orderingPolicyInfo", "mode", "queueType",
)  # fmt: skip


class _Bounds(NamedTuple):
    """Percentages of the reach."""

    least: float = 100.0
    most: float = 100.0


class Scheduler(YarnView):
    def get(self, request: Request) -> Response:
        tree = _Tree()
        root = tree.describe(tree.children[None][0], {})
        info = {key: root[key] for key in _ROOT_KEYS} | {"queues": root.get("queues", {})}
        return Response({"scheduler": {"schedulerInfo": {"type": "capacityScheduler", **info}}})


class _Tree:
    def __init__(self) -> None:
        self.children: defaultdict[int | None, list[models.Queue]] = defaultdict(list)
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        unfinished = models.Application.objects.filter(finished_at=None)
        active = models.Request.objects.active()
        with consistent_read():
            self.shares = queue_shares()
            for queue in models.Queue.objects.all():
                self.children[queue.parent_id].append(queue)
            for path, state, count in (
                unfinished.values_list("queue__path", "state").annotate(Count("id")).order_by()
            ):
                self._count(path, **{state: count})
            by_queue = active.values_list("application__queue__path").annotate(Sum("live"), Sum("pending"))
            for path, live, pending in by_queue.order_by():
                self._count(path, live=live, waiting=pending)
        self.weights = {pk: sum(each.weight for each in queues) for pk, queues in self.children.items()}

    def _count(self, path: str, **counts: int) -> None:
        for each in lineage(path):
            self.counts[each].update(counts)

    def describe(self, queue: models.Queue, above: dict[str, _Bounds]) -> Json:
        """`above` has the parent's bounds, by partition."""
        share, counts = self.shares[queue.path], self.counts[queue.path]
        uses, children = {"": share.use, **share.by_label}, self.children.get(queue.id, [])
        partitions = {
            label: self._partition(queue, use, above.get(label, _Bounds())) for label, use in uses.items()
        }
        own = {
            label: _Bounds(p["absoluteCapacity"], p["absoluteMaxCapacity"]) for label, p in partitions.items()
        }
        limit = queue.max_running_applications
        capacities = [
            {"partitionName": label, **partitions[label], **_effective(use)} for label, use in uses.items()
        ]
        usages = [{"partitionName": label, "used": resource(use.used)} for label, use in uses.items()]
        described = partitions[""] | {
            "queueName": queue.path.rpartition(".")[2],
            "queuePath": queue.path,
            "state": queue.state.upper(),
            "mode": "percentage" if partitions[""]["weight"] < 0 else "weight",
            "queueType": "parent" if children or queue.parent_id is None else "leaf",
            "orderingPolicyInfo": "fifo" if queue.policy == "fifo" else "fair",
            "maxParallelApps": _UNLIMITED if limit is None else limit,
            "numApplications": counts["pending"] + counts["running"],
            "allocatedContainers": counts["live"],
            "pendingContainers": counts["waiting"],
            "resourcesUsed": resource(share.use.used),
            "minEffectiveCapacity": capacities[0]["effectiveMinResource"],
            "maxEffectiveCapacity": capacities[0]["effectiveMaxResource"],
            "capacities": {"queueCapacitiesByPartition": capacities},
            "resources": {"resourceUsagesByPartition": usages},
            **listed("nodeLabels", self._accessible(queue)),
            **({"defaultNodeLabelExpression": queue.label_expression} if queue.label_expression else {}),
        }
        if children:
            for child in children:
                child.parent = queue
            return described | {"queues": {"queue": [self.describe(child, own) for child in children]}}
        return described | {
            "type": "capacitySchedulerLeafQueueInfo",
            "numActiveApplications": counts["running"],
            "numPendingApplications": counts["pending"],
            "numContainers": counts["live"],
            "preemptionDisabled": not queue.preemptable,
        }

    def _accessible(self, queue: models.Queue) -> list[str]:
        if queue.accessible_labels is not None:
            return list(queue.accessible_labels)
        return self._accessible(queue.parent) if queue.parent else ["*"]

    def _partition(self, queue: models.Queue, use: scheduler.Use, parent: _Bounds) -> Json:
        """A min is a capacity. A queue with none is shown by its weight, as YARN shows those."""
        by_weight = queue.parent_id is not None and not any(use.min.values())
        normalized = queue.weight / (self.weights[queue.parent_id] or 1) if by_weight else 0.0
        least = parent.least * normalized if by_weight else largest_part(use.min, use.total) or 100.0
        caps = (100 * most / use.total[kind] for kind, most in use.max.items() if use.total.get(kind))
        most, used = min([parent.most, *caps]), largest_part(use.used, use.total)
        return {
            "capacity": 0.0 if by_weight else _percent(least, parent.least),
            "usedCapacity": _percent(used, least),
            "maxCapacity": _percent(most, parent.most),
            "absoluteCapacity": least,
            "absoluteUsedCapacity": used,
            "absoluteMaxCapacity": most,
            "weight": queue.weight if by_weight else -1.0,
            "normalizedWeight": normalized,
        }


def _percent(part: float, total: float) -> float:
    return round(100 * part / total, 4) if total else 0.0


def _effective(use: scheduler.Use) -> Json:
    return {
        "effectiveMinResource": resource(use.min),
        "effectiveMaxResource": resource({**use.total, **use.max}),
    }
