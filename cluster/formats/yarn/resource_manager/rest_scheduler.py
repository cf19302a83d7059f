"""A ResourceManager's /scheduler response."""

from functools import partial

from cluster.formats.draft import Draft, given
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.amounts import Amount, rest_amounts
from cluster.formats.yarn.properties import Properties
from cluster.formats.yarn.resource_manager.rest_labels import partition_label
from cluster.formats.yarn.schedulers import capacity_scheduler, queues
from cluster.formats.yarn.schedulers.capacity_scheduler import LABELS, PREFIX
from cluster.formats.yarn.schedulers.queues import ROOT
from cluster.schema.fields import queue_path
from cluster.schema.queues import DEFAULT_QUEUE
from scheduler.language.errors import InputError, at, shown
from scheduler.language.limits import MAX_AMOUNT

_SAME_AS_PROPERTY = {
    "state": "state",
    "maxParallelApps": "max-parallel-apps",
    "userLimitFactor": "user-limit-factor",
}
_ACCESS_TYPES = {"SUBMIT_APP": "acl_submit_applications", "ADMINISTER_QUEUE": "acl_administer_queue"}


def read(response: Record, draft: Draft) -> None:
    info = response.record("scheduler").record("schedulerInfo")
    kind = info.text("type")
    if "rootQueue" in info:
        draft.warn("the Fair Scheduler does not report weights; load fair-scheduler.xml too")
        _fair_queue(info.record("rootQueue"), draft)
    elif kind == "capacityScheduler":
        properties = Properties(draft)
        _capacity_queue(info, ROOT, properties)
        capacity_scheduler.read_reported(properties)
    elif kind == "fifoScheduler":
        draft.queue({"path": "default", "policy": "fifo"})
    else:
        raise InputError(f"{shown(kind)} is not the Capacity, Fair or FIFO Scheduler", info.place)
    draft.hints.lacks_default = not draft.has("queues", DEFAULT_QUEUE)


def _fair_queue(queue: Record, draft: Draft) -> None:
    path, policy = queue.required("queueName"), queue.text("schedulingPolicy").lower()
    limit, preemptable = queue.text("maxApps"), queue.flag("preemptable")
    least, most, cluster, container = (
        rest_amounts(queue.record(key), draft.warn)
        for key in ("minResources", "maxResources", "clusterResources", "maxContainerAllocation")
    )
    if policy == "fair":
        draft.warn(queues.FAIR_IS_DRF)
    with at(queue.place):
        bounds = queues.bounds(
            {kind: Amount(value) for kind, value in least.items()},
            # A queue with no max reports the whole cluster.
            {kind: Amount(value) for kind, value in most.items() if value < cluster.get(kind, MAX_AMOUNT)},
            lambda cause: draft.warn(cause, path),
        )
        settings = given(
            policy="fifo" if policy == "fifo" else "drf",
            preemptable=preemptable,
            max_container=_bounded(container) or None,
            max_running_applications=queues.application_limit(limit) if limit else None,
        )
        draft.queue({"path": path} | bounds | settings)
        _note_unlisted(queue_path(path), draft)
    queue.skip("type")
    for child in queue.unwrapped("childQueues", "queue"):
        _fair_queue(child, draft)


def _note_unlisted(path: str, draft: Draft) -> None:
    if path != ROOT:
        draft.hints.unlisted.append(path)
        draft.warn(queues.UNLISTED)


def _capacity_queue(queue: Record, path: str, properties: Properties) -> None:
    """Restates the queue as the properties that would configure it, so that one reader serves both."""

    def add(name: str, value: object) -> None:
        properties.add(f"{PREFIX}{path}.{name}", str(value), f"{path}: {name}")

    vector = partial(_vector, draft=properties.draft)
    partitions = queue.record("capacities").records("queueCapacitiesByPartition")
    if not any(not partition.text("partitionName") for partition in partitions):
        partitions.append(queue)
    for partition in partitions:
        least, most = vector(partition, "configuredMinResource"), vector(partition, "configuredMaxResource")
        weight, percent = partition.number("weight", -1), partition.number("capacity")
        mixed = partition.record("queueCapacityVectorInfo").text("configuredCapacityVector")
        capacity = mixed if _is_mixed(mixed) else least or (f"{weight}w" if weight >= 0 else percent)
        maximum = most or partition.number("maxCapacity", 100)
        if label := partition_label(partition.text("partitionName")):
            with at(partition.place):
                properties.draft.partition(label)
        if path != ROOT and (not label or capacity or maximum != 100):
            key = f"{LABELS}.{label}." if label else ""
            add(f"{key}capacity", capacity)
            add(f"{key}maximum-capacity", maximum)
    for field, name in _SAME_AS_PROPERTY.items():
        add(name, queue.text(field))
    if not (acls := queue.unwrapped("queueAcls", "queueAcl")):
        _note_unlisted(path, properties.draft)
    for acl in acls:
        if setting := _ACCESS_TYPES.get(acl.text("accessType")):
            add(setting, acl.text("accessControlList", strip=False) or " ")
    if path != ROOT:
        add(LABELS, ",".join(queue.texts("nodeLabels")) or " ")
    add("default-node-label-expression", partition_label(queue.text("defaultNodeLabelExpression")))
    add("ordering-policy", queue.text("orderingPolicyInfo").lower().removesuffix("orderingpolicy"))
    add("maximum-allocation", vector(queue, "maximumAllocation"))
    children = queue.unwrapped("queues", "queue")
    add("queues", ",".join(child.required("queueName") for child in children))
    queue.skip(
        "type", "queueName", "queuePath", "capacity", "maxCapacity", "weight", "queueCapacityVectorInfo"
    )
    for child in children:
        with at(child.place):
            child_path = queues.child_path(path, child.text("queueName"))
        _capacity_queue(child, child_path, properties)


def _is_mixed(vector: str) -> bool:
    """Whether it says more than one percentage or weight, or plain amounts, can."""
    values = {part.partition("=")[2] for part in vector.strip("[]").split(",")}
    return len(values) > 1 and any(value.endswith(("%", "w")) for value in values)


def _bounded(amounts: dict[str, float]) -> dict[str, float]:
    return {kind: value for kind, value in amounts.items() if 0 < value <= MAX_AMOUNT}


def _vector(record: Record, key: str, draft: Draft) -> str:
    amounts = _bounded(rest_amounts(record.record(key), draft.warn))
    return f"[{','.join(f'{kind}={value}' for kind, value in amounts.items())}]" if amounts else ""
