import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from cluster.models import Node
from tests.api.clients import job, refusal


@pytest.mark.parametrize(
    ("text", "content_type"),
    [
        ('{"nodes": [{"name": "n4"}]}', "application/json"),
        ("nodes: [{name: n4}]", "application/yaml"),
        ("nodes: [{name: n4}]", "application/x-www-form-urlencoded"),  # curl's default
        ("name,cpu,memory\nn4,8,1Gi\n", "text/csv"),
    ],
)
def test_a_file_is_applied_once_whatever_it_is_called(api, text, content_type):
    first, second = (api.post("apply/", text, content_type=content_type).json() for _ in range(2))
    assert [(change["action"], change["name"]) for change in first["changes"]] == [("created", "n4")]
    assert second == {"changes": [], "warnings": []}


def test_a_file_inside_a_form_is_refused_and_not_read_with_its_boundaries(api):
    upload = SimpleUploadedFile("nodes.csv", b"name,cpu\nn4,8\n")
    assert "--data-binary" in refusal(api.post("apply/", {"file": upload}, format="multipart"), 415)
    assert Node.objects.count() == 3


@pytest.mark.parametrize("query", ["", "?dry_run=true"])
def test_likely_mistakes_are_among_the_warnings(api, query):
    answer = api.post(f"apply/{query}", {"applications": [job(racks=["r1"])]}).json()
    assert answer["warnings"] == ["request job/main: no node is in the rack 'r1'; did you mean '/r1'?"]


def test_a_document_is_applied_whole_or_not_at_all(api):
    document = {"nodes": [{"name": "n4"}], "applications": [job() | {"queue": "nowhere"}]}
    assert refusal(api.post("apply/", document)).startswith("body: applications[0] (job): queue: there is no")
    assert Node.objects.count() == 3


def test_a_dry_run_reports_the_settled_cluster(api):
    shown = api.post("apply/?dry_run=true", {"applications": [job(count=13)]}).json()
    assert (len(shown["report"]["containers"]), shown["report"]["pending"][0]["count"]) == (12, 1)
    assert api.read("applications/")["count"] == 0


def test_a_body_that_names_a_file_is_only_text(api, tmp_path):
    (path := tmp_path / "cluster.yaml").write_text("nodes: [{name: n4}]")
    assert "expected a cluster document" in refusal(api.post("apply/", str(path), content_type="text/plain"))
    assert Node.objects.count() == 3


def test_an_export_applies_without_change(api, world):
    world.submit("db", 2, queue="ml", command="./start.sh")
    assert api.post("apply/", api.read("export/")).json()["changes"] == []


def test_the_report_is_the_one_that_commands_print(api, world):
    world.submit("db", 13)
    assert api.read("report/") == world.report()


def test_settings_change_only_in_the_keys_given(api):
    before = api.read("settings/")
    assert api.patch("settings/", {"paused": True}).json() == before | {"paused": True}
    assert "did you mean 'paused'" in refusal(api.patch("settings/", {"pause": True}))


def test_the_label_map_lists_all_labels_or_those_asked_for(api):
    assert api.read("label-map/") == {"model=A100": ["n1"], "ssd": ["n1", "n2"]}
    assert api.read("label-map/", labels="model,unknown") == {"model=A100": ["n1"]}


def test_headroom_is_what_would_start_for_any_resource_type(api, world):
    api.patch("nodes/n2/", {"resources": {"cpu": 4, "fpga": 3}})
    room = api.read("headroom/", expression="ssd", queue="ml", cpu=1, fpga=1, gpu="")
    world.submit("fill", 9, queue="ml", resources={"cpu": 1, "fpga": 1}, label_expression="ssd")
    assert room["fits"] == world.running("fill") == 3
    assert refusal(api.get("headroom/", {"cpu": "lots"})) == "cpu: 'lots' is not an amount"


def test_the_headroom_of_a_parent_queue_is_that_of_its_roomiest_leaf(api, world):
    world.load("queues: [{path: lab.a, max: {cpu: 1}}, {path: lab.b, max: {cpu: 2}}]")
    room = api.read("headroom/", queue="lab", cpu=1)
    assert (room["queue"], room["fits"]) == ("root.lab.b", 2)


def test_the_browsable_page_needs_a_login_and_nothing_from_another_host(world):
    browser = Client()
    assert browser.get("/api/v1/docs/")["Location"] == "/accounts/login/?next=/api/v1/docs/"
    browser.force_login(world.admin)
    addresses = re.findall(r'(?:src|href)="([^"]+)"', browser.get("/api/v1/docs/").text)
    assert len(addresses) >= 4
    assert all(
        re.match("/[a-z]", address) and browser.head(address).status_code == 200 for address in addresses
    )


def test_an_unknown_route_is_refused_in_json_and_a_missing_slash_keeps_the_method(api):
    assert "there is no route" in refusal(api.get("node/"), 404)
    response = api.post("apply?dry_run=true")
    assert (response.status_code, response["Location"]) == (308, "/api/v1/apply/?dry_run=true")
