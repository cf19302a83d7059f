"""Rounds against a real database, each beside the bare cost of its rows. Runs in a process of its own.

The database is that of the environment, and is emptied first. Prints JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import django

from benchmarks.validity import check
from benchmarks.workloads import Placement, Workload, plain

os.environ["DJANGO_SETTINGS_MODULE"] = "cluster.site.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.utils import timezone  # noqa: E402

from cluster.documents.apply import apply_document  # noqa: E402
from cluster.models import Container  # noqa: E402
from cluster.operations import rows  # noqa: E402
from cluster.operations.change import changing  # noqa: E402
from cluster.operations.specs import Document, parse  # noqa: E402
from cluster.rounds.driver import rounds_until_settled  # noqa: E402

SUBMISSIONS = 20
_TABLE = Container._meta.db_table


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _apply(document: dict[str, Any]) -> None:
    with changing(None) as change:
        apply_document(change, parse(Document, document))


def _document(workload: Workload) -> dict[str, Any]:
    return {
        "nodes": [{"name": n.name, "rack": n.rack, "resources": n.size._asdict()} for n in workload.nodes],
        "queues": [{"path": queue.name, "weight": queue.weight} for queue in workload.queues],
        "applications": [
            {
                "name": a.name,
                "queue": a.queue,
                "requests": [{"count": a.count, "resources": a.size._asdict()}],
            }
            for a in workload.applications
        ],
    }


def _bare_read() -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {_TABLE}")
        found: list[Any] = cursor.fetchall()
    return found


def _bare_insert() -> float:
    """The same rows into the same table, the fastest way that the database has: executemany, or COPY."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {_TABLE}")
        columns = {field.column: field.name for field in Container._meta.concrete_fields}
        names, same = [columns[column[0]] for column in cursor.description], cursor.fetchall()
        if connection.vendor == "sqlite":  # as text, so that converting times is not counted
            same = [tuple(str(v) if hasattr(v, "tzinfo") else v for v in row) for row in same]
        cursor.execute(f"DELETE FROM {_TABLE}")
        cursor.execute("VACUUM")
    return _timed(transaction.atomic(lambda: rows.insert(Container, names, same)))


def _submit_one(number: int) -> None:
    _apply({"applications": [{"name": f"late{number}", "queue": "q000", "resources": {"cpu": 1}}]})
    if sum(len(plan.placements) for plan in rounds_until_settled(timezone.now())) != 1:
        raise AssertionError("the new request was not placed")


def measure(scale: float, runs: int) -> dict[str, Any]:
    workload, rounds, inserts = plain(scale), [], []
    call_command("migrate", verbosity=0)
    for _ in range(runs):
        call_command("flush", interactive=False, verbosity=0)
        _apply(_document(workload))
        rounds.append(_timed(lambda: list(rounds_until_settled(timezone.now()))))
        stored = Container.objects.values_list("request__application__name", "node__name")
        placed = check(workload, [[Placement(*row) for row in stored]])
        inserts.append(_bare_insert())
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    reads, submissions = [], []
    for number in range(SUBMISSIONS):
        reads.append(_timed(_bare_read))
        submissions.append(_timed(lambda number=number: _submit_one(number)))  # type: ignore[misc]
    return {
        "placed": placed,
        "rounds": rounds,
        "inserts": inserts,
        "reads": reads,
        "submissions": submissions,
    }


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]), int(sys.argv[2]))))
