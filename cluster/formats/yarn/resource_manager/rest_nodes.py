"""A ResourceManager's /nodes response."""

from collections import Counter
from typing import NamedTuple

from cluster.formats.draft import Draft, given
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.amounts import rest_amounts
from cluster.schema.yarn_ids import host_of
from scheduler.language.errors import InputError, at, shown

_STATES = {
    "NEW": "active",
    "RUNNING": "active",
    "UNHEALTHY": "cordoned",
    "DECOMMISSIONING": "draining",
    **dict.fromkeys(["DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"], "lost"),
}
_USED_AND_FREE = {
    "memory": ("usedMemoryMB", "availMemoryMB"),
    "cpu": ("usedVirtualCores", "availableVirtualCores"),
    "gpu": ("usedGPUs", "availableGPUs"),
}


class Node(NamedTuple):
    name: str
    partition: str
    alive: bool


def read(response: Record, draft: Draft) -> dict[str, Node]:
    """Returns the nodes by YARN's id. One is named after its host, or `host:port` where several share it."""
    records = response.unwrapped("nodes", "node") + response.records("node")
    hosts = [node.text("nodeHostName") or host_of(node.required("id")) for node in records]
    states = [_state(node) for node in records]
    listed = Counter(hosts)
    alive = Counter(host for host, state in zip(hosts, states, strict=True) if state != "lost")
    nodes = {}
    for node, host, state in zip(records, hosts, states, strict=True):
        node_id, partitions = node.text("id") or host, node.texts("nodeLabels")
        name = host if (listed if state == "lost" else alive)[host] == 1 else node_id
        entry = given(
            name=name,
            rack=node.text("rack") or None,
            state=state,
            resources=_capacity(node, draft) or None,
            labels=partitions + _attributes(node),
        )
        with at(node.place):
            draft.node(entry)
            if len(partitions) == 1:  # Hadoop gives a node no more
                draft.partition(partitions[0])
        nodes[node_id] = Node(name, partitions[0] if partitions else "", state != "lost")
    return nodes


def _state(node: Record) -> str:
    if (state := node.text("state").upper() or "RUNNING") not in _STATES:
        raise InputError(f"{shown(state)} is not the state of a node", node.place)
    return _STATES[state]


def _capacity(node: Record, draft: Draft) -> dict[str, float]:
    total, used, free = (
        rest_amounts(node.record(key), draft.warn)
        for key in ("totalResource", "usedResource", "availableResource")
    )
    flat = {kind: sum(map(node.number, keys)) for kind, keys in _USED_AND_FREE.items() if keys[1] in node}
    return flat | {kind: amount + used.get(kind, 0) for kind, amount in free.items()} | total


def _attributes(node: Record) -> list[str]:
    attributes = node.unwrapped("nodeAttributesInfo", "nodeAttributeInfo")
    return ["=".join(filter(None, [item.required("name"), item.text("value")])) for item in attributes]
