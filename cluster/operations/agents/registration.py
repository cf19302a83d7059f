"""Entering what an agent says about its machine. An operator's word comes first."""

from typing import Any

from cluster.agent.protocol import Machine
from cluster.models import Agent, Label, Node
from cluster.operations.change import Change
from cluster.operations.inventory.node_labels import take_reported_labels
from cluster.operations.inventory.nodes import write_nodes
from cluster.operations.ownership import refuse_for_kubernetes
from cluster.queries.inventory.label_sources import aliases, as_renamed, overlay
from cluster.schema.base import parse
from cluster.schema.inventory import NodeSpec
from scheduler.language.errors import at
from scheduler.language.labels import key_of
from scheduler.language.resources import numbers


def register(change: Change, name: str, machine: Machine, agent: Agent) -> list[str]:
    """Create or update the agent's node. Returns warnings for the agent."""
    change.require("run_agent", "register nodes")
    with at("machine"):
        now = parse(NodeSpec, {"name": name, **machine.model_dump(exclude_none=True)})
    before = parse(NodeSpec, {"name": name, **agent.machine})
    node = Node.objects.filter(name=name).first()
    if node:
        refuse_for_kubernetes(node)
    entry = _hardware(node, before, now)
    node = node or write_nodes(change, [parse(NodeSpec, entry)])[0]

    exclusive = set(Label.objects.filter(exclusive=True).values_list("name", flat=True))
    former = aliases()
    reported = overlay(as_renamed(label, former) for label in now.labels)
    barred = [label for label in reported if exclusive & {label, key_of(label)}]
    node.launcher = Node.Launcher.AGENT
    node.save(update_fields=["launcher"])
    change.touch_layout()
    (agent.node,) = write_nodes(change, [parse(NodeSpec, entry)])
    carried = take_reported_labels(change, agent.node, [label for label in reported if label not in barred])
    refused = [label for label in barred if label not in carried]
    agent.machine = machine.model_dump(exclude_none=True)
    change.record("node", name, "registered", f"The agent of {name} registered")
    return [
        f"The label {label} is exclusive, so only an operator can give it to {name}." for label in refused
    ]


def _hardware(node: Node | None, before: NodeSpec, now: NodeSpec) -> dict[str, Any]:
    """An operator's edit of an amount or the rack stands until the agent reports something new for it."""
    capacity = dict(node.capacity) if node else {}
    for kind in before.resources.keys() | now.resources.keys():
        if before.resources.get(kind) != now.resources.get(kind):
            capacity[kind] = now.resources.get(kind, 0)
    moved = "rack" in now.model_fields_set and now.rack != before.rack
    return {"name": now.name, "resources": numbers(capacity)} | ({"rack": now.rack} if moved else {})
