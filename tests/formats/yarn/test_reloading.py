"""A scheduler file gives what a fresh load would, whatever was loaded before it."""

import random

import pytest
from django.db import transaction

from cluster.documents.export import export
from cluster.queries.callers.access import Access
from tests.formats.reading import read
from tests.formats.yarn.files import allocations, load, xml

LISTS = [" ", "*", "ann", "bo ops"]
FAIR_QUEUE = {
    "weight": [0, 3],
    "minResources": ["1024 mb, 1 vcores", "9000 mb, 9 vcores"],
    "maxResources": ["50%", "2048 mb, 2 vcores"],
    "maxContainerAllocation": ["vcores=2"],
    "schedulingPolicy": ["fifo", "drf"],
    "maxRunningApps": [0, 5, 2**31 - 1],
    "allowPreemptionFrom": ["false", "true"],
    "aclSubmitApps": LISTS,
    "aclAdministerApps": LISTS,
    "label": ["ssd", "*"],
    "labelPolicy": ["OR"],
}
FAIR_FILE = {
    "queueMaxAppsDefault": [7],
    "queueMaxResourcesDefault": ["80%"],
    "userMaxAppsDefault": [2],
    "queuePlacementPolicy": ['<rule name="user"/>', '<rule name="specified"/><rule name="reject"/>'],
}
CAPACITY_QUEUE = {
    "capacity": [10, 60, "2w"],
    "maximum-capacity": [30, 100],
    "user-limit-factor": [0.5, -1],
    "ordering-policy": ["fair"],
    "state": ["STOPPED", "RUNNING"],
    "disable_preemption": ["true"],
    "max-parallel-apps": [3],
    "maximum-allocation-mb": [2048],
    "acl_submit_applications": LISTS,
    "acl_administer_queue": LISTS,
    "accessible-node-labels": [" ", "*", "gpu"],
    "accessible-node-labels.gpu.capacity": [40],
    "default-node-label-expression": ["gpu"],
}
CAPACITY_FILE = {
    "user.max-parallel-apps": [4],
    "user.ann.max-parallel-apps": [1],
    "queue-mappings": ["u:%user:%user", "g:ops:%primary_group"],
}


def some(rng, choices):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.4}


def children(rng, depth):
    return rng.sample(["a", "b", "default"], rng.randint(depth == 0, 3)) if depth < 2 else []


def fair_file(rng):
    def elements(choices):
        return "".join(f"<{tag}>{value}</{tag}>" for tag, value in some(rng, choices).items())

    def inside(depth):
        return "".join(queue(name, depth + 1) for name in children(rng, depth))

    def queue(name, depth):
        return f'<queue name="{name}">{elements(FAIR_QUEUE)}{inside(depth)}</queue>'

    user = rng.choice(["", '<user name="ann"><maxRunningApps>1</maxRunningApps></user>'])
    return allocations(rng.choice([queue("root", 0), inside(0)]) + user + elements(FAIR_FILE))


def capacity_file(rng):
    def queue(path, depth):
        names = children(rng, depth)
        yield f"{path}.queues={','.join(names)}"
        yield from (f"{path}.{key}={value}" for key, value in some(rng, CAPACITY_QUEUE).items())
        for name in names:
            yield from queue(f"{path}.{name}", depth + 1)

    return xml("; ".join([*queue("root", 0), *(f"{k}={v}" for k, v in some(rng, CAPACITY_FILE).items())]))


def after(world, *files):
    """The mapping rules, and the queues that the last file names."""
    with transaction.atomic():
        for file in files:
            load(world, file)
        assert not load(world, files[-1])
        found = export()
        transaction.set_rollback(True)
    paths = {queue.path for queue in read(files[-1]).document.queues}
    return found["queue_mappings"], [queue for queue in found["queues"] if queue["path"] in paths]


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize(
    ("first", "second"), [(fair_file, fair_file), (capacity_file, capacity_file), (fair_file, capacity_file)]
)
def test_an_earlier_file_leaves_no_trace_on_the_queues_of_a_later(world, first, second, seed):
    rng = random.Random(seed)
    a, b = first(rng), second(rng)
    assert after(world, a, b) == after(world, b)


def test_a_list_that_is_deleted_from_the_file_no_longer_grants(world, make_user):
    eve = make_user("eve", "submitter")
    lists = "<aclSubmitApps>eve</aclSubmitApps><aclAdministerApps>eve</aclAdministerApps>"
    for own in (lists, ""):
        load(
            world,
            allocations(
                f'<queue name="root"><aclSubmitApps> </aclSubmitApps><queue name="a">{own}</queue></queue>'
            ),
        )
        assert [Access(eve).may_submit_to("root.a"), Access(eve).administers("root.a")] == [bool(own)] * 2


def test_a_limit_that_the_file_cannot_express_stays(world):
    world.load("queues: [{path: a, state: stopped, accessible_labels: []}]")
    _, (_, queue) = after(world, allocations('<queue name="a"/>'))
    assert (queue["state"], queue["accessible_labels"]) == ("stopped", [])
