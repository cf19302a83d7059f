"""Acting on applications that exist: by their owner, their queue's administrators, or an operator."""

from collections.abc import Iterable

from cluster.models import Application, Container, Queue
from cluster.operations.change import Change
from cluster.operations.work import containers
from cluster.operations.work.books import Rows, live
from cluster.operations.work.ledger import keep_queue
from cluster.operations.work.submitting.admission import Admission
from cluster.operations.work.submitting.submission import apply_applications
from cluster.queries.entries import Entry, application_entry
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec
from cluster.storage.reading import having
from scheduler.language.errors import InputError, at
from scheduler.life.applications import finish
from scheduler.life.containers import stop


def _controlled(change: Change, ids: Iterable[int]) -> list[Application]:
    wanted = list(ids)
    applications = list(having(Application.objects.select_related("queue", "owner"), "id", wanted))
    if missing := {*wanted} - {application.id for application in applications}:
        raise InputError(f"there is no application {min(missing)}")
    for application in applications:
        containers.require_control(change, application)
    return applications


def _unfinished(application: Application) -> Application:
    if application.finished_at:
        raise InputError(f"{application.name} has finished")
    return application


def kill_applications(change: Change, ids: Iterable[int]) -> None:
    """Killing one that has finished changes nothing."""
    killed = [application for application in _controlled(change, ids) if not application.finished_at]
    books, reason = Rows(change), f"Its application was killed by {change.user}."
    finish(books, dict.fromkeys(killed, (Application.State.KILLED, "")))
    killed_ids = [application.id for application in killed]
    running = list(having(live(), "request__application", killed_ids))
    stop(books, running, Container.State.KILLED, reason, on_word=True)


def move_applications(change: Change, ids: Iterable[int], queue: str) -> None:
    """Their running containers stay where they are, and count toward the new queue."""
    admission, path = Admission(change), parse(ApplicationSpec, {"name": "-", "queue": queue}).queue or ""
    for application in _controlled(change, ids):
        before = application_entry(_unfinished(application))
        if before["queue"] != path:
            with at("queue"):
                application.queue = _admit(change, admission, application, path)
            keep_queue(application, before["queue"] or "root")
            _save(change, application, before)


def _admit(change: Change, admission: Admission, application: Application, path: str) -> Queue:
    """Those who administer the new queue may overrule the mappings; nobody, its largest container."""
    overrules = change.access is None or change.access.administers(path)
    queue = admission.enter(path) if overrules else admission.queue_for(application.owner, path)
    if queue.path != path:
        raise InputError(f"the queue mappings keep {application.owner}'s applications in {queue.path}")
    for request in application.requests.active():
        admission.check_size(queue, request.resources)
    return queue


def set_priority(change: Change, ids: Iterable[int], priority: int) -> None:
    checked = parse(ApplicationSpec, {"name": "-", "priority": priority}).priority
    for application in _controlled(change, ids):
        before = application_entry(_unfinished(application))
        application.priority = checked
        _save(change, application, before)


def _save(change: Change, application: Application, before: Entry) -> None:
    after = application_entry(application)
    if change.record_edit("application", application.name, before, after, application_id=application.id):
        change.save([application], "queue", "priority")


def edit_application(change: Change, pk: int, entry: Entry) -> None:
    """Apply the keys of a document entry, `requests` included. For the owner and operators: it can set commands."""
    (application,) = _controlled(change, [pk])
    identity = {"name": _unfinished(application).name, "owner": application.owner.username}
    for key, value in (identity | {"idempotency_key": application.idempotency_key or None}).items():
        if entry.get(key, value) != value:
            raise InputError("it cannot be changed", key)
    spec = parse(ApplicationSpec, entry | identity)
    if spec.queue:
        move_applications(change, [pk], spec.queue)
    apply_applications(change, [spec.model_copy(update={"id": pk, "queue": None, "idempotency_key": None})])
