"""The nodes and partitions that any of Slurm's sources shows, and the cluster document that they make."""

from collections import defaultdict
from dataclasses import replace

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.limits import MAX_IMPLIED_NODES, MAX_NODE_MENTIONS
from cluster.formats.slurm.nodes import Node, generic_resources
from cluster.formats.slurm.partitions import Partition, label_of, queue_of
from cluster.schema.base import parse
from cluster.schema.fields import MAX_LABELS_PER_NODE
from cluster.schema.inventory import OnlySpec
from scheduler.language.errors import InputError, at, shown
from scheduler.language.expressions import Has, unparse
from scheduler.language.labels import key_of
from scheduler.language.resources import GPU
from treadle.batch.host_lists import HostLists


class Site:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.hosts = draft, HostLists(MAX_IMPLIED_NODES, MAX_NODE_MENTIONS)
        self.nodes: dict[str, Node] = {}
        self.partitions: dict[str, Partition] = {}
        self._places: dict[str, str] = {}

    def add_nodes(self, names: list[str], node: Node, place: str, *, may_repeat: bool = False) -> None:
        self.hosts.count(len(names) * (len(",".join([node.gres or "", *(node.features or ())])) // 16))
        for name in names:
            if name in self.nodes and not (may_repeat and self.nodes[name] == node):
                raise InputError(f"{shown(name)} is also described at {self._places[name]}")
            self.nodes[name] = node
            self._places.setdefault(name, place)
        if len(self.nodes) > MAX_IMPLIED_NODES:
            raise InputError(f"more than the limit of {MAX_IMPLIED_NODES:,} nodes")

    def add_partition(self, name: str, partition: Partition) -> None:
        if (first := self.partitions.setdefault(name, partition)) is not partition:
            raise InputError(f"the partition {shown(name)} is also described at {first.place}")

    def set_state(self, name: str, state: str) -> None:
        self.nodes[name] = replace(self.nodes[name], state=state)

    def finish(self) -> None:
        self._write_nodes()
        if self.partitions:
            self._write_queues()
        self._warn_of(
            "have no CPUs here", [name for name, node in self.nodes.items() if not node.amounts.get("cpu")]
        )
        self._warn_of(
            "have no memory here, so work that asks for any cannot run on them",
            [name for name, node in self.nodes.items() if node.amounts.keys() == {"cpu"}],
        )
        self._warn_of(
            "are down, drained or otherwise withheld, and take no work",
            [name for name, node in self.nodes.items() if node.state not in (None, "active")],
        )

    def _warn_of(self, cause: str, names: list[str]) -> None:
        if names:
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            self.draft.warn(f"these nodes {cause}: {', '.join(names[:5])}{more}")

    def _write_nodes(self) -> None:
        """A node keeps the resource types and labels that the file knows nothing of."""
        memberships = defaultdict(list)
        for name, partition in self.partitions.items():
            for member in partition.nodes:
                memberships[member].append(label_of(name))
        entries = {name: self._entry(name, memberships[name]) for name in self.nodes}
        shows_gres = any(node.gres is not None for node in self.nodes.values())
        types = {kind for entry in entries.values() for kind in entry["resources"]} - {"cpu", "memory"}
        keys = {key_of(label) for entry in entries.values() for label in entry["labels"]}
        keys |= {*map(label_of, self.partitions), *["model"] * shows_gres}
        types |= {GPU} if shows_gres else set()
        is_affordable = (
            len(keys) <= MAX_LABELS_PER_NODE and len(keys) * len(entries) <= 10 * MAX_NODE_MENTIONS
        )
        scopes: dict[object, OnlySpec] = {}
        for name, entry in entries.items():
            with at(self._places[name]):
                own = () if is_affordable else tuple(map(key_of, entry["labels"]))
                if (scope := (tuple(self.nodes[name].amounts), own)) not in scopes:
                    labels = sorted(keys if is_affordable else own)
                    scopes[scope] = parse(
                        OnlySpec, {"resources": [*scope[0], *sorted(types)], "labels": labels}
                    )
                self.draft.node(entry | {"only": scopes[scope]})

    def _entry(self, name: str, partitions: list[str]) -> Entry:
        node, place = self.nodes[name], self._places[name]
        with at(place), at("Gres"):
            amounts, labels = generic_resources(node.gres or "", self.draft, place)
        labels += [*(node.features or ()), *partitions]
        return given(name=name, resources=node.amounts | amounts, labels=labels, state=node.state)

    def _write_queues(self) -> None:
        for name, partition in self.partitions.items():
            with at(partition.place):
                self.draft.label(label_of(name))
                confined = {"label_expression": unparse(Has(label_of(name))), "label_policy": "and"}
                self.draft.queue({"path": queue_of(name), **confined, **partition.keys})
        defaults = [queue_of(name) for name, partition in self.partitions.items() if partition.is_default]
        unlisted = [queue_of(name) for name, each in self.partitions.items() if "submit_acl" not in each.keys]
        if unlisted:
            self.draft.hints.unlisted += unlisted
            self.draft.hints.lacks_default, self.draft.hints.default_queue = (
                True,
                next(reversed(defaults), None),
            )
            self.draft.warn(
                "it does not show who may use each partition, so new queues admit only operators "
                "until you load slurm.conf or the output of `scontrol show partitions`"
            )
            return
        # The last rule keeps anyone from making root.default, which would reach every node.
        for queue in (*defaults[-1:], None):
            self.draft.queue_mapping({"queue": queue})
