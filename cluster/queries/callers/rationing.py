"""Turns at the web's costly answers: previews, explanations, fixes, headroom, the report and exports.

A view calls `take_turn` before such work, and never under the cluster lock. The middleware ends the turn once the
answer is made and before it is sent, so a caller who waits for each answer holds only one place.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Condition
from typing import Any

from django.http import HttpRequest
from rest_framework.request import Request

PLACES = 8
"""Running or waiting, in one web process. Each holds a thread, and the pool has this many to spare."""
PLACES_FOR_ONE_USER = 3
"""A page may ask for two things at once, while the page before it is still being answered."""
KEPT_FOR_NEWCOMERS = 3
AT_ONCE = 2
"""More would finish no sooner in one Python process, and would slow its heartbeats."""
RETRY_SECONDS = 2


class Busy(Exception):
    """Nothing was changed. The message is for the caller."""


class Line:
    """First come, first served, except that each user has one turn at a time."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._places: Counter[Hashable] = Counter()
        self._waiting: dict[object, Hashable] = {}
        self._running: set[Hashable] = set()

    def __len__(self) -> int:
        with self._changed:
            return self._places.total()

    @contextmanager
    def place(self, user: Hashable) -> Iterator[None]:
        with self._changed:
            if self._places[user] >= PLACES_FOR_ONE_USER:
                raise Busy("You have too many previews, reports or exports under way. Try again in a moment.")
            if self._places.total() >= PLACES - (KEPT_FOR_NEWCOMERS if self._places[user] else 0):
                raise Busy("Too many previews, reports or exports are under way. Try again in a moment.")
            self._places[user] += 1
        try:
            yield
        finally:
            with self._changed:
                self._places -= Counter([user])

    @contextmanager
    def turn(self, user: Hashable) -> Iterator[None]:
        ticket = object()
        with self._changed:
            self._waiting[ticket] = user
            self._changed.wait_for(lambda: self._next() is ticket)
            self._running.add(self._waiting.pop(ticket))
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(user)
                self._changed.notify_all()

    def _next(self) -> object:
        if len(self._running) >= AT_ONCE:
            return None
        return next((ticket for ticket, user in self._waiting.items() if user not in self._running), None)


line = Line()


class Ration(ExitStack[Any]):
    """What one web request holds of the line."""

    has_place = has_turn = False


@contextmanager
def rationed(request: HttpRequest) -> Iterator[None]:
    with Ration() as ration:
        request.META["treadle.ration"] = ration
        yield


def take_place(request: HttpRequest | Request) -> None:
    """Raises `Busy` or returns, at once. For refusing a request before its body is read."""
    ration: Ration = request.META["treadle.ration"]
    if not ration.has_place:
        ration.enter_context(line.place(request.user.pk))
        ration.has_place = True


def take_turn(request: HttpRequest | Request) -> None:
    """Raises `Busy` at once, or returns when the work may start."""
    take_place(request)
    ration: Ration = request.META["treadle.ration"]
    if not ration.has_turn:
        ration.enter_context(line.turn(request.user.pk))
        ration.has_turn = True
