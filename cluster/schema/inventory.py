"""The `labels`, `label_rules` and `nodes` sections."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from cluster.schema import fields as f
from cluster.schema.base import Spec
from scheduler.language.errors import InputError, shown
from scheduler.language.labels import key_of
from scheduler.language.limits import MAX_RESOURCE_TYPES

DEFAULT_RACK = "/default-rack"
MAX_RESERVATIONS = 1000


class LabelSpec(Spec):
    name: f.LabelName
    exclusive: bool = False
    description: f.OptionalText = ""
    reported_as: list[f.LabelName] = Field(default=[], max_length=f.MAX_LABELS_PER_NODE)
    """An agent that registers with one of these gives its node this label instead. Renaming adds to it."""
    presumed: bool = False
    """Written by `export`: nobody has said whether it is exclusive."""


class LabelRuleSpec(Spec):
    """Labels for every node, present or future, whose whole name matches a glob or a /regular expression/."""

    pattern: f.Name
    labels: f.NodeLabels


class OnlySpec(Spec):
    """The resource types and label keys that an entry speaks for. A node keeps its others."""

    resources: list[f.ResourceType] = Field(default=[], max_length=MAX_RESOURCE_TYPES)
    labels: list[f.LabelName] = Field(default=[], max_length=f.MAX_LABELS_PER_NODE)


class NodeFields(Spec):
    name: f.Name
    rack: f.Name = DEFAULT_RACK
    state: Literal["active", "cordoned", "draining", "lost"] = "active"
    drain_deadline: f.Moment | None = None
    launcher: Literal["agent", "external", "kubernetes"] | None = None
    resources: f.Capacity = {}
    labels: f.NodeLabels = []
    inherited_labels: f.NodeLabels = []
    """Those of `labels` that only a rule or the node's agent gives, and that go when it stops giving them."""


class NodeSpec(NodeFields):
    only: OnlySpec = OnlySpec()

    @model_validator(mode="after")
    def _refuse_what_only_leaves_out(self) -> Self:
        for key, named in (("resources", self.resources.keys()), ("labels", map(key_of, self.labels))):
            if key in self.only.model_fields_set and (others := {*named} - {*getattr(self.only, key)}):
                raise InputError(f"{shown(min(others))} is given, but not listed in only.{key}")
        return self

    def capacity(self, present: Mapping[str, int]) -> dict[str, int]:
        """What a node that offers `present` is to offer."""
        if "resources" in self.only.model_fields_set:
            kept = {kind: amount for kind, amount in present.items() if kind not in self.only.resources}
            return kept | self.resources
        return self.resources if "resources" in self.model_fields_set else dict(present)

    def kept_labels(self, present: list[str]) -> list[str]:
        """Those of `present` that this entry does not speak for."""
        if "labels" in self.only.model_fields_set:
            return [label for label in present if key_of(label) not in self.only.labels]
        return [] if "labels" in self.model_fields_set else present


class ReservationSpec(Spec):
    """A dated claim on the nodes that meet every one of `names`, `expression`, `pattern` and `rack` that is given."""

    name: f.Name
    start: f.MomentOrOffset | None = None
    end: f.MomentOrOffset | None = None
    names: f.Names = []
    expression: f.ExpressionText = ""
    pattern: f.OptionalText = ""
    rack: f.Name | Literal[""] = ""
    queues: list[f.QueuePath] = Field(default=[], max_length=f.MAX_LIST)
    """With `users`, who may use the nodes meanwhile. Nobody means maintenance."""
    users: f.Names = []
