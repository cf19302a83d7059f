"""The cluster document that a reader is building, and what it had to leave out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cluster.formats.limits import MAX_NAMES_IN_WARNING, MAX_WARNINGS
from cluster.schema.base import Spec, parse
from cluster.schema.document import Scenario
from cluster.schema.inventory import LabelRuleSpec, LabelSpec, NodeSpec
from cluster.schema.queues import MAX_MAPPINGS, QueueMappingSpec, QueueSpec
from cluster.schema.work import ApplicationSpec
from scheduler.language.errors import InputError, shown
from scheduler.language.expressions import OneOf, parse_expression, tests

Entry = dict[str, Any]


@dataclass
class Hints:
    """What a file shows, or fails to show, that bears on the other files of its load."""

    unlisted: list[str] = field(default_factory=list)
    """Queues whose access lists the source does not show."""
    lacks_default: bool = False
    """It shows a whole tree with no default queue, and not the mapping rules."""
    is_scheduler_file: bool = False
    has_implied_rules: bool = False
    """A Fair Scheduler file with no placement policy."""
    fair_settings: dict[str, bool] = field(default_factory=dict)
    """Those of yarn-site.xml that shape such rules."""
    is_history: bool = False
    """Jobs that have already run, for `simulate` only."""
    has_stand_in_nodes: bool = False
    """Its nodes count only where no other file gives any."""
    default_queue: str | None = None
    """With `lacks_default`: the queue of work that names none, where the cluster has no rules of its own."""


@dataclass(frozen=True)
class Reading:
    source: str
    kind: str
    document: Scenario
    warnings: list[str]
    partitions: list[str] = field(default_factory=list)
    """Labels that are exclusive unless the cluster knows otherwise."""
    hints: Hints = field(default_factory=Hints)


class Draft:
    """Entries are checked as they are added, so that a refusal can name the line they came from."""

    def __init__(self) -> None:
        self.whole_sections: Entry = {}
        self._entries: defaultdict[str, dict[str, Spec]] = defaultdict(dict)
        self._labels: dict[str, Entry] = {}
        self.partitions: set[str] = set()
        self.hints = Hints()
        self._warnings: dict[str, None] = {}

    def warn(self, cause: str, *place: str) -> None:
        self._warnings[": ".join([*place, cause])] = None

    def leave_out(self, what: str, names: Iterable[str], *place: str) -> None:
        """One warning for all the `names` that have no counterpart here."""
        if listed := _capped([name[:200] for name in dict.fromkeys(names)], MAX_NAMES_IN_WARNING):
            self.warn(f"{what} not carried over: {', '.join(listed)}", *place)

    def label(self, name: str, **details: object) -> None:
        entry = {"name": name, **details}
        self._labels.setdefault(parse(LabelSpec, entry).name, {}).update(entry)

    def partition(self, name: str) -> None:
        """A YARN label, from a source that does not say whether it is exclusive."""
        self.label(name)
        self.partitions.add(parse(LabelSpec, {"name": name}).name)

    def node(self, entry: Entry) -> None:
        node = parse(NodeSpec, entry)
        self._add("nodes", node.name, node)

    def label_rule(self, entry: Entry) -> None:
        rule = parse(LabelRuleSpec, entry)
        self._add("label_rules", rule.pattern, rule)

    def queue(self, entry: Entry) -> None:
        queue = parse(QueueSpec, entry)
        self._declare(queue.label_expression)
        self._add("queues", queue.path, queue)

    def queue_mapping(self, entry: Entry) -> None:
        if (position := len(self._entries["queue_mappings"])) >= MAX_MAPPINGS:
            raise InputError(f"makes more than the limit of {MAX_MAPPINGS:,} mapping rules")
        self._add("queue_mappings", str(position), parse(QueueMappingSpec, entry))

    def application(self, entry: Entry) -> None:
        """Its queue and labels are declared too, so that it loads before or without the other files."""
        application = parse(ApplicationSpec, entry)
        if application.queue and not self.has("queues", application.queue):
            self.queue({"path": application.queue})
        for request in application.requests:
            self._declare(request.label_expression)
        self._add("applications", "/".join(filter(None, [application.owner, application.name])), application)

    def replace_queue_mappings(self) -> None:
        """The file's rules are all the rules, even if it has none."""
        if not self._entries["queue_mappings"]:
            self.whole_sections["queue_mappings"] = []

    def partitions_of_unknown_exclusivity(self) -> list[str]:
        return sorted(name for name in self.partitions if "exclusive" not in self._labels[name])

    def has(self, section: str, name: str) -> bool:
        return name in self._entries[section]

    def names(self, section: str) -> list[str]:
        return list(self._entries[section])

    def finish(self, source: str, kind: str) -> Reading:
        sections: Entry = {name: list(entries.values()) for name, entries in self._entries.items() if entries}
        if self._labels:
            sections["labels"] = list(self._labels.values())
        warnings = _capped(list(self._warnings), MAX_WARNINGS)
        document = parse(Scenario, sections | self.whole_sections)
        return Reading(source, kind, document, warnings, self.partitions_of_unknown_exclusivity(), self.hints)

    def _add(self, section: str, name: str, spec: Spec) -> None:
        if self._entries[section].setdefault(name, spec) is not spec:
            raise InputError(f"{shown(name)} is listed twice")

    def _declare(self, expression: str) -> None:
        for test, _ in tests(parse_expression(expression)):
            names = (
                [f"{test.key}={value}".removesuffix("=") for value in test.values]
                if isinstance(test, OneOf)
                else [test.key]
            )
            for name in names:
                if name not in self._labels:
                    self.label(name)


def _capped(items: list[str], limit: int) -> list[str]:
    return items if len(items) <= limit else [*items[:limit], f"and {len(items) - limit:,} more"]


def given(**values: object) -> Entry:
    """An entry without the keys that the file is silent on, so that loading leaves those alone."""
    return {key: value for key, value in values.items() if value is not None}
