from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cluster.documents.export import export
from cluster.models import Agent, Application, Cluster, Event, Label, Node, Queue, Violation
from cluster.queries.inventory.labels import label_map
from tests.dashboard.visiting import applied, fields_of, previewed, text_of


def everything(action, **query):
    return f"{action}?{urlencode({'everything': 'on', 'filter': urlencode(query)})}"


def test_a_preview_shows_edits_and_violations_and_changes_nothing(operator, cluster):
    before, events = export(), Event.objects.count()
    page, apply = previewed(operator, "/nodes/relabel/", rack="/r1", remove="ssd")
    for told in ("Would change node n1: labels -ssd", "1 new violation", "store/main runs on n1"):
        assert told in text_of(page)
    assert (export(), Event.objects.count()) == (before, events)
    apply()
    assert label_map()["ssd"] == []
    assert Event.objects.last().actor == "a-operator"


def test_a_preview_points_out_a_likely_mistake(operator, cluster):
    page, _ = previewed(operator, "/queues/new/", path="ops", max="gpuu: 1")
    assert "Queue root.ops: no node offers 'gpuu'; did you mean 'gpu'?" in text_of(page)


def test_apply_is_refused_when_it_would_now_harm_other_work(operator, cluster):
    _, apply = previewed(operator, "/nodes/relabel/", pattern="n2", remove="ssd")
    cluster.submit("newcomer", label_expression="ssd", hosts=["n2"])
    refused = apply()
    assert refused.status_code == 409
    assert "newcomer/main runs on n2" in text_of(refused)
    assert label_map()["ssd"] == ["n1", "n2"]


def test_select_all_matching_acts_on_exactly_the_filtered_rows_of_every_page(operator, world):
    nodes = [{"name": f"n{i:03}", "rack": f"/r{i % 2}", "labels": ["old"] * (i >= 20)} for i in range(160)]
    world.load({"nodes": nodes})
    listed = operator.get("/nodes/?rack=/r1&expression=old&sort=-name&page=2")
    ticked = {
        "filter": fields_of(listed)["filter"][0],
        "everything": "on",
        "selected": Node.objects.first().id,
    }
    applied(operator, f"/nodes/relabel/?{urlencode(ticked)}", add="new")
    assert label_map()["new"] == [f"n{i:03}" for i in range(21, 160, 2)]


def test_ticked_rows_alone_are_acted_on_whatever_the_filter(operator, cluster):
    applied(operator, f"/nodes/cordon/?filter=rack%3D/r1&selected={Node.objects.get(name='n2').id}")
    assert [node.name for node in Node.objects.filter(state="cordoned")] == ["n2"]


def test_a_row_that_comes_to_match_after_the_preview_is_not_acted_on_unseen(operator, cluster):
    _, apply = previewed(operator, everything("/nodes/cordon/", rack="/r1"))
    cluster.load({"nodes": [{"name": "n3", "rack": "/r1"}]})
    assert apply().status_code == 409
    assert not Node.objects.filter(state="cordoned").exists()


@pytest.mark.parametrize(
    ("url", "typed", "told"),
    [
        (everything("/nodes/cordon/", expression="sdd"), {}, "did you mean 'ssd'"),
        ("/nodes/drain/", {}, "Say which nodes"),
        ("/nodes/drain/", {"rack": "/r9"}, "selects no node"),
        ("/applications/kill/", {}, "selects no application"),
        ("/import/", {"uploads": "http://127.0.0.1:1/"}, "This field is required"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_offered(operator, cluster, url, typed, told):
    page, _ = previewed(operator, url, **typed)
    assert page.status_code == 400
    assert told in text_of(page)
    assert b'name="promise"' not in page.content


def test_a_drain_with_a_deadline_shows_and_then_moves_what_runs(operator, cluster):
    page = applied(operator, "/nodes/drain/", expression="ssd", pattern="*1", deadline="2")
    assert "1 of store/main on n1 preempted Its node's drain deadline passed" in text_of(page)
    cluster.settle()
    cluster.wait(100)
    assert cluster.where("store") == {"n1": 1}
    cluster.wait(200)
    assert cluster.where("store") == {"n2": 1}


def test_a_lost_node_returns_to_service_only_when_it_is_singled_out(operator, cluster):
    cluster.load("nodes: [{name: n1, state: lost}, {name: n2, state: cordoned}]")
    applied(operator, "/nodes/activate/", pattern="*")
    assert [(node.name, node.state) for node in Node.objects.exclude(state="active")] == [("n1", "lost")]
    applied(operator, "/nodes/activate/", everything="on", filter="state=lost")
    assert not Node.objects.exclude(state="active")


def test_editing_a_queue_applies_only_the_fields_that_were_touched(operator, cluster):
    rich = {
        "path": "ml", "min": "10%", "accessible_labels": [], "submit_acl": {"users": ["*", "no"]}, "admin_acl": {},
        "label_quotas": {"model=A100": {"max": {"gpu": 1}}}, "label_policy": "or", "max_running_applications": 0,
    }  # fmt: skip
    cluster.load({"queues": [rich]})
    url = f"/queues/{Queue.objects.get(path='root.ml').id}/edit/"
    form = fields_of(operator.get(url)) | {"weight": "3"}
    cluster.load({"queues": [{"path": "ml", "max": {"gpu": 2}}]})
    operator.post(url, form | {"promise": operator.post(url, form).context["promise"]})
    assert Event.objects.last().after == {"weight": 3}

    untouched = {key: value for key, value in fields_of(operator.get(url)).items() if "initial-" not in key}
    assert "This changes nothing" in text_of(operator.post(url, untouched)), (
        "each value reads back as written"
    )


def test_a_colon_may_be_part_of_a_name_or_lack_its_space(operator, cluster):
    typed = {
        "max": "cpu:2,fpga1:4",
        "label_quotas": "'image=cuda:12': {max: {gpu: 1}}",
        "submit_acl": "groups: ['team:1']",
    }
    applied(operator, "/queues/new/", path="ops", **typed)
    queue = Queue.objects.get(path="root.ops")
    assert queue.max == {"cpu": 2000, "fpga1": 4000}
    assert (list(queue.label_quotas), queue.submit_acl["groups"]) == (["image=cuda:12"], ["team:1"])


def test_labels_queues_nodes_and_settings_can_be_made_edited_and_removed(operator, cluster):
    applied(operator, "/labels/new/", name="vault", exclusive="on")
    applied(operator, "/queues/new/", path="ops", max="memory: 1Gi", label_expression="vault")
    applied(operator, f"/nodes/{Node.objects.get(name='n2').id}/edit/", resources="cpu:9")
    applied(operator, "/settings/", placement="spread")
    label, queue = Label.objects.get(exclusive=True), Queue.objects.get(max={"memory": 1_024_000})
    assert (Cluster.get().placement, Node.objects.get(name="n2").capacity) == ("spread", {"cpu": 9000})
    assert "in use by queue root.ops" in text_of(operator.get(f"/labels/{label.id}/delete/"))
    applied(operator, f"/queues/{queue.id}/delete/")
    applied(operator, f"/labels/{label.id}/delete/")
    applied(operator, everything("/nodes/remove/", q="n2"))
    assert label_map() == {"model=A100": ["g1"], "ssd": ["n1"]}


def test_the_submit_form_says_where_it_would_land_and_why_the_rest_would_wait(visit_as, cluster):
    ada, typed = visit_as("submitter"), {"name": "job", "count": "2", "resources": "gpu: 1"}
    page, _ = previewed(ada, "/applications/submit/", **typed)
    assert "1 of job/main on g1" in text_of(page)
    assert "Would wait 1 of job/main busy" in text_of(page)
    form = fields_of(page) | {"now": ""}
    assert ada.post("/applications/submit/", form).url == f"/applications/{ada.user.applications.get().id}/"
    applied(ada, f"/requests/{cluster.request('job').id}/edit/", count="1")
    assert cluster.request("job").count == 1


def test_applications_are_moved_and_reprioritised_and_containers_killed(operator, cluster):
    applied(operator, everything("/applications/move/", queue="ml"), queue="web")
    applied(operator, everything("/applications/priority/", q="train"), priority="5")
    applied(operator, everything("/containers/kill/", node="n1"))
    rows = Application.objects.values_list("name", "queue__path", "priority")
    assert list(rows) == [("store", "root.web", 0), ("train", "root.web", 5)]
    assert [container.node.name for container in cluster.ended("killed")] == ["n1"]


def test_moving_an_offender_clears_its_violation(operator, cluster):
    cluster.load({"nodes": [{"name": "n1", "labels": []}]})
    assert "Changed node n1: labels -ssd" in text_of(operator.get("/violations/"))
    assert "1 cleared" in text_of(applied(operator, everything("/violations/move/", code="label")))
    cluster.settle()
    assert cluster.where("store") == {"n2": 1}
    assert not Violation.objects.exists()


def test_a_fix_is_offered_only_to_those_who_may_make_it(operator, visit_as, cluster):
    base, other = f"/requests/{cluster.request('train').id}", visit_as("submitter")
    assert "document" not in fields_of(other.get(f"{base}/fixes/"))
    fix = {"document": fields_of(operator.get(f"{base}/fixes/"))["document"][0]}
    assert other.post(f"{base}/fix/", fix).status_code == 403
    operator.post(f"{base}/fix/", fix | {"promise": operator.post(f"{base}/fix/", fix).context["promise"]})
    cluster.settle()
    assert cluster.running("train") == 2


def uploads(**files):
    return {"uploads": [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]}


def test_importing_shows_the_readers_warnings_and_applies_every_file(operator, world):
    files = {
        "inventory": "name,rack,cpu\nn1,/r1,8\n",
        "fair": '<allocations><queue name="ml"><maxAMShare>0.5</maxAMShare></queue></allocations>',
    }
    page = operator.post("/import/", uploads(**files))
    assert "maxAMShare" in text_of(page)
    assert not Node.objects.exists()
    operator.post("/import/", uploads(**files) | {"promise": page.context["promise"]})
    assert (Node.objects.get().name, Queue.objects.last().path) == ("n1", "root.ml")


def test_a_bad_file_is_refused_with_its_name_and_line(operator, world):
    page = operator.post("/import/", uploads(good="name,cpu\nn1,8\n", bad="name,cpu\nn2,many\n"))
    assert page.status_code == 400
    assert "bad: line 2" in text_of(page)


def test_silent_agents_are_announced_and_lost_on_an_operators_word(operator, cluster):
    for name, minutes in (("n1", 10), ("n2", 0)):
        seen_at = cluster.now - timedelta(minutes=minutes)
        Agent.objects.create(node=Node.objects.get(name=name), seen_at=seen_at)
    Cluster.objects.update(agents=2, agents_in_doubt=1)
    page = operator.get("/nodes/?agent=silent")
    assert "1 of 2 agents are silent" in text_of(page)
    assert page.context["page"].paginator.count == 1
    assert "agents are silent" not in text_of(operator.post("/nodes/confirm-lost/", follow=True))
    assert Node.objects.get(state="lost").name == "n1"
