"""The Capacity Scheduler's properties: a capacity becomes a weight and a min."""

from collections import defaultdict
from functools import partial

from cluster.formats.draft import Entry, given
from cluster.formats.limits import MAX_NAMES_IN_WARNING
from cluster.formats.syntax.records import to_flag, to_number
from cluster.formats.yarn.amounts import PERCENT, WEIGHT, WHOLE, Vector, Warn, as_quota, capacity_vector
from cluster.formats.yarn.properties import Properties
from cluster.formats.yarn.schedulers import queues
from cluster.formats.yarn.schedulers.capacity_rules import CapacityRules
from cluster.formats.yarn.schedulers.capacity_shares import (
    EVERYTHING,
    NO_GUARANTEE,
    Share,
    Siblings,
    percentage,
    user_ceiling,
)
from cluster.formats.yarn.schedulers.queues import ROOT, comma_list
from scheduler.language.errors import InputError, at, shown
from scheduler.language.expressions import expression_for
from scheduler.language.limits import MAX_QUEUE_DEPTH
from scheduler.language.resources import EVERY_TYPE

PREFIX = "yarn.scheduler.capacity."
LABELS = "accessible-node-labels"
_DEPTH = "auto-queue-creation-v2.maximum-queue-depth"
DEFAULT_PARTITION = ""
Shares = dict[str, Share]
"""By partition."""


_KEYS = (*queues.COMMON_KEYS, "state", "accessible_labels", "label_quotas", "user_max")


def read(properties: Properties) -> None:
    """A file says everything: what it leaves out has its default."""
    reader = _Reader(properties)
    reader.read(queues.unset(*_KEYS), queues.unset(*queues.ROOT_KEYS))
    reader.read_mappings()


def read_reported(properties: Properties) -> None:
    """A ResourceManager reports only some settings, and the others stay as they are."""
    _Reader(properties).read(queues.unset("label_quotas"), {})


class _Reader:
    def __init__(self, properties: Properties) -> None:
        self.properties, self.draft = properties, properties.draft
        self.entries: dict[str, Entry] = {}
        self.creating: dict[str, int] = {}
        """How many levels of queues may be created below each parent."""
        self.managed: list[str] = []
        self.labels: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """The labels that each queue has a capacity for."""
        for name in properties:
            path, _, rest = name.removeprefix(PREFIX).partition(f".{LABELS}.")
            label, _, setting = rest.partition(".")
            if label and setting in ("capacity", "maximum-capacity"):
                self.labels[path][label] = None
        self.default_depth = properties.plain(PREFIX + _DEPTH, _depth) or 2
        self.default_limit = properties.plain(f"{PREFIX}max-parallel-apps", queues.application_limit)

    def read(self, blank: Entry, blank_root: Entry) -> None:
        for label, share in self.configured(ROOT).items():
            if share.least not in ({}, WHOLE) or share.most != WHOLE:
                where = f" for the label {shown(label)}" if label else ""
                self.draft.warn(f"its capacity{where} is not carried over, as root has everything", ROOT)
        self.visit(ROOT, {})
        if len(self.entries) == 1:
            raise InputError(f"{PREFIX}root.queues is missing, so there are no queues; is it a fragment?")
        self.read_cluster_limits(self.entries[ROOT])
        queues.settle_access(self.entries, self.draft)
        for path, entry in self.entries.items():
            with at(path):
                self.draft.queue({"path": path} | blank | (blank_root if path == ROOT else {}) | entry)
        self.properties.take(f"{PREFIX}resource-calculator", _note_calculator)
        if labels := self.draft.partitions_of_unknown_exclusivity():
            cause = "taken as exclusive unless known to be shared, which YARN's get-node-labels answer tells"
            self.draft.warn(f"{cause}: {', '.join(labels[:MAX_NAMES_IN_WARNING])}")

    def configured(self, path: str) -> Shares:
        """Its capacities as written."""
        keys = {DEFAULT_PARTITION: path} | {label: f"{path}.{LABELS}.{label}" for label in self.labels[path]}
        for label in self.labels[path]:
            with at(path):
                self.draft.partition(label)
        return {
            partition: Share(
                self.properties.take(f"{PREFIX}{key}.capacity", _capacity) or {},
                self.properties.take(f"{PREFIX}{key}.maximum-capacity", _maximum) or WHOLE,
            )
            for partition, key in keys.items()
        }

    def visit(self, path: str, shares: Shares, weight: float | None = None) -> None:
        def child_paths(names: str) -> list[str]:
            return [queues.child_path(path, name) for name in comma_list(names)]

        children = self.properties.plain(f"{PREFIX}{path}.queues", child_paths) or []
        self.entries[path] = given(weight=weight) | self.settings(path, is_leaf=not children)
        if shares:
            self.entries[path] |= self.quotas(path, shares, is_leaf=not children)
        configured = {child: self.configured(child) for child in children}
        siblings = self.siblings(path, list(configured.values()))
        inherited = EVERYTHING if path == ROOT else NO_GUARANTEE
        for child, own in configured.items():
            theirs = {
                name: siblings[name].share(share, shares.get(name, inherited)) for name, share in own.items()
            }
            self.visit(child, theirs, siblings[DEFAULT_PARTITION].weight(own[DEFAULT_PARTITION].least))

    def siblings(self, parent: str, children: list[Shares]) -> dict[str, Siblings]:
        capacities: defaultdict[str, list[Vector]] = defaultdict(list)
        for shares in children:
            for partition, share in shares.items():
                capacities[partition].append(share.least)
        found = {partition: Siblings(vectors) for partition, vectors in capacities.items()}
        for partition, siblings in found.items():
            where = f" for the label {shown(partition)}" if partition else ""
            total = siblings.total(EVERY_TYPE, PERCENT)
            if siblings.units == {PERCENT} and total and abs(total - 100) > 0.05:
                self.draft.warn(f"its children's capacities{where} add up to {total:g}, not 100", parent)
            elif "" in siblings.units and len(siblings.units) > 1:
                cause = f"its children's relative capacities{where} are not reduced by the absolute ones"
                self.draft.warn(cause, parent)
        return found

    def quotas(self, path: str, shares: Shares, *, is_leaf: bool) -> Entry:
        def warn(cause: str) -> None:
            self.draft.warn(cause, path)

        # A max and a user's cap hold on all nodes here, so they must leave room for every guarantee.
        default = shares[DEFAULT_PARTITION]
        least, most = default
        if (ceiling := percentage(most)) is not None:
            least = max((share.least for share in shares.values()), key=lambda low: percentage(low) or 0)
            if len(shares) > 1 and (percentage(least) or 0) > ceiling:
                most = least
                warn("its max also holds on labelled nodes here, so it is raised to its guarantee there")
            elif len(shares) > 1 and ceiling < 100:
                warn("its max also holds on labelled nodes here")
        by_label = {label: queues.bounds(*share, warn) for label, share in shares.items() if label}
        return queues.bounds(default.least, most, warn) | given(
            label_quotas=by_label or None,
            user_max=self.user_max(path, Share(least, most)) if is_leaf else None,
        )

    def user_max(self, path: str, share: Share) -> Entry:
        stated = self.properties.take(f"{PREFIX}{path}.user-limit-factor", partial(_user_max, share))
        if stated is not None or path in self.creating:
            return stated or {}
        if ceiling := queues.as_max(user_ceiling(share, 1)):
            self.draft.warn(
                "as in YARN, without user-limit-factor one user gets at most the queue's capacity"
            )
        return ceiling

    def settings(self, path: str, *, is_leaf: bool) -> Entry:
        key, take, plain = f"{PREFIX}{path}.", self.properties.take, self.properties.plain
        if levels := self.levels_of_creation(path):
            self.creating[path] = levels
            if is_leaf:
                self.draft.warn(queues.NO_CHILDREN, path)
        protected = plain(key + "disable_preemption", to_flag)
        default_label = plain(key + "default-node-label-expression", self.default_label)
        policy = take(key + "ordering-policy", partial(self.policy, is_leaf=is_leaf))
        return given(
            policy=policy or ("fifo" if is_leaf else "drf"),
            state=plain(key + "state", _state),
            preemptable=None if protected is None else not protected,
            max_running_applications=self.application_limit(path),
            max_container=self.largest_container(key) or None,
            submit_acl=take(key + "acl_submit_applications", queues.access_list, verbatim=True),
            admin_acl=take(key + "acl_administer_queue", queues.access_list, verbatim=True),
            accessible_labels=plain(key + LABELS, self.accessible_labels, verbatim=True),
            label_expression=default_label or plain(key + "label", queues.mapr_expression),
            label_policy="prefer_app" if default_label else take(key + "label-policy", queues.mapr_policy),
        )

    def levels_of_creation(self, path: str) -> int:
        key = f"{PREFIX}{path}."
        if self.properties.plain(key + "auto-create-child-queue.enabled", to_flag):
            self.managed.append(path)
            return 1
        is_flexible = self.properties.plain(key + "auto-queue-creation-v2.enabled", to_flag)
        return (self.properties.plain(key + _DEPTH, _depth) or self.default_depth) if is_flexible else 0

    def default_label(self, label: str) -> str:
        self.draft.partition(label)
        return expression_for(label)

    def policy(self, text: str, warn: Warn, *, is_leaf: bool) -> str:
        if is_leaf and text == "fair":
            self.draft.warn(queues.FAIR_IS_DRF)
        elif text != ("fifo" if is_leaf else "utilization"):
            warn(f"{shown(text)} on a {'leaf' if is_leaf else 'parent'} queue becomes 'drf'")
        return "fifo" if is_leaf and text == "fifo" else "drf"

    def accessible_labels(self, text: str) -> list[str]:
        labels = comma_list(text)
        for label in labels:
            if label != "*":
                self.draft.partition(label)
        return ["*"] if "*" in labels else labels

    def application_limit(self, path: str) -> int | None:
        parallel = self.properties.plain(f"{PREFIX}{path}.max-parallel-apps", queues.application_limit)
        total_key = (
            f"{PREFIX}maximum-applications" if path == ROOT else f"{PREFIX}{path}.maximum-applications"
        )
        limits = [
            self.default_limit if parallel is None else parallel,
            self.properties.take(total_key, _total_limit),
        ]
        return min((limit for limit in limits if limit is not None), default=None)

    def largest_container(self, key: str) -> Entry:
        def vector(text: str, warn: Warn) -> Vector:
            return capacity_vector(f"[{text.strip('[]')}]", warn)

        flat = {"memory": "maximum-allocation-mb", "cpu": "maximum-allocation-vcores"}
        amounts = {kind: self.properties.plain(key + name, to_number) for kind, name in flat.items()}
        named = as_quota(self.properties.take(key + "maximum-allocation", vector) or {})
        return {kind: amount for kind, amount in amounts.items() if amount and amount > 0} | named

    def read_cluster_limits(self, root: Entry) -> None:
        prefix, suffix = f"{PREFIX}user.", ".max-parallel-apps"
        default = self.properties.plain(f"{PREFIX}user{suffix}", queues.application_limit)
        names = [name for name in self.properties if name.startswith(prefix) and name.endswith(suffix)]
        by_user = {
            name.removeprefix(prefix).removesuffix(suffix): limit
            for name in names
            if (limit := self.properties.plain(name, queues.application_limit)) is not None
        }
        root |= given(
            max_running_applications_per_user=default, max_running_applications_by_user=by_user or None
        )

    def read_mappings(self) -> None:
        override = self.properties.plain(f"{PREFIX}queue-mappings-override.enable", to_flag)
        rules = CapacityRules(self.draft, self.creating, bool(override))
        if self.properties.plain(f"{PREFIX}mapping-rule-format", _rule_format) == "json":
            if not self.properties.plain(f"{PREFIX}mapping-rule-json", rules.read_json):
                self.properties.take(f"{PREFIX}mapping-rule-json-file", rules.stand_in_for_file)
        else:
            self.properties.plain(f"{PREFIX}queue-mappings", rules.read_text)
        rules.finish(self.managed)


def _capacity(text: str, warn: Warn) -> Vector:
    if text in ("-1", "-1.0"):
        warn("-1 is taken as no capacity")
        return {}
    return capacity_vector(text, warn)


def _maximum(text: str, warn: Warn) -> Vector:
    vector = WHOLE if text in ("-1", "-1.0") else capacity_vector(text, warn)
    if any(amount.unit == WEIGHT for amount in vector.values()):
        raise InputError(f"a maximum is a percentage or amounts, not a weight like {shown(text)}")
    return vector


def _user_max(share: Share, text: str, warn: Warn) -> Entry:
    if (factor := to_number(text)) < 0:
        return {}
    if not (ceiling := user_ceiling(share, factor)):
        warn("not carried over, as the queue has no capacity that it can be measured against")
    return queues.as_max(ceiling)


def _total_limit(text: str, warn: Warn) -> int | None:
    if to_number(text) < 0:
        return None
    warn("limits running applications here: those beyond it wait, where YARN rejects them")
    return queues.application_limit(text)


def _rule_format(text: str) -> str:
    if text.lower() not in ("legacy", "json"):
        raise InputError(f"{shown(text)} is not legacy or json")
    return text.lower()


def _depth(text: str) -> int:
    if not (levels := to_number(text)).is_integer() or levels < 1:
        raise InputError(f"{shown(text)} is not a number of levels")
    return min(int(levels), MAX_QUEUE_DEPTH)


def _state(text: str) -> str:
    if (state := text.lower()) not in ("running", "stopped", "draining"):
        raise InputError(f"{shown(text)} is not RUNNING or STOPPED")
    return "running" if state == "running" else "stopped"


def _note_calculator(text: str, warn: Warn) -> None:
    if not text.endswith("DominantResourceCalculator"):
        warn("not carried over: every resource type counts here, not memory alone")
