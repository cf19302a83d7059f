"""The pages of one application, request or container."""

import json
import shlex
from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from cluster.dashboard import tables
from cluster.dashboard import widgets as w
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import Rows, Section, section
from cluster.dashboard.pages import output, submitter
from cluster.dashboard.pages.details import activity_of, violations_among
from cluster.dashboard.pages.lists import may_manage, step_name
from cluster.documents.fixes import explain, suggestions
from cluster.models import Application, Container, Request, Violation
from cluster.queries.callers.access import Access
from cluster.queries.callers.rationing import take_turn
from cluster.queries.engine.expected import expectation, forecast
from cluster.queries.wording import worded

_ARRAYS_SHOWN = 3
_REQUESTS = Request.objects.select_related("application__queue", "application__owner", "explanation")


def _containers(containers: Rows, *hidden: str, **query: Any) -> list[Section]:
    latest = containers.order_by("-id")
    preempted = latest.filter(preempted_for__isnull=False)
    return [
        section("Containers", tables.ContainerTable, latest, address("containers", **query), *hidden),
        section("Lost to preemption", tables.PreemptionTable, preempted, address("preemptions", **query)),
    ]


def _only_output(application: Application, access: Access) -> dict[str, Any]:
    """Of an application that is one command, run once, the latest attempt's."""
    requests = list(application.requests.all()[:2])
    if len(requests) != 1 or requests[0].count != 1 or not access.may_see_secrets(application):
        return {}
    latest = requests[0].containers.last()
    return {"container": latest, "logs": output.tails(latest)} if latest else {}


def application(request: Visit, pk: int) -> HttpResponse:
    shown, access = get_object_or_404(tables.ApplicationTable.source, pk=pk), Access(request.user)
    requests = address("requests", application_id=pk)
    may_write = access.has("submit") and access.may_see_secrets(shown) and not shown.launcher
    waits = shown.requests.waiting().select_related("explanation").first()
    several = shown.requests.filter(Q(count__gt=1, command__isnull=False) | Q(array__gt=""))
    context = {
        "application": shown,
        "may_manage": may_manage(shown, access),
        "may_write": may_write,
        "waits": waits,
        "expected": waits and expectation(forecast(timezone.now()), waits.id, waits.verdict),
        "arrays": submitter.by_index(request, several[:_ARRAYS_SHOWN]),
        **_only_output(shown, access),
        "facts": {
            "Id": shown.id,
            "Owner": w.anchor(address("applications", owner=shown.owner.username), shown.owner),
            "Queue": w.link(shown.queue),
            "Priority": str(shown.priority),
            "Preemption": not shown.preemptable and "It is not preempted",
            "Tags": w.joined(shown.tags),
            "Together": shown.gang and "All its requests start together",
            "Waits for": w.joined(
                w.anchor(address("application", key), f"{name} ({when})")
                for key, name, when in shown.after[:50]
            ),
            "Submitted": w.ago(shown.submitted_at),
            "No sooner than": shown.not_before and w.ago(shown.not_before),
            "Started": w.ago(shown.started_at),
            "Finished": w.ago(shown.finished_at),
        },
        "sections": [
            *submitter.pipeline(shown),
            section("Requests", tables.RequestTable, shown.requests.all(), requests),
            violations_among(Violation.objects.filter(request__application=shown), application=shown.name),
            *_containers(Container.objects.filter(request__application=shown), application_id=pk),
            activity_of(application_id=pk),
        ],
    }
    return render(request, "console/details/application.html", context)


def _counts(request: Any) -> str:
    stopping = {"stopping": request.live - request.running} if request.live > request.running else {}
    counts = {
        "running": request.running,
        **stopping,
        "waiting": request.pending,
        "finished": request.finished,
    }
    return f"{request.count:,}: " + ", ".join(f"{count:,} {word}" for word, count in counts.items())


def request_page(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(_REQUESTS, pk=pk)
    private = Access(request.user).may_see_secrets(shown.application)
    variables = "\n".join(f"{name}={value}" for name, value in sorted(shown.env.items()))
    tables.RequestTable.enrich([shown])
    victims = shown.victims.order_by("-id")
    facts = {
        "Application": w.link(shown.application),
        "Queue": w.link(shown.application.queue),
        "Each container": w.amounts(shown.resources),
        "Count": _counts(shown),
        "Array": w.code(shown.array),
        "Gang": shown.gang and "Starts whole or not at all",
        "At once": shown.max_running and f"At most {shown.max_running:,}",
        "Labels": w.code(shown.label_expression),
        "Tolerates": w.some(shown.tolerates, 50),
        "Hosts": w.some(shown.hosts, 50),
        "Racks": w.some(shown.racks, 50),
        "Locality": (shown.hosts or shown.racks) and ("preferred" if shown.relax_locality else "strict"),
        "Tags": w.joined(shown.tags),
        "Constraint": w.code(shown.constraint),
        "Prefers": w.code(shown.prefer),
        "Priority": shown.priority,
        "Time limit": shown.duration is not None and worded("duration", shown.duration),
        "Failures": shown.failures and f"{shown.failures:,}, with {shown.retries:,} retries allowed",
        "Folder": private and shown.workdir,
    }
    command = shlex.join(shown.command) if isinstance(shown.command, list) else shown.command
    texts = {"Command": command, "Script": shown.script, "Environment": variables}
    context = {
        "work": shown,
        "texts": texts if private else {},
        "arrays": submitter.by_index(request, [shown]),
        "may_edit": private
        and not (shown.application.finished_at or shown.application.launcher)
        and request.user.has_perm("cluster.submit"),
        "facts": facts,
        "sections": [
            section("Room held for it", tables.HoldTable, shown.holds.all(), "", "work"),
            violations_among(shown.violations.all(), application=shown.application.name),
            section(
                "Took room from", tables.PreemptionTable, victims, address("preemptions", taker=pk), "taker"
            ),
            *_containers(shown.containers.all(), "work", "size", request_id=pk),
            activity_of(kind="request", name=str(shown), application_id=shown.application_id),
        ],
    }
    return render(request, "console/details/request.html", context)


def funnel(request: Visit, pk: int) -> HttpResponse:
    """Apart from the request's page, since it runs the engine."""
    shown = get_object_or_404(_REQUESTS, pk=pk)
    take_turn(request)
    why = explain(shown, timezone.now())
    reasons = why["reasons"] if why else []
    total = left = sum(reason["nodes"] for reason in reasons)
    for reason in reasons:
        left -= reason["nodes"] * (reason["code"] != "available")
        reason["left"], reason["url"] = left, address("nodes", ruled_out=f"{pk}:{step_name(reason)}")
    return render(request, "console/details/funnel.html", {"work": shown, "why": why, "total": total})


def _may_apply(fix: dict[str, Any], access: Access) -> bool:
    """A fix may edit the rule of another application than the one that waits."""
    if "applications" not in fix:
        return access.has("operate")
    edited = Application.objects.get(id=fix["applications"][0]["id"])
    return access.has("submit") and access.may_see_secrets(edited) and not edited.launcher


def fixes(request: Visit, pk: int) -> HttpResponse:
    shown, access = get_object_or_404(_REQUESTS, pk=pk), Access(request.user)
    take_turn(request)
    found = [
        {
            "suggestion": each,
            "document": json.dumps(each.document),
            "allowed": _may_apply(each.document, access),
        }
        for each in suggestions(shown, timezone.now())
    ]
    return render(request, "console/details/fixes.html", {"work": shown, "fixes": found})


def container(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(tables.ContainerTable.source, pk=pk)
    access, owning = Access(request.user), shown.request.application
    is_trusted = access.may_see_secrets(owning)
    context = {
        "container": shown,
        "logs": output.tails(shown) if is_trusted else {},
        "may_manage": not shown.ended_at and may_manage(owning, access),
        "facts": {
            "Request": w.link(shown.request),
            "Application": w.link(owning),
            "Node": tables.node_of(shown),
            "Rack": shown.node and shown.node.rack,
            "Owner": owning.owner.username,
            "Size": w.amounts(shown.resources),
            "Used": w.amounts(shown.used),
            "Index": tables.index_of(shown),
            "GPU devices": shown.gpus,
            "Folder": is_trusted and shown.workdir,
            "Output file": is_trusted and shown.output,
            "Locality": shown.locality,
            "Started": w.ago(shown.started_at),
            "Due to end": w.ago(shown.ends_at),
            "Ended": w.ago(shown.ended_at),
            "Exit code": shown.exit_code is not None and str(shown.exit_code),
            "Room went to": w.link(shown.preempted_for),
            "Moving": shown.moving and "It stops once there is a legal place for it elsewhere",
            "The move lapses": shown.moving and w.ago(shown.move_lapses_at),
        },
        "sections": [
            violations_among(shown.violations.all(), application=owning.name),
            activity_of(application_id=owning.id),
        ],
    }
    return render(request, "console/details/container.html", context)
