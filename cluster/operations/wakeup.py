"""Asking a worker for a round. The message carries nothing, so losing it costs one tick at most."""

import logging
from threading import Lock, Thread

from celery import current_app

TASK = "treadle.work"
_PATIENCE = 0.25
_sending = Lock()
logger = logging.getLogger(__name__)


def wake() -> None:
    """Returns promptly whatever state the broker is in."""
    if _sending.acquire(timeout=_PATIENCE):
        sender = Thread(target=_send, daemon=True)
        sender.start()
        sender.join(_PATIENCE)


def _send() -> None:
    try:
        with current_app.connection_for_write(transport_options={"max_retries": 0}) as connection:
            current_app.send_task(TASK, connection=connection, ignore_result=True)
    except Exception as error:  # each transport has errors of its own, and the tick makes up for any of them
        logger.warning("Could not wake a round: %s", error)
    finally:
        _sending.release()
