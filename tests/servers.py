"""Real processes on loopback: the `treadle` command, `treadle serve`, Redis and PostgreSQL."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.chaos.servers import Postgres, Redis, free_port, listening, postgres_programs
from tests.shared_data import skip_unless

MANAGE = [sys.executable, str(Path(__file__).parent.parent / "manage.py")]
PASSWORD = "test-password"


def eventually(condition, seconds=90):
    """Polls until `condition` gives something true, and returns that. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never came true: {condition}"
        time.sleep(0.1)
    return result


class Installation:
    """A data folder, with the commands that use it."""

    def __init__(self, home, **env):
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL")
        }
        self.home = Path(home)
        self.env = inherited | {"TREADLE_HOME": str(home), "TREADLE_ADMIN_PASSWORD": PASSWORD} | env

    def run(self, *arguments, check=True, stdin=None):
        command = [*MANAGE, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, input=stdin, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    @contextmanager
    def serving(self, *arguments, port=None):
        """Yields an HTTP client that acts as admin; its `process` is the supervisor and its `token` the secret."""
        port, token = port or free_port(), self.run("token", "create", "admin").stdout.strip()
        with open(self.home / "serve.log", "a") as log:
            command = [*MANAGE, "serve", "--port", str(port), *arguments]
            process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        try:
            eventually(lambda: process.poll() is not None or listening(port))
            assert process.poll() is None, (self.home / "serve.log").read_text()
            headers = {"Authorization": f"Token {token}"}
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
            ) as client:
                client.process, client.token = process, token
                yield client
        finally:
            process.terminate()
            process.wait(30)


@contextmanager
def redis_server(folder, port=None):
    """Yields the process, with its `url`."""
    skip_unless(shutil.which("redis-server"), "needs redis-server on PATH")
    with Redis(folder, port) as server:
        server.process.url = server.url
        yield server.process


def postgres_server():
    """A context manager for an empty server of the test's own."""
    skip_unless(postgres_programs(), "needs PostgreSQL's server programs")
    return Postgres()
