"""The mail about an application that has ended. It has nothing that is only for the owner's eyes."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone

from cluster.models import Application, Container

_FAILURES_SHOWN = 20


def letter(application: Application, mailer: Any) -> EmailMessage:
    return EmailMessage(
        subject=f"Treadle: {application.name} ({application.id}) {application.state}",
        body="\n".join(_lines(application)) + "\n",
        to=application.notify_to or [application.owner.email],
        headers={"Auto-Submitted": "auto-generated"},
        connection=mailer,
    )


def _lines(application: Application) -> Iterator[str]:
    yield f"{application.owner}'s application {application.id}, {application.name}, has ended: {application.state}."
    yield from filter(None, [application.reason])
    yield ""
    moments = {"Submitted": application.submitted_at, "Started": application.started_at}
    for title, moment in (moments | {"Ended": application.finished_at}).items():
        if moment:
            yield f"{title}: {timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
    containers = Container.objects.filter(request__application=application)
    if states := Counter(containers.values_list("state", flat=True).iterator()):
        yield f"Containers: {', '.join(f'{count:,} {state}' for state, count in sorted(states.items()))}"
    failures = containers.filter(state=Container.State.FAILED).select_related("request", "node")
    for each in failures.order_by("request", "index", "id")[:_FAILURES_SHOWN]:
        yield f"  {each.request.name}, index {each.shown_index}, failed on {each.node_name}. {each.reason}"
    if (more := states[Container.State.FAILED] - _FAILURES_SHOWN) > 0:
        yield f"  and {more:,} more"
    yield ""
    yield f"`treadle logs {application.id}` prints its output."
    if settings.TREADLE_PUBLIC_URL:
        yield f"{settings.TREADLE_PUBLIC_URL}/applications/{application.id}/"
