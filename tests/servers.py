"""The throw-away servers of `benchmarks`, as tests use them."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from benchmarks.installation import Installation, Server
from benchmarks.servers import Postgres, Redis, postgres_programs
from tests.shared_data import skip_unless


def _original():
    """Made once in a run, by the worker that first needs it."""
    folder = Path(os.environ["TREADLE_TEST_FOLDER"])
    installation = Installation(folder / "original", TREADLE_ADMIN_PASSWORD="the tests' password")
    with open(folder / "tokens", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not os.path.getsize(file.name):
            print(installation.token(), installation.token("robot", "--role=agent"), file=file)
        file.seek(0)
        return installation, dict(zip(("admin", "robot"), file.read().split(), strict=True))


class Installed(Installation):
    """A copy of one that has its tables, `admin` and an agents' `robot`. Making those takes longer than most tests."""

    def __init__(self, home, **env):
        original, self._tokens = _original()
        super().__init__(home, TREADLE_ADMIN_PASSWORD=original.env["TREADLE_ADMIN_PASSWORD"], **env)
        shutil.copytree(original.home, home, dirs_exist_ok=True)

    def token(self, user="admin", *options):
        return self._tokens.get(user) or super().token(user, *options)


@contextmanager
def serving(installation, *arguments, port=None):
    """Yields an HTTP client that acts as admin, with its `token` and its `server`."""
    token = installation.token()
    with (
        Server(installation, "--web-workers=1", *arguments, port=port).running() as server,
        httpx.Client(
            base_url=server.url, headers={"Authorization": f"Token {token}"}, timeout=120, trust_env=False
        ) as client,
    ):
        client.server, client.token = server, token
        yield client


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def redis_server(folder, tls=None):
    skip_unless(shutil.which("redis-server"), "needs redis-server on PATH")
    return Redis(folder, tls)


def postgres_server():
    skip_unless(postgres_programs(), "needs PostgreSQL's server programs")
    return Postgres()
