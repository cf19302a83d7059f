"""A real `treadle serve` over HTTP: gunicorn, a Celery worker and the tick."""

from contextlib import ExitStack

import pytest

from benchmarks.servers import wait_until
from tests.api.clients import CLUSTER, job
from tests.servers import Installed, is_gone, redis_server, serving


@pytest.fixture(params=["file broker", "redis"])
def installation(request, tmp_path):
    with ExitStack() as stack:
        url = stack.enter_context(redis_server(tmp_path)).url if request.param == "redis" else ""
        yield Installed(tmp_path / "home", REDIS_URL=url)


def run_to_completion(client, name):
    pk = client.post("/api/v1/applications/", json=job(name, 2, label_expression="model = A100")).json()["id"]
    placed = wait_until(lambda: client.get(f"/api/v1/containers/?application_id={pk}").json()["results"])
    assert [(each["node"], each["state"]) for each in placed] == [("n1", "running")] * 2
    for each in placed:
        client.post(f"/api/v1/containers/{each['id']}/finish/").raise_for_status()
    assert client.get(f"/api/v1/applications/{pk}/").json()["state"] == "completed"


def test_the_worker_places_work_is_restarted_when_killed_and_is_not_left_behind(installation):
    with serving(installation) as client:
        client.post("/api/v1/apply/", content=CLUSTER).raise_for_status()
        run_to_completion(client, "first")

        (worker,) = client.server.processes("celery")
        worker.kill()
        run_to_completion(client, "second")
        assert worker not in client.server.processes("celery")
        family = client.server.processes()
    assert len(family) >= 4
    wait_until(lambda: all(is_gone(process.pid) for process in family))
    assert "Traceback" not in client.server.log.read_text()
