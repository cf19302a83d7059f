import re

import pytest

from cluster.dashboard.urls import urlpatterns
from cluster.models import Application, Cluster, Event, Log, Node, Token
from cluster.queries.callers.access import token_for
from tests.dashboard.visiting import applied, csv_of, previewed, text_of

ROUTES = [
    "/" + re.sub("<.*?>", "1", str(route.pattern))
    for route in urlpatterns
    if route.name not in ("login", "logout") and not route.name.startswith("single_sign_on")
]
FOR_OPERATORS = re.compile(
    "/(nodes/(?!1/$).|(labels|queues)/(new|1/.)|settings|(containers|violations)/move)"
)
FOR_SUBMITTERS = re.compile("/(applications/(1/)?[a-z]|requests/1/(fix|edit)/|containers/kill|import)")


def test_strangers_are_sent_to_log_in_from_every_address(client, cluster):
    for url in [*ROUTES, "/no/such/page", "/nodes", "/nodes/?format=csv"]:
        for response in (client.get(url), client.post(url)):
            assert (response.status_code, response.url[:16]) == (302, "/accounts/login/"), url
        in_place = client.get(url, headers={"HX-Request": "true"})
        assert (in_place.status_code, in_place.content) == (401, b""), url
    last_stop, _ = client.get("/admin/cluster/node/", follow=True).redirect_chain[-1]
    assert last_stop == "/accounts/login/?next=/admin/cluster/node/"
    assert "n1" not in text_of(client.get("/accounts/login/"))


def test_an_account_without_a_role_sees_nothing(visit_as, cluster):
    nobody = visit_as(None)
    assert {nobody.get(url).status_code for url in ROUTES} == {403}


@pytest.mark.parametrize("role", ["viewer", "submitter"])
def test_each_role_is_refused_what_lies_above_it(visit_as, cluster, role):
    client, events = visit_as(role), Event.objects.count()
    closed = [
        url for url in ROUTES if FOR_OPERATORS.match(url) or (role == "viewer" and FOR_SUBMITTERS.match(url))
    ]
    assert len(closed) > 15
    assert {client.post(url, {"everything": "on", "promise": "{}"}).status_code for url in closed} == {403}
    assert Event.objects.count() == events
    assert not Cluster.get().paused


def test_a_submitter_kills_only_their_own_and_all_or_nothing(visit_as, cluster):
    ada = visit_as("submitter")
    cluster.submit("hers", user=ada.user)
    refused, _ = previewed(ada, "/applications/kill/?everything=on")
    assert refused.status_code == 403
    applied(ada, "/applications/kill/?everything=on&filter=owner%3Da-submitter")
    assert [each.name for each in Application.objects.filter(state="killed")] == ["hers"]


def test_commands_and_logs_are_for_the_owner_and_operators(visit_as, operator, cluster):
    owner, other = visit_as("submitter"), visit_as("submitter", "other")
    Node.objects.update(launcher="external")
    cluster.submit("job", user=owner.user, command="run --key hunter2", env={"KEY": "hunter3"})
    request, container = cluster.request("job"), cluster.live("job").get()
    Log.objects.create(container=container, stream="stdout", end=14, data=b"<b>hunter4</b>")
    pages = [f"/requests/{request.id}/", f"/requests/{request.id}/edit/", f"/containers/{container.id}/"]
    pages += [
        f"/activity/{event.id}/" for event in Event.objects.filter(application_id=request.application_id)
    ]

    def secrets(client):
        return set(re.findall(r"hunter\d", "".join(text_of(client.get(url)) for url in pages)))

    assert secrets(owner) == secrets(operator) == {"hunter2", "hunter3", "hunter4"}
    assert secrets(other) == set()
    assert "hunter" not in str(csv_of(other.get("/requests/?format=csv")))


def test_people_create_and_revoke_their_own_tokens(visit_as, operator):
    viewer = visit_as("viewer")
    secret = viewer.post("/accounts/tokens/", {"name": "script"}).context["secret"]
    token = token_for(secret)
    assert token.user == viewer.user
    assert secret not in text_of(viewer.get("/accounts/tokens/"))
    assert operator.post(f"/accounts/tokens/{token.id}/revoke/").status_code == 404
    assert viewer.get(f"/accounts/tokens/{token.id}/revoke/").status_code == 405
    viewer.post(f"/accounts/tokens/{token.id}/revoke/")
    assert not Token.objects.exists()


def test_unknown_addresses_get_a_plain_page_and_missing_slashes_are_added(operator):
    missing = operator.get("/no/such/page")
    assert missing.status_code == 404
    assert "Not found" in text_of(missing)
    assert operator.get("/nodes?q=a").url == "/nodes/?q=a"


def test_changing_ones_own_password_is_audited(operator):
    assert operator.get("/admin/password_change/").url == "/accounts/password/"
    new = {"new_password1": "a long phrase 1", "new_password2": "a long phrase 1"}
    assert operator.post("/accounts/password/", new | {"old_password": "wrong"}).status_code == 400
    operator.post("/accounts/password/", new | {"old_password": "password"})
    operator.user.refresh_from_db()
    assert operator.user.check_password("a long phrase 1")
    assert Event.objects.get().action == "password_changed"
    assert operator.get("/").status_code == 200


@pytest.mark.parametrize("method", ["put", "patch", "delete"])
def test_a_page_does_not_answer_as_if_it_had_made_a_change(operator, method):
    assert getattr(operator, method)("/nodes/").status_code == 405
