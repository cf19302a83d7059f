"""The installation under test: `treadle serve`, once on SQLite or twice on PostgreSQL and Redis."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.chaos.servers import Postgres, Redis, free_port, listening, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
LOCK_SECONDS = 3
_MARKS = {"web": "gunicorn", "worker": "celery", "tick": "tick"}


@dataclass
class Host:
    """One `treadle serve`, which restarts its own children."""

    command: list[str]
    env: dict[str, str]
    log: Path
    port: int = field(default_factory=free_port)

    def start(self) -> None:
        with self.log.open("a") as log:
            command = [*self.command, "serve", f"--port={self.port}", "--web-workers=1"]
            # Celery and gunicorn import from the working folder first, so it must not be the checkout.
            self.supervisor = psutil.Popen(command, cwd=self.log.parent, env=self.env, stdout=log, stderr=log)

    def processes(self, role: str) -> list[psutil.Process]:
        found = []
        for child in self.supervisor.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [child] * (_MARKS[role] in child.cmdline())
        return found

    def crash(self) -> None:
        if self.supervisor.poll() is None:
            self.supervisor.suspend()  # or it might start a child that is not on the list
            kill([self.supervisor, *self.supervisor.children(recursive=True)])
            self.supervisor.wait()
            wait_until(lambda: not listening(self.port), "the port to be free")


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class Stack:
    postgres: Postgres
    redis: Redis

    def __init__(self, folder: Path, source: Path, *, scaled_out: bool) -> None:
        self.folder, self.scaled_out = folder, scaled_out
        self.command = [sys.executable, str(source / "manage.py")]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TREADLE_", "DJANGO_"))}
        self.env = inherited | {
            "TREADLE_HOME": str(folder / "home"),
            "TREADLE_LOCK_SECONDS": str(LOCK_SECONDS),
            "DATABASE_URL": "",
            "REDIS_URL": "",
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as started:
            if self.scaled_out:
                self.postgres = started.enter_context(Postgres())
                self.redis = started.enter_context(Redis(self.folder))
                self.env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
            made = self.treadle("token", "create", "admin")
            if made.returncode:
                raise RuntimeError(made.stderr)
            self.token = made.stdout.strip()
            self.hosts = [
                Host(self.command, self.env, self.folder / "serve.log") for _ in range(1 + self.scaled_out)
            ]
            for host in self.hosts:
                host.start()
                started.callback(host.crash)
            wait_until(lambda: all(listening(host.port) for host in self.hosts), "the web servers")
            yield

    def treadle(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True)

    def workers(self) -> list[psutil.Process]:
        return [worker for host in self.hosts for worker in host.processes("worker")]


def copy_without_commit_check(folder: Path) -> Path:
    """The product has no switch for this, so a copy of its source is edited."""
    for name in ("cluster", "scheduler", "templates", "static"):
        shutil.copytree(CHECKOUT / name, folder / name)
    shutil.copy(CHECKOUT / "manage.py", folder)
    with (folder / "cluster/rounds/round.py").open("a") as source:
        source.write("\n\ndel is_stale\nis_stale = lambda *_: False\n")
    return folder
