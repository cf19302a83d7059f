"""Refusing a document that was written for a state of things that has passed."""

import json
from collections.abc import Iterator

from cluster.models import Application, Node, Queue
from cluster.operations.change import Change
from cluster.queries import entries
from cluster.queries.entries import SECRET_KEYS, Entry
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.base import Spec, parse
from cluster.schema.document import Expectations
from cluster.storage.reading import having
from scheduler.language.errors import InputError

_NOT_COMPARED = set(SECRET_KEYS)
"""A comparison would tell anyone whether they had guessed another's secret."""


def refuse_stale(change: Change, expected: Expectations) -> None:
    for what, spec, current in _pairs(change, expected):
        if current is None:
            raise _stale(f"{what} is gone")
        wanted = spec.given("requests")
        if unknown := wanted.keys() - (current.keys() - _NOT_COMPARED):
            raise InputError(f"'{min(unknown)}' of {what} cannot be expected", "expect")
        found = parse(type(spec), {key: current[key] for key in wanted}).given()
        for key in wanted:
            if found[key] != wanted[key]:
                raise _stale(
                    f"the {key} of {what} is now {json.dumps(current[key], ensure_ascii=False)[:200]}"
                )


def _stale(cause: str) -> InputError:
    return InputError(f"this is stale, since {cause}")


def _pairs(change: Change, expected: Expectations) -> Iterator[tuple[str, Spec, Entry | None]]:
    """Each expected entry's name, the entry, and what it is now."""
    yield "the settings", expected.settings, entries.settings_entry(change.cluster)
    if expected.nodes:
        rows = list(having(Node.objects.all(), "name", (spec.name for spec in expected.nodes)))
        labels = labels_by_node([row.id for row in rows])
        nodes = {row.name: entries.node_entry(row, labels[row.id]) for row in rows}
        yield from ((f"node {spec.name}", spec, nodes.get(spec.name)) for spec in expected.nodes)
    paths = (spec.path for spec in expected.queues)
    queues = {row.path: entries.queue_entry(row) for row in having(Queue.objects.all(), "path", paths)}
    yield from ((f"queue {spec.path}", spec, queues.get(spec.path)) for spec in expected.queues)
    for spec in expected.applications:
        application = Application.objects.filter(id=spec.id).first()
        if application and application.finished_at:
            raise _stale(f"application {spec.name} has ended: {application.state}")
        yield (
            f"application {spec.name}",
            spec,
            entries.application_entry(application) if application else None,
        )
        requests = {row.name: row for row in application.requests.all()} if application else {}
        for each in spec.requests:
            request = requests.get(each.name)
            yield (
                f"request {spec.name}/{each.name}",
                each,
                entries.request_entry(request) if request else None,
            )
