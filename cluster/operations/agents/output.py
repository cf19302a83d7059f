"""Storing containers' output. It takes no cluster lock, and wakes no round."""

from django.db import transaction

from cluster.agent.protocol import Output, OutputChunk
from cluster.agent.streams import TAIL
from cluster.models import Container, Log
from cluster.queries.agents.presence import key_of
from cluster.schema import fields
from cluster.schema.base import Spec
from cluster.storage.reading import having
from treadle.output import HEAD

_SMALL_PIECE = 16 * 1024
"""A job that prints a line a second would otherwise make a row a second."""


class OutputSpec(Output, Spec):
    node: fields.Name


def store_output(output: Output) -> list[int]:
    """Returns where each chunk's stream now ends. Output of a container that is not the node's is dropped."""
    ids = {int(chunk.key.partition("-")[0]) for chunk in output.chunks}
    own = Container.objects.filter(node__name=output.node).only("started_at")
    known = {key_of(container): container.id for container in having(own, "id", ids)}
    return [
        _append(known[chunk.key], chunk) if chunk.key in known else chunk.start + len(chunk.data)
        for chunk in output.chunks
    ]


@transaction.atomic
def _append(container: int, chunk: OutputChunk) -> int:
    """Chunks say where they start, so one that comes twice or late adds nothing."""
    # The row lock puts a retry behind the call that it repeats.
    if not Container.objects.select_for_update(no_key=True).filter(id=container).exists():
        return chunk.start + len(chunk.data)
    pieces = Log.objects.filter(container=container, stream=chunk.stream)
    last = pieces.defer("data").order_by("end").last()
    start = max(chunk.start, last.end if last else 0)
    if not (data := chunk.data[start - chunk.start :]):
        return start
    end = start + len(data)
    if last and last.end == start != HEAD and end - last.start <= _SMALL_PIECE:
        pieces.filter(id=last.id).update(end=end, data=bytes(last.data) + data)
    else:
        Log.objects.create(container_id=container, stream=chunk.stream, start=start, end=end, data=data)
    if end > HEAD:
        pieces.filter(end__gt=HEAD, end__lte=end - TAIL, start__gte=HEAD).delete()
    return end
