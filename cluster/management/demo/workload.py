"""The demo's passing work. It arrives only while little waits, so the demo can run for ever."""

import random
from typing import Any

from cluster.models import Request
from cluster.operations.change import Change
from cluster.operations.work.submitting.submission import apply_applications
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec

TEAMS = {
    "research.language": [f"language-{number}" for number in range(1, 6)],
    "research.vision": [f"vision-{number}" for number in range(1, 5)],
    "serving": ["search", "ranking"],
    "analytics": ["etl", "reports", "indexer"],
    "sandbox": [f"intern-{number}" for number in range(1, 4)],
    "spare": ["fuzzer"],
}
"""The accounts that submit to each queue."""
_BACKLOG = 3
_Job = tuple[str, str, range, dict[str, Any]]


def _job(
    name: str, queue: str, counts: range, cpu: int, gibibytes: int, gpu: float = 0, **request: Any
) -> _Job:
    return name, queue, counts, {"resources": {"cpu": cpu, "memory": f"{gibibytes}Gi", "gpu": gpu}, **request}


_JOBS = [
    _job(
        "pretrain",
        "research.language",
        range(2, 6),
        48,
        384,
        8,
        gang=True,
        label_expression="model in (A100, H100)",
    ),
    _job("finetune", "research.language", range(2, 8), 8, 64, 2, label_expression="cuda >= 12.4"),
    _job("detector", "research.vision", range(4, 14), 6, 32, 1),
    _job("embedder", "serving", range(2, 8), 2, 8, 0.25, tags=["web"], prefer="NOTIN,RACK,web"),
    _job("nightly-etl", "analytics", range(20, 70), 8, 24),
    _job("index-build", "analytics", range(4, 20), 4, 48, label_expression="ssd && !model"),
    _job("fuzzing", "spare", range(20, 90), 4, 4),
]
_LATECOMER = {"resources": {"cpu": 32, "memory": "64Gi"}, "hosts": ["cpu-001"], "duration": 20}


def top_up(change: Change, chance: random.Random) -> None:
    waiting = Request.objects.waiting()
    name, queue, counts, request = chance.choice(_JOBS)
    request = request | {"count": chance.choice(counts), "duration": chance.randrange(60, 420)}
    if not waiting.filter(application__name__startswith="cache-warm").exists():
        name, queue, request = "cache-warm", "serving", _LATECOMER  # it waits on a timer for its full host
    if waiting.filter(application__name__startswith=name).count() < _BACKLOG:
        entry = {
            "name": f"{name}-{change.cluster.last_application_id + 1}",
            "queue": queue,
            "owner": chance.choice(TEAMS[queue]),
            "requests": [request],
        }
        apply_applications(change, [parse(ApplicationSpec, entry)])
