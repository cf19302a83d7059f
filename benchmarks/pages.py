"""How long each page of the console takes on a large cluster, and how large it is: `python -m benchmarks.pages`.

A page passes if it is under 500 kB, and under 300 ms or within ten times the login page's time.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median
from typing import Any
from urllib.parse import urlencode

from rich.console import Console
from rich.table import Table

from benchmarks import ledger
from benchmarks.installation import Installation
from scheduler.language.labels import key_of

MOST_BYTES = 500_000
MOST_SECONDS = 0.3
TIMES_LOGIN = 10
LOGIN = "/accounts/login/"
_LABELS, _QUEUES, _PER_NODE, _PER_APPLICATION = 100, 40, 20, 50


def cluster_document(nodes: int) -> dict[str, Any]:
    """Full nodes with 20 containers each, and two waiting requests for each node."""
    chance = random.Random(0)
    shares = {f"label{index:02}": 0.8 if index < 10 else 0.1 for index in range(_LABELS)}
    queues = [f"root.group{index % 8}.team{index}" for index in range(_QUEUES)]
    inventory = [
        {
            "name": f"node-{index:05}",
            "rack": f"/rack-{index // 40:03}",
            "resources": {"cpu": 2 * _PER_NODE, "memory": "256Gi", "gpu": 8 * (index % 4 == 0)},
            "labels": [label for label, share in shares.items() if chance.random() < share]
            + [f"model={ledger.MODELS[index % 4]}"],
        }
        for index in range(nodes)
    ]
    places = [{"node": node["name"]} for node in inventory for _ in range(_PER_NODE)]
    chance.shuffle(places)

    def requests() -> Iterator[dict[str, Any]]:
        for start in range(0, len(places), _PER_APPLICATION):
            running = places[start : start + _PER_APPLICATION]
            yield {"count": len(running), "resources": {"cpu": 2, "memory": "4Gi"}, "running": running}
        for _ in range(2 * nodes):
            size = {"cpu": chance.choice([1, 2, 4, 8, 64]), "memory": f"{chance.randrange(1, 32)}Gi"}
            yield {"resources": size, "label_expression": chance.choice(["", *shares])}

    return {
        "settings": {"hold_wait": 10**6},
        "labels": [{"name": label} for label in shares],
        "nodes": inventory,
        "queues": [{"path": path} for path in queues],
        "reservations": [_reservation(days) for days in range(2, 22)],
        "applications": [
            {"name": f"job-{index}", "queue": chance.choice(queues), "requests": [request]}
            for index, request in enumerate(requests())
        ],
    }


def _reservation(days: int) -> dict[str, str]:
    day = date.today() + timedelta(days=days)
    choice = {"expression": "label00"} if days % 2 else {"rack": f"/rack-{days:03}"}
    return {"name": f"window-{days}", "start": f"{day}T08:00Z", "end": f"{day}T12:00Z", **choice}


def addresses() -> list[str]:
    """Every page of the console, for whatever cluster is in the database."""
    from cluster.models import Application, Container, Event, Label, Node, Queue, Request

    lists = "labels nodes queues applications requests containers pending violations preemptions activity"
    rows: dict[str, Any] = {
        "labels": Label.objects,
        "nodes": Node.objects,
        "queues": Queue.objects,
        "applications": Application.objects,
        "requests": Request.objects.waiting(),
        "containers": Container.objects,
        "activity": Event.objects,
    }
    label = Label.objects.values_list("name", flat=True)[0]
    valued = Label.objects.filter(name__contains="=").values_list("name", flat=True)
    keys, year = sorted(set(map(key_of, valued))), urlencode(ledger.least_convenient_year())
    return [
        "/",
        *(f"/{name}/" for name in lists.split()),
        *(f"/{name}/{each.values_list('id', flat=True)[0]}/" for name, each in rows.items()),
        f"/nodes/?expression={label}&sort=-load",
        f"/queues/?label={label}",
        "/containers/?live=true&page=1000",
        "/reservations/",
        "/reservations/?span=30d&nodes=0-40",
        "/usage/",
        f"/usage/?{year.partition('&')[0]}",
        *(f"/usage/{page}?{year}" for page in ("", "shares/", "idle/")),
        f"/usage/?{year}&by=queue",
        *(f"/usage/?{dates}by={key}" for key in keys[:1] for dates in ("", f"{year}&")),
        "/mine/",
        f"/containers/{Container.objects.values_list('id', flat=True)[0]}/output/stdout/",
        "/applications/submit/",
        "/planning/",
        "/planning/?by=*&gpu=0.5&cpu=2",
        "/planning/what-if/",
        f"/planning/replays/{_replay_id()}/",
        "/import/",
        "/settings/",
        "/accounts/tokens/",
    ]


def _replay_id() -> int:
    """A replay of the cluster's short life, with one weight changed."""
    from django.utils import timezone

    from cluster.documents.replaying.replay import replay
    from cluster.documents.replaying.what_if import WhatIf
    from cluster.models import Application, Replay

    first = Application.objects.select_related("owner", "queue").earliest("submitted_at")
    since, until = first.submitted_at - timedelta(seconds=1), timezone.now()
    comparison = replay(since, until, WhatIf.of({"queues": [{"path": str(first.queue), "weight": 7}]}, {}))
    period = {"asked_at": until, "since": since, "until": until}
    return Replay.objects.create(owner=first.owner, state="completed", comparison=comparison, **period).id


def _build(nodes: int, users: int) -> Any:
    """Returns the administrator."""
    from django.core.management import call_command

    from cluster.documents.apply import apply_document
    from cluster.models import Queue, Sample
    from cluster.models.cluster import CHORE_INTERVAL
    from cluster.operations.accounts.users import create_admin
    from cluster.operations.change import changing
    from cluster.operations.housekeeping import SAMPLES_KEPT, do_chores
    from cluster.rounds.driver import settle
    from cluster.schema.base import parse
    from cluster.schema.document import Document

    call_command("migrate", verbosity=0)
    with changing(None) as change:
        admin = create_admin(change, None)
        apply_document(change, parse(Document, cluster_document(nodes)))
    settle()
    with changing(None) as change:
        do_chores(change)
    ledger.add_year(users, Queue.objects.filter(children=None).values_list("path", flat=True))
    latest = Sample.objects.values("use", "waiting", "shares")[0]
    ages: list[timedelta] = [step * CHORE_INTERVAL for step in range(1, SAMPLES_KEPT // CHORE_INTERVAL)]
    Sample.objects.bulk_create(Sample(at=change.now - age, **latest) for age in ages)
    return admin


def _measure(client: Any, address: str, repeats: int) -> tuple[float, float, int]:
    """Median seconds on the clock and of processor time, and bytes. The first visit only warms up."""
    timings = []
    for _ in range(repeats + 1):
        started, worked = time.perf_counter(), time.process_time()
        response = client.get(address)
        timings.append((time.perf_counter() - started, time.process_time() - worked))
        if response.status_code != 200:
            raise SystemExit(f"{address} answered {response.status_code}")
    clock, processor = map(median, zip(*timings[1:], strict=True))
    return clock, processor, len(response.content)


def _run(nodes: int, users: int, repeats: int) -> bool:
    from django.test import Client

    from cluster.models import Container, Request

    client, console = Client(headers={"host": "localhost"}), Console(width=120)
    client.force_login(_build(nodes, users))
    running, waiting = Container.objects.count(), Request.objects.waiting().count()
    title = f"{nodes:,} nodes, {_LABELS} labels, {running:,} containers, {waiting:,} waiting requests"
    title += f", a year of ledger for {users:,} users"
    table = Table("Page", "ms", "CPU ms", "kB", "", title=title)
    measured = {address: _measure(client, address, repeats) for address in [LOGIN, *addresses()]}
    allowed, passed = max(MOST_SECONDS, TIMES_LOGIN * measured[LOGIN][0]), True
    for address, (seconds, processor, size) in measured.items():
        passed &= (passes := seconds <= allowed and size <= MOST_BYTES)
        figures = (f"{figure:.0f}" for figure in (seconds * 1000, processor * 1000, size / 1000))
        table.add_row(address, *figures, "ok" if passes else "OVER")
    console.print(table)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="treadle-pages-") as home:
        Installation(home).use_in_this_process()
        sys.exit(0 if _run(options.nodes, options.users, options.repeats) else 1)


if __name__ == "__main__":
    main()
