import re
from argparse import ArgumentTypeError
from typing import Any

from django.core.management import CommandParser
from django.utils import timezone

from cluster.documents.replaying.replay import check_period, replay
from cluster.documents.replaying.replay_wording import (
    WORLDS,
    changes_in_brief,
    doubts,
    kinds_used,
    measures,
    trust,
)
from cluster.documents.replaying.what_if import WhatIf
from cluster.management import files
from cluster.management.base import TreadleCommand
from cluster.management.progress import progress
from scheduler.language.errors import at, shown
from treadle.commands.tables import print_table
from treadle.moments import earlier_moment


def _more_nodes(text: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"(.+)=([+-][0-9]{1,9})", text)):
        raise ArgumentTypeError(f"expected NODE=+COUNT or NODE=-COUNT, not {shown(text)}")
    return found[1], int(found[2])


class Command(TreadleCommand):
    help = "Play the recorded work again, as things are and with changes, beside what really happened."
    only_reads = True

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("changes", nargs="*", metavar="CHANGES", help="documents with settings, queues, nodes or labels")
        add("--since", default="7d", metavar="TIME", help="how long ago, or a date (default: %(default)s)")
        add("--until", default="0", metavar="TIME", help="default: now")
        add(
            "--nodes", type=_more_nodes, action="append", default=[], metavar="NODE=+COUNT",
            help="so many more nodes like this one; -COUNT for fewer",
        )  # fmt: skip
        add("--json", action="store_true", help="print every figure as JSON")

    def handle(self, **options: Any) -> None:
        now, period = timezone.now(), []
        for key in ("since", "until"):
            with at(key):
                period.append(earlier_moment(options[key], now))
        since, until = period
        check_period(since, until)
        what_if = WhatIf(files.read_all(options["changes"], self.note), dict(options["nodes"]))
        with progress("Replaying", 1) as advance:
            comparison = replay(since, until, what_if, advance)
        if options["json"]:
            self.print_json(comparison)
            return
        start, end = (f"{timezone.localtime(each):%Y-%m-%d %H:%M %Z}" for each in period)
        self.console.print(
            "\n".join([f"From {start} to {end}.", *changes_in_brief(comparison), trust(comparison), ""])
        )
        self._print_figures(comparison)
        self.console.print("What a replay does not know:")
        self.console.print("\n".join(f"- {each}" for each in doubts(comparison)))

    def _print_figures(self, comparison: dict[str, Any]) -> None:
        worlds = {title: comparison[key] for key, title in WORLDS.items() if key in comparison}
        columns = measures(kind for kind in kinds_used(comparison) if kind in ("gpu", "cpu"))
        rows = []
        for path in ["", *comparison["recorded"]["queues"]]:
            for number, (title, world) in enumerate(worlds.items()):
                figures = world["queues"][path] if path else world["all"]
                name = "" if number else path or "All queues"
                rows.append([name, title, *(each.text(figures) for each in columns)])
        headings = ["Queue", "", *(each.title for each in columns)]
        print_table(self.console, "By queue", headings, rows, most=len(worlds) * 50)
