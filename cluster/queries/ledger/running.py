"""What live containers have had so far. They enter the stored totals when they end."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np
from django.db.models import BigIntegerField, Count, TextField
from django.db.models.functions import Cast, Coalesce

from cluster.models import Container, Label, Request
from cluster.queries.callers.access import lineage
from cluster.queries.engine.quarantine import is_size
from cluster.queries.engine.records import seconds
from cluster.queries.inventory.labels import carriers
from cluster.queries.ledger.figures import Figures
from cluster.queries.ledger.question import Question, beginning
from cluster.storage.reading import Joined, decoded, raw_rows
from scheduler.language.resources import Amounts

_ABSENT = -1


class _Batch(NamedTuple):
    """Containers of one request that started together."""

    name: str
    """Their user or queue."""
    size: Amounts
    start: float
    waited: float
    containers: int
    columns: list[str]
    """Their nodes, and then their use of each measured resource, joined by commas."""


class Running:
    """There may be 100,000 containers, so they are counted in arrays, with an element for each batch and name."""

    def __init__(self, question: Question, now: datetime) -> None:
        self._start, self._end = question.period.start.timestamp(), min(now, question.period.end).timestamp()
        batches = _read(question) if self._start <= self._end else []

        def column(values: Iterable[float]) -> np.ndarray:
            return np.fromiter(values, dtype=float)

        nodes, *used = (
            np.fromstring(",".join(each.columns[at] for each in batches), dtype=np.int64, sep=",")
            for at in range(1 + len(Container.MEASURED))
        )
        labels, label = _labels_of(nodes, question)
        batch = np.repeat(np.arange(len(batches)), column(each.containers for each in batches).astype(int))
        wanted, width = label != _ABSENT, len(labels) or 1
        keys, element, self._counts = np.unique(
            (batch * width + label)[wanted], return_inverse=True, return_counts=True
        )
        batch, label = np.divmod(keys, width)
        self._names = labels if question.is_by_label else sorted({each.name for each in batches})
        numbers = {name: number for number, name in enumerate(self._names)}
        self._name = (
            label if question.is_by_label else column(numbers[x.name] for x in batches).astype(int)[batch]
        )
        self._starts = column(each.start for each in batches)[batch]
        self._waits = column(each.waited for each in batches)[batch]
        self.resources = {resource for each in batches for resource in each.size}
        self._sizes = {kind: column(x.size.get(kind, 0) for x in batches)[batch] for kind in self.resources}
        self._measures = {
            kind: [
                np.bincount(element, each[wanted], len(keys))
                for each in (amounts != _ABSENT, amounts.clip(min=0))
            ]
            for kind, amounts in zip(Container.MEASURED, used, strict=True)
        }
        """How many were measured, and what they use together."""

    def by_name(self, resource: str) -> dict[str, Figures]:
        if (sizes := self._sizes.get(resource)) is None:
            return {}
        lasted = (self._end - self._starts.clip(min=self._start)).clip(min=0) * (sizes > 0)
        measured, used = self._measures.get(resource, (0, 0))
        starts = self._counts * (sizes > 0) * (self._waits != _ABSENT) * (self._starts >= self._start)
        columns = (
            sizes,
            sizes * self._counts * lasted,
            sizes * measured * lasted,
            used * lasted,
            starts,
            starts * self._waits,
        )
        sums = [np.bincount(self._name, each, len(self._names)).tolist() for each in columns]
        longest = np.zeros(len(self._names))
        np.maximum.at(longest, self._name, self._waits * (starts > 0))
        found = zip(self._names, *sums, longest.tolist(), strict=True)
        return {
            name: Figures(had, seen, in_use, round(count), waited, most)
            for name, size, had, seen, in_use, count, waited, most in found
            if size
        }

    def over_time(self, resource: str, name: str | None, beginnings: Sequence[float]) -> list[Figures]:
        """Amounts and waits from each of these moments to the next, for one name or all."""
        sizes, counts = self._sizes.get(resource, 0), self._counts
        if name is not None:
            counts = counts * (self._name == (self._names.index(name) if name in self._names else _ABSENT))
        edges = [min(edge, self._end) for edge in (*beginnings, self._end)]
        so_far = [(sizes * counts * (edge - self._starts).clip(min=0)).sum() for edge in edges]
        steps = np.searchsorted(beginnings, self._starts, side="right")
        starts = counts * (sizes > 0) * (self._waits != _ABSENT)
        sums = (np.bincount(steps, each, len(edges))[1:].tolist() for each in (starts, starts * self._waits))
        return [
            Figures(amount, starts=round(count), waited=waited)
            for amount, count, waited in zip(np.diff(so_far).tolist(), *sums, strict=True)
        ]


def _read(question: Question) -> list[_Batch]:
    facts = "application__owner__username", "application__queue__path", Cast("resources", TextField())
    active = Request.objects.filter(live__gt=0).order_by().values_list("id", *facts)
    checked = cache(lambda text: decoded(text) if is_size(decoded(text)) else None)
    requests = {pk: (user, queue, checked(size)) for pk, user, queue, size in raw_rows(active)}
    live = Container.objects.filter(ended_at=None, started_at__lt=question.period.end).order_by()
    joined = {
        f"every_{name}": Joined(Coalesce(name, _ABSENT, output_field=BigIntegerField()))
        for name in ("node_id", *Container.MEASURED.values())
    }
    rows = live.values_list("request", "former_queue", "started_at", "waited").annotate(
        n=Count("id"), **joined
    )
    batches = []
    for request, former_queue, started_at, waited, count, *columns in raw_rows(rows):
        user, queue, size = requests.get(request, ("", "", None))
        queue = former_queue or queue or "root"
        is_beneath = not question.queue or question.queue in lineage(queue)
        if size and is_beneath and question.user in ("", user):
            name, wait = user if question.by == "user" else queue, _ABSENT if waited is None else waited
            batches.append(_Batch(name, size, seconds(started_at) or 0, wait, count, columns))
    return batches


def _labels_of(nodes: np.ndarray, question: Question) -> tuple[list[str], np.ndarray]:
    """The labels that the question is about, and which of them each node has. With none, every node will do."""
    if not (question.label or question.is_by_label):
        return [], np.zeros_like(nodes)
    values = Label.objects.filter(beginning("name", f"{question.by}=")).values_list("name", flat=True)
    carrying = carriers([question.label] if question.label else values)
    label_of = np.full(max([nodes.max(initial=0), *map(max, carrying.values())]) + 2, _ABSENT)
    for number, ids in enumerate(carrying.values()):
        label_of[ids] = number
    return list(carrying), label_of[nodes]
