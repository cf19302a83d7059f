"""The tail of a container's output. The caller checks `Access.may_see_secrets`."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass

from cluster.agent.streams import STREAMS
from cluster.models import Container, Log


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    start: int
    end: int
    """Positions count bytes from the beginning of the stream."""


def tail(container: Container) -> dict[str, str]:
    """The text of "stdout" and "stderr"."""
    return {stream: excerpt.text for stream, excerpt in excerpts(container, {}).items()}


def excerpts(container: Container, after: Mapping[str, int]) -> dict[str, Excerpt]:
    """What is kept of each stream beyond the position that `after` gives for it."""
    logs = {log.stream: log for log in Log.objects.filter(container=container)}
    return {
        stream: _excerpt(logs.get(stream, Log()), after.get(stream, 0), final=container.ended_at is not None)
        for stream in STREAMS
    }


def _excerpt(log: Log, after: int, *, final: bool) -> Excerpt:
    """A character of which only a part has arrived is left for the next call."""
    start = max(after, log.start)
    data, decoder = bytes(log.data)[start - log.start :], codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final)
    return Excerpt(text, start, start + len(data) - len(decoder.getstate()[0]))
