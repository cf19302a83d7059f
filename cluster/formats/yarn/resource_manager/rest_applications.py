"""A ResourceManager's /apps response, with the containers where a live copy can ask for them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.amounts import rest_amounts
from cluster.formats.yarn.resource_manager.rest_labels import partition_label
from cluster.formats.yarn.schedulers.queues import ROOT, comma_list
from cluster.schema.yarn_ids import APPLICATION_ID
from scheduler.language.errors import at, shown
from scheduler.language.expressions import expression_for

UNFINISHED = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING")
_LAST_MILLISECOND = 4e12


class Container(NamedTuple):
    node: str
    label: str
    """What its request must name for it to be allowed on that node."""
    size: dict[str, float]
    started_ms: float


FindContainers = Callable[[str], list[Container] | None]


def read(response: Record, draft: Draft, find_containers: FindContainers = lambda _: None) -> None:
    listed = response.unwrapped("apps", "app") + response.records("app")
    apps = [app for app in listed if (app.text("state").upper() or "RUNNING") in UNFINISHED]
    if ended := len(listed) - len(apps):
        draft.warn(f"applications that have ended are not carried over: {ended:,}")
    namesakes = Counter((app.text("user"), _name(app)) for app in apps)
    leaves = _leaves_by_name(draft.names("queues"))
    for app in apps:
        app_id, owner, name = app.required("id"), app.text("user"), _name(app)
        sequence = APPLICATION_ID.fullmatch(app_id)
        containers = find_containers(app_id) if sequence and app.number("runningContainers") > 0 else None
        entry = given(
            name=name if namesakes[owner, name] == 1 else f"{name} ({app_id})",
            id=int(sequence["sequence"]) or None if sequence else None,
            owner=owner or None,
            queue=_queue(app.text("queue"), leaves, draft),
            priority=app.number("priority"),
            tags=comma_list(app.text("applicationTags")),
            requests=[
                *(_running(containers) if containers else _averaged(app, draft)),
                *_pending(app, draft),
            ],
        )
        if not entry["requests"]:
            draft.warn(f"{shown(name)} reports no containers, running or wanted, and is not carried over")
            continue
        with at(app.place):
            draft.application(entry)


def _name(app: Record) -> str:
    """Hive and Pig name a job after its query, line breaks and all."""
    name = "".join(character if character.isprintable() else " " for character in app.text("name")[:200])
    return " ".join(name.split()) or app.required("id")


def _leaves_by_name(paths: list[str]) -> dict[str, str]:
    parents = {path.rpartition(".")[0] for path in paths}
    return {path.rpartition(".")[2]: path for path in paths if path not in parents}


def _queue(name: str, leaves: dict[str, str], draft: Draft) -> str | None:
    """Before Hadoop 3.3, the Capacity Scheduler reported only the last part of the path."""
    if name and name != "default" and "." not in name and name not in leaves:
        draft.warn(f"the queue {shown(name)} is given without its parents, and is taken to be under {ROOT}")
    return leaves.get(name, name) or None


def _expression(label: str) -> str | None:
    return expression_for(label) if partition_label(label) else None


def _running(containers: list[Container]) -> Iterator[Entry]:
    alike: defaultdict[object, list[Container]] = defaultdict(list)
    for container in containers:
        alike[container.label, *sorted(container.size.items())].append(container)
    for number, group in enumerate(alike.values(), start=1):
        yield given(
            name=f"running-{number}",
            count=len(group),
            resources=group[0].size,
            label_expression=_expression(group[0].label),
            running=[
                given(node=container.node, started_at=_moment(container.started_ms)) for container in group
            ],
        )


def _moment(milliseconds: float) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if 0 < milliseconds < _LAST_MILLISECOND else None


def _averaged(app: Record, draft: Draft) -> Iterator[Entry]:
    """Equal containers, and one that also takes the remainder so that the totals stay exact."""
    if (count := int(app.number("runningContainers"))) <= 0:
        return
    draft.warn("where only an application's totals are known, its containers get equal sizes and new places")
    totals = {"memory": app.number("allocatedMB"), "cpu": max(app.number("allocatedVCores"), 0)}
    each = {kind: total // count for kind, total in totals.items()}
    last = {kind: total - each[kind] * (count - 1) for kind, total in totals.items()}
    label = given(label_expression=_expression(app.text("appNodeLabelExpression")))
    yield {"name": "main", "count": count - (last != each), "resources": each} | label
    if last != each:
        yield {"name": "remainder", "resources": last} | label


def _pending(app: Record, draft: Draft) -> Iterator[Entry]:
    """The `*` row counts every container wanted; rows for hosts and racks repeat them."""
    for number, row in enumerate(app.records("resourceRequests"), start=1):
        if (count := row.number("numContainers")) <= 0:
            continue
        if row.text("resourceName") != "*":
            draft.warn("the hosts and racks that waiting containers ask for are not carried over")
            continue
        yield given(
            name=f"waiting-{number}",
            count=count,
            resources=rest_amounts(row.record("capability"), draft.warn),
            label_expression=_expression(row.text("nodeLabelExpression")),
        )
