"""Whether requests that start together ever could. Each may fit, and yet a sum, a quota or a rule part them."""

from dataclasses import replace

from scheduler.placing.placer import Placer
from scheduler.snapshot import Changes, Request
from scheduler.state.cluster import State
from scheduler.state.demand import AppState, Ask
from scheduler.state.following import follow
from scheduler.state.records import Records
from scheduler.state.rules import bounds


def could_ever_start(state: State, ask: Ask) -> bool:
    return state.could_ever_fit(ask) and (len(ask.unit) < 2 or starts_when_empty(state, ask.app))


def starts_when_empty(state: State, app: AppState) -> bool:
    """It is tried on the same cluster with nothing else in it, once for each way that it is asked for."""
    parts = [(ask.request, ask.pending, _leans_on_others(ask)) for ask in app.together]
    if app.rehearsed is None or app.rehearsed[0] != parts:
        requests = [
            replace(request, wanted=count, constraint="" if leans else request.constraint)
            for request, count, leans in parts
        ]
        app.rehearsed = parts, _rehearse(state, app, requests)
    return app.rehearsed[1]


def _leans_on_others(ask: Ask) -> bool:
    """Then its rule says nothing of an empty cluster."""
    minima = (bound.tally.feeders for bound in bounds(ask.rules) if bound.source.least)
    return any(not feeders or not feeders <= ask.app.asks.keys() for feeders in minima)


def _rehearse(state: State, app: AppState, requests: list[Request]) -> bool:
    if "empty" not in state.memos:
        state.memos["empty"] = State(Records(replace(state.records.layout, reservations=())), state.now)
    empty: State = state.memos["empty"]
    follow(empty, Changes(applications=[app.config], requests=requests))
    empty.advance(state.now)
    placer = Placer(empty)
    placer.undo(spots := placer.place(empty.asks[requests[0].id]))
    follow(empty, Changes(ended_applications=[app.config.id]))
    return bool(spots)
