"""A copy of a running cluster, made with GET requests to its ResourceManager."""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import httpx

from cluster.formats import limits
from cluster.formats.draft import Draft, Reading
from cluster.formats.syntax.json_values import parse_json
from cluster.formats.syntax.records import Record
from cluster.formats.yarn.resource_manager import rest_applications, rest_labels, rest_nodes, rest_scheduler
from cluster.formats.yarn.resource_manager.rest_applications import Container
from scheduler.language.errors import InputError, at
from scheduler.language.resources import resource_type
from treadle.network import proxy_for, verified_tls

T = TypeVar("T")
_API = "/ws/v1/cluster"
_PAGE = re.compile(r"(/ws/v1(/.*)?|/cluster(/(apps?|cluster|nodes|nodelabels|scheduler)\b.*)?|/ui2.*)?/?$")
"""The end of an address pasted from a browser. What comes before it may be a gateway's prefix."""


class _Unavailable(InputError):
    """An answer that leaves the rest of the copy possible: an old version, or an application just ended."""


def copy_cluster(url: str) -> Reading:
    source = re.sub(r"(?<=//).*@", "", url.partition("?")[0])  # no password in messages or the audit trail
    with at(source), _client(url) as client:
        copy = _Copy(client)
        copy.read()
        return copy.draft.finish(source, "running ResourceManager")


def _client(url: str) -> httpx.Client:
    try:
        address = httpx.URL(url)
        if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
            raise InputError("not the address of a ResourceManager, such as http://rm:8088")
        prefix = _PAGE.sub("", address.path)
        proxy = proxy_for(address.scheme, address.host, address.port)
        return httpx.Client(
            base_url=address.copy_with(path=prefix + _API, query=None, fragment=None),
            params=address.params,
            headers={"Accept": "application/json", "Accept-Encoding": "identity"},
            timeout=httpx.Timeout(limits.SILENCE_SECONDS, connect=limits.CONNECT_SECONDS),
            trust_env=False,
            proxy=proxy and proxy.geturl(),
            verify=verified_tls(),
        )
    except (httpx.InvalidURL, UnicodeError) as error:
        raise InputError(f"not a URL: {error}") from None


class _Copy:
    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.draft = Draft()
        self.nodes: dict[str, rest_nodes.Node] = {}

    def read(self) -> None:
        self.get("info", _check_active)
        try:
            self.get("get-node-labels", partial(rest_labels.read, draft=self.draft))
        except _Unavailable as error:
            self.draft.warn(f"which labels are exclusive is unknown: {error}")
        self.nodes = self.get("nodes", partial(rest_nodes.read, draft=self.draft))
        self.get("scheduler", partial(rest_scheduler.read, draft=self.draft))
        applications = partial(rest_applications.read, draft=self.draft, find_containers=self.containers)
        self.get("apps", applications, states=",".join(rest_applications.UNFINISHED))
        self.draft.warn("mapping rules are not reported; load the scheduler's own file for them")

    def containers(self, application: str) -> list[Container] | None:
        try:
            attempt = self.get(f"apps/{application}/appattempts", _latest_attempt)
            attempt_id = f"{application.replace('application', 'appattempt')}_{attempt:06}"
            return self.get(f"apps/{application}/appattempts/{attempt_id}/containers", self.running)
        except _Unavailable as error:
            self.draft.warn(f"where its containers run is unknown: {error.cause}", application)
            return None

    def running(self, response: Record) -> list[Container]:
        found = []
        for item in response.records("container") + response.unwrapped("containers", "container"):
            node = self.nodes.get(item.text("assignedNodeId") or item.text("nodeId"))
            if item.text("containerState") == "COMPLETE":
                continue
            if not node or not node.alive:
                self.draft.warn(
                    "on a node that is lost or not listed; not carried over", item.text("containerId")
                )
                continue
            size = {"memory": item.number("allocatedMB"), "cpu": item.number("allocatedVCores")}
            for entry in item.unwrapped("allocatedResources", "entry"):
                size[resource_type(entry.text("key"))] = entry.number("value")
            found.append(Container(node.name, node.partition, size, item.number("startedTime")))
        return found

    def get(self, route: str, read: Callable[[Record], T], **query: str) -> T:
        with at(f"GET {_API}/{route}"):
            body = self.fetch(route, query)
            if body.lstrip().startswith("<"):
                raise InputError("answers with a web page or XML, not JSON; is this a ResourceManager?")
            response = Record(next((value for _, value in parse_json(body)), None))
            if route in ("nodes", "scheduler", "apps") and route not in list(response):
                raise InputError(f"the answer has no key '{route}'")
            result = read(response)
        if "/" not in route and route != "info":
            self.draft.leave_out("fields", response.unread(), route)
        return result

    def fetch(self, route: str, query: dict[str, str]) -> str:
        deadline, body = time.monotonic() + limits.RESPONSE_SECONDS, bytearray()
        try:
            with self.client.stream("GET", route, params=query) as response:
                _check_status(response)
                for chunk in response.iter_bytes():
                    body += chunk
                    limits.check_file_size(len(body))
                    if time.monotonic() > deadline:
                        raise InputError(f"the answer takes longer than {limits.RESPONSE_SECONDS} seconds")
        except httpx.TimeoutException:
            raise InputError("the ResourceManager does not answer: timed out") from None
        except (httpx.HTTPError, UnicodeError) as error:
            raise InputError(f"cannot reach the ResourceManager: {error}") from None
        return body.decode(errors="replace")


def _check_status(response: httpx.Response) -> None:
    """Redirects are not followed: only the host that the operator named is contacted."""
    status = f"HTTP {response.status_code}"
    route = response.url.path
    if response.status_code in (401, 403):
        is_kerberos = "negotiate" in response.headers.get("WWW-Authenticate", "").lower()
        cause = f"the ResourceManager is secured{' by Kerberos' if is_kerberos else ''} ({status})"
        if "/appattempts" in route:  # one user's containers may be hidden from another
            raise _Unavailable(cause)
        raise InputError(f"{cause}; save its responses and load those files")
    if target := response.headers.get("Location") or response.headers.get("Refresh"):
        raise InputError(
            f"redirects to {target[:200]}, as a standby ResourceManager does; use the active one"
        )
    if not response.is_success:
        hint = "; is this a ResourceManager?" if route.endswith("/info") else ""
        raise _Unavailable(f"answers {status}{hint}")


def _check_active(response: Record) -> None:
    if not (info := response.record("clusterInfo")):
        raise InputError("the answer has no clusterInfo; is this a ResourceManager?")
    if info.text("haState") not in ("", "ACTIVE"):
        raise InputError("this ResourceManager is on standby; give the address of the active one")


def _latest_attempt(response: Record) -> int:
    attempts = response.unwrapped("appAttempts", "appAttempt")
    return max((int(attempt.number("id")) for attempt in attempts), default=1)
