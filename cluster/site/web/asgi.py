"""Hands each request to Django on a thread. The pools are bounded, as each thread keeps a database connection."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from django.urls import reverse

from cluster.queries.callers import rationing
from cluster.site import wsgi
from cluster.site.web.messages import App, Receive, Scope, Send
from cluster.site.web.news import WaitingRoom
from cluster.site.web.pool import Pool

THREADS = 4
_OWN_MACHINE = ("127.0.0.1", "::1")


class Application:
    def __init__(self, django: WSGIApplication) -> None:
        # Apart, so that slow pages cannot make agents look silent, nor a busy database the server dead.
        self._for_people = Pool(django, "people", THREADS + rationing.PLACES)
        self._for_agents = Pool(django, "agents", THREADS)
        self._for_probes = Pool(django, "probes", 1)
        self._waiting_room = WaitingRoom(self._for_agents)
        self._news, self._health = reverse("api:agent-news"), reverse("healthz")
        self._agents = self._news.removesuffix("news/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            _before_stopping(self._waiting_room.close)
            for _ in ("startup", "shutdown"):
                await send({"type": (await receive())["type"] + ".complete"})
        else:
            await self._route(scope)(_as_django_expects(scope), receive, send)

    def _route(self, scope: Scope) -> App:
        path = scope["path"]
        if (scope["method"], path) == ("GET", self._news):
            return self._waiting_room
        if path == self._health:
            return self._for_probes
        return self._for_agents if path.startswith(self._agents) else self._for_people


def _as_django_expects(scope: Scope) -> Scope:
    """WSGI spells `-` as `_`, so a client's X_Forwarded_For would pass for the proxy's X-Forwarded-For."""
    headers = [(name, value) for name, value in scope["headers"] if b"_" not in name]
    from_own_machine = (scope["client"] or [""])[0] in _OWN_MACHINE
    is_secure = from_own_machine and (b"x-forwarded-proto", b"https") in headers
    return scope | {"headers": headers, "scheme": "https" if is_secure else scope["scheme"]}


def _before_stopping(action: Callable[[], None]) -> None:
    """ASGI announces a shutdown only once every request has been answered, which is too late for those that wait."""
    loop, stop = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)
    assert callable(stop)

    def handler(number: int, frame: Any) -> None:
        loop.call_soon_threadsafe(action)
        stop(number, frame)

    signal.signal(signal.SIGTERM, handler)


application = Application(wsgi.application)
