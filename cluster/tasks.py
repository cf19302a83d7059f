"""The Celery tasks. The database says what is due; a message only says "look"."""

import logging
import time
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

from celery import shared_task
from celery.signals import worker_init
from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, connection
from django.utils import timezone

from cluster.documents.replaying import replayer
from cluster.operations import mail, replays, wakeup
from cluster.rounds import driver

_POLL_EVERY = 2
_LONGEST_MAIL_PAUSE = 60
_working, _replaying = Lock(), Lock()
logger = logging.getLogger(__name__)


@shared_task(name=wakeup.TASK)  # type: ignore[untyped-decorator]
def work() -> None:
    if _take_turn():
        wakeup.wake()


@shared_task(name=wakeup.REPLAY_TASK)  # type: ignore[untyped-decorator]
def replay() -> None:
    """It returns at once, since rounds come through the same worker."""
    if _replaying.acquire(blocking=False):
        Thread(target=_run_replays, daemon=True).start()


def _run_replays() -> None:
    try:
        replayer.run_waiting()
    except Exception:
        logger.exception("A replay failed")
    finally:
        _replaying.release()
        connection.close()


def _take_turn() -> bool:
    """Returns whether work is left. The tick asks again for whatever fails here."""
    with _working:
        try:
            close_old_connections()  # replaces only one that is broken
            return driver.work()
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database cannot be used: %s", error)
            return False


@worker_init.connect  # type: ignore[untyped-decorator]
def _start_polling(**_: Any) -> None:
    Thread(target=_poll, daemon=True).start()
    if settings.TREADLE_SENDS_MAIL:
        Thread(target=_send_mail, daemon=True).start()


def _poll() -> None:
    """So that rounds go on while the broker is down. With nothing due, a turn is two small queries."""
    while True:
        try:
            if _working.locked() or not _take_turn():
                _look_for_replays()
                time.sleep(_POLL_EVERY)
        except Exception:  # as Celery would for the task: the next turn may go better
            logger.exception("A round failed")
            time.sleep(_POLL_EVERY)


def _look_for_replays() -> None:
    with suppress(OperationalError, InterfaceError):  # the next turn says so, and connects again
        if replays.any_is_due(timezone.now()):
            replay()


def _send_mail() -> None:
    """In a thread of its own, so that a slow mail server holds up no round."""
    pause = _POLL_EVERY
    while True:
        try:
            close_old_connections()
            while mail.send_owed(timezone.now()):
                pass
            pause = _POLL_EVERY
        except Exception as error:
            is_foreseen = isinstance(error, OSError | OperationalError | InterfaceError)
            logger.warning("Mail cannot be sent, and stays owed: %s", error, exc_info=not is_foreseen)
            pause = min(pause * 2, _LONGEST_MAIL_PAUSE)
        time.sleep(pause)
