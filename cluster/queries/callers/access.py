"""Who may do what."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User

from cluster.models import Application, Queue, Token
from cluster.models.access import ROLES
from cluster.storage.reading import the_one


def lineage(path: str) -> list[str]:
    """From root down to the queue itself."""
    parts = path.split(".")
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def lists_for(path: str, lists: Mapping[str, Any]) -> list[Any]:
    """The access lists that count for a queue, of those given by path."""
    found: list[Any] = []
    for each in lineage(path):
        if (acl := lists.get(each)) is not None:
            found = [*found, acl] if acl.get("inherit", True) else [acl]
    return found


def token_for(secret: str) -> Token | None:
    tokens = Token.objects.select_related("user")
    token = the_one(tokens.filter(digest=Token.digest_of(secret), user__is_active=True))
    return None if token is None or token.has_expired else token


class Access:
    """One user's rights. Reads the queues' lists once, so it suits one request or one operation."""

    def __init__(self, user: User) -> None:
        self.user = user

    def has(self, permission: str) -> bool:
        """read, submit, operate or run_agent."""
        return self.user.has_perm(f"cluster.{permission}")

    def may_submit_to(self, path: str) -> bool:
        if self.has("operate"):
            return True
        return self.has("submit") and (self.is_admitted_to(path) or self.administers(path))

    def is_admitted_to(self, path: str) -> bool:
        """By the queue's lists alone."""
        lists = lists_for(path, self._acls[0])
        return not lists or self._listed(lists)

    def administers(self, path: str) -> bool:
        """May kill, move and reprioritise anyone's applications in the queue."""
        if self.has("operate"):
            return True
        return self.has("submit") and self._listed(lists_for(path, self._acls[1]))

    def may_manage(self, application: Application) -> bool:
        if application.owner_id == self.user.pk and self.has("submit"):
            return True
        return self.administers(application.queue.path if application.queue else "root")

    def may_see_secrets(self, application: Application) -> bool:
        """Its commands, environment and logs."""
        return application.owner_id == self.user.pk or self.has("operate")

    @cached_property
    def groups(self) -> list[str]:
        """In the order of joining."""
        memberships = User.groups.through.objects.filter(user=self.user).order_by("id")
        return list(memberships.values_list("group__name", flat=True))

    @property
    def teams(self) -> list[str]:
        return [group for group in self.groups if group not in ROLES]

    @cached_property
    def _acls(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """For submitting and for administering, by path."""
        rows = list(Queue.objects.values_list("path", "submit_acl", "admin_acl"))
        return {path: submit for path, submit, _ in rows}, {path: admin for path, _, admin in rows}

    def _listed(self, acls: Iterable[dict[str, list[str]] | None]) -> bool:
        return any(
            {"*", self.user.username} & {*acl.get("users", ())} or {*self.groups} & {*acl.get("groups", ())}
            for acl in acls
            if acl
        )
