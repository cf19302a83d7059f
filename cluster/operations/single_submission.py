"""Submitting one application, for callers that wait on the one they made."""

from cluster.models import Application
from cluster.operations.change import Change
from cluster.operations.specs import ApplicationSpec
from cluster.operations.submission import apply_applications
from scheduler.errors import InputError, shown


def submit(change: Change, spec: ApplicationSpec) -> Application:
    """As in a document, but a new idempotency key asks for a new application, so it never edits a namesake."""
    owner = spec.owner or str(change.user)
    namesake = Application.objects.filter(owner__username=owner, name=spec.name, finished_at=None).first()
    (application,) = apply_applications(change, [spec])
    if application == namesake and spec.idempotency_key not in (None, namesake.idempotency_key):
        raise InputError(
            f"{owner}'s application {shown(spec.name)} (id {namesake.id}) has not finished; choose another name",
            "name",
        )
    return application
