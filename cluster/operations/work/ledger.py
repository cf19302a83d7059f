"""Writing the ledger: what ended containers had, the past use that fairness reads, and the shares of queues."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

import scheduler
from cluster.models import Application, Container, PastUse, Request, Share, Usage
from cluster.operations.change import Change
from cluster.queries.engine.quarantine import is_size
from cluster.queries.inventory.labels import labels_by_node
from cluster.queries.ledger.days import seconds_by_day
from cluster.queries.ledger.figures import PEAKS, SUMS, Had, Totals
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.life import usage


def charge(change: Change, groups: Mapping[Request, list[Container]]) -> None:
    labels = labels_by_node({each.node_id for group in groups.values() for each in group if each.node_id})
    totals, stints = Totals(), defaultdict(list)
    for request, group in groups.items():
        application = request.application
        owner, path = application.owner.username, application.queue.path if application.queue else "root"
        if not is_size(request.resources):  # it was set aside
            continue
        for each in group:
            where = labels[each.node_id] if each.node_id else []
            had = Had(request.resources, each.started_at, change.now, each.waited, each.used)
            totals.add(owner, each.former_queue or path, where, had)
        seconds = [(change.now - each.started_at).total_seconds() for each in group]
        ran_out = group[0].state in usage.NATURAL_ENDS
        stints[path, owner].append(usage.Stint(request.resources, seconds, request.duration, ran_out))
    add_totals(totals)
    _remember(change, stints)


def add_totals(totals: Totals) -> None:
    columns = attrgetter(*SUMS, *PEAKS)
    _add((*key, *columns(figures)) for key, figures in totals.rows())


def _add(totals: Iterable[Sequence[Any]]) -> None:
    prepared = ((grain, day.isoformat(), *rest) for grain, day, *rest in totals)
    rows.add_to(Usage, Totals.KEYS, prepared, SUMS, PEAKS)


def add_shares(shares: Mapping[str, Mapping[str, Any]], start: datetime, end: datetime) -> None:
    """Each queue's `scheduler.QueueShare`, as a dictionary, held for this time."""
    rates = [
        (
            path,
            kind,
            share["use"]["used"].get(kind, 0),
            share["fair_share"].get(kind, 0),
            total * (path == "root"),
        )
        for path, share in shares.items()
        for kind, total in share["use"]["total"].items()
    ]
    days = (
        (day.isoformat(), path, kind, *(amount * seconds for amount in amounts))
        for day, seconds in seconds_by_day(start, end)
        for path, kind, *amounts in rates
        if any(amounts)
    )
    rows.add_to(Share, ("day", "queue", "resource"), days, ("had", "due", "offered"))


def _remember(change: Change, stints: Mapping[tuple[str, str], list[usage.Stint]]) -> None:
    stored = {
        (row.queue, row.owner): row for row in having(PastUse.objects.all(), "owner", (o for _, o in stints))
    }
    found = [stored.get(key) or PastUse(queue=key[0], owner=key[1], at=change.now) for key in stints]
    for row in found:
        before = scheduler.PastUse(row.queue, row.owner, row.at.timestamp(), row.amounts, row.runs)
        after = usage.charged(
            before, change.now.timestamp(), stints[before[:2]], change.cluster.usage_half_life
        )
        row.at, row.amounts, row.runs = change.now, after.amounts, after.runs
    change.save([row for row in found if row.pk], "at", "amounts", "runs")
    change.create([row for row in found if not row.pk])


def keep_queue(application: Application, path: str) -> None:
    """It is leaving this queue, to which the containers that it has had so far stay charged."""
    Container.objects.filter(request__application=application, former_queue="").update(former_queue=path)


def follow_rename(old: str, new: str) -> None:
    theirs = Usage.objects.filter(user=old)
    stored = list(theirs.values_list(*Totals.KEYS, *SUMS, *PEAKS))
    theirs.delete()
    _add((grain, day, new, *rest) for grain, day, _, *rest in stored)
    PastUse.objects.filter(owner=new).delete()
    PastUse.objects.filter(owner=old).update(owner=new)


def follow_label_names(names: Mapping[str, str]) -> None:
    """Only a label with a value has totals, so one that becomes a flag leaves its past under the old name."""
    for old, new in names.items():
        if "=" in old and "=" in new:
            # A label that has been deleted may have left totals under the new name.
            earlier = Usage.objects.filter(label=new)
            stored = list(earlier.values_list(*Totals.KEYS, *SUMS, *PEAKS))
            earlier.delete()
            Usage.objects.filter(label=old).update(label=new)
            _add(stored)
