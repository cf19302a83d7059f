"""The one Celery task. The database says what is due; the message only says "look"."""

from celery import shared_task
from django.db import close_old_connections

from cluster.operations import wakeup
from cluster.rounds import driver


@shared_task(name=wakeup.TASK)  # type: ignore[untyped-decorator]
def work() -> None:
    close_old_connections()
    if driver.work():
        wakeup.wake()
