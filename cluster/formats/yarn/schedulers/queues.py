"""What the queues of the Fair and Capacity Schedulers have in common."""

import re

from cluster.formats.draft import Draft, Entry
from cluster.formats.syntax.records import to_number
from cluster.formats.yarn.amounts import Vector, Warn, as_quota, pick
from cluster.schema.fields import queue_path
from cluster.schema.queues import QueueSpec, admits_everybody, default_grants
from scheduler.language.errors import InputError, shown
from scheduler.language.expressions import parse_expression, quoted
from scheduler.language.limits import MAX_COUNT
from scheduler.language.resources import EVERY_TYPE

ROOT = "root"
FAIR_IS_DRF = "the policy 'fair', which weighs memory only, becomes 'drf'"
NO_CHILDREN = (
    "a parent with no children is a leaf here, until it is given one or a mapping rule can create one"
)
UNLISTED = (
    "access lists are not reported, so only operators may submit to new queues; load the scheduler's file too"
)
COMMON_KEYS = (
    "weight", "min", "max", "policy", "max_running_applications", "max_container", "preemptable", "submit_acl",
    "admin_acl", "label_expression", "label_policy",
)  # fmt: skip
ROOT_KEYS = ("max_running_applications_per_user", "max_running_applications_by_user")


def unset(*keys: str) -> Entry:
    """What a new queue has for these keys, so that a setting deleted from a file is deleted here too."""
    return {key: QueueSpec.model_fields[key].get_default() for key in keys}


def comma_list(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def child_path(parent: str, name: str) -> str:
    if not name.strip() or "." in name:
        raise InputError(f"a queue needs a name without dots, not {shown(name)}")
    return queue_path(f"{parent}.{name}")


def application_limit(text: str) -> int | None:
    """YARN spells "unlimited" as the largest integer."""
    if not (limit := to_number(text)).is_integer() or limit < 0:
        raise InputError(f"{shown(text.strip())} is not a number of applications")
    return int(limit) if limit <= MAX_COUNT else None


def access_list(text: str, warn: Warn) -> Entry:
    """`user1,user2 group1,group2`: the first space divides them, so ` admins` is a group."""
    parts = text.partition(" ")[::2]
    if "*" in map(str.strip, parts):
        return {"users": ["*"], "groups": []}
    users, groups = ([name for name in comma_list(part) if name != "*"] for part in parts)
    if "*" in text:
        warn("as in YARN, a * among other names stands for nobody")
    if groups and ("\n" in text or ", " in text):
        warn(f"as in YARN, the names after the first space are groups: {shown(', '.join(groups))}")
    return {"users": users, "groups": groups}


def mapr_expression(text: str) -> str:
    """MapR's queue label: `*` and `all` restrict nothing, and a label of several words needs no quotes."""
    text = " ".join(text.split())
    if text in ("*", "all"):
        return ""
    try:
        parse_expression(text)
    except InputError:
        if not re.fullmatch(r"[\w ]+", text):
            raise
        return quoted(text)
    return text


def mapr_policy(text: str, warn: Warn) -> str | None:
    if (policy := text.strip().lower()) in ("and", "or", "prefer_queue", "prefer_app"):
        return policy
    warn(f"{shown(text.strip())} is not AND, OR, PREFER_QUEUE or PREFER_APP, and is not carried over")
    return None


def bounds(least: Vector, most: Vector, warn: Warn) -> Entry:
    """A queue's min and max. A max below the min is raised to it, as the Fair Scheduler does."""
    most = dict(most)
    for kind in least | most:
        low, high = pick(least, kind), pick(most, kind)
        if low and high and low.unit == high.unit and low.value > high.value:
            most[kind] = low
            if low.value - high.value > 0.001:
                warn("its max is below its min, and is raised to it")
    return {"min": as_quota({kind: low for kind, low in least.items() if low.value}), "max": as_max(most)}


def as_max(most: Vector) -> Entry:
    """Without "100% of every type", which bounds nothing."""
    return as_quota({kind: high for kind, high in most.items() if kind != EVERY_TYPE or high.value < 100})


def settle_access(queues: dict[str, Entry], draft: Draft) -> None:
    """YARN's root lets everybody submit and administer unless told otherwise, and a grant on any ancestor counts."""
    root = queues[ROOT]
    lists = (queue["submit_acl"] for queue in queues.values() if queue.get("submit_acl"))
    if not root.get("submit_acl") and not all(map(admits_everybody, lists)):
        root["submit_acl"] = {"users": ["*"]}
        draft.warn("root has no submit list, so as in YARN everybody may submit to every queue")
    if unmeant := default_grants({path: queue.get("admin_acl") for path, queue in queues.items()}):
        draft.leave_out("YARN's default, that everybody may kill anyone's work, is", unmeant)
    for path in unmeant:
        queues[path]["admin_acl"] = None
