"""Declaring and deleting labels."""

from collections.abc import Iterable, Sequence
from typing import Any

from cluster.models import Label, Queue, Reservation
from cluster.operations.change import Change
from cluster.queries.entries import label_entry
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.inventory import LabelSpec
from cluster.schema.kubernetes import TAINT_PREFIX
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.language.errors import InputError, nearest, shown
from scheduler.language.expressions import OneOf, parse_expression, tests
from scheduler.language.labels import key_of


def apply_labels(change: Change, specs: Sequence[LabelSpec]) -> None:
    change.require("operate", "change labels")
    _write(change, specs)


def declare(change: Change, names: Iterable[str]) -> dict[str, Label]:
    """The labels with these names, created as needed. For use by operations that have checked permission."""
    return _write(change, [LabelSpec(name=name) for name in sorted(set(names))])


def _write(change: Change, specs: Sequence[LabelSpec]) -> dict[str, Label]:
    labels = {
        label.name: label for label in having(Label.objects.all(), "name", (spec.name for spec in specs))
    }
    created: list[Label] = []
    updated: list[Label] = []
    for spec in specs:
        label = labels.setdefault(spec.name, Label())
        before = label_entry(label) if label.pk else None
        rows.assign(label, spec.given("presumed"))
        if before and before["exclusive"] and not label.exclusive and label.name.startswith(TAINT_PREFIX):
            raise InputError(f"{shown(label.name)} is a taint, which is always exclusive")
        is_newly_stated = "exclusive" in spec.model_fields_set and not (spec.presumed or label.is_stated)
        label.is_stated |= is_newly_stated
        if change.record_edit("label", label.name, before, label_entry(label)) or is_newly_stated:
            (updated if label.pk else created).append(label)
    Label.objects.bulk_create(created, batch_size=300)
    rows.update(updated, "exclusive", "description", "reported_as", "is_stated")
    return labels


def delete_label(change: Change, name: str) -> None:
    """Its nodes lose it. Refused while a queue, a reservation or a label rule depends on it."""
    change.require("operate", "delete labels")
    names = list(Label.objects.values_list("name", flat=True))
    if name not in names:
        raise InputError(f"there is no label {shown(name)}{nearest(name, names)}")
    if users := used_by(name, change.cluster.label_rules):
        raise InputError(f"label {shown(name)} is in use by {', '.join(users)}; change that first")
    label = Label.objects.get(name=name)
    nodes = list(label.nodes.all())
    if any(node.is_kubernetes and name in node.reported_labels for node in nodes):
        raise InputError(f"label {shown(name)} comes from Kubernetes; change it there")
    carried = labels_by_node([node.id for node in nodes])
    change.record_edit("label", name, label_entry(label), None)
    for node in nodes:
        kept = [each for each in carried[node.id] if each != name]
        change.record_edit("node", node.name, {"labels": carried[node.id]}, {"labels": kept})
        node.reported_labels = [each for each in node.reported_labels if each != name]
        node.pinned_labels = [each for each in node.pinned_labels if each != name]
    rows.update(nodes, "reported_labels", "pinned_labels")
    label.delete()


def used_by(name: str, label_rules: list[dict[str, Any]]) -> list[str]:
    """The queues, reservations and rules that name the label, or would be left with an undeclared key without it."""
    key, _, value = name.partition("=")
    siblings = [other for other in Label.objects.values_list("name", flat=True) if key_of(other) == key]

    def needs(queue: Queue) -> bool:
        on_key = [test for test, _ in tests(parse_expression(queue.label_expression)) if test.key == key]
        in_expression = any(
            siblings == [name] or not value or (isinstance(test, OneOf) and value in test.values)
            for test in on_key
        )
        return in_expression or name in queue.label_quotas or name in (queue.accessible_labels or ())

    users = [f"queue {queue.path}" for queue in Queue.objects.all() if needs(queue)]
    naming = (
        each
        for each in Reservation.objects.all()
        if any(t.key == key for t, _ in tests(parse_expression(each.expression)))
    )
    users += [f"reservation {each}" for each in naming if siblings == [name]]
    return users + [f"the rule for {rule['pattern']}" for rule in label_rules if name in rule["labels"]]
