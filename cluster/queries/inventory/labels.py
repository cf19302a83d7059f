"""The maps between labels and nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from cluster.models import Label, Node
from cluster.storage.reading import Joined, consistent_read, having, raw_rows
from scheduler.language import expressions
from scheduler.language.labels import LabelIndex, key_of
from scheduler.language.nodesets import members

Carrying = Node.labels.through


def carriers(labels: Iterable[str] | None = None) -> dict[str, list[int]]:
    """Node ids by label, in label order, for the labels that some node carries."""
    rows = Carrying.objects.values_list("label_id").annotate(nodes=Joined("node_id")).order_by()
    known = Label.objects.values_list("id", "name")
    with consistent_read():
        names = dict(known if labels is None else having(known, "name", labels))
        joined = dict(raw_rows(rows) if labels is None else having(rows, "label_id", names))
    return {
        name: list(map(int, joined[label].split(",")))
        for label, name in sorted(names.items(), key=lambda item: item[1])
        if label in joined
    }


def labels_by_node(nodes: Collection[int] | None = None) -> defaultdict[int, list[str]]:
    """Sorted label names by node id."""
    found = defaultdict(list)
    if nodes is None or len(nodes) > 500:
        for label, carrying in carriers().items():
            for node in carrying:
                found[node].append(label)
    else:
        for node, label in sorted(
            having(Carrying.objects.values_list("node_id", "label__name"), "node_id", nodes)
        ):
            found[node].append(label)
    return found


def declared_keys() -> set[str]:
    return set(map(key_of, Label.objects.values_list("name", flat=True)))


def label_map(labels: Collection[str] | None = None) -> dict[str, list[str]]:
    """Node names by label. A bare key in `labels` selects each of its values too."""
    with consistent_read():
        every = Label.objects.values_list("name", flat=True)
        chosen = [name for name in every if labels is None or name in labels or key_of(name) in labels]
        carrying, names = carriers(chosen), dict(Node.objects.values_list("id", "name"))
    return {label: sorted(names[node] for node in carrying.get(label, ())) for label in sorted(chosen)}


def node_map() -> dict[str, list[str]]:
    with consistent_read():
        labels = labels_by_node()
        return {name: labels[node] for node, name in Node.objects.values_list("id", "name")}


def checked_expression(text: str) -> expressions.Expression | None:
    """Raises InputError, with the column, if it is malformed or names an undeclared key."""
    expression = expressions.parse_expression(text)
    expressions.check_declared(expression, declared_keys() if expression else ())
    return expression


def nodes_matching(text: str) -> list[int]:
    """The ids of the nodes that an expression selects. Reads only the labels that it names."""
    with consistent_read():
        expression = checked_expression(text)
        keys = {test.key for test, _ in expressions.tests(expression)}
        nodes = list(Node.objects.order_by("id").values_list("id", flat=True))
        carrying = carriers(
            name for name in Label.objects.values_list("name", flat=True) if key_of(name) in keys
        )
    labels: dict[int, list[str]] = {node: [] for node in nodes}
    for label, ids in carrying.items():
        for node in ids:
            labels[node].append(label)
    return [nodes[index] for index in members(LabelIndex(list(labels.values())).matching(expression))]
