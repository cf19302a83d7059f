"""Answers to a question: stored and running together."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from cluster.queries.inventory.labels import declared_keys
from cluster.queries.inventory.occupancy import in_order
from cluster.queries.ledger import stored
from cluster.queries.ledger.days import Period, midnight
from cluster.queries.ledger.figures import HOUR, Figures
from cluster.queries.ledger.question import Question
from cluster.queries.ledger.running import Running
from cluster.storage.reading import consistent_read
from scheduler.language.errors import InputError, nearest, shown
from scheduler.language.labels import key_of


class Answer:
    """Use it inside `consistent_read`, or a container that ends meanwhile would count twice."""

    def __init__(self, question: Question, now: datetime) -> None:
        resources, self.labels = stored.known()
        if question.is_by_label:
            _check_key(question, declared_keys() | set(map(key_of, self.labels)))
        self.question, self._running = question, Running(question, now)
        self.resources = in_order([*resources, *self._running.resources])

    def by_name(self, resource: str) -> dict[str, Figures]:
        """A label's name is its key=value."""
        found = stored.by_name(self.question, resource)
        for name, figures in self._running.by_name(resource).items():
            found[name].add(figures)
        return found

    def by_resource(self) -> dict[str, Figures]:
        found = stored.by_resource(self.question, self.resources)
        for resource in self.resources:
            for figures in self._running.by_name(resource).values():
                found[resource].add(figures)
        return {resource: found[resource] for resource in self.resources}

    def over_time(
        self, resource: str, names: Collection[str], steps: Sequence[date]
    ) -> dict[str | None, list[Figures]]:
        """Amounts and waits of these names, and of all as None. `steps` are the period's days, or its months."""
        beginnings = [midnight(day).timestamp() for day in steps]
        series = {name: self._running.over_time(resource, name, beginnings) for name in (*names, None)}
        by_month = len(steps) < self.question.period.length
        for day, name, figures in stored.over_time(self.question, resource, names, by_month=by_month):
            series[name][bisect_right(steps, day) - 1].add(figures)
        return series


def _check_key(question: Question, keys: set[str]) -> None:
    if (by := question.by) not in keys:
        raise InputError(f"expected user, queue or a label key, not {shown(by)}{nearest(by, keys)}", "by")
    if question.label and key_of(question.label) != by:
        raise InputError(f"use on one label cannot be divided by another, such as {by}", "label")


def usage_report(now: datetime, by: str = "", since: str = "", until: str = "") -> dict[str, Any]:
    """Resource-hours, most first."""
    question = Question(Period.parse(now, since, until), by or "user")
    hours: defaultdict[str, dict[str, float]] = defaultdict(dict)
    with consistent_read():
        answer = Answer(question, now)
        for resource in sorted(answer.resources):
            for name, figures in answer.by_name(resource).items():
                hours[name.partition("=")[2] if question.is_by_label else name][resource] = round(
                    figures.amount / HOUR, 6
                )
    ordered = sorted(hours, key=lambda name: (-hours[name].get("gpu", 0), -hours[name].get("cpu", 0), name))
    results = [{"name": name, "hours": hours[name]} for name in ordered]
    return {
        "by": question.by,
        "since": question.period.start,
        "until": question.period.end,
        "results": results,
    }
