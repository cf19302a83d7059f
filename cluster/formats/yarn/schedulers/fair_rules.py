"""The Fair Scheduler's <queuePlacementPolicy>, as `queue_mappings`."""

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.limits import check_mapped_parents
from cluster.formats.syntax.records import to_flag
from cluster.formats.syntax.xml_elements import Element
from cluster.formats.yarn.properties import Properties
from cluster.formats.yarn.schedulers.queues import ROOT
from cluster.schema.fields import queue_path
from cluster.schema.queues import SPECIFIED
from scheduler.language.errors import InputError, at, shown
from scheduler.language.limits import MAX_QUEUE_DEPTH

_PARTS = {
    "specified": "%specified",
    "user": "%user",
    "nestedUserQueue": "%user",
    "primaryGroup": "%primary_group",
    "secondaryGroupExistingQueue": "%any_group",  # despite its name, it starts with the primary group
}
_NO_POLICY = (
    "with no <queuePlacementPolicy>, as in YARN, a named queue is created on first use, "
    "and an application that names none goes to root.USER, unless a yarn-site.xml in the same load says otherwise"
)
SITE_PREFIX = "yarn.scheduler.fair."


class FairRules:
    """Every rule sees every application: a queue's name counts only where `specified` stands."""

    def __init__(self, draft: Draft, childless: list[str], limits: Entry) -> None:
        """`childless` are declared as parents, but have no children. `limits` are those of a new queue."""
        self.draft, self.childless, self.limits = draft, childless, limits
        with_children = [path.rpartition(".")[0] for path in draft.names("queues") if path != ROOT]
        self.parents = sorted({ROOT, *with_children, *childless})
        self.listed = 0

    def read(self, policy: Element | None) -> None:
        if policy is None:
            self.draft.warn(_NO_POLICY)
            self.draft.hints.has_implied_rules = True
            self._add(SPECIFIED, self._anywhere())
            self._add(f"{ROOT}.%user", {ROOT: 1})
            return
        for rule in policy.children:
            with at(rule.place):
                self._read_rule(rule)
        if not policy.children or policy.children[-1].attributes.get("name") != "reject":
            self._add(None, {})

    def _read_rule(self, rule: Element) -> None:
        if rule.attributes.get("name") == "reject":
            self._add(None, {})
        elif not (path := _target(rule)):
            # Passing over it could send to a later, more generous queue whom it would have caught.
            name = shown(rule.attributes.get("name", ""))
            self.draft.warn(f"the rule {name} is not carried over; what reaches it is refused", rule.place)
            self._add(None, {})
        else:
            self._add(path, self._creates_under(rule, path) if _creates(rule) else {})

    def _creates_under(self, rule: Element, path: str) -> dict[str, int]:
        if not rule.children:
            if "%" in path:
                return self._anywhere() if path == SPECIFIED else {ROOT: 1}
            return {} if self.draft.has("queues", path) else self._anywhere()
        parent = path.rpartition(".")[0]
        if parent == SPECIFIED:
            return self._anywhere() if _creates(rule.children[-1]) else dict.fromkeys(self.parents, 1)
        if "%" not in parent:
            if parent in self.parents:
                return {parent: 1}
            return self._anywhere() if _creates(rule.children[-1]) else {}
        declared = {each: 1 for each in self.parents if each.count(".") == 1}
        return declared | {ROOT: 2} if _creates(rule.children[-1]) else declared

    def _anywhere(self) -> dict[str, int]:
        return dict.fromkeys([ROOT, *self.childless], MAX_QUEUE_DEPTH)

    def _add(self, queue: str | None, under: dict[str, int]) -> None:
        self.listed += len(under)
        check_mapped_parents(self.listed)
        creation = given(create_under=under, new_queue=self.limits or None) if under else {}
        self.draft.queue_mapping({"queue": queue, "create": bool(under), "override": True} | creation)


def read_site_settings(properties: Properties) -> None:
    draft = properties.draft
    for name in ("allow-undeclared-pools", "user-as-default-queue"):
        if (value := properties.plain(SITE_PREFIX + name, to_flag)) is not None:
            draft.hints.fair_settings[name] = value
            draft.warn(
                f"{name} counts only for a fair-scheduler.xml with no placement policy, in the same load"
            )


def _creates(rule: Element) -> bool:
    may = to_flag(rule.attributes.get("create", "true"))
    return may and rule.attributes.get("name") != "secondaryGroupExistingQueue"


def _target(rule: Element) -> str | None:
    """A rule inside another chooses the parent of the outer one's queue."""
    name = rule.attributes.get("name", "")
    if name == "default":
        return queue_path(rule.attributes.get("queue") or "default")
    if name not in _PARTS:
        return None
    if not rule.children:
        if name == "nestedUserQueue":
            raise InputError("nestedUserQueue needs a rule inside it")
        return f"{ROOT}.{_PARTS[name]}"
    if rule.children[-1].children:
        raise InputError("a rule inside another cannot have one inside it")
    parent = _target(rule.children[-1])
    return parent and f"{parent}.{_PARTS[name]}"
