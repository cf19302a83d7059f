"""One round against the database."""

import logging
import time
from datetime import datetime

import scheduler
from cluster.models import Cluster
from cluster.operations.change import Change, changing
from cluster.operations.plans import commit_plan, run_timers
from cluster.operations.quarantine import record_faults
from cluster.queries.engine import quarantine
from cluster.queries.engine.follower import Kept, following, forget
from cluster.queries.engine.future import MOST_PLACED

PATIENCE = 500
_TRIES_WITHOUT_THE_LOCK = 3
_PART_UNDER_THE_LOCK = 20
logger = logging.getLogger(__name__)


def run_round(now: datetime) -> scheduler.Plan:
    """Plan without the lock. If edits keep making that stale, make a small plan under it, so they cannot starve it."""
    started = time.perf_counter()
    if Cluster.get().needs_round(now):
        with changing(None, now) as change:
            run_timers(change)
    for attempt in range(_TRIES_WITHOUT_THE_LOCK):
        with following() as kept:
            seen = kept.cluster
            if attempt:
                # This worker may have been held up for long, and the cluster's time must not run backwards.
                now = max(now, seen.last_round_at or now)
                if not seen.needs_round(now):  # another worker has done this round's work
                    return scheduler.Plan()
            plan = kept.engine.plan(now.timestamp(), limit=MOST_PLACED, patience=PATIENCE)
            with changing(None, now) as change:
                if not is_stale(seen, change):
                    return _commit(change, kept, seen, plan, started)
            if change.cluster.revision <= seen.revision:  # the database has been put back to an earlier state
                forget()
    with following() as kept, changing(None, now) as change:
        kept.catch_up()
        now = change.now = max(now, change.cluster.last_round_at or now)
        limit, patience = MOST_PLACED // _PART_UNDER_THE_LOCK, PATIENCE // _PART_UNDER_THE_LOCK
        return _commit(
            change,
            kept,
            kept.cluster,
            kept.engine.plan(now.timestamp(), limit=limit, patience=patience),
            started,
        )


def is_stale(seen: Cluster, change: Change) -> bool:
    """Every commit raises the epoch too, so of two workers' plans from one state only the first is taken."""
    return change.cluster.epoch != seen.epoch


def _commit(
    change: Change, kept: Kept, seen: Cluster, plan: scheduler.Plan, started: float
) -> scheduler.Plan:
    cluster = change.cluster
    commit_plan(change, kept.engine, plan, seen.last_edit or None)
    if kept.faults != quarantine.recorded_faults():
        record_faults(change, kept.faults)
        logger.warning("%s", change.events[-1].summary)
    if cluster.last_edit == seen.last_edit and not plan.calls_for_another:
        cluster.last_edit = 0
    cluster.scheduled_revision = seen.revision
    cluster.last_round_at, cluster.last_round_seconds = change.now, time.perf_counter() - started
    return plan
