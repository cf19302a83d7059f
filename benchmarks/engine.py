"""The workloads on Treadle's engine alone. A first round starts from a bare snapshot; churn keeps its engine."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import psutil

import scheduler
from benchmarks import workloads
from benchmarks.results import ENGINE, Result
from benchmarks.validity import check
from benchmarks.workloads import Placement, Workload, ending
from cluster.apps import OBJECTS_BETWEEN_COLLECTIONS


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
        scheduler.Container(
            pk, request.id, node_ids[node].id, tuple(range(request.size.get("gpu", 0) // 1000))
        )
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
    """Every request is old enough to hold room, which is the dearer case."""
    snapshot = snapshot_of(workload)
    now, limit = snapshot.settings.hold_wait, sum(each.count for each in workload.applications) + 1
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as in a worker
    gc.freeze()  # or the engine would pay for collecting around the benchmark's own records
    started = time.perf_counter()
    engine = scheduler.Engine(snapshot)
    plans = [engine.plan(now, limit=limit)]
    seconds = time.perf_counter() - started
    if workload.churn_rounds:
        seconds, ids = 0, count(len(snapshot.containers))
        engine.update(_carried_out(plans[0], ids))
        for number in range(1, workload.churn_rounds + 1):
            ends = _ends(workload, engine, number)
            gc.freeze()
            started = time.perf_counter()
            engine.update(ends)
            plans.append(engine.plan(now, limit=limit))
            engine.update(_carried_out(plans[-1], ids))
            seconds += time.perf_counter() - started
    gc.unfreeze()
    rounds = [[_named(workload, each.request, each.node) for each in plan.placements] for plan in plans]
    return Result(workload.name, ENGINE, check(workload, rounds), seconds)


def peak_memory(name: str, scale: float) -> tuple[int, int]:
    """Bytes that a snapshot and its round add to a fresh process, and that process's peak. Linux only."""
    before = psutil.Process().memory_info().rss
    scheduler.schedule(snapshot_of(workloads.WORKLOADS[name](scale)), 0, limit=10**9)
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return peak - before, peak


def _named(workload: Workload, request: int, node: int) -> Placement:
    return Placement(workload.applications[request].name, workload.nodes[node].name)


def _ends(workload: Workload, engine: scheduler.Engine, number: int) -> scheduler.Changes:
    """What the engine is told before a round of churn. As for YARN, choosing what ends is not timed."""
    alike = defaultdict(list)
    for container in engine.records.containers.values():
        alike[_named(workload, container.request, container.node)].append(container)
    over = [
        alike[name].pop() for name in ending([name for name, each in alike.items() for _ in each], number)
    ]
    fewer = ((engine.records.requests[key], done) for key, done in Counter(c.request for c in over).items())
    return scheduler.Changes(
        ended_containers=[container.id for container in over],
        requests=[replace(request, wanted=request.wanted - done) for request, done in fewer],
    )


def _carried_out(plan: scheduler.Plan, ids: Iterator[int]) -> scheduler.Changes:
    started = [
        scheduler.Container(next(ids), request, node, devices)
        for request, node, devices, _ in plan.placements
    ]
    return scheduler.Changes(containers=started, holds=plan.holds, starved_since=plan.starved_since)
