"""The label routes."""

from rest_framework.request import Request
from rest_framework.response import Response

from cluster.models import Label, Node
from cluster.operations.inventory import yarn_labels
from cluster.queries.inventory.labels import label_map, labels_by_node, node_map
from cluster.schema.yarn_ids import node_id
from cluster.storage.reading import consistent_read
from cluster.yarn_api.base import Json, YarnView, listed, resource, words
from cluster.yarn_api.nodes import node_named
from scheduler.language.resources import added

_NO_LABEL = "<DEFAULT_PARTITION>"


def _infos() -> dict[str, Json]:
    labels = Label.objects.values_list("name", "exclusive")
    return {name: {"name": name, "exclusivity": exclusive} for name, exclusive in labels}


class _Partitions:
    def __init__(self) -> None:
        with consistent_read():
            self.infos, self.carriers = _infos(), label_map()
            self.present = dict(Node.objects.exclude(state=Node.State.LOST).values_list("name", "capacity"))

    def total(self, names: list[str]) -> Json:
        total = added((self.present.get(name, {}), 1) for name in names)
        return {"partitionInfo": {"resourceAvailable": resource(total)}}


def _entries(key: str, entries: list[Json]) -> Response:
    return Response({key: {"entry": entries}} if entries else {})


class NodeLabels(YarnView):
    def get(self, request: Request) -> Response:
        found = _Partitions()
        infos = (found.infos[label] | found.total(names) for label, names in found.carriers.items())
        return Response(listed("nodeLabelInfo", infos))


class RmNodeLabels(YarnView):
    def get(self, request: Request) -> Response:
        found = _Partitions()
        bare = list(set(found.present).difference(*found.carriers.values()))
        found.infos[_NO_LABEL] = {"name": _NO_LABEL, "exclusivity": True}
        infos = [
            found.infos[label] | found.total(names) | {"activeNMs": len(found.present.keys() & names)}
            for label, names in {_NO_LABEL: bare, **found.carriers}.items()
        ]
        return Response({"nodeLabelInfo": infos})


class LabelMappings(YarnView):
    def get(self, request: Request) -> Response:
        found, asked = _Partitions(), words(request, "labels")
        entries = [
            {"key": found.infos[label], "value": {"nodes": [*map(node_id, names)], **found.total(names)}}
            for label, names in found.carriers.items()
            if names and (label in asked or not asked)
        ]
        return _entries("labelsToNodes", entries)


class NodeToLabels(YarnView):
    def get(self, request: Request) -> Response:
        with consistent_read():
            infos, nodes = _infos(), node_map()
        entries = [
            {"key": node_id(name), "value": {"nodeLabelInfo": [infos[label] for label in labels]}}
            for name, labels in nodes.items()
            if labels
        ]
        return _entries("nodeToLabels", entries)


class LabelsOfNode(YarnView):
    def get(self, request: Request, node: str) -> Response:
        with consistent_read():
            infos, pk = _infos(), node_named(node).get().id
            return Response(listed("nodeLabelInfo", (infos[label] for label in labels_by_node([pk])[pk])))


class AddLabels(YarnView):
    def post(self, request: Request) -> Response:
        body = self.body
        infos = body.records("nodeLabelInfo") or body.unwrapped("nodeLabelsInfo", "nodeLabelInfo")
        labels = [(info.required("name"), bool(info.flag("exclusivity"))) for info in infos]
        with self.changing() as change:
            yarn_labels.add_labels(change, labels)
        return Response()


class RemoveLabels(YarnView):
    def post(self, request: Request) -> Response:
        with self.changing() as change:
            yarn_labels.remove_labels(change, words(request, "labels"))
        return Response()


class ReplaceLabels(YarnView):
    def post(self, request: Request, node: str | None = None) -> Response:
        if node:
            wanted = {node: words(request, "labels")}
        else:
            wanted = {
                each.required("nodeId"): each.texts("labels") for each in self.body.records("nodeToLabels")
            }
        with self.changing() as change:
            yarn_labels.replace_labels(change, wanted)
        return Response()
