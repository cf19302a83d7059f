"""When the agent speaks: at once if something has started, ended or been asked for, and otherwise now and then."""

import logging
import os
import random
import select
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from threading import Event, Thread

from pydantic import ValidationError

from cluster.agent import folder as files
from cluster.agent.node import NodeAgent
from cluster.agent.protocol import Heartbeat, HeartbeatReply
from cluster.agent.uploads import upload
from treadle.errors import ServerError
from treadle.server import Server

_LOOK_EVERY = 0.25
"""For a keeper that died without ringing."""
_CONFIRM_AFTER = 0.1
"""By then a short job has ended, and one heartbeat says both."""
_GATHER_FOR = 0.03
"""Short jobs that began together end together, and one heartbeat and one round then serve them all."""
_MEASURE_EVERY = 5
_SWEEP_EVERY = 3600
_MISCONFIGURED = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_FAILURES = (ServerError, ValidationError, OSError)
_NO_HEARTBEAT = "The heartbeat failed, and will be tried again"
_NO_OUTPUT = "Output could not be sent, and will be tried again"
logger = logging.getLogger(__name__)


class Daemon:
    def __init__(self, node: NodeAgent, server: Server, keep_seconds: float) -> None:
        self.node, self.server, self.keep_seconds = node, server, keep_seconds
        self.leaving = False
        self._accepted, self._has_news, self._has_output = Event(), Event(), Event()
        self._complaints: dict[str, str] = {}
        with suppress(FileExistsError):
            os.mkfifo(node.folder / files.BELL, 0o600)
        self._bell = os.open(node.folder / files.BELL, os.O_RDWR | os.O_NONBLOCK)

    def run(self) -> None:
        """Until `leaving` is set. Once the server has accepted it, no answer or lack of one ends the agent."""
        for chore in (self._listen, self._upload, self._measure, self._sweep):
            Thread(target=self._once_accepted, args=[chore], daemon=True).start()
        while not self.leaving:
            self._has_news.clear()
            sent = self.node.heartbeat()
            # The jitter keeps agents from falling into step after an outage.
            self._rest(
                sent, _CONFIRM_AFTER if self._exchange(sent) else self.node.interval * random.uniform(0.8, 1)
            )

    def _exchange(self, sent: Heartbeat) -> bool:
        try:
            answer = self.server.post(
                "agents/heartbeat/", sent.model_dump(mode="json", exclude_defaults=True)
            )
            has_news = self.node.obey(sent, HeartbeatReply.model_validate(answer))
        except _FAILURES as error:
            status = error.status if isinstance(error, ServerError) else None
            if not self._accepted.is_set() and status in _MISCONFIGURED:
                raise
            # Another agent has the node, so all that runs here was given away.
            if status == HTTPStatus.CONFLICT:
                self.node.ask_all_to_stop()
            self._complain(_NO_HEARTBEAT, str(error))
            return False
        if self._complaints.pop(_NO_HEARTBEAT, "") or not self._accepted.is_set():
            logger.info("Node %s is connected to %s", self.node.name, self.server.url)
        self._accepted.set()
        self._complain("This node takes no new work", sent.fault)
        return has_news

    def _rest(self, sent: Heartbeat, seconds: float) -> None:
        told = {each.key for each in sent.processes if each.status != "running"}
        older, until = {each.key for each in sent.processes}, time.monotonic() + seconds
        while not (self.leaving or self._has_news.is_set()) and (left := until - time.monotonic()) > 0:
            containers = self.node.containers
            ended = [each for key, each in containers.items() if key not in told and each.ending()]
            if any(not each.has_undelivered_output() for each in ended):
                if containers.keys() <= older | {each.key for each in ended}:
                    return
                left = min(left, _GATHER_FOR)
                until = time.monotonic() + left
            elif ended:
                self._has_output.set()
            if select.select([self._bell], [], [], min(left, _LOOK_EVERY))[0]:
                os.read(self._bell, 65_536)

    def _ring(self) -> None:
        with suppress(BlockingIOError):  # it has been rung enough
            os.write(self._bell, b".")

    def _once_accepted(self, chore: Callable[[], None]) -> None:
        self._accepted.wait()
        chore()

    def _listen(self) -> None:
        known = -1
        while True:
            asked_at = time.monotonic()
            with suppress(*_FAILURES, KeyError):  # heartbeats report the trouble, and bring the news later
                if known != (
                    known := self.server.get("agents/news/", node=self.node.name, after=known)["news"]
                ):
                    self._has_news.set()
                    self._ring()
                    continue
            time.sleep(max(asked_at + self.node.interval - time.monotonic(), 0))

    def _upload(self) -> None:
        while True:
            is_awaited = self._has_output.wait(self.node.interval / 4)
            self._has_output.clear()
            try:
                while upload(self.server, self.node.name, list(self.node.containers.values())):
                    self._ring()
                self._complain(_NO_OUTPUT, "")
            except _FAILURES as error:
                self._complain(_NO_OUTPUT, str(error))
                time.sleep(self.node.interval)
            if is_awaited:
                self._ring()

    def _measure(self) -> None:
        while self.node.launcher.gpus:
            time.sleep(_MEASURE_EVERY * random.uniform(0.5, 1.5))  # or it might keep step with a job's rhythm
            self.node.measure_gpus()

    def _sweep(self) -> None:
        while True:
            with suppress(OSError):
                self.node.sweep(time.time() - self.keep_seconds)
            time.sleep(_SWEEP_EVERY)

    def _complain(self, subject: str, details: str) -> None:
        if details and self._complaints.get(subject) != details:
            logger.warning("%s: %s", subject, details)
        self._complaints[subject] = details
