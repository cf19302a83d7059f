"""Accounts are neither locked out nor left open by accident."""

import json
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from cluster.models import Cluster, Queue, Token
from cluster.queries.agents.accounts import account_name
from tests.api.clients import client_for
from tests.dashboard.test_admin import page_of, save
from tests.dashboard.visiting import fields_of, text_of

PASSWORDS = {"password1": "a long phrase 1", "password2": "a long phrase 1"}


@pytest.fixture
def superuser(client, world):
    client.force_login(world.admin)
    return client


@pytest.fixture
def ada(world, make_user):
    user = make_user("ada", "submitter", ["lab"])
    world.load("""
        queues: [{path: ml, submit_acl: {users: [ada], groups: [lab]}}]
        queue_mappings: [{user: ada, queue: ml}, {group: lab, queue: ml}]
    """)
    return user


def works(api):
    return api.get("nodes/").status_code == 200


@pytest.mark.parametrize("box", ["is_superuser", "is_active"])
def test_the_last_superuser_cannot_step_down(superuser, world, make_user, box):
    assert "no superuser who can log in" in text_of(save(superuser, page_of(world.admin), **{box: []}))
    User.objects.filter(pk=make_user("heir").pk).update(is_superuser=True)
    save(superuser, page_of(world.admin), **{box: []})
    assert not getattr(User.objects.get(pk=world.admin.pk), box)


def test_a_role_can_be_neither_deleted_nor_renamed(superuser):
    role = Group.objects.get(name="submitter")
    superuser.post(page_of(role, "delete"), {"post": "yes"})
    superuser.post(
        "/admin/auth/group/", {"action": "delete_selected", "_selected_action": role.pk, "post": "yes"}
    )
    save(superuser, page_of(role), name="other")
    assert Group.objects.get(pk=role.pk).name == "submitter"


def test_a_stale_form_undoes_neither_a_deactivation_nor_a_lost_role(superuser, ada):
    stale = fields_of(superuser.get(page_of(ada)))
    save(superuser, page_of(ada), is_active=[], groups=[])
    assert superuser.post(page_of(ada), stale | {"account": "alovelace"}).status_code == 302
    ada.refresh_from_db()
    assert (ada.is_active, list(ada.groups.all()), account_name(ada)) == (False, [], "alovelace")


def test_access_lists_and_mappings_follow_a_rename(superuser, ada):
    save(superuser, page_of(ada), username="augusta")
    save(superuser, page_of(Group.objects.get(name="lab")), name="studio")
    assert Queue.objects.get(path="root.ml").submit_acl == {"users": ["augusta"], "groups": ["studio"]}
    assert [(rule["user"], rule["group"]) for rule in Cluster.get().queue_mappings] == [
        ("augusta", None),
        ("*", "studio"),
    ]


def test_a_name_that_a_queue_grants_to_cannot_be_freed_for_another_to_take(superuser, ada):
    for row in (ada, Group.objects.get(name="lab")):
        assert "is named by queue root.ml" in text_of(superuser.post(page_of(row, "delete"), {"post": "yes"}))
        assert type(row).objects.filter(pk=row.pk).exists()


def test_reloading_the_token_page_makes_no_second_token(ada):
    browser = Client()
    browser.force_login(ada)
    form = fields_of(browser.get("/accounts/tokens/")) | {"days": "7"}
    assert [browser.post("/accounts/tokens/", form).status_code for _ in range(2)] == [200, 400]
    assert Token.objects.get().expires_at - Token.objects.get().created_at == timedelta(days=7)


def test_a_token_stops_working_when_it_expires(ada):
    api = client_for(ada, days=1)
    assert works(api)
    Token.objects.update(expires_at=timezone.now())
    assert not works(api)


def test_a_superuser_sees_and_revokes_anyones_token(superuser, ada):
    api = client_for(ada, name="laptop")
    assert "laptop" in text_of(superuser.get("/admin/cluster/token/"))
    superuser.post("/admin/cluster/token/", {"action": "revoke", "_selected_action": Token.objects.get().pk})
    assert not works(api)


def test_the_command_lists_and_revokes_tokens(ada):
    api = client_for(ada)
    call_command("token", "list", "ada", "--json", stdout=(printed := StringIO()))
    (listed,) = json.loads(printed.getvalue())
    call_command("token", "revoke", str(listed["id"]), stdout=printed)
    assert not works(api)


def test_a_password_reset_revokes_the_users_tokens(superuser, ada):
    api = client_for(ada)
    save(superuser, page_of(ada, "password"), **PASSWORDS)
    assert (works(api), User.objects.get(pk=ada.pk).check_password(PASSWORDS["password1"])) == (False, True)


def test_a_stale_queue_form_does_not_restore_access_that_was_taken_away(superuser, world, ada):
    address = f"/queues/{Queue.objects.get(path='root.ml').id}/edit/"
    stale = fields_of(superuser.get(address))
    world.load("queues: [{path: ml, submit_acl: {users: []}}]")
    refusal = superuser.post(
        address, stale | {"submit_acl": stale["submit_acl"][0].replace("ada", "ada, bob")}
    )
    assert (refusal.status_code, "Somebody else has changed this" in text_of(refusal)) == (400, True)
    assert superuser.post(address, stale | {"weight": 3}).status_code == 200
