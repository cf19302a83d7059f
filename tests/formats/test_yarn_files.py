"""Rack tables, label rules, simulator files, service specs and saved responses."""

import pytest

from tests.formats.reading import named, read, refusal, section, warned

GPU = {"name": "gpu", "exclusivity": "true"}
SIZE = {"cpus": 2, "memory": "256"}


@pytest.mark.parametrize(
    "text",
    [
        "# racks\nn1\t/r1\n10.0.0.1 /r1\nn2 /dc/r2\n",
        "10.0.0.1 n1 /r1\n10.0.0.2 n2 /dc/r2",
        "[network_topology]\nn1=/r1\nn2=/dc/r2",
        '<topology><node name="n1" rack="/r1"/><node name="n2" rack="/dc/r2"/></topology>',
    ],
)
def test_a_rack_table_gives_each_machine_once(text):
    assert named(read(text), "nodes") == {"n1": {"rack": "/r1"}, "n2": {"rack": "/dc/r2"}}


def test_a_rack_table_of_addresses_names_nodes_by_address():
    assert list(named(read("10.0.0.1 /r1"), "nodes")) == ["10.0.0.1"]


def test_label_rules_keep_patterns_and_quoted_labels():
    reading = read(
        "/db[0-5]\\.example\\.com/ ssd, \"High Memory\"\nweb-?? old\nlonely\nweb-??\tedge 'Rack A'\n"
    )
    assert section(reading, "label_rules") == [
        {"pattern": "/db[0-5]\\.example\\.com/", "labels": ["High Memory", "ssd"]},
        {"pattern": "web-??", "labels": ["Rack A", "edge"]},
    ]
    assert warned(reading, "line 2", "same pattern")
    assert warned(reading, "line 3", "no label")


def test_simulator_nodes_have_default_sizes_and_exclusive_labels():
    reading = read(
        '{"rack": "r1", "nodes": [{"node": "a", "vcores": 2, "labels": "x, y(exclusive=false)"}]}'
        '{"rack": "r2"}'
    )
    node = {"rack": "/r1", "resources": {"memory": 10240, "cpu": 2}, "labels": ["x", "y"]}
    assert named(reading, "nodes") == {"a": node}
    assert named(reading, "labels") == {"x": {"exclusive": True}, "y": {"exclusive": False}}


def test_a_simulator_task_keeps_its_place_and_duration():
    task = {"container.host": "/r1/a", "container.start.ms": 500, "container.end.ms": 3000, "count": 4}
    applications = named(read({"job.id": "j", "job.count": 2, "job.tasks": [task]}), "applications")
    assert list(applications) == ["j-1", "j-2"]
    expected = {
        "count": 4,
        "hosts": ["a"],
        "racks": ["/r1"],
        "duration": 2.5,
        "resources": {"memory": 1024, "cpu": 1},
    }
    assert applications["j-1"]["requests"][0].items() >= expected.items()


def test_a_placement_policy_becomes_a_constraint_and_an_expression():
    constraints = [
        {"type": "ANTI_AFFINITY", "scope": "NODE", "target_tags": ["zk"], "node_partitions": ["a", "b"]},
        {
            "type": "AFFINITY_WITH_CARDINALITY",
            "scope": "RACK",
            "target_tags": ["db"],
            "min_cardinality": 1,
            "max_cardinality": 3,
        },
        {"type": "AFFINITY", "scope": "NODE", "node_attributes": {"os": ["rocky9"]}},
    ]
    component = {"name": "zk", "number_of_containers": 3, "placement_policy": {"constraints": constraints}}
    assert named(read({"name": "store", "resource": SIZE, "components": [component]}), "applications")[
        "store"
    ]["requests"] == [
        {
            "name": "zk",
            "count": 3,
            "resources": {"cpu": 2, "memory": 256},
            "tags": ["zk"],
            "label_expression": "(a || b) && os=rocky9",
            "constraint": "AND(NOTIN,NODE,zk:CARDINALITY,RACK,db,1,3)",
        }
    ]


def test_a_command_for_an_image_is_not_run_on_the_bare_node():
    components = [{"name": "bare"}, {"name": "boxed", "artifact": {"id": "nginx"}}]
    reading = read({"name": "web", "resource": SIZE, "launch_command": "./start", "components": components})
    assert [request.command for request in reading.document.applications[0].requests] == ["./start", None]
    assert warned(reading, "not carried over: artifact")


@pytest.mark.parametrize(
    "response",
    [
        {"nodeToLabels": {"entry": {"key": "h:0", "value": {"nodeLabelInfo": GPU}}}},
        {"labelsToNodes": {"entry": [{"key": GPU, "value": {"nodes": ["h:0", "h:8041"]}}]}},
    ],
)
def test_label_maps_give_each_host_once(response):
    reading = read(response)
    assert named(reading, "nodes") == {"h": {"labels": ["gpu"]}}
    assert named(reading, "labels") == {"gpu": {"exclusive": True}}


def test_node_managers_that_share_a_host_keep_their_ports():
    states = {"a:1": "RUNNING", "a:2": "UNHEALTHY", "b:1": "LOST", "b:2": "DECOMMISSIONING"}
    reading = read(
        {"nodes": {"node": [{"id": node_id, "state": state} for node_id, state in states.items()]}}
    )
    found = {name: node["state"] for name, node in named(reading, "nodes").items()}
    assert found == {"a:1": "active", "a:2": "cordoned", "b:1": "lost", "b": "draining"}


def test_a_response_saved_as_xml_reads_too():
    memory = "<usedMemoryMB>1</usedMemoryMB><availMemoryMB>3</availMemoryMB>"
    text = f"<nodes><node><id>h:1</id>{memory}</node></nodes>"
    assert named(read(text), "nodes")["h"]["resources"] == {"memory": 4}


def test_saved_applications_keep_their_totals_and_distinct_names():
    running = {"name": "shell", "runningContainers": 3, "allocatedMB": 7168, "allocatedVCores": 3}
    apps = [
        running | {"id": f"application_9_000{n}", "state": state}
        for n, state in enumerate(["KILLED", "RUNNING", "RUNNING"])
    ]
    reading = read({"apps": {"app": apps}})
    applications = reading.document.applications
    assert [(app.id, app.name) for app in applications] == [
        (n, f"shell (application_9_000{n})") for n in (1, 2)
    ]
    assert (
        sum(request.count * request.resources["memory"] for request in applications[0].requests) == 7168_000
    )
    assert warned(reading, "have ended")


def test_a_map_with_repeated_entry_keys_is_read():
    entry = '"entry": {"key": "%s:0", "value": {"nodeLabelInfo": {"name": "x"}}}'
    assert list(named(read(f'{{"nodeToLabels": {{{entry % "a"}, {entry % "b"}}}}}'), "nodes")) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("n1 /r1\nn2\n", "line 2: expected a host and a rack"),
        ('web* ssd\ndb* "High Memory\n', "line 2: expected a host pattern and labels"),
        ("web* ssd\n/db(/ ssd", "line 2: '/db(/' is not a regular expression"),
        ({"job.count": 10**9, "job.tasks": [{}]}, "more than the limit"),
        (
            {"name": "s", "components": [{"name": "c"}]},
            "components[0]: neither the component nor the service",
        ),
        (
            {"nodes": {"node": [{"id": "h:1", "availMemoryMB": "lots"}]}},
            "nodes.node[0].availMemoryMB: 'lots' is not",
        ),
        ({"launch_command": "x" * 50_000, "components": [{}] * 100}, "inherit more than the limit"),
        ({"clusterMetrics": {"totalNodes": 1}}, "only totals"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(content, message):
    assert message in refusal(content)
