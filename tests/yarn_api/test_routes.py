import subprocess

import pytest
from rest_framework.test import APIClient

from cluster.formats import read_bytes
from cluster.models import Application, Label
from cluster.queries.inventory.labels import node_map
from cluster.yarn_api.base import cluster_id
from tests.api.clients import BAD_BODIES, client_for


def remote_error(response, status=400):
    assert response.status_code == status, response.content
    return response.json()["RemoteException"]["message"]


def own_id(sequence):
    return f"application_{cluster_id()}_{sequence:04}"


def submission(client, **keys):
    app = client.post("apps/new-application").json()["application-id"]
    return {
        "application-id": app,
        "application-name": "etl",
        "resource": {"memory": 1024, "vCores": 1},
    } | keys


def test_metrics_and_nodes_count_what_runs_and_what_waits(yarn, world):
    world.submit("train", 3, queue="ml", resources={"cpu": 0.5, "memory": 1024, "gpu": 1})
    metrics = yarn.read("metrics")["clusterMetrics"]
    keys = ("appsRunning", "containersAllocated", "containersPending", "allocatedMB", "availableVirtualCores")
    assert [metrics[key] for key in keys] == [1, 2, 1, 2048, 11]
    busy, idle, _ = yarn.read("nodes")["nodes"]["node"]
    assert (busy["id"], busy["numContainers"], busy["availMemoryMB"], idle["numContainers"]) == (
        "n1:0",
        2,
        6144,
        0,
    )
    assert yarn.read("nodes/n1:45454")["node"] == busy
    assert yarn.read("nodes", states="lost") == {"nodes": {}}


def test_our_own_reader_gets_the_nodes_back_from_the_answer(yarn):
    nodes = read_bytes("nodes", yarn.get("nodes").content).document.nodes
    assert {node.name: node.labels for node in nodes} == node_map()
    assert nodes[0].resources == {"cpu": 4000, "memory": 8192000, "gpu": 2000}


def test_a_min_is_shown_as_a_capacity_and_otherwise_the_weight(yarn, world):
    world.load("queues: [{path: ml, min: 50%, max: 75%}, {path: ml.a, min: 25%}]")
    world.submit("train", 3, queue="ml.a")
    ml, web = yarn.read("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
    (leaf,) = ml["queues"]["queue"]
    assert (ml["capacity"], ml["maxCapacity"], ml["allocatedContainers"]) == (50, 75, 3)
    assert (leaf["capacity"], leaf["absoluteCapacity"], leaf["usedCapacity"]) == (50, 25, 100)
    assert (web["mode"], web["normalizedWeight"], "queues" in web) == ("weight", 0.5, False)


def test_a_submission_keeps_its_id_command_and_label_and_warns_of_the_rest(yarn, world, make_user):
    ann = client_for(make_user("ann", "submitter"), yarn.root)
    launch = {
        "commands": {"command": ["sleep", "60"]},
        "environment": {"entry": [{"key": "A", "value": "1"}]},
        "local-resources": {"entry": []},
    }
    body = submission(ann, **{"am-container-spec": launch, "app-node-label-expression": "ssd && !model"})
    world.load("nodes: [{name: n2, launcher: external}]")
    world.submit("meanwhile")
    response = ann.post("apps", body)
    world.submit("later")

    assert (response.status_code, response["Warning"]) == (202, '299 - "not carried over: local-resources"')
    app = ann.read(response["Location"])["app"]
    assert (app["id"], app["user"], app["state"]) == (body["application-id"], "ann", "RUNNING")
    assert (world.request("etl").command, world.request("etl").env) == ("sleep 60", {"A": "1"})
    assert world.where("etl") == {"n2": 1}
    assert list(Application.objects.values_list("name", flat=True)) == ["etl", "meanwhile", "later"]


def test_a_repeat_creates_nothing_and_a_namesake_gets_its_id_appended(yarn):
    first, second = submission(yarn), submission(yarn)
    assert [yarn.post("apps", body).status_code for body in (first, first, second)] == [202] * 3
    assert [app["name"] for app in yarn.read("apps")["apps"]["app"]] == [
        "etl",
        f"etl ({second['application-id']})",
    ]
    assert "new-application" in remote_error(yarn.post("apps", first | {"application-id": own_id(99)}))


def test_a_stopped_queue_refuses_even_an_operator(yarn, world):
    world.load("queues: [{path: ml, state: stopped}]")
    assert "is stopped" in remote_error(yarn.post("apps", submission(yarn, queue="ml")))


def test_an_application_is_moved_reprioritised_and_killed(yarn, world):
    world.load("queues: [{path: data.etl}]")
    world.submit("db")
    assert yarn.put(f"apps/{own_id(1)}/queue", {"queue": "etl"}).json() == {"queue": "root.data.etl"}
    assert yarn.put(f"apps/{own_id(1)}/priority", {"priority": 8}).json() == {"priority": 8}
    assert "only KILLED" in remote_error(yarn.put(f"apps/{own_id(1)}/state", {"state": "FAILED"}))
    assert yarn.put(f"apps/{own_id(1)}/state", {"state": "KILLED"}).json() == {"state": "KILLED"}
    app = yarn.read(f"apps/{own_id(1)}")["app"]
    assert (app["finalStatus"], app["runningContainers"], world.running("db")) == ("KILLED", -1, 0)


def test_another_clusters_id_means_nothing_here(yarn, world):
    world.submit("db")
    foreign = "application_1404203615263_0001"
    assert remote_error(yarn.put(f"apps/{foreign}/state", {"state": "KILLED"}), 404)
    assert "another cluster's" in remote_error(
        yarn.post("apps", submission(yarn) | {"application-id": foreign})
    )
    assert world.running("db") == 1


def run_as_submitted(yarn, world, folder, command, **env):
    entries = [{"key": name, "value": value} for name, value in env.items()]
    launch = {"commands": {"command": command}, "environment": {"entry": entries}}
    assert yarn.post("apps", submission(yarn, **{"am-container-spec": launch})).status_code == 202
    request = world.request("etl")
    variables = {"PATH": "/usr/bin:/bin", "TREADLE_FOLDER": str(folder)} | request.env
    return subprocess.run(
        ["/bin/sh", "-c", request.command], env=variables, capture_output=True, text=True
    ).stdout


def test_a_command_gets_a_node_managers_expansions(yarn, world, tmp_path):
    command = "echo $PATH $CLASSPATH > <LOG_DIR>/seen; {{TOOLS}}/bin/cat <LOG_DIR>/seen"
    env = {"CLASSPATH": "{{LIB}}/a.jar<CPS>b.jar", "LIB": "$TOOLS/lib", "TOOLS": "/usr", "PATH": "/opt:$PATH"}
    assert (
        run_as_submitted(yarn, world, tmp_path, command, **env) == "/opt:/usr/bin:/bin /usr/lib/a.jar:b.jar\n"
    )
    assert (tmp_path / "seen").exists()


def test_output_meant_for_yarns_logs_reaches_ours(yarn, world, tmp_path):
    assert run_as_submitted(yarn, world, tmp_path, "echo hi 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr") == "hi\n"


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("states=accepted,NEW", ["b"]),
        ("queue=ml", ["a"]),
        ("finalStatus=SUCCEEDED", []),
        ("applicationTags=Nightly", ["b"]),
        ("applicationTypes=SPARK", []),
        ("user=admin&limit=1", ["a"]),
        (f"startedTimeBegin=0&startedTimeEnd={2**63 - 1}", ["a", "b"]),
        ("startedTimeEnd=1", []),
        ("finishedTimeBegin=0", ["a", "b"]),
        ("finishedTimeEnd=1", ["a", "b"]),
        ("finishedTimeBegin=1", []),
    ],
)
def test_applications_are_filtered(yarn, world, query, names):
    world.submit("a", queue="ml")
    world.load("applications: [{name: b, tags: [nightly], resources: {cpu: 99}}]")
    assert [app["name"] for app in yarn.read(f"apps?{query}")["apps"].get("app", [])] == names


def test_labels_are_added_mapped_replaced_and_removed(yarn):
    yarn.post("add-node-labels", {"nodeLabelInfo": [{"name": "a", "exclusivity": True}, {"name": "b"}]})
    yarn.post("replace-node-to-labels", {"nodeToLabels": [{"nodeId": "n2:0", "labels": ["a", "b"]}]})
    yarn.post("nodes/n1:0/replace-labels?labels=b")
    (entry,) = yarn.read("label-mappings", labels="b")["labelsToNodes"]["entry"]
    assert (entry["key"], entry["value"]["nodes"]) == ({"name": "b", "exclusivity": False}, ["n1:0", "n2:0"])
    assert yarn.post("remove-node-labels?labels=b").status_code == 200
    only = {"nodeLabelInfo": [{"name": "a", "exclusivity": True}]}
    assert yarn.read("nodes/n2/get-labels") == only
    assert yarn.read("get-node-to-labels") == {"nodeToLabels": {"entry": [{"key": "n2:0", "value": only}]}}
    active = {each["name"]: each["activeNMs"] for each in yarn.read("get-rm-node-labels")["nodeLabelInfo"]}
    assert (active["<DEFAULT_PARTITION>"], active["a"], active["ssd"]) == (2, 1, 0)


def test_writes_need_the_same_rights_as_everywhere(yarn, world, make_user):
    world.submit("db")
    assert remote_error(APIClient().get("/ws/v1/cluster/info"), 401)
    ann, vera = (client_for(make_user(*who), yarn.root) for who in (("ann", "submitter"), ("vera", "viewer")))
    assert remote_error(ann.post("add-node-labels", {"nodeLabelInfo": [{"name": "a"}]}), 403)
    assert remote_error(ann.post("nodes/n1/replace-labels"), 403)
    assert remote_error(ann.put(f"apps/{own_id(1)}/state", {"state": "KILLED"}), 403)
    assert remote_error(vera.post("apps/new-application"), 403)
    assert (world.running("db"), Label.objects.count()) == (1, 2)


def test_bad_input_is_refused_in_yarns_shape(yarn, world):
    world.submit("db")
    writes = [("POST", route) for route in ("apps", "add-node-labels", "replace-node-to-labels")]
    writes += [("PUT", f"apps/{own_id(1)}/{key}") for key in ("state", "queue", "priority")]
    for method, route in writes:
        for body in BAD_BODIES.values():
            assert remote_error(yarn.generic(method, route, body, "application/json"))
    for value in ([[1]], {"a": {}}, "\0", 1e99):
        for key in ("application-name", "queue", "priority", "resource", "max-app-attempts"):
            assert yarn.post("apps", submission(yarn, **{key: value})).status_code in (202, 400)
    for route in ("apps?limit=0", "apps?states=x", "apps/x", "nodes?states=x", "apps?startedTimeBegin=-1"):
        assert remote_error(yarn.get(route))
    for route in (f"apps/{own_id(999)}", "nodes/n9:1", "reservation/list"):
        assert remote_error(yarn.get(route), 404)
