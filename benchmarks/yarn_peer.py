"""Runs workloads on Apache Hadoop's own schedulers, through the Java harness in `yarn/`.

To time YARN alone: python -m benchmarks.yarn_peer plain churn --scale 0.1
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.results import Result, Unsupported
from benchmarks.validity import check
from benchmarks.workloads import WORKLOADS, Placement, Workload

SYSTEMS = ("yarn-fair", "yarn-capacity")
HARNESS = Path(__file__).parent / "yarn"
TIME_LIMIT = 60.0
WARM_UP_LIMIT = 15.0  # for each tuning; the JIT compiler is slow to settle on few cores
# The throughput collector, with room enough to run seldom.
JVM_OPTIONS = ("-XX:+UseParallelGC", "-Xms4g", "-Xmx8g")


class HarnessError(Exception):
    """The harness could not be built, or died."""


@dataclass(frozen=True, slots=True)
class Tuning:
    per_heartbeat: int = -1  # -1 is no limit
    processor_window: int = 0  # above 0: the placement processor, given this many applications at a time

    def __str__(self) -> str:
        if self.processor_window:
            return f"placement processor, {self.processor_window} at a time"
        return f"{'unlimited' if self.per_heartbeat < 0 else self.per_heartbeat} per heartbeat"


def run_yarn(
    workload: Workload,
    system: str,
    runs: int = 3,
    *,
    time_limit: float = TIME_LIMIT,
    between: Callable[[], object] = lambda: None,
) -> list[Result] | Unsupported:
    """Time `runs` checked runs in one warm JVM, under whichever tuning proves fastest on this workload.

    `between` is called while the JVM waits between two of them.
    """
    if system not in SYSTEMS:
        raise ValueError(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    if runs < 1:
        raise ValueError("runs must be at least 1")
    if reason := _why_not(workload, system):
        return Unsupported(workload.name, system, reason)
    tunings = _tunings(workload)
    with _harness(workload, system) as run:
        for tuning in tunings:
            run(tuning, min(WARM_UP_LIMIT, time_limit))
        trials = {tuning: run(tuning, time_limit) for tuning in tunings}
        best = max(tunings, key=lambda tuning: trials[tuning].rate)
        results = [trials[best]]
        for _ in range(runs - 1):
            between()
            results.append(run(best, time_limit))
        return results


def _tunings(workload: Workload) -> list[Tuning]:
    """The settings worth a trial. Which wins varies with size and machine, so it is measured each time."""
    # Under churn most nodes free one slot, and stopping there spares a fruitless search of every queue.
    tunings = [Tuning(per_heartbeat=-1), Tuning(per_heartbeat=1 if workload.churn_rounds else 16)]
    if all(application.anti_affinity for application in workload.applications):
        tunings.append(Tuning(processor_window=16))
    return tunings


def _why_not(workload: Workload, system: str) -> str | None:
    applications = workload.applications
    clauses = [clause for application in applications for clause in application.clauses]
    if workload.running:
        return "YARN rejects a request that no node could hold, and the harness cannot pre-place containers"
    if (
        any(len(node.labels) > 1 for node in workload.nodes)
        or any(len(application.clauses) > 1 for application in applications)
        or any(clause.negated or len(clause.labels) > 1 for clause in clauses)
    ):
        return "YARN allows one label on a node and in a request; the harness does not use node attributes"
    if any(application.size.gpu for application in applications):
        return "the harness gives YARN only cpu and memory"
    if system == "yarn-fair" and clauses:
        return "the Fair Scheduler has no node labels"
    if system == "yarn-fair" and any(application.anti_affinity for application in applications):
        return "the Fair Scheduler has no placement constraints"
    return None


@contextmanager
def _harness(workload: Workload, system: str) -> Iterator[Callable[[Tuning, float], Result]]:
    """Start a JVM, and give a function that plays the workload once on a fresh scheduler within it."""
    command = [_program("java"), *JVM_OPTIONS, "-cp", _build(), "treadle.bench.Main"]
    with tempfile.TemporaryDirectory(prefix="treadle-yarn-") as folder:
        Path(folder, "workload.json").write_text(json.dumps(_encode(workload)))
        with subprocess.Popen(
            [*command, system, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as jvm:

            def run(tuning: Tuning, time_limit: float) -> Result:
                assert jvm.stdin and jvm.stdout
                print(json.dumps(asdict(tuning) | {"time_limit": time_limit}), file=jvm.stdin, flush=True)
                if not (line := jvm.stdout.readline()):
                    raise HarnessError(f"{system} died on {workload.name}; Java's message is above")
                outcome = json.loads(line)
                rounds = [[Placement(*pair) for pair in placements] for placements in outcome["rounds"]]
                placed = check(workload, rounds, partial=outcome["partial"])
                return Result(
                    workload.name, system, placed, outcome["seconds"], outcome["partial"], str(tuning)
                )

            try:
                yield run
            finally:
                jvm.kill()


def _encode(workload: Workload) -> dict[str, object]:
    return {
        "nodes": [
            {"name": n.name, "rack": n.rack, "cpu": n.size.cpu, "memory": n.size.memory}
            | {"label": "".join(n.labels)}
            for n in workload.nodes
        ],
        "queues": [asdict(queue) for queue in workload.queues],
        "applications": [
            {"name": a.name, "queue": a.queue, "count": a.count, "cpu": a.size.cpu, "memory": a.size.memory}
            | {"label": a.label_expression, "anti_affinity": a.anti_affinity}
            for a in workload.applications
        ],
        "churn_rounds": workload.churn_rounds,
    }


def _build() -> str:
    """Compile the harness if a source is newer than the last build, and return its class path."""
    jars = HARNESS / "target" / "classpath.txt"
    newest = max(path.stat().st_mtime for path in (HARNESS / "pom.xml", *HARNESS.glob("src/**/*.java")))
    if not jars.exists() or jars.stat().st_mtime < newest:
        jars.unlink(missing_ok=True)  # Maven would leave an unchanged list, and so its date, alone
        command = [_program("mvn"), "-B", "-q", "compiler:compile", "dependency:build-classpath"]
        maven = subprocess.run(command, cwd=HARNESS, capture_output=True, text=True, check=False)
        if maven.returncode:
            raise HarnessError(f"Maven could not build {HARNESS}:\n{maven.stdout}{maven.stderr}")
    return os.pathsep.join((str(HARNESS / "target" / "classes"), jars.read_text().strip()))


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise HarnessError(f"{name} is not on the PATH; the YARN benchmark needs JDK 17 or later, and Maven")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time YARN alone on the benchmark's workloads.")
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT, help="seconds for each run")
    options = parser.parse_args()
    for name in options.workloads:
        workload = WORKLOADS[name](options.scale)
        for system in SYSTEMS:
            results = run_yarn(workload, system, options.runs, time_limit=options.time_limit)
            if isinstance(results, Unsupported):
                print(f"{name} {system}: {results.reason}", flush=True)
                continue
            for r in results:
                figures = f"{r.placed:,} in {r.seconds:.2f} s, {r.rate:,.0f}/s"
                print(f"{name} {system}: {figures} ({r.note}{', partial' * r.partial})", flush=True)


if __name__ == "__main__":
    main()
