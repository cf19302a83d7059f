import pytest
from django.db import OperationalError

from cluster.models import Event
from tests.api.clients import BAD_BODIES, job, refusal

WRITES = [
    ("POST", "nodes/"),
    ("PATCH", "nodes/n1/"),
    ("POST", "nodes/bulk/relabel/"),
    ("POST", "labels/"),
    ("PATCH", "queues/ml/"),
    ("POST", "applications/"),
    ("PATCH", "applications/1/"),
    ("POST", "applications/1/priority/"),
    ("POST", "containers/1/finish/"),
    ("PATCH", "settings/"),
    ("POST", "apply/"),
]


@pytest.mark.parametrize("content_type", ["application/json", "application/yaml"])
def test_a_bad_body_is_refused_on_every_route_and_changes_nothing(api, world, content_type):
    world.submit("db")
    events = Event.objects.count()
    for method, path in WRITES:
        for kind, body in BAD_BODIES.items():
            response = api.generic(method, path, body, content_type)
            assert response.status_code == 400, (method, path, kind)
            assert 0 < len(refusal(response)) < 300
    assert Event.objects.count() == events


@pytest.mark.parametrize(("path", "megabytes"), [("apply/", 64), ("nodes/", 8)])
def test_a_large_body_is_refused_unread_with_the_limit_named(api, path, megabytes):
    response = api.post(path, {"name": "n4"}, CONTENT_LENGTH=str(megabytes * 2**20 + 1))
    assert refusal(response, 413) == f"body: larger than the limit of {megabytes} MB"


def test_a_document_may_be_larger_than_a_form(api):
    text = "nodes: [{name: n4}]\n#" + "-" * 9 * 2**20
    assert api.post("apply/", text, content_type="application/yaml").status_code == 200


def test_a_chunked_body_is_not_taken_for_an_empty_one(api, world):
    world.submit("db")
    response = api.post("containers/1/finish/", headers={"Transfer-Encoding": "chunked"})
    assert "Content-Length" in refusal(response, 411)
    assert world.running("db") == 1


def test_another_content_type_is_refused_with_those_accepted(api):
    assert "application/json" in refusal(api.post("applications/", "name=a", content_type="text/plain"), 415)


@pytest.mark.parametrize("path", ["nodes/a%00/", "label-map/?labels=%00", "headroom/?queue=%00&queue=ml"])
def test_a_nul_in_the_address_is_refused(api, path):
    assert refusal(api.get(path)) == "address: it has a NUL character"


def test_an_id_too_large_for_the_database_is_not_found(api):
    assert refusal(api.get(f"applications/{'9' * 30}/"), 404)


def test_a_database_out_of_reach_asks_for_a_retry(api, monkeypatch):
    def fail(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr("cluster.api.base.changing", fail)
    assert "try again" in refusal(api.post("applications/", job()), 503)
