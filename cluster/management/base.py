"""What Treadle's commands have in common."""

import fcntl
import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.management import BaseCommand, CommandError, call_command
from django.db import InterfaceError, OperationalError, connection
from rich.console import Console

from cluster.models import Cluster
from cluster.operations.accounts.users import ADMIN, create_admin
from cluster.operations.change import changing
from cluster.storage.schema_version import missing_migrations
from scheduler.language.errors import InputError, nearest, shown
from treadle.commands.tables import plain_console

_MIGRATION_LOCK = int.from_bytes(b"treadle")


class TreadleCommand(BaseCommand):
    """Prepares the database, and turns bad input into a message instead of a traceback."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    needs_database = True
    only_reads = False

    def prepare_database(self, options: dict[str, Any]) -> None:
        if self.only_reads and not has_cluster():
            raise InputError("there is no cluster in this database; check TREADLE_HOME and DATABASE_URL")
        if self.needs_database:
            migrate()

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare_database(options)
            return super().execute(*args, **options)
        except (InputError, PermissionDenied) as error:
            raise CommandError(str(error)) from None
        except (OperationalError, InterfaceError) as error:
            raise CommandError(f"the database cannot be used: {error}") from None
        except BrokenPipeError:  # as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    @property
    def console(self) -> Console:
        return plain_console(self.stdout._out)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, indent=2, allow_nan=False))

    def note(self, message: str) -> None:
        """To standard error, and not in the colour of an error."""
        self.stderr.write(message, style_func=str)

    def admin(self) -> User:
        """Whoever can run commands acts as `admin`, who is created on first need."""
        admin = User.objects.filter(username=ADMIN).first() or self._create_admin()
        # Never saved. They hold the database, so closing that login must not shut them out.
        admin.is_active = admin.is_superuser = True
        return admin

    def _create_admin(self) -> User:
        given = os.environ.get("TREADLE_ADMIN_PASSWORD")
        password = given or secrets.token_urlsafe(12)
        with changing(None) as change:
            if admin := User.objects.filter(username=ADMIN).first():
                return admin
            admin = create_admin(change, password)
        if not given:
            self.note(
                f"Created user '{ADMIN}' with password {password} (change it with `treadle changepassword admin`)"
            )
        return admin


def has_cluster() -> bool:
    return Cluster._meta.db_table in connection.introspection.table_names()


def migrate() -> None:
    with _one_at_a_time():
        # The first rows come after the migrations, so a crash can leave the one without the other.
        if missing_migrations(connection) or not Cluster.objects.exists():
            call_command("migrate", verbosity=0)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Among all the processes that share the database, which for PostgreSQL may be on several machines."""
    if connection.vendor == "sqlite":
        with open(settings.TREADLE_HOME / "migrate.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def user_named(name: str, advice: str = "") -> User:
    if user := User.objects.filter(username=name).first():
        return user
    hint = nearest(name, User.objects.values_list("username", flat=True)) or advice
    raise InputError(f"there is no user {shown(name)}{hint}")
