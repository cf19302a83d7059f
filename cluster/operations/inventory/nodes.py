"""Adding, editing, draining and removing nodes."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from cluster.models import Agent, Container, Node
from cluster.operations.change import Change
from cluster.operations.inventory.node_labels import Labelling
from cluster.operations.lookup import nodes_named
from cluster.operations.ownership import refuse_for_kubernetes
from cluster.operations.work.containers import end, live_on
from cluster.queries.agents import presence
from cluster.queries.entries import node_entry
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.base import parse
from cluster.schema.inventory import NodeSpec
from cluster.storage import rows
from cluster.storage.reading import chunks, having
from scheduler.language.errors import InputError, at
from scheduler.language.limits import MAX_NODES, MAX_RESOURCE_TYPES, MAX_SECONDS

NODE_LOST = "Its node was lost."


def apply_nodes(change: Change, specs: Sequence[NodeSpec]) -> None:
    """Create or edit. The containers of a node that becomes `lost` are asked for again."""
    change.require("operate", "change nodes")
    write_nodes(change, specs)


def write_nodes(change: Change, specs: Sequence[NodeSpec], *, gives_up: bool = True) -> list[Node]:
    """For operations that have checked permission. Unless it `gives_up`, a lost node's containers are the caller's."""
    nodes = {node.name: node for node in having(Node.objects.all(), "name", (spec.name for spec in specs))}
    carried = labels_by_node([node.id for node in nodes.values()])
    labelling = Labelling(change, carried)
    created: list[Node] = []
    updated: list[Node] = []
    lost = []
    for spec in specs:
        node = nodes.setdefault(spec.name, Node())
        before = node_entry(node, carried[node.id]) if node.id else None
        if node.is_kubernetes and _edits_more_than_labels(node, spec):
            refuse_for_kubernetes(node)
        if spec.state == "lost" != node.state and node.id:
            lost.append(node)
        if "launcher" in spec.model_fields_set and (spec.launcher or "") != node.launcher:
            with at(f"node {spec.name}: launcher"):
                _set_launcher(node, spec.launcher or "")
        rows.assign(node, spec.given("launcher", "resources", "labels", "inherited_labels", "only"))
        node.capacity = spec.capacity(node.capacity)
        if node.state != Node.State.DRAINING:
            if spec.drain_deadline:
                raise InputError("only a draining node has a drain_deadline", f"node {node.name}")
            node.drain_deadline = None
        keeps_labels = node.id and "labels" not in spec.model_fields_set | spec.only.model_fields_set
        wanted = (
            carried[node.id] if keeps_labels else labelling.edit(node, _own_labels(labelling, node, spec))
        )
        if change.record_edit("node", node.name, before, node_entry(node, wanted)):
            (updated if node.id else created).append(node)
    Node.objects.bulk_create(created, batch_size=1000)
    rows.update(updated, "rack", "state", "drain_deadline", "capacity", "launcher", "accounts", "fault")
    if any(spec.resources for spec in specs) or created:
        _check_limits()
    labelling.write()
    if gives_up:
        give_up_on(change, lost)
    return [nodes[spec.name] for spec in specs]


def _edits_more_than_labels(node: Node, spec: NodeSpec) -> bool:
    given = spec.given()
    return spec.capacity(node.capacity) != node.capacity or any(
        given[key] != getattr(node, key) for key in given.keys() & {"state", "launcher", "drain_deadline"}
    )


def _own_labels(labelling: Labelling, node: Node, spec: NodeSpec) -> list[str]:
    """An inherited label that nothing gives here, as where the agent is yet to register, is carried all the same."""
    inherited = {*spec.inherited_labels}.intersection(labelling.sources.offered(node))
    return spec.kept_labels(labelling.own(node)) + [label for label in spec.labels if label not in inherited]


def give_up_on(change: Change, nodes: Iterable[Node]) -> None:
    end(change, live_on(nodes), Container.State.LOST, NODE_LOST)


def _set_launcher(node: Node, launcher: str) -> None:
    if launcher == Node.Launcher.AGENT:
        raise InputError("a node gets an agent by running `treadle agent`")
    if launcher == Node.Launcher.KUBERNETES:
        raise InputError("Kubernetes' nodes are entered by `treadle kubernetes`")
    if node.has_agent:
        if live_on([node]):
            raise InputError("its agent still has containers; drain the node first")
        Agent.objects.filter(node=node).delete()
    node.launcher, node.accounts, node.fault = launcher, None, ""


def _check_limits() -> None:
    if Node.objects.count() > MAX_NODES:
        raise InputError(f"a cluster has at most {MAX_NODES:,} nodes")
    capacities = Node.objects.order_by().values_list("capacity", flat=True).distinct()
    if len({kind for capacity in capacities for kind in capacity}) > MAX_RESOURCE_TYPES:
        raise InputError(f"a cluster's nodes offer at most {MAX_RESOURCE_TYPES} resource types")


def set_state(
    change: Change, names: Iterable[str], state: str, *, deadline: float | None = None, named: bool = True
) -> None:
    """A draining node takes no new work. After `deadline` seconds, what still runs there is asked for again.

    Unless they were `named` one by one, the nodes are whatever a rack or a filter happened to hold.
    """
    change.require("operate", "change nodes")
    if deadline is not None and not 0 <= deadline <= MAX_SECONDS:
        raise InputError(f"expected seconds from 0 to {MAX_SECONDS:,}", "deadline")
    edit: dict[str, object] = {"state": state}
    if deadline is not None:
        edit["drain_deadline"] = change.now + timedelta(seconds=deadline)
    nodes = nodes_named(names)
    lost = [node for node in nodes if node.state == Node.State.LOST]
    is_revival = named and len(lost) == len(nodes) and state == Node.State.ACTIVE
    if state != Node.State.LOST and not is_revival:
        nodes = _moved_together(change, nodes, state, named=named)
    write_nodes(change, [parse(NodeSpec, {"name": node.name, **edit}) for node in nodes])
    if state == Node.State.LOST:  # of a node that is lost already, this confirms that its commands are gone
        give_up_on(change, lost)


def _moved_together(change: Change, nodes: list[Node], state: str, *, named: bool) -> list[Node]:
    """Those that take the state now. A lost node stays lost, and takes it if its agent returns."""
    lost = {node.id: node for node in nodes if node.state == Node.State.LOST}
    agents = list(having(Agent.objects.all(), "node", lost))
    present = {node.state for node in nodes if node.id not in lost} or {each.returns_as for each in agents}
    spared = None if named else _closed_for_its_own_reasons(present, state)
    for agent in agents:
        if agent.returns_as != spared:
            before, agent.returns_as = agent.returns_as, state
            name = lost[agent.node_id].name
            change.record_edit("node", name, {"returns_as": before}, {"returns_as": state}, invalidates=False)
    rows.update(agents, "returns_as")
    return [node for node in nodes if node.state not in (Node.State.LOST, spared)]


def _closed_for_its_own_reasons(present: set[str], state: str) -> str | None:
    """The state that a change to a group passes over: a cordon in a rack that drains, a drain in one cordoned."""
    if state == Node.State.ACTIVE:
        return Node.State.CORDONED if Node.State.DRAINING in present else None
    other = Node.State.CORDONED if state == Node.State.DRAINING else Node.State.DRAINING
    return None if present == {other} else other


def remove_nodes(change: Change, names: Iterable[str], *, trusts_drain: bool = False) -> None:
    """Their containers are lost, and asked for again. One whose agent runs is refused, as it would come back.

    A program may drain a node, stop its agent and remove it before the silence shows, and so `trusts_drain`.
    """
    change.require("operate", "remove nodes")
    nodes = nodes_named(names)
    _refuse_running_agents(
        change, [n for n in nodes if not (trusts_drain and n.state == Node.State.DRAINING)]
    )
    carried = labels_by_node([node.id for node in nodes])
    for node in nodes:
        if change.user:
            refuse_for_kubernetes(node)
        change.record_edit("node", node.name, node_entry(node, carried[node.id]), None)
    end(change, live_on(nodes), Container.State.LOST, "Its node was removed.")
    for node in nodes:
        node.containers.update(removed_node=node.name, node=None)
    for ids in chunks(node.id for node in nodes):
        Node.objects.filter(id__in=ids).delete()


def _refuse_running_agents(change: Change, nodes: Sequence[Node]) -> None:
    heard = presence.expected().filter(seen_at__gte=change.now - presence.timeout())
    for agent in having(heard, "node", (node.id for node in nodes if node.has_agent)):
        raise InputError(
            f"the agent of {agent.node} is running, and would enter it again within seconds. "
            "Stop the agent, and remove the node once it is lost; or cordon it to keep work off it."
        )
