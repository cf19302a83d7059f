"""`make bench`: every system on every workload, in one run."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks import packing, yarn_peer
from benchmarks.commands.comparison import SYSTEMS, compare
from benchmarks.commands.method import Size
from benchmarks.costs.comparison import CASES, measure_costs
from benchmarks.database_runs import in_fresh_process, run_stored
from benchmarks.engine import peak_memory, run_engine
from benchmarks.kubernetes import comparison as kubernetes
from benchmarks.kubernetes.control_plane import MISSING, has_programs
from benchmarks.label_index import run_labels
from benchmarks.replay import comparison as replay
from benchmarks.results import ENGINE, Result, Unsupported
from benchmarks.servers import Postgres, postgres_programs
from benchmarks.table import TIMES_PLAIN, Figures, render
from benchmarks.workloads import WORKLOADS

PARTS = ("yarn", "sqlite", "postgres", "memory", "labels", "commands", "costs", "kubernetes")


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 5,000 nodes and 100,000 containers")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workloads", nargs="*", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--without", nargs="+", choices=PARTS, default=[])
    parser.add_argument("--trace", type=Path, help="the folder with the Alibaba 2023 node and task lists")
    parser.add_argument(
        "--log", type=Path, help="the workload log KTH-SP2.swf of the Parallel Workloads Archive"
    )
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("results.json"))
    return parser.parse_args(arguments)


def _say(doing: str) -> None:
    print(f"Measuring {doing}", file=sys.stderr, flush=True)


def _time_plain_beside(figures: Figures, name: str, scale: float) -> None:
    if name in TIMES_PLAIN:
        figures.plain_beside.setdefault(name, []).append(run_engine(WORKLOADS["plain"](scale)).seconds)


def _workload(figures: Figures, name: str, options: argparse.Namespace) -> None:
    """The machine's speed drifts, so the two sides of each ratio take turns."""
    workload = WORKLOADS[name](options.scale)
    _say(name)
    ours: list[Result] = []
    for _ in range(options.runs):
        _time_plain_beside(figures, name, options.scale)
        ours.append(run_engine(workload))
        _time_plain_beside(figures, name, options.scale)
    for system in () if "yarn" in options.without else yarn_peer.SYSTEMS:
        if name == "plain-10x":
            figures.add(Unsupported(name, system, "it measures how Treadle scales, against its own `plain`"))
        else:
            _say(f"{name} on {system}")
            figures.add(
                yarn_peer.run_yarn(
                    workload, system, options.runs, between=lambda: ours.append(run_engine(workload))
                )
            )
    figures.add(ours)


def _databases(figures: Figures, options: argparse.Namespace) -> None:
    if "sqlite" not in options.without:
        _say("SQLite")
        figures.stored["treadle-sqlite"] = run_stored("", options.scale, options.runs)
    if "postgres" not in options.without and not postgres_programs():
        figures.add(Unsupported("plain", "treadle-postgres", "PostgreSQL is not installed"))
    elif "postgres" not in options.without:
        _say("PostgreSQL")
        with Postgres() as server:
            figures.stored["treadle-postgres"] = run_stored(server.url, options.scale, options.runs)
    for system, stored in figures.stored.items():
        figures.add([Result("plain", system, stored.placed, seconds) for seconds in stored.rounds])


def main(arguments: list[str] | None = None) -> None:
    options, figures = _options(arguments), Figures()
    for name in options.workloads:
        _workload(figures, name, options)
    _databases(figures, options)
    if "memory" not in options.without:
        _say("memory")
        for name in ("plain", "plain-10x"):
            figures.memory[name] = in_fresh_process(peak_memory, name, options.scale)
    if "labels" not in options.without:
        figures.labels = run_labels()
    if "commands" not in options.without:
        figures.commands = compare(SYSTEMS, Size(runs=options.runs))
    if "costs" not in options.without:
        figures.costs = measure_costs(CASES, min(options.scale, 1))
    if "kubernetes" not in options.without and not has_programs():
        figures.add(Unsupported("pods", "kubernetes", f"it {MISSING}"))
    elif "kubernetes" not in options.without:
        figures.kubernetes = kubernetes.compare(kubernetes.Size(runs=options.runs))
    if options.log:
        _say("the log")
        figures.replay = replay.compare(options.log)
    else:
        figures.add(Unsupported("log", "treadle", "name its file with --log"))
    if options.trace:
        _say("the trace")
        figures.add(packing.run_trace(options.trace, options.runs))
        figures.packing = packing.run_packing(options.trace)
    else:
        figures.add(Unsupported("trace", ENGINE, "name its folder with --trace"))
    keys = ("workload", "system", "placed", "seconds")
    listed = [{key: getattr(result, key) for key in keys} for result in figures.results]
    options.output.write_text(json.dumps(listed, indent=2) + "\n")
    print(render(figures))


if __name__ == "__main__":
    try:
        main()
    except yarn_peer.HarnessError as error:
        sys.exit(f"{error}\nTo measure Treadle alone: make bench ARGS='--without yarn'")
