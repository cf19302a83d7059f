"""Giving nodes labels, by hand and by rule."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from cluster.models import Label, Node
from cluster.operations.change import Change
from cluster.operations.inventory.labels import declare
from cluster.operations.lookup import nodes_named
from cluster.queries.inventory.label_sources import Sources, overlay
from cluster.queries.inventory.labels import Carrying, labels_by_node
from cluster.schema.fields import one_value_per_key
from cluster.schema.inventory import LabelRuleSpec
from cluster.storage import rows
from cluster.storage.reading import chunks
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.host_patterns import host_matcher
from scheduler.language.labels import key_of, label_name


class Labelling:
    """Collects each node's own labels, and writes them with what the rules and its agent add."""

    def __init__(self, change: Change, carried: Mapping[int, list[str]]) -> None:
        self.change, self.carried, self.sources = change, carried, Sources(change.cluster.label_rules)
        self._wanted: list[tuple[Node, list[str]]] = []
        self._repinned: list[Node] = []

    def own(self, node: Node) -> list[str]:
        return self.sources.own(node, self.carried.get(node.id, []))

    def give(self, node: Node, own: list[str]) -> list[str]:
        """Returns all that the node will carry. A new node must be saved between this and `write`."""
        offered = self.sources.offered(node)
        if node.is_kubernetes:  # its word is the last on the keys that it gives
            own = [label for label in overlay(own, node.reported_labels) if label not in node.reported_labels]
        wanted = one_value_per_key(overlay(offered, own))
        if (pinned := sorted({*own}.intersection(offered))) != node.pinned_labels:
            node.pinned_labels = pinned
            self._repinned += [node] if node.id else []
        self._wanted.append((node, wanted))
        return wanted

    def edit(self, node: Node, own: list[str]) -> list[str]:
        """As `give`, for an operator's word. If only a label's source changes, that is audited here."""
        carried = self.carried.get(node.id, [])
        if node.is_kubernetes and (taken := {*node.reported_labels} - {*overlay(node.reported_labels, own)}):
            raise InputError(f"{shown(min(taken))} comes from Kubernetes; change it there", node.name)
        before = self.sources.inherited(node, carried)
        if (wanted := self.give(node, own)) == carried:
            after = self.sources.inherited(node, carried)
            self.change.record_edit(
                "node",
                node.name,
                {"inherited_labels": before},
                {"inherited_labels": after},
                invalidates=False,
            )
        return wanted

    def write(self) -> None:
        changed = {node.id: names for node, names in self._wanted if names != self.carried.get(node.id, [])}
        labels = declare(self.change, {name for names in changed.values() for name in names})
        for ids in chunks(node for node in changed if self.carried.get(node)):
            Carrying.objects.filter(node_id__in=ids).delete()
        pairs = [(node, labels[name].id) for node, names in changed.items() for name in names]
        rows.insert(Carrying, ("node", "label"), pairs)
        rows.update(self._repinned, "pinned_labels")

    def write_and_audit(self) -> None:
        self.write()
        for node, labels in self._wanted:
            before = self.carried.get(node.id, [])
            self.change.record_edit("node", node.name, {"labels": before}, {"labels": labels})


def relabel(
    change: Change,
    names: Iterable[str],
    *,
    add: Collection[str] = (),
    remove: Collection[str] = (),
    replace: Collection[str] | None = None,
) -> None:
    """Adding `key=value` replaces the key's old value. Removing a bare key removes whatever value it has."""
    change.require("operate", "relabel nodes")
    with at("add"):
        added = one_value_per_key([*map(label_name, add)])
    with at("remove"):
        removed = {*map(label_name, remove)}
    names_declared = list(Label.objects.values_list("name", flat=True)) if removed else []
    declared = {*names_declared, *map(key_of, names_declared)}
    if unknown := min(removed - declared, default=None):
        raise InputError(f"no label {shown(unknown)} is declared{nearest(unknown, declared)}", "remove")
    base = None if replace is None else one_value_per_key([*map(label_name, replace)])
    nodes = nodes_named(names)
    carried = labels_by_node([node.id for node in nodes])
    labelling = Labelling(change, carried)

    def is_removed(label: str) -> bool:
        return not removed.isdisjoint((label, key_of(label)))

    for node in nodes:
        kept = [label for label in (labelling.own(node) if base is None else base) if not is_removed(label)]
        for label in carried[node.id] if base is None else ():
            if label not in added and key_of(label) in added and not is_removed(label):
                cause = f"the flag {shown(key_of(label))} would take the place of {shown(label)}"
                raise InputError(f"{cause}; give a value, or remove that label too", node.name)
        for label in filter(is_removed, labelling.edit(node, overlay(kept, added))):
            if label in carried[node.id] and label not in added:
                reporter = "Kubernetes" if node.is_kubernetes else "its agent"
                source = "a label rule" if label in labelling.sources.from_rules(node) else reporter
                raise InputError(
                    f"{shown(label)} comes from {source} and would return; change it there", node.name
                )
    labelling.write_and_audit()


def take_reported_labels(change: Change, node: Node, reported: list[str]) -> list[str]:
    """For operations that have checked permission. Returns all that the node then carries."""
    labelling = Labelling(change, labels_by_node([node.id]))
    own, node.reported_labels = labelling.own(node), reported
    node.save(update_fields=["reported_labels"])
    carried = labelling.give(node, own)
    labelling.write_and_audit()
    return carried


def apply_label_rules(change: Change, specs: Sequence[LabelRuleSpec]) -> None:
    """Rules are matched by pattern, and one with no labels is deleted. Nodes lose what only that rule gave."""
    change.require("operate", "change label rules")
    old_sources = Sources(change.cluster.label_rules)
    by_pattern = {rule["pattern"]: rule for rule in change.cluster.label_rules}
    edited = False
    for index, spec in enumerate(specs):
        with at(f"label_rules[{index}].pattern"):
            host_matcher(spec.pattern)
        rule = spec.model_dump() if spec.labels else None
        edited |= change.record_edit("label_rule", spec.pattern, by_pattern.get(spec.pattern), rule)
        by_pattern[spec.pattern] = rule
    if not edited:
        return
    change.cluster.label_rules = [rule for rule in by_pattern.values() if rule]
    declare(change, {label for spec in specs for label in spec.labels})
    carried = labels_by_node()
    labelling = Labelling(change, carried)
    for node in Node.objects.all():
        labelling.give(node, old_sources.own(node, carried[node.id]))
    labelling.write_and_audit()
