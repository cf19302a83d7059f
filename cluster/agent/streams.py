"""A process's output on the node's disk: numbered segments, of which only the last two are kept."""

from pathlib import Path
from typing import Literal

Stream = Literal["stdout", "stderr"]
STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
TAIL = 64 * 1024
"""The bytes of each stream that the server keeps."""
SEGMENT = 8 * 1024 * 1024


def append(folder: Path, stream: str, position: int, data: bytes) -> None:
    while data:
        number, filled = divmod(position, SEGMENT)
        part, data = data[: SEGMENT - filled], data[SEGMENT - filled :]
        if not filled:
            (folder / f"{stream}.{number - 2}").unlink(missing_ok=True)
        with open(folder / f"{stream}.{number}", "ab") as segment:
            segment.write(part)
        position += len(part)


def read_tail(folder: Path, stream: str, after: int) -> tuple[int, bytes]:
    """What follows the first `after` bytes, or the last TAIL of that, with the position where it starts."""
    numbers = [int(path.suffix[1:]) for path in folder.glob(f"{stream}.*") if path.suffix[1:].isdecimal()]
    last = max(numbers, default=0)
    try:
        end = last * SEGMENT + (folder / f"{stream}.{last}").stat().st_size
        start, data = max(after, end - TAIL), b""
        for number in range(start // SEGMENT, last + 1):
            with open(folder / f"{stream}.{number}", "rb") as segment:
                segment.seek(max(start - number * SEGMENT, 0))
                data += segment.read(max(end - start - len(data), 0))
    except OSError:  # nothing is written yet, or the writer has moved on; the next look will find it
        return after, b""
    return start, data
