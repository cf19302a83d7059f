"""Where a node's labels come from. Operators, label rules and agents each have a say, in that order."""

from collections.abc import Iterable, Mapping
from typing import Any

from cluster.models import Label, Node
from scheduler.language.host_patterns import host_matcher
from scheduler.language.labels import key_of


def overlay(*layers: Iterable[str]) -> list[str]:
    """Labels with one value per key; a later layer wins."""
    return sorted({key_of(label): label for layer in layers for label in layer}.values())


def aliases() -> dict[str, str]:
    """Labels' names, by the former ones that agents still report."""
    rows = Label.objects.exclude(reported_as=[]).values_list("name", "reported_as")
    return {alias: name for name, former in rows for alias in former}


def as_renamed(label: str, aliases: Mapping[str, str]) -> str:
    """A key that has been renamed takes along even the values that were not known then."""
    key, equals, value = label.partition("=")
    new_key = aliases.get(key, key)
    return aliases.get(label) or (label if "=" in new_key else f"{new_key}{equals}{value}")


class Sources:
    """A label that no rule or agent gives is an operator's. So is one that they give too, if it is pinned."""

    def __init__(self, label_rules: Iterable[Mapping[str, Any]]) -> None:
        self._rules = [(host_matcher(rule["pattern"]), rule["labels"]) for rule in label_rules]
        self._by_name: dict[str, list[str]] = {}

    def from_rules(self, node: Node) -> list[str]:
        if node.name not in self._by_name:
            matching = (labels for matches, labels in self._rules if matches(node.name))
            self._by_name[node.name] = overlay(*matching)
        return self._by_name[node.name]

    def offered(self, node: Node) -> list[str]:
        """What the node would carry if no operator had labelled it."""
        layers = (node.reported_labels, self.from_rules(node))
        return overlay(*(reversed(layers) if node.is_kubernetes else layers))

    def inherited(self, node: Node, carried: Iterable[str]) -> list[str]:
        return sorted({*carried}.intersection(self.offered(node)).difference(node.pinned_labels))

    def own(self, node: Node, carried: list[str]) -> list[str]:
        return sorted({*carried}.difference(self.inherited(node, carried)))
