"""fair-scheduler.xml, with MapR's <label> and <labelPolicy>."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.syntax.records import to_flag, to_number
from cluster.formats.syntax.xml_elements import Element
from cluster.formats.yarn.amounts import PERCENT, Amount, Vector, Warn, as_quota, fair_vector
from cluster.formats.yarn.schedulers import queues
from cluster.formats.yarn.schedulers.fair_rules import FairRules
from cluster.formats.yarn.schedulers.queues import ROOT
from scheduler.language.errors import InputError, at, shown
from scheduler.language.resources import EVERY_TYPE

T = TypeVar("T")
_QUEUE_TAGS = ("queue", "pool")
_OLD_TAGS = {
    "schedulingMode": "schedulingPolicy",
    "defaultQueueSchedulingMode": "defaultQueueSchedulingPolicy",
}


class _Settings:
    """The elements inside a queue, a user or the file, each taken at most once."""

    def __init__(self, elements: Iterable[Element], draft: Draft) -> None:
        self.draft = draft
        self.elements: dict[str, Element] = {}
        for element in elements:
            tag = _OLD_TAGS.get(element.tag, element.tag)
            if tag in self.elements:
                draft.warn(
                    f"not carried over, as line {element.line} gives it again", self.elements[tag].place
                )
            self.elements[tag] = element

    def take(self, tag: str, read: Callable[[str, Warn], T]) -> T | None:
        if not (element := self.elements.pop(tag, None)):
            return None
        with at(element.place):
            return read(element.text, lambda cause: self.draft.warn(cause, element.place))

    def plain(self, tag: str, read: Callable[[str], T]) -> T | None:
        return self.take(tag, lambda text, _: read(text))

    def leave_out_the_rest(self) -> None:
        for element in self.elements.values():
            self.draft.warn("not carried over", element.place)


def read(allocations: Element, draft: Draft) -> None:
    special = (*_QUEUE_TAGS, "user", "queuePlacementPolicy")
    top = _Settings((child for child in allocations.children if child.tag not in special), draft)
    defaults = given(
        max=top.take("queueMaxResourcesDefault", partial(_most, draft=draft)),
        max_running_applications=top.plain("queueMaxAppsDefault", queues.application_limit),
        policy=top.plain("defaultQueueSchedulingPolicy", partial(_policy, draft=draft)),
    )
    if defaults.get("policy") == "fifo":
        draft.warn("Hadoop refuses fifo as the default policy; here it applies to leaves that name no other")
    declared: dict[str, list[Element]] = {ROOT: []}
    _collect(allocations, "", declared, draft)
    parents = {path.rpartition(".")[0] for path in declared}
    entries: dict[str, Entry] = {}
    for path, elements in declared.items():
        is_leaf = path != ROOT and path not in parents
        entries[path] = _queue(elements, defaults if path != ROOT else {}, is_leaf, draft) if elements else {}
    entries[ROOT] |= given(
        max_running_applications_per_user=top.plain("userMaxAppsDefault", queues.application_limit),
        max_running_applications_by_user=_user_limits(allocations, draft) or None,
    )
    queues.settle_access(entries, draft)
    draft.hints.is_scheduler_file = True
    for path, entry in entries.items():
        blank = queues.unset(*queues.COMMON_KEYS, *(queues.ROOT_KEYS if path == ROOT else ()))
        with at(declared[path][0].place if declared[path] else ""):
            draft.queue({"path": path} | blank | entry)
    childless = [path for path in declared if path not in parents and any(map(_is_parent, declared[path]))]
    limits = given(
        max=queues.as_max(defaults.get("max", {})) or None,
        max_running_applications=defaults.get("max_running_applications"),
    )
    policies = [child for child in allocations.children if child.tag == "queuePlacementPolicy"]
    for policy in policies[:-1]:
        draft.warn(f"not carried over, as line {policies[-1].line} gives it again", policy.place)
    FairRules(draft, childless, limits).read(policies[-1] if policies else None)
    top.leave_out_the_rest()


def _is_parent(queue: Element) -> bool:
    return queue.attributes.get("type") == "parent"


def _collect(parent: Element, parent_path: str, declared: dict[str, list[Element]], draft: Draft) -> None:
    _note_loose_text(parent, draft)
    for element in parent.children:
        if element.tag in _QUEUE_TAGS:
            name = element.attributes.get("name", "").strip()
            with at(element.place):
                is_root = not parent_path and name.lower() == ROOT
                path = ROOT if is_root else queues.child_path(parent_path or ROOT, name)
            if declared.setdefault(path, []):
                draft.warn(f"{path} is declared again; the two are merged", element.place)
            declared[path].append(element)
            draft.leave_out("attributes", sorted(element.attributes.keys() - {"name", "type"}), element.place)
            _collect(element, path, declared, draft)


def _note_loose_text(element: Element, draft: Draft) -> None:
    if text := element.text.strip():
        draft.warn(f"loose text is passed over: {shown(text)}", element.place)


def _queue(elements: list[Element], defaults: Entry, is_leaf: bool, draft: Draft) -> Entry:
    def warn(cause: str) -> None:
        draft.warn(cause, elements[0].place)

    children = (child for element in elements for child in element.children if child.tag not in _QUEUE_TAGS)
    settings = _Settings(children, draft)
    policy = settings.plain("schedulingPolicy", partial(_policy, draft=draft))
    if policy == "fifo" and not is_leaf:
        warn("fifo is for leaves only, and is not carried over")
    if is_leaf and any(map(_is_parent, elements)):
        warn(queues.NO_CHILDREN)
    most: Vector = settings.take("maxResources", partial(_most, draft=draft)) or defaults.get("max", {})
    has_limit = "maxRunningApps" in settings.elements
    limit = settings.plain("maxRunningApps", queues.application_limit)
    weight = settings.plain("weight", to_number)
    entry = queues.bounds(settings.take("minResources", fair_vector) or {}, most, warn) | given(
        weight=1 if weight is None else weight,
        policy=(policy or defaults.get("policy", "drf")) if is_leaf else "drf",
        max_running_applications=limit if has_limit else defaults.get("max_running_applications"),
        max_container=as_quota(settings.take("maxContainerAllocation", fair_vector) or {}) or None,
        preemptable=settings.plain("allowPreemptionFrom", to_flag),
        submit_acl=settings.take("aclSubmitApps", queues.access_list),
        admin_acl=settings.take("aclAdministerApps", queues.access_list),
        label_expression=settings.plain("label", queues.mapr_expression),
        label_policy=settings.take("labelPolicy", queues.mapr_policy),
    )
    settings.leave_out_the_rest()
    return entry


def _most(text: str, warn: Warn, draft: Draft) -> Vector:
    if EVERY_TYPE in (vector := fair_vector(text, warn)) or "=" in text:
        return vector
    draft.warn("as in YARN, a max like '1024 mb, 2 vcores' allows no GPUs; 'memory-mb=1024, vcores=2' does")
    return vector | {EVERY_TYPE: Amount(0, PERCENT)}


def _policy(text: str, draft: Draft) -> str:
    policy = text.strip().lower()
    if policy == "fair":
        draft.warn(queues.FAIR_IS_DRF)
    elif "." in policy:
        draft.warn(f"the policy class {shown(text.strip())} becomes 'drf'")
    elif policy not in ("drf", "fifo"):
        raise InputError(f"{shown(text.strip())} is not a policy: write fair, drf or fifo")
    return "fifo" if policy == "fifo" else "drf"


def _user_limits(allocations: Element, draft: Draft) -> Entry:
    limits = {}
    for user in allocations.children:
        if user.tag == "user":
            _note_loose_text(user, draft)
            settings = _Settings(user.children, draft)
            limits[user.attributes.get("name", "")] = settings.plain(
                "maxRunningApps", queues.application_limit
            )
            settings.leave_out_the_rest()
    return {name: limit for name, limit in limits.items() if limit is not None}
