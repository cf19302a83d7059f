"""Putting pods on the books: each is a request for one container, and a gang's share an application."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import count, islice

from django.contrib.auth.models import User

from cluster.models import Application, Container, Node, Queue, Request
from cluster.operations.accounts.users import create_user, users_named
from cluster.operations.change import Change
from cluster.operations.work.applications import kill_applications
from cluster.operations.work.books import PROGRESS, Rows
from cluster.operations.work.submitting.admission import Admission
from cluster.queries.entries import application_entry
from cluster.queries.kubernetes import KUBERNETES
from cluster.schema.fields import queue_path
from cluster.schema.kubernetes import RULE_FIELDS, Pod
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.language.errors import InputError, at
from scheduler.language.resources import GPU, UNIT
from scheduler.life.applications import recount, settle, start


class Entrance:
    def __init__(self, change: Change, pods: Collection[Pod]) -> None:
        self._change, self._admission = change, Admission(change)
        self._owners = users_named({pod.owner for pod in pods})
        self._queues: dict[tuple[str, str], Queue] = {}
        self.refusals: dict[str, str] = {}
        """By uid, for the waiting pods that no queue takes."""

    def queue_for(self, pod: Pod) -> Queue:
        if (key := (pod.namespace, pod.queue)) not in self._queues:
            with at("metadata.labels (treadle/queue)" if pod.queue else "metadata.namespace"):
                named = queue_path(pod.queue) if pod.queue else None
                own = f"root.{pod.namespace}"
                self._queues[key] = self._admission.queue_for_namespace(self._owner(pod), named, own)
        return self._queues[key]

    def enter(self, pods: Sequence[Pod]) -> dict[str, Request]:
        """Returns each one's request, by uid. Those that are bound have yet to be adopted."""
        members = defaultdict(list)
        for pod in pods:
            members[pod.application].append(pod)
        applications = self._unfinished(members)
        existing = having(Request.objects.all(), "application", (each.id for each in applications.values()))
        retired = {(request.application_id, request.name): request for request in existing}
        created, requests = [], {}
        for name, own in members.items():
            queue, admitted = self._admit(own)
            if admitted and name not in applications:
                applications[name] = self._application(admitted[0], queue)
                created.append(applications[name])
            for pod in admitted:
                application = applications[name]
                request = retired.get((application.id, pod.request)) or Request(name=pod.request)
                request.application, request.pod_uid, request.count = application, pod.uid, 1
                rows.assign(request, {"kills": 0, "resources": pod.size, **pod.rules.as_request()})
                recount(request, self._change.now)
                requests[pod.uid] = request
        self._change.create(created)
        returning = [each for each in requests.values() if each.id]
        self._change.save(returning, "pod_uid", "count", "resources", *RULE_FIELDS, *PROGRESS)
        self._change.create([each for each in requests.values() if not each.id])
        if requests:  # a plan in the making may start a gang without its newest members
            self._change.touch(invalidates=len(created) < len({r.application_id for r in requests.values()}))
        return requests

    def _unfinished(self, members: dict[str, list[Pod]]) -> dict[str, Application]:
        """A namesake that came from saved files makes way for the real thing."""
        unfinished = Application.objects.filter(finished_at=None).select_related("owner")
        found = [
            each
            for each in having(unfinished, "name", members)
            if each.owner.username == members[each.name][0].owner
        ]
        if copies := [each.id for each in found if each.launcher != KUBERNETES]:
            kill_applications(self._change, copies)
        return {each.name: each for each in found if each.launcher == KUBERNETES}

    def _admit(self, pods: list[Pod]) -> tuple[Queue | None, list[Pod]]:
        """A pod that is bound uses its room whether or not a queue would have it."""
        bound, waiting = [pod for pod in pods if pod.node], [pod for pod in pods if not pod.node]
        queue = None
        try:
            queue = self.queue_for(pods[0])
            for pod in waiting:
                with at("spec.containers"):
                    self._admission.check_size(queue, pod.size)
        except InputError as error:
            self.refusals |= dict.fromkeys((pod.uid for pod in waiting), str(error))
            return queue, bound
        return queue, pods

    def _application(self, pod: Pod, queue: Queue | None) -> Application:
        change, owner = self._change, self._owner(pod)
        if queue is None:
            with suppress(InputError):
                queue = self._admission.queue_for_namespace(owner, None, f"root.{pod.namespace}")
        change.cluster.last_application_id += 1
        application = Application(
            id=change.cluster.last_application_id,
            name=pod.application,
            owner=owner,
            queue=queue or self._admission.last_resort(),
            launcher=KUBERNETES,
            gang=bool(pod.group),
            submitted_at=change.now,
            **standing_of(pod),
        )
        entry = application_entry(application)
        change.record_edit(
            "application", application.name, None, entry, invalidates=False, application_id=application.id
        )
        return application

    def _owner(self, pod: Pod) -> User:
        if pod.owner not in self._owners:
            self._owners[pod.owner] = create_user(self._change, pod.owner)
        return self._owners[pod.owner]


def standing_of(pod: Pod) -> dict[str, int | bool]:
    """The fields of its application."""
    return {"priority": pod.priority, "preemptable": pod.preemptable, "preempts": pod.preempts}


def adopt(change: Change, found: Sequence[tuple[Request, Node]]) -> None:
    """Pods that Kubernetes has on these nodes by another's doing. The kubelet picks GPUs, so the numbers are ours."""
    nodes = dict(found)
    requests = list(having(Request.objects.select_related("application"), "id", (each.id for each in nodes)))
    taken: defaultdict[int, set[str]] = defaultdict(set)
    with_gpus = Container.objects.filter(ended_at=None).exclude(gpus="").values_list("node", "gpus")
    for pk, gpus in having(with_gpus, "node", (node.id for each, node in found if GPU in each.resources)):
        taken[pk].update(gpus.split(","))
    adopted, books = [], Rows(change)
    indexes = start(books, dict.fromkeys(requests, 1))
    for request in requests:
        node, duration = nodes[request], request.duration
        free = (number for number in map(str, count()) if number not in taken[node.id])
        devices = list(islice(free, -(-request.resources.get(GPU, 0) // UNIT)))
        taken[node.id].update(devices)
        change.cluster.last_container_id += 1
        container = Container(
            id=change.cluster.last_container_id,
            request=request,
            node=node,
            index=indexes[request][0],
            state=Container.State.RUNNING,
            gpus=",".join(devices),
            started_at=change.now,
            ends_at=None if duration is None else change.now + timedelta(seconds=duration),
            removed_node="",
            ends_as="",
            reason="",
        )
        adopted.append(container)
        books.record(request, "placed", f"Found {request} on {node}", [container])
        change.touch()
    change.create(adopted)
    settle(books, requests)
