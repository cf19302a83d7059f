"""The workloads on Treadle's engine alone. A timed round starts from a bare snapshot, as a real one does."""

import time
from collections import Counter
from dataclasses import replace
from itertools import count

import scheduler
from benchmarks import workloads
from benchmarks.results import Result
from benchmarks.validity import check
from benchmarks.workloads import Placement, Workload, ending

SYSTEM = "treadle-engine"


def amounts(size: workloads.Size) -> dict[str, int]:
    return scheduler.parse_amounts(size._asdict())


def snapshot_of(workload: Workload) -> scheduler.Snapshot:
    """Ids are positions in the workload. What already runs is placed by a first, untimed round."""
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
    """Every request is old enough to hold room, which is the dearer case."""
    snapshot, ids = snapshot_of(workload), count(len(workload.running))
    now, seconds, rounds = snapshot.settings.hold_wait, 0.0, []
    for number in range(1 + workload.churn_rounds):
        if number:
            snapshot = _after_endings(workload, snapshot, number)
        started = time.perf_counter()
        plan = scheduler.schedule(snapshot, now, limit=sum(each.count for each in workload.applications) + 1)
        if number or not workload.churn_rounds:
            seconds += time.perf_counter() - started
        rounds.append([_named(workload, placement.request, placement.node) for placement in plan.placements])
        if workload.churn_rounds:
            placed = (scheduler.Container(next(ids), *placement[:3]) for placement in plan.placements)
            snapshot = replace(snapshot, containers=[*snapshot.containers, *placed], holds=plan.holds)
    return Result(workload.name, SYSTEM, check(workload, rounds), seconds)


def _named(workload: Workload, request: int, node: int) -> Placement:
    return Placement(workload.applications[request].name, workload.nodes[node].name)


def _after_endings(workload: Workload, snapshot: scheduler.Snapshot, number: int) -> scheduler.Snapshot:
    names = [_named(workload, container.request, container.node) for container in snapshot.containers]
    over, ended, kept = Counter(ending(names, number)), Counter[int](), []
    for name, container in zip(names, snapshot.containers, strict=True):
        if over[name]:
            over[name] -= 1
            ended[container.request] += 1
        else:
            kept.append(container)
    requests = [replace(request, wanted=request.wanted - ended[request.id]) for request in snapshot.requests]
    return replace(snapshot, requests=requests, containers=kept)
