"""Access to test data and tools that are not in the repository. What a laptop may skip, CI must run."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest


def skip_unless(condition: object, reason: str) -> None:
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_path(relative: str | Path) -> Path:
    """Call it inside a test, so that tests are collected without the data."""
    folder = os.environ.get("TREADLE_SHARED_DATA", "")
    skip_unless(folder, "set TREADLE_SHARED_DATA to the folder that holds corpus/ and yarn/")
    return Path(folder, relative)


def skip_without_benchmarks() -> None:
    skip_unless(
        find_spec("environ"), "runs a benchmark; `make .venv/.installed-bench` installs what they need"
    )
