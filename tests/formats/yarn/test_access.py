"""An import grants no more than its source did."""

import pytest

from cluster.management.checkup import access_lists
from cluster.queries.callers.access import Access
from tests.formats.reading import read, warned
from tests.formats.yarn.files import allocations, load, xml


def answer(root, prod):
    """The Capacity Scheduler's REST answer, with these admin lists."""

    def queue(name, admins):
        lists = [{"accessType": "ADMINISTER_QUEUE", "accessControlList": admins}]
        lists += [{"accessType": "SUBMIT_APP", "accessControlList": "*"}]
        return {"queueName": name, "capacity": 100, "queueAcls": {"queueAcl": lists}}

    info = queue("root", root) | {"type": "capacityScheduler", "queues": {"queue": [queue("prod", prod)]}}
    return {"scheduler": {"schedulerInfo": info}}


@pytest.fixture
def eve(make_user):
    return make_user("eve", "submitter")


@pytest.mark.parametrize(
    "source",
    [
        answer("*", " "),
        xml("root.queues=prod; root.acl_administer_queue=*"),
        xml("root.queues=prod; root.prod.acl_administer_queue=*"),
        allocations('<queue name="prod"><aclAdministerApps>*</aclAdministerApps></queue>'),
    ],
)
def test_hadoops_default_lets_nobody_kill_anothers_work(world, eve, source):
    load(world, source)
    assert (Access(eve).may_submit_to("root.prod"), Access(eve).administers("root.prod")) == (True, False)
    assert warned(read(source), "kill anyone's work", "not carried over")


@pytest.mark.parametrize("source", [answer("ann", "*"), answer("*", "eve")])
def test_a_grant_that_somebody_chose_is_kept(world, eve, source):
    load(world, source)
    assert (Access(eve).administers("root"), Access(eve).administers("root.prod")) == (False, True)
    assert not list(access_lists())


def test_a_star_among_names_admits_nobody_else(world, eve):
    load(world, xml("root.queues=prod; root.acl_submit_applications=ann,*"))
    assert not Access(eve).may_submit_to("root.prod")


def test_doctor_finds_a_stored_default_grant_until_the_cluster_is_copied_again(world):
    world.load("queues: [{path: root, admin_acl: {users: ['*']}}]")
    (trouble,) = access_lists()
    assert trouble.serious
    assert "anyone's work in root," in trouble.message
    load(world, answer("*", " "))
    assert not list(access_lists())
