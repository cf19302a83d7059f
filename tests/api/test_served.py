"""A real `treadle serve` over HTTP: gunicorn, a Celery worker and the tick."""

from contextlib import ExitStack

import psutil
import pytest

from tests.api.clients import CLUSTER, job
from tests.servers import Installation, eventually, redis_server


@pytest.fixture(params=["file broker", "redis"])
def installation(request, tmp_path):
    with ExitStack() as stack:
        url = stack.enter_context(redis_server(tmp_path)).url if request.param == "redis" else ""
        yield Installation(tmp_path / "home", REDIS_URL=url)


def child(client, word):
    children = psutil.Process(client.process.pid).children()
    return next(each for each in children if word in each.cmdline())


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_to_completion(client, name):
    pk = client.post("/api/v1/applications/", json=job(name, 2, label_expression="model = A100")).json()["id"]
    placed = eventually(lambda: client.get(f"/api/v1/containers/?application_id={pk}").json()["results"])
    assert [(each["node"], each["state"]) for each in placed] == [("n1", "running")] * 2
    for each in placed:
        client.post(f"/api/v1/containers/{each['id']}/finish/").raise_for_status()
    assert client.get(f"/api/v1/applications/{pk}/").json()["state"] == "completed"


def test_the_worker_places_work_is_restarted_when_killed_and_is_not_left_behind(installation):
    with installation.serving("--web-workers", "1") as client:
        client.post("/api/v1/apply/", content=CLUSTER).raise_for_status()
        run_to_completion(client, "first")

        worker = child(client, "celery")
        worker.kill()
        run_to_completion(client, "second")
        assert child(client, "celery").pid != worker.pid
        family = psutil.Process(client.process.pid).children(recursive=True)
    assert len(family) >= 4
    eventually(lambda: all(map(is_gone, family)))
    assert "Traceback" not in (installation.home / "serve.log").read_text()
