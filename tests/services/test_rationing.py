"""Turns at previews, reports and exports: the line itself, every way into it, and the threads around it."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import yaml
from django.http import HttpResponse
from django.test import Client

from benchmarks.installation import CHECKOUT
from benchmarks.servers import wait_until
from cluster.models import Application, Label, Node
from cluster.queries.callers import rationing
from cluster.queries.callers.rationing import AT_ONCE, PLACES, PLACES_FOR_ONE_USER, Busy, Line
from cluster.site.web.asgi import Application as WebServer
from tests.api.clients import client_for, job, refusal
from tests.dashboard.visiting import CLUSTER, csv_of, fields_of, text_of

PATIENCE = 30
TOO_MANY = "You have too many previews, reports or exports under way. Try again in a moment."


@contextmanager
def flood(line, *users):
    """Each user takes all the places that they are given. Yields how many."""
    with ExitStack() as held:
        given = dict.fromkeys(users, 0)
        for user in users:
            with pytest.raises(Busy):
                for _ in range(PLACES + 1):
                    held.enter_context(line.place(user))
                    given[user] += 1
        yield list(given.values())


def test_floods_leave_places_for_newcomers_and_give_all_back():
    line = Line()
    for _ in range(2):
        with flood(line, *"abcdef") as given:
            assert given == [3, 2, 1, 1, 1, 0]
        assert len(line) == 0


class Visitor(threading.Thread):
    """Is in line once it has been made, and keeps its turn until told to leave."""

    def __init__(self, line, user):
        super().__init__(daemon=True)
        self.line, self.user, self.served, self.done = line, user, threading.Event(), threading.Event()
        waiting = len(line._waiting)
        self.start()
        wait_until(lambda: self.served.is_set() or len(line._waiting) > waiting, seconds=PATIENCE)

    def run(self):
        with self.line.turn(self.user):
            self.served.set()
            self.done.wait()

    def leave(self):
        assert self.served.wait(PATIENCE)
        self.done.set()
        self.join()


def test_a_user_has_one_turn_at_a_time_and_others_go_past():
    line = Line()
    with line.turn("ann"):
        second, other = Visitor(line, "ann"), Visitor(line, "bob")
        other.leave()
        assert not second.served.is_set()
    second.leave()


def test_a_floods_next_turn_comes_after_those_who_were_waiting():
    line = Line()
    with ExitStack() as others:
        for user in range(AT_ONCE - 1):
            others.enter_context(line.turn(user))
        with line.turn("ann"):
            newcomer, again = Visitor(line, "bob"), Visitor(line, "ann")
            assert not newcomer.served.is_set()
        assert newcomer.served.wait(PATIENCE)
        assert not again.served.is_set()
        newcomer.leave()
        again.leave()


@pytest.fixture
def ways_in(world, make_user):
    """For a new operator of the given name, a call of each costly route."""
    world.load(CLUSTER)
    waiting, label = world.request("train").id, Label.objects.get(name="ssd").pk
    node, funnel = Node.objects.get(name="n2").pk, f"ruled_out={waiting}:available"

    def of(name):
        user, browser = make_user(name, "operator"), Client()
        api = client_for(user)
        browser.force_login(user)
        rack = fields_of(browser.get(f"/nodes/{node}/edit/")) | {"rack": "/r9"}
        admin_page = f"/admin/cluster/label/{label}/change/"
        description = fields_of(browser.get(admin_page)) | {"description": "Fast"}
        deletion = {"action": "delete_selected", "_selected_action": label}
        return user, {
            "api dry run": lambda: api.post("applications/?dry_run=true", job()),
            "api dry run of a file": lambda: api.post("apply/?dry_run=1", {"applications": [job()]}),
            "api why": lambda: api.get(f"requests/{waiting}/why/"),
            "api fixes": lambda: api.get(f"requests/{waiting}/fixes/"),
            "api headroom": lambda: api.get("headroom/?cpu=1"),
            "api report": lambda: api.get("report/"),
            "api usage": lambda: api.get("usage/"),
            "api export": lambda: api.get("export/"),
            "preview": lambda: browser.post(f"/nodes/{node}/edit/", rack),
            "preview on opening": lambda: browser.get(f"/labels/{label}/delete/"),
            "confirmation": lambda: browser.post(f"/nodes/{node}/edit/", rack | {"promise": "{}"}),
            "funnel": lambda: browser.get(f"/requests/{waiting}/funnel/"),
            "funnel's nodes": lambda: browser.get(f"/nodes/?{funnel}"),
            "funnel's nodes in a form": lambda: browser.get(
                "/nodes/drain/", {"everything": 1, "filter": funnel}
            ),
            "fixes": lambda: browser.get(f"/requests/{waiting}/fixes/"),
            "headroom": lambda: browser.get("/labels/headroom/?cpu=1"),
            "headroom on the labels page": lambda: browser.get("/labels/?cpu=1"),
            "csv": lambda: browser.get("/containers/?format=csv"),
            "admin edit": lambda: browser.post(admin_page, description),
            "admin deletion": lambda: browser.post("/admin/cluster/label/", deletion),
        }

    return of


def test_every_way_in_refuses_a_flood_in_plain_words_and_changes_nothing(ways_in):
    user, calls = ways_in("ann")
    described = yaml.load((CHECKOUT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)["paths"]
    with flood(rationing.line, user.pk):
        for way, call in calls.items():
            response = call()
            assert (way, response.status_code, response.get("Retry-After")) == (way, 429, "2")
            assert TOO_MANY in (refusal(response, 429) if way.startswith("api") else text_of(response))
            if way.startswith("api"):
                route = re.sub("/[0-9]+/", "/{id}/", response.wsgi_request.path)
                assert "429" in described[route][response.wsgi_request.method.lower()]["responses"], way
    assert Label.objects.get(name="ssd").description == ""


def test_calls_one_after_another_each_take_a_turn_beside_another_users_flood(ways_in, monkeypatch):
    (user, calls), turns, turn = ways_in("bob"), [], rationing.line.turn
    with flood(rationing.line, "ann"), turn("ann"):
        monkeypatch.setattr(rationing.line, "turn", lambda who: turns.append(who) or turn(who))
        for way, call in calls.items():
            expected = {"confirmation": 409, "admin edit": 302}.get(way, 200)
            assert (way, call().status_code, turns) == (way, expected, [user.pk])
            assert len(rationing.line) == PLACES_FOR_ONE_USER
            turns.clear()


def test_a_flooding_user_can_still_look_submit_and_kill(world, client):
    world.load(CLUSTER)
    api = client_for(world.admin)
    client.force_login(world.admin)
    with flood(rationing.line, world.admin.pk):
        made = api.post("applications/?dry_run=false", job()).json()
        assert api.post(f"applications/{made['id']}/kill/").status_code == 200
        form = fields_of(client.get("/applications/submit/"))
        client.post("/applications/submit/", form | {"name": "typed", "queue": "root.web", "now": ""})
        assert client.get("/nodes/").status_code == 200
    assert Application.objects.filter(name="typed").exists()


def test_a_turn_ends_when_its_work_fails(world, monkeypatch):
    api = client_for(world.admin)
    assert "nope" in refusal(api.get("headroom/?queue=nope"))
    monkeypatch.setattr("cluster.api.routes.whole_cluster.report", lambda now: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.get("report/")
    assert len(rationing.line) == 0


def test_a_download_that_nobody_reads_holds_no_place(world, client):
    world.load(CLUSTER)
    client.force_login(world.admin)
    unread = [client.get("/nodes/?format=csv") for _ in range(PLACES + 1)]
    assert [len(csv_of(response)) for response in unread] == [3] * (PLACES + 1)


def test_a_full_line_leaves_threads_for_pages_heartbeats_and_probes():
    all_in, release = threading.Barrier(PLACES + 1), threading.Event()

    def site(environ, start):
        if environ["PATH_INFO"] == "/api/v1/report/":
            all_in.wait(PATIENCE)
            release.wait()
        start("200 OK", [])
        return HttpResponse("ok")

    server = WebServer(site)

    def get(path):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(server), base_url="http://localhost")
        return asyncio.run(asyncio.wait_for(client.get(path), PATIENCE)).text

    with ThreadPoolExecutor(PLACES) as callers:
        try:
            reports = callers.map(get, ["/api/v1/report/"] * PLACES)
            all_in.wait(PATIENCE)
            assert [get(path) for path in ("/nodes/", "/api/v1/agents/heartbeat/", "/healthz")] == ["ok"] * 3
        finally:
            release.set()
        assert list(reports) == ["ok"] * PLACES
