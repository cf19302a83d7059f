"""Running an application that has ended again, as a new one."""

from django.core.exceptions import PermissionDenied

from cluster.models import Application, Container, Request
from cluster.operations.change import Change
from cluster.operations.ownership import refuse_for_pods
from cluster.operations.work.submitting.submission import submit
from cluster.queries.entries import Entry, application_entry, request_entry
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec
from scheduler.language.errors import InputError
from treadle.arrays import array_of, index_at

_NOT_REPEATED = ("id", "idempotency_key", "after", "not_before")


def rerun(change: Change, original: Application, *, failed: bool, key: str) -> Application:
    """With `failed`, only what did not complete. It belongs to the same owner, whoever asks."""
    if change.access and not change.access.may_see_secrets(original):
        raise PermissionDenied(f"only its owner and operators may run {original.name} again")
    refuse_for_pods(original)
    if repeated := Application.objects.filter(owner=original.owner, idempotency_key=key).first():
        return repeated
    if not original.finished_at:
        raise InputError(f"{original.name} has not ended; wait for it, or kill it")
    is_partial = failed and not (original.gang and original.state != Application.State.COMPLETED)
    requests = [(_remainder if is_partial else request_entry)(each) for each in original.requests.all()]
    if not (requests := [each for each in requests if each["count"]]):
        raise InputError(f"nothing of {original.name} {'failed' if failed else 'is asked for'}")
    entry = {name: value for name, value in application_entry(original).items() if name not in _NOT_REPEATED}
    return submit(change, parse(ApplicationSpec, entry | {"idempotency_key": key, "requests": requests}))


def _remainder(request: Request) -> Entry:
    """The request with just the indexes that failed, were killed or never ran. A gang is repeated whole."""
    ends = list(request.containers.values_list("index", "state"))
    if len({position for position, _ in ends}) < request.finished and not request.gang:
        raise InputError(
            f"some containers of {request} are no longer on record, so it is not known which failed"
        )
    done = {position for position, state in ends if state == Container.State.COMPLETED}
    left, entry = [each for each in range(request.count) if each not in done], request_entry(request)
    if not left:
        return entry | {"count": 0}
    if len(left) == request.count or request.gang:
        return entry
    if not request.command:
        return entry | {"count": len(left), "array": ""}
    array = array_of(index_at(request.array, position) for position in left)
    # A program that takes its share of the work by index and count must get the same share.
    env = {"TREADLE_COUNT": str(request.count)} | request.env
    return entry | {"count": len(array), "array": str(array), "env": env}
