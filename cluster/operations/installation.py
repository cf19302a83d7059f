"""The rows that every installation starts with."""

from django.contrib.auth.models import Group, Permission

from cluster.models import Cluster, Queue
from cluster.models.access import ROLES


def install() -> None:
    """Runs after every migration, and changes nothing that is already there."""
    Cluster.objects.get_or_create(pk=1)
    Queue.objects.get_or_create(path="root")
    for role, codenames in ROLES.items():
        group, created = Group.objects.get_or_create(name=role)
        if created:
            group.permissions.set(
                Permission.objects.filter(content_type__app_label="cluster", codename__in=codenames)
            )
