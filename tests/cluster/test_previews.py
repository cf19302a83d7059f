from functools import partial

import pytest

from cluster.documents.apply import apply_document
from cluster.documents.export import export
from cluster.documents.fixes import suggestions
from cluster.documents.preview import ClusterChanged, apply_as_previewed, preview, promise
from cluster.models import Cluster, Event
from cluster.operations.inventory.nodes import set_state
from tests.world import document


@pytest.fixture(autouse=True)
def cluster(world):
    world.load("""
        nodes: [{name: n1, resources: {cpu: 4}, labels: [ssd]}]
        queues: [{path: a}, {path: b}]
    """)
    world.submit("first", 4, queue="a", label_expression="ssd", duration=5000)
    world.submit("second", 4, queue="b")


def applying(text):
    return partial(apply_document, document=document(text))


def test_a_preview_runs_out_waits_and_leaves_no_trace(world):
    before = export(), Event.objects.count(), Cluster.objects.values().get()
    shown = preview(world.admin, applying("settings: {preemption: true}"), world.now)
    assert [change["summary"] for change in shown.changes] == [
        "Changed settings cluster: preemption from false to true"
    ]
    assert [(c["application"], c["state"]) for c in shown.effects.stopped] == [("first", "preempted")] * 2
    assert [container["application"] for container in shown.effects.started] == ["second"] * 2
    assert (export(), Event.objects.count(), Cluster.objects.values().get()) == before


def test_a_change_is_not_credited_with_what_was_about_to_happen_anyway(world):
    world.load("settings: {preemption: true}")
    idle = preview(world.admin, applying("queues: [{path: idle}]"), world.now)
    assert (list(idle.effects.started), idle.effects.stopped) == ([], [])
    assert sum(each["state"] == "preempted" for each in idle.as_json()["report"]["containers"]) == 2
    heavier = preview(world.admin, applying("queues: [{path: b, weight: 3}]"), world.now)
    assert [
        [each["application"] for each in effect]
        for effect in (heavier.effects.started, heavier.effects.stopped)
    ] == [
        ["second"],
        ["first"],
    ]


def test_a_start_is_not_hidden_by_another_owners_namesake(world, make_user):
    world.load("nodes: [{name: n2, resources: {cpu: 2}}]\nqueues: [{path: c, min: {cpu: 2}}]", settle=False)
    world.submit("train", 2, queue="c", user=make_user("ada", "submitter"), settle=False)
    urgent = (
        "applications: [{name: train, queue: c, priority: 9, requests: [{count: 2, resources: {cpu: 1}}]}]"
    )
    assert len(preview(world.admin, applying(urgent), world.now).effects.started) == 2


def test_a_preview_shows_violations_coming_and_going(world):
    strip = "nodes: [{name: n1, labels: []}]"
    assert len(preview(world.admin, applying(strip), world.now).effects.violations_appearing) == 4
    world.load(strip)
    mended = preview(world.admin, applying("nodes: [{name: n1, labels: [ssd]}]"), world.now)
    assert (len(mended.effects.violations_clearing), mended.effects.violations_appearing) == (4, [])


def test_applying_does_what_was_previewed_despite_changes_that_do_not_matter(world):
    drain = partial(set_state, names=["n1"], state="draining", deadline=60)
    promised = promise(preview(world.admin, drain))
    world.submit("bystander")
    apply_as_previewed(world.admin, drain, promised)
    assert export()["nodes"][0]["state"] == "draining"


@pytest.mark.parametrize(
    "meanwhile", ["nodes: [{name: n1, labels: [ssd, new]}]", "nodes: [{name: n1, resources: {cpu: 9}}]"]
)
def test_applying_is_refused_if_the_edit_or_its_harm_has_changed(world, meanwhile):
    world.submit("third", queue="a", label_expression="ssd")
    strip = applying("nodes: [{name: n1, labels: []}]")
    promised = promise(preview(world.admin, strip))
    world.load(meanwhile)
    with pytest.raises(ClusterChanged):
        apply_as_previewed(world.admin, strip, promised)
    assert "ssd" in export()["nodes"][0]["labels"]


@pytest.mark.parametrize(
    ("setting", "request_", "description"),
    [
        ("queues: [{path: q, max: {cpu: 1}}]", {}, "Raise the max of root.q to 2 cpu"),
        ("nodes: [{name: n2, state: cordoned}]", {}, "Uncordon n2"),
        ("labels: [{name: gpu}]", {"label_expression": "gpu"}, "Drop gpu from its label expression"),
        ("settings: {paused: true}", {}, "Resume scheduling"),
        ("settings: {}", {"resources": {"cpu": 9}}, "Ask for at most 4 cpu"),
    ],
)
def test_a_suggested_fix_is_a_document_that_starts_what_it_promises(world, setting, request_, description):
    world.load("nodes: [{name: n2, resources: {cpu: 8}}]\nqueues: [{path: q}]")
    world.load(setting)
    world.submit("stuck", 2, queue="q", **request_)
    (fix,) = (
        each for each in suggestions(world.request("stuck"), world.now) if each.description == description
    )
    running = world.running("stuck")
    world.load(fix.document)
    assert world.running("stuck") - running == fix.starts > 0


def test_a_preview_knows_that_short_work_backfills(world):
    world.load("""
        settings: {hold_wait: 0}
        nodes: [{name: n2, resources: {cpu: 8}, labels: [big]}]
        applications:
          - {name: run, queue: b, priority: 2, requests: [{resources: {cpu: 4}, duration: 10000}]}
          - {name: head, queue: b, priority: 1, requests: [{resources: {cpu: 8}}]}
          - {name: second, requests: [{count: 0}]}
    """)
    short = "applications: [{name: short, queue: b, requests: [{resources: {cpu: 2}, duration: %d}]}]"
    started = [preview(world.admin, applying(short % n), world.now).effects.started for n in (600, 20_000)]
    assert [len(each) for each in started] == [1, 0]


@pytest.mark.parametrize(("deadline", "stopped"), [(100, 4), (6000, 0)])
def test_a_drain_stops_only_what_outlasts_its_deadline_and_names_what_has_nowhere_to_go(
    world, deadline, stopped
):
    shown = preview(
        world.admin, partial(set_state, names=["n1"], state="draining", deadline=deadline), world.now
    )
    assert len(shown.effects.stopped) == stopped
    assert [(each["application"], each["count"]) for each in shown.effects.stranded] == [("first", 4)] * bool(
        stopped
    )


def test_what_waited_already_is_not_stranded_by_a_drain_whose_victims_find_room(world):
    world.load({"nodes": [{"name": n, "resources": {"fpga": 1}, "labels": ["zone=a"]} for n in ("z1", "z2")]})
    world.submit("apart", 2, resources={"fpga": 1}, tags=["t"], constraint="NOTIN,zone,t")
    drain = partial(set_state, names=[*world.where("apart")], state="draining", deadline=0)
    effects = preview(world.admin, drain, world.now).effects
    assert (len(effects.stopped), len(effects.started), effects.stranded) == (1, 1, [])


def test_while_paused_a_preview_shows_what_follows_on_resuming(world):
    world.load("settings: {paused: true}")
    shown = preview(world.admin, applying("settings: {preemption: true}"), world.now)
    assert (shown.on_resuming, len(shown.effects.stopped)) == (True, 2)
    world.load("settings: {preemption: true}")
    resuming = preview(world.admin, applying("settings: {paused: false}"), world.now)
    assert (resuming.on_resuming, len(resuming.effects.stopped)) == (False, 2)


def test_a_preview_follows_a_cascade_of_preemptions_to_its_end(world):
    machines = [{"name": f"m{n}", "resources": {"cpu": 16, "gpu": 4 * (n < 4)}} for n in range(6)]
    queues = [
        {"path": "c", "weight": 2},
        {"path": "c.x"},
        {"path": "c.y", "weight": 2},
        {"path": "z", "weight": 0},
    ]
    world.load({"settings": {"preemption": True}, "nodes": machines, "queues": queues}, settle=False)
    for name, queue, count, cores in (
        ("x1", "c.x", 9, 6),
        ("x2", "c.x", 15, 4),
        ("y1", "c.y", 14, 2),
        ("y2", "c.y", 19, 6),
    ):
        world.submit(name, count, queue=queue, resources={"cpu": cores}, settle=False)
    world.submit("gang", 4, queue="b", resources={"cpu": 6}, gang=True, settle=False)
    world.submit("gpus", 20, queue="z", resources={"cpu": 4, "gpu": 2})
    world.wait(200)
    guarantee, before = "queues: [{path: z, min: {cpu: 32}}]", set(world.live())
    shown = preview(world.admin, applying(guarantee), world.now)
    world.load(guarantee)
    world.wait(1000)
    assert (
        {each["id"] for each in shown.effects.stopped}
        == {each.id for each in before - set(world.live())}
        != set()
    )


def test_a_long_answer_is_cut_and_says_so(world, monkeypatch):
    monkeypatch.setattr("cluster.documents.preview.MOST_LISTED", 3)
    answer = preview(world.admin, applying("nodes: [{name: n2, resources: {cpu: 8}}]"), world.now).as_json()
    assert (len(answer["effects"]["started"]), answer["omitted"]) == (3, {"containers": 5, "started": 1})
