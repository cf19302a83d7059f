"""The unmodified PyPI client, against a real `treadle serve`."""

from yarn_api_client import ResourceManager

from benchmarks.servers import wait_until
from tests.api.clients import CLUSTER
from tests.servers import Installed, serving


def test_yarn_api_client_reads_submits_and_kills(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Installed(tmp_path / "home")) as treadle:
        treadle.post("/api/v1/apply/", content=CLUSTER).raise_for_status()

        def with_token(request):
            request.headers["Authorization"] = f"Token {treadle.token}"
            return request

        yarn = ResourceManager([str(treadle.base_url)], timeout=120, auth=with_token)
        assert yarn.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"
        assert len(yarn.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]) == 3

        app = yarn.cluster_new_application().data["application-id"]
        size = {"memory": 2048, "vCores": 3}
        yarn.cluster_submit_application({"application-id": app, "queue": "ml", "resource": size})
        wait_until(lambda: yarn.cluster_application_state(app).data["state"] == "RUNNING")
        assert [each["id"] for each in yarn.cluster_applications(states=["RUNNING"]).data["apps"]["app"]] == [
            app
        ]
        assert yarn.cluster_metrics().data["clusterMetrics"]["allocatedMB"] == 2048
        partition = yarn.cluster_queue_partition(yarn.cluster_scheduler_queue("ml"), "")
        assert partition["absoluteUsedCapacity"] == 25

        yarn.cluster_application_kill(app)
        assert yarn.cluster_application(app).data["app"]["finalStatus"] == "KILLED"
        assert yarn.cluster_metrics().data["clusterMetrics"]["allocatedMB"] == 0
