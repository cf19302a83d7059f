"""Seeded workloads, as plain data that knows nothing of any scheduler.

A scale of 1 is 5,000 nodes, 100 queues and 100,000 containers. Amounts are whole cores, GiB and
devices, so that no system gains or loses by rounding.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

GIB = 1024
SEED = 1
NODES = 5_000
QUEUES = 100
CONTAINERS_PER_NODE = 20
NODES_PER_RACK = 40


class Size(NamedTuple):
    cpu: int  # cores
    memory: int  # MiB
    gpu: int = 0


class Placement(NamedTuple):
    """One container."""

    application: str
    node: str


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    rack: str
    size: Size
    labels: tuple[str, ...] = ()  # flags, or key=value; none is exclusive


@dataclass(frozen=True, slots=True)
class Queue:
    """A leaf directly under root."""

    name: str
    weight: int


@dataclass(frozen=True, slots=True)
class Clause:
    """A node must carry one of these labels or, if negated, none of them."""

    labels: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        text = " || ".join(self.labels)
        if len(self.labels) > 1 or (self.negated and "=" in text):
            text = f"({text})"
        return f"!{text}" if self.negated else text


@dataclass(frozen=True, slots=True)
class Application:
    name: str
    queue: str
    count: int  # in total: a container that ends is not asked for again
    size: Size
    clauses: tuple[Clause, ...] = ()  # all must hold
    anti_affinity: bool = False  # at most one of its own containers on a node

    @property
    def label_expression(self) -> str:
        """The clauses in Treadle's syntax; empty for any node."""
        return " && ".join(map(str, self.clauses))


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    nodes: tuple[Node, ...]
    queues: tuple[Queue, ...]
    applications: tuple[Application, ...]
    running: tuple[Placement, ...] = ()  # there before the start, and part of their applications' counts
    # If above 0, the system first fills the cluster untimed. Each of these timed rounds then releases
    # the containers that `ending` names and fills the room again.
    churn_rounds: int = 0
    expected: int | None = None  # what the timed rounds must place; None where it depends on packing


def ending(live: Iterable[Placement], round_number: int) -> list[Placement]:
    """The 1% that ends before a churn round, counted from 1: every hundredth by node, then application."""
    return sorted(live, key=lambda p: (p.node, p.application))[round_number % 100 :: 100]


# Some lean on cpu and some on memory, so that queues differ in dominant resource. They ask for about 60%
# of each, and under 80% even if each is charged its larger side, so any greedy packing places them all.
_SIZES = tuple(Size(cpu, gib * GIB) for cpu, gib in ((1, 2), (2, 16), (2, 4), (1, 8), (4, 8), (2, 8)))


def _nodes(scale: float, cores: Sequence[int] = (32, 64, 96)) -> tuple[Node, ...]:
    sizes = [Size(cpu, 4 * cpu * GIB) for cpu in cores]
    return tuple(
        Node(f"n{i:06}", f"/r{i // NODES_PER_RACK:04}", sizes[i % len(sizes)])
        for i in range(max(30, round(NODES * scale)))
    )


def _queues(nodes: Sequence[Node], random: Random) -> tuple[Queue, ...]:
    return tuple(Queue(f"q{i:03}", random.randint(1, 4)) for i in range(min(QUEUES, len(nodes) // 5)))


def _applications(
    sizes: Sequence[Size], count: int, queues: Sequence[Queue], random: Random, prefix: str = "a"
) -> tuple[Application, ...]:
    """One application for each size, dealt evenly among the queues."""
    homes = [queues[i % len(queues)].name for i in range(len(sizes))]
    random.shuffle(homes)
    return tuple(Application(f"{prefix}{i:06}", homes[i], count, size) for i, size in enumerate(sizes))


def plain(scale: float = 1) -> Workload:
    """Applications of 100 containers, in six sizes, on an empty cluster. Everything fits."""
    random = Random(SEED)
    nodes = _nodes(scale)
    queues = _queues(nodes, random)
    count = min(100, len(nodes) // 10)  # few enough to find a node each under anti-affinity
    sizes = [_SIZES[i % len(_SIZES)] for i in range(len(nodes) * CONTAINERS_PER_NODE // count)]
    applications = _applications(sizes, count, queues, random)
    return Workload("plain", nodes, queues, applications, expected=count * len(applications))


def plain_10x(scale: float = 1) -> Workload:
    """Ten times the nodes and containers of `plain`."""
    return replace(plain(10 * scale), name="plain-10x")


def labels(scale: float = 1) -> Workload:
    """`plain` in 20 pools. A node has one label and an application names one, which is YARN's limit."""
    base = plain(scale)
    pools = min(20, len(base.nodes) // 15)
    # Dealt in runs of three nodes and six applications, so that each pool has every size of both.
    nodes = tuple(replace(n, labels=(f"pool{i // 3 % pools}",)) for i, n in enumerate(base.nodes))
    applications = tuple(
        replace(a, clauses=(Clause((f"pool{i // len(_SIZES) % pools}",)),))
        for i, a in enumerate(base.applications)
    )
    return replace(base, name="labels", nodes=nodes, applications=applications)


def anti_affinity(scale: float = 1) -> Workload:
    """`plain`, with no two containers of an application on one node."""
    base = plain(scale)
    applications = tuple(replace(a, anti_affinity=True) for a in base.applications)
    return replace(base, name="anti-affinity", applications=applications)


def many_shapes(scale: float = 1) -> Workload:
    """2,000 applications, no two alike in size and expression, on nodes with several labels and some GPUs."""
    random = Random(SEED)
    flags = [f"f{i:02}" for i in range(16)]
    zones = [f"zone=z{i}" for i in range(8)]
    nodes = tuple(
        replace(
            node,
            size=node.size._replace(gpu=8 if i % 5 == 0 else 0),
            labels=(zones[i % len(zones)], *sorted(random.sample(flags, 8))),
        )
        for i, node in enumerate(_nodes(scale))
    )
    count = min(50, len(nodes) // 10)
    shapes: dict[tuple[Size, tuple[Clause, ...]], None] = {}  # a set that keeps its order
    while len(shapes) < len(nodes) * CONTAINERS_PER_NODE // count:
        size = Size(random.randint(1, 3), random.randint(1, 14) * GIB, int(random.random() < 0.04))
        first, second, avoided = random.sample(flags, 3)
        clauses = (
            Clause(tuple(sorted(random.sample(zones, random.randint(2, 4))))),
            Clause(tuple(sorted((first, second)))),
            Clause((avoided,), negated=True),
        )
        shapes[size, clauses[: random.randint(1, 3)]] = None
    queues = _queues(nodes, random)
    unlabelled = _applications([size for size, _ in shapes], count, queues, random)
    applications = tuple(replace(a, clauses=c) for a, (_, c) in zip(unlabelled, shapes, strict=True))
    return Workload("many-shapes", nodes, queues, applications)


def churn(scale: float = 1) -> Workload:
    """A full cluster with half as much again waiting, in which 1% ends before each of 20 rounds."""
    random = Random(SEED)
    rounds, cpu = 20, 2
    nodes = _nodes(scale, cores=(40, 24, 56))
    queues = _queues(nodes, random)
    # Cores run out first and every container takes two, so all systems hold and free the same number.
    slots = sum(node.size.cpu // cpu for node in nodes)
    count = min(150, len(nodes) // 5)
    sizes = [Size(cpu, (2, 4, 8)[i % 3] * GIB) for i in range(slots * 3 // 2 // count)]
    expected = sum(len(range(number % 100, slots, 100)) for number in range(1, rounds + 1))
    applications = _applications(sizes, count, queues, random)
    return Workload("churn", nodes, queues, applications, churn_rounds=rounds, expected=expected)


def blocked(scale: float = 1) -> Workload:
    """`plain`, submitted behind 10,000 requests that cannot start.

    Half want GPUs that are all in use, a quarter are too large for any node, and a quarter have an
    expression that no node meets.
    """
    random = Random(SEED)
    base = plain(scale)
    whole = Size(64, 256 * GIB, 8)
    gpu_nodes = tuple(Node(f"g{i:06}", "/gpu", whole, ("gpu_node",)) for i in range(len(base.nodes) // 25))
    resident = Application("resident", base.queues[0].name, len(gpu_nodes), whole)
    sizes = [
        Size(random.randint(1, 8), random.randint(1, 32) * GIB, random.randint(1, 8) if i % 2 else 0)
        for i in range(2 * len(base.nodes))
    ]
    stuck = list(_applications(sizes, 1, base.queues, random, prefix="b"))
    nowhere = (Clause(("gpu_node",)), Clause(("gpu_node",), negated=True))
    stuck[0::4] = [replace(a, size=a.size._replace(cpu=a.size.cpu + 128)) for a in stuck[0::4]]
    stuck[2::4] = [replace(a, clauses=nowhere) for a in stuck[2::4]]
    return replace(
        base,
        name="blocked",
        nodes=base.nodes + gpu_nodes,
        applications=(resident, *stuck, *base.applications),
        running=tuple(Placement(resident.name, node.name) for node in gpu_nodes),
    )


WORKLOADS: dict[str, Callable[[float], Workload]] = {
    "plain": plain,
    "labels": labels,
    "anti-affinity": anti_affinity,
    "many-shapes": many_shapes,
    "churn": churn,
    "blocked": blocked,
    "plain-10x": plain_10x,
}
