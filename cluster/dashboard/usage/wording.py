"""Resource-hours and waits, for reading."""

from dataclasses import dataclass

from cluster.queries.ledger.figures import HOUR
from cluster.queries.wording import hours_of, length, title_of


@dataclass(frozen=True)
class Unit:
    resource: str

    @property
    def title(self) -> str:
        return title_of(self.resource)

    def __str__(self) -> str:
        return hours_of(self.resource)[0]

    def hours(self, amount: float) -> float:
        """From an amount as the ledger keeps it."""
        return amount / HOUR / hours_of(self.resource)[1]

    def figure(self, amount: float) -> str:
        return rounded(self.hours(amount))


def rounded(number: float) -> str:
    return "<0.1" if 0 < number < 0.05 else f"{number:,.{int(0 < number < 99.95)}f}"


def brief(number: float) -> str:
    """For an axis."""
    size, letter = next(
        each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if max(number, 1) >= each[0]
    )
    return f"{number / size:g}{letter}"


def wait(seconds: float | None) -> str:
    return "\N{EN DASH}" if seconds is None else length(seconds)
