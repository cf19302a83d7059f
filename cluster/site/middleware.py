"""Refusals that every route has in common."""

import logging
from collections.abc import Callable

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from cluster.formats.limits import MAX_FILE_BYTES
from cluster.queries.callers.rationing import RETRY_SECONDS, Busy, rationed

MAX_BODY_BYTES = MAX_FILE_BYTES + 2**20
"""The largest file, and the form around it."""
MAX_STRANGERS_BODY_BYTES = 64 * 2**10
logger = logging.getLogger(__name__)


def _refusal(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.get_preferred_type(["application/json", "text/html"]) == "text/html":
        return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
    return JsonResponse({"detail": message}, status=status)


class BodyLimit(MiddlewareMixin):
    """Judges by the declared length, so nothing is read. Goes before the CSRF check, which reads forms."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., object], *_: object
    ) -> HttpResponse | None:
        declared = str(request.META.get("CONTENT_LENGTH") or "")
        size = float(declared) if declared.isdecimal() else 0
        if size > MAX_BODY_BYTES:
            return _refusal(request, 413, f"The body is larger than the limit of {MAX_BODY_BYTES >> 20} MB.")
        checks_token_first = getattr(view, "csrf_exempt", False)
        if size > MAX_STRANGERS_BODY_BYTES and not checks_token_first and not request.user.is_authenticated:
            return _refusal(request, 413, f"Log in to send more than {MAX_STRANGERS_BODY_BYTES >> 10} kB.")
        return None


class Rationing:
    """Ends a request's turn once its answer is rendered, and words the refusal of one that got no place."""

    def __init__(self, further: Callable[[HttpRequest], HttpResponse]) -> None:
        self._further = further

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with rationed(request):
            return self._further(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Busy):
            return None
        response: HttpResponse
        if request.path_info.startswith("/api/"):
            response = JsonResponse({"detail": str(exception)}, status=429)
        else:
            response = render(request, "429.html", {"exception": exception}, status=429)
        response["Retry-After"] = str(RETRY_SECONDS)
        return response


class DatabaseOutage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, OperationalError | InterfaceError):
            return None
        logger.warning("The database cannot be used: %s", exception)
        response = _refusal(request, 503, "The database cannot be used just now. Try again shortly.")
        response["Retry-After"] = "2"
        return response
