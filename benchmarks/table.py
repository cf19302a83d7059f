"""The benchmark's table, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mean, median, quantiles

from benchmarks.commands.comparison import Comparison
from benchmarks.costs.comparison import Costs
from benchmarks.database_runs import StoredFigures
from benchmarks.kubernetes import comparison as kubernetes_comparison
from benchmarks.label_index import LabelFigures
from benchmarks.replay import comparison as replay_comparison
from benchmarks.results import ENGINE, Result, Row, Unsupported

TIMES_PLAIN = {"blocked": 2, "plain-10x": 15}
_TIMES_YARN = {"plain": 7.7, "labels": 8.5, "anti-affinity": 15.8, "churn": 5}
"""But for `churn`, these are what commit b3c6d23 reached."""


@dataclass
class Figures:
    results: list[Result] = field(default_factory=list)
    """The median run of each workload and system."""
    unsupported: list[Unsupported] = field(default_factory=list)
    plain_beside: dict[str, list[float]] = field(default_factory=dict)
    """The seconds that `plain` took just before and after each run of another workload."""
    stored: dict[str, StoredFigures] = field(default_factory=dict)
    memory: dict[str, tuple[int, int]] = field(default_factory=dict)
    packing: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    labels: LabelFigures | None = None
    commands: Comparison | None = None
    costs: Costs | None = None
    replay: replay_comparison.Comparison | None = None
    kubernetes: kubernetes_comparison.Comparison | None = None

    def add(self, runs: Sequence[Result] | Unsupported) -> None:
        if isinstance(runs, Unsupported):
            self.unsupported.append(runs)
        else:
            self.results.append(sorted(runs, key=lambda run: run.rate)[len(runs) // 2])

    def engine(self, workload: str) -> Result | None:
        return next((r for r in self.results if (r.workload, r.system) == (workload, ENGINE)), None)


def render(figures: Figures) -> str:
    rows = [*_rates(figures), *_scaling(figures), *_stored(figures), *_packing(figures), *_labels(figures)]
    unsupported = figures.unsupported
    if figures.commands:
        rows, unsupported = [*rows, *figures.commands.rows()], unsupported + figures.commands.unsupported
    if figures.costs:
        rows, unsupported = [*rows, *figures.costs.rows], unsupported + figures.costs.unsupported
    rows += figures.replay.rows() if figures.replay else ()
    rows += figures.kubernetes.rows() if figures.kubernetes else ()
    met = {None: "", True: "yes", False: "**no**"}
    lines = [f"| {what} | {figure} | {target} | {met[verdict]} |" for what, figure, target, verdict in rows]
    reasons: dict[str, list[str]] = {}
    for each in unsupported:
        reasons.setdefault(each.reason, []).append(f"{each.system} on `{each.workload}`")
    notes = [f"- Not run: {', '.join(where)}: {reason}." for reason, where in reasons.items()]
    return "\n".join(["| What | Measured | Target | Met |", "|---|---|---|---|", *lines, "", *notes])


def _at_most(what: str, figure: str, ratio: float, limit: float) -> Row:
    return what, f"{figure}: {ratio:.1f} times", f"at most {limit} times", ratio <= limit


def _rates(figures: Figures) -> Iterator[Row]:
    for ours in (result for result in figures.results if result.system == ENGINE):
        peers = [r for r in figures.results if r.workload == ours.workload and r.system.startswith("yarn")]
        rates = ", ".join(f"{r.system} {r.rate:,.0f}{' (cut short)' * r.partial}" for r in (ours, *peers))
        what = f"`{ours.workload}`, containers a second"
        if peers:
            ratio, target = ours.rate / max(r.rate for r in peers), _TIMES_YARN.get(ours.workload, 2)
            yield what, f"{rates}: {ratio:.2f} times", f"at least {target} times", ratio >= target
        else:
            yield what, rates, "", None


def _scaling(figures: Figures) -> Iterable[Row]:
    for name, seconds in figures.plain_beside.items():
        if other := figures.engine(name):
            plain = median(seconds)
            times = f"{other.seconds:.2f} s against {plain:.2f} s"
            yield _at_most(f"`{name}` against `plain`, time", times, other.seconds / plain, TIMES_PLAIN[name])
    if figures.memory:
        (small, _), (large, peak) = figures.memory["plain"], figures.memory["plain-10x"]
        sizes = f"{large / 1e6:,.0f} MB against {small / 1e6:,.0f} MB"
        yield _at_most("`plain-10x` against `plain`, memory", sizes, large / max(small, 1), 12)
        yield "`plain-10x`, peak of the process", f"{peak / 1e6:,.0f} MB", "under 4 GB", peak < 4e9


def _stored(figures: Figures) -> Iterable[Row]:
    for system, stored in figures.stored.items():
        ours, bare = median(stored.rounds), median(stored.bare_inserts)
        times = f"{ours:.2f} s against a bare insert's {bare:.2f} s"
        yield _at_most(f"{system}: snapshot, rounds and commit of `plain`", times, ours / bare, 8)
        ours, bare = quantiles(stored.submissions, n=20, method="inclusive")[-1], median(stored.bare_reads)
        times = f"{ours:.2f} s against a bare read's {bare:.2f} s"
        yield _at_most(f"{system}: one more request, 95th percentile", times, ours / bare, 5)


def _packing(figures: Figures) -> Iterable[Row]:
    for (tasks, policy), fractions in figures.packing.items():
        figure = f"{mean(fractions):.1%} ({min(fractions):.1%} to {max(fractions):.1%})"
        target, met = ("at least 94%", mean(fractions) >= 0.94) if policy == "gpu_pack" else ("", None)
        yield f"GPU allocated on `{tasks}`, by `{policy}`", figure, target, met


def _labels(figures: Figures) -> Iterable[Row]:
    if labels := figures.labels:
        rates = ", ".join(f"{rate:,.0f}" for rate in labels.evaluations.values())
        yield f"Expressions a second, of {', '.join(map(str, labels.evaluations))} labels", rates, "", None
        times = f"{labels.lookup_seconds * 1e6:,.0f} µs against a scan's {labels.scan_seconds * 1e6:,.0f} µs"
        yield "Listing one label's nodes", times, "", None
        yield "Label index", f"{labels.index_bytes / 1e3:,.0f} kB", "under 1 MB", labels.index_bytes < 1e6
