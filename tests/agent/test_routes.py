import base64
from datetime import timedelta

import pytest
from rest_framework.test import APIClient

from cluster.agent.streams import TAIL
from cluster.models import Agent, Container, Log, Node
from cluster.queries.work.logs import content
from tests.api.clients import client_for
from treadle.output import HEAD

HEARTBEAT = "/api/v1/agents/heartbeat/"
OUTPUT = "/api/v1/agents/output/"
BEAT = {"node": "n1", "identity": "a1", "sequence": 1, "machine": {"resources": {"cpu": 4}}, "accounts": None}


@pytest.fixture
def beat(world, make_user):
    client = client_for(make_user("robot", "agent"), node="n1")
    return lambda **changes: client.post(HEARTBEAT, BEAT | changes, format="json")


@pytest.fixture
def write(world, beat, make_user):
    """Adds to the standard output of a running container of the user `owner`."""
    beat()
    world.submit("job", command="true", user=make_user("owner", "submitter"))
    (assignment,) = beat().json()["assignments"]

    client = client_for(make_user("uploader", "agent"))

    def send(start, data, node="n1"):
        chunk = {"key": assignment["key"], "stream": "stdout", "start": start}
        chunk["data"] = base64.urlsafe_b64encode(data).decode()
        return client.post(OUTPUT, {"node": node, "chunks": [chunk]}, format="json").json()["ends"]

    return send


def stored():
    return b"".join(content(Container.objects.get(), "stdout"))


def logs(user, **query):
    return client_for(user).get(f"/api/v1/containers/{Container.objects.get().id}/logs/", query)


def test_a_token_limited_to_a_node_speaks_for_no_other(beat):
    assert beat().status_code == 200
    refusal = beat(node="n2")
    assert (refusal.status_code, refusal.json()) == (403, {"detail": "this token is good only for node n1"})


def test_only_an_agents_token_may_send_heartbeats(world, make_user):
    assert APIClient().post(HEARTBEAT, BEAT, format="json").status_code == 401
    assert client_for(make_user("sam", "submitter")).post(HEARTBEAT, BEAT, format="json").status_code == 403
    assert not Node.objects.exists()


def test_a_second_agent_of_one_name_gets_a_conflict(beat):
    beat()
    assert beat(identity="b2").status_code == 409


def test_a_bare_heartbeat_over_http_is_six_queries(beat, django_assert_num_queries):
    beat()
    with django_assert_num_queries(6):
        assert beat().status_code == 200


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"node": "a\0b"}, "node"),
        ({"sequence": 2**70}, "sequence"),
        ({"machine": {"resources": {"cpu": "many"}}}, "machine"),
        ({"machine": {"resources": {}, "labels": ["a=1", "a=2"]}}, "machine"),
        ({"processes": [{"key": "../1", "status": "running"}]}, "processes[0].key"),
        ({"processes": [{"key": "1-a", "status": "failed", "reason": "\0"}]}, "processes[0].reason"),
        ({"processes": [{"key": "1-a", "status": "failed", "exit_code": 2**40}]}, "processes[0].exit_code"),
        ({"accounts": ["two words"]}, "accounts[0]"),
    ],
)
def test_a_bad_heartbeat_is_refused_with_its_place(beat, changes, place):
    refusal = beat(**changes)
    assert refusal.status_code == 400
    assert refusal.json()["detail"].startswith(f"{place}: ")
    assert not Node.objects.exists()


def test_output_that_is_repeated_overlapping_or_late_is_kept_once(write):
    for start, data in [(0, b"one "), (0, b"one "), (2, b"e two\0"), (0, b"on")]:
        write(start, data)
    assert (stored(), write(0, b"o")) == (b"one two\0", [8])


def test_output_is_appended_and_short_pieces_share_a_row(write):
    for position in range(100):
        write(position, b"a")
    write(100, b"b" * 100_000)
    assert stored() == b"a" * 100 + b"b" * 100_000
    assert list(Log.objects.values_list("start", "end")) == [(0, 100), (100, 100_100)]


def test_past_the_limit_the_end_is_kept_and_the_gap_is_stated(world, write):
    write(HEAD - 4, b"head")
    for number in range(3):
        write(HEAD + number * TAIL, b"%d" % number * TAIL)
    kept = client_for(world.admin).get(f"/api/v1/containers/{Container.objects.get().id}/output/").json()
    assert kept["stdout"] == [
        {"start": HEAD - 4, "end": HEAD},
        {"start": HEAD + 2 * TAIL, "end": HEAD + 3 * TAIL},
    ]
    before, note, after = b"".join(content(Container.objects.get(), "stdout", HEAD - 4)).split(b"\n")
    assert (before, after) == (b"head", b"2" * TAIL)
    assert f"{2 * TAIL:,} bytes are left out".encode() in note
    assert logs(world.admin).json()["spans"]["stdout"] == kept["stdout"][1]
    assert logs(world.admin, stdout_from=0).json()["stdout"] == "head"


def test_a_download_gives_any_stretch_byte_for_byte_and_never_as_a_page(world, write):
    write(0, b"<b>\xff\0")
    write(5, b"x" * 20_000)
    address, client = (
        f"/api/v1/containers/{Container.objects.get().id}/output/stdout/",
        client_for(world.admin),
    )
    whole = client.get(address)
    assert whole.getvalue() == b"<b>\xff\0" + b"x" * 20_000
    assert (whole["Content-Type"], whole["Content-Disposition"][:10]) == (
        "application/octet-stream",
        "attachment",
    )
    assert client.get(address, {"from": 3, "to": 7}).getvalue() == b"\xff\0xx"


def test_a_node_cannot_write_the_output_of_anothers_container(write, make_user):
    write(0, b"forged", node="n2")
    limited = client_for(make_user("other", "agent"), node="n2")
    assert limited.post(OUTPUT, {"node": "n1", "chunks": []}, format="json").status_code == 403
    assert stored() == b""


def test_following_never_splits_a_character(world, write):
    write(0, "aé".encode()[:2])
    first = logs(world.admin).json()
    write(2, "é".encode()[1:] + b"\xff")
    second = logs(world.admin, stdout_from=first["spans"]["stdout"]["end"]).json()
    assert (first["stdout"], second["stdout"]) == ("a", "é\ufffd")


def test_logs_are_for_the_owner_and_operators(world, write, make_user):
    write(0, b"secret")
    owner = Container.objects.get().request.application.owner
    users = [owner, make_user("olga", "operator"), make_user("sam", "submitter"), make_user("bot", "agent")]
    assert [logs(user).status_code for user in users] == [200, 200, 403, 403]
    assert logs(owner, stdout_from="-1").status_code == 400
    assert client_for(owner).get("/api/v1/containers/999/logs/").status_code == 404


def test_silent_agents_are_listed_and_confirmed_lost(world, beat, make_user):
    beat()
    Agent.objects.update(seen_at=world.now - timedelta(hours=1))
    submitter, operator = client_for(make_user("sam", "submitter")), client_for(world.admin)
    assert [each["node"] for each in submitter.get("/api/v1/agents/silent/").json()["agents"]] == ["n1"]
    assert submitter.post("/api/v1/agents/confirm-lost/").status_code == 403
    assert operator.post("/api/v1/agents/confirm-lost/?dry_run=true").status_code == 400
    assert Node.objects.get().state == "active"
    assert operator.post("/api/v1/agents/confirm-lost/").status_code == 200
    assert Node.objects.get().state == "lost"
