import pytest
from django.contrib.auth.models import Group, User

from cluster.models import Container, Event, Label, Node, Queue
from cluster.queries.entries import queue_entry
from cluster.queries.inventory.labels import label_map
from cluster.schema.queues import QueueSpec
from tests.dashboard.visiting import fields_of, text_of


def page_of(row, verb="change"):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/{verb}/"


def save(client, url, **typed):
    form = {key: value for key, value in fields_of(client.get(url)).items() if key != "q"}
    return client.post(url, form | typed)


def confirm(client, question):
    assert "This would affect running work" in text_of(question)
    return client.post(question.wsgi_request.get_full_path(), fields_of(question))


@pytest.fixture
def superuser(client, world):
    client.force_login(world.admin)
    return client


def test_a_label_on_4000_nodes_is_edited_through_the_operations(operator, world):
    world.load(
        {"nodes": [{"name": f"n{i}", "labels": ["big"] * (i < 4000)} for i in range(4002)]}, settle=False
    )
    url = page_of(Label.objects.get())
    form = fields_of(operator.get(url))
    assert len(form["nodes"][0].split()) == 4000
    world.load({"nodes": [{"name": "n4001", "labels": ["big"]}]}, settle=False)
    typed = {"nodes": form["nodes"][0].replace("n7\n", "n4000\n"), "description": "Most of them"}
    assert operator.post(url, form | typed).status_code == 302
    assert [event.summary for event in Event.objects.filter(actor="a-operator")] == [
        "Changed label big: description from none to Most of them",
        "Changed node n4000: labels +big",
        "Changed node n7: labels -big",
    ]
    assert "n4001" in label_map()["big"], "somebody else's edit stands"


def test_labels_and_nodes_are_added_and_edited(operator, cluster):
    save(operator, "/admin/cluster/label/add/", name="zone = a", nodes="n1\r\ng1")
    save(operator, "/admin/cluster/node/add/", name="n3", resources="cpu: 2, memory: 1Gi", labels="zone=a")
    save(operator, page_of(Node.objects.get(name="g1")), labels="model=H100", state="cordoned")
    assert label_map(["zone", "model"]) == {"model=A100": [], "model=H100": ["g1"], "zone=a": ["n1", "n3"]}
    assert Node.objects.get(name="n3").capacity == {"cpu": 2000, "memory": 1_024_000}
    assert Node.objects.get(state="cordoned").name == "g1"


@pytest.mark.parametrize(
    ("model", "typed", "told"),
    [
        ("label", {"name": "a,b"}, "is not a label"),
        ("label", {"name": "new", "nodes": "n11"}, "did you mean 'n1'"),
        ("label", {"name": "model = A100", "description": "Again"}, "model=A100 exists already"),
        ("label", {"name": "model", "nodes": "g1"}, "would take the place of 'model=A100'"),
        ("node", {"name": "new", "resources": "gpu: 0.5"}, "whole number of devices"),
    ],
)
def test_a_refusal_appears_on_the_form_and_nothing_is_kept(operator, cluster, model, typed, told):
    events = Event.objects.count()
    page = save(operator, f"/admin/cluster/{model}/add/", **typed)
    assert told in text_of(page)
    assert fields_of(page)["name"] == [typed["name"]]
    assert Event.objects.count() == events


def test_a_label_is_renamed_and_a_stale_form_does_not_rename_it_back(operator, cluster):
    url = page_of(Label.objects.get(name="ssd"))
    stale = fields_of(operator.get(url))
    assert save(operator, url, name="nvme", nodes="n1").status_code == 302
    assert operator.post(url, stale | {"description": "Fast"}).status_code == 302
    assert (label_map()["nvme"], cluster.request("store").label_expression) == (["n1"], "nvme")
    history = operator.get(page_of(Label.objects.get(description="Fast"), "history"), follow=True)
    assert "Changed node n2: labels -nvme" in text_of(history)


def test_queues_are_added_edited_and_deleted_through_the_operations(operator, cluster):
    add, typed = (
        "/admin/cluster/queue/add/",
        {"max": "memory: 4Gi", "submit_acl": "groups: [lab]", "weight": 3},
    )
    assert fields_of(operator.get(add)).keys() >= QueueSpec.model_fields.keys() - {"priority_preemption"}
    assert "root.ml exists already" in text_of(save(operator, add, path="ml"))
    assert save(operator, add, path="lab.vision", **typed).status_code == 302
    before = queue_entry(queue := Queue.objects.get(path="root.lab.vision"))
    assert (before["weight"], before["max"], before["submit_acl"]["groups"]) == (3, {"memory": 4096}, ["lab"])
    assert "above the max" in text_of(save(operator, page_of(queue), min="memory: 5Gi"))
    save(operator, page_of(queue), label_expression="ssd", accessible_labels="[]")
    edits = {"label_expression": "ssd", "accessible_labels": []}
    assert (queue_entry(Queue.objects.get(pk=queue.pk)), Event.objects.last().after) == (
        before | edits,
        edits,
    )

    busy = operator.post(page_of(Queue.objects.get(path="root.ml"), "delete"), {"post": "yes"}, follow=True)
    assert "has unfinished applications" in text_of(busy)
    both = {"action": "delete_selected", "_selected_action": [queue.parent_id, queue.pk], "post": "yes"}
    operator.post("/admin/cluster/queue/", both)
    assert [each.path for each in Queue.objects.all()] == ["root", "root.ml", "root.web"]


def test_an_edit_that_puts_work_in_violation_asks_first(operator, cluster):
    question = save(operator, page_of(Label.objects.get(name="ssd")), nodes="n2")
    assert "store/main runs on n1" in text_of(question)
    assert label_map()["ssd"] == ["n1", "n2"]
    confirm(operator, question)
    assert label_map()["ssd"] == ["n2"]


def test_bulk_actions_relabel_every_node_that_the_filter_matches(operator, cluster):
    url = "/admin/cluster/node/?rack=/r1"
    across = {"index": 0, "select_across": 1, "_selected_action": Node.objects.get(name="n2").pk}
    operator.post(url, across | {"action": "add_labels", "labels": "fast"})
    confirm(operator, operator.post(url, across | {"action": "remove_labels", "labels": "ssd"}))
    assert label_map() == {"fast": ["n1", "n2"], "model=A100": ["g1"], "ssd": []}
    assert "write the labels" in text_of(operator.post(url, across | {"action": "add_labels"}, follow=True))


def test_a_label_that_a_queue_uses_cannot_be_deleted(operator, cluster):
    cluster.load({"queues": [{"path": "ml", "label_expression": "model=A100"}]})
    used = Label.objects.get(name="model=A100")
    assert "in use by queue root.ml" in text_of(operator.post(page_of(used, "delete"), {"post": "yes"}))
    selected = {"action": "delete_selected", "post": "yes", "_selected_action": used.pk}
    assert "in use by queue root.ml" in text_of(operator.post("/admin/cluster/label/", selected, follow=True))
    assert Label.objects.filter(pk=used.pk).exists()


def test_deleting_what_work_depends_on_asks_first(operator, cluster):
    confirm(operator, operator.post(page_of(Label.objects.get(name="ssd"), "delete"), {"post": "yes"}))
    selected = {
        "action": "delete_selected",
        "post": "yes",
        "_selected_action": Node.objects.get(name="g1").pk,
    }
    confirm(operator, operator.post("/admin/cluster/node/", selected))
    assert label_map() == {"model=A100": []}
    assert [container.node_name for container in cluster.ended("lost")] == ["g1"]


def test_containers_are_read_only_even_for_a_superuser(superuser, cluster):
    container = Container.objects.first()
    assert superuser.get(page_of(container)).status_code == 200
    for url in (page_of(container), page_of(container, "delete"), "/admin/cluster/container/add/"):
        assert superuser.post(url, {"state": "killed", "post": "yes"}).status_code == 403


def test_staff_need_the_operator_role_and_only_superusers_manage_accounts(operator, visit_as, cluster):
    viewer = visit_as("viewer")
    User.objects.filter(pk=viewer.user.pk).update(is_staff=True)
    assert viewer.get("/admin/cluster/label/", follow=True).status_code == 403
    for url in ("/admin/auth/user/", "/admin/auth/group/", page_of(cluster.admin, "password")):
        assert operator.post(url).status_code == 403


def test_every_change_to_an_account_is_audited(superuser):
    passwords, roles = (
        {"password1": "a long phrase 1", "password2": "a long phrase 1"},
        Group.objects.in_bulk(field_name="name"),
    )
    save(superuser, "/admin/auth/user/add/", username="ada", groups=roles["viewer"].pk, **passwords)
    ada = User.objects.get(username="ada")
    save(superuser, page_of(ada), groups=roles["operator"].pk)
    save(superuser, page_of(ada, "password"), **passwords)
    save(superuser, "/admin/auth/group/add/", name="ml")
    superuser.post(page_of(ada, "delete"), {"post": "yes"})
    assert [event.summary for event in Event.objects.filter(actor="admin")] == [
        "Created user ada",
        "Changed user ada: groups from [viewer] to [operator]",
        "Changed the password of ada",
        "Created group ml",
        "Deleted user ada",
    ]


def test_deleting_every_matching_node_asks_once_without_naming_each(operator, world):
    world.load({"nodes": [{"name": f"n{i}", "rack": f"/r{i % 2}"} for i in range(300)]}, settle=False)
    url = "/admin/cluster/node/?rack=/r1"
    across = {"index": 0, "select_across": 1, "_selected_action": Node.objects.get(name="n1").pk}
    question = operator.post(url, across | {"action": "delete_selected"})
    assert "150 nodes would be deleted" in text_of(question)
    assert (Node.objects.count(), len(fields_of(question)["_selected_action"])) == (300, 1)
    operator.post(url, fields_of(question))
    assert list(Node.objects.order_by().values_list("rack", flat=True)) == ["/r0"] * 150


def test_a_stale_form_changes_only_what_was_touched(operator, cluster):
    url = page_of(Node.objects.get(name="n2"))
    form = fields_of(operator.get(url))
    cluster.load({"nodes": [{"name": "n2", "state": "cordoned", "resources": {"cpu": 9}}]})
    operator.post(url, form | {"rack": "/r7"})
    assert Node.objects.values_list("rack", "state", "capacity").get(name="n2") == (
        "/r7",
        "cordoned",
        {"cpu": 9000},
    )
