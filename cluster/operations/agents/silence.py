"""Calling a node lost when its agent falls silent, unless the fault may be ours or the network's."""

from collections.abc import Sequence

from cluster.models import Agent, Container, Node
from cluster.operations.change import Change
from cluster.operations.inventory.nodes import NODE_LOST, give_up_on, write_nodes
from cluster.operations.work import containers
from cluster.operations.work.books import live
from cluster.queries.agents import presence
from cluster.schema.base import parse
from cluster.schema.inventory import NodeSpec
from cluster.storage import rows
from cluster.storage.reading import having

IN_DOUBT = (
    "Its node is silent, and it may still be running. It is started again only once its agent or an operator "
    "says that it is gone."
)
_LARGE_CLUSTER = 10
_MOST_AT_ONCE = 0.3


def watch_agents(change: Change, *, reachable: bool) -> None:
    """Silence counts only while this is called without a break, and the web server is `reachable` each time."""
    cluster, now, timeout = change.cluster, change.now, presence.timeout()
    overdue = cluster.watch_at is not None and abs(now - cluster.watch_at) > timeout / 3
    Agent.objects.filter(seen_at__gt=now + timeout / 3).update(seen_at=now)  # by a clock that ran fast
    cluster.agents = presence.expected().count()
    # Agents that fell silent together were last heard at different times, so look ahead to those about to time out.
    fading = presence.expected().filter(seen_at__lt=now - timeout / 2).count()
    together = cluster.agents >= _LARGE_CLUSTER and fading > cluster.agents * _MOST_AT_ONCE
    if (
        overdue
        or together
        or not reachable
        or cluster.listening_since is None
        or cluster.listening_since > now
    ):
        cluster.listening_since = now
    in_doubt = presence.silent(now).count() if (together or not reachable) and not overdue else 0
    if in_doubt and not cluster.agents_in_doubt:
        counted = f"{fading:,} of {cluster.agents:,} agents"
        summary = f"{counted} fell silent together; none is lost until an operator confirms"
        change.record("agents", "cluster", "silent", summary)
    cluster.agents_in_doubt = in_doubt
    if now - cluster.listening_since > timeout:
        _ask_again_where_safe(change, _lose(change, list(presence.silent(now))))
    cluster.watch_at = now + timeout / 12 if cluster.agents else None


def confirm_lost(change: Change) -> list[Agent]:
    """An operator's word that the silent agents are really gone. Returns them."""
    change.require("operate", "confirm that nodes are lost")
    gone = list(presence.unconfirmed(change.now))
    _lose(change, [agent for agent in gone if agent.node.state != Node.State.LOST])
    give_up_on(change, [agent.node for agent in gone])
    change.cluster.agents_in_doubt = 0
    return gone


def _lose(change: Change, gone: Sequence[Agent]) -> list[Node]:
    if not gone:
        return []
    for agent in gone:
        agent.returns_as = agent.node.state
    rows.update(gone, "returns_as")
    specs = [parse(NodeSpec, {"name": agent.node.name, "state": Node.State.LOST}) for agent in gone]
    return write_nodes(change, specs, gives_up=False)


def _ask_again_where_safe(change: Change, nodes: Sequence[Node]) -> None:
    """A command may well be running still, so it is started again only if `retries` says that it can be."""
    running = having(live().select_related("request"), "node", (node.id for node in nodes))
    kept: list[Container] = []
    given_up: list[Container] = []
    for container in running:
        request = container.request
        is_written_off = container.ends_as == Container.State.KILLED and not request.gang_fate
        is_kept = request.command and not request.retries and not is_written_off
        (kept if is_kept else given_up).append(container)
    for container in kept:
        container.reason = container.reason if container.ends_as else IN_DOUBT
    rows.update(kept, "reason")
    containers.end(change, given_up, Container.State.LOST, NODE_LOST)
