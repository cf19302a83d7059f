"""The mail that ended applications are owed. Sending it takes no cluster lock, and no round waits for it."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection

from cluster.models import Application
from cluster.operations.change import Change
from cluster.queries.work.letters import letter
from cluster.schema.work import ApplicationSpec
from scheduler.language.errors import InputError

_AT_ONCE = 50
_CLAIM = timedelta(minutes=10)
"""For so long a mail is one worker's to send. One that is put off, or whose worker dies, is tried again then."""
_PERMANENT = 500
logger = logging.getLogger(__name__)


def take_wish(change: Change, application: Application, spec: ApplicationSpec) -> None:
    """Assigns `notify` and `notify_to`, if they are given. Saves nothing."""
    if "notify_to" in spec.model_fields_set:
        application.notify_to = spec.notify_to
    if "notify" in spec.model_fields_set:
        application.notify, application.mail_due_at = spec.notify or "", change.now if spec.notify else None
    is_asked = not spec.model_fields_set.isdisjoint(("notify", "notify_to"))
    if is_asked and application.notify and not (application.notify_to or application.owner.email):
        raise InputError(f"{application.owner}'s account has no mail address; give one", "notify_to")


def send_owed(now: datetime) -> int:
    """Returns how many were dealt with. A mail server that cannot be used raises OSError, and all stay owed."""
    owed = Application.objects.filter(mail_due_at__lte=now, finished_at__isnull=False)
    owed.filter(notify=Application.Notify.FAILED, state=Application.State.COMPLETED).update(mail_due_at=None)
    # One that the mail server hangs up on goes to the back, and so holds up no other.
    if not (batch := list(owed.select_related("owner", "queue").order_by("mail_due_at", "id")[:_AT_ONCE])):
        return 0
    mailer = get_connection()
    try:
        mailer.open()
        for application in batch:
            row = Application.objects.filter(id=application.id)
            if not row.filter(mail_due_at=application.mail_due_at).update(mail_due_at=now + _CLAIM):
                continue
            try:
                if _send(letter(application, mailer), application):
                    row.update(mail_due_at=None)
            except OSError:
                row.update(mail_due_at=now)
                raise
    finally:
        with suppress(OSError):
            mailer.close()
    return len(batch)


def _send(message: EmailMessage, application: Application) -> bool:
    """Whether it is done with: taken, or refused for good."""
    try:
        message.send()
    except (SMTPRecipientsRefused, SMTPDataError) as error:
        logger.warning("The mail about application %s was refused: %s", application.id, error)
        if isinstance(error, SMTPDataError):
            return error.smtp_code >= _PERMANENT
        return all(code >= _PERMANENT for code, _ in error.recipients.values())
    return True
