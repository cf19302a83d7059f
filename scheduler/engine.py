"""The engine as a caller keeps it between rounds, and the same calls for a caller that keeps nothing."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from scheduler.explaining import fixes, violations
from scheduler.explaining import headroom as room
from scheduler.explaining.outlook import Outlook
from scheduler.explaining.survey import Findings, Survey
from scheduler.language.resources import Amounts
from scheduler.placing.round import ROUND_LIMIT, run_round
from scheduler.plan import Plan
from scheduler.snapshot import Changes, Snapshot
from scheduler.state.cluster import State
from scheduler.state.following import follow
from scheduler.state.records import Records

_SLIP = 5
"""Callers in several threads may read the clock in one order and arrive in another."""


class Engine:
    """It answers as one built from the same records would. Changes to work cost in proportion to themselves;
    a change of layout, or a clock that is set back, makes it count everything again."""

    def __init__(self, snapshot: Snapshot | Records) -> None:
        self.records = snapshot if isinstance(snapshot, Records) else Records(snapshot)
        self._state: State | None = None
        self._survey: Survey | None = None

    def update(self, changes: Changes) -> None:
        """A plan counts only once its containers, holds and `starved_since` have been handed back here."""
        state, self._state = self._state, None
        if state is None:
            self.records.apply(changes)
        elif follow(state, changes):
            self._state = state

    def fork(self) -> "Engine":
        return Engine(self.records.copy())

    def snapshot(self) -> Snapshot:
        return self.records.snapshot()

    def plan(self, now: float, *, limit: int = ROUND_LIMIT, patience: float = math.inf) -> Plan:
        """Past `limit` placements, or `patience` of one owner's requests that cannot start, it is cut short."""
        state = self._take_state(now)
        moving = [each for each in self.records.leaving.values() if not each.stopping]
        offenders = (
            {each.container or 0 for each in violations.of_containers(state, moving)} if moving else ()
        )
        plan = run_round(state, limit=limit, patience=patience, offenders=offenders)
        self._state = state
        return plan

    @contextmanager
    def outlook(self, now: float) -> Iterator[Outlook]:
        with self._at(now) as state:
            outlook = Outlook(state, state.now)
            yield outlook
            outlook.close()

    def survey(self, now: float, *, whole: bool = False) -> Findings:
        """What has changed since the last survey; everything, the first time or if asked."""
        with self._at(now) as state, self.outlook(now) as outlook:
            if self._survey is None or self._survey.state is not state:
                self._survey = Survey(state)
            state.touched.everything |= whole
            return self._survey.take(outlook)

    def headroom(
        self,
        now: float,
        size: Amounts,
        *,
        expression: str = "",
        queue: str = "root",
        owner: str = "",
        account: str | None = None,
    ) -> room.Headroom:
        """The room for a new application of `owner` in `queue`, whose containers have this size and expression.

        With an `account`, they run a command as that account.
        """
        with self._at(now) as state:
            return room.headroom(
                state, size, expression=expression, queue=queue, owner=owner, account=account
            )

    def suggest(self, now: float, request: int) -> list[fixes.Fix]:
        return fixes.suggest(self.records.copy(), now, request)

    def next_wait(self, now: float) -> float:
        """When the next wait for locality or for the right to hold runs out."""
        with self._at(now) as state:
            return state.backlog.next_wait()

    @contextmanager
    def _at(self, now: float) -> Iterator[State]:
        self._state = self._take_state(now)
        try:
            yield self._state
        except BaseException:
            self._state = None
            raise

    def _take_state(self, now: float) -> State:
        """The caller puts it back. One that an exception has passed through is not used again."""
        state, self._state = self._state, None
        if state is None or now < state.now - _SLIP:
            state = State(self.records, now)
        state.advance(max(now, state.now))
        return state


def schedule(snapshot: Snapshot, now: float, *, limit: int = ROUND_LIMIT) -> Plan:
    """Decide what starts, what stops and what is held. Past `limit` placements, only a group is completed."""
    return Engine(snapshot).plan(now, limit=limit)


def headroom(
    snapshot: Snapshot,
    now: float,
    size: Amounts,
    *,
    expression: str = "",
    queue: str = "root",
    owner: str = "",
    account: str | None = None,
) -> room.Headroom:
    return Engine(snapshot).headroom(
        now, size, expression=expression, queue=queue, owner=owner, account=account
    )


def suggest(snapshot: Snapshot, now: float, request: int) -> list[fixes.Fix]:
    """Single changes that start more of the request, most helpful first."""
    return fixes.suggest(Records(snapshot), now, request)
