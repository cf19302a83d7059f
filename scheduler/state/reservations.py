"""Dated claims on nodes: whom they keep off, and from when."""

import math
from collections.abc import Iterator, Sequence

from scheduler.language.expressions import parse_expression
from scheduler.language.host_patterns import host_matcher
from scheduler.language.labels import union
from scheduler.language.nodesets import NodeSet, from_indexes
from scheduler.snapshot import DAY, Node, Reservation
from scheduler.state.demand import Ask
from scheduler.state.topology import Topology

NOTICE = DAY
"""Work with no duration is taken to need this long."""


def _nodes_of(reservation: Reservation, topology: Topology) -> NodeSet:
    nodes = topology.labels.matching(parse_expression(reservation.expression))
    if reservation.names:
        nodes &= topology.hosts(reservation.names)
    if reservation.rack:
        nodes &= topology.racks([reservation.rack])
    if reservation.pattern:
        matches = host_matcher(reservation.pattern)
        nodes &= from_indexes([index for index, node in enumerate(topology.nodes) if matches(node.name)])
    return nodes


def reserved_nodes(reservations: Sequence[Reservation], nodes: Sequence[Node]) -> list[NodeSet]:
    """Each reservation's, with a bit for each of `nodes`."""
    topology = Topology(nodes, ())
    return [_nodes_of(reservation, topology) for reservation in reservations]


class Calendar:
    def __init__(self, reservations: Sequence[Reservation], topology: Topology) -> None:
        in_order = sorted(reservations, key=lambda each: (each.start, each.name))
        self.entries = [(reservation, _nodes_of(reservation, topology)) for reservation in in_order]

    def closed_to(self, ask: Ask, start: float, end: float) -> Iterator[tuple[Reservation, NodeSet]]:
        """Those that are not for this request, and that overlap this time."""
        for reservation, nodes in self.entries:
            if start < reservation.end and (end > reservation.start or start >= reservation.start):
                is_for_it = ask.app.config.owner in reservation.users or any(
                    queue.path in reservation.queues for queue in ask.app.queue.lineage
                )
                if not is_for_it:
                    yield reservation, nodes

    def barring(self, ask: Ask, start: float) -> Iterator[tuple[Reservation, NodeSet]]:
        """Those that a container starting then could run into."""
        duration = ask.request.duration
        return self.closed_to(ask, start, start + (NOTICE if duration is None else duration))

    def barred(self, ask: Ask, start: float) -> NodeSet:
        return union(nodes for _, nodes in self.barring(ask, start)) if self.entries else 0

    def next_moment(self, now: float) -> float:
        if not self.entries:
            return math.inf
        moments = (moment for each, _ in self.entries for moment in (each.start, each.end))
        return min((moment for moment in moments if moment > now), default=math.inf)

    def changing_between(self, before: float, now: float) -> NodeSet:
        return union(
            nodes
            for each, nodes in self.entries
            if any(before < moment <= now for moment in (each.start - NOTICE, each.start, each.end))
        )
