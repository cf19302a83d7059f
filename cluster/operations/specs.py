"""The cluster document, entry by entry. Only the keys that are given change anything."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cluster.operations import fields as f
from scheduler.errors import InputError, nearest, shown
from scheduler.limits import MAX_NODES

FORMAT_VERSION = 1


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, Mapping) and (unknown := data.keys() - cls.__pydantic_fields__.keys()):
            key = min(unknown, key=str)
            raise InputError(f"unknown key {shown(key)}{nearest(str(key), cls.__pydantic_fields__)}")
        return data

    def given(self, *leaving_out: str) -> dict[str, Any]:
        """The keys that the author wrote, as plain data."""
        return self.model_dump(exclude_unset=True, exclude=set(leaving_out), warnings=False)


class SettingsSpec(Spec):
    placement: Literal["pack", "spread", "gpu_pack"] = "pack"
    host_wait: f.Seconds = 3
    rack_wait: f.Seconds = 3
    hold_wait: f.Seconds = 60
    preemption: bool = False
    preemption_wait: f.Seconds = 30
    preemption_grace: f.Seconds = 15
    paused: bool = False
    resource_types: list[f.ResourceType] = Field(default=[], max_length=64)
    """Types to show even while no node offers them."""


class LabelSpec(Spec):
    name: f.LabelName
    exclusive: bool = False
    description: f.OptionalText = ""


class LabelRuleSpec(Spec):
    """Labels for every node, present or future, whose whole name matches a glob or a /regular expression/."""

    pattern: f.Name
    labels: f.NodeLabels


class NodeSpec(Spec):
    name: f.Name
    rack: f.Name = "/default-rack"
    state: Literal["active", "cordoned", "draining", "lost"] = "active"
    drain_deadline: f.Moment | None = None
    resources: f.Capacity = {}
    labels: f.NodeLabels = []


class LabelQuotaSpec(Spec):
    min: f.Quota = {}
    max: f.Quota = {}


class AclSpec(Spec):
    """The user "*" is everybody."""

    users: f.Names = []
    groups: f.Names = []


class QueueSpec(Spec):
    path: f.QueuePath
    weight: f.Weight = 1
    min: f.Quota = {}
    max: f.Quota = {}
    policy: Literal["drf", "fifo"] = "drf"
    label_expression: f.ExpressionText = ""
    label_policy: Literal["and", "or", "prefer_queue", "prefer_app"] | None = None
    accessible_labels: list[f.LabelName] | None = None
    """Exclusive labels that the queue may use; "*" is all of them, and null inherits."""
    label_quotas: dict[f.LabelName, LabelQuotaSpec] = {}
    state: Literal["running", "stopped"] = "running"
    preemptable: bool = True
    max_container: f.Quota = {}
    user_max: f.Quota = {}
    """A cap on one user's part. A percentage is of the queue's max, or of its reach where it has none."""
    max_running_applications: f.Count | None = None
    max_running_applications_per_user: f.Count | None = None
    max_running_applications_by_user: dict[f.Name, f.Count] = {}
    submit_acl: AclSpec | None = None
    """A grant on any ancestor counts. Where no queue on the path has a list, every submitter may submit."""
    admin_acl: AclSpec | None = None


class QueueMappingSpec(Spec):
    """The first rule that matches chooses the queue of an application that names none."""

    user: f.Name = "*"
    group: f.Name | None = None
    queue: f.QueuePath | None
    """May contain %user, %primary_group and %secondary_group. Null refuses the application."""
    create: bool = True
    """If false, the rule is passed over when its queue does not exist."""
    override: bool = False
    """If true, the rule also applies to an application that names a queue."""

    @model_validator(mode="after")
    def _refuse_unknown_placeholders(self) -> Self:
        known = ("%user", "%primary_group", "%secondary_group")
        for word in re.findall(r"%\w*", self.queue or ""):
            if not word.startswith(known):
                raise InputError(f"{shown(word)} stands for nothing; use {', '.join(known)}", "queue")
        return self


class RunningSpec(Spec):
    id: f.Identifier | None = None
    node: f.Name
    devices: dict[Literal["gpu"], list[f.Count]] = {}
    started_at: f.Moment | None = None


class RequestSpec(Spec):
    name: f.Name = "main"
    count: f.Count = 1
    resources: f.Size = {}
    label_expression: f.ExpressionText = ""
    hosts: f.Names = []
    racks: f.Names = []
    relax_locality: bool = True
    priority: f.Integer = 0
    allocation_id: f.Integer = 0
    tags: f.Tags = []
    constraint: f.ConstraintText = ""
    prefer: f.ConstraintText = ""
    gang: bool = False
    duration: f.Seconds | None = None
    retries: f.Count = 0
    command: f.Text | Annotated[list[f.Text], Field(max_length=f.MAX_LIST)] | None = None
    env: dict[Annotated[f.Name, Field(pattern="^[^=]+$")], f.Text] = Field(default={}, max_length=1000)
    running: list[RunningSpec] = []
    finished: f.Count = 0
    failures: f.Count = 0


class ApplicationSpec(Spec):
    name: f.Name
    id: f.Identifier | None = None
    queue: f.QueuePath | None = None
    owner: f.Name | None = None
    priority: f.Integer = 0
    tags: f.Names = []
    idempotency_key: f.Name | None = None
    requests: list[RequestSpec] = Field(default=[], max_length=f.MAX_LIST)
    placement_spec: f.OptionalText = ""
    resources: f.Size = {}
    """The size of every request that gives none, those of `placement_spec` included."""


class Document(Spec):
    version: Literal[1] = 1
    settings: SettingsSpec = SettingsSpec()
    labels: list[LabelSpec] = []
    label_rules: list[LabelRuleSpec] = Field(default=[], max_length=f.MAX_LIST)
    nodes: list[NodeSpec] = Field(default=[], max_length=MAX_NODES)
    queues: list[QueueSpec] = Field(default=[], max_length=f.MAX_LIST)
    queue_mappings: list[QueueMappingSpec] = Field(default=[], max_length=1000)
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
            "applications": [
                f"{app.owner}/{app.name}" if app.owner else app.name for app in self.applications
            ],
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


def refuse_repeats(section: str, names: list[Any]) -> None:
    first: dict[object, int] = {}
    for index, name in enumerate(names):
        if first.setdefault(name, index) != index:
            raise InputError(f"{shown(name)} is also {section}[{first[name]}]", f"{section}[{index}]")


S = TypeVar("S", bound=Spec)


def parse(kind: type[S], data: object) -> S:
    """Check plain data against a spec. The error names the first fault, as `nodes[3] (n4).resources`."""
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
    place = [path] if (path := _path(fault["loc"], data)) else []
    if isinstance(inner := fault.get("ctx", {}).get("error"), InputError):
        raise InputError(inner.cause, *place, *inner.place, column=inner.column)
    if fault["type"] == "missing":
        raise InputError("this key is required", *place)
    message = "expected keys and values" if fault["type"] == "model_type" else fault["msg"]
    raise InputError(f"{message[0].lower()}{message[1:]} (found {shown(fault['input'])})", *place)


def _path(location: tuple[int | str, ...], data: Any) -> str:
    path = ""
    for step in location:
        if isinstance(step, int) and isinstance(data, list):
            data = data[step]
            name = data.get("name", data.get("path")) if isinstance(data, Mapping) else None
            path += f"[{step}] ({name[:60]})" if isinstance(name, str) else f"[{step}]"
        elif isinstance(data, Mapping):
            data = data.get(step)
            path += f".{step}"
    return path.removeprefix(".")
