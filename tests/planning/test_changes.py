"""What a replay makes of a change, on histories small enough to work out by hand."""

import io
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

import scheduler
from cluster.documents.replaying.replay import replay
from cluster.documents.replaying.what_if import WhatIf
from cluster.models import Container, PastUse, Queue
from cluster.operations.inventory.nodes import remove_nodes
from cluster.operations.inventory.queues import delete_queue
from cluster.operations.settings import apply_settings
from cluster.queries.engine import records
from cluster.queries.planning import recording
from cluster.queries.planning.past_use import past_use_at
from cluster.schema.settings import SettingsSpec
from scheduler import InputError
from tests.planning.histories import TEAMS, History

HOUR = 3600


def job(name, queue="red", count=1, cpu=1, after=(), **request):
    requests = [{"count": count, "resources": {"cpu": cpu}, **request}]
    return {"name": name, "queue": queue, "after": list(after), "requests": requests}


def lasting(seconds, state="completed"):
    return lambda: (seconds, state)


@pytest.fixture
def history(world):
    return History(world, timedelta(hours=20), TEAMS)


@pytest.fixture
def rivals(history):
    """Each has four at a time, and so waits 0, 1, 2 and 3 hours."""
    for team in ("red", "blue"):
        history.submit(0, job(team, team, 16), lasting(HOUR))
    history.play(10 * HOUR)
    return history


def replayed(history, document=None, nodes=None, since=0, until=10 * HOUR):
    return replay(history.at(since), history.at(until), WhatIf.of(document or {}, nodes or {}))


def waits(world):
    return {path: figures["mean_wait"] / HOUR for path, figures in world["queues"].items()}


@pytest.mark.parametrize(
    ("document", "nodes", "red", "blue"),
    [
        ({"queues": [{"path": "red", "weight": 3}]}, {}, (6 + 4 * 2) / 16, (2 + 4 * 2 + 8 * 3) / 16),
        ({"queues": [{"path": "red", "max": {"cpu": 2}}]}, {}, 3.5, (6 + 4 * 2) / 16),
        ({}, {"lab1": 2}, 0.5, 0.5),
        ({}, {"lab1": -1}, 3.5, 3.5),
        ({"nodes": [{"name": "big", "resources": {"cpu": 24}, "labels": ["lab"]}]}, {}, 0, 0),
    ],
)
def test_a_change_moves_the_waits_and_leaves_the_work_the_same(rivals, document, nodes, red, blue):
    found = replayed(rivals, document, nodes)
    assert waits(found["recorded"]) == waits(found["unchanged"]) == {"root.red": 1.5, "root.blue": 1.5}
    assert found["recorded"]["all"]["slowdown"] == 2.5
    assert waits(found["changed"]) == {"root.red": red, "root.blue": blue}
    assert found["changed"]["all"]["hours"] == found["recorded"]["all"]["hours"] == {"cpu": 32}
    assert len(found["changes"]) == 1


def test_a_replay_only_reads(rivals):
    with CaptureQueriesContext(connection) as captured:
        replayed(rivals, {"queues": [{"path": "red", "weight": 3}]})
    assert {query["sql"].split()[0] for query in captured} == {"SELECT"}
    assert not any("FOR UPDATE" in query["sql"] for query in captured)
    assert Queue.objects.get(path="root.red").weight == 1


def test_work_that_a_change_starves_waits_until_the_period_ends(rivals):
    red = replayed(rivals, {"queues": [{"path": "red", "max": {"cpu": 0}}]})["changed"]["queues"]["root.red"]
    assert (red["mean_wait"], red["still_waiting"], red["finished"]) == (10 * HOUR, 1, 0)


def test_waiting_for_a_dependency_or_for_max_running_is_no_wait_and_follows_the_replay(history):
    history.submit(0, job("first", count=4, cpu=4, max_running=2), lasting(HOUR))
    history.submit(1, job("second", "blue", after=["first"]), lasting(HOUR))
    history.play(10 * HOUR)
    found = replayed(history, nodes={"lab1": -1}, until=4.5 * HOUR)
    assert waits(found["recorded"]) == {"root.red": 0, "root.blue": 0}
    assert waits(found["changed"]) == {"root.red": 0.75, "root.blue": 0}
    assert found["changed"]["queues"]["root.blue"]["hours"] == {"cpu": 0.5}


def test_no_decision_sees_how_long_a_container_will_run(history, monkeypatch):
    """`short` would be done before the gang could start, but only its limit is known."""
    history.submit(0, job("running", cpu=4, duration=2 * HOUR), lambda: None)
    history.submit(10, job("gang", count=2, cpu=4, gang=True), lasting(HOUR))
    history.submit(100, job("short", "red", duration=5 * HOUR), lasting(777))
    history.play(10 * HOUR)
    seen, plan = [], scheduler.Engine.plan

    def watched(engine, now, **limits):
        seen.append((now, repr(engine.snapshot())))
        return plan(engine, now, **limits)

    monkeypatch.setattr(scheduler.Engine, "plan", watched)
    assert replayed(history)["agreement"]["largest_gap"] == 0
    short = Container.objects.get(request__application__name="short")
    assert short.started_at == history.at(3 * HOUR)
    before, seen[:], ends = seen[:], [], short.ended_at.timestamp()
    Container.objects.filter(id=short.id).update(ended_at=short.ended_at + timedelta(hours=1))
    replayed(history)
    assert seen != before
    assert [each for each in seen if each[0] < ends] == [each for each in before if each[0] < ends] != []


def test_work_that_never_ran_is_counted_as_a_guess(history):
    history.submit(0, job("giant", cpu=6, duration=HOUR), lambda: None)
    history.play(HOUR)
    found = replayed(history, {"nodes": [{"name": "lab1", "resources": {"cpu": 8}}]})
    assert (found["unchanged"]["guessed"], found["changed"]["guessed"]) == (0, 1)
    assert found["changed"]["all"]["hours"] == {"cpu": 6}


def test_work_on_a_node_and_in_a_queue_that_have_gone_is_still_replayed(history):
    history.submit(0, job("old", count=2, cpu=4), lasting(2 * HOUR))
    history.do(3 * HOUR, lambda change: (delete_queue(change, "root.red"), remove_nodes(change, ["lab2"])))
    history.play(4 * HOUR)
    history.world.load("labels: [{name: lab, exclusive: false}]")
    found = replayed(history, since=HOUR)
    assert found["edited_since"] == {"node": 1, "label": 1, "queue": 1}
    assert found["recorded"]["queues"]["root.(former)"]["hours"] == {"cpu": 8}
    assert found["unchanged"]["queues"]["root.(former)"]["finished"] == 1


def test_containers_that_retention_has_pruned_are_not_run_again(rivals):
    Container.objects.filter(ended_at__lte=rivals.at(HOUR)).delete()
    found = replayed(rivals, since=1.5 * HOUR)
    assert found["agreement"] == {"containers": 16, "close": 16, "median_gap": 0, "largest_gap": 0}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"nodes": {"lab3": 1}}, "there is no node 'lab3'; did you mean"),
        ({"nodes": {"lab1": -3}}, "there are 2 to take away"),
        ({"document": {"queues": [{"path": "red", "weight": 1}]}}, "leaves the cluster as it is"),
        ({"document": {"queues": [{"path": "red.sub"}]}}, "root.red had work"),
        ({"document": {"applications": [job("new")]}}, "takes its work from the record"),
        ({"since": 9 * HOUR}, "no work was running or waiting"),
        ({"since": 10 * HOUR}, "must begin before it ends"),
        ({"since": -40 * 24 * HOUR}, "kept for 30 days"),
        ({"until": 30 * HOUR}, "cannot end in the future"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_its_cause(history, arguments, cause):
    history.submit(0, job("only"), lasting(HOUR))
    history.play(2 * HOUR)
    with pytest.raises(InputError, match=cause):
        replayed(history, **arguments)


def test_past_use_is_rebuilt_from_containers_and_from_the_ledger_once_they_are_pruned(rivals):
    def now(found):
        return {
            past.queue: past.amounts["cpu"] * 0.5 ** ((end.timestamp() - past.at) / week) for past in found
        }

    end, week = rivals.at(10 * HOUR), 7 * 24 * HOUR
    stored = now(records.past_use(PastUse.objects.all()))
    assert now(past_use_at(end, week)) == pytest.approx(stored, rel=1e-9)
    Container.objects.filter(ended_at__lte=rivals.at(3 * HOUR)).delete()
    assert now(past_use_at(end, week)) == pytest.approx(stored, rel=0.06)


def test_past_use_counts_the_size_that_a_container_had_before_its_request_was_resized(history):
    history.submit(0, job("grown", count=2, max_running=1), lasting(HOUR))
    history.do(HOUR / 2, lambda change: apply_settings(change, SettingsSpec(paused=True)))
    history.play(2 * HOUR)
    history.world.load({"applications": [job("grown", count=2, cpu=4)]}, settle=False)
    (past,) = past_use_at(history.at(3 * HOUR), 7 * 24 * HOUR)
    assert past.amounts == pytest.approx(PastUse.objects.get().amounts)


def test_a_period_with_too_many_containers_is_refused(rivals, monkeypatch):
    monkeypatch.setattr(recording, "MOST_CONTAINERS", 31)
    with pytest.raises(InputError, match="at most 31 containers"):
        replayed(rivals)


def test_the_command_prints_the_three_side_by_side(rivals, tmp_path):
    def printed(*arguments):
        call_command("replay", *arguments, stdout=(out := io.StringIO()))
        return out.getvalue()

    (change := tmp_path / "weights.yaml").write_text("queues: [{path: red, weight: 3}]")
    text = " ".join(printed("--since", "1d", change).split())
    assert "Changed queue root.red: weight from 1 to 3" in text
    assert "32 of 32 containers (100%)" in text
    assert "With the change 52 min" in text.partition("root.red What happened 1.5 h")[2]
    assert waits(json.loads(printed("--nodes", "lab2=+2", "--json"))["changed"])["root.red"] == 0.5
    with pytest.raises(CommandError, match="since: expected a time"):
        printed("--since", "lately")
