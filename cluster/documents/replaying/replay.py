"""A period's work again, on the cluster as it is and with a change, beside what really happened."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

import scheduler
from cluster.documents.replaying.what_if import Inventory, WhatIf
from cluster.models import Event
from cluster.queries.planning.past_use import past_use_at
from cluster.queries.planning.recording import read_recording
from cluster.storage.reading import consistent_read
from scheduler.language.errors import InputError
from scheduler.language.resources import added, numbers
from scheduler.replaying.figures import agreement, measure
from scheduler.replaying.lead_in import LeadIn
from scheduler.replaying.recording import Recording
from scheduler.replaying.replay import Replay

Progress = Callable[[str, float], None]
"""Told what is being done, and the fraction of the whole that is done. It may raise to stop the replay."""
Comparison = dict[str, Any]
_SHORTEST_LEAD_IN, _LONGEST_LEAD_IN = timedelta(hours=3), timedelta(days=1)


def replay(
    since: datetime, until: datetime, what_if: WhatIf, tell: Progress = lambda doing, done: None
) -> Comparison:
    """It only reads the database, and takes no lock."""
    check_period(since, until)
    tell("Reading the record", 0)
    earlier = since - min(max(until - since, _SHORTEST_LEAD_IN), _LONGEST_LEAD_IN)
    with consistent_read():
        inventory = Inventory(since, until)
        paths, edited = {queue.path for queue in inventory.queues}, _edited_since(since)
        recording, prelude = read_recording(since, until, paths), read_recording(earlier, since, paths)
        past_use = past_use_at(earlier, inventory.cluster.usage_half_life)
    if not recording.applications:
        raise InputError("no work was running or waiting in this period")
    tell("Making the change to a copy", 0)
    before, after, changes = inventory.layouts(what_if)
    if what_if and not changes:
        raise InputError("the change leaves the cluster as it is")
    layouts = {"unchanged": before, "changed": after} if changes else {"unchanged": before}
    layouts = {name: _with_queues(each, recording) for name, each in layouts.items()}
    whole, done = (since - earlier + (until - since) * len(layouts)).total_seconds(), 0.0

    def play(doing: str, played: Replay, period: Recording) -> None:
        nonlocal done
        for moment in played.moments():
            tell(doing, (done + moment - period.since) / whole)
        done += period.until - period.since

    lead_in = LeadIn(prelude, replace(_with_queues(before, prelude), past_use=past_use))
    play("Following the time before", lead_in, prelude)
    found: Comparison = {"since": since.isoformat(), "until": until.isoformat(), "changes": changes}
    found |= {"edited_since": edited, "recorded": measure(recording, recording.course)}
    for name, layout in layouts.items():
        play(
            f"Replaying the {name} cluster",
            played := Replay(recording, lead_in.remembered_by(layout)),
            recording,
        )
        course = played.course()
        capacity = added((node.capacity, 1) for node in layout.nodes if node.state != "lost")
        found[name] = measure(recording, course)
        found[name] |= {"capacity": numbers(capacity), "guessed": len(played.scripts.guessed)}
        if name == "unchanged":
            found["agreement"] = agreement(recording, course)
    return found


def check_period(since: datetime, until: datetime) -> None:
    now, days = timezone.now(), settings.TREADLE_RETENTION_DAYS
    if until > now:
        raise InputError("the period cannot end in the future", "until")
    if until - since < timedelta(seconds=1):
        raise InputError("the period must begin before it ends", "since")
    if since < now - timedelta(days=days, hours=1):  # what was asked for as "30d" may have waited its turn
        raise InputError(
            f"finished work is kept for {days:g} days, so the period cannot begin earlier", "since"
        )


def _edited_since(since: datetime) -> dict[str, int]:
    """How many nodes, labels and queues, and whether the settings, have been edited. They are replayed as they are."""
    events = Event.objects.filter(at__gte=since).order_by().values("name").distinct()
    counts = {kind: events.filter(kind=kind).count() for kind in ("node", "label", "queue", "settings")}
    return {kind: count for kind, count in counts.items() if count}


def _with_queues(layout: scheduler.Snapshot, recording: Recording) -> scheduler.Snapshot:
    used = {application.queue for application in recording.applications.values()}
    if outgrown := used & {queue.path.rpartition(".")[0] for queue in layout.queues}:
        raise InputError(f"{min(outgrown)} had work in this period, so the change cannot give it children")
    missing = sorted(used - {queue.path for queue in layout.queues})
    return replace(layout, queues=[*layout.queues, *(scheduler.Queue(path=path) for path in missing)])
