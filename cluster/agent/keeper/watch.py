"""Seeing one container through: starting it, enforcing its limits, and writing down how it ended."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from cluster.agent import folder as files
from cluster.agent import processes
from cluster.agent.keeper import starter
from cluster.agent.keeper.meter import Meter
from cluster.agent.keeper.order import Order, as_options
from cluster.agent.keeper.relay import Relay

_LOOK_EVERY = 0.25
_MIB = 1024 * 1024
_RECORD_SIZE = 2048
_SHUTDOWN_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PROBE_PATIENCE = 60
_SHUT_DOWN = {"status": "broken", "reason": "Its node was shutting down."}


def keep(folder: Path, lock: int) -> None:
    try:
        with open(folder / files.ENDED, "wb", buffering=0, opener=files.private) as record:
            record.write(b" " * _RECORD_SIZE)
            ending = json.dumps(Keeper(folder).run()).encode()
            while folder.exists():
                with suppress(OSError):  # a copy-on-write disk can be too full even for this
                    os.pwrite(record.fileno(), ending, 0)
                    os.fsync(record.fileno())
                    break
                time.sleep(1)
    finally:
        os.close(lock)
        with suppress(OSError):
            os.write(os.open(folder.parent / files.BELL, os.O_WRONLY | os.O_NONBLOCK), b".")


class Keeper:
    def __init__(self, folder: Path) -> None:
        self.folder, self.order = folder, Order.of(files.read(folder / files.ORDER))
        self.relay = Relay(folder, self.order.identity, errors_apart=bool(self.order.error_output))
        self.mark = {"boot": psutil.boot_time(), "keeper": os.getpid(), "folder": self.order.folder}
        self.exit_status: int | None = None
        self.verdict: dict[str, str] = {}
        """Set when the exit status is not the whole story."""
        self.exited_at: float | None = None
        self.kill_at: float | None = None
        self.signals: set[int] = set()
        self.workdir = ""
        self.meter = Meter(folder)

    def run(self) -> dict[str, Any]:
        """Returns how the container ended."""
        processes.adopt_orphans()
        wakeups = self._listen_for_signals()
        files.write(self.folder / files.STARTED, self.mark)
        self.began = time.monotonic()
        try:
            news = self._spawn()
        except OSError as error:
            return {"status": "broken", "reason": f"Its node could not start a process: {error.strerror}."}
        sources, heard, next_look = [wakeups, news], b"", self.began + _LOOK_EVERY
        while self._reap() or news in sources:
            self._obey()
            if time.monotonic() >= next_look:
                self._enforce_limits()
                if news not in sources:  # until then, its process is a copy of this one
                    self.meter.look(self._processes())
                next_look = time.monotonic() + _LOOK_EVERY
            for source in self.relay.pump(sources, max(next_look - time.monotonic(), 0)):
                if source == wakeups:
                    os.read(wakeups, 65_536)
                    continue
                data, opened, _, _ = socket.recv_fds(self._from_starter, 65_536, 2)
                heard += data
                if opened:
                    self.relay.write_to(*opened)
                if not data:
                    sources.remove(news)
                    self._take_news(heard)
        used = self.meter.reading()
        self._wait_for_a_shutdown()
        ending: dict[str, Any] = self._outcome() | {"used": used}
        self.relay.finish()
        return ending | {"reason": " ".join(filter(None, [ending["reason"], *sorted(self.relay.complaints)]))}

    def _listen_for_signals(self) -> int:
        wakeups, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        for number in (*_SHUTDOWN_SIGNALS, signal.SIGUSR1, signal.SIGCHLD):
            signal.signal(number, lambda received, _: self.signals.add(received))
        return wakeups

    def _spawn(self) -> int:
        stdout, stderr = self.relay.open("stdout"), self.relay.open("stderr")
        self._from_starter, telling = socket.socketpair()
        with telling:
            self.leader = starter.start(self.order, stdout, stderr, telling.fileno())
        os.close(stdout)
        os.close(stderr)
        return self._from_starter.fileno()

    def _take_news(self, lines: bytes) -> None:
        facts: dict[str, Any] = {}
        for line in lines.splitlines():
            with suppress(ValueError):  # it was killed in mid-sentence
                facts |= json.loads(line)
        self.verdict = self.verdict or facts.pop("verdict", {})
        self.workdir = facts.get("workdir", "")
        with suppress(psutil.Error):
            facts |= {"pid": self.leader, "born": psutil.Process(self.leader).create_time()}
        with suppress(OSError):
            files.write(self.folder / files.STARTED, self.mark | facts)

    def _reap(self) -> bool:
        """Whether any of the job's processes is left."""
        copiers = self.relay.copiers
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return self.exit_status is None or not copiers or bool(self._processes())
                if pid == self.leader:
                    self.exit_status, self.exited_at = os.waitstatus_to_exitcode(status), time.monotonic()
                elif pid in copiers:
                    copiers[pid].returncode = os.waitstatus_to_exitcode(status)
        if sys.platform != "linux":  # elsewhere orphans do not come to us, but most stay in the group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.leader, 0)
                return True
        return False

    def _processes(self) -> list[int]:
        copiers = self.relay.copiers
        return [pid for pid in processes.descendants() if pid not in copiers]

    @property
    def _is_shutting_down(self) -> bool:
        return not self.signals.isdisjoint(_SHUTDOWN_SIGNALS)

    def _obey(self) -> None:
        if self._is_shutting_down:
            self._end(self.order.grace, **_SHUT_DOWN)
        if signal.SIGUSR1 in self.signals:
            self._end(self.order.grace, status="stopped", reason="")
        if signal.SIGCHLD in self.signals:  # which is also how the agent says "look"
            self.signals.discard(signal.SIGCHLD)
            self._look_for_a_stop()

    def _look_for_a_stop(self) -> None:
        if stop := files.read(self.folder / files.STOP):
            self._end(stop["grace"], status="stopped", reason="")

    def _enforce_limits(self) -> None:
        duration, memory, grace = self.order.duration, self.order.memory, self.order.grace
        now = time.monotonic()
        self._look_for_a_stop()
        if not (self.folder / files.LOCK).exists():
            self._end(0, status="lost", reason="")  # no agent can find it now, so it would be started again
        if self.exited_at is not None:
            # What is left may be finishing the command's work, as a filter on its output would.
            if now >= self.exited_at + grace and self.kill_at is None:
                self.relay.complaints.add(f"Processes that it left behind were stopped after {grace:g} s.")
                self._end(grace)
        elif duration is not None and now >= self.began + duration:
            self._end(grace, status="failed", reason=f"It passed its time limit of {duration:g} s.")
        if memory and (used := processes.memory_above(self._processes(), memory * _MIB)):
            reason = f"It passed its memory limit of {memory:,.0f} MiB, using {used / _MIB:,.0f} MiB."
            self._end(0, status="failed", reason=reason)
        if self.kill_at is not None and time.monotonic() >= self.kill_at:
            self._signal(signal.SIGKILL)

    def _end(self, grace: float, **verdict: str) -> None:
        """The first cause is the one reported; a later one can only shorten the grace."""
        deadline = time.monotonic() + grace
        if self.kill_at is None:
            self.verdict = self.verdict or verdict
            self._signal(signal.SIGTERM if grace else signal.SIGKILL)
        self.kill_at = min(self.kill_at or deadline, deadline)

    def _signal(self, number: int) -> None:
        """The group, and each process that has left it."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader, number)
        for pid in self._processes():
            with suppress(ProcessLookupError, PermissionError):
                if os.getpgid(pid) != self.leader:
                    os.kill(pid, number)

    def _wait_for_a_shutdown(self) -> None:
        """At a reboot every process gets the signal, and the job may get its own first."""
        status = self.exit_status or 0
        was_signalled = (-status if status < 0 else status - 128) in _SHUTDOWN_SIGNALS
        until = time.monotonic() + (1 if was_signalled else min((time.monotonic() - self.began) / 10, 0.1))
        while self.kill_at is None and not self._is_shutting_down and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 0.01))

    def _outcome(self) -> dict[str, Any]:
        status = self.exit_status or 0
        code = {"exit_code": 128 - status if status < 0 else status}
        if self.verdict or (self._is_shutting_down and self.kill_at is None):
            return (self.verdict or _SHUT_DOWN) | code
        if not status:
            return {"status": "completed", "reason": ""} | code
        if fault := self._fault_of_node():
            return {"status": "broken", "reason": fault} | code
        if status < 0:
            return {
                "status": "failed",
                "reason": f"It was ended by signal {-status} ({signal.strsignal(-status)}).",
            } | code
        return {"status": "failed", "reason": f"It exited with status {status}."} | code

    def _fault_of_node(self) -> str:
        ran_in_own_folder = self.workdir == self.order.folder
        with suppress(OSError):
            if ran_in_own_folder and (
                self.relay.met_full_disk or files.is_full(Path(self.order.folder).parent)
            ):
                return "Its node's disk was full."
        return (
            "Its node's wrapper fails even with nothing to run."
            if self.order.probe and not self._probe()
            else ""
        )

    def _probe(self) -> bool:
        identity = None if self.order.stays_root else self.order.identity
        options = as_options(identity)
        options |= dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        try:
            return not subprocess.call(
                self.order.probe, env=self.order.env, timeout=_PROBE_PATIENCE, **options
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
