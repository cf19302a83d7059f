"""Limits on files. Past one, a file is refused at once."""

from scheduler.language.errors import InputError

MAX_FILE_BYTES = 64 * 2**20
MAX_UNZIPPED_BYTES = 64 * 2**20
HEAD_CHARACTERS, HEAD_LINES = 100_000, 200
"""So much of a file is looked at to tell its kind."""
MAX_NESTING = 64
"""Of YAML, JSON and XML. A scheduler response takes three levels for each level of queues."""
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = MAX_FILE_BYTES
"""What the aliases of one YAML file may add to it."""
MAX_COLUMNS = 256
MAX_CELLS = 5_000_000
MAX_TITLE_ROWS = 20
MAX_WARNINGS = 5000
MAX_NAMES_IN_WARNING = 100
MAX_MAPPED_PARENTS = 100_000
"""The parents under which a scheduler file's rules create queues, counted for each rule."""
MAX_COPIED_REQUESTS = 100_000
"""What `job.count` may add to an SLS file."""
MAX_COPIED_CHARACTERS = 4_000_000
"""What the components of a Yarnfile may inherit from the service, in all."""
MAX_LOGGED_JOBS = 250_000
MAX_IMPLIED_NODES = 100_000
"""What a log's header, or the host ranges of one file, may stand for."""
MAX_NODE_MENTIONS = 2_000_000
"""In one of Slurm's files, a node counts once for each list that names it and each 16 characters of its labels."""
MAX_DEFAULTS = 64
MAX_DEFAULT_CHARACTERS = 16_384
"""What the DEFAULT lines of slurm.conf may hand to each later line."""

# Time-outs of a live copy, for each request.
CONNECT_SECONDS = 5
SILENCE_SECONDS = 20
RESPONSE_SECONDS = 120


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")


def check_cells(count: int, place: str) -> None:
    if count > MAX_CELLS:
        raise InputError(f"more than the limit of {MAX_CELLS:,} cells", place)


def check_nesting(depth: int, line: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"nested deeper than the limit of {MAX_NESTING}", f"line {line}")


def check_mapped_parents(count: int) -> None:
    if count > MAX_MAPPED_PARENTS:
        raise InputError(
            f"the mapping rules create queues under more than {MAX_MAPPED_PARENTS:,} parents in all"
        )
