"""One round against the database."""

import time
from datetime import datetime

import scheduler
from cluster.models import Cluster
from cluster.operations.change import Change, changing
from cluster.operations.plans import commit_plan, run_timers
from cluster.queries.snapshot import read_snapshot


def run_round(now: datetime) -> scheduler.Plan:
    """Plan without the lock. If that plan has gone stale, plan again under the lock, so churn cannot starve it."""
    started = time.perf_counter()
    cluster = Cluster.get()
    if cluster.needs_round(now):
        with changing(None, now) as change:
            run_timers(change)
    seen, snapshot = read_snapshot()
    plan = scheduler.schedule(snapshot, now.timestamp())
    with changing(None, now) as change:
        if is_stale(seen, change):
            seen, snapshot = read_snapshot()
            plan = scheduler.schedule(snapshot, now.timestamp())
        commit_plan(change, snapshot, plan)
        for event in change.events:
            event.cause_id = seen.last_edit or None
        cluster = change.cluster
        cluster.last_edit = 0 if cluster.last_edit == seen.last_edit else cluster.last_edit
        cluster.scheduled_revision = seen.revision
        cluster.last_round_at, cluster.last_round_seconds = now, time.perf_counter() - started
    return plan


def is_stale(seen: Cluster, change: Change) -> bool:
    """Every commit raises the epoch too, so of two workers' plans from one snapshot only the first is taken."""
    return change.cluster.epoch != seen.epoch
