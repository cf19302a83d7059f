"""Limits on files. Past one, a file is refused at once."""

from scheduler.errors import InputError

MAX_FILE_BYTES = 64 * 2**20
MAX_UNZIPPED_BYTES = 64 * 2**20
MAX_NESTING = 64
"""Of YAML, JSON and XML. A scheduler response takes three levels for each level of queues."""
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = MAX_FILE_BYTES
"""What the aliases of one YAML file may add to it."""
MAX_COLUMNS = 256
MAX_SHEET_CELLS = 5_000_000
MAX_TITLE_ROWS = 20
MAX_WARNINGS = 1000


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")


def check_nesting(depth: int, line: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"nested deeper than the limit of {MAX_NESTING}", f"line {line}")
