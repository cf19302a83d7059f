"""Capacities are relative to the parent queue; a min and a max are not."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from cluster.formats.yarn.amounts import PERCENT, WEIGHT, WHOLE, Amount, Vector, pick
from scheduler.language.resources import EVERY_TYPE


class Share(NamedTuple):
    """A queue's guarantee and ceiling in one partition."""

    least: Vector
    most: Vector


EVERYTHING = Share(WHOLE, WHOLE)
NO_GUARANTEE = Share({}, WHOLE)


class Siblings:
    """The capacities of one parent's children in one partition."""

    def __init__(self, capacities: Collection[Vector]) -> None:
        self._sums: defaultdict[tuple[str, str], float] = defaultdict(float)
        for capacity in capacities:
            for kind, (value, unit) in capacity.items():
                self._sums[kind, unit] += value
        self.units = {unit for _, unit in self._sums}

    def total(self, kind: str, unit: str) -> float:
        return sum(self._sums.get((name, unit), 0) for name in {kind, EVERY_TYPE})

    def share(self, configured: Share, parent: Share) -> Share:
        return Share(
            self._of(configured.least, parent.least), parent.most | self._of(configured.most, parent.most)
        )

    def weight(self, capacity: Vector) -> float:
        """As written if all siblings have a weight, else its percentage of the parent, by memory."""
        kind = "memory" if pick(capacity, "memory") else next(iter(capacity), "")
        if not (amount := pick(capacity, kind)):
            return 0
        return amount.value if self.units == {WEIGHT} else round(100 * self._fraction(kind, amount), 6)

    def _fraction(self, kind: str, amount: Amount) -> float:
        """Weights and absolute amounts divide what the percentages leave."""
        if amount.unit == PERCENT or not amount.value:
            return amount.value / 100
        left = max(1 - self.total(kind, PERCENT) / 100, 0)
        return left * amount.value / (self.total(kind, amount.unit) or amount.value)

    def _of(self, vector: Vector, parent: Vector) -> Vector:
        result = {}
        for kind in parent if EVERY_TYPE in vector else vector:
            own, base = pick(vector, kind), pick(parent, kind)
            if own and not own.unit:
                result[kind] = own
            elif own and base:
                result[kind] = base.times(self._fraction(kind, own))
        return result


def percentage(vector: Vector) -> float | None:
    """The one percentage that covers every type, if the vector is no more than that."""
    return vector[EVERY_TYPE].value if vector.keys() == {EVERY_TYPE} else None


def user_ceiling(share: Share, factor: float) -> Vector:
    """YARN multiplies the guarantee; a percentage in `user_max` is of the queue's max."""
    ceiling = {}
    for kind, least in share.least.items():
        most = pick(share.most, kind)
        if not least.unit:
            ceiling[kind] = least.times(factor)
        elif most and most.unit and most.value:
            ceiling[kind] = least.times(factor * 100 / most.value)
    return {kind: amount for kind, amount in ceiling.items() if amount.value}
