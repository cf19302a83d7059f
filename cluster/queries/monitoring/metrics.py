"""Prometheus metrics. They are read from the database, so every web process gives the same ones."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from django.db.models import Count, Min, Sum
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cluster.models import Cluster, Node, Queue, Request, Violation
from cluster.queries.codes import VERDICTS, VIOLATION_CODES
from cluster.queries.engine.quarantine import recorded_faults
from cluster.queries.monitoring.liveness import rounds_have_stopped
from cluster.queries.work.progress import live_in_all
from cluster.storage.reading import consistent_read
from scheduler.language.resources import numbers

# Each is always there, if only as 0, so that an alert can compare it.
_VERDICTS = (*VERDICTS, "new")


def _gauge(name: str, about: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"treadle_{name}", about, value)


def _gauges(
    name: str, about: str, labels: list[str], rows: Iterable[tuple[str | float, ...]]
) -> GaugeMetricFamily:
    """A row is its labels' values, then the number."""
    family = GaugeMetricFamily(f"treadle_{name}", about, labels=labels)
    for *values, number in rows:
        family.add_metric([str(value) for value in values], float(number))
    return family


def _by_type(amounts: Mapping[str, Mapping[str, int]]) -> Iterator[tuple[str, str, float]]:
    return ((path, kind, amount) for path, each in amounts.items() for kind, amount in numbers(each).items())


class ClusterMetrics(Collector):
    def __init__(self, now: datetime) -> None:
        self.now = now

    def collect(self) -> list[GaugeMetricFamily]:
        with consistent_read():
            return [*self._rounds(), *self._shares(), *self._work(), *self._nodes()]

    def _rounds(self) -> Iterator[GaugeMetricFamily]:
        cluster = Cluster.get()
        yield _gauge(
            "rounds_stopped", "1 if no worker is doing what is due.", rounds_have_stopped(cluster, self.now)
        )
        yield _gauge("paused", "1 while an operator has paused scheduling.", cluster.paused)
        yield _gauge("rows_set_aside", "Rows that the scheduler fails on.", len(recorded_faults()))
        if cluster.last_round_at:
            age = (self.now - cluster.last_round_at).total_seconds()
            yield _gauge("last_round_age_seconds", "Since the last round began.", age)
            yield _gauge(
                "last_round_duration_seconds", "What the last round took.", cluster.last_round_seconds
            )

    def _shares(self) -> Iterator[GaugeMetricFamily]:
        shares = {path: share for path, share in Queue.objects.values_list("path", "share") if share}
        dominant = ((path, share["dominant_share"]) for path, share in shares.items())
        yield _gauges("queue_dominant_share", "The largest used fraction of its reach.", ["queue"], dominant)
        for name, about, amounts in (
            ("used", "In use", {path: share["use"]["used"] for path, share in shares.items()}),
            ("fair_share", "Due now", {path: share["fair_share"] for path, share in shares.items()}),
            ("reach", "Within reach", {path: share["use"]["total"] for path, share in shares.items()}),
        ):
            about = f"{about}: cores, MiB or a count."
            yield _gauges(f"queue_{name}", about, ["queue", "resource"], _by_type(amounts))

    def _work(self) -> Iterator[GaugeMetricFamily]:
        waiting = Request.objects.waiting()
        by_verdict = {
            verdict or "new": count
            for verdict, count in waiting.values_list("explanation__verdict")
            .annotate(Sum("pending"))
            .order_by()
        }
        rows = (dict.fromkeys(_VERDICTS, 0) | by_verdict).items()
        yield _gauges(
            "waiting_containers", "By why they wait; new ones are not yet judged.", ["verdict"], rows
        )
        since = waiting.aggregate(first=Min("waiting_since"))["first"] or self.now
        yield _gauge("longest_wait_seconds", "Of the waiting requests.", (self.now - since).total_seconds())
        yield _gauge("live_containers", "Starting, running or stopping.", live_in_all())

    def _nodes(self) -> Iterator[GaugeMetricFamily]:
        for name, about, model, field, values in (
            ("nodes", "By state.", Node, "state", Node.State.values),
            (
                "violations",
                "Containers out of place, and nodes over capacity.",
                Violation,
                "code",
                VIOLATION_CODES,
            ),
        ):
            counts = dict(model.objects.values_list(field).annotate(Count("id")).order_by())
            yield _gauges(name, about, [field], (dict.fromkeys(values, 0) | counts).items())
