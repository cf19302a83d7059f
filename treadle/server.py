"""Calling Treadle's API over HTTP."""

import json
import random
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit
from weakref import finalize

import httpx

from scheduler.language.errors import InputError, shown
from treadle.errors import ServerError, Unreachable, Untrusted
from treadle.network import Address, proxy_for, verified_tls

_TIMEOUT = httpx.Timeout(40, connect=5)
"""Longer than the server holds back an agent's news."""
_LIMITS = httpx.Limits(keepalive_expiry=1.5)
"""A connection that the server is closing would fail the next call."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2


class Server:
    """Threads may share one. A call that is safe to repeat is tried again for `patience` seconds."""

    def __init__(self, url: Address, token: str, patience: float = 0) -> None:
        if not (token.isascii() and token.isalnum()):
            raise InputError("this is not a token; `treadle token create USER` prints one", "TREADLE_TOKEN")
        self.url, self._patience, proxy = url, patience, proxy_for(url.scheme, url.host, url.port)
        self._http = httpx.Client(
            headers={"Authorization": f"Token {token}", "Accept": "application/json, */*;q=0.1"},
            timeout=_TIMEOUT,
            limits=_LIMITS,
            trust_env=False,
            proxy=proxy and proxy.geturl(),
            # Loading the authorities takes as long as the rest of a command. This context trusts nobody.
            verify=verified_tls() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
        self.close = finalize(self, self._http.close)
        self.close.atexit = False  # other threads, such as the agent's, may be calling until the very end

    def get(self, path: str, /, **query: str | int) -> Any:
        return self._insisting(lambda: self._call("GET", path, query))

    def post(self, path: str, body: object = None, /, *, repeatable: bool = False) -> Any:
        """`repeatable`: it has an idempotency key, or else does no more the second time."""
        if repeatable:
            return self._insisting(lambda: self._call("POST", path, {}, body))
        return self._call("POST", path, {}, body)

    def listed(self, path: str, /, **query: str | int) -> Iterator[Any]:
        """Every page. Only the query of a link is followed, so the token goes to no other address."""
        page = self.get(path, page_size=1000, **query)
        yield from page["results"]
        while page["next"]:
            page = self.get(path, **dict(parse_qsl(urlsplit(page["next"]).query)))
            yield from page["results"]

    def download(self, path: str, /, **query: str | int) -> Iterator[bytes]:
        """The answer in pieces, as they come. One that is cut short ends in `Unreachable`."""
        with self._exchange("GET", path, query) as response:
            yield from response.iter_bytes()

    def _insisting(self, call: Callable[[], Any]) -> Any:
        pause, deadline = _FIRST_PAUSE, None
        while True:
            try:
                return call()
            except Unreachable as error:
                deadline = deadline or time.monotonic() + self._patience
                if isinstance(error, Untrusted) or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _call(self, method: str, path: str, query: dict[str, str | int], body: object = None) -> Any:
        with self._exchange(method, path, query, body) as response:
            if (answer := _json_object(response)) is None:
                raise self._refusal(response, {})
            return answer

    @contextmanager
    def _exchange(
        self, method: str, path: str, query: dict[str, str | int], body: object = None
    ) -> Iterator[httpx.Response]:
        try:
            target = f"{self.url}/api/v1/{quote(path)}"
            with self._http.stream(method, target, params=query, json=body) as response:
                if not response.is_success:
                    raise self._refusal(response, _json_object(response) or {})
                yield response
        except UnicodeEncodeError:
            raise InputError("an argument is not valid UTF-8") from None
        except httpx.InvalidURL as error:
            raise InputError(f"this cannot be asked of {self.url}: {error}") from None
        except httpx.RequestError as error:
            raise self._failure(error) from None

    def _failure(self, error: httpx.RequestError) -> Unreachable:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, ssl.SSLCertVerificationError):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            return Unreachable(f"cannot reach {self.url}: {error}")
        hint = "to trust your own authority, name its file in SSL_CERT_FILE"
        return Untrusted(f"cannot trust {self.url}: {cause.verify_message} ({hint})")

    def _refusal(self, response: httpx.Response, answer: dict[str, Any]) -> ServerError:
        status = response.status_code
        if status < HTTPStatus.BAD_REQUEST and (location := response.headers.get("Location")):
            target = location.partition("/api/v1/")[0]
            return ServerError(f"{self.url} redirects to {shown(target)}; give that as --server", status)
        may_pass = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
        stranger = f"{self.url} answered {status} {response.reason_phrase}; is Treadle there?"
        return (Unreachable if may_pass else ServerError)(str(answer.get("detail") or stranger), status)


def _json_object(response: httpx.Response) -> dict[str, Any] | None:
    try:
        answer = json.loads(response.read())
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None
