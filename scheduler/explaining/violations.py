"""Running work that no longer meets its rules, and nodes above their capacity."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from scheduler.language import constraints, expressions
from scheduler.language.labels import union
from scheduler.language.nodesets import NodeSet, members
from scheduler.language.resources import describe
from scheduler.snapshot import Container
from scheduler.state.cluster import State
from scheduler.state.demand import Ask
from scheduler.state.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Violation:
    code: str
    """label, locality, constraint, reservation or over_capacity."""
    node: int
    summary: str
    container: int | None = None
    request: int | None = None


def violations(state: State, nodes: Collection[int] | None = None) -> list[Violation]:
    """On these nodes, by index, or on all."""
    containers = _suspects(state) if nodes is None else chain.from_iterable(map(state.containers_on, nodes))
    return [*_over_capacity(state, nodes), *of_containers(state, containers)]


def troubled_by(state: State, containers: Collection[Container]) -> set[int]:
    """The nodes, by index, on which one of these breaks a rule or has room that is not there."""
    ledger, index = state.ledger, state.topology.index
    nodes = {index[each.node] for each in of_containers(state, containers)}
    nodes.update(index[each.node] for each in containers if each.devices and _device_fault(state, each))
    return nodes | {index[each.node] for each in containers}.intersection(_overfull(ledger))


def of_containers(state: State, containers: Iterable[Container]) -> list[Violation]:
    breaches, found = cache(lambda request: _breaches(state, state.asks[request])), []
    for container in sorted(each for each in containers if breaches(each.request) and not each.stopping):
        ask, node, _ = state.locate(container)
        broken: dict[str, str] = {}
        for code, nodes, why in breaches(container.request):
            if nodes >> node & 1:
                broken.setdefault(code, why)
        found += [_violation(state, ask, container, code, why) for code, why in broken.items()]
    return found


def in_the_way(state: State) -> list[Violation]:
    """What runs now, and by its limit could still be running when a reservation that is not for it begins."""
    found = []
    for key, containers in sorted(state.records.of_request.items()) if state.calendar.entries else ():
        for reservation, nodes in (
            state.calendar.closed_to(state.asks[key], state.now, math.inf) if containers else ()
        ):
            for each in sorted(containers.values()) if reservation.start > state.now else ():
                ask, node, _ = state.locate(each)
                if nodes >> node & 1 and (each.ends_at is None or each.ends_at > reservation.start):
                    why = f"and may not have ended when the reservation {reservation.name} begins"
                    found.append(_violation(state, ask, each, "reservation", why))
    return found


def _violation(state: State, ask: Ask, container: Container, code: str, why: str) -> Violation:
    name = state.topology.nodes[state.topology.index[container.node]].name
    return Violation(
        code, container.node, f"{ask.name} runs on {name}, {why}.", container.id, container.request
    )


def _suspects(state: State) -> Iterable[Container]:
    """Those of the requests that break a rule somewhere, or those on the nodes where any does: the fewer."""
    running = [ask for ask in state.asks.values() if ask.live > 0]
    barred = {ask: nodes for ask in running if (nodes := union(each[1] for each in _breaches(state, ask)))}
    nodes = union(barred.values()) & state.topology.everything
    on_them = nodes.bit_count() * len(state.records.containers) / max(state.ledger.count, 1)
    if on_them < sum(ask.live for ask in barred):
        return chain.from_iterable(map(state.containers_on, members(nodes)))
    return chain.from_iterable(map(state.containers_of, barred))


def _breaches(state: State, ask: Ask) -> list[tuple[str, NodeSet, str]]:
    return [breach for breach in _rules(state, ask) if breach[1] & state.topology.everything]


def _rules(state: State, ask: Ask) -> Iterator[tuple[str, NodeSet, str]]:
    """Each hard rule, with the nodes on which a running container breaks it."""
    shape = ask.shape
    if shape.expression:
        yield "label", ~shape.labelled, f"which does not match {expressions.unparse(shape.expression)}"
    for label, nodes in shape.shut_out.items():
        yield "label", nodes, f"which is reserved for {label}"
    yield "locality", ~shape.ladder[-1].nodes, "outside the hosts and racks that it is confined to"
    for rule in ask.rules:
        yield "constraint", ~rule.satisfied(), f"against its rule {constraints.unparse(rule.source)}"
    for reservation, nodes in state.calendar.closed_to(ask, state.now, state.now):
        yield "reservation", nodes, f"during the reservation {reservation.name}"


def _over_capacity(state: State, nodes: Collection[int] | None) -> Iterator[Violation]:
    ledger, topology, found = state.ledger, state.topology, {}
    with_devices = (
        {ask.request.id for ask in state.asks.values() if ask.size.device_count} if nodes is None else ()
    )
    containers = (
        (each for key in with_devices for each in state.containers_of(state.asks[key]))
        if nodes is None
        else (each for node in nodes for each in state.containers_on(node) if each.devices)
    )
    for container in sorted(containers):
        if fault := _device_fault(state, container):
            found[topology.index[container.node]] = fault
    for node in _overfull(ledger):
        if nodes is None or node in nodes:
            free = zip(ledger.kinds, ledger.free_on(node), strict=False)
            found[node] = f"{describe({kind: -left for kind, left in free if left < 0})} too much is in use"
    for node, why in sorted(found.items()):
        yield Violation(
            "over_capacity", topology.ids[node], f"{topology.nodes[node].name} is above its capacity: {why}."
        )


def _device_fault(state: State, container: Container) -> str:
    devices = state.ledger.devices[state.topology.index[container.node]]
    for device in reversed(container.devices):
        if device >= len(devices) or devices[device] < 0:
            return f"gpu device {device} is {'gone' if device >= len(devices) else 'overbooked'}"
    return ""


def _overfull(ledger: Ledger) -> list[int]:
    nodes: list[int] = np.flatnonzero((ledger.free[: len(ledger.kinds)] < 0).any(axis=0)).tolist()
    return nodes
