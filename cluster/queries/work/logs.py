"""A container's output. The caller checks `Access.may_see_secrets`."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet

from cluster.models import Container, Log
from scheduler.life.indexes import Runs, joined
from treadle.output import left_out

MOST_TEXT = 4 * 1024 * 1024
_READ_AT_ONCE = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    start: int
    end: int
    """Positions count bytes from the beginning of the stream."""

    @property
    def size(self) -> int:
        return self.end - self.start


def _pieces(container: Container, stream: str, after: int) -> QuerySet[Log]:
    return Log.objects.filter(container=container, stream=stream, end__gt=after).order_by("end")


def kept(container: Container, stream: str, after: int = 0) -> Runs:
    """The stretches of a stream that the server has, beyond `after`."""
    spans = _pieces(container, stream, after).values_list("start", "end")
    return joined((max(start, after), end) for start, end in spans)


def content(container: Container, stream: str, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """With a line in place of what was not kept. Each step is a query of its own, so it may be read slowly."""
    if end is None:
        end = _pieces(container, stream, start).values_list("end", flat=True).last() or 0
    while start < end:
        pieces = _pieces(container, stream, start).values_list("start", "data")
        if not (batch := list(pieces.filter(end__lte=min(end, start + _READ_AT_ONCE)) or pieces[:1])):
            return
        parts = []
        for begins, data in batch:
            if begins > start:
                parts.append(f"\n[treadle: {left_out(min(begins, end) - start)}]\n".encode())
            parts.append(bytes(data)[max(start - begins, 0) : max(end - begins, 0)])
            start = begins + len(data)
        yield b"".join(parts)


def excerpt(container: Container, stream: str, after: int | None, most: int = MOST_TEXT) -> Excerpt:
    """One unbroken stretch: the next beyond `after`, or with None the last."""
    if not (runs := kept(container, stream, after or 0)):
        return Excerpt("", after or 0, after or 0)
    start, end = runs[-1 if after is None else 0]
    start, end = (max(start, end - most), end) if after is None else (start, min(end, start + most))
    # A character of which only a part is here is left for the next call.
    is_final = end == runs[0][1] and (len(runs) > 1 or container.ended_at is not None)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(b"".join(content(container, stream, start, end)), is_final)
    return Excerpt(text, start, end - len(decoder.getstate()[0]))
