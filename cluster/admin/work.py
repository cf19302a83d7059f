"""Containers, read-only: rounds and the operations alone change them."""

from django.contrib import admin

from cluster.admin.base import OperatorsAdmin
from cluster.models import Container


@admin.register(Container)
class ContainerAdmin(OperatorsAdmin):
    list_display = ["id", "request", "node", "state", "started_at", "ended_at"]
    list_select_related = ["request__application", "node"]
    list_filter = ["state"]
    search_fields = ["request__application__name", "node__name"]
    ordering = ["-id"]
