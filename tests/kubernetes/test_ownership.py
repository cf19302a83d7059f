"""What Kubernetes owns, as operators meet it. These need no API server."""

import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client

from benchmarks.kubernetes.objects import node, pod
from cluster.documents.apply import apply_readings
from cluster.documents.export import export
from cluster.formats import read_bytes
from cluster.formats.kubernetes.nodes import translate_node
from cluster.formats.kubernetes.pods import translate_pod
from cluster.formats.kubernetes.surroundings import Surroundings
from cluster.kubernetes.api import Api, credentials
from cluster.kubernetes.lease import Lease
from cluster.models import Application, Bridge, Container, Node, Request
from cluster.operations.accounts.users import add_user, create_user
from cluster.operations.change import changing
from cluster.operations.inventory.label_names import rename_label
from cluster.operations.inventory.labels import delete_label
from cluster.operations.inventory.node_labels import relabel
from cluster.operations.inventory.nodes import remove_nodes, set_state
from cluster.operations.kubernetes.nodes import sync_nodes
from cluster.operations.kubernetes.pods import sync_pods
from cluster.operations.work.applications import kill_applications, set_priority
from cluster.operations.work.containers import finish_containers
from cluster.operations.work.moves import move_containers
from cluster.operations.work.submitting.reruns import rerun
from cluster.queries.inventory.labels import node_map
from scheduler import InputError
from tests.dashboard.visiting import links_of, text_of

NODE = node("n1", labels={"disk": "ssd"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
POD = pod("web/a", nodeName="n1")


def enter(world):
    around = Surroundings({"Node": {"n1": NODE}})
    known = POD | {"metadata": POD["metadata"] | {"uid": "u1"}}
    with changing(None, world.now) as change:
        sync_nodes(change, {"n1": translate_node(NODE, around)}, ())
        sync_pods(change, {"u1": translate_pod(known, around, ours=True)}, ())
    world.settle()
    return change.events


@pytest.fixture
def followed(world):
    enter(world)
    return world


@pytest.fixture
def operator(make_user):
    client = Client()
    client.force_login(make_user("olga", "operator"))
    return client


@pytest.mark.parametrize(
    "act",
    [
        lambda change: set_state(change, ["n1"], "cordoned"),
        lambda change: set_state(change, ["n1"], "lost"),
        lambda change: remove_nodes(change, ["n1"]),
        lambda change: relabel(change, ["n1"], add=["disk=hdd"]),
        lambda change: relabel(change, ["n1"], remove=["disk"]),
        lambda change: delete_label(change, "disk=ssd"),
        lambda change: rename_label(change, "disk=ssd", "disk=nvme"),
        lambda change: kill_applications(change, [1]),
        lambda change: set_priority(change, [1], 5),
        lambda change: finish_containers(change, [1]),
        lambda change: move_containers(change, [1]),
        lambda change: rerun(change, Application.objects.get(), failed=False, key="k"),
    ],
)
def test_an_operator_cannot_act_on_it(followed, act):
    with pytest.raises(InputError, match="Kubernetes"), followed.change() as change:
        act(change)


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"name": "n1", "resources": {"cpu": 99}}]},
        {"nodes": [{"name": "n1", "launcher": "external"}]},
        {"nodes": [{"name": "mine", "launcher": "kubernetes"}]},
        {"labels": [{"name": "taint:gpu::NoSchedule", "exclusive": False}]},
        {"applications": [{"name": "web/a", "owner": "namespace:web", "priority": 3}]},
        {
            "applications": [
                {"name": "web/a", "owner": "namespace:web", "requests": [{"name": "pod", "count": 2}]}
            ]
        },
    ],
)
def test_a_document_cannot_edit_it(followed, document):
    with pytest.raises(InputError, match=r"Kubernetes|taint"):
        followed.load(document)


def test_a_label_rule_adds_labels_and_overrules_none(followed):
    followed.load({"label_rules": [{"pattern": "n*", "labels": ["disk=hdd", "pool=a"]}]})
    assert {"disk=ssd", "pool=a"} <= {*node_map()["n1"]}


def test_its_own_export_and_the_same_news_change_nothing(followed):
    assert [event.summary for event in followed.load(export()) if event.kind != "label"] == []
    assert enter(followed) == []


def test_a_copy_from_saved_files_makes_way_for_the_real_cluster(world):
    saved = {"apiVersion": "v1", "kind": "List", "items": [NODE, POD]}
    with world.change() as change:
        apply_readings(change, [read_bytes("saved.json", json.dumps(saved).encode())])
    enter(world)
    assert list(Application.objects.values_list("state", "launcher")) == [
        ("killed", ""),
        ("running", "kubernetes"),
    ]
    assert Node.objects.get().used["cpu"] == 1000


def test_no_person_can_take_a_namespaces_name(world):
    newcomer = User(username="namespace:ml")
    newcomer.set_unusable_password()  # as one who signs in elsewhere has
    with pytest.raises(InputError, match="cannot be a new user's name"), changing(None) as change:
        add_user(change, newcomer, ())
    with pytest.raises(InputError, match="cannot be a new user's name"), changing(None) as change:
        create_user(change, "namespace:ml", role="operator")


def test_only_an_operator_keeps_work_from_preemption(world, make_user):
    with pytest.raises(PermissionDenied, match="keep an application from preemption"):
        world.load(
            {"applications": [{"name": "a", "preemptable": False}]}, user=make_user("sam", "submitter")
        )


def test_its_pages_say_whose_it_is_and_offer_no_edit(followed, operator):
    pages = {"nodes": Node, "applications": Application, "requests": Request, "containers": Container}
    for name, model in pages.items():
        page = operator.get(f"/{name}/{model.objects.get().id}/")
        assert "Kubernetes owns this" in text_of(page)
        assert [link for link in links_of(page) if re.search("kill|cordon|drain|move|priorit", link)] == []


def test_the_console_lists_refused_pods_and_says_when_the_bridge_is_gone(followed, operator):
    lease = Lease(60)
    lease.take(identity="one", server="https://127.0.0.1:1", watch_only=False)
    lease.keep(refused=1, refusals=[["web/b", "spec.volumes (<v>): no"]])
    assert "web/b spec.volumes (<v>): no" in text_of(operator.get("/pending/"))
    assert "has stopped" not in text_of(operator.get("/nodes/"))
    lease.give_up()
    assert "The bridge to Kubernetes has stopped" in text_of(operator.get("/nodes/"))


def test_another_cluster_is_refused_while_this_one_is_on_the_books(followed):
    Lease(0).take(identity="one", server="first", watch_only=False)
    with pytest.raises(InputError, match="follows another cluster, at first"):
        Lease(60).take(identity="two", server="second", watch_only=False)
    assert Bridge.objects.get().identity == "one"


def test_no_credentials_are_taken_unasked(monkeypatch):
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="name the cluster with --kubeconfig"):
        credentials(None)


@pytest.mark.parametrize("text", ["", "a: [", "- 1", "kind: Config", "current-context: gone\ncontexts: []"])
def test_a_kubeconfig_that_cannot_be_used_is_named(tmp_path, text):
    (file := tmp_path / "broken.yaml").write_text(text)
    with pytest.raises(InputError, match=r"broken\.yaml: "):
        Api(str(file))
