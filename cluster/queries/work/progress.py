"""How far requests and applications have got."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Exists, OuterRef, QuerySet, Sum

from cluster.models import Application, Container, Dependency, Request
from cluster.storage.reading import having
from scheduler.life import indexes
from treadle.arrays import index_at

_STOPPING = Container.objects.filter(state=Container.State.STOPPING).order_by()
_CONNECTED = """
WITH RECURSIVE step(id) AS (
    SELECT CAST(%s AS bigint)
    UNION
    SELECT CASE WHEN link.application_id = step.id THEN link.awaited_id ELSE link.application_id END
    FROM step JOIN cluster_dependency link ON link.application_id = step.id OR link.awaited_id = step.id
)
SELECT id FROM step LIMIT %s
"""


def stopping(owner: str, ids: Iterable[int]) -> dict[int, int]:
    """By the id of a "request" or a "request__application". Such containers are live, but no longer running."""
    return dict(having(_STOPPING.values_list(owner).annotate(Count("id")), owner, ids))


def live_in_all() -> int:
    total: int = Request.objects.filter(live__gt=0).aggregate(total=Sum("live", default=0))["total"]
    return total


def running_in_all() -> int:
    return live_in_all() - _STOPPING.count()


def state_of(request: Request, running: int) -> str:
    if request.live or request.pending:
        return "running" if running else "waiting" if request.pending else "stopping"
    if request.given_up:
        return "failed"
    if request.kills or request.finished < request.count:
        return "killed"
    return "completed" if request.finished else "empty"


def asking_for_nothing() -> QuerySet[Application]:
    """They stay pending until they are given a count, as one made through YARN's API may be."""
    waits = Exists(Request.objects.waiting().filter(application=OuterRef("pk")))
    return Application.objects.filter(~waits, finished_at=None, state=Application.State.PENDING)


def done_with(request: Request) -> indexes.Runs:
    """The positions that are not asked for again. Without a command any container is as good as another."""
    if not request.command:
        return indexes.joined([(0, request.finished)])
    live = request.containers.filter(ended_at=None).values_list("index", flat=True)
    return indexes.without(request.taken, indexes.runs_of(index or 0 for index in live))


class Piece(NamedTuple):
    number: int
    """Its index, as people know it."""
    state: str
    container: int | None
    """Its latest attempt, if that is still on record."""


def pieces(request: Request, positions: range) -> list[Piece]:
    attempts = request.containers.filter(index__gte=positions.start, index__lt=positions.stop).order_by("id")
    latest = {position: (state, pk) for position, state, pk in attempts.values_list("index", "state", "id")}
    untaken = set(indexes.each_of(indexes.without([[positions.start, positions.stop]], request.taken)))
    found = []
    for position in positions:
        state, container = latest.get(position, ("finished", None))
        if position in untaken and not (container and request.application.finished_at):
            state = "not run" if request.application.finished_at else "waiting"
        found.append(Piece(index_at(request.array, position), state, container))
    return found


class Step(NamedTuple):
    stage: int
    """From 1: one more than that of the latest step which it follows."""
    follows: list[int]


def pipeline(application: Application, most: int) -> dict[int, Step]:
    """By id, in order: the nearest applications that dependencies tie to this one, and itself."""
    with connection.cursor() as cursor:
        cursor.execute(_CONNECTED, [application.id, most])
        ids = [pk for (pk,) in cursor.fetchall()]
    follows = defaultdict[int, list[int]](list)
    links = Dependency.objects.filter(application__in=ids, awaited_id__in=ids).order_by("awaited_id")
    for follower, awaited in links.values_list("application", "awaited_id"):
        follows[follower].append(awaited)
    try:
        order = list(TopologicalSorter({pk: follows[pk] for pk in ids}).static_order())
    except CycleError:  # only unfinished applications are kept from forming one
        order = sorted(ids)
    stages: dict[int, int] = {}
    for pk in order:
        stages[pk] = 1 + max((stages.get(each, 0) for each in follows[pk]), default=0)
    return {pk: Step(stages[pk], follows[pk]) for pk in sorted(ids, key=lambda pk: (stages[pk], pk))}
