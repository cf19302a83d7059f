"""The cases, and their rows in the table. Each figure is a ratio of two measurements of this run."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from benchmarks.costs import served
from benchmarks.costs.documents import scaled
from benchmarks.costs.loads import LOADS
from benchmarks.costs.processes import BASELINE, NoBaseline, NotMeasured, Readings, Source, export_baseline
from benchmarks.installation import CHECKOUT
from benchmarks.results import Row, Unsupported

_BESIDE_A_LOAD, _AT_TEN_TIMES = 5, 15
_LEAST_BYTES = 10**7
"""Growth below this is the allocator's noise."""
_JOBS, _JOBS_OF_BASELINE, _PLAYS = 5000, 300, 5


@dataclass
class Costs:
    rows: list[Row] = field(default_factory=list)
    unsupported: list[Unsupported] = field(default_factory=list)


class _Run:
    def __init__(self, folder: Path, scale: float) -> None:
        self.scale, self.ours, self._folder = scale, Source(CHECKOUT, folder), folder

    @cached_property
    def baseline(self) -> Source:
        return Source(export_baseline(self._folder), self._folder)


def _span(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def _at_most(limit: int, what: str, ours: float, base: float, shown: Callable[[float], str] = _span) -> Row:
    figure = f"{shown(ours)} against {shown(base)}: {ours / base:.1f} times"
    return what, figure, f"at most {limit} times", ours <= limit * base


def _faster(least: int, what: str, ours: float, old: float) -> Row:
    figure = f"{_span(ours)} against {_span(old)} at {BASELINE}: {old / ours:.1f} times faster"
    return what, figure, f"at least {least} times", old >= least * ours


def _submission(run: _Run) -> Iterator[Row]:
    large, small = (run.ours.probe("submission", run.scale * part)["submission"] for part in (1, 0.01))
    yield _at_most(3, "One submission, against a cluster a hundredth the size", large, small)


def _previews(run: _Run) -> Iterator[Row]:
    old = run.baseline.probe("previews", run.scale, 1)
    for name, seconds in run.ours.probe("previews", run.scale, 5).items():
        yield _faster(10, f"A preview of {name}", seconds, old[name])


def _simulation(run: _Run) -> Iterator[Row]:
    jobs = scaled(_JOBS, run.scale)
    prefix = min(jobs, _JOBS_OF_BASELINE)
    pairs = [
        (
            run.baseline.probe("simulation", prefix, True)["event"],
            run.ours.probe("simulation", jobs, False)["event"],
        )
        for _ in range(scaled(_PLAYS, run.scale))
    ]
    old, ours = map(median, zip(*pairs, strict=True))
    what = f"`simulate` of {jobs:,} jobs, for each event; {BASELINE} plays the first {prefix}"
    yield _faster(40, what, ours, old)


def _growth(name: str, tenth: Readings, full: Readings) -> Iterator[Row]:
    for key in (key for key in ("time", "fixes", "preview", "pruning") if key in full):
        yield _at_most(_AT_TEN_TIMES, f"`{name}`: {key}, at ten times the input", full[key], tenth[key])
    large, small = (max(each["memory"], _LEAST_BYTES) for each in (full, tenth))
    yield _at_most(_AT_TEN_TIMES, f"`{name}`: memory, at ten times the input", large, small, _megabytes)


def _beside(name: str, what: str, loaded: float, quiet: float) -> Row:
    return _at_most(_BESIDE_A_LOAD, f"`{name}`: {what}", loaded, quiet)


def _under_load(name: str, run: _Run) -> Iterator[Row]:
    def measured(part: float) -> Readings:
        with run.ours.home() as home:
            if LOADS[name].history:
                run.ours.probe_in(home, "write_history", name, run.scale, part)
            return run.ours.probe_in(home, "under_load", name, run.scale, part)

    quiet, tenth, full = map(measured, (0, 0.1, 1))
    usual = quiet["submission"]
    yield _beside(name, "another user's submission", full["submission"], usual)
    if "preview" in full:
        yield _beside(name, "a preview", full["preview"], quiet["preview"])
    if "lock" in full:
        what = f"a submission behind the longest hold of the lock, {_span(full['lock'])}"
        yield _beside(name, what, full["lock"] + usual, usual)
    yield from _growth(name, tenth, full)


def _stale_round(run: _Run) -> Iterator[Row]:
    name, (quiet, tenth, full) = "stale-round", served.stale_round(run.ours, run.scale)
    what, figure, target, met = _beside(
        name, "the longest wait of another user's submission", full["submission"], quiet["submission"]
    )
    yield what, f"{figure}, with {full['kills']} kills during the round", target, met and full["kills"] > 0
    yield from _growth(name, tenth, full)


def _dry_runs(run: _Run) -> Iterator[Row]:
    name, (quiet, tenth, full) = "dry-runs", served.dry_runs(run.ours, run.scale)
    yield _beside(name, "another user's submission", full["submission"], quiet["submission"])
    yield _beside(name, "`/healthz`", full["health"], quiet["health"])
    yield f"`{name}`: the longest of those waits", _span(full["longest"]), "", None
    yield f"`{name}`: refused", f"{full['refused']} of {served.DRY_RUNS}", "", None
    sizes = f"{full['size'] / 1e3:,.0f} kB, and {tenth['size'] / 1e3:,.0f} kB at a tenth"
    yield f"`{name}`: the largest one's answer", sizes, "", None
    yield from _growth(name, tenth, full)


CASES: dict[str, Callable[[_Run], Iterator[Row]]] = {
    "submission": _submission,
    "previews": _previews,
    "simulation": _simulation,
    **{name: partial(_under_load, name) for name in LOADS},
    "stale-round": _stale_round,
    "dry-runs": _dry_runs,
}


def measure_costs(cases: Iterable[str], scale: float) -> Costs:
    costs = Costs()
    with tempfile.TemporaryDirectory(prefix="treadle-costs-") as folder:
        run = _Run(Path(folder), scale)
        for name in cases:
            print(f"Measuring {name}", file=sys.stderr, flush=True)
            try:
                for row in CASES[name](run):
                    print(f"  {row[0]}: {row[1]}", file=sys.stderr, flush=True)
                    costs.rows.append(row)
            except NoBaseline as reason:
                costs.unsupported.append(Unsupported(name, BASELINE, str(reason)))
            except NotMeasured as reason:
                costs.rows.append((f"`{name}`", f"Not measured: {reason}", "", False))
    return costs
