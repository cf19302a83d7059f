"""Comparing the shape of two JSON answers: their keys, their nesting and the type of each value."""

import re
from collections import defaultdict
from collections.abc import Iterator

Shape = dict[str, set[str]]


def shape(*answers: object) -> Shape:
    """The types found at each path. Queues at every depth share one path, as do the items of a list."""
    found = defaultdict(set)
    for answer in answers:
        for path, value in _walk(answer, ""):
            found[re.sub(r"(\.queues\.queue\[\])+", ".queues.queue[]", path)].add(type(value).__name__)
    return found


def _walk(value: object, path: str) -> Iterator[tuple[str, object]]:
    yield path, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _walk(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _walk(inner, f"{path}[]")


def differences(ours: Shape, real: Shape, left_out: set[str]) -> Iterator[str]:
    """Everything of ours must be there in the real one, and all of the real one but `left_out` in ours."""
    for path in sorted(ours.keys() | real.keys()):
        parent, _, key = path.rpartition(".")
        if path in ours and path in real:
            if not ours[path] <= real[path]:
                yield f"{path} is {sorted(ours[path])} here and {sorted(real[path])} in Hadoop"
        elif path in ours:
            if parent in real:
                yield f"{path} is not in Hadoop's answer"
        elif parent in ours and key.removesuffix("[]") not in left_out:
            yield f"{path} is missing here"
