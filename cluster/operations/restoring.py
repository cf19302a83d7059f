"""Putting the `running` containers of a document back where they were."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

from cluster.models import Container, Node, Request
from cluster.operations.change import Change
from cluster.operations.containers import live_on
from cluster.operations.lookup import nodes_named
from cluster.operations.specs import RunningSpec
from cluster.queries.reading import having
from scheduler.errors import InputError, at
from scheduler.resources import GPU, UNIT


def restore(change: Change, running: Sequence[tuple[Request, RunningSpec]]) -> None:
    """They are taken as facts: one that breaks a rule or overfills its node shows as a violation."""
    with at("running"):
        nodes = {node.name: node for node in nodes_named(spec.node for _, spec in running)}
    given = [spec.id for _, spec in running if spec.id]
    taken = set(having(Container.objects.values_list("id", flat=True), "id", given))
    cluster = change.cluster
    cluster.last_container_id = max([cluster.last_container_id, *given])
    booked = _booked([nodes[spec.node] for request, spec in running if GPU in request.resources])
    containers = []
    for request, spec in sorted(running, key=lambda each: not each[1].devices):
        node, started_at = nodes[spec.node], spec.started_at or change.now
        with at(f"{request}: running on {node.name}"):
            if node.state == Node.State.LOST:
                raise InputError("the node is lost")
            devices = _devices(request, spec, node, booked[node.id])
        if not (pk := spec.id) or pk in taken:
            pk = cluster.last_container_id = cluster.last_container_id + 1
        taken.add(pk)
        containers.append(
            Container(
                id=pk,
                request=request,
                node=node,
                state=Container.State.RUNNING,
                gpus=",".join(map(str, devices)),
                locality="host"
                if node.name in request.hosts
                else "rack"
                if node.rack in request.racks
                else "anywhere",
                started_at=started_at,
                ends_at=None
                if request.duration is None
                else started_at + timedelta(seconds=request.duration),
                removed_node="",
                ends_as="",
                reason="",
            )
        )
    Container.objects.bulk_create(containers, batch_size=1000)


def _booked(nodes: list[Node]) -> defaultdict[int, Counter[int]]:
    containers = live_on(nodes)
    sizes = dict(
        having(Request.objects.values_list("id", "resources"), "id", (c.request_id for c in containers))
    )
    booked: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for container in containers:
        for device in container.devices.get(GPU, ()):
            booked[container.node_id or 0][device] += min(sizes[container.request_id][GPU], UNIT)
    return booked


def _devices(request: Request, spec: RunningSpec, node: Node, booked: Counter[int]) -> list[int]:
    """Those given, or else the first with room."""
    amount = request.resources.get(GPU, 0)
    count, each = -(-amount // UNIT), min(amount, UNIT)
    by_room = sorted(
        range(node.capacity.get(GPU, 0) // UNIT), key=lambda device: booked[device] + each > UNIT
    )
    devices = spec.devices.get("gpu", by_room[:count])
    if len(set(devices)) != count or len(devices) != count:
        raise InputError(f"the request needs {count} different gpu devices, and the container has {devices}")
    booked.update(dict.fromkeys(devices, each))
    return devices
