from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ClusterConfig(AppConfig):
    name = "cluster"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        post_migrate.connect(self._install, sender=self)

    def _install(self, **kwargs: Any) -> None:
        from django.contrib.auth.management import create_permissions

        from cluster.operations.installation import install

        create_permissions(self, verbosity=0)  # auth's own handler runs after this one
        install()
