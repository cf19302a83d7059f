"""The parent of one container's processes: `python -m cluster.agent.keeper FOLDER`.

It needs neither agent nor server, so limits hold and the exit status is kept while they are down.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from cluster.agent import folder as files
from cluster.agent import processes, streams

_LOOK_EVERY = 0.25
_MIB = 1024 * 1024


class Keeper:
    def __init__(self, folder: Path) -> None:
        self.folder, self.order = folder, files.read(folder / files.ORDER)
        self.pipes: dict[int, streams.Stream] = {}
        self.written = dict.fromkeys(streams.STREAMS, 0)
        self.exit_status: int | None = None
        self.verdict: dict[str, str] = {}
        """Set when it is the keeper that ends the command."""
        self.kill_at: float | None = None
        self.terminated = False

    def run(self) -> dict[str, Any]:
        """Returns how the container ended."""
        processes.adopt_orphans()
        self._listen_for_signals()
        mark = {"boot": psutil.boot_time(), "keeper": os.getpid()}
        files.write(self.folder / files.STARTED, mark)
        try:
            self.leader = self._spawn()
        except (OSError, ValueError) as error:
            # The reason is public and the command is not, so the details go to the log.
            self._log("stderr", f"treadle: cannot start the command: {error}\n".encode(errors="replace"))
            code = 127 if isinstance(error, FileNotFoundError) else 126
            return {"status": "failed", "exit_code": code, "reason": "Its command could not be started."}
        began = next_look = time.monotonic()
        with suppress(OSError, psutil.Error):
            born = psutil.Process(self.leader.pid).create_time()
            files.write(self.folder / files.STARTED, mark | {"pid": self.leader.pid, "born": born})
        while self._reap():
            if (now := time.monotonic()) >= next_look or (self.exit_status is not None and not self.kill_at):
                self._enforce(now - began)
                next_look = now + _LOOK_EVERY
            self._pump(max(next_look - now, 0))
        for _ in range(64):  # bounded: a process beyond our sight may still hold the pipes
            self._pump(0)
        return self._outcome()

    def _listen_for_signals(self) -> None:
        self.wakeups, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "terminated", True))

    def _spawn(self) -> subprocess.Popen[bytes]:
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        self.pipes = {out: "stdout", err: "stderr"}
        leader = subprocess.Popen(
            self.order["arguments"],
            env=self.order["env"],
            cwd=self.folder / files.WORK,
            stdin=subprocess.DEVNULL,
            stdout=out_end,
            stderr=err_end,
            process_group=0,
        )
        os.close(out_end)
        os.close(err_end)
        return leader

    def _reap(self) -> bool:
        """Whether any process is left."""
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return True
                if pid == self.leader.pid:
                    self.exit_status = self.leader.returncode = os.waitstatus_to_exitcode(status)
        if sys.platform != "linux":  # elsewhere orphans do not come to us, but most stay in the group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.leader.pid, 0)
                return True
        return False

    def _enforce(self, elapsed: float) -> None:
        duration, memory, grace = self.order["duration"], self.order["memory"], self.order["grace"]
        if self.exit_status is not None:
            self._end(grace)  # what the command left behind
        if stop := files.read(self.folder / files.STOP):
            self._end(stop["grace"], status="stopped")
        if self.terminated:
            self._end(grace, status="stopped", reason="Its keeper on the node was told to stop.")
        if duration is not None and elapsed >= duration:
            self._end(grace, status="failed", reason=f"It passed its time limit of {duration:g} s.")
        if memory and (used := processes.memory_above(processes.descendants(), memory * _MIB)):
            reason = f"It passed its memory limit of {memory:,.0f} MiB, using {used / _MIB:,.0f} MiB."
            self._end(0, status="failed", reason=reason)
        if self.kill_at is not None and time.monotonic() >= self.kill_at:
            self._signal(signal.SIGKILL)

    def _end(self, grace: float, **verdict: str) -> None:
        """The first cause is the one reported; a later one can only shorten the grace."""
        deadline = time.monotonic() + grace
        if self.kill_at is None:
            self.verdict = verdict
            self._signal(signal.SIGTERM if grace else signal.SIGKILL)
        self.kill_at = min(self.kill_at or deadline, deadline)

    def _signal(self, number: int) -> None:
        """The group, and each process that has left it."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, number)
        for pid in processes.descendants():
            with suppress(ProcessLookupError, PermissionError):
                if os.getpgid(pid) != self.leader.pid:
                    os.kill(pid, number)

    def _pump(self, patience: float) -> None:
        for source in select.select([self.wakeups, *self.pipes], [], [], patience)[0]:
            if not (data := os.read(source, 65536)):
                del self.pipes[source]
            elif source in self.pipes:
                self._log(self.pipes[source], data)

    def _log(self, stream: streams.Stream, data: bytes) -> None:
        with suppress(OSError):  # a full disk costs output, not the job
            streams.append(self.folder, stream, self.written[stream], data)
            self.written[stream] += len(data)

    def _outcome(self) -> dict[str, Any]:
        status = self.exit_status or 0
        if status < 0:
            reason = f"It was ended by signal {-status} ({signal.strsignal(-status)})."
        else:
            reason = f"It exited with status {status}." if status else ""
        by_itself = {"status": "failed" if status else "completed", "reason": reason}
        return (self.verdict or by_itself) | {"exit_code": 128 - status if status < 0 else status}


def main() -> None:
    folder = Path(sys.argv[1])
    files.write(folder / files.ENDED, Keeper(folder).run())


if __name__ == "__main__":
    main()
