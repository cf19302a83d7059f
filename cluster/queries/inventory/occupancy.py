"""How full the nodes are, from what the last survey stored. Nothing here runs the engine."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from django.db.models import Case, Count, F, TextField, Value, When
from django.db.models.functions import Cast

from cluster.models import Container, Node, Queue, Request
from cluster.queries.callers.access import lineage
from cluster.queries.inventory.labels import carriers
from cluster.storage.reading import Joined, consistent_read, decoded, raw_rows
from scheduler.language.resources import GPU, UNIT, added

CONDITION = Case(When(state=Node.State.ACTIVE, fault__gt="", then=Value("faulty")), default=F("state"))
"""A node's state, except that one which has closed itself does not pass for active."""


def in_order(kinds: Iterable[str]) -> list[str]:
    """Resource types as people list them."""
    usual = {"cpu": 0, "memory": 1, GPU: 2}
    return sorted(set(kinds), key=lambda kind: (usual.get(kind, len(usual)), kind))


def _total(groups: Iterable[tuple[str, int]]) -> Counter[str]:
    """Of amounts as JSON text, each with how many times it counts."""
    return added((decoded(amounts), times) for amounts, times in groups)


def capacity(label: str | None = None) -> Counter[str]:
    """Of the nodes that are not lost."""
    nodes = Node.objects.exclude(state=Node.State.LOST).filter(**{"labels__name": label} if label else {})
    return _total(nodes.values_list(Cast("capacity", TextField())).annotate(Count("id")).order_by())


def used() -> dict[str, int]:
    share = Queue.objects.values_list("share", flat=True).get(path="root")
    return dict(share["use"]["used"]) if share else {}


def excess(used: Mapping[str, int], most: Mapping[str, int]) -> dict[str, int]:
    return {kind: used[kind] - limit for kind, limit in most.items() if used.get(kind, 0) > limit}


def by_queue(groups: Iterable[tuple[str | None, str, int]]) -> defaultdict[str, Counter[str]]:
    """From rows of leaf, size as JSON text and count, to amounts for each queue and all beneath it."""
    leaves = defaultdict(list)
    for path, size, count in groups:
        leaves[path or "root"].append((size, count))
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path, sizes in leaves.items():
        total = _total(sizes)
        for each in lineage(path):
            totals[each].update(total)
    return totals


def used_on_label(label: str) -> defaultdict[str, Counter[str]]:
    """By queue path."""
    requests = Request.objects.filter(live__gt=0).order_by()
    with consistent_read():
        # Reading every live container in one sweep is faster than looking up those of most nodes.
        live = Container.objects.filter(ended_at=None).aggregate(
            of=Joined("request_id"), on=Joined("node_id")
        )
        nodes = carriers([label]).get(label, [])
        sizes = raw_rows(
            requests.values_list("id", "application__queue__path", Cast("resources", TextField()))
        )
    of, on = (np.fromstring(live[key] or "", dtype=np.int64, sep=",") for key in ("of", "on"))
    counts = Counter(of[np.isin(on, nodes)].tolist())
    return by_queue((path, size, counts[pk]) for pk, path, size in sizes if pk in counts)


@dataclass
class Room:
    """Of the nodes that carry one label. Lost nodes have no capacity, and only active ones have free room."""

    nodes: list[str] = field(default_factory=list)
    capacity: dict[str, int] = field(default_factory=dict)
    free: dict[str, int] = field(default_factory=dict)


def room_by_label(labels: Iterable[str]) -> defaultdict[str, Room]:
    amounts = (Cast(name, TextField()) for name in ("capacity", "used"))
    with consistent_read():
        carrying = carriers(labels)
        nodes = raw_rows(Node.objects.order_by("id").values_list("id", "name", CONDITION, *amounts))
    rooms: defaultdict[str, Room] = defaultdict(Room)
    if not nodes:
        return rooms
    ids, names, states, *texts = (np.array(column, dtype=object) for column in zip(*nodes, strict=True))
    capacities, uses = ([decoded(text) for text in column] for column in texts)
    kinds = in_order(kind for each in capacities for kind in each)
    offered, taken = (
        np.array([[each.get(kind, 0) for each in column] for kind in kinds], dtype=np.int64).reshape(
            -1, len(ids)
        )
        for column in (capacities, uses)
    )
    offered *= states != Node.State.LOST.value
    free = (offered - taken).clip(min=0) * (states == Node.State.ACTIVE.value)
    known = ids.astype(np.int64)
    for label, carrying_ids in carrying.items():
        at = np.searchsorted(known, np.sort(carrying_ids))
        totals, left = (dict(zip(kinds, m[:, at].sum(axis=1).tolist(), strict=True)) for m in (offered, free))
        present = [kind for kind in kinds if totals[kind]]
        rooms[label] = Room(
            names[at].tolist(), {k: totals[k] for k in present}, {k: left[k] for k in present}
        )
    return rooms


class Tile(NamedTuple):
    id: int
    name: str
    state: str
    load: float


def racks() -> dict[str, list[Tile]]:
    found = defaultdict(list)
    for rack, *tile in raw_rows(
        Node.objects.order_by("rack", "name").values_list("rack", "id", "name", CONDITION, "load")
    ):
        found[rack].append(Tile._make(tile))
    return dict(found)


def device_use(node: Node) -> list[int]:
    """The thousandths in use of each of its GPUs."""
    devices = [0] * (node.capacity.get(GPU, 0) // UNIT)
    live = node.containers.filter(ended_at=None).exclude(gpus="")
    for gpus, size in live.values_list("gpus", "request__resources"):
        for device in map(int, gpus.split(",")):
            if device < len(devices):
                devices[device] += min(size.get(GPU, 0), UNIT)
    return devices
