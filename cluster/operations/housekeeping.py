"""Sampling for the charts, and pruning what is past its retention."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet

from cluster.models import Application, Container, Event, Explanation, Queue, Request, Reservation, Sample
from cluster.models.cluster import CHORE_INTERVAL
from cluster.operations.change import Change
from cluster.operations.work.ledger import add_shares
from cluster.queries.agents import presence
from cluster.queries.work.backlog import waiting_containers

SAMPLES_KEPT = timedelta(hours=24)
_LONGEST_GAP = 10 * CHORE_INTERVAL
"""Of a longer time with no sample, nothing is known."""
_PRUNED_AT_ONCE = 150
_PAUSE_IN_PRUNING = timedelta(seconds=0.1)


def do_chores(change: Change) -> None:
    if (change.cluster.chores_at or change.now) > change.now + CHORE_INTERVAL:
        _forget_the_future(change)
    change.cluster.chores_at = change.now + CHORE_INTERVAL
    if not Sample.objects.filter(at__gt=change.now - CHORE_INTERVAL / 2).exists():
        _sample(change)
    if _prune(change):
        change.cluster.chores_at = change.now + _PAUSE_IN_PRUNING
    # An operator has revived a lost node.
    if change.cluster.watch_at is None and presence.expected().exists():
        change.cluster.watch_at = change.now


def _forget_the_future(change: Change) -> None:
    """The clock has been set back, and no wait is to last until it has caught up."""
    Request.objects.waiting().filter(waiting_since__gt=change.now).update(waiting_since=change.now)
    Request.objects.filter(served_at__gt=change.now).update(served_at=change.now)
    change.cluster.reset_revision = change.revision
    Queue.objects.filter(starved_since__gt=change.now).update(starved_since=change.now)
    Sample.objects.filter(at__gt=change.now).delete()
    change.cluster.last_round_at = min(change.cluster.last_round_at or change.now, change.now)
    change.touch()


def _sample(change: Change) -> None:
    shares = {path: share for path, share in Queue.objects.values_list("path", "share") if share}
    root = shares.get("root", {}).get("use", {"total": {}})
    if last := Sample.objects.values_list("at", flat=True).last():
        add_shares(shares, max(last, change.now - _LONGEST_GAP), change.now)
    Sample.objects.create(
        at=change.now,
        use={kind: root["used"][kind] / total for kind, total in root["total"].items() if total},
        waiting=waiting_containers(),
        shares={
            path: round(share["dominant_share"], 4)
            for path, share in shares.items()
            if share["dominant_share"]
        },
    )
    Sample.objects.filter(at__lt=change.now - SAMPLES_KEPT).delete()


def _prune(change: Change) -> bool:
    """One batch, so that the lock is never held for long. Returns whether there may be more."""
    cutoff, cluster = change.now - timedelta(days=settings.TREADLE_RETENTION_DAYS), change.cluster
    left = _PRUNED_AT_ONCE
    ended = Application.objects.filter(finished_at__lt=cutoff).exclude(requests__live__gt=0)
    tables: list[QuerySet[Any]] = [
        Container.objects.filter(ended_at__lt=cutoff),
        ended.filter(mail_due_at=None) if settings.TREADLE_SENDS_MAIL else ended,
        Event.objects.filter(at__lt=cutoff, violations=None),
        Explanation.objects.filter(requests=None),
        Reservation.objects.filter(end__lt=cutoff),
    ]
    for old in tables:
        if left > 0 and (keys := list(old.order_by().values_list("pk", flat=True)[:left])):
            batch, left = old.model._default_manager.filter(pk__in=keys), left - len(keys)
            if old.model in (Container, Application):
                # A state that has yet to hear of their ends never would.
                cluster.reset_revision = max(
                    cluster.reset_revision, batch.aggregate(last=Max("revision"))["last"]
                )
                change.invalidates_plans = True
            elif old.model is Reservation:
                change.touch_layout()
            batch.delete()
    return left <= 0
