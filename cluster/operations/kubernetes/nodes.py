"""Entering Kubernetes' nodes. An operator's racks and extra labels stay."""

import logging
from collections.abc import Collection, Mapping

from cluster.models import Application, Bridge, Label, Node
from cluster.operations.change import Change
from cluster.operations.inventory.labels import apply_labels
from cluster.operations.inventory.node_labels import Labelling
from cluster.operations.inventory.nodes import give_up_on, remove_nodes
from cluster.operations.kubernetes import placements
from cluster.operations.kubernetes.endings import retire
from cluster.operations.work.applications import kill_applications
from cluster.operations.work.containers import live_on
from cluster.queries.entries import node_entry
from cluster.queries.inventory.labels import labels_by_node
from cluster.queries.kubernetes import KUBERNETES, booked_nodes, booked_pods
from cluster.schema.inventory import LabelSpec
from cluster.schema.kubernetes import OWNER_PREFIX, KubernetesNode
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.language.errors import InputError
from scheduler.language.limits import MAX_RESOURCE_TYPES

logger = logging.getLogger(__name__)


def sync_nodes(change: Change, nodes: Mapping[str, KubernetesNode | None], sent: Collection[str]) -> None:
    """None is a node that is gone. The pods in `sent` are being bound, and can no longer be withdrawn."""
    known = {node.name: node for node in having(Node.objects.all(), "name", nodes)}
    taken = {name for name, node in known.items() if node.launcher not in ("", KUBERNETES) and nodes[name]}
    for name in sorted(taken):
        logger.warning("%s has another launcher, so Kubernetes' node of that name is passed over", name)
    _take_over(change, [node for name, node in known.items() if not node.launcher and nodes[name]])
    present = [each for name, each in nodes.items() if each and name not in taken]
    edited, relabelled = _write(change, present, known)
    gone = [node for node in known.values() if not nodes[node.name] and node.launcher == KUBERNETES]
    # A label also says which pods are neighbours, and a node that is gone may have held another pod's partner.
    doubtful = None if relabelled else {node.id for node in (*edited, *gone)}
    placements.withdraw_from(change, doubtful, sent, "Its node changed before it was bound.")
    _remove(change, gone, sent)


def _take_over(change: Change, nodes: list[Node]) -> None:
    """They only kept books until now, most likely as a copy from saved files. So did the pods of that copy."""
    if nodes:
        copies = Application.objects.filter(
            finished_at=None, launcher="", owner__username__startswith=OWNER_PREFIX
        )
        kill_applications(change, copies.values_list("id", flat=True))
        give_up_on(change, nodes)


def _write(change: Change, nodes: list[KubernetesNode], known: dict[str, Node]) -> tuple[list[Node], bool]:
    """Returns the known nodes that changed, and whether any did in its labels."""
    taints = {taint for node in nodes for taint in node.taints}
    taints -= set(having(Label.objects.filter(exclusive=True).values_list("name", flat=True), "name", taints))
    apply_labels(change, [LabelSpec(name=taint, exclusive=True) for taint in sorted(taints)])
    carried = labels_by_node([node.id for node in known.values()])
    labelling, kinds = Labelling(change, carried), _offered_kinds()
    created: list[Node] = []
    edited: list[Node] = []
    relabelled = False
    for told in nodes:
        node = known.get(told.name) or Node(name=told.name)
        before = _entry(node, carried[node.id]) if node.id else None
        reported = node.reported_labels
        # A copy loaded from saved files gave the node these same labels, which are not an operator's for that.
        own = [label for label in labelling.own(node) if label not in told.labels]
        node.launcher, node.reported_labels = KUBERNETES, list(told.labels)
        node.state, node.fault, node.drain_deadline = told.state, told.fault, None
        node.capacity = _within(kinds, told)
        labels = labelling.give(node, own)
        if (
            change.record_edit("node", node.name, before, _entry(node, labels))
            or reported != node.reported_labels
        ):
            (edited if node.id else created).append(node)
            relabelled |= bool(node.id) and labels != carried[node.id]
    rows.create(created)
    rows.update(edited, "launcher", "reported_labels", "state", "fault", "drain_deadline", "capacity")
    labelling.write()
    return edited, relabelled


def _entry(node: Node, labels: list[str]) -> dict[str, object]:
    return node_entry(node, labels) | {"fault": node.fault}


def _offered_kinds() -> set[str]:
    capacities = Node.objects.order_by().values_list("capacity", flat=True).distinct()
    return {"cpu", "memory", "gpu", "pods"}.union(*capacities)


def _within(kinds: set[str], node: KubernetesNode) -> dict[str, int]:
    """Past the limit on types, a node does not offer the new ones, and so takes no pod that asks for them."""
    for kind in sorted(node.capacity.keys() - kinds):
        if len(kinds) < MAX_RESOURCE_TYPES:
            kinds.add(kind)
        else:
            logger.warning(
                "%s: %s is past the limit of %s resource types", node.name, kind, MAX_RESOURCE_TYPES
            )
    return {kind: amount for kind, amount in node.capacity.items() if kind in kinds}


def _remove(change: Change, nodes: list[Node], sent: Collection[str]) -> None:
    if nodes:
        there = (container.request_id for container in live_on(nodes))
        requests = list(having(booked_pods().select_related("application"), "id", there))
        retire(change, dict.fromkeys(requests, "killed"), "Its node was removed.")
        placements.withdraw_unsafe(change, left=[request.tags for request in requests], sent=sent)
        remove_nodes(change, [node.name for node in nodes])


def forget_cluster(change: Change) -> None:
    """Take Kubernetes' nodes and pods off the books. Nothing happens to them in Kubernetes."""
    if (bridge := Bridge.objects.first()) and bridge.is_running:
        raise InputError("the bridge is running; stop it first")
    requests = booked_pods().select_related("application")
    retire(change, dict.fromkeys(requests, "killed"), "Treadle no longer follows its cluster.")
    remove_nodes(change, list(booked_nodes().values_list("name", flat=True)))
    Bridge.objects.all().delete()
