"""Every route, and who may use it. A new route must be added here before the access walk passes."""

from typing import NamedTuple

NOBODY = frozenset()
OPERATORS = frozenset({"operator"})
AGENTS = OPERATORS | {"agent"}
OWNER = OPERATORS | {"owner"}
SUBMITTERS = OWNER | {"outsider"}
READERS = SUBMITTERS | {"viewer"}
EVERYONE = READERS | {"agent", "stranger"}


class Rule(NamedTuple):
    get: frozenset
    write: frozenset | None = None
    """Where it differs from `get`."""
    body: dict | None = None
    """One that would work, so that a refusal is about the caller and nothing else."""
    row: str = ""
    """The kind of row that the address names."""


def _each(rule, names, prefix=""):
    return dict.fromkeys((prefix + name for name in names.split()), rule)


def _about_rows(who, names, prefix=""):
    """Each name is ROUTE:ROW."""
    pairs = (name.split(":") for name in names.split())
    return {prefix + route: Rule(who, row=row) for route, row in pairs}


_JOB = {"name": "new", "queue": "root.team", "requests": [{"resources": {"cpu": 1}}]}
_JOB_FORM = {
    "name": "new",
    "queue": "root.team",
    "count": 1,
    "resources": "cpu: 1",
    "priority": 0,
    "retries": 0,
}
_NODES = {"names": ["secret-node"]}
_ALL = {"everything": "on"}
_BEAT = {"node": "fresh", "identity": "ab", "sequence": 1, "machine": {"resources": {"cpu": 1}}}

_SITE = {"healthz": Rule(EVERYONE), **_each(Rule(READERS), "readyz metrics")}

_API = {
    **_each(Rule(READERS), "request-list container-list violation-list event-list report", "api:"),
    **_each(Rule(READERS), "label-map node-map usage headroom me schema docs no-such-route", "api:"),
    **_about_rows(READERS, "request-why:request request-fixes:request container-detail:container", "api:"),
    **_about_rows(READERS, "violation-detail:violation event-detail:event", "api:"),
    **_each(Rule(NOBODY, OPERATORS, _NODES), "activate cordon delete-many drain relabel", "api:node-"),
    "api:node-list": Rule(READERS, OPERATORS, {"name": "new"}),
    "api:reservation-list": Rule(READERS, OPERATORS, {"name": "r", "rack": "/r9"}),
    "api:reservation-detail": Rule(READERS, OPERATORS, {"rack": "/r9"}, "reservation"),
    "api:label-list": Rule(READERS, OPERATORS, {"name": "new"}),
    "api:queue-list": Rule(READERS, OPERATORS, {"path": "root.new"}),
    "api:node-detail": Rule(READERS, OPERATORS, {"rack": "/new"}, "node"),
    "api:label-detail": Rule(READERS, OPERATORS, {"exclusive": True}, "label"),
    "api:queue-detail": Rule(READERS, OPERATORS, {"weight": 2}, "queue"),
    "api:application-list": Rule(READERS, OWNER, _JOB),
    "api:application-detail": Rule(READERS, OWNER, {"priority": 1}, "application"),
    "api:application-kill": Rule(NOBODY, OWNER, row="application"),
    "api:application-rerun": Rule(NOBODY, OWNER, row="application"),
    "api:application-move": Rule(NOBODY, OWNER, {"queue": "root.open"}, "application"),
    "api:application-priority": Rule(NOBODY, OWNER, {"priority": 1}, "application"),
    "api:request-detail": Rule(READERS, OWNER, {"count": 9}, "request"),
    "api:container-finish": Rule(NOBODY, OWNER, row="container"),
    "api:container-cancel-move": Rule(NOBODY, OPERATORS, row="container"),
    "api:container-move": Rule(NOBODY, OPERATORS, row="container"),
    "api:settings": Rule(READERS, OPERATORS, {"paused": True}),
    "api:apply": Rule(NOBODY, OWNER, {"applications": [_JOB]}),
    "api:export": Rule(OPERATORS),
    "api:agent-heartbeat": Rule(NOBODY, AGENTS, _BEAT),
    "api:agent-news": Rule(AGENTS),
    "api:agents-silent": Rule(READERS),
    "api:agents-confirm-lost": Rule(NOBODY, OPERATORS),
    "api:agent-output": Rule(NOBODY, AGENTS, {"node": "fresh", "chunks": []}),
    **_about_rows(
        OWNER, "container-logs:container container-output:container container-stream:container", "api:"
    ),
}

_SUBMISSION = {"queue": "root.team", "resource": {"vCores": 1}}
_YARN = {
    **_each(Rule(READERS), "cluster info metrics scheduler nodes appstatistics no-such-route", "yarn:"),
    **_each(Rule(READERS), "get-node-labels get-rm-node-labels get-node-to-labels label-mappings", "yarn:"),
    **_about_rows(READERS, "node:node get-labels:node app:application", "yarn:"),
    "yarn:apps": Rule(READERS, OWNER, _SUBMISSION),
    "yarn:new-application": Rule(NOBODY, SUBMITTERS),
    "yarn:app-state": Rule(READERS, OWNER, {"state": "KILLED"}, "application"),
    "yarn:app-queue": Rule(READERS, OWNER, {"queue": "root.open"}, "application"),
    "yarn:app-priority": Rule(READERS, OWNER, {"priority": 1}, "application"),
    "yarn:add-node-labels": Rule(NOBODY, OPERATORS, {"nodeLabelInfo": [{"name": "new"}]}),
    "yarn:remove-node-labels": Rule(NOBODY, OPERATORS),
    "yarn:replace-node-to-labels": Rule(NOBODY, OPERATORS, {"nodeToLabels": [{"nodeId": "secret-node"}]}),
    "yarn:replace-labels": Rule(NOBODY, OPERATORS, row="node"),
}

_CONSOLE = {
    **_each(Rule(EVERYONE), "login logout"),
    **_each(Rule(EVERYONE), "single_sign_on single_sign_on_callback single_sign_on_link"),
    **_each(Rule(READERS), "overview labels matches room completions nodes queues applications requests"),
    **_each(
        Rule(READERS), "containers pending violations preemptions activity named tokens password unknown"
    ),
    **_about_rows(READERS, "label:label node:node queue:queue application:application request:request"),
    **_about_rows(READERS, "funnel:request fixes:request container:container event:event revoke_token:token"),
    **_each(Rule(READERS), "usage usage_shares usage_idle reservations expected_starts in_the_way"),
    "new_reservation": Rule(OPERATORS),
    **_about_rows(OPERATORS, "edit_reservation:reservation delete_reservation:reservation"),
    **_each(Rule(OPERATORS), "new_label relabel drain cordon activate remove_nodes new_queue"),
    **_each(Rule(OPERATORS), "move_containers cancel_moves move_offenders settings pause resume"),
    **_about_rows(OPERATORS, "edit_label:label delete_label:label edit_node:node edit_queue:queue"),
    **_about_rows(OPERATORS, "delete_queue:queue"),
    "rename_label": Rule(OPERATORS, body={"name": "nvme"}, row="label"),
    **_each(Rule(SUBMITTERS, OWNER, _ALL), "kill kill_containers"),
    "move_to_queue": Rule(SUBMITTERS, OWNER, _ALL | {"queue": "root.open"}),
    "reprioritise": Rule(SUBMITTERS, OWNER, _ALL | {"priority": 1}),
    "submit": Rule(SUBMITTERS, OWNER, _JOB_FORM | {"now": ""}),
    "apply_fix": Rule(SUBMITTERS, OPERATORS, {"document": "settings: {paused: true}"}, "request"),
    **_about_rows(OWNER, "edit_request:request add_request:application rerun:application output:container"),
    "mine": Rule(READERS),
    **_each(Rule(OPERATORS), "mark_lost confirm_lost"),
    "import": Rule(SUBMITTERS),
    **_each(Rule(READERS), "planning what_if"),
    "replay": Rule(READERS, row="replay"),
    "cancel_replay": Rule(OWNER, row="replay"),
}


def _admin_pages(model, see, edit):
    """Accounts are for superusers, which an operator need not be."""
    row = model.partition("_")[2]
    pages = {"changelist": see, "add": edit, "history": see, "delete": edit}
    rules = {f"admin:{model}_{page}": Rule(who, row=row) for page, who in pages.items()}
    return rules | {
        f"admin:{model}_change": Rule(see, edit, row=row),
        f"admin/{model.replace('_', '/')}/<path:object_id>/": Rule(OPERATORS, row=row),  # only a redirect
    }


_ADMIN = {
    **_each(Rule(OPERATORS), "index login logout password_change password_change_done jsi18n", "admin:"),
    **_each(Rule(OPERATORS), "app_list view_on_site", "admin:"),
    "admin:autocomplete": Rule(NOBODY),  # without the name of a field
    "admin:auth_user_password_change": Rule(NOBODY, row="user"),
    "admin/(?P<url>.*)$": Rule(OPERATORS),
    **_admin_pages("auth_user", NOBODY, NOBODY),
    **_admin_pages("auth_group", NOBODY, NOBODY),
    **_admin_pages("cluster_token", NOBODY, NOBODY),
    **_admin_pages("cluster_label", OPERATORS, OPERATORS),
    **_admin_pages("cluster_node", OPERATORS, OPERATORS),
    **_admin_pages("cluster_queue", OPERATORS, OPERATORS),
    **_admin_pages("cluster_container", OPERATORS, NOBODY),
}

RULES = _SITE | _API | _YARN | _CONSOLE | _ADMIN
