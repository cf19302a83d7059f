"""The bridge as a process: what it survives, and what it may do."""

import signal

import pytest
import yaml
from kubernetes.config import incluster_config

from benchmarks.kubernetes.control_plane import MANIFEST
from benchmarks.kubernetes.control_plane import Bridge as BridgeProcess
from benchmarks.kubernetes.objects import node, path_of, pod, towards
from benchmarks.servers import wait_until
from cluster.kubernetes import api
from cluster.kubernetes.api import Api, ApiError
from cluster.kubernetes.bridge import identity_of
from cluster.kubernetes.lease import Lease
from cluster.models import Bridge, Node, Violation
from cluster.operations.kubernetes.lease import LeaseLost
from cluster.queries.inventory.labels import label_map
from tests.kubernetes.bridged import path
from tests.servers import Installed


def test_a_list_is_read_to_its_last_page(cluster, monkeypatch):
    monkeypatch.setattr(api, "_PAGE", 2)
    cluster.create(node(f"n{number}") for number in range(5))
    cluster.settle()
    assert Node.objects.count() == 5


def test_an_expired_watch_is_followed_by_a_new_list(cluster, monkeypatch):
    (since_deleted,) = cluster.create([node("old")])
    cluster.call("DELETE", "/api/v1/nodes/old")
    cluster.create([node("new")])
    cluster.plane.crash_api_server()  # which forgets the changes before its start
    cluster.plane.start_api_server()
    version = since_deleted["metadata"]["resourceVersion"]
    with pytest.raises(ApiError) as expired:
        next(cluster.plane.admin.watch("/api/v1/nodes", version))
    assert expired.value.status == 410
    stale, real = {"/api/v1/nodes": ([since_deleted], version)}, Api.list
    monkeypatch.setattr(Api, "list", lambda self, path: stale.pop(path, None) or real(self, path))
    cluster.start()
    wait_until(lambda: not stale)
    cluster.settle()
    assert [each.name for each in Node.objects.all()] == ["new"]


def test_bindings_that_are_throttled_are_made_later(cluster, caplog):
    common = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": "narrow"}}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    rule = {
        "subjects": [
            {"kind": "ServiceAccount", "serviceAccount": {"namespace": "treadle", "name": "treadle"}}
        ],
        "resourceRules": [
            {"verbs": ["*"], "apiGroups": [""], "resources": ["pods/binding"], "namespaces": ["slow"]}
        ],
    }
    schema = {"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": "narrow"}, "rules": [rule]}
    level, flow = cluster.create(
        [
            common | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}},
            common | {"kind": "FlowSchema", "spec": schema},
        ]
    )
    wait_until(lambda: cluster.call("GET", path_of(flow))["status"])
    cluster.create([node("n1", 8), *(pod(f"slow/p{number}") for number in range(8))])
    cluster.until(lambda: "Pausing writes: Too many requests" in caplog.text)
    for each in (flow, level):
        cluster.call("DELETE", path_of(each))
    cluster.settle()
    assert len(cluster.where()) == 8
    assert cluster.world.ended("lost") == []


def test_it_waits_for_an_api_server_that_is_away_and_says_so(cluster):
    cluster.create([node("n1"), pod("web/a")])
    cluster.step()
    cluster.round()
    cluster.plane.crash_api_server()
    try:
        wait_until(lambda: cluster.term.step() or Bridge.objects.get().trouble)
        assert cluster.booked() == [("web/a", "n1", "starting")]
    finally:
        cluster.plane.start_api_server()
    cluster.create([pod("web/b")])
    cluster.settle()
    assert cluster.where() == {"web/a": "n1", "web/b": "n1"}


def test_a_copy_whose_lease_was_taken_changes_nothing(cluster):
    cluster.settle()
    rival, where = Lease(120), {"identity": identity_of(cluster.api), "server": "", "watch_only": False}
    assert not rival.take(**where)
    Bridge.objects.update(lease_until=cluster.world.now)
    assert rival.take(**where)
    cluster.create([node("n1")])
    with pytest.raises(LeaseLost):
        cluster.step()
    assert not Node.objects.exists()


def test_watching_only_needs_no_right_to_write_and_shows_the_cluster(cluster):
    _, account, _, watching, *_ = yaml.safe_load_all(MANIFEST.read_text())
    account["metadata"]["name"] = watching["metadata"]["name"] = watching["subjects"][0]["name"] = "watcher"
    shy = {"labels": {"app": "db"}, "affinity": towards("podAntiAffinity", {"app": "db"}), "nodeName": "n1"}
    cluster.create(
        [account, watching, node("n1", labels={"disk": "ssd"}), pod("db/a", **shy), pod("db/b", **shy)]
    )
    cluster.create([pod("web/c", "500m", nodeName="n1", schedulerName="default-scheduler"), pod("web/waits")])
    cluster.start(cluster.plane.kubeconfig_of("watcher"), watch_only=True)
    cluster.settle()
    assert label_map(["disk"]) == {"disk=ssd": ["n1"]}
    assert [cluster.world.queue(f"root.{space}")["used"]["cpu"] for space in ("db", "web")] == [2, 0.5]
    assert [each.code for each in Violation.objects.all()] == ["constraint"] * 2
    assert cluster.world.report()["pending"] == []


@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("GET", "/api/v1/secrets"),
        ("DELETE", path("web/a")),
        ("PATCH", path("web/a")),
        ("PATCH", "/api/v1/nodes/n1"),
    ],
)
def test_the_manifests_account_can_do_no_more_than_it_needs(plane, method, target):
    with pytest.raises(ApiError) as refused:
        Api(str(plane.kubeconfig)).call(method, target)
    assert refused.value.status == 403


def test_in_a_pod_it_uses_the_mounted_service_account(plane, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text(
        yaml.safe_load(plane.kubeconfig.read_text())["users"][0]["user"]["token"]
    )
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.folder / "certs/apiserver.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    assert identity_of(Api(None)) == identity_of(plane.admin)


def test_the_command_follows_a_cluster_until_it_is_told_to_forget_it(plane, tmp_path):
    installation = Installed(tmp_path)
    installation.run("schedule")
    plane.create([node("n1"), pod("web/a")])
    with BridgeProcess(installation, plane.kubeconfig).running() as bridge:
        wait_until(lambda: installation.run("schedule") and "nodeName" in plane.pods()[0]["spec"])
        assert "the bridge is running" in installation.run("kubernetes", "--forget", check=False).stderr
        bridge.process.send_signal(signal.SIGTERM)
        assert bridge.process.wait(60) == 0
    installation.run("kubernetes", "--forget")
    export = yaml.safe_load(installation.run("export").stdout)
    assert (export["nodes"], export["applications"]) == ([], [])

    refused = installation.run(
        "kubernetes", f"--kubeconfig={plane.write_kubeconfig('stranger', 'x')}", check=False
    )
    assert "does not admit these credentials" in refused.stderr
