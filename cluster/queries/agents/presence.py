"""What the server knows of its agents, and how long it waits for them."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from cluster.models import Agent, Container, Node

_HEARTBEATS_A_SECOND = 50


def timeout() -> timedelta:
    """How long an agent may be silent. Every other period here is a fraction of it."""
    return timedelta(seconds=settings.TREADLE_AGENT_TIMEOUT)


def heartbeat_interval(agents: int) -> float:
    """A second in a small cluster; longer in a large one, so that the load on the server stays level."""
    return min(max(agents / _HEARTBEATS_A_SECOND, 1), timeout().total_seconds() / 4)


def expected() -> QuerySet[Agent]:
    """Those whose node is not lost."""
    return Agent.objects.exclude(node__state=Node.State.LOST).select_related("node").order_by("node__name")


def silent(now: datetime) -> QuerySet[Agent]:
    return expected().filter(seen_at__lt=now - timeout())


def unconfirmed(now: datetime) -> QuerySet[Agent]:
    """The silent, and those whose node is lost with commands that may still run."""
    in_doubt = Container.objects.filter(node=OuterRef("node"), ended_at=None)
    quiet = Agent.objects.filter(seen_at__lt=now - timeout()).select_related("node").order_by("node__name")
    return quiet.filter(~Q(node__state=Node.State.LOST) | Exists(in_doubt))


def key_of(container: Container) -> str:
    """What its agent knows it by. An export keeps both parts, so a cluster loaded from one adopts its processes."""
    return f"{container.id}-{abs(round(container.started_at.timestamp() * 1e6)):x}"
