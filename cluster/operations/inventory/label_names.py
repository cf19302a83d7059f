"""Renaming a label, with everything that names it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db.models import Q

from cluster.models import Agent, Label, Node, Queue, Request, Reservation
from cluster.operations.change import Change
from cluster.operations.work import ledger
from cluster.queries.entries import queue_entry
from cluster.queries.inventory.label_sources import Sources, aliases, as_renamed, overlay
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.fields import one_value_per_key
from cluster.schema.kubernetes import TAINT_PREFIX
from cluster.storage import rows
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.labels import key_of, label_name
from scheduler.language.renaming import Renaming

_OF_A_REQUEST = ("label_expression", "constraint", "prefer", "tolerates")


def rename_label(change: Change, old: str, new: str) -> None:
    """Work may run afterwards wherever it could before. Where that cannot be kept, it is refused."""
    change.require("operate", "rename labels")
    labels = {label.name: label for label in Label.objects.all()}
    if old not in labels:
        raise InputError(f"there is no label {shown(old)}{nearest(old, labels)}")
    with at("name"):
        if (new := label_name(new)) == old:
            return
        if new == "*" or old.startswith(TAINT_PREFIX) or new.startswith(TAINT_PREFIX):
            raise InputError(
                f"* and names that begin with {TAINT_PREFIX} are not an operator's to give or take"
            )
        renaming = Renaming(old, new, labels)
        _refuse_to_cross_a_key(renaming, labels)
    for before, after in renaming.names.items():
        summary = f"Renamed label {before} to {after}"
        change.record("label", after, "renamed", summary, before={"name": before}, after={"name": after})
    change.touch_layout()
    old_sources = Sources(change.cluster.label_rules)
    _follow_in_rules(change, renaming)
    nodes = _follow_on_nodes(change, renaming, old_sources)
    _follow_in_queues(change, renaming)
    _follow_in_reservations(change, renaming)
    _follow_in_requests(change, renaming, reaches_pods=any(node.is_kubernetes for node in nodes))
    _rename_rows(renaming, labels)
    ledger.follow_label_names(renaming.names)


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error.cause}; change that first", subject) from None


def _refuse_to_cross_a_key(renaming: Renaming, labels: dict[str, Label]) -> None:
    """What is said of a bare key holds for each of its values."""
    keys = labels.keys() & {renaming.old_key, renaming.new_key} - {renaming.old}
    for key in sorted(keys) if renaming.changes_key else ():
        limits = Queue.objects.values_list("label_quotas", "accessible_labels")
        if labels[key].exclusive or any(
            key in (*quotas, *(accessible or ())) for quotas, accessible in limits
        ):
            raise InputError(
                f"the label {shown(key)} is exclusive or in a queue's limits, which holds for all its values, "
                "so none can be renamed into it or out of it"
            )


def _follow_in_rules(change: Change, renaming: Renaming) -> None:
    rules = []
    for rule in change.cluster.label_rules:
        with _about(f"the rule for {rule['pattern']}"):
            rules.append(rule | {"labels": one_value_per_key(renaming.labels(rule["labels"]))})
        change.record_edit("label_rule", rule["pattern"], rule, rules[-1])
    change.cluster.label_rules = rules


def _follow_on_nodes(change: Change, renaming: Renaming, old_sources: Sources) -> list[Node]:
    """Returns those that have the label, or are offered it."""
    carried, sources, touched = labels_by_node(), Sources(change.cluster.label_rules), []
    for node in Node.objects.all():
        before = carried[node.id]
        if renaming.names.keys().isdisjoint([*before, *node.reported_labels, *old_sources.from_rules(node)]):
            continue
        if node.is_kubernetes and not renaming.names.keys().isdisjoint(node.reported_labels):
            raise InputError(f"label {shown(renaming.old)} comes from Kubernetes; change it there")
        own, after = renaming.labels(old_sources.own(node, before)), renaming.labels(before)
        node.reported_labels = renaming.labels(node.reported_labels)
        node.pinned_labels = renaming.labels(node.pinned_labels)
        with _about(f"node {node.name}"):
            one_value_per_key(after)
            if others := {*overlay(sources.offered(node), own)} - {*after}:
                raise InputError(f"it would also get {shown(min(others))}, from its agent or a rule")
        change.record_edit("node", node.name, {"labels": before}, {"labels": after})
        touched.append(node)
    rows.update(touched, "reported_labels", "pinned_labels")
    return touched


def _follow_in_queues(change: Change, renaming: Renaming) -> None:
    for queue in Queue.objects.all():
        before, accessible = queue_entry(queue), queue.accessible_labels
        with _about(f"queue {queue.path}"):
            queue.label_expression = renaming.expression(queue.label_expression)
        queue.accessible_labels = accessible and list(map(renaming.label, accessible))
        queue.label_quotas = {renaming.label(label): quota for label, quota in queue.label_quotas.items()}
        if change.record_edit("queue", queue.path, before, queue_entry(queue)):
            queue.save(update_fields=["label_expression", "accessible_labels", "label_quotas"])


def _follow_in_reservations(change: Change, renaming: Renaming) -> None:
    for reservation in Reservation.objects.exclude(expression=""):
        before, is_over = reservation.expression, reservation.end <= change.now
        with suppress(InputError) if is_over else _about(f"reservation {reservation}"):
            reservation.expression = renaming.expression(before, is_claim=True)
        edit = {"expression": before}, {"expression": reservation.expression}
        if change.record_edit("reservation", reservation.name, *edit):
            reservation.save(update_fields=["expression"])


def _follow_in_requests(change: Change, renaming: Renaming, *, reaches_pods: bool) -> None:
    """Those that have ended follow where they can, since they may be run again. A pod's rules are Kubernetes' own."""
    naming = ~Q(tolerates=[])
    for key in {renaming.old_key, renaming.new_key}:
        word = key.removeprefix("rm.yarn.io/")
        naming |= (
            Q(label_expression__contains=key) | Q(constraint__icontains=word) | Q(prefer__icontains=word)
        )
    candidates = Request.objects.filter(naming).select_related("application")
    of_application = ("application__name", "application__launcher", "application__finished_at")
    current, ended = list[Request](), list[Request]()
    for request in candidates.only("name", "live", *_OF_A_REQUEST, *of_application).iterator():
        is_over = request.application.finished_at and not request.live
        is_pod = request.application.launcher == Node.Launcher.KUBERNETES
        if is_pod and (is_over or not reaches_pods):
            continue
        with suppress(InputError) if is_over else _about(f"request {request}"):
            followed = {
                "label_expression": renaming.expression(request.label_expression),
                "constraint": renaming.constraint(request.constraint),
                "prefer": renaming.constraint(request.prefer),
                "tolerates": renaming.tolerations(request.tolerates),
            }
            if any(getattr(request, key) != rule for key, rule in followed.items()):
                if is_pod:
                    raise InputError(f"it names {shown(renaming.old)}, and belongs to Kubernetes")
                rows.assign(request, followed)
                (ended if is_over else current).append(request)
    change.save(current, *_OF_A_REQUEST)
    rows.update(ended, *_OF_A_REQUEST)
    if current:
        change.events[0].summary += f", in {len(current):,} unfinished request{'s' * (len(current) > 1)} too"


def _rename_rows(renaming: Renaming, labels: dict[str, Label]) -> None:
    """An agent goes on reporting the name that it knows, which from now on stands for the new one."""
    said = {
        label for each in Agent.objects.values_list("machine", flat=True) for label in each.get("labels", ())
    }
    former = aliases()
    keys = {key_of(as_renamed(label, former)) for label in said}
    for old, new in renaming.names.items():
        reported = {label for label in said if as_renamed(label, former) == old} | keys & {old}
        labels[old].name, labels[old].reported_as = new, sorted({*labels[old].reported_as, *reported} - {new})
    rows.update([labels[old] for old in renaming.names], "name", "reported_as")
