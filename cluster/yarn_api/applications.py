"""Reading /apps, and acting on one."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from cluster import models
from cluster.models import Application, Queue
from cluster.operations.work import applications
from cluster.queries.filters import ApplicationFilter, with_ids
from cluster.queries.inventory import occupancy
from cluster.schema.yarn_ids import APPLICATION_ID
from cluster.storage.reading import consistent_read
from cluster.yarn_api.base import (
    Json,
    YarnView,
    choices,
    cluster_id,
    largest_part,
    millis,
    whole,
    words,
)
from scheduler.language.errors import InputError, shown
from scheduler.language.resources import added

TYPE = "YARN"
_STATES = {
    "pending": "ACCEPTED",
    "running": "RUNNING",
    "completed": "FINISHED",
    "failed": "FAILED",
    "killed": "KILLED",
}
_KNOWN_STATES = ("NEW", "NEW_SAVING", "SUBMITTED", *_STATES.values())
_FINAL = dict.fromkeys(_STATES, "UNDEFINED") | {
    "completed": "SUCCEEDED",
    "failed": "FAILED",
    "killed": "KILLED",
}
_PERIODS = {"startedTime": "submitted_at", "finishedTime": "finished_at"}
_LATEST_MILLISECOND = 10**14  # clients send Long.MAX_VALUE for "no end"


def application_id(pk: int, cluster: int) -> str:
    return f"application_{cluster}_{pk:04}"


def sequence_of(text: str) -> int | None:
    """None for another cluster's id: its number means nothing here."""
    if match := APPLICATION_ID.fullmatch(text):
        return int(match["sequence"]) if int(match["cluster"]) == cluster_id() else None
    raise InputError(f"{shown(text)} is not an application id, such as application_1404203615263_0001")


def queue_meant(name: str) -> str:
    """YARN also takes a queue's last name alone, where no other has it."""
    paths = [path for path in Queue.objects.values_list("path", flat=True) if path.rpartition(".")[2] == name]
    return paths[0] if len(paths) == 1 else name


def _find(app: str) -> Application:
    pk = sequence_of(app)
    if pk and (found := Application.objects.select_related("owner", "queue").filter(id=pk).first()):
        return found
    raise NotFound(f"there is no application {app}")


def _number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name, "")
    if not re.fullmatch("[0-9]{0,19}", text):
        raise InputError(f"expected a whole number, not {shown(text)}", name)
    return int(text) if text else None


def _within(request: Request, name: str, field: str) -> Q:
    """A time that has not come counts as 0, so a period that begins at 0 includes it."""

    def moment(milliseconds: int) -> datetime:
        return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=min(milliseconds, _LATEST_MILLISECOND))

    begin, end = _number(request, f"{name}Begin") or 0, _number(request, f"{name}End")
    found = Q(**{f"{field}__gte": moment(begin)}) if begin else Q()
    if end is None:
        return found
    if begin > end:
        raise InputError(f"it must not be before {name}Begin", f"{name}End")
    return found & (Q(**{f"{field}__lte": moment(end)}) | Q(**{field: None}))


def selected(request: Request) -> list[Application]:
    states = choices(request, _KNOWN_STATES, "states", "state")
    outcomes = choices(request, dict.fromkeys(_FINAL.values()), "finalStatus")
    given = request.query_params
    named = {
        "owner": given.get("user"),
        "name": given.get("name"),
        "queue": queue_meant(given.get("queue", "")),
    }
    rows: QuerySet[Application] = ApplicationFilter(
        named, Application.objects.select_related("owner", "queue")
    ).qs
    rows = rows.filter(state__in=[s for s in _STATES if _STATES[s] in states and _FINAL[s] in outcomes])
    rows = rows.filter(*(_within(request, name, field) for name, field in _PERIODS.items()))
    if tags := {tag.lower() for tag in words(request, "applicationTags")}:
        tagged = [pk for pk, own in rows.values_list("id", "tags") if tags & {tag.lower() for tag in own}]
        rows = with_ids(rows, tagged)
    if (limit := _number(request, "limit")) == 0:
        raise InputError("it must be above 0", "limit")
    types = [each.upper() for each in words(request, "applicationTypes")]
    return list(rows[: limit and min(limit, 2**31)]) if TYPE in types or not types else []


def described(rows: list[Application]) -> list[Json]:
    requests, cluster, capacity = defaultdict(list), cluster_id(), occupancy.capacity()
    chosen = with_ids(Application.objects.all(), [row.id for row in rows])
    for request in (
        models.Request.objects.filter(application__in=chosen)
        .select_related("explanation")
        .defer("command", "env")
    ):
        requests[request.application_id].append(request)
    found, now = [], timezone.now()
    for row in rows:
        own = requests[row.id]
        used, wanted = added((each.resources, each.live) for each in own), sum(each.count for each in own)
        holding = {
            "allocatedMB": whole(used, "memory"),
            "allocatedVCores": whole(used, "cpu"),
            "runningContainers": sum(each.live for each in own),
        }
        done = sum(min(each.finished, each.count) for each in own)
        found.append(
            {
                "id": application_id(row.id, cluster),
                "clusterId": cluster,
                "user": row.owner.username,
                "name": row.name,
                "queue": row.queue.path if row.queue else "",
                "state": _STATES[row.state],
                "finalStatus": _FINAL[row.state],
                "progress": 100.0 if row.finished_at else 100 * done / (wanted or 1),
                "diagnostics": " ".join(each.summary for each in own if each.summary),
                "applicationType": TYPE,
                "applicationTags": ",".join(row.tags),
                "priority": row.priority,
                "startedTime": millis(row.submitted_at),
                "launchTime": millis(row.started_at),
                "finishedTime": millis(row.finished_at),
                "elapsedTime": max(millis(row.finished_at or now) - millis(row.submitted_at), 0),
                "clusterUsagePercentage": largest_part(used, capacity),
                "unmanagedApplication": False,
                "appNodeLabelExpression": own[0].label_expression if own else "",
                **(dict.fromkeys(holding, -1) if row.finished_at else holding),
            }
        )
    return found


class OneApplication(YarnView):
    def get(self, request: Request, app: str) -> Response:
        with consistent_read():
            return Response({"app": described([_find(app)])[0]})


class Statistics(YarnView):
    def get(self, request: Request) -> Response:
        kind, *others = words(request, "applicationTypes") or ["*"]
        if others:
            raise InputError("give at most one", "applicationTypes")
        rows = Application.objects.all() if kind.upper() in ("*", TYPE) else Application.objects.none()
        counts = {_STATES[s]: n for s, n in rows.values_list("state").annotate(Count("id")).order_by()}
        states = choices(request, _KNOWN_STATES, "states")
        items = [{"state": state, "type": kind.lower(), "count": counts.get(state, 0)} for state in states]
        return Response({"appStatInfo": {"statItem": items}})


class State(YarnView):
    def get(self, request: Request, app: str) -> Response:
        return Response({"state": _STATES[_find(app).state]})

    def put(self, request: Request, app: str) -> Response:
        row, target = _find(app), self.body.required("state")
        if target == "KILLED":
            with self.changing() as change:
                applications.kill_applications(change, [row.id])
        elif target != _STATES[row.state]:
            raise InputError("only KILLED is allowed as a target", "state")
        return self.get(request, app)


class QueueOf(YarnView):
    def get(self, request: Request, app: str) -> Response:
        return Response({"queue": str(_find(app).queue or "")})

    def put(self, request: Request, app: str) -> Response:
        row, name = _find(app), self.body.required("queue")
        with self.changing() as change:
            applications.move_applications(change, [row.id], queue_meant(name))
        return self.get(request, app)


class Priority(YarnView):
    def get(self, request: Request, app: str) -> Response:
        return Response({"priority": _find(app).priority})

    def put(self, request: Request, app: str) -> Response:
        row, text = _find(app), self.body.required("priority")
        if not re.fullmatch("-?[0-9]{1,19}", text):
            raise InputError(f"expected a whole number, not {shown(text)}", "priority")
        with self.changing() as change:
            applications.set_priority(change, [row.id], int(text))
        return self.get(request, app)
