"""One run: start a stack, keep clients busy, strike it fault by fault, let the work drain, and audit."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random
from threading import Event

from benchmarks.chaos import audit
from benchmarks.chaos.clients import Api, Clients
from benchmarks.chaos.faults import Fault
from benchmarks.chaos.stack import Stack
from benchmarks.servers import wait_until


@dataclass
class Outcome:
    recoveries: dict[str, list[float]]
    """By fault: seconds until new work was placed, from its end, or from its start if it is to be endured."""
    counts: dict[str, int]
    failures: list[str]


def run(stack: Stack, faults: Sequence[Fault], seed: int, note: Callable[[str], None]) -> Outcome:
    random, stop = Random(seed), Event()
    recoveries = defaultdict(list)
    with stack.running(), ThreadPoolExecutor() as pool:
        clients = Clients(Api(stack), seed)
        clients.set_up()
        _recovery(clients)
        acts = ((clients.submit, 0.1), (clients.finish, 0.3), (clients.relabel, 0.3))
        busy = [pool.submit(clients.repeat, act, pause, stop) for act, pause in acts]
        try:
            for fault in random.sample(faults, len(faults)):
                time.sleep(random.uniform(0.5, 1.5))
                recoveries[fault.name].append(_strike(stack, clients, fault, random))
                note(f"{fault.name}: placing again after {recoveries[fault.name][-1]:.1f} s")
        finally:
            stop.set()
        for client in busy:
            client.result()
        _drain(clients, random)
        return Outcome(recoveries, *_judge(stack, clients))


def _strike(stack: Stack, clients: Clients, fault: Fault, random: Random) -> float:
    with fault.strike(stack, random):
        seconds = _recovery(clients) if fault.endured else None
        time.sleep(random.uniform(1.5, 3))
    return seconds or _recovery(clients)


def _recovery(clients: Clients) -> float:
    started = time.monotonic()
    wait_until(clients.probe(), "scheduling to resume")
    return time.monotonic() - started


def _drain(clients: Clients, random: Random) -> None:
    def drained() -> bool:
        clients.finish(random)
        states = ("pending", "running")
        return not any(clients.api.call("GET", f"applications/?state={state}")["count"] for state in states)

    wait_until(drained, "all work to run")


def _judge(stack: Stack, clients: Clients) -> tuple[dict[str, int], list[str]]:
    applications, containers, events = (
        list(clients.api.rows(path)) for path in ("applications/", "containers/", "events/")
    )
    failures = [
        *audit.lost_writes(clients, applications, containers, events),
        *audit.miscounts(clients.submitted, containers),
        *audit.bad_placements(clients.submitted, events),
    ]
    if (doctor := stack.installation.run("doctor", check=False)).returncode:
        failures.append(f"treadle doctor says:\n{doctor.stdout}{doctor.stderr}")
    counts = {
        "submissions": len(clients.submitted),
        "finishes": len(clients.finished),
        "relabellings": len(clients.relabelled),
        "containers placed": len(containers),
    }
    return counts | {f"retries after {why}": times for why, times in clients.api.retried.items()}, failures
