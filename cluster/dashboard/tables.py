"""The columns of each kind of row, on its list, on other rows' pages and in CSV."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from django.db.models import Count, Min, Q, Sum
from django.utils import timezone
from django.utils.html import format_html

from cluster.dashboard import widgets as w
from cluster.dashboard.guard import address
from cluster.dashboard.listing import Cell, Table
from cluster.models import Application, Cluster, Container, Event, Hold, Label, Node, Request, Violation
from cluster.queries.engine.expected import expectation, forecast
from cluster.queries.entries import (
    SECRET_KEYS,
    Entry,
    application_entry,
    attributes,
    label_entry,
    node_entry,
    request_entry,
)
from cluster.queries.inventory.label_sources import Sources
from cluster.queries.inventory.labels import labels_by_node
from cluster.queries.inventory.occupancy import in_order, room_by_label
from cluster.queries.work import progress
from cluster.storage.reading import having
from scheduler.language.resources import numbers


def _use_of(kind: str, header: str) -> Cell:
    return Cell(header, lambda n: w.meter(kind, n.used.get(kind, 0), n.capacity.get(kind, 0)), css="bar")


class NodeTable(Table):
    source = Node.objects.all()
    name = Cell("Node", w.link, "name", "key")
    rack = Cell(
        "Rack", lambda node: w.anchor(address("nodes", rack=node.rack), node.rack), "rack", "quiet unbroken"
    )
    state = Cell(
        "State",
        lambda node: w.joined(map(w.badge, [node.state, *["faulty"] * bool(node.fault)]), " "),
        "state",
    )
    load = Cell("Load", lambda node: w.percent(node.load), "load", "number")
    cpu, memory, gpu = _use_of("cpu", "CPU"), _use_of("memory", "Memory"), _use_of("gpu", "GPU")
    labels = Cell("Labels", lambda node: w.chips(node.label_names, 4), css="labels")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        labels = labels_by_node([node.id for node in records])
        rules = cache(lambda: Sources(Cluster.get().label_rules))  # only an export asks for them
        for node in records:
            node.label_names, node.sources = labels[node.id], rules

    @staticmethod
    def exported(record: Any) -> Entry:
        inherited = record.sources().inherited(record, record.label_names)
        use = {"used": numbers(record.used), "load": record.load}
        return node_entry(record, record.label_names) | use | {"inherited_labels": inherited}


def _free_of(kind: str, header: str) -> Cell:
    def draw(label: Any) -> str:
        if not (total := label.room.capacity.get(kind)):
            return w.NOTHING
        free = w.amount(label.room.free[kind], kind)
        return format_html('{} <span class="faint">of {}</span>', free, w.amount(total, kind))

    return Cell(header, draw, css="number")


def _label_name(label: Label) -> str:
    return w.joined([w.link(label), *[w.badge("exclusive")] * label.exclusive], " ")


def _other_room(label: Any) -> str:
    others = [kind for kind in in_order(label.room.free) if kind not in ("cpu", "memory", "gpu")]
    return w.amounts({kind: label.room.free[kind] for kind in others})


class LabelTable(Table):
    source = Label.objects.all()
    name = Cell("Label", _label_name, "name", "key")
    size = Cell(
        "Nodes",
        lambda label: w.anchor(address("nodes", label=label.name), f"{len(label.room.nodes):,}"),
        "size",
        "number",
    )
    cpu, memory, gpu = (
        _free_of("cpu", "Free CPU"),
        _free_of("memory", "Free memory"),
        _free_of("gpu", "Free GPU"),
    )
    other = Cell("Other free", _other_room, css="number")
    carriers = Cell("Carried by", lambda label: w.some(label.room.nodes, 3), css="quiet")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        rooms = room_by_label(label.name for label in records)
        for label in records:
            label.room = rooms[label.name]

    @staticmethod
    def exported(record: Any) -> Entry:
        room = record.room
        return label_entry(record) | {
            "capacity": numbers(room.capacity),
            "free": numbers(room.free),
            "nodes": sorted(room.nodes),
        }


def _running(row: Any) -> str:
    stopping = row.live - row.running
    note = format_html("<small>{} stopping</small>", f"{stopping:,}") if stopping > 0 else ""
    return w.joined([w.count(row.running), note], "")


class ApplicationTable(Table):
    source = Application.objects.select_related("owner", "queue")
    name = Cell("Application", w.link, "name", "key")
    state = Cell("State", lambda app: w.badge(app.state), "state")
    queue = Cell("Queue", lambda app: w.link(app.queue), "queue__path", "quiet")
    owner = Cell("Owner", lambda app: app.owner.username, "owner__username", "tight")
    priority = Cell("Priority", lambda app: app.priority, "priority", "number")
    live = Cell("Running", _running, css="number")
    pending = Cell("Waiting", lambda app: w.count(app.pending), css="number")
    submitted = Cell("Submitted", lambda app: w.ago(app.submitted_at), "id", "number")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        ids, counters = [each.id for each in records], ("count", "live", "pending", "finished", "given_up")
        columns = {name: Sum(name) for name in counters} | {
            "first_waiting": Min("id", filter=Q(pending__gt=0))
        }
        sums = Request.objects.values_list("application").annotate(
            **{f"its_{k}": v for k, v in columns.items()}
        )
        totals = {pk: rest for pk, *rest in having(sums.order_by(), "application", ids)}
        stopping = progress.stopping("request__application", ids)
        for each in records:
            each.sums = dict(zip(columns, totals.get(each.id, [0] * len(columns)), strict=True))
            each.live, each.pending = each.sums["live"], each.sums["pending"]
            each.running = each.live - stopping.get(each.id, 0)

    @staticmethod
    def exported(record: Any) -> Entry:
        return application_entry(record) | attributes(
            record, "state", "live", "pending", "submitted_at", "finished_at"
        )


def _why(request: Request) -> str:
    if not request.pending:
        return w.NOTHING
    return w.joined([w.badge(request.verdict), request.summary], " ")


def _queue_and_size(request: Request) -> str:
    return format_html("{}<small>{}</small>", w.link(request.application.queue), w.amounts(request.resources))


class RequestTable(Table):
    source = Request.objects.select_related("application__queue", "explanation")
    name = Cell("Request", w.link, "application__name name", "key")
    state = Cell("State", lambda request: w.badge(request.state))
    queue = Cell("Queue, size of each", _queue_and_size, "application__queue__path", "quiet tight")
    live = Cell("Running", _running, "live", "number")
    pending = Cell("Waiting", lambda request: w.count(request.pending), "pending", "number")
    since = Cell("For", lambda request: w.age(request.waiting_since), "waiting_since", "number")
    why = Cell("Why", _why, "explanation__verdict explanation__cause", "prose")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        stopping = progress.stopping("request", (request.id for request in records))
        for request in records:
            request.running = request.live - stopping.get(request.id, 0)
            request.state = progress.state_of(request, request.running)

    @staticmethod
    def exported(record: Any) -> Entry:
        public = {key: value for key, value in request_entry(record).items() if key not in SECRET_KEYS}
        where = {"id": record.id, "application": record.application.name, "queue": record.application.queue}
        return (
            where
            | public
            | attributes(
                record, "live", "pending", "finished", "waiting_since", "verdict", "summary", "state"
            )
        )


class PendingTable(RequestTable):
    expected = Cell("Expected start", lambda request: w.expected(request.expected()), css="number")

    class Meta:
        sequence = ("name", "why", "...")  # so that a phone shows it
        exclude = ("state",)

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        RequestTable.enrich(records)
        expected = expectations()
        for request in records:
            request.expected = partial(expected, request)


def expectations() -> Callable[[Request], Entry]:
    """One forecast for all of a table's rows, made only if one of them asks. An export does not."""
    found = cache(lambda: forecast(timezone.now()))
    return lambda request: expectation(found(), request.id, request.verdict)


def node_of(container: Container) -> str:
    return w.link(container.node) if container.node else container.removed_node


def _place_of(container: Container) -> str:
    return format_html(
        "{}<small>{}</small>", node_of(container), container.node.rack if container.node else ""
    )


def index_of(container: Container) -> str:
    """Empty for a request's only copy."""
    is_one_of_several = container.request.count > 1 or container.request.array
    return str(container.shown_index) if container.index is not None and is_one_of_several else ""


class ContainerTable(Table):
    source = Container.objects.select_related(
        "node", "request__application__owner", "request__application__queue", "preempted_for__application"
    )
    id = Cell("Container", lambda container: w.link(container, f"#{container.id}"), "id", "key")
    state = Cell(
        "State", lambda c: w.joined([w.badge(c.state), *[w.badge("moving")] * c.moving], " "), "state"
    )
    # tables2 keeps the name `request` for itself.
    work = Cell("Request", lambda container: w.link(container.request), "request_id", "tight")
    index = Cell("Index", index_of, "index", "number")
    owner = Cell("Owner", lambda c: c.request.application.owner.username, css="tight")
    node = Cell("Node, rack", _place_of, "node__name", "tight")
    size = Cell("Size", lambda container: w.amounts(container.resources))
    started = Cell("Started", lambda container: w.ago(container.started_at), "started_at", "number")
    ended = Cell("Ended", lambda container: w.ago(container.ended_at), "ended_at", "number")
    exit_code = Cell(
        "Exit", lambda c: w.NOTHING if c.exit_code is None else c.exit_code, "exit_code", "number"
    )

    @staticmethod
    def exported(record: Any) -> Entry:
        names = {"application": record.request.application.name, "request": record.request.name}
        place = {"node": record.node_name, "resources": numbers(record.resources)}
        rest = "state", "gpus", "locality", "started_at", "ended_at", "exit_code", "reason", "preempted_for"
        more = {
            "index": record.shown_index,
            "owner": record.request.application.owner.username,
            "rack": record.node and record.node.rack,
        }
        return {"id": record.id} | names | place | attributes(record, *rest) | more


class PreemptionTable(ContainerTable):
    taker = Cell(
        "Room went to", lambda container: w.link(container.preempted_for), "preempted_for_id", "tight"
    )
    reason = Cell("Why", lambda container: container.reason, css="prose")

    class Meta:
        sequence = ("id", "state", "work", "index", "node", "taker", "reason", "ended")
        exclude = ("size", "started", "owner", "exit_code")


class HoldTable(Table):
    source = Hold.objects.select_related("node", "request__application")
    node = Cell("Node", lambda hold: w.link(hold.node) if hold.node else "Under a max", css="key")
    work = Cell("For", lambda hold: w.link(hold.request), css="key")
    kind = Cell("Kind", lambda hold: w.badge("claimed" if hold.claim else "held"))
    copies = Cell("Containers", lambda hold: hold.copies, css="number")
    size = Cell("Each needs", lambda hold: w.amounts(hold.request.resources))
    amounts = Cell("Kept free so far", lambda hold: w.amounts(hold.amounts))


def _move_button(violation: Violation) -> str:
    if violation.container is None:
        return w.anchor(address("containers", node=violation.node.name, live="true"), "Choose what to move")
    if violation.request and violation.request.application.launcher:
        return "With kubectl"
    if violation.container.moving:
        return w.badge("moving")
    url = address("move_containers", selected=violation.container.id)
    return format_html('<a class="button small" data-action href="{}">Move</a>', url)


class ViolationTable(Table):
    source = Violation.objects.select_related("node", "container", "request__application", "cause")
    code = Cell("Rule", lambda violation: w.badge(violation.code), "code")
    work = Cell("Request", lambda violation: w.link(violation.request), "request_id", "key")
    container = Cell("Container", lambda v: w.link(v.container, f"#{v.container_id}"), "container_id")
    node = Cell("Node", lambda violation: w.link(violation.node), "node__name", "tight")
    summary = Cell("What is wrong", lambda violation: violation.summary, css="prose")
    since = Cell("Since", lambda violation: w.ago(violation.since), "since", "number")
    cause = Cell("Caused by", lambda v: w.link(v.cause, v.cause and v.cause.summary[:200]), css="prose quiet")
    move = Cell("Mend", _move_button)

    @staticmethod
    def exported(record: Any) -> Entry:
        return attributes(record, "code", "node", "request", "container_id", "summary", "since", "cause")


def subject_of(event: Event) -> str:
    if event.kind in ("node", "label", "queue"):
        return w.named(event.kind, event.name)
    if event.application_id:
        return w.anchor(address("application", event.application_id), event.name)
    return event.name


def _effects(event: Any) -> str:
    url = address("activity", cause_id=event.id)
    return (
        w.anchor(url, f"{event.effects:,} event{'s' * (event.effects != 1)}") if event.effects else w.NOTHING
    )


class EventTable(Table):
    source = Event.objects.defer("before", "after")
    at = Cell("When", lambda event: w.ago(event.at), "id", "tight")
    actor = Cell(
        "Who", lambda e: w.anchor(address("activity", actor=e.actor), e.actor), "actor", "quiet tight"
    )
    action = Cell("Did", lambda event: w.badge(event.action), "action")
    subject = Cell("To", subject_of, "kind name", "tight")
    summary = Cell("What", lambda event: w.link(event, event.summary[:400]), css="prose quiet")
    effects = Cell("Led to", _effects, css="number")

    @staticmethod
    def enrich(records: Sequence[Any]) -> None:
        counts = Event.objects.values_list("cause_id").annotate(Count("id")).order_by()
        effects = dict(having(counts, "cause_id", (event.id for event in records)))
        for event in records:
            event.effects = effects.get(event.id, 0)

    @staticmethod
    def exported(record: Any) -> Entry:
        return attributes(record, "id", "at", "actor", "kind", "name", "action", "summary", "cause_id")
