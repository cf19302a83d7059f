"""Looking for silent agents."""

from datetime import datetime

import httpx
from django.conf import settings

from cluster.operations.agents.silence import watch_agents
from cluster.operations.change import changing
from cluster.queries.agents import presence
from treadle.network import verified_tls


def watch(now: datetime) -> None:
    reachable = (
        presence.expected().filter(seen_at__gt=now - presence.timeout() / 3).exists() or _web_answers()
    )
    with changing(None, now) as change:
        if change.cluster.needs_watch(now):
            watch_agents(change, reachable=reachable)


def _web_answers() -> bool:
    """When no agent at all is heard, either they are gone or the web server is. Any answer shows that it is not."""
    if not (url := settings.TREADLE_WEB_URL):
        return False
    try:
        address = f"{url}/api/v1/agents/heartbeat/"
        status = httpx.get(address, timeout=2, trust_env=False, verify=verified_tls()).status_code
    except (httpx.HTTPError, httpx.InvalidURL):
        return False
    return status < httpx.codes.INTERNAL_SERVER_ERROR
