"""The pages of one node, label or event."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from cluster.dashboard import tables
from cluster.dashboard import widgets as w
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import Rows, Section, section
from cluster.models import Agent, Cluster, Event, Label, Node, Queue, Violation
from cluster.operations.inventory.labels import used_by
from cluster.queries.engine.current_use import node_use
from cluster.queries.inventory import occupancy
from cluster.queries.inventory.label_history import about_label
from cluster.queries.inventory.labels import labels_by_node
from cluster.queries.wording import clock, worded
from scheduler.language.expressions import expression_for
from scheduler.language.resources import UNIT

_LONGEST_VALUE = 20_000

_WITHOUT_AGENT = {
    "": "None: it takes no commands",
    "external": "An outside program",
    "agent": "Its agent",
    "kubernetes": "Kubernetes",
}


def activity_of(**query: Any) -> Section:
    events = Event.objects.filter(**query).order_by("-id")
    return section("Activity", tables.EventTable, events, address("activity", **query), "subject")


def violations_among(violations: Rows, **query: Any) -> Section:
    return section("Violations", tables.ViolationTable, violations, address("violations", **query), "move")


def named(request: Visit, kind: str) -> HttpResponse:
    """Leads from a name to its page, or to its history if it is gone."""
    lookups: dict[str, tuple[Any, str]] = {
        "node": (Node, "name"),
        "label": (Label, "name"),
        "queue": (Queue, "path"),
    }
    if kind not in lookups:
        raise Http404
    (model, field), name = lookups[kind], request.GET.get("name", "")
    row = model.objects.filter(**{field: name}).first()
    return redirect(address(kind, row.pk) if row else address("activity", kind=kind, name=name))


def _served(node: Node) -> str:
    if node.accounts is None:
        return "Everyone, under one account"
    return w.some(node.accounts.split(), 20) or "No account"


def node(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(Node, pk=pk)
    live, running = (
        shown.containers.filter(ended_at=None),
        address("containers", node=shown.name, live="true"),
    )
    used = node_use([shown])[pk]
    heard = Agent.objects.filter(node=shown).values_list("seen_at", flat=True).first()
    context = {
        "node": shown,
        "in_doubt": shown.state == Node.State.LOST and live.exists(),
        "meters": {
            kind: w.meter(kind, used.get(kind, 0), shown.capacity.get(kind, 0))
            for kind in occupancy.in_order([*shown.capacity, *used])
        },
        "devices": [taken / UNIT for taken in occupancy.device_use(shown)],
        "facts": {
            "Rack": w.anchor(address("nodes", rack=shown.rack), shown.rack),
            "Labels": w.chips(labels_by_node([pk])[pk]),
            "Launcher": w.age(heard, "Its agent, heard from {} ago")
            if heard
            else _WITHOUT_AGENT[shown.launcher],
            "Runs the work of": shown.has_agent and _served(shown),
            "Drain deadline": w.ago(shown.drain_deadline),
        },
        "sections": [
            violations_among(shown.violations.all(), node=shown.name),
            section("Held room", tables.HoldTable, shown.holds.all(), "", "node"),
            section(
                "Running here",
                tables.ContainerTable,
                live.order_by("-id"),
                running,
                "node",
                "ended",
                "exit_code",
            ),
            activity_of(kind="node", name=shown.name),
        ],
    }
    return render(request, "console/details/node.html", context)


def label(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(Label, pk=pk)
    room = occupancy.room_by_label([shown.name])[shown.name]
    history = about_label(Event.objects.order_by("-id"), shown.name)
    context = {
        "label": shown,
        "expression": expression_for(shown.name),
        "meters": {
            kind: w.meter(kind, total - room.free[kind], total) for kind, total in room.capacity.items()
        },
        "facts": {
            "Description": shown.description,
            "Exclusive": "Yes: its nodes take only work that names it" if shown.exclusive else "No",
            "Agents report it as": w.some(shown.reported_as, 20),
            "Free room": w.amounts(room.free),
            "Used by": w.some(used_by(shown.name, Cluster.get().label_rules), 20),
            "Queues": w.anchor(address("queues", label=shown.name), "Who uses its nodes"),
        },
        "sections": [
            section("Nodes", tables.NodeTable, shown.nodes.all(), address("nodes", label=shown.name)),
            section("Activity", tables.EventTable, history, address("activity", label=shown.name), "subject"),
        ],
    }
    return render(request, "console/details/label.html", context)


def event(request: Visit, pk: int) -> HttpResponse:
    shown = get_object_or_404(Event, pk=pk)
    together = Event.objects.filter(at=shown.at, actor=shown.actor, cause_id=shown.cause_id)
    # A round is put down to the first event of the edit that woke it.
    first = together.filter(id__lte=pk).values_list("id", flat=True)[0]
    cause = Event.objects.filter(id=shown.cause_id or 0).first()
    context = {
        "event": shown,
        "differences": [
            [
                key,
                *(
                    worded(key, side[key])[:_LONGEST_VALUE] if key in side else ""
                    for side in (shown.before, shown.after)
                ),
            ]
            for key in shown.before | shown.after
        ],
        "facts": {
            "When": w.joined([clock(shown.at), w.ago(shown.at)]),
            "Who": w.anchor(address("activity", actor=shown.actor), shown.actor),
            shown.kind.replace("_", " ").capitalize(): tables.subject_of(shown),
            "Followed from": w.link(cause),
        },
        "sections": [
            section(
                "What it led to",
                tables.EventTable,
                Event.objects.filter(cause_id__in=(first, pk)),
                address("activity", cause_id=first),
            ),
            violations_among(Violation.objects.filter(cause=shown)),
            section("At the same time", tables.EventTable, together.exclude(id=pk), ""),
        ],
    }
    return render(request, "console/details/event.html", context)
