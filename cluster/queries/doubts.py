"""Edits that are allowed, since the nodes or people that they name may join later, but are more likely mistakes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import islice

from django.contrib.auth.models import Group, User

from cluster.models import Cluster, Node, Queue, Request
from cluster.queries.engine import records
from cluster.queries.entries import Entry
from cluster.queries.inventory import occupancy
from cluster.queries.inventory.labels import Carrying, declared_keys
from cluster.queries.inventory.timeline import nodes_and_claims
from cluster.schema.queues import NOT_REPORTED
from cluster.storage.reading import having
from scheduler.language.constraints import attributes, counts, is_counted, parse_constraint, unparse
from scheduler.language.errors import nearest, shown
from scheduler.language.labels import key_of
from scheduler.language.resources import EVERY_TYPE, added, describe, describe_amount, resolve

_MOST = 20
_QUOTAS = ("min", "max", "max_container", "user_max")


def doubts(changes: Iterable[Entry]) -> list[str]:
    """About edits that have been made. With no nodes yet, there is nothing to hold them against."""
    edits = [change for change in changes if change["action"] in ("created", "updated")]
    known = _Known()
    kinds = [_about(edits, known.strangers), _left_open(edits)]
    if Node.objects.exists():
        kinds += [_about(edits, known.doubts), _overpromised(edits), _overdrawn(edits)]
    return [doubt for kind in kinds for doubt in islice(kind, _MOST)]


def _about(edits: list[Entry], check: Callable[[Entry], Iterator[str]]) -> Iterator[str]:
    return (f"{edit['kind']} {edit['name']}: {doubt}" for edit in edits for doubt in check(edit))


class _Known:
    def strangers(self, edit: Entry) -> Iterator[str]:
        """Users and groups that a queue or a mapping names, and that do not exist."""
        if edit["kind"] not in ("queue", "settings"):
            return
        entry = edit["after"]
        named = [("user", name) for name in entry.get("max_running_applications_by_user", ())]
        for acl in filter(None, (entry.get("submit_acl"), entry.get("admin_acl"))):
            named += [(kind, name) for kind in ("user", "group") for name in acl.get(f"{kind}s", ())]
        for rule in entry.get("queue_mappings", ()):
            named += [(kind, rule[kind]) for kind in ("user", "group") if rule[kind]]
        for kind, name in dict.fromkeys(named):
            if name not in self._accounts[kind] and (kind, name) not in (
                ("user", "*"),
                ("user", NOT_REPORTED),
            ):
                yield f"there is no {kind} {shown(name)}{nearest(name, self._accounts[kind])}"

    def doubts(self, edit: Entry) -> Iterator[str]:
        if edit["kind"] == "queue":
            yield from self._queue(edit["after"])
        elif edit["kind"] == "request":
            yield from self._request(edit["after"])
            yield from self._idle_rules(edit)
        elif edit["kind"] == "reservation" and self._claims.get(edit["name"]) == []:
            yield "no node meets all of its choices, so it sets nothing aside"

    def _queue(self, entry: Entry) -> Iterator[str]:
        by_label = entry.get("label_quotas", {})
        quotas = [
            *(entry.get(key, ()) for key in _QUOTAS),
            *(q for own in by_label.values() for q in own.values()),
        ]
        for kind in dict.fromkeys(kind for quota in quotas for kind in quota):
            if kind not in ("cpu", "memory", EVERY_TYPE) and kind not in self._types:
                yield f"no node offers {shown(kind)}{nearest(kind, self._types)}"
        for label in dict.fromkeys([*by_label, *(entry.get("accessible_labels") or ())]):
            if label != "*" and label not in self._labels:
                yield f"no node has the label {shown(label)}{nearest(label, self._labels)}"

    def _request(self, entry: Entry) -> Iterator[str]:
        if entry.get("count") == 0 and "name" in entry:
            yield "its count is 0, so nothing of it starts until that is raised"
        for host in entry.get("hosts", ()):
            if host not in self._racks_by_node:
                yield f"there is no node {shown(host)}"  # a search among thousands of like names is slow, and no help
        for rack in entry.get("racks", ()):
            if rack not in self._racks:
                yield f"no node is in the rack {shown(rack)}{nearest(rack, self._racks)}"
        for rule in (entry.get("constraint", ""), entry.get("prefer", "")):
            for test in attributes(parse_constraint(rule)):
                if self._keys.isdisjoint(test.keys):
                    yield f"no label {shown(test.name)} is declared{nearest(test.name, self._keys)}"

    def _idle_rules(self, edit: Entry) -> Iterator[str]:
        """A rule counts only its own application's containers, unless it names a namespace."""
        for rule in (edit["after"].get("constraint", ""), edit["after"].get("prefer", "")):
            for test in counts(parse_constraint(rule)):
                if test.namespace == "self" and not any(
                    is_counted(test.tag, tags) for tags in self._tags_beside.get(edit["name"], ())
                ):
                    yield (
                        f"no request of its application has the tag {shown(test.tag)}, so {unparse(test)} counts "
                        f"nothing; give it that tag, or write all/{test.tag} for everyone's"
                    )

    @cached_property
    def _tags_beside(self) -> dict[str, list[list[str]]]:
        """By a request's full name, the tags of each request of its application."""
        rows = Request.objects.filter(application__finished_at=None).exclude(
            tags=[], constraint="", prefer=""
        )
        by_application, found = defaultdict[str, list[list[str]]](list), {}
        for application, name, tags in rows.values_list("application__name", "name", "tags"):
            by_application[application].append(tags)
            found[f"{application}/{name}"] = by_application[application]
        return found

    @cached_property
    def _accounts(self) -> dict[str, set[str]]:
        return {
            "user": set(User.objects.values_list("username", flat=True)),
            "group": set(Group.objects.values_list("name", flat=True)),
        }

    @cached_property
    def _claims(self) -> dict[str, list[int]]:
        return nodes_and_claims(records.reservations())[1]

    @cached_property
    def _types(self) -> set[str]:
        return {*occupancy.capacity(), *Cluster.get().resource_types}

    @cached_property
    def _labels(self) -> set[str]:
        carried = list(Carrying.objects.values_list("label__name", flat=True).distinct())
        return {*carried, *map(key_of, carried)}

    @cached_property
    def _keys(self) -> set[str]:
        return declared_keys()

    @cached_property
    def _racks_by_node(self) -> dict[str, str]:
        return dict(Node.objects.values_list("name", "rack"))

    @cached_property
    def _racks(self) -> set[str]:
        return set(self._racks_by_node.values())


def _left_open(edits: list[Entry]) -> Iterator[str]:
    """The default queue may have come about by use, before there were any lists."""
    if any(edit["kind"] == "queue" and edit["after"].get("submit_acl") is not None for edit in edits):
        without_list = Queue.objects.filter(path__in=("root", "root.default"), submit_acl__isnull=True)
        if without_list.count() == 2:
            yield "queue root.default: it has no submit_acl, so every submitter may still use it"


def _overpromised(edits: list[Entry]) -> Iterator[str]:
    """Percentages are of each queue's own reach, so only amounts are added up."""
    parents = {e["name"].rpartition(".")[0] for e in edits if e["kind"] == "queue" and e["after"].get("min")}
    if not parents:
        return
    total, mins = (
        occupancy.capacity(),
        {parent: list[tuple[dict[str, int], int]]() for parent in sorted(parents)},
    )
    for path, quota in Queue.objects.values_list("path", "min"):
        amounts = {kind: bound for kind, bound in quota.items() if isinstance(bound, int)}
        mins.get(path.rpartition(".")[0], []).append((amounts, 1))
    for parent, promised in mins.items():
        for kind, amount in added(promised).items():
            if amount > total[kind] > 0:
                owed, there = describe_amount(kind, amount), describe_amount(kind, total[kind])
                yield f"queue {parent or 'root'}: the mins add up to {owed} {kind}, and the cluster has {there}"


def _overdrawn(edits: list[Entry]) -> Iterator[str]:
    """By the use that the last survey found."""
    capped = (
        e["name"] for e in edits if e["kind"] == "queue" and e["after"].keys() & {"max", "label_quotas"}
    )
    used_on, capacity_of = cache(occupancy.used_on_label), cache(occupancy.capacity)
    for queue in having(Queue.objects.exclude(share={}), "path", capped):
        uses = [("", queue.max, queue.share["use"])]
        for label, quotas in queue.label_quotas.items():
            if quotas.get("max"):
                on_label = {"used": used_on(label)[queue.path], "total": capacity_of(label)}
                uses.append((f" on {label}", quotas["max"], on_label))
        for where, most, use in uses:
            if over := occupancy.excess(use["used"], resolve(most, use["total"])):
                yield f"queue {queue.path}: it already uses {describe(over)} more than this max{where}"
