"""A container's folder, through which the agent and the container's keeper talk. Either may die at any point."""

import json
import os
from pathlib import Path
from typing import Any

ORDER = "order.json"
"""From the agent: what to run."""
STOP = "stop.json"
"""From the agent: end it, with this grace."""
STARTED = "started.json"
"""From the keeper, before it starts anything. A container that has this is never started again."""
ENDED = "ended.json"
"""From the keeper, once every process is gone."""
REPORTED = "reported.json"
"""The server has heard of the end."""
LOCK = "lock"
"""Held for as long as the keeper lives."""
WORK = "work"
MARK = "TREADLE_FOLDER"
"""The variable by which a container's processes can be found if their keeper dies."""


def write(path: Path, record: dict[str, Any]) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    draft = path.with_suffix(".part")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump(record, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def read(path: Path) -> dict[str, Any]:
    """Empty if there is no such record."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
