"""The workloads on Treadle's engine alone. A timed round starts from a bare snapshot, as a real one does."""

import gc
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import scheduler
from benchmarks import workloads
from benchmarks.results import ENGINE, Result
from benchmarks.validity import check
from benchmarks.workloads import Placement, Workload, ending
from scheduler import ContainerTable


def amounts(size: workloads.Size) -> dict[str, int]:
    return scheduler.parse_amounts(size._asdict())


def snapshot_of(workload: Workload) -> scheduler.Snapshot:
    """Ids are positions in the workload."""
    nodes = [
        scheduler.Node(
            id=index, name=node.name, rack=node.rack, capacity=amounts(node.size), labels=node.labels
        )
        for index, node in enumerate(workload.nodes)
    ]
    queues = [scheduler.Queue(path=f"root.{queue.name}", weight=queue.weight) for queue in workload.queues]
    applications = [
        scheduler.Application(id=index, name=application.name, queue=f"root.{application.queue}")
        for index, application in enumerate(workload.applications)
    ]
    requests = [
        scheduler.Request(
            id=index,
            application=index,
            wanted=application.count,
            size=amounts(application.size),
            label_expression=application.label_expression,
            tags=["own"] if application.anti_affinity else [],
            constraint="NOTIN,NODE,own" if application.anti_affinity else "",
        )
        for index, application in enumerate(workload.applications)
    ]
    node_ids = {node.name: node for node in nodes}
    request_ids = {
        application.name: request for application, request in zip(applications, requests, strict=True)
    }
    containers = [
        scheduler.Container(pk, request.id, node_ids[node].id, range(request.size.get("gpu", 0) // 1000))
        for pk, (name, node) in enumerate(workload.running)
        for request in [request_ids[name]]
    ]
    return scheduler.Snapshot(
        nodes=nodes,
        queues=[scheduler.Queue(path="root"), *queues],
        applications=applications,
        requests=requests,
        containers=containers,
    )


def run_engine(workload: Workload) -> Result:
    """Every request is old enough to hold room, which is the dearer case. Under churn, releasing is timed too."""
    snapshot, seconds, rounds = snapshot_of(workload), 0.0, []
    now, limit = snapshot.settings.hold_wait, sum(each.count for each in workload.applications) + 1
    for number in range(1 + workload.churn_rounds):
        over = _ending(workload, snapshot, number) if number else []
        gc.freeze()  # or the engine would pay for collecting around the benchmark's own records
        started = time.perf_counter()
        snapshot = _released(snapshot, over) if over else snapshot
        plan = scheduler.schedule(snapshot, now, limit=limit)
        snapshot = _committed(snapshot, plan) if workload.churn_rounds else snapshot
        if number or not workload.churn_rounds:
            seconds += time.perf_counter() - started
        rounds.append([_named(workload, placement.request, placement.node) for placement in plan.placements])
    gc.unfreeze()
    return Result(workload.name, ENGINE, check(workload, rounds), seconds)


def peak_memory(name: str, scale: float) -> tuple[int, int]:
    """Bytes that a snapshot and its round add to a fresh process, and that process's peak. Linux only."""
    before = psutil.Process().memory_info().rss
    scheduler.schedule(snapshot_of(workloads.WORKLOADS[name](scale)), 0, limit=10**9)
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return peak - before, peak


def _named(workload: Workload, request: int, node: int) -> Placement:
    return Placement(workload.applications[request].name, workload.nodes[node].name)


def _ending(workload: Workload, snapshot: scheduler.Snapshot, number: int) -> list[int]:
    """Positions among the snapshot's containers."""
    positions = defaultdict(list)
    for position, container in enumerate(snapshot.containers):
        positions[_named(workload, container.request, container.node)].append(position)
    live = [name for name, alike in positions.items() for _ in alike]
    return [positions[name].pop() for name in ending(live, number)]


def _released(snapshot: scheduler.Snapshot, over: list[int]) -> scheduler.Snapshot:
    table, requests = ContainerTable.of(snapshot.containers), list(snapshot.requests)
    for request, count in Counter(table.requests[over].tolist()).items():
        requests[request] = replace(requests[request], wanted=requests[request].wanted - count)
    ids, owners, nodes = (np.delete(column, over) for column in (table.ids, table.requests, table.nodes))
    return replace(snapshot, requests=requests, containers=ContainerTable(ids, owners, nodes, table.notable))


def _committed(snapshot: scheduler.Snapshot, plan: scheduler.Plan) -> scheduler.Snapshot:
    """Churn's containers take no devices."""
    table, placed = ContainerTable.of(snapshot.containers), plan.placements
    ids = np.append(table.ids, table.ids.max(initial=0) + 1 + np.arange(len(placed)))
    requests = np.append(table.requests, [placement.request for placement in placed])
    nodes = np.append(table.nodes, [placement.node for placement in placed])
    return replace(snapshot, containers=ContainerTable(ids, requests, nodes, table.notable), holds=plan.holds)
