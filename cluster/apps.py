import gc
from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""At Python's 700, a third of the time to build an engine's state goes into searching it for garbage."""


def _read_committed(connection: Any, **_: Any) -> None:
    """Whatever the server's default: one who waited for the cluster lock must see what its holder wrote."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET default_transaction_isolation = 'read committed'")


class ClusterConfig(AppConfig):
    name = "cluster"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        post_migrate.connect(self._install, sender=self)
        connection_created.connect(_read_committed)

    def _install(self, **kwargs: Any) -> None:
        from django.contrib.auth.management import create_permissions

        from cluster.operations.installation import install

        create_permissions(self, verbosity=0)  # auth's own handler runs after this one
        install()
