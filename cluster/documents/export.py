"""The cluster as a document that `load` and `simulate` accept."""

from collections import defaultdict
from typing import Any

from cluster.models import Application, Cluster, Container, Label, Node, Queue, Request, Reservation
from cluster.models.work import devices_of
from cluster.queries import entries
from cluster.queries.engine.clashes import clashes
from cluster.queries.entries import Entry, without
from cluster.queries.inventory.label_sources import Sources
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.document import FORMAT_VERSION
from cluster.storage.reading import consistent_read
from scheduler.language import constraints, expressions
from scheduler.language.labels import key_of
from scheduler.life import indexes
from scheduler.life.ends import RESTARTS, finished_below

_USUAL: Entry = {
    "priority": 0,
    "tags": [],
    "idempotency_key": None,
    "not_before": None,
    "after": [],
    "gang": False,
    "preemptable": True,
    "preempts": True,
    "notify": None,
    "notify_to": [],
}


def export() -> dict[str, Any]:
    """Finished applications and history are left out. So are optional keys that have their default."""
    with consistent_read():
        cluster, labels = Cluster.get(), labels_by_node()
        applications, sources = _applications(), Sources(cluster.label_rules)
        overlapping = sorted({each.name for *pair, _ in clashes() for each in pair})
        return {
            "version": FORMAT_VERSION,
            "settings": entries.settings_entry(cluster),
            "labels": _labels(applications),
            "label_rules": cluster.label_rules,
            "nodes": [_node(node, labels[node.id], sources) for node in Node.objects.order_by("id")],
            "queues": [
                without(entries.queue_entry(queue), entries.queue_entry(Queue(weight=-1)))
                for queue in sorted(Queue.objects.all(), key=lambda queue: queue.path)
            ],
            "queue_mappings": cluster.queue_mappings,
            "reservations": _reservations(),
            **({"overlapping_reservations": overlapping} if overlapping else {}),
            "applications": applications,
        }


def _node(node: Node, labels: list[str], sources: Sources) -> Entry:
    """An agent is not exported, as it registers; nor is Kubernetes."""
    entry = entries.node_entry(node, labels) | {"inherited_labels": sources.inherited(node, labels)}
    entry = without(entry, {"drain_deadline": None, "launcher": None, "inherited_labels": []})
    return without(entry, {"launcher": node.launcher} if node.has_agent or node.is_kubernetes else {})


def _reservations() -> list[Entry]:
    """Without the nodes and queues that have been deleted since, or the export would not load."""
    nodes, queues = (
        set(Node.objects.values_list("name", flat=True)),
        set(Queue.objects.values_list("path", flat=True)),
    )
    return [
        entries.reservation_entry(each)
        | {
            "names": [name for name in each.names if name in nodes],
            "queues": [path for path in each.queues if path in queues],
        }
        for each in Reservation.objects.all()
        if not each.names or not nodes.isdisjoint(each.names)
    ]


def _labels(applications: list[Entry]) -> list[Entry]:
    """With any key that a request still names after its label was deleted, or the export would not load."""
    labels = {label.name: label for label in Label.objects.all()}
    keys = set(map(key_of, labels))
    for request in (request for application in applications for request in application["requests"]):
        expression = expressions.parse_expression(request.get("label_expression", ""))
        named = {test.key for test, _ in expressions.tests(expression)}
        for field in ("constraint", "prefer"):
            counts = constraints.counts(constraints.parse_constraint(request.get(field, "")))
            named |= {c.scope for c in counts if c.scope.lower() not in keys} - {
                constraints.NODE,
                constraints.RACK,
            }
        labels |= {key: Label(name=key) for key in named - keys}
    listed = (
        entries.label_entry(label) | {"presumed": not label.is_stated} for _, label in sorted(labels.items())
    )
    return [without(entry, {"description": "", "reported_as": [], "presumed": False}) for entry in listed]


def _progress(request: Request, live: list[Any]) -> Entry:
    """A container that is being killed is as good as finished, and so is a gang that will not restart."""
    dying = [each for each in live if each.ends_as == Container.State.KILLED]
    # A command's member that is not known to be gone must keep its gang from starting again.
    is_restarting = request.gang_fate in RESTARTS and bool(request.command)
    running = [each for each in live if each.ends_as != Container.State.KILLED]
    running = running if is_restarting or not request.gang_fate else []
    not_done = indexes.runs_of(each.index for each in (*running, *(each for each in dying if each.surplus)))
    done = indexes.without(request.taken, not_done)
    if request.gang_fate:
        done = [] if request.gang_fate in RESTARTS else indexes.lowest_free([], request.count)
    if request.command:
        finished = finished_below(request.count, done, [])
    elif (finished := min(indexes.size(done), request.count - len(running))) < indexes.size(done):
        done = indexes.runs_of(indexes.each_of(done)[:finished])
    progress = {
        "running": [
            {"id": c.id, "node": c.node__name, "index": c.index, "devices": devices_of(c.gpus)}
            | {"started_at": c.started_at.isoformat()}
            for c in running
        ],
        "finished": finished,
        "finished_indexes": [[start, stop - 1] for start, stop in done],
        "failures": request.failures,
        "given_up": request.given_up,
        "restarting": is_restarting,
        "killed": request.kills + sum(not each.surplus for each in dying),
    }
    usual = {"finished_indexes": [], "failures": 0, "killed": 0, "restarting": False}
    return without(progress, usual | {"given_up": max(request.failures - request.retries, 0)})


def _applications() -> list[Entry]:
    live = defaultdict(list)
    columns = ("request", "id", "node__name", "index", "gpus", "started_at", "ends_as", "surplus")
    for container in Container.objects.filter(ended_at=None).values_list(*columns, named=True):
        live[container.request].append(container)
    requests, defaults = defaultdict(list), entries.request_entry(Request(name="", count=-1))
    for row in Request.objects.filter(application__finished_at=None):
        entry = without(entries.request_entry(row), defaults)
        requests[row.application_id].append(entry | _progress(row, live[row.id]))
    return [
        without(entries.application_entry(application), _USUAL) | {"requests": requests[application.id]}
        for application in Application.objects.filter(finished_at=None).select_related("owner", "queue")
    ]
