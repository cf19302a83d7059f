"""A container's output as a terminal would have left it: the end on its own page, and all of it here."""

import re
from dataclasses import replace

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from cluster.dashboard.guard import Visit
from cluster.models import Container
from cluster.queries.callers.access import Access
from cluster.queries.filters import whole_number
from cluster.queries.work import logs
from treadle.output import STREAMS

_SHOWN = 32 * 1024
"""Of each stream, on a container's page. Escaped for HTML it can take six times as much."""
_PART = 64 * 1024
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
"""Control sequences, system commands and the rest, by ECMA-48."""
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def readable(text: str) -> str:
    """Without colour codes. Of a line that was drawn over, as by a progress bar, the last version."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in _ESCAPES.sub("", text).split("\n"))
    return _CONTROLS.sub("", "\n".join(lines))


def tails(container: Container) -> dict[str, logs.Excerpt]:
    found = {stream: logs.excerpt(container, stream, None, _SHOWN) for stream in STREAMS}
    return {stream: replace(tail, text=readable(tail.text)) for stream, tail in found.items() if tail.end}


def output(request: Visit, pk: int, stream: str) -> HttpResponse:
    container = get_object_or_404(Container.objects.select_related("request__application"), pk=pk)
    if stream not in STREAMS:
        raise Http404
    if not Access(request.user).may_see_secrets(container.request.application):
        raise PermissionDenied("Only a container's owner and operators may read its output.")
    runs = logs.kept(container, stream)
    total, asked = runs[-1][1] if runs else 0, request.GET.get("from", "")
    start = min(whole_number(asked) or 0, max(total - 1, 0))
    part = logs.excerpt(container, stream, start, _PART)
    before = [min(end, part.start) for begins, end in runs if begins < part.start]
    context = {
        "container": container,
        "stream": stream,
        "part": replace(part, text=readable(part.text)),
        "total": total,
        "missing": part.start - max(before, default=0),
        "earlier": max(max(before) - _PART, runs[len(before) - 1][0]) if before else None,
        "last": max(total - _PART, runs[-1][0]) if part.end < total else None,
    }
    return render(request, "console/details/output.html", context)
