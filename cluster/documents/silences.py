"""Where one of YARN's or Slurm's sources is silent about access, the closed reading."""

from dataclasses import replace
from typing import Any

from cluster.formats import Reading
from cluster.models import Cluster, Label, Queue
from cluster.queries.callers.access import lists_for
from cluster.schema.base import parse
from cluster.schema.queues import (
    DEFAULT_QUEUE,
    NOT_REPORTED,
    AclSpec,
    QueueMappingSpec,
    QueueSpec,
    admits_everybody,
)
from cluster.storage.reading import having


def take_closed_reading(readings: list[Reading]) -> list[Reading]:
    """What the cluster already has, or another of the files says, is not overruled by a silence."""
    readings = _require_a_queue(_close_new_queues(_make_partitions_exclusive(readings)))
    return _follow_site_settings([_mind_other_queues(reading, readings) for reading in readings])


def _make_partitions_exclusive(readings: list[Reading]) -> list[Reading]:
    if not (unknown := {name for reading in readings for name in reading.partitions}):
        return readings
    labels = (label for reading in readings for label in reading.document.labels)
    unknown -= {label.name for label in labels if "exclusive" in label.model_fields_set} | _settled(unknown)
    return [_with(reading, "labels", "name", unknown, {"exclusive": True}) for reading in readings]


def _settled(names: set[str]) -> set[str]:
    """The labels that a queue already uses as they are, or of which somebody has said whether they are exclusive."""
    settled: set[str] = set()
    for accessible, quotas in Queue.objects.values_list("accessible_labels", "label_quotas"):
        settled.update(accessible or (), quotas)
    existing = having(Label.objects.values_list("name", "is_stated"), "name", names)
    return {name for name, is_stated in existing if is_stated or name in settled}


def _close_new_queues(readings: list[Reading]) -> list[Reading]:
    if not any(reading.hints.unlisted for reading in readings):
        return readings
    known = set(Queue.objects.values_list("path", flat=True))
    queues = (queue for reading in readings for queue in reading.document.queues)
    known |= {queue.path for queue in queues if "submit_acl" in queue.model_fields_set}
    closed: dict[str, object] = {"submit_acl": AclSpec(users=[NOT_REPORTED])}
    return [
        _with(reading, "queues", "path", set(reading.hints.unlisted) - known, closed) for reading in readings
    ]


def _mind_other_queues(reading: Reading, readings: list[Reading]) -> Reading:
    """A scheduler file sets root's list, which reaches queues that the file knows nothing of. They stay as closed."""
    if not reading.hints.is_scheduler_file:
        return reading
    declared = {
        queue.path for each in readings for queue in each.document.queues if each.hints.is_scheduler_file
    }
    lists = dict(Queue.objects.values_list("path", "submit_acl"))
    # A copy closed these only until this file should come.
    waiting = {path for path, acl in lists.items() if acl and acl.get("users") == [NOT_REPORTED]}
    edits: dict[str, AclSpec | None] = dict.fromkeys(sorted(waiting - declared))
    lists |= dict.fromkeys(waiting)
    own = {queue.path: queue for queue in reading.document.queues}
    then = lists | {path: queue.submit_acl and queue.submit_acl.given() for path, queue in own.items()}
    for path in sorted(lists.keys() - declared - waiting):
        if not _is_open(now := lists_for(path, lists)) and _is_open(lists_for(path, then)):
            names = {key: [name for acl in now for name in acl.get(key, ())] for key in ("users", "groups")}
            then[path] = names | {"inherit": False}
            edits[path] = parse(AclSpec, then[path])
    for path, acl in edits.items():
        own[path] = own.get(path, QueueSpec(path=path)).model_copy(update={"submit_acl": acl})
    return replace(reading, document=reading.document.model_copy(update={"queues": list(own.values())}))


def _is_open(lists: list[Any]) -> bool:
    return not lists or any(map(admits_everybody, lists))


def _follow_site_settings(readings: list[Reading]) -> list[Reading]:
    """A Fair Scheduler with no placement policy takes its rules from yarn-site.xml."""
    settings = {name: value for reading in readings for name, value in reading.hints.fair_settings.items()}
    for position, reading in enumerate(readings):
        if settings and reading.hints.has_implied_rules:
            named, own = reading.document.queue_mappings
            fixed = (
                {} if settings.get("allow-undeclared-pools", True) else {"create": False, "create_under": {}}
            )
            rules = [named, own] if settings.get("user-as-default-queue", True) else [named]
            rules = [rule.model_copy(update=fixed) for rule in rules]
            if fixed or own not in rules:
                rules.append(own.model_copy(update={"queue": DEFAULT_QUEUE}))
            readings[position] = replace(
                reading, document=reading.document.model_copy(update={"queue_mappings": rules})
            )
    return readings


def _require_a_queue(readings: list[Reading]) -> list[Reading]:
    """Or whoever named none would get a new queue that no limit holds."""
    if not any(reading.hints.lacks_default for reading in readings):
        return readings
    documents = [reading.document for reading in readings]
    if (
        any("queue_mappings" in document.model_fields_set for document in documents)
        or any(queue.path == DEFAULT_QUEUE for document in documents for queue in document.queues)
        or Cluster.get().queue_mappings
        or Queue.objects.filter(path=DEFAULT_QUEUE).exists()
    ):
        return readings
    defaults = [reading.hints.default_queue for reading in readings if reading.hints.default_queue]
    rules = [QueueMappingSpec(queue=queue) for queue in (*defaults[:1], None)]
    refusing = documents[0].model_copy(update={"queue_mappings": rules})
    return [replace(readings[0], document=refusing), *readings[1:]]


def _with(reading: Reading, section: str, key: str, names: set[str], values: dict[str, object]) -> Reading:
    """The reading, with these values in the entries that have these names."""
    entries = getattr(reading.document, section)
    if not any(getattr(entry, key) in names for entry in entries):
        return reading
    edited = [entry.model_copy(update=values) if getattr(entry, key) in names else entry for entry in entries]
    return replace(reading, document=reading.document.model_copy(update={section: edited}))
