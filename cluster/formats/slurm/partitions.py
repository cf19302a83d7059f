"""A partition is a queue that is confined to the nodes with its label."""

from dataclasses import dataclass, field

from cluster.formats.draft import Draft, Entry
from cluster.formats.slurm.settings import Settings, listed
from cluster.schema.queues import as_path_part
from scheduler.language.errors import InputError, shown

ROLE_GROUPS = ("viewer", "submitter", "operator", "agent")
"""A Unix group of such a name must not admit everyone who has the role."""
_STATES = {"up": "running", **dict.fromkeys(("down", "drain", "inact", "inactive"), "stopped")}


@dataclass
class Partition:
    place: str
    nodes: set[str] = field(default_factory=set)
    is_default: bool = False
    keys: Entry = field(default_factory=dict)
    """Those of its queue that the source shows."""


def queue_of(partition: str) -> str:
    return f"root.{as_path_part(partition)}"


def label_of(partition: str) -> str:
    """A flag, since a node may be in many."""
    return f"partition:{partition}"


def queue_state(text: str) -> str:
    if text.lower() not in _STATES:
        raise InputError(f"expected UP, DOWN, DRAIN or INACTIVE, not {shown(text)}", "State")
    return _STATES[text.lower()]


def from_settings(settings: Settings, draft: Draft, place: str) -> Partition:
    keys = {
        "state": queue_state(settings.text("State") or "up"),
        "submit_acl": _access(settings, draft, place),
    }
    return Partition(place, is_default=settings.flag("Default"), keys=keys)


def _access(settings: Settings, draft: Draft, place: str) -> Entry | None:
    """A restriction that has no counterpart closes the queue, and is never dropped."""

    def narrowed(key: str) -> bool:
        return settings.text(key).upper() not in ("", "ALL")

    unmatched = [
        *filter(narrowed, ("AllowAccounts", "AllowQos", "AllocNodes")),
        *filter(settings.text, ("DenyAccounts", "DenyQos")),
        *filter(settings.flag, ("RootOnly", "ReqResv")),
    ]
    groups = listed(settings.text("AllowGroups"))
    unmatched += (key for key in settings.unread() if key.lower().startswith(("allow", "deny")))
    if unmatched:
        cause = f"{', '.join(unmatched)} cannot be carried over"
        draft.warn(f"{cause}, so its queue admits only operators until you give it a submit_acl", place)
        return {"inherit": False}
    if not narrowed("AllowGroups"):
        return None
    draft.leave_out("groups with the name of a role", (name for name in groups if name in ROLE_GROUPS), place)
    return {"groups": [name for name in groups if name not in ROLE_GROUPS], "inherit": False}
