"""Queues and mappings know users and groups by name, so a name cannot change or go without them."""

import re
from typing import Any, Literal

from cluster.models import Queue, Reservation
from cluster.operations.change import Change
from cluster.operations.inventory.queues import Tree
from cluster.operations.inventory.reservations import apply_reservations
from cluster.operations.settings import replace_queue_mappings
from cluster.schema.base import parse
from cluster.schema.inventory import ReservationSpec
from cluster.schema.queues import PLACEHOLDER, QueueMappingSpec, QueueSpec, as_path_part
from scheduler.language.errors import InputError

Kind = Literal["user", "group"]
_BY_USER = "max_running_applications_by_user"
_PLACEHOLDER = re.compile(PLACEHOLDER.pattern.replace("%(", "(%(?:") + ")")
"""With the % inside the group."""


def mentions(kind: Kind, name: str, mappings: list[dict[str, Any]]) -> list[str]:
    places = [f"queue {queue.path}" for queue in Queue.objects.all() if _renamed(queue, kind, name, name)]
    places += [
        f"reservation {each}" for each in Reservation.objects.all() if kind == "user" and name in each.users
    ]
    return places + [f"queue_mappings[{index}]" for index, rule in enumerate(mappings) if rule[kind] == name]


def refuse_if_mentioned(change: Change, kind: Kind, name: str) -> None:
    """Whoever took the name later would inherit what it was granted."""
    if places := mentions(kind, name, change.cluster.queue_mappings):
        raise InputError(f"{kind} {name} is named by {', '.join(places[:5])}; take the name out first")


def follow_rename(change: Change, kind: Kind, old: str, new: str) -> None:
    tree, mappings = Tree(change), change.cluster.queue_mappings
    for template in filter(None, (rule["queue"] for rule in mappings)):
        _refuse_to_strand_queue(tree, template, kind, old, new)
    for queue in tree.all().values():
        if edits := _renamed(queue, kind, old, new):
            tree.write(parse(QueueSpec, {"path": queue.path, **edits}))
    for each in Reservation.objects.all() if kind == "user" else ():
        if old in each.users:
            apply_reservations(
                change, [ReservationSpec(name=each.name, users=[new if u == old else u for u in each.users])]
            )
    if any(rule[kind] == old for rule in mappings):
        rules = (rule | {kind: new} if rule[kind] == old else rule for rule in mappings)
        replace_queue_mappings(change, [parse(QueueMappingSpec, rule) for rule in rules])


def _renamed(queue: Queue, kind: Kind, old: str, new: str) -> dict[str, Any]:
    """The queue's keys that have the old name, with the new one in its place."""
    edits = {}
    for key in ("submit_acl", "admin_acl"):
        acl = getattr(queue, key) or {}
        if old in (names := acl.get(f"{kind}s", ())):
            edits[key] = acl | {f"{kind}s": [new if name == old else name for name in names]}
    if kind == "user" and old in (limits := getattr(queue, _BY_USER)):
        edits[_BY_USER] = {name: most for name, most in limits.items() if name != old} | {new: limits[old]}
    return edits


def _refuse_to_strand_queue(tree: Tree, template: str, kind: Kind, old: str, new: str) -> None:
    """Under the new name the mapping would make a fresh queue, with none of the old one's limits."""
    parts = _PLACEHOLDER.split(template)
    own = {index for index in range(1, len(parts), 2) if parts[index].endswith(kind)}

    def queues_named_after(name: str) -> list[str]:
        filled = (as_path_part(name) if index in own else part for index, part in enumerate(parts))
        pattern = _PLACEHOLDER.sub("[^.]+", "".join(map(re.escape, filled)))
        return list(filter(re.compile(pattern).fullmatch, tree.all()))

    if own and (stranded := queues_named_after(old)) and not queues_named_after(new):
        raise InputError(
            f"the mapping to {template} finds {stranded[0]} by this name; first create the queue for {new}"
        )
