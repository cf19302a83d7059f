"""The limit on login attempts, which django-axes keeps."""

from ipaddress import ip_address
from typing import Any

from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.http import HttpRequest


class AttemptLimit(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        """Code that checks a password without a request has no address to count against."""
        if request is not None:
            super().authenticate(request, **credentials)


def client_address(request: HttpRequest) -> str | None:
    """Only the last entry of X-Forwarded-For is the proxy's own word; the client can write the others."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.TREADLE_PUBLIC_URL else ""
    try:
        return str(ip_address(forwarded.rpartition(",")[2].strip().partition("%")[0]))
    except ValueError:
        return request.META.get("REMOTE_ADDR") or None
