"""Nodes against time, from what is stored. Nodes are gathered into a bounded number of rows, and work into blocks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast

import scheduler
from cluster.models import Container, Hold, Label, Node, Request
from cluster.queries.engine.quarantine import is_size
from cluster.queries.engine.records import seconds
from cluster.queries.inventory.labels import carriers
from cluster.storage.reading import PARAMETERS, Joined, decoded, raw_rows
from scheduler.language import expressions
from scheduler.language.labels import key_of
from scheduler.language.nodesets import members

MOST_ROWS = 48
_SLOTS = 20
"""Work in one row that ends in the same one of so many parts of the time is one block."""


class Block(NamedTuple):
    """Containers that run, or for which room is held."""

    end: float | None
    height: float
    """The fraction of its row's fullest resource."""
    containers: int
    request: int
    is_mixed: bool
    """There are other requests than that one."""


@dataclass
class Row:
    nodes: Sequence[scheduler.Node]
    first: int
    """Its first node's place among all that were chosen."""
    running: list[Block] = field(default_factory=list)
    """The last to end comes first."""
    held: Block | None = None
    reserved: list[tuple[scheduler.Reservation, int]] = field(default_factory=list)
    """Each with how many of these nodes it has."""


def nodes_and_claims(
    reservations: Sequence[scheduler.Reservation],
) -> tuple[list[scheduler.Node], dict[str, list[int]]]:
    """Every node by rack, with only the labels that these name; and the ids of each one's nodes."""
    tests = (expressions.tests(expressions.parse_expression(each.expression)) for each in reservations)
    keys, labels = {test.key for each in tests for test, _ in each}, defaultdict(list)
    named = [name for name in Label.objects.values_list("name", flat=True) if key_of(name) in keys]
    for label, carrying in carriers(named).items():
        for node in carrying:
            labels[node].append(label)
    columns = Node.objects.order_by("rack", "name").values_list(
        "id", "name", "rack", "state", Cast("capacity", TextField())
    )
    nodes = [
        scheduler.Node(
            id=pk, name=name, rack=rack, state=state, capacity=decoded(capacity), labels=labels[pk]
        )
        for pk, name, rack, state, capacity in raw_rows(columns)
    ]
    chosen = scheduler.reserved_nodes(reservations, nodes) if reservations else []
    ids = ([nodes[at].id for at in members(bits)] for bits in chosen)
    return nodes, {each.name: claimed for each, claimed in zip(reservations, ids, strict=True)}


def rows_of(nodes: Sequence[scheduler.Node], first: int) -> list[Row]:
    """A row for each node; with too many, for each rack or several; within one rack, for each run of nodes."""
    racks = [len(list(group)) for _, group in groupby(nodes, key=lambda node: node.rack)]
    sizes = racks if len(nodes) > MOST_ROWS and len(racks) > 1 else [1] * len(nodes)
    together, rows, at = math.ceil(len(sizes) / MOST_ROWS) or 1, [], 0
    for start in range(0, len(sizes), together):
        size = sum(sizes[start : start + together])
        rows.append(Row(nodes[at : at + size], first + at))
        at += size
    return rows


def add_reservations(
    rows: Sequence[Row], reservations: Sequence[scheduler.Reservation], claims: Mapping[str, Sequence[int]]
) -> None:
    row_of = _row_of(rows)
    for reservation in reservations:
        for at, count in Counter(map(row_of.get, claims[reservation.name])).items():
            if at is not None:
                rows[at].reserved.append((reservation, count))


def add_holds(rows: Sequence[Row]) -> None:
    row_of, found = _row_of(rows), defaultdict(list)
    for node, *hold in Hold.objects.values_list("node", "request", "copies", "ready_at"):
        if node in row_of:
            found[row_of[node]].append((node, *hold))
    for at, holds in found.items():
        nodes, requests, copies, ready = zip(*holds, strict=True)
        end, height = None if None in ready else max(ready), len({*nodes}) / len(rows[at].nodes)
        rows[at].held = Block(end, height, sum(copies), requests[0], len({*requests}) > 1)


def add_running(rows: Sequence[Row], now: float, length: float) -> None:
    """In arrays, since there may be 100,000 containers."""
    if not (batches := list(_batches(rows))):
        return
    requests, ends, sizes, texts = zip(*batches, strict=True)
    row_of, kinds = _row_of(rows), sorted({kind for size in sizes for kind in size})
    nodes = np.fromstring(",".join(texts), dtype=np.int64, sep=",")
    lookup = np.full(max(nodes.max(), *row_of) + 1, -1)
    lookup[list(row_of)] = list(row_of.values())
    is_shown = lookup[nodes] >= 0
    batch = np.repeat(np.arange(len(texts)), [text.count(",") + 1 for text in texts])[is_shown]
    end, request = np.array(ends)[batch], np.array(requests)[batch]
    slot = np.where(np.isinf(end), _SLOTS + 1, ((end - now) / length * _SLOTS).clip(0, _SLOTS)).astype(
        np.int64
    )
    shape = len(rows), _SLOTS + 2
    cell = np.ravel_multi_index((lookup[nodes][is_shown], slot), shape)

    def each_cell(merge: np.ufunc, values: np.ndarray, initial: float) -> np.ndarray:
        merged = np.full(math.prod(shape), initial, dtype=float)
        merge.at(merged, cell, values.astype(float))
        return merged.reshape(shape)

    amounts = [each_cell(np.add, np.array([size.get(kind, 0) for size in sizes])[batch], 0) for kind in kinds]
    counts, latest = each_cell(np.add, np.ones(len(cell)), 0), each_cell(np.maximum, end, 0)
    oldest, newest = each_cell(np.minimum, request, math.inf), each_cell(np.maximum, request, 0)
    for at, row in enumerate(rows):
        offered = (sum(node.capacity.get(kind, 0) for node in row.nodes) for kind in kinds)
        parts = (
            used[at] / max(total, used[at].sum(), 1) for used, total in zip(amounts, offered, strict=True)
        )
        heights = max(parts, key=np.sum, default=counts[at] * 0)
        row.running = [
            Block(
                None if math.isinf(latest[at, n]) else float(latest[at, n]), float(heights[n]), int(counts[at, n]),
                int(oldest[at, n]), bool(oldest[at, n] != newest[at, n]),
            )
            for n in np.flatnonzero(counts[at])[::-1]
        ]  # fmt: skip


def _row_of(rows: Sequence[Row]) -> dict[int, int]:
    return {node.id: at for at, row in enumerate(rows) for node in row.nodes}


def _batches(rows: Sequence[Row]) -> Iterator[tuple[int, float, dict[str, int], str]]:
    """The request, end and size of containers that share them, with their nodes' ids as text."""
    live, ids = Container.objects.filter(ended_at=None).order_by(), list(_row_of(rows))
    live = live.filter(node__in=ids) if len(ids) <= PARAMETERS else live
    requests = Request.objects.filter(live__gt=0).order_by()
    sizes = dict(raw_rows(requests.values_list("id", Cast("resources", TextField()))))
    for request, ends_at, nodes in (
        raw_rows(live.values_list("request", "ends_at").annotate(on=Joined("node_id"))) if ids else ()
    ):
        if nodes and request in sizes and is_size(size := decoded(sizes[request])):
            yield request, seconds(ends_at) or math.inf, size, nodes
