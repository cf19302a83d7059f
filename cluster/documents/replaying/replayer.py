"""Running the replays that were asked for. Each gets a process with a low priority, which only reads.

The worker does its writing for it, since a process that is seldom given a core must never hold a lock.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from cluster.documents.replaying.replay import replay
from cluster.documents.replaying.what_if import WhatIf
from cluster.models import Replay
from cluster.operations import replays
from scheduler.language.errors import InputError

MOST_MINUTES = 30
_COMMAND = [sys.executable, "-P", "-m", "cluster.site.cli", "replay_asked"]
_NICER_BY = 10
"""On a core that rounds want too, it gets a tenth."""
_REPORT_EVERY = 0.5
Report = dict[str, Any]
"""Fields of a `Replay`."""


def run_waiting() -> None:
    """In a worker: one after another, until none waits."""
    while (key := replays.claim_next(timezone.now())) is not None:
        with subprocess.Popen(
            [*_COMMAND, str(key)], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as child:
            try:
                os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + _NICER_BY)
                _follow(key, child)
            finally:
                child.kill()


def _follow(key: int, child: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + MOST_MINUTES * 60
    while True:
        try:
            report = _latest(child.communicate(timeout=_REPORT_EVERY)[0])
            if "state" not in report:
                report = _failure(f"its process ended with status {child.returncode}; see the server's log")
        except subprocess.TimeoutExpired as so_far:
            report = _latest(so_far.output or b"")
        if "state" not in report and time.monotonic() > deadline:
            report = _failure(
                f"it took over {MOST_MINUTES} minutes; choose a shorter period, or use `treadle replay`"
            )
        if not replays.report(key, timezone.now(), **report) or "state" in report:
            return


def _latest(output: bytes) -> Report:
    *lines, _unfinished = output.rsplit(b"\n", 2)
    return json.loads(lines[-1]) if lines else {}


def _failure(cause: str) -> Report:
    return {"state": Replay.State.FAILED, "note": cause}


def play_asked(key: int, send: Callable[[Report], None]) -> None:
    """In the replay's own process."""
    asked, last = Replay.objects.get(id=key), 0.0

    def tell(doing: str, done: float) -> None:
        nonlocal last
        if time.monotonic() - last > _REPORT_EVERY:
            last = time.monotonic()
            send({"note": doing, "progress": done})

    try:
        comparison = replay(asked.since, asked.until, WhatIf.of(asked.document, asked.nodes), tell)
    except InputError as error:
        send(_failure(str(error)))
    else:
        send({"state": Replay.State.COMPLETED, "note": "", "progress": 1, "comparison": comparison})
