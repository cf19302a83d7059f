"""The node and job files of YARN's Scheduler Load Simulator."""

import re

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.limits import MAX_COPIED_REQUESTS
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.label_declarations import DECLARATION
from cluster.formats.yarn.schedulers.queues import comma_list
from scheduler.language.errors import InputError, at, shown
from scheduler.language.expressions import expression_for

_DEFAULT_NODE = {"memory-mb": 10240, "vcores": 10}
_DEFAULT_CONTAINER = {"memory-mb": 1024, "vcores": 1}
_DEFAULT_PRIORITY = 20
_NOT_A_RESOURCE = re.compile(r"host|priority|type|.*\.(ms|type|id|delay)")


def read_nodes(racks: list[Record], draft: Draft) -> None:
    for rack in racks:
        rack_name = "/" + rack.required("rack").lstrip("/")
        for node in rack.records("nodes"):
            if not (name := node.text("node")):
                draft.warn("has no name, and is not carried over", node.place)
                continue
            if any(kind not in node for kind in _DEFAULT_NODE):
                draft.warn("nodes that give no size get the simulator's default of 10240 MB and 10 vcores")
            stated = {kind: node.number(kind) for kind in node if kind not in ("node", "labels")}
            declarations = comma_list(node.text("labels"))
            with at(node.place):
                labels = [_declare(text, draft) for text in declarations]
                draft.node(
                    {"name": name, "rack": rack_name, "resources": _DEFAULT_NODE | stated, "labels": labels}
                )


def _declare(text: str, draft: Draft) -> str:
    """In this spelling a label is exclusive unless it says otherwise."""
    if not (match := DECLARATION.fullmatch(text)):
        raise InputError(f"{shown(text)} is not a label: write NAME or NAME(exclusive=false)")
    draft.label(match[1], exclusive=match[2] != "false")
    return match[1]


def read_jobs(jobs: list[Record], draft: Draft) -> None:
    copied = 0
    for position, job in enumerate(jobs, start=1):
        if "job.tasks" not in job:
            continue
        label = job.text("job.label.expression")
        requests = [
            _request(task, number) | given(label_expression=expression_for(label) if label else None)
            for number, task in enumerate(job.records("job.tasks"), start=1)
        ]
        name, count = job.text("job.id") or f"job_{position}", max(int(job.number("job.count", 1)), 1)
        entry = given(queue=job.text("job.queue.name") or None, owner=job.text("job.user") or None)
        with at(job.place):
            if (copied := copied + (count - 1) * max(len(requests), 1)) > MAX_COPIED_REQUESTS:
                raise InputError(f"job.count makes more than the limit of {MAX_COPIED_REQUESTS:,} requests")
            for copy in range(1, count + 1):
                draft.application(
                    entry | {"name": f"{name}-{copy}" if count > 1 else name, "requests": requests}
                )


def _request(task: Record, number: int) -> Entry:
    named = {key.removeprefix("container."): key for key in task if key.startswith("container.")}
    stated = {kind: task.number(key) for kind, key in named.items() if not _NOT_A_RESOURCE.fullmatch(kind)}
    milliseconds = task.number("container.duration.ms") or task.number("duration.ms")
    if not milliseconds and "container.end.ms" in task:
        milliseconds = task.number("container.end.ms") - task.number("container.start.ms")
    rack, _, host = task.text("container.host").rpartition("/")
    return given(
        name=f"{task.text('container.type') or 'map'}-{number}",
        count=task.number("count", 1),
        resources=_DEFAULT_CONTAINER | stated,
        hosts=[host] if host else None,
        racks=[rack] if rack else None,
        priority=-task.number("container.priority", _DEFAULT_PRIORITY),  # YARN serves low numbers first
        allocation_id=max(task.number("container.allocation.id"), 0),
        duration=milliseconds / 1000 or None,
    )
