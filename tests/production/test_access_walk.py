"""Every route, by every method, as every kind of caller."""

import re

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve

from cluster.models import (
    Application,
    Container,
    Event,
    Label,
    Node,
    Queue,
    Replay,
    Request,
    Reservation,
    Token,
    Violation,
)
from cluster.operations.accounts.users import create_token
from cluster.operations.work.submitting.yarn_submission import reserve_id
from cluster.queries.engine import follower
from cluster.yarn_api.base import cluster_id
from tests.production.routes import EVERYONE, OWNER, READERS, RULES

METHODS = ("get", "post", "put", "patch", "delete")
ROLES = {"owner": "submitter", "outsider": "submitter"}
CLUSTER = """
nodes: [{name: secret-node, launcher: external, resources: {cpu: 1}, labels: [ssd]}]
queues: [{path: root.team, submit_acl: {groups: [team]}}, {path: root.open}]
applications:
  - name: job
    owner: owner
    queue: root.team
    resources: {cpu: 1}
    notify_to: [secret-command@lab.test]
    requests:
      - count: 2
        label_expression: ssd
        command: [secret-command]
        env: {K: secret-command}
        script: "#!/bin/secret-command"
        error_output: secret-command
"""


def routes(patterns=None, address="", namespace=""):
    """Each route's name, or its address if it has none, with that address and its view."""
    for each in patterns or get_resolver().url_patterns:
        whole = address + str(each.pattern).removeprefix("^")
        if hasattr(each, "url_patterns"):
            inner = f"{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, whole, inner) if each.url_patterns else ()
        else:
            yield namespace + each.name if each.name else whole, whole, each.callback


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert {name for name, _, _ in routes()} == RULES.keys()


@pytest.fixture
def rows(world, make_user):
    owner = make_user("owner", "submitter", ["team"])
    world.load(CLUSTER)
    world.load("nodes: [{name: secret-node, launcher: external, labels: []}]")
    world.load("reservations: [{name: r, pattern: none, start: 2100-01-01, end: 2100-01-02}]")
    with world.change() as change:
        create_token(change, owner)
        reserve_id(change)
    replay = Replay.objects.create(owner=owner, asked_at=world.now, since=world.now, until=world.now)
    models = (Application, Container, Event, Group, Label, Node, Request, Reservation, Token, Violation)
    found = {model._meta.model_name: model.objects.first() for model in models}
    return found | {"queue": Queue.objects.get(path="root.open"), "user": owner, "replay": replay}


def yarn_id(pk):
    return f"application_{cluster_id()}_{pk:04}"


def url_of(address, row):
    def argument(match):
        name, pk = match[1] or match[2], row.pk if row else 1
        if name in ("name", "path", "node"):
            return str(row)
        fixed = {"app_label": "cluster", "kind": "node", "url": "nowhere/", "app": yarn_id(pk)}
        fixed["stream"] = "stdout"
        return fixed.get(name, str(pk))

    return "/" + re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", argument, address).rstrip("?$")


def is_refusal(response):
    to_login = response.status_code == 302 and re.match(r"/(accounts|admin)/login/\?next=", response.url)
    return bool(to_login) or response.status_code in (401, 403)


class Caller:
    """Uses a token with the APIs, and a session elsewhere."""

    def __init__(self, world, user):
        self.browser, self.script = Client(), Client()
        if user:
            self.browser.force_login(user)
            with world.change() as change:
                self.script.defaults["HTTP_AUTHORIZATION"] = f"Token {create_token(change, user)}"
        self.cookies = {name: cookie.value for name, cookie in self.browser.cookies.items()}

    def send(self, method, url, body, *, is_api):
        """Also tells whether that changed anything, which is then undone."""
        self.browser.cookies.load(self.cookies)
        send = getattr(self.script if is_api else self.browser, method)
        encoding = {"content_type": "application/json"} if is_api or method != "post" else {}
        with transaction.atomic():
            events = Event.objects.count()
            response = send(url) if method == "get" else send(url, body or {}, **encoding)
            changed = Event.objects.count() != events
            transaction.set_rollback(True)
        follower.forget()
        return response, changed


@pytest.mark.parametrize("who", sorted(EVERYONE))
def test_each_caller_gets_what_the_rules_allow_and_no_more(world, rows, make_user, who):
    known = {"stranger": None, "owner": rows["user"]}
    caller = Caller(world, known[who] if who in known else make_user(who, ROLES.get(who, who), ["others"]))
    wrong = []
    for name, address, view in routes():
        rule, is_api = RULES[name], hasattr(view, "cls")
        url = url_of(address, rows.get(rule.row))
        url += "nowhere/" if name.endswith(("unknown", "no-such-route")) else ""
        assert resolve(url).func is view, name
        body = rule.body | {"application-id": yarn_id(2)} if name == "yarn:apps" else rule.body
        for method in METHODS:
            response, changed = caller.send(method, url, body, is_api=is_api)
            writes = method != "get" if is_api else method == "post"
            allowed = who in (rule.write if writes and rule.write is not None else rule.get)
            has_no_handler = method not in getattr(view, "actions", ()) and not hasattr(
                getattr(view, "cls", view), method
            )
            if response.status_code == 405 or (is_api and has_no_handler):
                as_ruled = response.status_code == 405 or is_refusal(response)
            elif name.endswith("no-such-route") and writes:
                as_ruled = response.status_code in (401, 403, 404)
            elif name == "admin:logout" and not allowed:  # sent to the index, which refuses
                as_ruled = response.status_code == 302
            else:
                as_ruled = is_refusal(response) != allowed
            secrets = [b"secret-command"] * (who not in OWNER) + [b"secret-node"] * (who not in READERS)
            leaks = any(secret in response.getvalue() for secret in secrets)
            if not as_ruled or leaks or response.status_code >= 500 or (changed and not (allowed and writes)):
                wrong.append(f"{method} {url} ({name}): {response.status_code}, {changed=}, {leaks=}")
    assert not wrong, "\n".join(wrong)
