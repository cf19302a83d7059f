"""/nodes"""

from django.db.models import Count, Q, QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from cluster.models import Node
from cluster.operations.inventory.yarn_labels import Hosts
from cluster.queries.engine.current_use import node_use
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.yarn_ids import host_of, node_id
from cluster.storage.reading import consistent_read
from cluster.yarn_api.base import Json, YarnView, choices, left, listed, resource, whole
from scheduler.language.errors import shown

STATES = {"active": "RUNNING", "cordoned": "UNHEALTHY", "draining": "DECOMMISSIONING", "lost": "LOST"}
_KNOWN_STATES = ("NEW", *STATES.values(), "DECOMMISSIONED", "REBOOTED", "SHUTDOWN")


def node_named(asked: str) -> QuerySet[Node]:
    if names := Hosts().named(asked):
        return Node.objects.filter(name=names[0])
    raise NotFound(f"there is no node {shown(asked)}")


class Nodes(YarnView):
    def get(self, request: Request) -> Response:
        asked = choices(request, _KNOWN_STATES, "states")
        rows = Node.objects.filter(state__in=[ours for ours, theirs in STATES.items() if theirs in asked])
        return Response({"nodes": listed("node", _described(rows))})


class OneNode(YarnView):
    def get(self, request: Request, node: str) -> Response:
        with consistent_read():
            return Response({"node": _described(node_named(node))[0]})


def _described(rows: QuerySet[Node]) -> list[Json]:
    with consistent_read():
        live = Count("containers", filter=Q(containers__ended_at=None))
        nodes = list(rows.annotate(live=live).order_by("name"))
        labels, use = labels_by_node([node.id for node in nodes]), node_use([*nodes])
    described = []
    for node in nodes:
        used, free = use[node.id], left(node.capacity, use[node.id])
        valued = (label.partition("=") for label in labels[node.id] if "=" in label)
        attributes = (
            {
                "prefix": "rm.yarn.io",
                "name": key.removeprefix("rm.yarn.io/"),
                "type": "STRING",
                "value": value,
            }
            for key, _, value in valued
        )
        described.append(
            {
                "id": node_id(node.name),
                "nodeHostName": host_of(node.name),
                "nodeHTTPAddress": "",
                "rack": node.rack,
                "state": STATES[node.state],
                "healthReport": "Cordoned by an operator" if node.state == Node.State.CORDONED else "",
                "numContainers": node.live,
                "usedMemoryMB": whole(used, "memory"),
                "availMemoryMB": whole(free, "memory"),
                "usedVirtualCores": whole(used, "cpu"),
                "availableVirtualCores": whole(free, "cpu"),
                "numRunningOpportContainers": 0,
                "usedMemoryOpportGB": 0,
                "usedVirtualCoresOpport": 0,
                "numQueuedContainers": 0,
                "usedResource": resource(used),
                "availableResource": resource(free),
                "totalResource": resource(node.capacity),
                "nodeAttributesInfo": listed("nodeAttributeInfo", attributes),
            }
            | listed("nodeLabels", labels[node.id])
        )
    return described
