"""The web server of `treadle serve`, over real sockets."""

import json
import resource
import select
import socket
import sqlite3
import time
from contextlib import closing
from http.client import HTTPResponse

import pytest

from cluster.queries.callers.rationing import PLACES
from cluster.site.web.asgi import THREADS
from tests.servers import Installed, serving

NEWS = "/api/v1/agents/news/"


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def client(installation):
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, most))  # for the server to inherit
    with serving(installation) as client:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, 1024), most))
        yield client


def register(client, node):
    beat = {"node": node, "identity": "ab", "sequence": 1, "machine": {"resources": {"cpu": 1}}}
    client.post("/api/v1/agents/heartbeat/", json=beat).raise_for_status()


def database(installation):
    return closing(sqlite3.connect(installation.home / "treadle.sqlite3", timeout=60, isolation_level=None))


def announce(installation, node):
    """As any process might, on any machine: through the database alone. Returns the news."""
    with database(installation) as db:
        db.executescript(f"""
            BEGIN IMMEDIATE;
            UPDATE cluster_cluster SET revision = revision + 1;
            UPDATE cluster_agent SET news = (SELECT revision FROM cluster_cluster)
                WHERE node_id = (SELECT id FROM cluster_node WHERE name = '{node}');
            COMMIT;""")
        return db.execute("SELECT max(news) FROM cluster_agent").fetchone()[0]


def begin(client, line, *headers, body=""):
    """Sends a request, and returns its socket without waiting."""
    link = socket.create_connection(("127.0.0.1", client.server.port), timeout=60)
    head = [f"{line} HTTP/1.1", "Host: localhost", f"Authorization: Token {client.token}", *headers]
    link.sendall("\r\n".join([*head, "", body]).encode())
    return link


def answer(link):
    with link, HTTPResponse(link) as response:
        response.begin()
        return json.load(response)


def answered(links, seconds=0.3):
    return select.select(links, [], [], seconds)[0]


def test_an_agent_waits_until_there_is_news_for_its_own_node(client, installation):
    register(client, "n1")
    register(client, "n2")
    first, second = (begin(client, f"GET {NEWS}?node={node}&after=0") for node in ("n1", "n2"))
    assert not answered([first, second])

    news = announce(installation, "n1")
    assert answer(first) == {"news": news}
    assert not answered([second])
    assert client.get(NEWS, params={"node": "n1", "after": 0}).json() == {"news": news}
    assert client.get(NEWS, params={"node": "n1", "after": news + 7}).json() == {"news": news}
    news = announce(installation, "n2")
    assert answer(second) == {"news": news}


def test_waiting_agents_take_no_threads_and_outnumber_the_usual_limit_on_files(client, installation):
    register(client, "crowded")
    links = [begin(client, f"GET {NEWS}?node=crowded&after=0") for _ in range(300)]
    register(client, "latecomer")
    assert not answered(links)
    assert max(each.num_threads() for each in client.server.processes("gunicorn")) < 20
    news = announce(installation, "crowded")
    assert [answer(link) for link in links] == [{"news": news}] * 300


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ("node=nowhere&after=0", {"Authorization": "Token wrong"}, 401),
        ("after=0", {}, 400),
        ("node=nowhere&after=soon", {}, 400),
        ("node=nowhere", {}, 200),
    ],
)
def test_only_a_sound_question_is_kept_waiting(client, query, headers, status):
    assert client.get(f"{NEWS}?{query}", headers=headers, timeout=15).status_code == status


def test_agents_and_probes_are_answered_while_people_hold_every_thread(client, installation):
    label, kind = '{"name": "ssd"}', "Content-Type: application/json"
    with database(installation) as db:
        db.execute("BEGIN IMMEDIATE")
        edits = [
            begin(client, "POST /api/v1/labels/", kind, f"Content-Length: {len(label)}", body=label)
            for _ in range((THREADS + PLACES) * 2)
        ]
        assert not answered([*edits, page := begin(client, "GET /api/v1/nodes/")])
        assert client.get("/healthz", timeout=15).status_code == 200
        assert client.get(NEWS, params={"node": "n1"}, timeout=15).status_code == 200
        db.execute("ROLLBACK")
    assert {answer(edit)["name"] for edit in edits} == {"ssd"}
    assert "results" in answer(page)


def test_an_upload_that_is_cut_short_applies_nothing(client):
    rows = "nodes:\n- {name: half, resources: {cpu: 1}}\n"
    with begin(client, "POST /api/v1/apply/", f"Content-Length: {len(rows) * 2}", body=rows) as link:
        assert not answered([link])
    time.sleep(0.5)
    assert client.get("/api/v1/nodes/half/").status_code == 404


def test_the_longest_legal_expression_fits_in_an_address(client):
    client.post("/api/v1/labels/", json={"name": "zone=a000"}).raise_for_status()
    expression = " || ".join(f"zone=a{n:03}" for n in range(315))
    assert 4000 < len(expression) <= 4096
    response = client.get("/api/v1/nodes/", params={"expression": expression})
    assert (response.status_code, response.json()["count"]) == (200, 0)


def test_headers_without_end_are_refused(client):
    with socket.create_connection(("127.0.0.1", client.server.port), timeout=60) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 2**17)
        assert link.recv(12) == b"HTTP/1.1 400"


def test_a_server_that_stops_first_answers_those_who_wait(tmp_path):
    with serving(Installed(tmp_path)) as client:
        client.get("/healthz")
        link = begin(client, f"GET {NEWS}?node=n1&after=0")
        assert not answered([link], 1)
    assert answer(link) == {"news": 0}
    assert "ERROR" not in client.server.log.read_text()
