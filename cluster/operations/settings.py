"""Cluster-wide settings."""

from cluster.operations.change import Change
from cluster.operations.rows import assign
from cluster.operations.specs import QueueMappingSpec, SettingsSpec
from cluster.queries.entries import settings_entry


def apply_settings(change: Change, spec: SettingsSpec) -> None:
    change.require("operate", "change settings")
    before = settings_entry(change.cluster)
    assign(change.cluster, spec.given())
    change.record_edit("settings", "cluster", before, settings_entry(change.cluster))


def replace_queue_mappings(change: Change, specs: list[QueueMappingSpec]) -> None:
    change.require("operate", "change queue mappings")
    before, after = change.cluster.queue_mappings, [spec.model_dump() for spec in specs]
    change.cluster.queue_mappings = after
    change.record_edit("settings", "cluster", {"queue_mappings": before}, {"queue_mappings": after})
