"""The `queues` and `queue_mappings` sections."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from cluster.schema import fields as f
from cluster.schema.base import Spec
from scheduler.language.errors import InputError, shown
from scheduler.language.resources import written


class LabelQuotaSpec(Spec):
    min: f.Quota = {}
    max: f.Quota = {}


NOT_REPORTED = "(not reported)"
"""In a list that a copy of a cluster could not see. No user has this name."""


class AclSpec(Spec):
    """The user "*" is everybody."""

    users: f.Names = []
    groups: f.Names = []
    inherit: bool = True
    """If false, the lists of the queue's ancestors do not count for it."""


def admits_everybody(acl: Mapping[str, list[str]]) -> bool:
    return "*" in acl.get("users", ())


def default_grants(admin_lists: Mapping[str, Mapping[str, list[str]] | None]) -> list[str]:
    """The queues whose list only restates YARN's default, as Hadoop's stock file and its REST answers do.

    Once root's list has been narrowed, a "*" further down is somebody's decision.
    """
    if (root := admin_lists.get("root")) is not None and not admits_everybody(root):
        return []
    return [path for path, acl in admin_lists.items() if acl and admits_everybody(acl)]


class QueueSpec(Spec):
    path: f.QueuePath
    weight: f.Weight = 1
    min: f.Quota = {}
    max: f.Quota = {}
    policy: Literal["drf", "fifo"] = "drf"
    history: f.Fraction = 0
    """How much past use counts beside present use, among its children or users."""
    priority_preemption: bool = False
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


DEFAULT_QUEUE = "root.default"
MAX_MAPPINGS = 1000
PLACEHOLDER = re.compile(r"%(user|primary_group|secondary_group|any_group|specified)")
SPECIFIED = "root.%specified"


def as_path_part(name: str) -> str:
    """A dot in the name of a user, a group or a partition must not make a level of the tree. YARN spells it so."""
    return name.replace(".", "_dot_")


class NewQueueSpec(Spec):
    max: f.Quota = {}
    max_running_applications: f.Count | None = None


class QueueMappingSpec(Spec):
    """The first rule that matches chooses the queue of an application that names none."""

    user: f.Name = "*"
    group: f.Name | None = None
    queue: f.QueuePath | None
    """May contain %user, %primary_group, %secondary_group and %any_group, or start with %specified. Null refuses."""
    create: bool = True
    """If false, the rule is passed over when its queue does not exist."""
    override: bool = False
    """If true, the rule also applies to an application that names a queue."""
    named_under: f.QueuePath | None = None
    """If given, the rule applies only to an application that names a queue below this one."""
    create_under: dict[f.QueuePath, f.Count] = Field(default={}, max_length=f.MAX_LIST)
    """If given, queues are created only below these parents, this many levels deep. The nearest parent decides."""
    new_queue: NewQueueSpec = NewQueueSpec()
    """The limits of a queue that the rule creates."""
    by_last_name: bool = False
    """If true, the first part of `queue` is the one queue of that name, wherever it is in the tree."""
    leaves_only: bool = False
    """If true, the rule is passed over when its queue is a parent. Otherwise the application is refused."""

    @model_validator(mode="after")
    def _refuse_unknown_placeholders(self) -> Self:
        queue = self.queue or ""
        for word in re.findall(r"%\w*", queue):
            if not PLACEHOLDER.match(word):
                known = "%user, %primary_group, %secondary_group, %any_group or %specified"
                raise InputError(f"{shown(word)} stands for nothing; use {known}", "queue")
        if "%specified" in f"{queue}.".removeprefix(f"{SPECIFIED}."):
            raise InputError("%specified is a whole path, so it must be the first part", "queue")
        return self

    def entry(self) -> dict[str, Any]:
        """As it is stored and exported: the rarer keys only where they are used."""
        rule = self.model_dump(include={"user", "group", "queue", "create", "override"})
        rule |= self.model_dump(exclude_defaults=True, warnings=False)
        if self.new_queue.max:
            rule["new_queue"]["max"] = written(self.new_queue.max)
        return rule
