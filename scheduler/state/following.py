"""Brings a state, and its records, up to date with a change."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import fields
from itertools import chain
from operator import attrgetter, itemgetter

from scheduler.snapshot import Changes, Container, Hold, Request
from scheduler.state.cluster import State
from scheduler.state.demand import Ask
from scheduler.state.records import any_is_timed, devices_of, id_of, is_stopping, node_of, request_of

# What an application's or a request's containers were counted by. Every other field is read when it is wanted.
_app_footing = attrgetter("queue", "owner", "account", "tags", "launcher")
_ask_footing = attrgetter(
    "size", "label_expression", "tolerates", "hosts", "racks", "relax_locality", "has_command", "tags",
    "constraint", "prefer",
)  # fmt: skip
_container_footing = attrgetter("devices", "ends_at", "stopping")
_all_but_counts = attrgetter(
    *(each.name for each in fields(Request) if each.name not in ("wanted", "progress"))
)
_app, _size, _fed, _label_accounts = map(attrgetter, ("app", "size", "fed", "app.label_accounts"))


def follow(state: State, changes: Changes) -> bool:
    """False if only the records could follow, and the state must be built afresh."""
    records = state.records
    if changes.layout:
        records.apply(changes)
        return False
    if not (state.planned or changes.has_work):
        _note_holds(state, changes.holds)
        records.take_work(changes)
        return True
    edited = _take_counts(state, changes.requests)
    renewed = _renewed(state, changes, edited)
    if renewed or any(each.id not in state.asks for each in edited):
        state.withdraw_plan()  # tags are counted from the records
    ended = _count_out(state, changes.ended_containers)
    coming, recounted = _to_count(state, changes.containers, renewed)
    _count_out(state, recounted)
    state.openings += bool(ended or coming or renewed or changes.requests or changes.applications)
    for key in renewed:
        state.drop_ask(state.asks[key])
    _note_holds(state, changes.holds)
    records.take_work(changes)
    _take_work(state, changes, edited, renewed)
    # Containers come last, so that a new count of tags takes in only those that are counted already.
    records.put_containers(chain(coming, changes.containers) if renewed else changes.containers)
    if state.unoffered and not state.unoffered.isdisjoint(map(request_of, coming)):
        return False
    if coming or state.planned:
        _count_in(state, coming)
    return True


def _take_counts(state: State, requests: Sequence[Request]) -> list[Request]:
    """Takes in those of which only `wanted` has changed, as after most ends. Returns the others."""
    counted, others = [], []
    for request in {each.id: each for each in requests}.values():
        ask = state.asks.get(request.id)
        is_free = ask and request.max_running is None and ask.wanted == ask.request.wanted > 0
        if ask and is_free and _all_but_counts(ask.request) == _all_but_counts(request):
            ask.pending += request.wanted - ask.wanted
            ask.request, ask.wanted = request, request.wanted
            counted.append(ask)
        else:
            others.append(request)
    _touch(state, counted)
    return others


def _renewed(state: State, changes: Changes, edited: list[Request]) -> set[int]:
    """The requests that go, or must be counted anew."""
    records, renewed = state.records, set[int]()
    for application in changes.applications:
        old = records.applications.get(application.id)
        if old and _app_footing(old) != _app_footing(application):
            renewed.update(records.requests_of.get(application.id, ()))
    for key in changes.ended_applications:
        renewed.update(records.requests_of.get(key, ()))
    for request in edited:
        if (was := records.requests.get(request.id)) and _ask_footing(was) != _ask_footing(request):
            renewed.add(request.id)
    return renewed


def _to_count(
    state: State, changed: Sequence[Container], renewed: set[int]
) -> tuple[list[Container], list[int]]:
    """The containers to count in, and the ids of those of them that must first be counted out as they were."""
    known, recounted = state.records.containers, []
    running = [ask for key in renewed if (ask := state.asks[key]).live]
    coming = {each.id: each for ask in running for each in state.containers_of(ask)}
    coming.update(zip(map(id_of, changed), changed, strict=True))
    for key in known.keys() & coming.keys():
        if known[key].request in renewed or _container_footing(known[key]) != _container_footing(coming[key]):
            recounted.append(key)
        else:
            del coming[key]
    return [*coming.values()], recounted


def _take_work(state: State, changes: Changes, edited: list[Request], renewed: set[int]) -> None:
    requests = state.records.requests
    for application in changes.applications:
        app = state.apps.get(application.id)
        if app and _app_footing(app.config) == _app_footing(application):
            state.edit_app(application)
        else:
            state.drop_app(application.id)
            state.enter_app(application)
    for key in changes.ended_applications:
        state.drop_app(key)
    for request in edited:
        if request.id in state.asks:
            state.edit_ask(request)
        elif request.id in requests:
            state.enter_ask(request)
    for key in renewed:
        if key not in state.asks and key in requests:
            state.enter_ask(requests[key])


def _count_out(state: State, ids: Collection[int]) -> bool:
    """Drops these containers from the records too. False if none was there."""
    if not (ids and (containers := state.records.drop_containers(ids))):
        return False
    asks, nodes = _whereabouts(state, containers)
    state.ledger.give_back(nodes, map(_size, asks), map(devices_of, containers))
    counts = Counter(asks)
    for ask, count in counts.items():
        state.count_request(ask, -count)
    if any(map(_fed, counts)) or any(map(_label_accounts, counts)):
        for ask, node in zip(asks, nodes, strict=True):
            state.count_on_nodes(ask, [node], -1)
    _note(state, containers, asks, nodes, -1)
    return True


def _count_in(state: State, containers: list[Container]) -> None:
    """What the last round placed is counted already; what of it has not come about is taken back."""
    asks, nodes = _whereabouts(state, containers)
    spots = asks, nodes, [*map(devices_of, containers)]
    if any(found != [*map(itemgetter(part), state.planned)] for part, found in enumerate(spots)):
        surplus = Counter(spot[:3] for spot in state.planned)
        surplus.subtract((ask, node, tuple(devices)) for ask, node, devices in zip(*spots, strict=True))
        for (ask, node, devices), count in surplus.items():
            for _ in range(abs(count)):
                state.add(ask, node, devices, -1 if count > 0 else 1)
    state.planned = []
    _note(state, containers, asks, nodes, 1)
    if not state.touched.everything:
        state.touched.containers.update(map(id_of, containers))


def _whereabouts(state: State, containers: Sequence[Container]) -> tuple[list[Ask], list[int]]:
    asks = map(state.asks.__getitem__, map(request_of, containers))
    return [*asks], [*map(state.topology.index.__getitem__, map(node_of, containers))]


def _note(
    state: State, containers: Sequence[Container], asks: list[Ask], nodes: list[int], times: int
) -> None:
    """What real containers count for, beyond ones that are only planned."""
    state.timeline.forget_steps(nodes)
    _touch(state, distinct := {*asks}, nodes)
    if any(map(is_stopping, containers)) or any(map(_fed, distinct)) or any_is_timed(containers):
        for container, ask, node in zip(containers, asks, nodes, strict=True):
            state.timeline.note(container, ask, node, times)
            ask.stopping += times * container.stopping
            for tally in ask.fed:
                state.touched.domains |= tally.scope.around(node)


def _touch(state: State, asks: Collection[Ask], nodes: Sequence[int] = ()) -> None:
    state.dirty.update(map(_app, asks))
    if not state.touched.everything:
        state.touched.nodes.update(nodes)
        for app in {*map(_app, asks)}:
            state.touched.requests.update(app.asks)


def _note_holds(state: State, holds: Sequence[Hold] | None) -> None:
    if holds is None or state.touched.everything or holds == state.records.holds:
        return
    index, touched = state.topology.index, state.touched
    known, new = ({hold[:3] + hold[4:]: hold for hold in each} for each in (state.records.holds, holds))
    for hold in (hold for key, hold in chain(known.items(), new.items()) if known.get(key) != new.get(key)):
        touched.requests.add(hold.request)
        if hold.node in index:
            touched.nodes.add(index[hold.node])
