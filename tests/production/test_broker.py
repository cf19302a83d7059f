"""A wake-up is a favour: the broker's state never holds up or fails a submission."""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import Empty

import pytest
import redis
from celery import Celery
from kombu import Connection

from benchmarks.servers import free_port, wait_until
from cluster.models import Application
from cluster.operations import wakeup
from cluster.site.file_broker import Transport
from tests.servers import redis_server


@pytest.fixture
def submit(world, monkeypatch, django_capture_on_commit_callbacks):
    """Submits to a cluster at rest, whose broker is at `url` and is waited for without end."""
    world.load("nodes: [{name: n1, resources: {cpu: 4}}]")

    def through(url, name):
        monkeypatch.setattr(wakeup, "current_app", Celery(broker=url, set_as_current=False))
        with django_capture_on_commit_callbacks(execute=True) as callbacks:
            world.submit(name, settle=False)
        assert callbacks == [wakeup.wake]
        world.settle()

    yield through
    wait_until(lambda: not wakeup._sending.locked())


def test_a_submission_succeeds_with_redis_down(submit, caplog):
    submit(f"redis://127.0.0.1:{free_port()}/0", "job")
    assert Application.objects.get().state == "running"
    wait_until(lambda: "Could not wake a round" in caplog.text)


def test_submissions_return_while_redis_is_still_frozen_and_leave_one_sender(submit, tmp_path):
    with redis_server(tmp_path) as server:
        threads = threading.active_count()
        server.freeze()
        for name in "abc":
            submit(server.url, name)
        assert Application.objects.count() == 3
        assert threading.active_count() <= threads + 1
        server.thaw()
        wait_until(lambda: redis.Redis.from_url(server.url).llen("celery"))


def test_the_file_broker_never_hands_over_half_a_message(tmp_path):
    options = {
        "data_folder_in": tmp_path,
        "data_folder_out": tmp_path,
        "control_folder": tmp_path / "control",
    }

    def channel():
        return Connection(
            transport=Transport, transport_options={k: str(v) for k, v in options.items()}
        ).channel()

    def publish(sender):
        outlet = channel()
        for number in range(150):
            outlet._put("celery", {"id": [sender, number], "padding": "x" * 20_000})

    received, inlet = [], channel()
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(publish, sender) for sender in range(4)]
        while True:
            all_sent = all(sender.done() for sender in senders)
            try:
                received.append(inlet._get("celery")["id"])
            except Empty:
                if all_sent:
                    break
    assert sorted(received) == [[sender, number] for sender in range(4) for number in range(150)]
    assert not list(tmp_path.glob("*.*"))
