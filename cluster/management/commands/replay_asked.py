import json
from typing import Any

from django.core.management import CommandParser

from cluster.documents.replaying.replayer import play_asked
from cluster.management.base import TreadleCommand


class Command(TreadleCommand):
    help = (
        "Play a replay that was asked for in the console, and print its progress. A worker runs this for you."
    )
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int)

    def handle(self, **options: Any) -> None:
        play_asked(options["id"], self._send)

    def _send(self, report: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(report, allow_nan=False))
        self.stdout.flush()
