"""The Capacity Scheduler's mapping rules, in text and in JSON, as `queue_mappings`."""

from collections import defaultdict

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.limits import check_mapped_parents
from cluster.formats.syntax.json_values import parse_json
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.amounts import Warn
from cluster.formats.yarn.schedulers.queues import ROOT
from cluster.schema.queues import DEFAULT_QUEUE, SPECIFIED
from scheduler.language.errors import InputError, at, shown

_TARGETS = {
    "user": "%user",
    "primaryGroup": "%primary_group",
    "secondaryGroup": "%secondary_group",
    "primaryGroupUser": "%primary_group.%user",
    "secondaryGroupUser": "%secondary_group.%user",
}
_FALLBACKS = ("skip", "placeDefault", "reject")
Whom = dict[str, str]
"""The `user` and `group` of a rule. Empty for everybody."""


class CapacityRules:
    """A queue may be named by its last part alone, and is created only where its parent allows."""

    def __init__(self, draft: Draft, creating: dict[str, int], override: bool) -> None:
        self.draft, self.override = draft, override
        self.paths: defaultdict[str, list[str]] = defaultdict(list)
        for path in draft.names("queues"):
            self.paths[path.rpartition(".")[2]].append(path)
        parents = {path.rpartition(".")[0] for path in draft.names("queues")}
        self.leaves = set(draft.names("queues")) - parents - creating.keys()
        # A declared parent does not inherit the right to create.
        inside = (path for path in sorted(parents) if path.rpartition(".")[0] in creating)
        self.creating = dict.fromkeys(inside, 0) | creating
        self.defaults: list[tuple[Whom, str]] = [({}, DEFAULT_QUEUE)]
        self.listed = 0

    def read_text(self, text: str) -> None:
        for rule in filter(None, map(str.strip, text.split(","))):
            match [part.strip() for part in rule.split(":")]:
                case ["u" | "g" as kind, name, queue] if name and queue:
                    whom = {} if name == "%user" else _whom("user" if kind == "u" else "group", name)
                    self._place(whom, queue, create=True, fallback="placeDefault")
                case _:
                    raise InputError(f"{shown(rule)} is not a mapping: write u:USER:QUEUE or g:GROUP:QUEUE")

    def read_json(self, text: str) -> bool:
        for _, value in parse_json(text):
            rules = Record(value)
            for rule in rules.records("rules"):
                self._read_json_rule(rule)
            self.draft.leave_out("fields of mapping rules", rules.unread())
        return True

    def stand_in_for_file(self, _: str, warn: Warn) -> None:
        warn("that file is not read, so what its rules would place is refused; put them in mapping-rule-json")
        self._add({}, None)

    def finish(self, managed: list[str]) -> None:
        """What no rule catches goes to the queue that it names, or else to the one called `default`.

        The children of a `managed` parent are the exception: only a rule leads there.
        """
        for parent in managed:
            self._add({}, None, named_under=parent)
        if self.creating.keys() - managed:
            self._add({}, SPECIFIED, create=True, override=True)
        if DEFAULT_QUEUE not in self.leaves:
            if len(self.paths["default"]) == 1:
                self._add({}, self.paths["default"][0], override=False)
            if len(self.paths["default"]) != 1 or self.paths["default"][0] not in self.leaves:
                self._add({}, None, override=False)
        self.draft.replace_queue_mappings()

    def _read_json_rule(self, rule: Record) -> None:
        kind, name, policy = rule.required("type"), rule.required("matches"), rule.required("policy")
        fallback, create = rule.text("fallbackResult") or "skip", rule.flag("create") is not False
        if fallback not in _FALLBACKS:
            raise InputError(f"{shown(fallback)} is not one of {', '.join(_FALLBACKS)}", rule.place)
        if kind not in ("user", "group", "application"):
            raise InputError(f"{shown(kind)} is not user, group or application", rule.place)
        if kind == "application" and name == "*":
            kind = "user"
        if policy in _TARGETS:
            target = ".".join(filter(None, [rule.text("parentQueue"), _TARGETS[policy]]))
        else:
            target = rule.required("customPlacement") if policy == "custom" else f"%{policy}"
        if kind == "application" or "%application" in target:
            self.draft.warn(f"the mapping rule {shown(policy)} for {kind} {shown(name)} is not carried over")
            return
        whom = _whom(kind, name)
        value = rule.required("value") if policy == "setDefaultQueue" else ""
        with at(rule.place):
            if policy == "reject":
                self._add(whom, None)
            elif policy == "setDefaultQueue":
                self.defaults.append((whom, value))
            elif policy == "defaultQueue" or target == "%default":
                self._to_default(whom, fallback)
            elif policy in (*_TARGETS, "custom", "specified"):
                self._place(whom, target, create=create, fallback=fallback)
            else:
                raise InputError(f"{shown(policy)} is not a mapping policy")

    def _place(self, whom: Whom, queue: str, *, create: bool, fallback: str) -> None:
        first = queue.partition(".")[0]
        if first == "%specified":
            path = f"{ROOT}.{queue}"
            self._add(whom, path, create=create)
        elif "%" in first:
            path = f"{ROOT}.{queue}"
            self._add(whom, path, create=create and "." in queue, by_last_name=True)
        else:
            self._add(whom, path := self._whole_path(queue), create=create and "." in queue)
        if path in self.leaves:
            return
        if fallback == "reject":
            self._add(whom, None)
        elif fallback == "placeDefault":
            self._to_default(whom, "reject")

    def _to_default(self, whom: Whom, fallback: str) -> None:
        """The latest setDefaultQueue that matched the user decides, so each one that may have gives a rule."""
        for others, queue in reversed(self.defaults):
            clashes = [kind for kind in whom if others.get(kind, whom[kind]) != whom[kind]]
            if "user" in clashes:
                continue
            if clashes:
                groups = f"{shown(whom['group'])} and {shown(others['group'])}"
                self.draft.warn(f"a default queue for members of both {groups} is not carried over")
                continue
            self._place(
                whom | others, queue, create=False, fallback="skip" if fallback == "skip" else "reject"
            )
            if others.items() <= whom.items():
                return

    def _whole_path(self, queue: str) -> str:
        first, dot, rest = queue.partition(".")
        if len(found := [ROOT] if first == ROOT else self.paths[first]) > 1:
            raise InputError(f"{shown(first)} may be {found[0]} or {found[1]}; give the whole path")
        if not found:
            self.draft.warn(f"a mapping rule names the queue {shown(first)}, which the file does not declare")
        return f"{found[0]}{dot}{rest}" if found else f"{ROOT}.{queue}"

    def _add(self, whom: Whom, queue: str | None, *, create: bool = False, **keys: object) -> None:
        rule: Entry = {"queue": queue, "override": self.override, **whom, **keys}
        if queue and queue not in self.leaves:
            rule |= given(leaves_only=True, create_under=(create and self._parents_for(queue)) or None)
        self.draft.queue_mapping(rule | {"create": "create_under" in rule})

    def _parents_for(self, queue: str) -> dict[str, int]:
        """Those that can be above it, whatever its placeholders become."""
        fixed = queue.partition("%")[0]
        found = {
            path: levels
            for path, levels in self.creating.items()
            if fixed.startswith(f"{path}.") or ("%" in queue and path.startswith(fixed))
        }
        self.listed += len(found)
        check_mapped_parents(self.listed)
        return found


def _whom(kind: str, name: str) -> Whom:
    return {} if (kind, name) == ("user", "*") else {kind: name}
