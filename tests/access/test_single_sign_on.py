from datetime import timedelta

import pytest
from authlib.integrations.requests_client import OAuth2Session
from django.contrib.auth import get_user
from django.contrib.auth.models import Group, Permission, User
from django.test import Client
from django.utils import timezone

from benchmarks.installation import Installation
from benchmarks.servers import free_port
from cluster.dashboard.single_sign_on.claims import person_of
from cluster.models import Identity
from cluster.queries.agents.accounts import account_name
from cluster.site.environment import issuer_url, role_grants
from tests.agent.pretend import PretendAgent
from tests.dashboard.visiting import fields_of, text_of
from tests.openid.provider import openid_provider

SITE = {
    "client_id": "treadle",
    "client_secret": "secret",
    "roles": [("submitter", "staff"), ("operator", "hpc")],
    "scopes": ["profile", "email"],
    "groups_claim": "groups",
    "account_claim": "",
}


@pytest.fixture(scope="module")
def running():
    with openid_provider("http://testserver") as provider:
        yield provider


@pytest.fixture
def provider(running, settings, world):
    settings.TREADLE_OIDC = SITE | {"issuer": running.issuer}
    return running


def way_back(provider, browser, subject="s1", destination="/queues/", **claims):
    provider.knows(subject, **{"preferred_username": "ann", "groups": ["staff"]} | claims)
    return provider.answer(browser.post("/accounts/oidc/", {"next": destination}).url, subject)


def sign_in(provider, **given):
    browser = Client()
    page = browser.get(way_back(provider, browser, **given), follow=True)
    return browser, page


def who(browser):
    return get_user(browser).username


def groups(name="ann"):
    return sorted(Group.objects.filter(user__username=name).values_list("name", flat=True))


def test_it_is_off_by_default(client, world):
    assert "single sign-on" not in text_of(client.get("/accounts/login/"))
    assert (
        client.post("/accounts/oidc/").url == client.get("/accounts/oidc/callback/").url == "/accounts/login/"
    )


def test_a_person_is_known_by_subject_and_their_groups_follow_the_claim(provider):
    browser, page = sign_in(provider, groups=["hpc", "ml"], email="ann@lab.test", email_verified=True)
    assert (who(browser), page.request["PATH_INFO"], groups()) == (
        "ann",
        "/queues/",
        ["hpc", "ml", "operator"],
    )
    assert browser.session.get_expiry_date() <= timezone.now() + timedelta(hours=12)
    User.objects.get(username="ann").groups.add(Group.objects.create(name="by-hand"))
    browser, _ = sign_in(provider, preferred_username="anna", email="boss@lab.test")
    assert (who(browser), groups()) == ("ann", ["by-hand", "staff", "submitter"])
    assert get_user(browser).email == "ann@lab.test", "the other is not verified"
    browser, page = sign_in(provider, groups=[])
    assert (who(browser), groups(), "none of your groups" in text_of(page)) == ("", ["by-hand"], True)


def test_a_stranger_gets_no_account_and_a_claim_no_rights_by_its_name(provider):
    Group.objects.create(name="admins").permissions.add(Permission.objects.get(codename="operate"))
    browser, page = sign_in(provider, groups=["operator", "admins"])
    assert (who(browser), page.status_code, User.objects.filter(username="ann").exists()) == ("", 403, False)
    sign_in(provider, groups=["operator", "agent", "admins", "staff"])
    assert groups() == ["staff", "submitter"]


@pytest.mark.parametrize("name", ["admin", "bob", "BOB", "ann", "granted"])
def test_a_name_that_is_in_use_is_not_taken_over(provider, world, make_user, name):
    make_user("bob", "operator")
    sign_in(provider)
    world.load("queues: [{path: private, submit_acl: {users: [granted]}}]")
    users = User.objects.count()
    browser, page = sign_in(provider, subject="s2", preferred_username=name)
    assert "That name is already in use" in text_of(page)
    browser.post("/accounts/oidc/link/", {"username": name, "password": "a guess"})
    assert (who(browser), User.objects.count(), Identity.objects.count()) == ("", users, 1)


def test_the_same_subject_of_another_issuer_is_another_person(provider):
    sign_in(provider)
    Identity.objects.update(issuer="https://former.test")
    assert who(sign_in(provider)[0]) == ""


def test_a_password_links_an_account_once(provider, make_user):
    make_user("ann", "viewer")
    browser, _ = sign_in(provider)
    typed = {"username": "ann", "password": "password"}
    assert Client().post("/accounts/oidc/link/", typed).status_code == 403
    assert (browser.post("/accounts/oidc/link/", typed).url, who(browser)) == ("/queues/", "ann")
    assert browser.post("/accounts/oidc/link/", typed).status_code == 403
    again, _ = sign_in(provider)
    assert (account_name(get_user(again)), groups()) == ("ann", ["staff", "submitter", "viewer"])
    User.objects.filter(username="ann").update(is_active=False)
    assert "is deactivated" in text_of(sign_in(provider)[1])


def test_a_superuser_links_and_unlinks_an_account(provider, world, make_user, client):
    client.force_login(world.admin)

    def give(user, subject):
        url = f"/admin/auth/user/{user.pk}/change/"
        return client.post(url, fields_of(client.get(url)) | {"subject": subject})

    give(smith := make_user("smith"), "s1")
    assert (who(sign_in(provider)[0]), groups("smith")) == ("smith", ["staff", "submitter"])
    assert "signs in as smith" in text_of(give(make_user("other"), "s1"))
    give(smith, "")
    assert (groups("smith"), who(sign_in(provider)[0])) == ([], "ann")


def test_commands_run_as_no_unix_account_until_an_operator_says_which(provider, world, settings):
    agent = PretendAgent(world)
    agent.offer = {"accounts": ["ann", "asmith"]}
    agent.beat()
    world.submit("job", user=get_user(sign_in(provider, uid="asmith")[0]), command="true")
    assert (world.running("job"), "account (unset)" in world.why("job")["summary"]) == (0, True)
    settings.TREADLE_OIDC |= {"account_claim": "uid"}
    sign_in(provider, uid="asmith")
    sign_in(provider, uid="ann")
    world.settle()
    agent.beat()
    assert [launch.account for launch in agent.launches] == ["asmith"]


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(provider):
    browser, other = Client(), Client()
    address = way_back(provider, browser, destination="//elsewhere.test/")
    assert ("in another browser" in text_of(other.get(address)), who(other)) == (True, "")
    assert (browser.get(address).url, browser.get(address).status_code) == ("/", 403)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda token: token.update(id_token=token["id_token"][:-8] + "A" * 8),
        lambda token: token.update(userinfo={"sub": "s1", "groups": ["hpc"], "was": token.pop("id_token")}),
    ],
)
def test_an_answer_without_the_providers_signature_is_not_believed(provider, monkeypatch, spoil):
    def fetch_token(*arguments, real=OAuth2Session.fetch_token, **options):
        spoil(token := real(*arguments, **options))
        return token

    monkeypatch.setattr(OAuth2Session, "fetch_token", fetch_token)
    browser, page = sign_in(provider)
    assert (who(browser), "or believed" in text_of(page)) == ("", True)


def test_a_refusal_and_an_outage_are_explained_and_passwords_still_work(provider, client, settings, caplog):
    assert "did not let you in" in text_of(client.get("/accounts/oidc/callback/?error=access_denied"))
    settings.TREADLE_OIDC |= {"client_secret": "mistyped"}
    assert (who(sign_in(provider)[0]), "invalid_client" in caplog.text) == ("", True)
    settings.TREADLE_OIDC |= {"issuer": f"http://127.0.0.1:{free_port()}"}
    assert "could not be reached" in text_of(client.post("/accounts/oidc/"))
    assert "Connection refused" in caplog.text
    client.post("/accounts/login/", {"username": "admin", "password": "password"})
    assert who(client) == "admin"


def test_claims_of_odd_shapes_are_read_or_passed_over():
    site = SITE | {"issuer": "i", "groups_claim": "realm.roles"}
    person = person_of(
        {"sub": "id|7", "preferred_username": "a b", "email": 7, "realm": {"roles": "staff"}}, site
    )
    assert (person.name, person.roles, person.teams) == ("id-7", ["submitter"], ["staff"])
    assert person_of({"sub": "s", "realm.roles": ["ml", 7, "", "a\0"], "email": "a@b.test"}, site)[2:6] == (
        "a@b.test", "", [], ["ml"],
    )  # fmt: skip


def test_settings_that_would_be_unsafe_or_useless_are_refused(tmp_path):
    assert role_grants("viewer=*, operator=cn=hpc,dc=lab") == [("viewer", "*"), ("operator", "cn=hpc,dc=lab")]
    for parse, text in (
        (issuer_url, "http://login.test"),
        (role_grants, "staff"),
        (role_grants, "viewer=*,agent=x"),
    ):
        with pytest.raises(ValueError, match="expected"):
            parse(text)
    site = Installation(tmp_path, TREADLE_OIDC_ISSUER="https://login.test", TREADLE_OIDC_CLIENT_ID="treadle")
    assert "TREADLE_OIDC_ROLES: it is needed" in site.run("check", check=False).stderr
