"""Template filters that word a preview. Nothing in one has happened yet, so none of it is in the past tense."""

from collections import Counter, defaultdict

from cluster.queries.entries import Entry
from cluster.queries.wording import worded
from cluster.schema.base import Spec
from cluster.schema.inventory import LabelSpec, NodeSpec, ReservationSpec
from cluster.schema.queues import QueueSpec
from cluster.schema.work import ApplicationSpec, RequestSpec

_SPECS: dict[str, type[Spec]] = {
    "label": LabelSpec,
    "node": NodeSpec,
    "queue": QueueSpec,
    "reservation": ReservationSpec,
    "application": ApplicationSpec,
    "request": RequestSpec,
}
_IDENTITY = ("name", "path", "id", "idempotency_key")
_VERBS = {
    "Created": "create",
    "Changed": "change",
    "Deleted": "delete",
    "Renamed": "rename",
    "Killed": "kill",
    "Stopping": "stop",
    "Asked": "ask",
}
_PARTICIPLES = {"move_asked": "asked to move", "move_ended": "left in place", "stopping": "stopped"}


def by_request(containers: list[Entry]) -> list[Entry]:
    """A row for each request and outcome."""
    groups = defaultdict(list)
    for each in containers:
        groups[each["application"], each["request"], each["state"], each["reason"]].append(each)
    return [
        group[0] | {"count": len(group), "nodes": sorted({each["node"] for each in group})}
        for group in groups.values()
    ]


def by_application(containers: list[Entry]) -> list[str]:
    """Each one's total, largest first."""
    totals = Counter(each["application"] for each in containers)
    return [f"{count:,} of {name}" for name, count in totals.most_common()]


def folded(violations: list[Entry]) -> list[Entry]:
    """One line for the containers that break the same rule on the same node."""
    counts = Counter(violation["summary"] for violation in violations)
    return [{"summary": summary, "times": times} for summary, times in counts.items()]


def tally(changes: list[Entry], tense: str = "") -> str:
    """Such as "3 nodes updated, 1 label created". `tense` goes before each verb."""
    counts = Counter[tuple[str, str]]()
    for change in changes:
        if isinstance(containers := change["after"].get("containers"), list):  # filed under their request
            counts["container", change["action"]] += len(containers)
        else:
            counts[change["kind"], change["action"]] += 1

    def told(kind: str, action: str, count: int) -> str:
        noun = kind + "s" * (count != 1 and not kind.endswith("s"))
        return f"{count:,} {noun} {tense}{_PARTICIPLES.get(action, action)}".replace("_", " ")

    return ", ".join(told(*key, count) for key, count in counts.items())


def foretold(change: Entry) -> str:
    summary: str = change["summary"]
    verb, _, rest = summary.partition(" ")
    if summary == f"{change['name']} {change['action']}":
        return f"{change['name']} would end as {change['action']}"
    return (
        f"Would {_VERBS[verb]} {rest}" if verb in _VERBS else summary.replace(" ended: ", " would end: ", 1)
    )


def settings_of(change: Entry) -> str:
    """The keys of a new entry that differ from their defaults, as a zero or a false may."""
    fields = _SPECS[change["kind"]].model_fields if change["kind"] in _SPECS else {}
    return "; ".join(
        f"{key} {worded(key, value)}"
        for key, value in change["after"].items()
        if key not in _IDENTITY and (value != fields[key].default if key in fields else value)
    )
