import pytest

from cluster.models import Event, Node
from tests.agent.pretend import PretendAgent
from tests.api.clients import refusal

N3 = "n3.example.com"


def test_a_node_is_created_edited_and_deleted(api):
    created = api.post("nodes/", {"name": "n4", "resources": {"cpu": 2, "memory": "1Gi"}, "labels": ["new"]})
    assert (created.status_code, created.json()["resources"]) == (201, {"cpu": 2, "memory": 1024})
    edited = api.patch("nodes/n4/", {"rack": "/r9"}).json()
    assert (edited["rack"], edited["labels"]) == ("/r9", ["new"])
    assert api.post("nodes/", {"name": "n4", "state": "cordoned"}).status_code == 200
    assert api.delete("nodes/n4/").status_code == 204
    assert refusal(api.get("nodes/n4/"), 404) == "there is no node 'n4'"
    assert refusal(api.patch("nodes/n4/", {}), 404) == "there is no node 'n4'"
    assert api.listed("events/", "action", kind="node", name="n4") == [
        "created",
        "updated",
        "updated",
        "deleted",
    ]


def test_names_may_have_dots_slashes_and_spaces(api):
    api.patch(f"nodes/{N3}/", {"labels": ["rm.yarn.io/os=High Sierra"]})
    assert api.read("labels/rm.yarn.io/os=High%20Sierra/")["node_count"] == 1


def test_nodes_are_selected_by_expression(api):
    assert api.listed("nodes/", "name", expression="ssd && model != A100") == ["n2"]
    assert refusal(api.get("nodes/", {"expression": "ssd &&"})).startswith("expression: column")


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ({"names": ["n1", N3]}, ["n1", N3]),
        ({"expression": "ssd"}, ["n1", "n2"]),
        ({"pattern": "*.example.com"}, [N3]),
        ({"rack": "/r1", "expression": "!model"}, ["n2"]),
        ({"names": []}, []),
    ],
)
def test_bulk_actions_reach_the_selected_nodes_only(api, selection, chosen):
    changes = api.post("nodes/bulk/relabel/", selection | {"add": ["picked"]}).json()["changes"]
    assert [change["name"] for change in changes if change["kind"] == "node"] == chosen
    assert api.listed("nodes/", "name", label="picked") == chosen
    for verb, state in (("drain", "draining"), ("cordon", "cordoned")):
        api.post(f"nodes/bulk/{verb}/", selection)
        assert api.listed("nodes/", "name", state=state) == chosen
    api.post("nodes/bulk/activate/", selection)
    assert api.read("nodes/", state="active")["count"] == 3
    api.post("nodes/bulk/delete/", selection)
    assert set(api.listed("nodes/", "name")) == {"n1", "n2", N3} - set(chosen)


@pytest.mark.parametrize("state", ["lost", "cordoned"])
def test_a_rack_comes_back_from_a_drain_as_it_was(api, world, state):
    world.load({"nodes": [{"name": "n2", "state": state}]})
    for verb in ("drain", "activate"):
        changes = api.post(f"nodes/bulk/{verb}/", {"rack": "/r1"}).json()["changes"]
        assert [change["name"] for change in changes] == ["n1"]


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ({}, "give either names"),
        ({"expression": " "}, "give either names"),
        ({"names": ["n1"], "rack": "/r1"}, "give either names"),
        ({"names": ["n1", "n22"]}, "there is no node 'n22'; did you mean 'n2'"),
        ({"expression": "sdd"}, "expression: column 1"),
        ({"rack": "/r11"}, "rack: no node is in the rack '/r11'; did you mean '/r1'"),
        ({"pattern": "/(/"}, "pattern: "),
    ],
)
def test_a_doubtful_selection_changes_no_node(api, selection, cause):
    assert cause in refusal(api.post("nodes/bulk/drain/", selection))
    assert not Node.objects.exclude(state="active").exists()


def test_draining_with_a_deadline_moves_the_work(api, world):
    world.submit("db", label_expression="ssd")
    (node,) = world.where("db")
    api.post("nodes/bulk/drain/", {"names": [node], "deadline": 30})
    world.wait(120)
    assert world.running("db") == 1 and node not in world.where("db")


def test_a_label_is_declared_made_exclusive_and_deleted_unless_in_use(api):
    assert api.post("labels/", {"name": "secure"}).status_code == 201
    assert api.patch("labels/secure/", {"exclusive": True}).json()["exclusive"]
    api.patch("queues/ml/", {"label_expression": "secure"})
    assert "in use by queue root.ml" in refusal(api.delete("labels/secure/"))
    assert api.delete("labels/ssd/").status_code == 204
    assert api.read("node-map/") == {"n1": ["model=A100"], "n2": [], N3: []}


def test_a_queue_is_created_edited_and_deleted(api):
    assert api.post("queues/", {"path": "data.etl", "max": {"cpu": "50%"}}).json()["path"] == "root.data.etl"
    assert api.patch("queues/data.etl/", {"path": "data.etl", "weight": 3}).json()["max"] == {"cpu": "50%"}
    assert refusal(api.patch("queues/data.etl/", {"path": "etl"})) == "path: it cannot be changed"
    assert refusal(api.patch("queues/ml/", {"min": {"cpu": 3}, "max": {"cpu": 2}})).startswith(
        "min: the min of"
    )
    assert "child queues" in refusal(api.delete("queues/root.data/"))
    assert api.delete("queues/root.data.etl/").status_code == 204
    assert api.listed("queues/", "path", under="data") == ["root.data"]


def test_use_is_right_before_and_after_a_survey(api, world):
    def use():
        queue, node = api.read("queues/ml/"), api.read("nodes/n1/")
        return queue["used"]["gpu"], queue["fair_share"]["gpu"], queue["dominant_share"], node["used"]

    world.submit("train", 3, queue="ml", resources={"cpu": 1, "gpu": 0.5}, settle=False)
    world.round()
    unsurveyed = use()
    world.settle()
    assert unsurveyed == use() == (1.5, 1.5, 0.75, {"cpu": 3, "gpu": 1.5, "memory": 0})
    world.finish("train", 2, settle=False)
    assert use() == (0.5, 0.5, 0.25, {"cpu": 1, "gpu": 0.5, "memory": 0})


def test_a_dry_run_of_an_edit_shows_its_effects_and_changes_nothing(api, world):
    world.submit("db", label_expression="model = A100")
    events = Event.objects.count()
    shown = api.patch("nodes/n1/?dry_run=true", {"labels": []}).json()
    assert [violation["application"] for violation in shown["effects"]["violations_appearing"]] == ["db"]
    assert [each["state"] for each in api.delete("nodes/n1/?dry_run=1").json()["effects"]["stopped"]] == [
        "lost"
    ]
    assert (Event.objects.count(), world.where("db")) == (events, {"n1": 1})


@pytest.mark.parametrize("query", ["dry_run=ture", "dry_run", "dryrun=true", "dry_run=true&dry_run=false"])
def test_a_misspelt_dry_run_is_not_taken_for_the_real_thing(api, query):
    assert "dry_run" in refusal(api.delete(f"nodes/n1/?{query}"))
    assert Node.objects.count() == 3


def test_a_label_is_renamed_with_its_other_edits_or_not_at_all(api):
    api.post("nodes/", {"name": "n4", "labels": ["old", "other"]})
    assert "exists already" in refusal(api.patch("labels/old/", {"name": "other", "exclusive": True}))
    tried = api.patch("labels/old/?dry_run=true", {"name": "new"}).json()
    assert [change["action"] for change in tried["changes"]] == ["renamed", "updated"]
    shown = api.patch("labels/old/", {"name": "disk = new", "description": "Fast"}).json()
    assert [shown[key] for key in ("name", "description", "exclusive", "node_count")] == [
        "disk=new",
        "Fast",
        False,
        1,
    ]
    assert (api.get("labels/old/").status_code, api.get("nodes/n4/").json()["labels"]) == (
        404,
        ["disk=new", "other"],
    )


def test_a_node_whose_agent_was_just_heard_from_is_removed_only_once_it_is_drained(api, world):
    PretendAgent(world, "served").beat()
    assert "the agent of served is running" in refusal(api.delete("nodes/served/"))
    assert "the agent of served is running" in refusal(api.post("nodes/bulk/delete/", {"names": ["served"]}))
    api.post("nodes/bulk/drain/", {"names": ["served"]})
    assert api.delete("nodes/served/").status_code == 204
