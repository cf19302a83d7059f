"""One reader per kind of file, each giving a cluster document. No Django and no database."""

from pathlib import Path

from cluster.formats import recognition
from cluster.formats.draft import Draft, Reading
from cluster.formats.limits import MAX_FILE_BYTES, check_file_size
from scheduler.language.errors import InputError, at

__all__ = ["Reading", "read_bytes", "read_path", "read_resource_manager"]


def read_bytes(source: str, data: bytes) -> Reading:
    """`source` names the file in messages; its kind is recognised from `data` alone."""
    with at(source):
        check_file_size(len(data))
        draft = Draft()
        return draft.finish(source, recognition.read(data, draft))


def read_path(path: str | Path) -> Reading:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot be read: {str(cause).lower()}", str(path)) from None
    return read_bytes(str(path), data)


def read_resource_manager(url: str) -> Reading:
    """A read-only copy of a running YARN cluster. Only the command line may pass a URL here."""
    from cluster.formats.yarn.resource_manager.live import copy_cluster  # httpx is slow to import

    return copy_cluster(url)
