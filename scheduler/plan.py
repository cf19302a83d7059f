"""What the engine decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler.snapshot import Hold


class Placement(NamedTuple):
    request: int
    node: int
    devices: Sequence[int]
    locality: str
    """host, rack or anywhere."""


class Stop(NamedTuple):
    """A container to stop and ask for again, so that `taker` (a request) can start. A move is its own taker."""

    container: int
    taker: int
    reason: str
    move: bool = False


@dataclass(slots=True, kw_only=True)
class Plan:
    placements: list[Placement] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    offending_moves: set[int] = field(default_factory=set)
    """The containers marked `moving` that are in violation."""
    holds: list[Hold] = field(default_factory=list)
    """All of them: they replace the snapshot's."""
    starved_since: dict[str, float] = field(default_factory=dict)
    """Every leaf that is below its due, by path."""
    wake_at: float | None = None
    """When a wait runs out, so that the same snapshot could give another plan."""
    cut_short: bool = False
    """Another round should follow at once: this one reached its size limit, or freed room that it had held."""
    holds_may_shift: bool = False
    """Holds are given in fairness order, which something that started after the first miss may have changed."""

    @property
    def calls_for_another(self) -> bool:
        return self.cut_short or self.holds_may_shift or bool(self.stops)
