from rest_framework.test import APIClient

from tests.api.clients import client_for, job, refusal


def test_a_stranger_and_an_unknown_token_are_refused(db):
    assert refusal(APIClient().get("/api/v1/nodes/"), 401)
    assert "not known" in refusal(
        APIClient().get("/api/v1/schema/", headers={"Authorization": "Token no"}), 401
    )


def test_a_token_limited_to_a_node_reads_nothing(world):
    assert refusal(client_for(world.admin, node="n1").get("nodes/"), 403)


def test_a_session_may_change_things_only_with_its_csrf_token(api, world):
    browser = APIClient(enforce_csrf_checks=True)
    browser.force_login(world.admin)
    browser.cookies["csrftoken"] = secret = "a" * 32
    for path, body in (("/api/v1/apply/", {"labels": [{"name": "a"}]}), ("/api/v1/nodes/", {"name": "n4"})):
        assert "CSRF" in refusal(browser.post(path, body, format="json"), 403)
        assert browser.post(path, body, format="json", headers={"X-CSRFToken": secret}).status_code < 300
    assert api.read("labels/a/") and api.read("nodes/n4/")


def test_a_viewer_reads_and_may_not_even_try_a_change(api_as):
    viewer = api_as("vera", "viewer")
    assert viewer.read("nodes/")["count"] == 3
    assert refusal(viewer.post("apply/?dry_run=true", {}), 403)


def test_a_submitter_manages_only_their_own_work(api_as, world):
    ann, bob = api_as("ann", "submitter"), api_as("bob", "submitter")
    mine = ann.post("applications/", job()).json()
    world.settle()
    pk, request = mine["id"], mine["requests"][0]["id"]
    for response in (
        bob.delete(f"applications/{pk}/"),
        bob.patch(f"applications/{pk}/", {"priority": 1}),
        bob.patch(f"requests/{request}/", {"count": 0}),
        bob.post("containers/1/finish/"),
        bob.post("applications/", job() | {"owner": "ann"}),
        ann.patch("nodes/n1/", {"labels": []}),
        ann.post("nodes/bulk/drain/?dry_run=true", {"names": ["n1"]}),
    ):
        assert refusal(response, 403)
    assert ann.delete(f"applications/{pk}/").json()["state"] == "killed"


def test_commands_and_environment_are_for_the_owner_and_operators(api, api_as):
    ann, bob = api_as("ann", "submitter"), api_as("bob", "submitter")
    ann.post("applications/", job(command="run hunter2", env={"KEY": "hunter2"}))
    for path in ("applications/", "applications/1/", "requests/"):
        assert ["hunter2" in client.get(path).text for client in (ann, api, bob)] == [True, True, False]
    assert "hunter2" not in bob.get("events/").text + bob.post("apply/?dry_run=true", {}).text
    assert "operate" in refusal(bob.get("export/"), 403)
