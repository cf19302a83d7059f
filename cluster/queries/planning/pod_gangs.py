"""A pod runs once, so a gang has a request for every pod that it ever had. A replay wants one for each of its seats."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import scheduler
from cluster.models import Node
from scheduler.replaying.recording import Attempt


def seated(
    snapshot: scheduler.Snapshot, attempts: Sequence[Attempt]
) -> tuple[list[scheduler.Request], list[Attempt]]:
    """Each pod that replaced a member becomes that member's next attempt."""
    gangs = {
        each.id for each in snapshot.applications if each.gang and each.launcher == Node.Launcher.KUBERNETES
    }
    if not gangs:
        return list(snapshot.requests), list(attempts)
    # A placement that was lost was never bound.
    starts = {each.request: each.start for each in attempts if each.state != "lost"}
    members = defaultdict(list)
    for request in sorted(snapshot.requests, key=lambda each: each.id):
        if request.application in gangs:
            members[request.application].append(request)
    seats, replaced = dict[int, int | None](), set[int]()
    for key, seat, predecessor in (each for own in members.values() for each in _successions(own, starts)):
        seats[key] = seat
        replaced.update([predecessor] if predecessor else [])
    kept = [
        each._replace(request=seat, state=_handed_on(each) if each.request in replaced else each.state)
        for each in attempts
        if (seat := seats.get(each.request, each.request))
    ]
    return [each for each in snapshot.requests if each.id not in seats], kept


def _successions(
    members: Sequence[scheduler.Request], starts: dict[int, float]
) -> Iterator[tuple[int, int | None, int | None]]:
    """Each member with no seat of its own, the seat that it took, and from whom. One that left unplaced took none."""
    began = min((starts[each.id] for each in members if each.id in starts), default=None)
    vacated: list[tuple[scheduler.Request, int]] = []
    for member in members if began is not None else ():
        has_left, seat = not member.progress["count"], member
        free = [each for each in vacated if each[0].size == member.size]
        if has_left and member.id not in starts:
            yield member.id, None, None
            continue
        if free and starts.get(member.id) != began:
            vacated.remove(free[0])
            seat, predecessor = free[0]
            yield member.id, seat.id, predecessor
        vacated += [(seat, member.id)] * has_left


def _handed_on(attempt: Attempt) -> str:
    """An end after which the seat is asked for again."""
    return "preempted" if attempt.state == "preempted" else "lost"
