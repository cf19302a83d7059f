"""Free room on every node, down to each GPU device."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_

import numpy as np

from scheduler.language.nodesets import Integers, NodeSet, from_mask, members, to_mask
from scheduler.language.resources import GPU, UNIT, Amounts
from scheduler.snapshot import Node

Columns = Sequence[tuple[int, int]]
"""(column, amount) pairs: sparse, since most work names few of the types."""

FULL_LOAD = (1 << 20) - 1
_FEW_CHANGES = 24


@dataclass(slots=True, eq=False)
class Size:
    """A container's size in the ledger's terms. Equal sizes are one object."""

    named: Amounts
    amounts: Columns
    needs: Columns
    """`amounts`, and what the size asks of the node's devices."""
    device_count: int
    per_device: int
    could_fit: NodeSet
    lacking: Sequence[str]
    """Types that have no column, as no node offers them."""
    postings: Mapping[int, Sequence[tuple[int, int, memoryview]]]
    """For one container more (1) or fewer (-1): each column, the change in its use, and its free room by node."""
    checks: Sequence[tuple[memoryview, int]]
    """`needs`, each column as the free room by node."""
    fitting: NodeSet = 0
    fitting_version: int = -1
    most_on_a_node: int | None = None


@dataclass(slots=True)
class Room:
    """Some of a node's resources, with the (device, amount) slices that make up its GPU part."""

    node: int
    amounts: Columns
    slices: Columns = ()


class Ledger:
    """One matrix serves all nodes at once, and views of its rows serve one node at a time without NumPy's overhead.

    Two columns follow the resource types: the number of wholly free devices, and the most free on any one
    device. With them, fitting a GPU request is the same comparison as fitting any other.
    """

    def __init__(self, nodes: Sequence[Node], kinds: Iterable[str]) -> None:
        capacities = [node.capacity for node in nodes]
        self.kinds = sorted(set(kinds).union(*capacities))
        self.column = {kind: column for column, kind in enumerate(self.kinds)}
        self.count = len(nodes)
        self._whole, self._slice = len(self.kinds), len(self.kinds) + 1
        self.capacity: Integers = np.zeros((self._slice + 1, self.count), np.int64)
        for kind, column in self.column.items():
            self.capacity[column] = [capacity.get(kind, 0) for capacity in capacities]
        if GPU in self.column:
            self.capacity[self._whole] = self.capacity[self.column[GPU]] // UNIT
            self.capacity[self._slice] = np.minimum(self.capacity[self._whole], 1) * UNIT
        no_devices: list[int] = []  # shared, since thousands of new lists keep the garbage collector busy
        self.devices = [[UNIT] * n if n else no_devices for n in self.capacity[self._whole].tolist()]
        offered = self.capacity[: self._whole]
        types = (offered > 0).sum(axis=0)
        self._weights = FULL_LOAD / np.where(offered > 0, offered * types.astype(float), np.inf)
        self.free = self.capacity.copy()
        """By column and node."""
        self._columns, self._weight_columns = (
            [row.data for row in each] for each in (self.free, self._weights)
        )
        self._loads = np.zeros(self.count, np.int64)
        self._sizes: dict[frozenset[tuple[str, int]], Size] = {}
        self._offers: dict[tuple[int, int], NodeSet] = {}
        self._totals: dict[NodeSet, list[int]] = {}
        self._changes: list[int] = []
        """The node of each of the latest changes."""
        self._forgotten, self._loads_version = 0, -1
        self.releases = 0
        """While this stands still free room only falls, so a node that was too full stays too full."""

    @property
    def version(self) -> int:
        """How many changes there have been."""
        return self._forgotten + len(self._changes)

    def changed_since(self, version: int) -> Integers:
        """Each node once. After long, that is all of them."""
        if version < self._forgotten or self.version - version > self.count:
            return np.arange(self.count)
        return np.fromiter(set(self._changes[version - self._forgotten :]), np.int64)

    def few_changes_since(self, version: int) -> set[int] | None:
        """The nodes, if looking at each is quicker than one pass over all."""
        if version < self._forgotten or self.version - version > _FEW_CHANGES:
            return None
        return set(self._changes[version - self._forgotten :])

    def forget_old_changes(self) -> None:
        if (old := len(self._changes) - self.count) > self.count:
            del self._changes[:old]
            self._forgotten += old

    @cached_property
    def _least(self) -> list[Size]:
        """The smallest amount of each type."""
        return [self.size({kind: 1}) for kind in self.kinds]

    def size(self, named: Amounts) -> Size:
        key = frozenset(named.items())
        if key not in self._sizes:
            amounts = [
                (self.column[kind], amount) for kind, amount in sorted(key) if amount and kind in self.column
            ]
            lacking = [kind for kind, amount in sorted(key) if amount and kind not in self.column]
            gpu = named.get(GPU, 0)
            device_count, per_device = -(-gpu // UNIT), min(gpu, UNIT)
            on_devices = [(self._whole, device_count) if gpu >= UNIT else (self._slice, gpu)] if gpu else []
            needs = amounts + on_devices
            could_fit = 0 if lacking else reduce(and_, map(self._offering, needs), (1 << self.count) - 1)
            postings = {n: [(c, amount * n, self._columns[c]) for c, amount in amounts] for n in (1, -1)}
            checks = [(self._columns[c], amount) for c, amount in needs]
            self._sizes[key] = Size(
                named, amounts, needs, device_count, per_device, could_fit, lacking, postings, checks
            )
        return self._sizes[key]

    def named(self, amounts: Iterable[tuple[int, int]]) -> dict[str, int]:
        return {self.kinds[column]: amount for column, amount in amounts if amount}

    def kind_of(self, column: int) -> str:
        return self.kinds[column] if column < self._whole else GPU

    def total(self, nodes: NodeSet) -> list[int]:
        if nodes not in self._totals:
            self._totals[nodes] = (self.capacity[: self._whole] @ to_mask(nodes, self.count)).tolist()
        return self._totals[nodes]

    def free_on(self, node: int) -> list[int]:
        """By column."""
        return [free[node] for free in self._columns]

    def fits(self, node: int, size: Size) -> bool:
        for free, amount in size.checks:  # noqa: SIM110  (all() over a generator triples the cost of this hot check)
            if free[node] < amount:
                return False
        return True

    def with_any(self, size: Size) -> NodeSet:
        """The nodes that have some free of any type that the size names."""
        nodes = 0
        for column, _ in size.amounts:
            nodes |= self.fitting(self._least[column])
        return nodes

    def fitting(self, size: Size) -> NodeSet:
        if size.fitting_version != self.version and not size.lacking:
            if (changed := self.few_changes_since(size.fitting_version)) is None:
                size.fitting = self._covering(self.free, size.needs) if self._has_devices(size) else 0
            else:
                for node in changed:
                    if self.fits(node, size) != size.fitting >> node & 1:
                        size.fitting ^= 1 << node
            size.fitting_version = self.version
        return size.fitting

    def most_on_a_node(self, size: Size) -> int:
        if size.most_on_a_node is None:
            size.most_on_a_node = int(self.slots(size, size.could_fit, empty=True).max(initial=0))
        return size.most_on_a_node

    def count_slots(self, size: Size, nodes: NodeSet, *, empty: bool = False) -> int:
        """Of nodes that each have room for one at least."""
        if self.most_on_a_node(size) == 1:
            return nodes.bit_count()
        return int(self.slots(size, nodes, empty=empty).sum())

    def slots(self, size: Size, nodes: NodeSet, *, empty: bool = False) -> Integers:
        """How many such containers each of `nodes` has room for: now, or if it were empty."""
        if size.lacking:
            return np.zeros(self.count, np.int64)
        room = self.capacity if empty else self.free
        slots: Integers = np.min([room[c] // amount for c, amount in size.needs if c != self._slice], axis=0)
        if 0 < size.per_device < UNIT:
            sliced = room[self._whole] * (UNIT // size.per_device)
            if not empty:
                for node in members(nodes & self.fitting(size)):
                    sliced[node] = sum(max(free, 0) // size.per_device for free in self.devices[node])
            slots = np.minimum(slots, sliced)
        return np.maximum(slots, 0) * to_mask(nodes, self.count)

    def load(self, node: int) -> int:
        """The mean used fraction of the types that the node offers, from 0 to FULL_LOAD."""
        unused = sum(
            [free[node] * w[node] for free, w in zip(self._columns, self._weight_columns, strict=False)]
        )
        return FULL_LOAD - round(unused) if unused > 0 else FULL_LOAD

    def loads(self) -> Integers:
        if self._loads_version != self.version:
            # Picking out a node costs as much as working through dozens.
            is_few = (self.version - self._loads_version) * 32 < self.count
            nodes = self.changed_since(self._loads_version) if is_few else slice(None)
            unused = (self.free[: self._whole, nodes] * self._weights[:, nodes]).sum(axis=0)
            self._loads[nodes], self._loads_version = FULL_LOAD - np.rint(np.maximum(unused, 0)), self.version
        return self._loads

    def tightest_devices(self, node: int, size: Size) -> tuple[int, ...]:
        """The fullest devices that still fit, which leaves whole ones whole."""
        usable = sorted(
            (free, index) for index, free in enumerate(self.devices[node]) if free >= size.per_device
        )
        return tuple(index for _, index in usable[: size.device_count])

    def emptiest_devices(self, node: int) -> list[int]:
        devices = self.devices[node]
        return sorted(range(len(devices)), key=lambda index: -devices[index])

    def take(
        self, node: int, size: Size, devices: Sequence[int], times: int = 1, tills: Sequence[list[int]] = ()
    ) -> None:
        """One container's room, which is added to each of `tills`. A `times` of -1 gives it back."""
        for column, amount, free in size.postings[times]:
            free[node] -= amount
            for used in tills:
                used[column] += amount
        if devices:
            self._take_slices(node, [(device, size.per_device * times) for device in devices])
        self._changes.append(node)
        if times < 0:
            self.releases += 1

    def give_back(self, nodes: list[int], sizes: Iterable[Size], devices: Iterable[Sequence[int]]) -> None:
        """As `take` with `times` of -1, for many containers."""
        for node, size, slices in zip(nodes, sizes, devices, strict=True):
            for _, amount, free in size.postings[1]:
                free[node] += amount
            if slices:
                self._take_slices(node, [(device, -size.per_device) for device in slices])
        self._changes += nodes
        self.releases += len(nodes)

    def take_all(self, used: Integers, slices: Sequence[tuple[int, int, int]]) -> None:
        """The containers that already run, before anything else: their use by column and node, and each slice."""
        self._forgotten += 1
        self.free[: self._whole] -= used
        for node, device, amount in slices:
            if device < len(self.devices[node]):
                self.devices[node][device] -= amount
        for node in {node for node, _, _ in slices}:
            self._summarise_devices(node)

    def room_toward(
        self, node: int, size: Size, copies: int, later: tuple[list[int], list[int]] | None = None
    ) -> Room:
        """What must be kept of the room that is free now, for `copies` containers to fit.

        `later` is what will be free by then, in all and on each device. Without it, nothing is counted on.
        """
        free, devices = self.free_on(node), self.devices[node]
        free_later, devices_later = later or (free, devices)
        slices, wanted = [], size.device_count * copies
        nearest = sorted(range(len(devices)), key=lambda d: (-devices_later[d], devices[d])) if wanted else ()
        for device in nearest:
            here = min(wanted, (devices_later[device] if later else UNIT) // size.per_device)
            coming = devices_later[device] - devices[device]
            slices.append((device, max(0, min(devices[device], here * size.per_device - coming))))
            wanted -= here
        amounts = []
        for column, amount in size.amounts:
            lacking = amount * copies - (free_later[column] - free[column])
            if slices and column == self.column[GPU]:
                lacking = sum(amount for _, amount in slices)
            if (kept := min(free[column], lacking)) > 0:
                amounts.append((column, kept))
        return Room(node, amounts, slices)

    def withhold(self, room: Room, times: int = 1) -> None:
        """Negative `times` gives back."""
        for column, amount in room.amounts:
            self._columns[column][room.node] -= amount * times
        if room.slices:
            self._take_slices(room.node, [(device, amount * times) for device, amount in room.slices])
        self._changes.append(room.node)
        if times < 0:
            self.releases += 1

    def _take_slices(self, node: int, slices: Columns) -> None:
        devices = self.devices[node]
        for device, amount in slices:
            if device < len(devices):  # the node may have been shrunk under a running container
                devices[device] -= amount
        self._summarise_devices(node)

    def _summarise_devices(self, node: int) -> None:
        if devices := self.devices[node]:
            self._columns[self._whole][node], self._columns[self._slice][node] = (
                devices.count(UNIT),
                max(devices),
            )

    def _has_devices(self, size: Size) -> bool:
        """A quick test, as thousands of sizes may wait while every GPU is taken."""
        return not size.device_count or self.free[size.needs[-1][0]].max(initial=0) >= size.needs[-1][1]

    def _offering(self, need: tuple[int, int]) -> NodeSet:
        """Thousands of sizes are made of a few amounts."""
        if need not in self._offers:
            self._offers[need] = self._covering(self.capacity, [need])
        return self._offers[need]

    def _covering(self, room: Integers, needs: Columns) -> NodeSet:
        masks = [room[column] >= amount for column, amount in needs]
        return from_mask(reduce(and_, masks)) if masks else (1 << self.count) - 1
