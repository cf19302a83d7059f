"""Writes to Kubernetes, made by a few threads while the bridge goes on."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Condition, Thread

from cluster.kubernetes.api import CONNECTIONS, ApiError
from cluster.queries.kubernetes import Order

_PAUSE = 1
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Errand:
    steps: list[Callable[[], object]]
    done: Callable[[int, ApiError | None], None]
    """Called in the bridge's thread, with how many steps were made, and the error of the next if it had one."""


class Errands:
    def __init__(self, may_write: Callable[[], bool]) -> None:
        self._may_write = may_write
        self._waiting: deque[Errand] = deque()
        self._ready = Condition()
        self._finished: SimpleQueue[tuple[Errand, int, ApiError | None]] = SimpleQueue()
        self._paused_until, self._is_closed = 0.0, False
        self.outstanding = 0
        self._threads = [Thread(target=self._work, daemon=True) for _ in range(CONNECTIONS)]
        for thread in self._threads:
            thread.start()

    @property
    def are_welcome(self) -> bool:
        return not self._is_closed and time.monotonic() > self._paused_until and self._may_write()

    def add(self, errand: Errand) -> None:
        self.outstanding += 1
        with self._ready:
            self._waiting.append(errand)
            self._ready.notify()

    def add_gang(
        self,
        gang: list[Order],
        write: Callable[[Order, bool], Callable[[], object]],
        done: Callable[[list[Order], tuple[Order, ApiError] | None], None],
    ) -> None:
        """Nothing is written unless a trial shows that Kubernetes would take it for every member.

        `write` gives a member's step, as a trial or not. `done` hears who is left, and whose step failed.
        """
        trials = gang if len(gang) > 1 else []
        steps = [write(order, True) for order in trials] + [write(order, False) for order in gang]

        def sort_out(made: int, error: ApiError | None) -> None:
            done(gang[max(made - len(trials), 0) :], (gang[made % len(gang)], error) if error else None)

        self.add(Errand(steps, sort_out))

    def recall(self) -> None:
        """Those that have not begun are done, with no step made."""
        with self._ready:
            while self._waiting:
                self._finished.put((self._waiting.popleft(), 0, None))
        self.collect()

    def collect(self) -> None:
        for _ in range(self._finished.qsize()):
            errand, made, error = self._finished.get()
            self.outstanding -= 1
            errand.done(made, error)

    def close(self, patience: float) -> None:
        with self._ready:
            self._is_closed = True
            self._ready.notify_all()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        for errand in self._queue():
            made, failure = 0, None
            try:
                # One that has begun is seen through a shutdown or another's pause, as it may be a gang.
                while made < len(errand.steps) and (self._may_write() if made else self.are_welcome):
                    errand.steps[made]()
                    made += 1
            except ApiError as error:
                failure = error
                if error.is_passing:
                    self._pause(error)
            self._finished.put((errand, made, failure))

    def _queue(self) -> Iterator[Errand]:
        while True:
            with self._ready:
                self._ready.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                errand = self._waiting.popleft()
            yield errand

    def _pause(self, error: ApiError) -> None:
        if time.monotonic() > self._paused_until:
            logger.warning("Pausing writes: %s", error)
        self._paused_until = time.monotonic() + max(error.retry_after, _PAUSE)
