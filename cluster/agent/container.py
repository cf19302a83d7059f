"""One container as its agent sees it. All that matters is on disk, so a new agent can take it over."""

import fcntl
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import ValidationError

from cluster.agent import folder as files
from cluster.agent import processes, streams
from cluster.agent.launching import Launcher
from cluster.agent.protocol import Launch, OutputChunk, ProcessReport

_ROOT = Path(__file__).resolve().parents[2]
_CLOCK_DRIFT = 30


class LocalContainer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.key = folder, folder.name
        self._keeper: subprocess.Popen[bytes] | None = None
        self._ending: ProcessReport | None = None
        self._delivered = dict.fromkeys(streams.STREAMS, 0)
        self._grace: float | None = None

    def has_begun(self) -> bool:
        """In this order: a keeper writes its mark before it can let go of the lock."""
        return self._is_kept() or (self.folder / files.STARTED).exists()

    def start(self, launch: Launch, launcher: Launcher, grace: float) -> None:
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            (work := self.folder / files.WORK).mkdir(exist_ok=True)
            files.write(self.folder / files.ORDER, launcher.order(launch, work, grace))
            with open(self.folder / files.LOCK, "w") as lock, open(self.folder / "keeper.log", "w") as log:
                # The keeper inherits the lock, so there is no moment at which it lives unseen.
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._keeper = subprocess.Popen(
                    [sys.executable, "-m", "cluster.agent.keeper", str(self.folder)],
                    cwd=_ROOT,
                    env={
                        name: value
                        for name, value in os.environ.items()
                        if name.startswith(("PYTHON", "LD_"))
                    },
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            reason = f"Its agent could not start it: {error.strerror}."
            self._ending = ProcessReport(key=self.key, status="failed", reason=reason)

    def stop(self, grace: float) -> None:
        if not self.ending() and (self._grace is None or grace < self._grace):
            try:
                files.write(self.folder / files.STOP, {"grace": grace})
                self._grace = grace
            except OSError:  # a job that has filled the disk must still be stoppable
                if (
                    keeper := self._keeper.pid
                    if self._keeper
                    else files.read(self.folder / files.STARTED).get("keeper")
                ):
                    os.kill(keeper, signal.SIGTERM)

    def ending(self) -> ProcessReport | None:
        """None for as long as any of its processes is left."""
        if self._ending is None and not self._is_kept():
            try:
                self._ending = ProcessReport(key=self.key, **files.read(self.folder / files.ENDED))
            except ValidationError:
                self._ending = self._clear_up()
        return self._ending

    def report(self, *, with_output: bool) -> ProcessReport:
        """An end is reported only together with the last of the output."""
        running = ProcessReport(key=self.key, status="running")
        if not with_output:
            return running
        report = self.ending() or running
        tails = {
            stream: streams.read_tail(self.folder, stream, self._delivered[stream])
            for stream in streams.STREAMS
        }
        output = {
            stream: OutputChunk(start=start, data=data) for stream, (start, data) in tails.items() if data
        }
        return report.model_copy(update={"output": output})

    def delivered(self, report: ProcessReport) -> None:
        self._delivered |= {stream: chunk.start + len(chunk.data) for stream, chunk in report.output.items()}

    def retire(self) -> None:
        with suppress(OSError):  # without the mark, the end is merely reported once more
            (self.folder / files.ORDER).unlink(missing_ok=True)
            files.write(self.folder / files.REPORTED, {})

    def _is_kept(self) -> bool:
        if self._keeper:
            return self._keeper.poll() is None
        try:
            with open(self.folder / files.LOCK) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _clear_up(self) -> ProcessReport | None:
        """The keeper died without a word. Nobody can learn the exit status now, so nothing may go on running."""
        started = files.read(self.folder / files.STARTED)
        if abs(started.get("boot", psutil.boot_time()) - psutil.boot_time()) > _CLOCK_DRIFT:
            ending = ProcessReport(key=self.key, status="lost", reason="Its machine restarted.")
        else:
            ending = ProcessReport(key=self.key, status="failed", reason="Its keeper on the node died.")
        left = list(processes.marked(files.MARK, str(self.folder / files.WORK)))
        left += processes.family(started["pid"], started["born"]) if "pid" in started else []
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        return None if left else ending
