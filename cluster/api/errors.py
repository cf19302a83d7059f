"""Every refusal is `{"detail": "one sentence that names the place and the cause"}`."""

import logging
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db import OperationalError
from django.http import UnreadablePostError
from rest_framework import exceptions
from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response
from rest_framework.views import exception_handler

from scheduler import InputError

logger = logging.getLogger(__name__)


def answer(error: Exception, context: dict[str, Any]) -> Response | None:
    request = context["request"]  # also where the route answers in YAML or HTML
    request.accepted_renderer, request.accepted_media_type = JSONRenderer(), JSONRenderer.media_type
    if isinstance(error, InputError | SuspiciousOperation | UnreadablePostError):
        return Response({"detail": str(error)}, status=400)
    if isinstance(error, exceptions.ValidationError):
        return Response({"detail": _first_fault(error.detail)}, status=400)
    if isinstance(error, OperationalError):
        logger.warning("The database cannot be used: %s", error)
        return Response({"detail": "The database cannot be used just now; try again."}, status=503)
    return exception_handler(error, context)


def _first_fault(faults: object) -> str:
    if isinstance(faults, dict):
        place, inner = next(iter(faults.items()))
        return f"{place}: {_first_fault(inner)}"
    return _first_fault(faults[0]) if isinstance(faults, list) else str(faults)
