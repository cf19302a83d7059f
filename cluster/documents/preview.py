"""What a change would do: it is made and rolled back, and a fork of the engine that has heard of it moves forward."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cluster.models import Container, Request
from cluster.operations.change import Change, changing
from cluster.queries.doubts import doubts
from cluster.queries.engine import feed, follower
from cluster.queries.engine.future import Effects, Future, violations_of
from cluster.queries.engine.report import container_entries
from cluster.queries.entries import Entry

Action = Callable[[Change], object]
MOST_LISTED = 1000


@dataclass(frozen=True)
class Preview:
    """Containers, violations and waiting requests are entries of the report. What would happen anyway is left out."""

    changes: list[Entry]
    warnings: list[str]
    effects: Effects
    seconds: float
    """How far ahead it looked: until every wait, grace and drain had run out."""
    is_whole: bool
    """Otherwise there was more to follow than it had time for."""
    on_resuming: bool
    """Scheduling is paused, and this is what follows once it is resumed."""
    future: Future

    @cached_property
    def pending(self) -> list[Entry]:
        return self.future.pending()

    def as_json(self) -> dict[str, Any]:
        """A list of more than `MOST_LISTED` keeps what the change touches, and `omitted` says how many more it has."""
        edited = {change["name"] for change in self.changes}
        report, lengths = self.future.report(MOST_LISTED, edited)
        effects = {name: entries[:MOST_LISTED] for name, entries in self.effects._asdict().items()}
        lengths |= {name: len(entries) for name, entries in self.effects._asdict().items()}
        effects |= {"seconds": self.seconds, "is_whole": self.is_whole, "on_resuming": self.on_resuming}
        omitted = {name: length - MOST_LISTED for name, length in lengths.items() if length > MOST_LISTED}
        return {
            "changes": self.changes,
            "warnings": self.warnings,
            "report": report,
            "effects": effects,
            "omitted": omitted,
        }


class ClusterChanged(Exception):
    """Applying would no longer do what the preview showed. Nothing was applied."""

    def __init__(self, preview: Preview) -> None:
        super().__init__("The cluster has changed in a way that matters since this preview.")
        self.preview = preview


def preview(user: User | None, action: Action, now: datetime | None = None) -> Preview:
    now = now or timezone.now()
    with follower.following() as kept:
        before = kept.fork()
        violations = violations_of(kept.engine, now.timestamp())
    with transaction.atomic():
        with changing(user, now) as change:
            meanwhile = feed.read_since(before.cluster, before.faults)
            action(change)
        update, warnings = feed.read_since(meanwhile.cluster, meanwhile.faults), doubts(edits(change))
        edited = list(container_entries(Container.objects.filter(revision=change.revision).order_by()))
        arrays = dict(Request.objects.filter(revision=change.revision).order_by().values_list("id", "array"))
        transaction.set_rollback(True)
    was, unchanged = meanwhile.cluster, meanwhile.given_to(before.engine)
    engine = update.given_to(unchanged.fork())
    if was.revision != before.cluster.revision:
        violations = violations_of(unchanged, now.timestamp())
    on_resuming = was.paused and update.cluster.paused
    future = Future(
        engine, now.timestamp(), update.cluster.last_container_id, edited, arrays, resumed=on_resuming
    )
    is_whole, effects = future.run(), future.effects(unchanged.records.containers, violations)
    seconds = future.now - now.timestamp()
    if any(effects) and (on_resuming or seconds or was.needs_round(now)):
        live = dict(unchanged.records.containers)
        anyway = Future(unchanged, now.timestamp(), was.last_container_id, [], {}, resumed=on_resuming)
        anyway.run(until=future.now)
        effects = future.effects(live, violations, anyway)
    return Preview(edits(change), warnings, effects, seconds, is_whole, on_resuming, future)


def promise(shown: Preview) -> str:
    """What a form carries from a preview to `apply_as_previewed`: the edits, and whom they would harm."""
    return json.dumps({"edits": _digest(shown.changes), "harmed": _harmed(shown)})


def apply_as_previewed(user: User | None, action: Action, promised: str) -> list[Entry]:
    """Apply, unless the edits now differ or they would harm work that the preview did not show."""
    current = preview(user, action)
    try:
        terms = json.loads(promised)
        digest, harmed = terms["edits"], terms["harmed"]
        kept = all(count <= harmed.get(key, 0) for key, count in _harmed(current).items())
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ClusterChanged(current) from None
    with changing(user) as change:
        action(change)
        if not kept or _digest(edits(change)) != digest:
            raise ClusterChanged(current)
        return edits(change)


def edits(change: Change) -> list[Entry]:
    return [event.as_change() for event in change.events]


def outcome(change: Change) -> dict[str, Any]:
    """Of a change that was really made: the first two keys of a preview's JSON."""
    return {"changes": (changes := edits(change)), "warnings": doubts(changes)}


def _digest(changes: list[Entry]) -> str:
    """Ids and deadlines follow from the moment of applying, and what ends is judged by `_harmed`."""
    edited = (
        change for change in changes if change["action"] not in ("lost", "stopping", "completed", "failed")
    )
    essentials = [
        [change["kind"], change["name"], change["action"]]
        + [
            {k: v for k, v in change[side].items() if k not in ("id", "drain_deadline", "containers")}
            for side in ("before", "after")
        ]
        for change in edited
    ]
    return hashlib.sha256(json.dumps(essentials, sort_keys=True).encode()).hexdigest()


def _harmed(shown: Preview) -> dict[str, int]:
    """Containers stopped or put in violation, counted by a short digest of their application."""
    harmed: dict[str, int] = {}
    for entry in (*shown.effects.stopped, *shown.effects.violations_appearing):
        key = hashlib.sha256(f"{entry.get('code')} {entry['application']}".encode()).hexdigest()[:8]
        harmed[key] = harmed.get(key, 0) + 1
    return harmed
