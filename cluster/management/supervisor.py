"""Keeps child processes running, and leaves none behind."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

_PATIENCE = 5
_LONGEST_PAUSE = 10
_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """So that even kill -9 of the supervisor leaves no child. Only Linux offers this."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    pause: float = 0

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            self.command,
            env={**os.environ, **self.env},
            stdin=subprocess.DEVNULL,
            cwd="/",  # Celery and gunicorn would import a `cluster` found where the user stands
            process_group=0,
            preexec_fn=_die_with_parent,
        )

    def signal(self, number: int) -> None:
        """Its whole group, which includes gunicorn's workers."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)

    def tend(self, note: Callable[[str], None]) -> None:
        """One that keeps dying young is restarted ever more slowly."""
        age = time.monotonic() - self.started_at
        if self.process and (status := self.process.poll()) is not None:
            self.signal(signal.SIGKILL)
            self.process = None
            self.pause = 0 if age > _LONGEST_PAUSE else min(self.pause * 2 + 1, _LONGEST_PAUSE)
            note(f"The {self.name} process ended with status {status}; restarting it.")
        if self.process is None and age >= self.pause:
            self.start()


def supervise(children: Sequence[Child], note: Callable[[str], None]) -> None:
    """Until SIGINT, SIGTERM or SIGHUP."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup has its way
            signal.signal(number, lambda received, _: signals.append(received))
    try:
        while not signals:
            for child in children:
                child.tend(note)
            time.sleep(0.1)
    finally:
        for child in children:
            child.signal(signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE
        for child in children:
            if child.process:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(deadline - time.monotonic(), 0))
                child.signal(signal.SIGKILL)
                child.process.wait()
