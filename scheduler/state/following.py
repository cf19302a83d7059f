"""Brings a state, and its records, up to date with a change."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from itertools import chain
from operator import attrgetter

from scheduler.snapshot import Changes, Container, Hold, Request
from scheduler.state.cluster import State
from scheduler.state.records import id_of, request_of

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
    ended = _take_out(state, changes.ended_containers)
    coming, recounted = _to_count(state, changes.containers, renewed)
    _take_out(state, recounted)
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
        state.count_in(coming)
    return True


def _take_out(state: State, ids: Collection[int]) -> bool:
    """Whether any of these containers was known."""
    if containers := ids and state.records.drop_containers(ids):
        state.count_out(containers)
    return bool(containers)


def _take_counts(state: State, requests: Sequence[Request]) -> list[Request]:
    """Takes in those of which only more are done, as after most ends. Returns the others."""
    others = []
    for request in {each.id: each for each in requests}.values():
        ask = state.asks.get(request.id)
        is_free = ask and request.max_running is None and ask.wanted == ask.request.wanted > 0
        if ask and is_free and _all_but_counts(ask.request) == _all_but_counts(request):
            state.edit_count(ask, request)
        else:
            others.append(request)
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


def _note_holds(state: State, holds: Sequence[Hold] | None) -> None:
    if holds is None or state.touched.everything or holds == state.records.holds:
        return
    index, touched = state.topology.index, state.touched
    known, new = ({hold[:3] + hold[4:]: hold for hold in each} for each in (state.records.holds, holds))
    for hold in (hold for key, hold in chain(known.items(), new.items()) if known.get(key) != new.get(key)):
        touched.requests.add(hold.request)
        if hold.node in index:
            touched.nodes.add(node := index[hold.node])
            for tally in state.asks[hold.request].fed if hold.request in state.asks else ():
                touched.domains |= tally.scope.around(node)
