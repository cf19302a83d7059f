"""How much more a request like this one could have now."""

from dataclasses import dataclass

from scheduler.language.limits import MAX_COUNT
from scheduler.language.nodesets import to_mask
from scheduler.language.resources import Amounts
from scheduler.placing.holds import Holds
from scheduler.placing.placer import Placer
from scheduler.placing.round import ROUND_LIMIT, run_round
from scheduler.snapshot import Application, Changes, Request
from scheduler.state.cluster import State
from scheduler.state.demand import Ask, Spot
from scheduler.state.following import follow
from scheduler.state.queues import UNLIMITED

_NEWCOMER = 1 << 62
"""It is the youngest, so it loses every tie."""


@dataclass(frozen=True, slots=True)
class Headroom:
    nodes: int
    """Active nodes that the work may use."""
    free: dict[str, int]
    """On those nodes, and within the queue's limits. Held room is not free."""
    fits: int
    """Exactly how many such containers would start, without preempting any."""


def headroom(
    state: State, size: Amounts, *, expression: str, queue: str, owner: str, account: str | None
) -> Headroom:
    key, now = _NEWCOMER, state.now
    application = Application(
        id=key, name="", queue=queue, owner=owner, account=account or "", submitted_at=now
    )
    request = Request(
        id=key,
        application=key,
        size=size,
        wanted=MAX_COUNT,
        label_expression=expression,
        waiting_since=now,
        has_command=account is not None,
    )
    follow(state, Changes(applications=[application], requests=[request]))
    state.refile()
    ask, holds = state.asks[key], Holds(state)
    holds.restore()
    usable, free = _free(state, ask)
    # Holds are derived afresh, so work whose turn comes before the holder's gets that room as well.
    needs_a_round = not ask.app.queue.children and any(not held.claim for held in holds.held)
    can_start = ask.size.amounts and ask.pending and not state.settings.paused
    fits = _fits(state, ask) if can_start and not needs_a_round else 0
    holds.drop(lambda _: True)
    if can_start and needs_a_round:
        fits = sum(placed.request == key for placed in run_round(state, preempting=False).placements)
    follow(state, Changes(ended_applications=[key]))
    return Headroom(usable, free, fits)


def _free(state: State, ask: Ask) -> tuple[int, dict[str, int]]:
    ledger, usable = state.ledger, ask.shape.permitted & state.topology.active
    usable &= ~state.calendar.barred(ask, state.now)
    room = ledger.free.clip(min=0)
    free = dict.fromkeys(ask.size.lacking, 0)
    for kind, column in ledger.column.items():
        limits = [int(room[column] @ to_mask(usable, ledger.count))]
        for account in (*ask.app.capped, *ask.app.label_accounts):
            if column in account.max:
                outside = int(room[column] @ to_mask(usable & ~account.nodes, ledger.count))
                limits.append(outside + max(account.room(column), 0))
        if kind in ask.size.named or ledger.total(usable)[column]:
            free[kind] = min(limits)
    return usable.bit_count(), free


def _fits(state: State, ask: Ask) -> int:
    nodes = ask.rungs[-1].nodes & ~state.calendar.barred(ask, state.now)
    if ask.over_quota(1):
        return 0
    allowance = min((account.room_for(ask.size) for account in ask.app.capped), default=UNLIMITED)
    capped = [account for account in ask.app.label_accounts if account.max and account.nodes & nodes]
    if any(a.nodes & b.nodes & nodes for a in capped for b in capped if a is not b):
        placer, spots = (
            Placer(state),
            list[Spot](),
        )  # where quotas overlap, the answer depends on the order of placing
        while len(spots) < ROUND_LIMIT and (spot := placer.place(ask)):
            spots += spot
        placer.undo(spots)
        return len(spots)
    fits = 0
    for account in capped:
        fits += min(
            int(state.ledger.slots(ask.size, nodes & account.nodes).sum()), account.room_for(ask.size)
        )
        nodes &= ~account.nodes
    return min(allowance, fits + int(state.ledger.slots(ask.size, nodes).sum()))
