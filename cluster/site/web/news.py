"""Holding back an agent's answer until there is news for it. A waiting agent costs a socket and no thread."""

import asyncio
import json
import logging
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus

from django.db import DatabaseError, InterfaceError, connection
from django.http import QueryDict

from cluster.queries.agents.news import NewsReader
from cluster.site.web.messages import App, Message, Receive, Scope, Send

LONGEST_WAIT = 25
_PAUSE_WHEN_BUSY, _PAUSE_WHEN_QUIET, _PAUSE_AFTER_ERROR = 0.003, 0.01, 1
_BUSY_FOR = 1
logger = logging.getLogger(__name__)


class WaitingRoom:
    """Django answers first, so it alone decides who may ask. Only an answer that says nothing new is held back."""

    def __init__(self, django: App) -> None:
        self._django = django
        self._waiting: dict[str, dict[asyncio.Future[int], int]] = {}
        """By node: each answer to come, and the news that its agent has."""
        self._arrivals: set[str] = set()
        self._is_open, self._busy_until = True, 0.0
        self._watcher: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "news")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self._django(scope, receive, keep)
        head, body = messages[0], b"".join(each["body"] for each in messages[1:])
        if head["status"] == HTTPStatus.OK:
            query, news = QueryDict(scope["query_string"]), json.loads(body)["news"]
            if "after" in query and news == int(str(query["after"])):
                news = await self._wait(str(query["node"]), news)
                body = json.dumps({"news": news}).encode()
                headers = [each for each in head["headers"] if each[0] != b"content-length"]
                head["headers"] = [*headers, (b"content-length", b"%d" % len(body))]
        await send(head)
        await send({"type": "http.response.body", "body": body})

    def close(self) -> None:
        self._is_open = False
        for answers in self._waiting.values():
            for answer, known in answers.items():
                if not answer.done():
                    answer.set_result(known)

    async def _wait(self, node: str, known: int) -> int:
        if not self._is_open:
            return known
        answer: asyncio.Future[int] = asyncio.Future()
        self._waiting.setdefault(node, {})[answer] = known
        self._arrivals.add(node)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):  # uneven, so that agents which came together do not return together
                return await asyncio.wait_for(answer, LONGEST_WAIT * random.uniform(0.8, 1))
            return known
        finally:
            del self._waiting[node][answer]
            if not self._waiting[node]:
                del self._waiting[node]

    async def _watch(self) -> None:
        loop, reader = asyncio.get_running_loop(), NewsReader()
        while self._waiting:
            arrivals, self._arrivals = self._arrivals, set()
            found = await loop.run_in_executor(self._thread, _read, reader, arrivals)
            if found is None:
                self._arrivals |= self._waiting.keys()
                await asyncio.sleep(_PAUSE_AFTER_ERROR)
                continue
            # One who arrived during the reading may know more than it found.
            for node in found.keys() & self._waiting.keys() - self._arrivals:
                for answer, known in self._waiting[node].items():
                    if found[node] != known and not answer.done():
                        answer.set_result(found[node])
                        self._busy_until = time.monotonic() + _BUSY_FOR
            is_busy = time.monotonic() < self._busy_until
            await asyncio.sleep(_PAUSE_WHEN_BUSY if is_busy else _PAUSE_WHEN_QUIET)


def _read(reader: NewsReader, arrivals: set[str]) -> dict[str, int] | None:
    try:
        return reader.read(also=arrivals)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database cannot be read: %s", error)
        connection.close()
        return None
