"""The planning page, the what-if form, and a replay's way from asked for to done."""

import os
import sys
from datetime import timedelta
from threading import Event

import pytest
from django.utils import timezone

from cluster import tasks
from cluster.documents.replaying import replayer
from cluster.models import Queue, Replay
from cluster.operations import replays
from tests.dashboard.visiting import fields_of, links_of, text_of
from tests.planning.histories import contended_week

FORM = "/planning/what-if/"


def named(path, key):
    return f"queue{Queue.objects.get(path=path).id}_{key}"


def ask(client, url=FORM, **typed):
    return client.post(url, fields_of(client.get(url)) | typed)


def play_here():
    """As a worker and the replay's process would, but within the test's transaction."""
    key = replays.claim_next(timezone.now())
    replayer.play_asked(key, lambda report: replays.report(key, timezone.now(), **report))


def test_the_page_says_what_strands_the_free_gpus_of_the_size_most_waited_for(operator, world):
    world.load("nodes: [{name: g, resources: {cpu: 8, memory: 64Gi, gpu: 4}, labels: [model=<b>T4]}]")
    world.submit("train", 3, resources={"cpu": 6, "memory": "8Gi", "gpu": 1})
    page = operator.get("/planning/")
    assert (
        "3 of 4 GPUs are free , but no container of 1 GPU, 6 cores and 8 GiB fits. "
        "3 are stranded on nodes that are short of cores."
    ) in text_of(page)
    assert "<b>T4 4 3 \N{EN DASH} 3 Short of cores 2" in text_of(page)
    assert "room for 2 containers of 1 GPU and 1 core." in text_of(operator.get("/planning/?cpu=1"))


def test_a_cluster_without_gpus_is_told_of_its_cores(operator, world):
    assert "no nodes to plan with" in text_of(operator.get("/planning/"))
    world.load("nodes: [{name: n, resources: {cpu: 8, memory: 8Gi, fpga: 2}}]")
    world.submit("big", 2, resources={"cpu": 1, "memory": "1Gi", "fpga": 2})
    page = operator.get("/planning/")
    assert "7 are stranded on nodes that are short of fpga." in text_of(page)
    assert "short of fpga" in text_of(operator.get("/planning/", fields_of(page)))


@pytest.mark.parametrize(
    "query", ["gpu=lots", "gpu=1.5", "cpu=-1", "memory=1e999", "by=modle", "other.%3C=1"]
)
def test_a_bad_size_or_key_is_refused_on_the_page(operator, cluster, query):
    assert b'role="alert">' in (page := operator.get(f"/planning/?{query}")).content
    assert page.status_code == 400


def test_only_what_was_typed_over_is_the_change(operator, cluster):
    assert ask(operator).status_code == 302
    assert (Replay.objects.get().document, Replay.objects.get().nodes) == ({}, {})
    nodes = next(name for name in fields_of(operator.get(FORM)) if name.startswith("nodes"))
    typed = {named("root.ml", "max"): "", named("root.web", "weight"): "2.5", "preemption": "False"}
    ask(operator, **typed, **{nodes: "4", "ageing": "2h"})
    asked = Replay.objects.last()
    assert asked.title == "preemption off; ageing 2h; root.ml max none; root.web weight 2.5; 3 more like g1"
    assert asked.document["queues"] == [{"path": "root.ml", "max": {}}, {"path": "root.web", "weight": 2.5}]
    Replay.objects.update(state="cancelled")
    ask(operator, f"{FORM}?like={asked.id}")
    again = Replay.objects.last()
    assert (again.id, again.document, again.nodes) == (asked.id + 1, asked.document, {"g1": 3})


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("weight", "-1", "Weight of root.ml"),
        ("min", "gpu: 2", "above the max"),
        ("max", "gpu: many", "Max of root.ml"),
        ("since", "2001-01-01T00:00", "kept for 30 days"),
        ("until", "9999-12-31T23:59", "in the future"),
        ("ageing", "soon", "number of seconds"),
    ],
)
def test_a_mistake_is_marked_at_its_field(operator, cluster, key, text, cause):
    name = named("root.ml", key) if key in ("weight", "min", "max") else key
    page = ask(operator, **{name: text})
    assert (page.status_code, list(page.context["form"].errors)) == (400, [name])
    assert cause in text_of(page)
    assert not Replay.objects.exists()


def test_a_period_may_be_typed_with_any_offset(operator, cluster):
    since = timezone.localtime(timezone=timezone.get_fixed_timezone(22 * 60)) - timedelta(days=1)
    assert ask(operator, since=since.isoformat()).status_code == 302
    assert Replay.objects.get().since == since


def test_a_replay_shows_its_progress_and_then_who_gains_and_who_loses(operator, world):
    contended_week(world)
    url = ask(operator, **{named("root.red", "weight"): "3"}).url
    assert "Waiting for a worker" in text_of(operator.get(url))
    play_here()
    assert operator.get(f"{url}?progress", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    text = text_of(operator.get(url))
    assert "root.red gains most: its wait falls from 3 h to 1.8 h." in text
    assert "root.blue loses most: its wait rises from 3 h to 4.2 h." in text
    assert "192 of 192 containers (100%)" in text
    assert url in links_of(operator.get("/planning/"))


def test_a_replay_that_cannot_be_played_says_why(operator, world):
    url = ask(operator).url
    play_here()
    assert "The replay failed: no work was running or waiting in this period." in text_of(operator.get(url))


def test_a_user_has_two_replays_under_way_and_keeps_twenty(visit_as, world):
    ada, bo = visit_as("viewer", "ada"), visit_as("viewer", "bo")
    first, _ = ask(ada).url, ask(ada)
    assert "You have 2 replays under way" in text_of(ask(ada))
    assert ask(bo).status_code == 302
    assert bo.post(f"{first}cancel/").status_code == 403
    assert "was cancelled" in text_of(ada.post(f"{first}cancel/", follow=True))
    for _ in range(20):
        ada.post(f"{ask(ada).url}cancel/")
    assert ada.user.replays.count() == 21  # with the old one that still waits
    assert bo.user.replays.count() == 1


@pytest.fixture
def run_as(monkeypatch, operator, world):
    """Runs a waiting replay, with this program in place of its process."""

    def run(program):
        ask(operator)
        monkeypatch.setattr(replayer, "_COMMAND", [sys.executable, "-u", "-c", program])
        monkeypatch.setattr(replayer, "_REPORT_EVERY", 0.05)
        replayer.run_waiting()
        return Replay.objects.get()

    return run


def test_cancelling_ends_the_process_which_has_a_low_priority(run_as, monkeypatch, operator):
    report, priority = replays.report, str(min(os.nice(0) + 10, 19))

    def cancelling(key, now, **fields):
        is_wanted = report(key, now, **fields)
        if fields.get("note") == priority:
            assert f"{priority}, 50%" in text_of(operator.get(f"/planning/replays/{key}/"))
            operator.post(f"/planning/replays/{key}/cancel/")
            monkeypatch.setattr(replays, "report", report)
        return is_wanted

    monkeypatch.setattr(replays, "report", cancelling)
    endless = """import os, time\nwhile True: print('{"note": "%d", "progress": 0.5}' % os.nice(0)); time.sleep(0.02)"""
    assert run_as(endless).state == "cancelled"


def test_a_process_that_dies_fails_its_replay(run_as):
    assert "ended with status -9" in run_as("import os; os.kill(os.getpid(), 9)").note


def test_a_replay_that_takes_too_long_is_stopped(run_as, monkeypatch):
    monkeypatch.setattr(replayer, "MOST_MINUTES", 0)
    assert "it took over" in run_as("import time; time.sleep(600)").note


def test_a_replay_whose_worker_has_died_is_failed_by_another(operator, world):
    ask(operator)
    replays.claim_next(world.now)
    assert not replays.any_is_due(world.now + timedelta(seconds=30))
    assert replays.any_is_due(later := world.now + timedelta(minutes=2))
    assert replays.claim_next(later) is None
    assert Replay.objects.get().state == "failed"


def test_the_worker_runs_rounds_during_a_replay_whose_message_was_lost(operator, world, monkeypatch):
    began, may_end = Event(), Event()
    monkeypatch.setattr(replayer, "run_waiting", lambda: (began.set(), may_end.wait(60)))
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)  # it would close the test's transaction
    ask(operator)
    tasks._look_for_replays()
    assert began.wait(60)
    world.load("nodes: [{name: n, resources: {cpu: 1}}]", settle=False)
    world.submit("job", settle=False)
    tasks.replay()
    tasks.work()
    assert (world.running("job"), tasks._replaying.locked()) == (1, True)
    may_end.set()
