"""A replay's figures in words, for the console and the terminal alike."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from cluster.documents.replaying.replay import Comparison
from cluster.queries.inventory.occupancy import in_order
from cluster.queries.wording import hours_of, length
from scheduler.language.resources import GPU

WORLDS = {"recorded": "What happened", "unchanged": "Replayed as it is", "changed": "With the change"}
_CHANGES_LISTED = 12
Figures = dict[str, Any]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}"


class Measure(NamedTuple):
    title: str
    value: Callable[[Figures], float | None]
    word: Callable[[float], str] = _number
    noise: float = 1
    """A smaller difference is none."""
    less_is_better: bool = True

    def text(self, figures: Figures) -> str:
        return "-" if (value := self.value(figures)) is None else self.word(value)


MEAN_WAIT = Measure("Mean wait", itemgetter("mean_wait"), length)
SLOWDOWN = Measure("Slowdown", itemgetter("slowdown"), "{:,.2f}".format, 0.01)


def hours(kind: str) -> Measure:
    unit, size = hours_of(kind)
    return Measure(unit, lambda each: each["hours"].get(kind, 0) / size, noise=0.1, less_is_better=False)


def measures(kinds: Iterable[str]) -> list[Measure]:
    """With the use of these resource types."""
    return [
        MEAN_WAIT,
        Measure("95% under", itemgetter("p95_wait"), length),
        SLOWDOWN,
        *map(hours, kinds),
        Measure("Finished", itemgetter("finished"), less_is_better=False),
        Measure("Left waiting", itemgetter("still_waiting")),
        Measure("Preempted", itemgetter("preempted")),
    ]


def kinds_used(comparison: Comparison) -> list[str]:
    """GPUs first."""
    return sorted(in_order(comparison["recorded"]["all"]["hours"]), key=GPU.__ne__)


def changes_in_brief(comparison: Comparison) -> list[str]:
    changes: list[str] = comparison["changes"]
    more = len(changes) - _CHANGES_LISTED
    return changes[:_CHANGES_LISTED] + [f"And {more:,} more changes"] * (more > 0)


def trust(comparison: Comparison) -> str:
    """How far the replay of the unchanged cluster can be believed."""
    agreement = comparison["agreement"]
    if not (containers := agreement["containers"]):
        return "No container started in this period, really or in the replay of the cluster as it is."
    return (
        f"Replayed as it is, the cluster starts {agreement['close']:,} of {containers:,} containers "
        f"({agreement['close'] * 100 // containers}%) within a minute of when they really started."
    )


def doubts(comparison: Comparison | None = None) -> Iterator[str]:
    """What a replay does not know; with a comparison, also how much that bears on it."""
    edited = comparison["edited_since"] if comparison else {}
    counted = ", ".join(
        "the settings" if kind == "settings" else f"{count:,} {kind}{'s' * (count != 1)}"
        for kind, count in edited.items()
    )
    guessed = max(comparison.get(key, {}).get("guessed", 0) for key in WORLDS) if comparison else 0
    yield "How people would have reacted. The same work arrives at the same moments, however long it has to wait."
    yield "How fast a node is. Each container runs for as long as it really did, on whichever node it gets."
    yield (
        "How long work takes that never ran to its end. It is given the usual time of its request's other "
        "containers, or else runs until its limit or the period's end."
        + f" Here that is {guessed:,} container{'s' * (guessed != 1)}."
        * bool(guessed)
    )
    yield (
        "What the cluster was like then. Today's nodes, labels, queues and settings stand for the whole period, "
        "with no outage or pause." + f" Edited since it began: {counted}." * bool(counted)
    )
    yield "Edits to work. An application has its last queue, priority, size and count from the start."
    yield "The delay of rounds. Decisions take no time, and one start that differs can move many later ones."
