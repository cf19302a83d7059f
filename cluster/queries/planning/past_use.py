"""Each owner's faded past use as of an earlier moment. Only today's is stored."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby

from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce

import scheduler
from cluster.models import Container, Usage
from cluster.queries.engine.quarantine import is_size
from cluster.queries.engine.records import seconds
from cluster.queries.ledger.days import DAY, day_of, midnight, seconds_by_day
from cluster.queries.planning.recording import MOST_CONTAINERS
from cluster.storage.reading import decoded, raw_rows
from scheduler.life import usage

_OWNER, _QUEUE = "request__application__owner__username", "request__application__queue__path"
_SIZE = Coalesce("former_size", "request__resources")
_HALF_LIVES = 8
_LONGEST_AGO = timedelta(days=366)
_ROUNDING = 1e-6


def past_use_at(moment: datetime, half_life: float) -> list[scheduler.PastUse]:
    """Exactly, from the containers that are still on record; and to the day, from the ledger, for those before."""
    columns = "ended_at", _QUEUE, _OWNER, "started_at", Cast(_SIZE, TextField())
    latest = Container.objects.filter(ended_at__lt=moment).order_by("-ended_at").values_list(*columns)
    ended = raw_rows(latest[:MOST_CONTAINERS])[::-1]
    first = datetime.fromtimestamp(seconds(ended[0][0]) or 0, UTC) if ended else moment
    found = {past[:2]: past for past in _from_ledger(first, half_life)}
    for (ended_at, queue, owner), rows in groupby(ended, lambda row: row[:3]):
        end, key = seconds(ended_at) or 0, (queue or "root", owner)
        stints = (
            usage.Stint(decoded(size), [end - (seconds(started_at) or 0)], None, False)
            for *_, started_at, size in rows
            if is_size(decoded(size))
        )
        found[key] = usage.charged(found.get(key) or scheduler.PastUse(*key, end, {}), end, stints, half_life)
    return sorted(found.values())


def _from_ledger(first: datetime, half_life: float) -> Iterator[scheduler.PastUse]:
    """What the ledger has beyond the containers that ended at `first` or later."""
    if not half_life:
        return
    last_day, reach = day_of(first), min(timedelta(seconds=half_life * _HALF_LIVES), _LONGEST_AGO)
    known = defaultdict[tuple[object, ...], float](float)
    later = Container.objects.filter(ended_at__gte=first, started_at__lt=midnight(last_day + DAY)).order_by()
    for former_queue, queue, owner, size, start, end in later.values_list(
        "former_queue", _QUEUE, _OWNER, _SIZE, "started_at", "ended_at"
    ):
        for day, length in seconds_by_day(start, end or start) if is_size(size) else ():
            for kind, amount in size.items():
                known[day, former_queue or queue, owner, kind] += amount * length
    totals = Usage.objects.filter(
        grain=Usage.Grain.DAY, label="", day__range=(day_of(first - reach), last_day)
    )
    faded = defaultdict[tuple[str, str], defaultdict[str, float]](lambda: defaultdict(float))
    for day, queue, owner, kind, amount in totals.values_list("day", "queue", "user", "resource", "amount"):
        if (rest := amount - known[day, queue, owner, kind]) > amount * _ROUNDING:
            ago = max((first - midnight(day) - DAY / 2).total_seconds(), 0)
            faded[queue, owner][kind] += rest * 0.5 ** (ago / half_life)
    for key, amounts in faded.items():
        yield scheduler.PastUse(*key, first.timestamp(), dict(amounts))
