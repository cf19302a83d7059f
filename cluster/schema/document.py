"""A whole document, and a scenario for `simulate`."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from cluster.schema import fields as f
from cluster.schema.base import Spec, refuse_repeats
from cluster.schema.inventory import (
    MAX_RESERVATIONS,
    LabelRuleSpec,
    LabelSpec,
    NodeFields,
    NodeSpec,
    ReservationSpec,
)
from cluster.schema.queues import MAX_MAPPINGS, QueueMappingSpec, QueueSpec
from cluster.schema.settings import SettingsSpec
from cluster.schema.work import ApplicationSpec
from scheduler.language.limits import MAX_NODES

FORMAT_VERSION = 1


class ExpectedApplicationSpec(ApplicationSpec):
    """It must be unfinished. The id tells it from a later one of the same name."""

    id: f.Identifier


class Expectations(Spec):
    """Entries that must exist, with these values for the keys given, or the document is refused as stale."""

    settings: SettingsSpec = SettingsSpec()
    nodes: list[NodeFields] = Field(default=[], max_length=MAX_NODES)
    queues: list[QueueSpec] = Field(default=[], max_length=f.MAX_LIST)
    applications: list[ExpectedApplicationSpec] = Field(default=[], max_length=100)


def _identity(application: ApplicationSpec) -> str:
    """Namesakes are told apart by an id or a key."""
    name = f"{application.owner}/{application.name}" if application.owner else application.name
    return f"{name} ({mark})" if (mark := application.id or application.idempotency_key) else name


class Document(Spec):
    version: Literal[1] = 1
    expect: Expectations = Expectations()
    settings: SettingsSpec = SettingsSpec()
    labels: list[LabelSpec] = []
    label_rules: list[LabelRuleSpec] = Field(default=[], max_length=f.MAX_LIST)
    nodes: list[NodeSpec] = Field(default=[], max_length=MAX_NODES)
    queues: list[QueueSpec] = Field(default=[], max_length=f.MAX_LIST)
    queue_mappings: list[QueueMappingSpec] = Field(default=[], max_length=MAX_MAPPINGS)
    reservations: list[ReservationSpec] = Field(default=[], max_length=MAX_RESERVATIONS)
    overlapping_reservations: list[str] = Field(default=[], max_length=MAX_RESERVATIONS)
    """Written by `export`, of those that a change to nodes has made overlap, so that they load."""
    applications: list[ApplicationSpec] = []

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_sections(cls, data: object) -> object:
        if isinstance(data, Mapping):
            return {
                key: value for key, value in data.items() if value is not None or key not in cls.model_fields
            }
        return data

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        identities: dict[str, list[object]] = {
            "labels": [label.name for label in self.labels],
            "label_rules": [rule.pattern for rule in self.label_rules],
            "nodes": [node.name for node in self.nodes],
            "queues": [queue.path for queue in self.queues],
            "reservations": [reservation.name for reservation in self.reservations],
            "applications": [_identity(app) for app in self.applications],
        }
        for section, names in identities.items():
            refuse_repeats(section, names)
        return self


class FinishSpec(Spec):
    application: f.Name
    request: f.Name | None = None
    node: f.Name | None = None
    count: f.Count | None = None
    state: Literal["completed", "failed", "killed", "preempted", "lost"] = "completed"


class StepSpec(Spec):
    at: f.Seconds
    apply: Document | None = None
    finish: FinishSpec | None = None
    remove_nodes: f.Names = []


class Scenario(Document):
    """A document with what only `simulate` takes."""

    steps: list[StepSpec] = []
    until: f.Seconds | None = None
