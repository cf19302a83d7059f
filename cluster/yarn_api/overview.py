"""/info and /metrics"""

from collections import Counter

from django.db.models import Count, Sum
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from cluster import models
from cluster.queries.inventory import occupancy
from cluster.storage.reading import consistent_read
from cluster.yarn_api.base import YarnView, cluster_id, left, resource, whole
from scheduler.language.errors import shown
from scheduler.language.resources import added

YARN_VERSION = "3.5.0"
"""The release whose answers these follow. Clients choose how to read them by it."""


class Info(YarnView):
    def get(self, request: Request) -> Response:
        info = dict.fromkeys(("id", "startedOn"), cluster_id())
        versions = {
            "resourceManagerVersion": YARN_VERSION,
            "resourceManagerBuildVersion": f"Treadle, answering as {YARN_VERSION}",
            "hadoopVersion": YARN_VERSION,
        }
        return Response({"clusterInfo": {**info, "state": "STARTED", "haState": "ACTIVE", **versions}})


class Metrics(YarnView):
    def get(self, request: Request) -> Response:
        active = models.Request.objects.active()
        with consistent_read():
            apps, nodes = (
                Counter(dict(rows.values_list("state").annotate(Count("id")).order_by()))
                for rows in (models.Application.objects, models.Node.objects)
            )
            sizes = list(active.values_list("resources").annotate(Sum("live"), Sum("pending")).order_by())
            held = added((amounts, 1) for amounts in models.Hold.objects.values_list("amounts", flat=True))
            holds = models.Hold.objects.aggregate(copies=Sum("copies", default=0))["copies"]
            total = occupancy.capacity()
        used, running = added((size, live) for size, live, _ in sizes), sum(live for _, live, _ in sizes)
        waiting = added((size, pending) for size, _, pending in sizes)
        amounts = {"total": total, "allocated": used, "available": left(total, used)}
        amounts |= {"reserved": held, "pending": waiting}
        metrics = {
            "appsSubmitted": apps.total(),
            **{f"apps{state.label}": apps[state] for state in models.Application.State},
            **{f"{name}MB": whole(amount, "memory") for name, amount in amounts.items()},
            **{f"{name}VirtualCores": whole(amount, "cpu") for name, amount in amounts.items()},
            "containersAllocated": running,
            "containersReserved": holds,
            "containersPending": sum(pending for _, _, pending in sizes),
            "totalNodes": nodes.total(),
            "activeNodes": nodes["active"],
            "unhealthyNodes": nodes["cordoned"],
            "decommissioningNodes": nodes["draining"],
            "lostNodes": nodes["lost"],
            **dict.fromkeys(("decommissionedNodes", "rebootedNodes", "shutdownNodes"), 0),
            "totalUsedResourcesAcrossPartition": resource(used),
            "totalClusterResourcesAcrossPartition": resource(total),
            "totalReservedResourcesAcrossPartition": resource(held),
            "totalAllocatedContainersAcrossPartition": running,
            "crossPartitionMetricsAvailable": True,
        }
        return Response({"clusterMetrics": metrics})


class NoSuchRoute(YarnView):
    def get(self, request: Request) -> Response:
        raise NotFound(f"Treadle has no route {shown(request.path)}")

    post = put = delete = get
