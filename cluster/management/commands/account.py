from typing import Any

from django.core.management import CommandParser

from cluster.management.base import TreadleCommand, user_named
from cluster.operations.accounts.unix import set_unix_account
from cluster.operations.change import changing
from cluster.queries.agents.accounts import account_name


class Command(TreadleCommand):
    help = "Print, or set, the Unix account that a user's commands run as. By default it has the user's name."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("account", metavar="ACCOUNT", nargs="?")

    def handle(self, **options: Any) -> None:
        user = user_named(options["user"])
        if options["account"] is not None:
            with changing(None) as change:
                set_unix_account(change, user, options["account"])
        self.stdout.write(account_name(user))
