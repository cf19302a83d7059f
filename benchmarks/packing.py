"""The Alibaba 2023 GPU trace: how fast it places, and how much of the GPU capacity each policy allocates."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import scheduler
from benchmarks.results import ENGINE, Result
from benchmarks.validity import InvalidResultError
from cluster.formats import read_path

DEMAND = 1.3
SEEDS = 10


def read_nodes(path: Path) -> list[scheduler.Node]:
    specs = read_path(path).document.nodes
    return [
        scheduler.Node(id=index, name=spec.name, capacity=spec.resources, labels=spec.labels)
        for index, spec in enumerate(specs)
    ]


def read_tasks(path: Path) -> list[scheduler.Request]:
    return [
        scheduler.Request(
            id=0, application=0, size=request.resources, label_expression=request.label_expression
        )
        for application in read_path(path).document.applications
        for request in application.requests
    ]


def arriving(
    nodes: Sequence[scheduler.Node], tasks: Sequence[scheduler.Request], policy: str
) -> scheduler.Snapshot:
    """One first-in, first-out queue, so that each task is tried once, in order, and nothing is held for it."""
    return scheduler.Snapshot(
        settings=scheduler.Settings(placement=policy),
        nodes=nodes,
        queues=[scheduler.Queue(path="root"), scheduler.Queue(path="root.all", policy="fifo")],
        applications=[scheduler.Application(id=i, name=str(i), queue="root.all") for i in range(len(tasks))],
        requests=[replace(task, id=i, application=i) for i, task in enumerate(tasks)],
    )


def checked_plan(snapshot: scheduler.Snapshot) -> tuple[scheduler.Plan, float]:
    started = time.perf_counter()
    plan = scheduler.schedule(snapshot, now=0)
    seconds = time.perf_counter() - started
    containers = [scheduler.Container(pk, *placement[:3]) for pk, placement in enumerate(plan.placements)]
    after = replace(snapshot, containers=containers)
    if faults := [*scheduler.breaches(after), *scheduler.Outlook(after, 0).violations()]:
        raise InvalidResultError(f"trace: {faults[:3]}")
    return plan, seconds


def run_trace(folder: Path, runs: int) -> list[Result]:
    nodes = read_nodes(folder / "openb_node_list_all_node.csv")
    snapshot = arriving(nodes, read_tasks(folder / "openb_pod_list_gpuspec33.csv"), "pack")
    plans = (checked_plan(snapshot) for _ in range(runs))
    return [Result("trace", ENGINE, len(plan.placements), seconds) for plan, seconds in plans]


def allocated(
    nodes: Sequence[scheduler.Node], tasks: Sequence[scheduler.Request], policy: str, seed: int
) -> float:
    """The method of Weng et al.: add random copies of tasks up to 130% of GPU capacity, shuffle, and place."""
    chance, capacity = random.Random(seed), sum(node.capacity.get("gpu", 0) for node in nodes)
    arrivals, demand = list(tasks), sum(task.size.get("gpu", 0) for task in tasks)
    while (demand := demand + (copy := chance.choice(tasks)).size.get("gpu", 0)) <= DEMAND * capacity:
        arrivals.append(copy)
    chance.shuffle(arrivals)
    plan, _ = checked_plan(arriving(nodes, arrivals, policy))
    placed = Counter(placement.request for placement in plan.placements)
    return sum(arrivals[request].size.get("gpu", 0) * count for request, count in placed.items()) / capacity


def run_packing(folder: Path, seeds: int = SEEDS) -> dict[tuple[str, str], list[float]]:
    """By task list and policy, the fraction allocated for each seed."""
    nodes = read_nodes(folder / "openb_node_list_gpu_node.csv")
    lists = {name: read_tasks(folder / f"openb_pod_list_{name}.csv") for name in ("default", "gpuspec33")}
    return {
        (name, policy): [allocated(nodes, tasks, policy, seed) for seed in range(seeds)]
        for name, tasks in lists.items()
        for policy in ("pack", "gpu_pack")
    }
