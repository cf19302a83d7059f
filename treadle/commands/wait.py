"""Wait for applications to end. Exits with 0 if all completed, or else with the status of the first that did not."""

import time
from argparse import ArgumentParser, Namespace

from scheduler.language.errors import at
from scheduler.language.times import parse_duration
from treadle.commands.common import add_applications, connect, note, print_json
from treadle.commands.outcomes import outcome

_TIMED_OUT = 124
"""As timeout(1) has it."""


def add_arguments(parser: ArgumentParser) -> None:
    add_applications(parser, "+")
    parser.add_argument(
        "--timeout", metavar="TIME", help=f"give up after this long, with status {_TIMED_OUT}"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the applications, each with its exit_status")
    form.add_argument(
        "--peek",
        action="store_true",
        help="do not wait: print running, success or failed, for workflow tools",
    )


def run(options: Namespace) -> int:
    with at("--timeout"):
        deadline = time.monotonic() + parse_duration(options.timeout) if options.timeout else None
    jobs, statuses = list(map(connect(options).job, options.applications)), {}
    if options.peek:
        for job in jobs:
            result = "success" if job.details["state"] == "completed" else "failed"
            print(result if job.is_over else "running")
        return 0
    for job in jobs:
        try:
            statuses[job] = job.wait(deadline and deadline - time.monotonic())
        except TimeoutError as error:
            note(f"{error}.")
        else:
            if not options.json:
                print(outcome(job), flush=True)
    if options.json:
        print_json([job.details | {"exit_status": statuses.get(job)} for job in jobs])
    return _TIMED_OUT if len(statuses) < len(jobs) else next(filter(None, statuses.values()), 0)
