"""The frame around every operation: one transaction, the cluster lock, the audit trail and the wake-up."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from cluster.models import Agent, Cluster, Event
from cluster.models.followed import Followed
from cluster.operations.wakeup import wake
from cluster.queries.callers.access import Access
from cluster.queries.entries import SECRET_KEYS, Entry
from cluster.queries.wording import worded
from cluster.storage import rows
from cluster.storage.reading import chunks
from cluster.storage.scratch import current_scratch
from scheduler.language.errors import InputError

SCHEDULER = "(scheduler)"
"""The actor behind rounds and timers. No user name has parentheses."""
_LAYOUT = {"settings", "label", "label_rule", "node", "queue", "reservation"}
"""The kinds of audited edit after which a kept state reads these tables whole."""


class Change:
    """Operations take one as their first argument. Several may share it, and then stand or fall together."""

    def __init__(self, cluster: Cluster, user: User | None, now: datetime) -> None:
        self.cluster, self.user, self.now = cluster, user, now
        self.revision = cluster.revision + 1
        self.events: list[Event] = []
        self.calls_for_round = False
        self.invalidates_plans = False
        self.nodes_with_news: set[int] = set()
        """Their agents have something to start or stop, and are woken."""

    @cached_property
    def access(self) -> Access | None:
        """None when Treadle itself acts."""
        return Access(self.user) if self.user else None

    def may(self, permission: str) -> bool:
        return self.access is None or self.access.has(permission)

    def require(self, permission: str, doing: str) -> None:
        if not self.may(permission):
            raise PermissionDenied(f"{self.user} may not {doing}: that takes the '{permission}' permission")

    def touch(self, *, invalidates: bool = True) -> None:
        """Call for a round. Only new demand and ending containers leave a plan in the making valid."""
        self.calls_for_round = True
        self.invalidates_plans |= invalidates

    def touch_layout(self) -> None:
        """For a change to nodes or queues that `record_edit` does not hear of."""
        self.cluster.layout_revision = self.revision
        self.touch()

    def save(self, instances: Collection[Followed], *fields: str) -> None:
        for row in instances:
            row.revision = self.revision
        rows.update(instances, *fields, "revision")

    def create(self, instances: Sequence[Followed]) -> None:
        for row in instances:
            row.revision = self.revision
        rows.create(instances)

    def moment(self, given: datetime | float) -> datetime:
        if isinstance(given, datetime):
            return given
        if (origin := self.simulation_start) is None:
            raise InputError(
                "seconds from the start are for `treadle simulate`; give a time such as 2027-01-31T18:00Z"
            )
        return origin + timedelta(seconds=given)

    @cached_property
    def simulation_start(self) -> datetime | None:
        scratch = current_scratch()
        return scratch.simulation_start if scratch else None

    def record(self, kind: str, name: str, action: str, summary: str, **details: Any) -> None:
        """`details` are further fields of the event: before, after, application_id, cause_id."""
        if self.simulation_start:  # nobody reads a simulation's audit trail
            return
        actor = self.user.username if self.user else SCHEDULER
        event = Event(
            at=self.now, actor=actor, kind=kind, name=name, action=action, summary=summary, **details
        )
        self.events.append(event)

    def record_edit(
        self,
        kind: str,
        name: str,
        before: Entry | None,
        after: Entry | None,
        *,
        invalidates: bool = True,
        **details: Any,
    ) -> bool:
        """Audit the difference between two document entries, if there is one. None is "did not exist"."""
        if before == after:
            return False
        if before is None or after is None:
            action = "created" if before is None else "deleted"
            summary = f"{action.capitalize()} {kind} {name}"
        else:
            keys = [key for key in after if before.get(key) != after[key]]
            before, after = {key: before.get(key) for key in keys}, {key: after[key] for key in keys}
            action = "updated"
            summary = (
                f"Changed {kind} {name}: {'; '.join(_describe(key, before[key], after[key]) for key in keys)}"
            )
        self.record(kind, name, action, summary, before=_public(before), after=_public(after), **details)
        self.touch(invalidates=invalidates)
        if kind in _LAYOUT:
            self.cluster.layout_revision = self.revision
        return True


def _public(entry: Entry | None) -> Entry:
    """Everyone who can see the cluster can read the audit trail."""
    return {
        key: "(hidden)" if key in SECRET_KEYS and value else value for key, value in (entry or {}).items()
    }


def _describe(key: str, before: Any, after: Any) -> str:
    if key in SECRET_KEYS:
        return key
    if key == "labels":
        marks = [f"-{label}" for label in before if label not in after]
        return f"labels {' '.join(marks + [f'+{label}' for label in after if label not in before])}"
    return f"{key} from {worded(key, before)[:200]} to {worded(key, after)[:200]}"


@contextmanager
def changing(user: User | None, now: datetime | None = None) -> Iterator[Change]:
    """`user` is None when Treadle itself acts, which passes every permission check. Not to be nested."""
    with transaction.atomic():
        cluster = Cluster.objects.select_for_update().get(pk=1)
        was_idle, before = not cluster.has_unseen_changes, dict(vars(cluster))
        change = Change(cluster, user, now or timezone.now())
        yield change
        rows.create(change.events)
        cluster.revision = change.revision
        cluster.called_revision = change.revision if change.calls_for_round else cluster.called_revision
        cluster.epoch += change.invalidates_plans
        if user and change.calls_for_round and change.events:
            cluster.last_edit = change.events[0].id
        if cluster.has_unseen_changes:  # from which it can be told how late the round is
            cluster.wake_at = min(cluster.wake_at or change.now, change.now)
        rows.update([cluster], *(name for name, value in vars(cluster).items() if value != before[name]))
        for nodes in chunks(change.nodes_with_news):
            Agent.objects.filter(node__in=nodes).update(news=cluster.revision)
        # If changes were already waiting, a wake-up is on its way; the round that it starts looks again at its end.
        if user and change.calls_for_round and was_idle and not current_scratch():
            transaction.on_commit(wake)
