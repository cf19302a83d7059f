"""Measurements that need a process of their own."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any, TypeVar

from benchmarks.installation import Installation

T = TypeVar("T")


@dataclass(frozen=True)
class StoredFigures:
    """Seconds, one for each run or submission."""

    placed: int
    rounds: list[float]
    bare_inserts: list[float]
    bare_reads: list[float]
    submissions: list[float]


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_stored(database_url: str, scale: float, runs: int) -> StoredFigures:
    """The database is emptied. With no URL it is SQLite, in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="treadle-bench-") as home:
        return in_fresh_process(_measure, home, database_url, scale, runs)


def _measure(home: str, database_url: str, scale: float, runs: int) -> StoredFigures:
    Installation(home, DATABASE_URL=database_url).use_in_this_process()
    from benchmarks.stored import measure

    return measure(scale, runs)
