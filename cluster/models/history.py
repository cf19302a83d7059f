from typing import Any

from django.db import models

from cluster.models.nodes import Node
from cluster.models.work import Container, Request


class Event(models.Model):
    """One entry of the audit trail. Written under the cluster lock, so ids rise in the order of commits."""

    at = models.DateTimeField(db_index=True)
    actor = models.CharField(max_length=255)
    kind = models.CharField(
        max_length=16, help_text="settings, label, node, queue, application, request, ..."
    )
    name = models.CharField(max_length=520, help_text="Of the object, which may no longer exist.")
    action = models.CharField(max_length=32, help_text="created, updated, deleted, placed, preempted, ...")
    summary = models.TextField()
    before = models.JSONField(default=dict, blank=True)
    after = models.JSONField(default=dict, blank=True)
    application_id = models.BigIntegerField(null=True, blank=True, db_index=True)
    cause_id = models.BigIntegerField(
        null=True, blank=True, db_index=True, help_text="The event that led to it."
    )

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["kind", "name"], name="by_object")]

    def __str__(self) -> str:
        return self.summary

    def as_change(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("kind", "name", "action", "summary", "before", "after")}


class Violation(models.Model):
    """A `scheduler.Violation` that held at the last survey."""

    code = models.CharField(max_length=16)
    node = models.ForeignKey(Node, models.CASCADE, related_name="violations")
    container = models.ForeignKey(Container, models.CASCADE, null=True, blank=True, related_name="violations")
    request = models.ForeignKey(Request, models.CASCADE, null=True, blank=True, related_name="violations")
    summary = models.TextField()
    since = models.DateTimeField()
    cause = models.ForeignKey(Event, models.SET_NULL, null=True, blank=True, related_name="violations")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.summary


class Sample(models.Model):
    """The cluster at one moment, for charts."""

    at = models.DateTimeField(db_index=True)
    use = models.JSONField(help_text="The used fraction of each resource type.")
    waiting = models.BigIntegerField(help_text="Containers.")
    shares = models.JSONField(help_text="Each queue's dominant share, where it is not zero.")

    class Meta:
        ordering = ["at"]

    def __str__(self) -> str:
        return f"sample at {self.at}"
