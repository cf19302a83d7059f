"""When rounds run: for a worker that has been woken, and for a caller that wants everything settled."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils import timezone

import scheduler
from cluster.models import Cluster
from cluster.operations.change import changing
from cluster.operations.housekeeping import do_chores
from cluster.rounds.round import run_round
from cluster.rounds.survey import survey
from cluster.rounds.watch import watch

_SURVEY_AT_LEAST_EVERY = timedelta(seconds=3)


def work_is_due(now: datetime) -> bool:
    """One small query."""
    cluster = Cluster.get()
    return (
        cluster.needs_round(now)
        or cluster.needs_survey
        or cluster.needs_chores(now)
        or cluster.needs_watch(now)
    )


def work() -> bool:
    """Do what is due, placing before explaining. Returns whether more has come due meanwhile."""
    if Cluster.get().needs_round(timezone.now()):
        run_round(timezone.now())
    cluster, now = Cluster.get(), timezone.now()
    overdue = cluster.surveyed_at is None or now - cluster.surveyed_at > _SURVEY_AT_LEAST_EVERY
    if cluster.needs_survey and (overdue or not cluster.needs_round(now)):
        survey(now)
    if cluster.needs_watch(now):
        watch(timezone.now())
    if cluster.needs_chores(now):
        with changing(None) as change:
            if change.cluster.needs_chores(change.now):
                do_chores(change)
    return work_is_due(timezone.now())


def rounds_until_settled(now: datetime | None = None) -> Iterator[scheduler.Plan]:
    """At one moment, or on the real clock."""
    while True:
        plan = run_round(now or timezone.now())
        yield plan
        if not Cluster.get().needs_round(now or timezone.now()):
            return


def settle(now: datetime | None = None) -> list[scheduler.Plan]:
    """Run rounds until nothing changes, then survey."""
    plans = list(rounds_until_settled(now))
    survey(now or timezone.now())
    return plans
