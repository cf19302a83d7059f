"""Submitting applications, and editing those that exist."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from cluster.models import Application, Request
from cluster.operations.accounts.users import ADMIN, create_user, users_named
from cluster.operations.change import Change
from cluster.operations.mail import take_wish
from cluster.operations.ownership import refuse_for_pods
from cluster.operations.work import containers
from cluster.operations.work.books import Rows, live
from cluster.operations.work.ledger import keep_queue
from cluster.operations.work.submitting.admission import Admission
from cluster.operations.work.submitting.dependencies import Wish, tie
from cluster.operations.work.submitting.namesakes import Namesakes
from cluster.operations.work.submitting.request_rules import (
    check_gang,
    check_locality,
    check_program,
    check_request,
    request_specs,
)
from cluster.operations.work.submitting.restoring import restore, take_progress
from cluster.queries.entries import application_entry, request_entry, without
from cluster.queries.inventory.labels import declared_keys
from cluster.schema.work import PROGRESS_KEYS, ApplicationSpec, RequestSpec, RunningSpec
from cluster.storage import rows
from cluster.storage.reading import having
from scheduler.language.errors import InputError, at
from scheduler.life import ends, indexes
from scheduler.life.applications import conclude, recount, restart_waits

_PLAIN_KEYS = ("priority", "tags", "gang", "preemptable", "preempts")
_APPLICATION_FIELDS = (
    "queue",
    "idempotency_key",
    "not_before",
    "notify",
    "notify_to",
    "mail_due_at",
    *_PLAIN_KEYS,
)
_REQUEST_DEFAULTS = request_entry(Request(name="", count=-1))
_REQUEST_FIELDS = [*_REQUEST_DEFAULTS, "finished", "pending", "waiting_since", "explanation"]


def apply_applications(change: Change, specs: Sequence[ApplicationSpec]) -> list[Application]:
    """Create or edit, matching by owner and name among the unfinished. Returns each spec's application."""
    batch, applications = _Batch(change, specs), []
    for index, spec in enumerate(specs):
        with at(place := f"applications[{index}] ({spec.name})"):
            applications.append(batch.apply(spec, place))
    batch.save()
    return applications


def submit(change: Change, spec: ApplicationSpec, *, reserved_id: int | None = None) -> Application:
    """One application. Unlike in a document, a new idempotency key asks for a new one, and never edits a namesake."""
    batch = _Batch(change, [spec], may_give_keys=False)
    if reserved_id:
        batch.free_ids, spec = {reserved_id}, spec.model_copy(update={"id": reserved_id})
    application = batch.apply(spec, "")
    batch.save()
    return application


class _Batch:
    """Reads what it needs first and writes at the end, so that thousands of applications cost a few queries."""

    def __init__(
        self, change: Change, specs: Sequence[ApplicationSpec], *, may_give_keys: bool = True
    ) -> None:
        """Without `may_give_keys`, an entry with a new idempotency key never means an application that exists."""
        change.require("submit", "submit applications")
        self.change, self.admission, self.label_keys = change, Admission(change), declared_keys()
        self.caller = change.user.username if change.user else ADMIN
        self.owners = users_named({spec.owner or self.caller for spec in specs})
        every = Application.objects.select_related("owner", "queue")
        editable = (spec.name for spec in specs if may_give_keys or not spec.idempotency_key)
        unfinished = list(having(every.filter(finished_at=None), "name", editable))
        self.namesakes = Namesakes(unfinished, specs)
        keyed = having(
            every.filter(idempotency_key__gt=""),
            "idempotency_key",
            (s.idempotency_key for s in specs if s.idempotency_key),
        )
        self.by_key = {(each.owner_id, each.idempotency_key): each for each in keyed}
        self.requests: defaultdict[int, dict[str, Request]] = defaultdict(dict)
        for request in having(Request.objects.all(), "application", (each.id for each in unfinished)):
            self.requests[request.application_id][request.name] = request
        wished = {spec.id for spec in specs if spec.id and change.may("operate")}
        self.free_ids = wished - set(having(Application.objects.values_list("id", flat=True), "id", wished))
        change.cluster.last_application_id = max([change.cluster.last_application_id, *self.free_ids])
        self.seen: set[Application] = set()
        self.created: list[Application] = []
        self.edited: list[Application] = []
        self.redated: list[Application] = []
        self.new_requests: list[Request] = []
        self.edited_requests: list[Request] = []
        self.running: list[tuple[Request, RunningSpec]] = []
        self.wishes: list[Wish] = []
        self.given: dict[object, Application | None] = {}

    def apply(self, spec: ApplicationSpec, place: str) -> Application:
        owner = self._owner(spec)
        existing = self.namesakes.meant(owner.pk, spec, self.seen)
        if not spec.preemptable and (not existing or existing.preemptable):
            self.change.require("operate", "keep an application from preemption")
        specs = request_specs(spec, self.requests[existing.id] if existing else ())
        if exported := any(each.model_fields_set.intersection(PROGRESS_KEYS) for each in specs):
            self.change.require("operate", "give 'running', 'finished' or other progress")
        repeated = self.by_key.get((owner.pk, spec.idempotency_key)) if spec.idempotency_key else None
        if repeated in self.seen and repeated != existing:
            raise InputError(f"{repeated} has the same key", "idempotency_key")
        if repeated and not (exported and repeated == existing):  # an edited export is no retry
            return repeated
        if existing in self.seen:
            raise InputError(f"{owner}'s application is given twice")
        old_queue = existing and existing.queue_id
        application = self._edit(existing, spec) if existing else self._create(owner, spec, exported)
        self.seen.add(application)
        self.namesakes.add(application)
        self.by_key[owner.pk, application.idempotency_key] = application
        # A name that two entries share is looked up as any other, and so refused.
        self.given[owner.pk, spec.name] = None if (owner.pk, spec.name) in self.given else application
        self.given[spec.id] = application
        if spec.after or (existing and "after" in spec.model_fields_set):
            self.wishes.append((application, spec.after, place))
        changed = set()
        for index, each in enumerate(specs):
            with at(f"requests[{index}] ({each.name})"):
                if self._request(application, each, restoring=not existing):
                    changed.add(each.name)
        if existing and application.queue and application.queue_id != old_queue:
            for request in self.requests[application.id].values():
                if request.live + request.pending:
                    with at(f"queue: request {request.name}"):
                        self.admission.check_size(application.queue, request.resources)
        if application.gang:
            check_gang(self.requests[application.id].values())
        # An export was admitted long ago. Limits may have tightened since, and losses can make any two requests wait.
        if existing or not exported:
            check_locality(self.requests[application.id].values(), changed)
        return application

    def save(self) -> None:
        self.change.create(self.created)
        self.change.save(self.edited, *_APPLICATION_FIELDS)
        self.change.create(self.new_requests)
        self.change.save(self.edited_requests, *_REQUEST_FIELDS)
        restart_waits(Rows(self.change), self.redated)  # time that it chose to sit out was no wait
        if self.wishes:
            tie(self.change, self.wishes, self.given)
        if self.running:
            restore(self.change, self.running)
            self.change.touch()
        touched = (*self.new_requests, *self.edited_requests)
        conclude(Rows(self.change), [each.application for each in touched if not each.live + each.pending])
        for request in self.edited_requests:
            if request.live and (request.command or request.live + request.finished > request.count):
                containers.stop_surplus(self.change, request)

    def _owner(self, spec: ApplicationSpec) -> User:
        name = spec.owner or self.caller
        if name != self.caller and not self.change.may("operate"):
            raise PermissionDenied("only operators may give 'owner'")
        if name not in self.owners:
            with at("owner"):
                self.owners[name] = create_user(self.change, name)
        return self.owners[name]

    def _create(self, owner: User, spec: ApplicationSpec, exported: bool) -> Application:
        cluster = self.change.cluster
        if spec.id in self.free_ids:
            self.free_ids.remove(pk := spec.id)
        else:
            pk = cluster.last_application_id = cluster.last_application_id + 1
        restored = any(each.running or each.finished for each in spec.requests)
        with at("queue"):
            copied = exported or (
                spec.id is not None and spec.owner is not None and self.change.may("operate")
            )
            queue = self.admission.queue_for(owner, spec.queue, restoring=copied)
        application = Application(
            id=pk,
            name=spec.name,
            owner=owner,
            queue=queue,
            priority=spec.priority,
            tags=spec.tags,
            preemptable=spec.preemptable,
            preempts=spec.preempts,
            idempotency_key=spec.idempotency_key or "",
            not_before=self._not_before(spec),
            gang=spec.gang,
            submitted_at=self.change.now,
        )
        if restored:
            application.state, application.started_at = Application.State.RUNNING, self.change.now
        take_wish(self.change, application, spec)
        entry = application_entry(application)
        self.change.record_edit("application", spec.name, None, entry, invalidates=False, application_id=pk)
        self.created.append(application)
        return application

    def _edit(self, application: Application, spec: ApplicationSpec) -> Application:
        before, given = application_entry(application), spec.model_fields_set
        rows.assign(application, {key: getattr(spec, key) for key in given.intersection(_PLAIN_KEYS)})
        if "not_before" in given and (not_before := self._not_before(spec)) != application.not_before:
            if application.started_at:
                raise InputError("it cannot change once the application has started", "not_before")
            self.redated += [application] * bool(application.not_before)
            application.not_before = not_before
        application.idempotency_key = spec.idempotency_key or application.idempotency_key
        take_wish(self.change, application, spec)
        if spec.queue and spec.queue != before["queue"]:
            with at("queue"):
                application.queue = self.admission.queue_for(application.owner, spec.queue)
        after = application_entry(application)
        if after["queue"] != before["queue"]:
            keep_queue(application, before["queue"] or "root")
        if self.change.record_edit("application", spec.name, before, after, application_id=application.id):
            refuse_for_pods(application)
            self.edited.append(application)
        return application

    def _not_before(self, spec: ApplicationSpec) -> datetime | None:
        with at("not_before"):
            return None if spec.not_before is None else self.change.moment(spec.not_before)

    def _request(self, application: Application, spec: RequestSpec, *, restoring: bool) -> bool:
        """Whether anything changed."""
        request = self.requests[application.id].setdefault(spec.name, Request(application=application))
        request.application = application
        before, size = request_entry(request) if request.id else None, request.resources
        rows.assign(request, spec.given(*PROGRESS_KEYS))
        after = without(request_entry(request), before or _REQUEST_DEFAULTS)
        if not after:
            return False
        refuse_for_pods(application)
        check_request(request, after, self.label_keys)
        if request.runs_for is not None and not self.change.simulation_start:
            raise InputError(
                "it is for `treadle simulate` only; the limit of a real run is its duration", "runs_for"
            )
        if not (restoring and "running" in spec.model_fields_set):
            check_program(request, after)
        if (
            ("resources" in after or (before and after.get("count", 0) > before["count"]))
            and application.queue
            and not (restoring and "running" in spec.model_fields_set)
        ):
            self.admission.check_size(application.queue, request.resources)
        if restoring:
            self.running += [(request, each) for each in take_progress(request, spec)]
        if before and "resources" in after:
            request.containers.filter(former_size__isnull=True).update(former_size=size)
        if before and "count" in after and request.command and request.taken:
            numbers = live().filter(request=request).values_list("index", flat=True)
            running = indexes.runs_of(index or 0 for index in numbers)
            request.finished = ends.finished_below(request.count, request.taken, running)
        if after.keys() & {"hosts", "racks"}:  # the wait for its old places says nothing of the new
            request.waiting_since = None
        recount(request, self.change.now)
        request.explanation_id = request.explanation_id if request.pending else None
        more_of_the_same = before is None or (
            after.keys() == {"count"} and after["count"] > before["count"] and not request.gang
        )
        more_of_the_same &= restoring or not application.gang
        self.change.record_edit(
            "request",
            str(request),
            before,
            (before or {}) | after,
            invalidates=not more_of_the_same,
            application_id=application.id,
        )
        (self.edited_requests if request.id else self.new_requests).append(request)
        return True
