"""Treadle as a client of a real Redis, which may be shared, down, or not who it claims to be."""

import json

import pytest
import redis
from celery import Celery

from benchmarks.servers import free_port, wait_until
from tests.servers import Installed, redis_server, serving
from tests.services.certificates import certificate


def places_work(client):
    cluster = {"nodes": [{"name": "n1", "resources": {"cpu": 1}}]}
    job = {"applications": [{"name": "job", "resources": {"cpu": 1}}]}
    client.post("/api/v1/apply/", json=cluster | job).raise_for_status()
    return wait_until(lambda: client.get("/api/v1/containers/").json()["count"])


@pytest.mark.parametrize(
    ("names", "is_trusted", "complaint"),
    [
        ("IP:127.0.0.1", True, ""),
        ("IP:127.0.0.1", False, "self-signed"),
        ("DNS:other.example.org", True, "mismatch"),
    ],
)
def test_a_certificate_must_be_trusted_and_for_this_host(tmp_path, names, is_trusted, complaint):
    shown, other = certificate(tmp_path, "redis", names), certificate(tmp_path, "other")
    with redis_server(tmp_path, shown) as server:
        authority = str((shown if is_trusted else other).file)
        installation = Installed(tmp_path / "home", REDIS_URL=server.url, SSL_CERT_FILE=authority)
        troubles = json.loads(installation.run("doctor", "--json", check=False).stdout)["broker"]
    assert [complaint in each["message"] for each in troubles] == [True] * bool(complaint)


def test_another_application_keeps_its_tasks_and_its_variables_do_not_redirect_ours(tmp_path):
    with redis_server(tmp_path) as server, redis.Redis.from_url(server.url) as store:
        with Celery(broker=server.url, set_as_current=False) as neighbour:
            neighbour.send_task("billing.charge", ignore_result=True)
        before = set(store.keys())
        installation = Installed(
            tmp_path / "home", REDIS_URL=server.url, CELERY_BROKER_URL=f"{server.url[:-1]}5"
        )
        with serving(installation) as client:
            assert places_work(client)
            wait_until(
                lambda: any(each["cmd"] == "brpop" and each["db"] == "0" for each in store.client_list())
            )
            ours = set(store.keys()) - before
        assert store.llen("celery") == 1
        assert ours and all(key.startswith(b"treadle:") for key in ours)
        assert list(store.info("keyspace")) == ["db0"]


def test_rounds_go_on_while_redis_is_down(tmp_path):
    with serving(Installed(tmp_path, REDIS_URL=f"redis://127.0.0.1:{free_port()}/0")) as client:
        assert places_work(client)
