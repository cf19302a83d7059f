"""The list pages."""

from typing import Any, ClassVar

import django_filters as filters
from django.utils import timezone

from cluster.dashboard import tables
from cluster.dashboard.listing import Listing, Rows, Table, section
from cluster.documents.fixes import explain
from cluster.models import Application, Container, Node, Request
from cluster.operations.change import SCHEDULER
from cluster.queries import filters as shared
from cluster.queries.agents import presence
from cluster.queries.callers.access import Access
from cluster.queries.work import backlog, progress

CAUSES_SHOWN = 12


class _NodeFilter(shared.NodeFilter):
    ruled_out = filters.CharFilter(method="in_funnel", label="In a request's funnel")
    agent = filters.ChoiceFilter(method="silent", choices=[("silent", "silent")], label="Agent")
    faulty = filters.ChoiceFilter(method="with_fault", choices=[("true", "")], label="Faulty")

    def with_fault(self, rows: Rows, name: str, value: str) -> Rows:
        return rows.exclude(fault="")

    def silent(self, rows: Rows, name: str, value: str) -> Rows:
        return rows.filter(agent__in=presence.silent(timezone.now()))

    def in_funnel(self, rows: Rows, name: str, step: str) -> Rows:
        """`step` is "REQUEST:CODE:SUBJECT". Nothing matches once the request no longer waits."""
        pk, _, reason = step.partition(":")
        request = Request.objects.filter(id=shared.whole_number(pk) or 0).first()
        why = request and explain(request, timezone.now())
        steps = (each for each in (why["reasons"] if why else ()) if step_name(each) == reason)
        names = {node for each in steps for node in each["names"]}
        return shared.with_ids(
            rows, [pk for pk, node in Node.objects.values_list("id", "name") if node in names]
        )


def step_name(reason: dict[str, Any]) -> str:
    return f"{reason['code']}:{reason['subject']}".strip()


class Nodes(Listing):
    title, noun, template_name = "Nodes", "node", "console/lists/nodes.html"
    table_class, filter_class, sort, selectable_with = tables.NodeTable, _NodeFilter, "name", "operate"
    offered = {"q": "Name or rack", "expression": "ssd && !model", "pattern": "gpu-*", "state": ""}

    @classmethod
    def runs_engine(cls, query: Any) -> bool:
        return bool(query.get("ruled_out"))


class Applications(Listing):
    title, noun, template_name = "Applications", "application", "console/lists/applications.html"
    table_class, filter_class, sort = tables.ApplicationTable, shared.ApplicationFilter, "-submitted"
    selectable_with = "submit"
    offered = {"q": "Name", "queue": "root.team", "owner": "User name", "state": "", "unfinished": ""}

    def can_act_on(self, record: Any, access: Access) -> bool:
        return may_manage(record, access)


def may_manage(application: Application, access: Access) -> bool:
    return not (application.finished_at or application.launcher) and access.may_manage(application)


class _RequestFilter(shared.RequestFilter):
    unconsidered = filters.ChoiceFilter(
        method="unsurveyed", choices=[("true", "")], label="Not yet considered"
    )

    def unsurveyed(self, rows: Rows, name: str, value: str) -> Rows:
        return rows.filter(pending__gt=0).exclude(explanation__verdict__gt="")


class Requests(Listing):
    title, noun, template_name = "Requests", "request", "console/list.html"
    table_class, filter_class, sort = tables.RequestTable, _RequestFilter, "name"
    offered = {"q": "Application or request", "queue": "root.team", "verdict": "", "waiting": ""}


class Pending(Requests):
    title, template_name, sort = "Pending", "console/lists/pending.html", "since"
    table_class = tables.PendingTable
    offered = {"q": "Application or request", "queue": "root.team", "verdict": ""}

    @classmethod
    def rows(cls) -> Rows:
        return Request.objects.waiting()

    def extras(self, rows: Rows) -> dict[str, Any]:
        empty = progress.asking_for_nothing()
        idle = section(
            "Pending, but asking for no containers", tables.ApplicationTable, empty, "", "live", "pending"
        )
        return causes_context(rows, CAUSES_SHOWN) | {"idle": idle}


def causes_context(requests: Rows, most: int) -> dict[str, Any]:
    causes = backlog.causes(requests)
    return {"causes": causes[:most], "other_causes": len(causes[most:])}


class _ContainerFilter(shared.ContainerFilter):
    taker = filters.ModelChoiceFilter(
        "preempted_for", queryset=Request.objects.all(), label="Taken by request"
    )


class Containers(Listing):
    title, noun, template_name = "Containers", "container", "console/lists/containers.html"
    table_class: ClassVar[type[Table]] = tables.ContainerTable
    filter_class, sort = _ContainerFilter, "-id"
    selectable_with: ClassVar[str | None] = "submit"
    offered = {"q": "Application or node", "queue": "root.team", "state": "", "live": ""}

    def can_act_on(self, record: Any, access: Access) -> bool:
        return not record.ended_at and may_manage(record.request.application, access)


class Preemptions(Containers):
    title, noun, template_name = "Preemptions", "preemption", "console/lists/preemptions.html"
    table_class, sort, selectable_with = tables.PreemptionTable, "-ended", None
    offered = {"q": "Victim or node", "queue": "The victim's"}

    @classmethod
    def rows(cls) -> Rows:
        return Container.objects.filter(preempted_for__isnull=False)


class Violations(Listing):
    title, noun, template_name = "Violations", "violation", "console/lists/violations.html"
    table_class, filter_class, sort = tables.ViolationTable, shared.ViolationFilter, "-since"
    selectable_with = "operate"
    offered = {"q": "Any words", "code": "", "node": "Name"}
    columns_needing = {"move": "operate"}

    def can_act_on(self, record: Any, access: Access) -> bool:
        return record.container is not None and not record.request.application.launcher


class _EventFilter(shared.EventFilter):
    by = filters.ChoiceFilter(
        method="done_by", choices=[("people", "People"), ("scheduler", "The scheduler")], label="By"
    )

    action = filters.CharFilter(method="done", label="Action")

    def done(self, rows: Rows, name: str, action: str) -> Rows:
        """The page shows a space where the stored word has an underscore."""
        return rows.filter(action=action.replace(" ", "_"))

    def done_by(self, rows: Rows, name: str, who: str) -> Rows:
        return rows.exclude(actor=SCHEDULER) if who == "people" else rows.filter(actor=SCHEDULER)


class Activity(Listing):
    title, noun, template_name = "Activity", "event", "console/list.html"
    table_class, filter_class, sort = tables.EventTable, _EventFilter, "-at"
    offered = {
        "q": "Any words",
        "actor": "User name",
        "kind": "node, queue, …",
        "action": "updated, …",
        "by": "",
    }
