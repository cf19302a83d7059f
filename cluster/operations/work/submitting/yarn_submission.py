"""YARN's submission in two steps: take an id, then submit under it."""

from cluster.models import Application
from cluster.operations.change import Change
from cluster.operations.work.submitting.submission import submit
from cluster.schema.work import ApplicationSpec
from scheduler.language.errors import InputError


def reserve_id(change: Change) -> int:
    change.require("submit", "submit applications")
    change.cluster.last_application_id += 1
    return change.cluster.last_application_id


def submit_reserved(change: Change, pk: int, spec: ApplicationSpec, *, suffix: str) -> None:
    """A repeat changes nothing. YARN allows namesakes, so `suffix` is added to a name that is in use."""
    change.require("submit", "submit applications")
    own, last = Application.objects.filter(owner=change.user), change.cluster.last_application_id
    if own.filter(id=pk).exists():
        return
    if not 0 < pk <= last or Application.objects.filter(id=pk).exists():
        raise InputError("it is not free; take one from new-application", "application-id")
    name = spec.name
    if own.filter(name=name, finished_at=None).exists():
        name = f"{name[:200]} ({suffix})"
        if own.filter(name=name, finished_at=None).exists():
            raise InputError("you have an unfinished application of this name", "application-name")
    submit(change, spec.model_copy(update={"name": name}), reserved_id=pk)
