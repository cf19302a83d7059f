"""What runs on this node: stating it for a heartbeat, and making it match the reply."""

import fcntl
import hashlib
import logging
import os
import re
import secrets
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

from cluster.agent import folder as files
from cluster.agent.container import LocalContainer
from cluster.agent.gpu_load import LoadReader
from cluster.agent.health import Health
from cluster.agent.keeper.nursery import Nursery
from cluster.agent.launching import Launcher
from cluster.agent.protocol import PLACE_DIGITS, Heartbeat, HeartbeatReply, Launch, Machine, ProcessReport
from scheduler.language.errors import InputError

_PARTING_GRACE = 2
_USE_EVERY = 60
"""Heartbeat intervals. What running jobs use costs the server a write, so it is told seldom, and of all at once."""
logger = logging.getLogger(__name__)


class NodeAgent:
    def __init__(
        self, name: str, folder: Path, machine: Machine, launcher: Launcher, address: str = ""
    ) -> None:
        self.name, self.folder, self.address = name, folder, address
        self.machine, self.launcher = machine, launcher
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = open(folder / files.LOCK, "w")  # noqa: SIM115  (held until the process ends)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise InputError(f"an agent for {name} is already running in {folder}") from None
        record = folder / "identity.json"
        if "identity" not in files.read(record):
            place = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{folder}")).hexdigest()[:PLACE_DIGITS]
            files.write(record, {"identity": place + secrets.token_hex(8)})
        self.identity = files.read(record)["identity"]
        self.sequence, self.interval = time.time_ns() // 1000, 1.0
        self.health, self._nursery = Health(folder, launcher.folders.root), Nursery(folder)
        found = (LocalContainer(each) for each in self._folders() if not (each / files.REPORTED).exists())
        self.containers = {container.key: container for container in found if container.has_begun()}
        self._gpu_loads, self._use_told_at = LoadReader(), time.monotonic()
        self._noted = set(self.containers)
        """Ends that `health` is not to hear of: it has, or they are an earlier agent's."""

    def close(self) -> None:
        self._nursery.close()
        self._lock.close()

    def heartbeat(self) -> Heartbeat:
        self.sequence += 1
        if with_use := time.monotonic() >= self._use_told_at + _USE_EVERY * self.interval:
            self._use_told_at = time.monotonic()
        reports = [each.report(with_use=with_use) for each in self.containers.values()]
        accounts = self.launcher.accounts
        for report in reports:
            if report.status != "running" and report.key not in self._noted:
                self._noted.add(report.key)
                self.health.note(report)
        return Heartbeat(
            node=self.name,
            identity=self.identity,
            sequence=self.sequence,
            machine=self.machine,
            accounts=accounts.served(),
            owners_after=accounts.owners_after if accounts.looks_up_owners else None,
            fault=self.health.fault(),
            address=self.address,
            processes=reports,
        )

    def obey(self, sent: Heartbeat, reply: HeartbeatReply) -> bool:
        """Returns whether that has made news for the server."""
        self.interval = reply.interval
        for warning in reply.warnings:
            logger.warning("%s", warning)
        if reply.sequence > sent.sequence:  # the clock was set back since an earlier run
            self.sequence = reply.sequence
            return False
        has_news = self.launcher.accounts.look_up(reply.owners, reply.last_application)
        wanted = {assignment.key: assignment for assignment in reply.assignments}
        for report in sent.processes:
            if report.key not in wanted and report.status != "running":
                self._retire(report)
            elif report.key not in wanted or wanted[report.key].stop:
                self.containers[report.key].stop(reply.grace)
        # The server believes that the room of a process it has written off is free. It is not, yet.
        if all(key in wanted or container.ending() for key, container in self.containers.items()):
            for key, assignment in wanted.items():
                if assignment.launch and key not in self.containers:
                    self.containers[key] = container = LocalContainer(self.folder / key)
                    if not container.has_begun():
                        self._start(container, assignment.launch, reply.grace, sent.fault)
                    has_news = True
        return has_news

    def _start(self, container: LocalContainer, launch: Launch, grace: float, fault: str) -> None:
        if fault:
            container.refuse("lost", f"Its node closed before it could start: {fault}")
        elif not self.launcher.accounts.serves(launch.account):
            container.refuse(
                "lost", f"Its node's agent does not run the work of the account {launch.account}."
            )
        else:
            logger.info("Starting container %s", container.key)
            try:
                container.start(self.launcher.order(container.key, launch, grace), self._nursery)
            except LookupError:
                container.refuse("broken", "Its node lacks the device or the account that it was to have.")
            except OSError as error:
                container.refuse("broken", f"Its agent could not start it: {error.strerror or error}.")

    def _retire(self, report: ProcessReport) -> None:
        logger.info("Container %s ended: %s. %s", report.key, report.status, report.reason)
        self._noted.discard(report.key)
        self.containers.pop(report.key).retire()

    def measure_gpus(self) -> None:
        containers = list(self.containers.values())
        loads = self._gpu_loads.read({name for each in containers for name in each.own_gpus})
        for container in containers:
            container.note_gpu_loads(loads)

    def ask_all_to_stop(self) -> None:
        for container in self.containers.values():
            container.stop(_PARTING_GRACE)

    def stop_all_and_wait(self) -> None:
        """Returns once every process is gone."""
        self.ask_all_to_stop()
        while not all([container.ending() for container in self.containers.values()]):  # noqa: C419
            time.sleep(0.05)

    def sweep(self, before: float) -> None:
        """Delete the records and the folders of containers whose end was reported before this time."""
        for folder in self._folders():
            with suppress(OSError):
                if (folder / files.REPORTED).stat().st_mtime < before:
                    shutil.rmtree(folder)
        self.launcher.folders.sweep(
            before, lambda: {each.job_folder for each in list(self.containers.values())}
        )

    def _folders(self) -> list[Path]:
        return [
            self.folder / name for name in os.listdir(self.folder) if re.fullmatch("[0-9]+-[0-9a-f]+", name)
        ]
