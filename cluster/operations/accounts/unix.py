"""Saying which Unix account a user's commands run as."""

import re

from django.contrib.auth.models import User
from django.db.models import Q

from cluster.agent.protocol import ACCOUNT_NAME
from cluster.models import UnixAccount
from cluster.operations.change import Change
from cluster.queries.agents.accounts import account_name
from scheduler.language.errors import InputError, shown
from scheduler.language.limits import MAX_NAME


def set_unix_account(change: Change, user: User, name: str) -> None:
    """An empty name is the user's own. Commands that have started keep the account that they have."""
    change.require("operate", "choose Unix accounts")
    if name and (len(name) > MAX_NAME or not re.fullmatch(ACCOUNT_NAME, name)):
        raise InputError(f"{shown(name)} cannot be the name of a Unix account")
    before = account_name(user)
    UnixAccount.objects.filter(user=user).delete()
    if name and name != user.username:
        UnixAccount.objects.create(user=user, name=name)
    change.save(list(user.applications.filter(Q(finished_at=None) | Q(requests__live__gt=0)).only("id")))
    change.record_edit(
        "user", user.username, {"unix_account": before}, {"unix_account": name or user.username}
    )
