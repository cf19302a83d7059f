"""Putting the `running` containers of a document back where they were."""

from collections.abc import Sequence
from datetime import timedelta

from cluster.models import Container, Node, Request
from cluster.operations.change import Change
from cluster.operations.lookup import nodes_named
from cluster.operations.ownership import refuse_for_kubernetes
from cluster.queries.engine.feed import read_whole
from cluster.schema.work import RequestSpec, RunningSpec
from cluster.storage.reading import having
from scheduler import Adoption
from scheduler.language.errors import InputError, at
from scheduler.life import indexes
from scheduler.life.ends import finished_below


def take_progress(request: Request, spec: RequestSpec) -> list[RunningSpec]:
    """Returns the running containers, each with an index. Where none is given, the lowest are taken."""
    request.live, request.finished = len(spec.running), spec.finished
    request.command = request.command or None
    request.failures, request.kills = spec.failures, spec.killed
    request.given_up = max(spec.failures - spec.retries, 0) if spec.given_up is None else spec.given_up
    request.gang_fate = "restart" if spec.restarting and spec.gang and spec.running else ""
    if request.live + request.finished > request.count:
        raise InputError(
            f"{request.live} running and {request.finished} finished is above the count of {request.count}"
        )
    numbered = indexes.runs_of(each.index for each in spec.running if each.index is not None)
    if spec.finished_indexes is None:
        done = indexes.lowest_free(numbered, spec.finished)
    else:
        done = indexes.joined((first, last + 1) for first, last in spec.finished_indexes)
    counted = finished_below(request.count, done, []) if request.command else indexes.size(done)
    if counted != spec.finished:
        raise InputError(f"these are {counted}, but {spec.finished} have finished", "finished_indexes")
    taken = indexes.joined(numbered, done)
    free = indexes.lowest_free(taken, sum(each.index is None for each in spec.running))
    request.taken = indexes.joined(taken, free)
    if indexes.size(request.taken) != request.live + indexes.size(done):
        raise InputError("an index is given twice, or is both running and finished", "running")
    spare = iter(indexes.each_of(free))
    return [
        each.model_copy(update={"index": next(spare)}) if each.index is None else each
        for each in spec.running
    ]


def restore(change: Change, running: Sequence[tuple[Request, RunningSpec]]) -> None:
    with at("running"):
        nodes = {node.name: node for node in nodes_named(spec.node for _, spec in running)}
    given = [spec.id for _, spec in running if spec.id]
    taken = set(having(Container.objects.values_list("id", flat=True), "id", given))
    cluster = change.cluster
    cluster.last_container_id = max([cluster.last_container_id, *given])
    snapshot = read_whole().given_to(None).snapshot()
    adoption, asked = Adoption(snapshot), {each.id: each for each in snapshot.requests}
    containers = []
    for request, spec in sorted(running, key=lambda each: not each[1].devices):  # named devices first
        node, started_at = nodes[spec.node], spec.started_at or change.now
        with at(f"{request}: running on {node.name}"):
            refuse_for_kubernetes(node)
            if node.state == Node.State.LOST and not request.command:
                raise InputError("the node is lost")
            placement = adoption.adopt(asked[request.id], node.id, spec.devices.get("gpu"))
        if not (pk := spec.id) or pk in taken:
            pk = cluster.last_container_id = cluster.last_container_id + 1
        taken.add(pk)
        ends_at = None if request.duration is None else started_at + timedelta(seconds=request.duration)
        containers.append(
            Container(
                id=pk,
                request=request,
                node=node,
                index=spec.index,
                state=Container.State.STOPPING if request.gang_fate else Container.State.RUNNING,
                gpus=",".join(map(str, placement.devices)),
                locality=placement.locality,
                started_at=started_at,
                ends_at=ends_at,
                removed_node="",
                former_queue="",
                ends_as=Container.State.LOST if request.gang_fate else "",
                reason="Its gang is restarting." if request.gang_fate else "",
            )
        )
    change.create(containers)
