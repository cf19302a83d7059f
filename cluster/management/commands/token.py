from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandParser
from rich.table import Table

from cluster.management.base import TreadleCommand, user_named
from cluster.models import Token
from cluster.models.access import ROLES
from cluster.operations.accounts.users import ADMIN, create_token, create_user, revoke_token
from cluster.operations.change import changing
from scheduler.language.errors import InputError, shown


class Command(TreadleCommand):
    help = "Create, list and revoke API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token, which cannot be shown again")
        create.add_argument("user", metavar="USER")
        create.add_argument(
            "--role", choices=list(ROLES), help="first create USER, with this role and no password"
        )
        create.add_argument("--name", default="", help="a note of what the token is for")
        create.add_argument("--node", default="", help="make it good only for this node's agent")
        create.add_argument("--days", type=int, help="make it expire after so many days")
        listing = actions.add_parser("list", help="everybody's tokens, or one user's")
        listing.add_argument("user", metavar="USER", nargs="?")
        listing.add_argument("--json", action="store_true")
        revoke = actions.add_parser("revoke", help="revoke tokens by their ids")
        revoke.add_argument("ids", metavar="ID", type=int, nargs="+")

    def handle(self, **options: Any) -> None:
        {"create": self._create, "list": self._list, "revoke": self._revoke}[options["action"]](options)

    def _create(self, options: dict[str, Any]) -> None:
        name, role = options["user"], options["role"]
        if name == ADMIN:
            self.admin()
        with changing(None) as change:
            if role and not User.objects.filter(username=name).exists():
                create_user(change, name, role=role)
            user = user_named(name, "; --role creates one")
            if role and not user.groups.filter(name=role).exists():
                raise InputError(
                    f"user {shown(name)} exists without the role {role}; change roles in the admin"
                )
            secret = create_token(change, user, **{key: options[key] for key in ("name", "node", "days")})
        self.stdout.write(secret)

    def _list(self, options: dict[str, Any]) -> None:
        tokens = user_named(options["user"]).tokens.all() if options["user"] else Token.objects.all()
        keys = ("id", "user", "name", "node", "created_at", "expires_at")
        rows = [
            (
                each.id,
                each.user.username,
                each.name,
                each.node,
                _time(each.created_at),
                _time(each.expires_at),
            )
            for each in tokens.select_related("user")
        ]
        if options["json"]:
            return self.print_json([dict(zip(keys, row, strict=True)) for row in rows])
        table = Table(*(key.removesuffix("_at") for key in keys), box=None)
        for row in rows:
            table.add_row(*(str(value or "-") for value in row))
        return self.console.print(table)

    def _revoke(self, options: dict[str, Any]) -> None:
        with changing(None) as change:
            for pk in dict.fromkeys(options["ids"]):
                if not (token := Token.objects.filter(id=pk).first()):
                    raise InputError(f"there is no token {pk}")
                revoke_token(change, token)
        self.stdout.write("\n".join(event.summary for event in change.events))


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
