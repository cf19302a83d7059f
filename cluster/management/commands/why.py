from typing import Any

from django.core.management import CommandParser
from django.utils import timezone

from cluster.documents.fixes import explain, suggestions
from cluster.management.base import TreadleCommand
from cluster.models import Application
from cluster.queries.filters import whole_number
from scheduler.language.errors import InputError, nearest, shown
from treadle.commands import why
from treadle.commands.tables import print_why


class Command(TreadleCommand):
    """Where no server is named."""

    help = why.__doc__
    only_reads = True

    def add_arguments(self, parser: CommandParser) -> None:
        why.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        applications, now = _find(options["application"]), timezone.now()
        entries = [
            {"application": application.name, "request": request.name, **explained}
            | {"fixes": [vars(suggestion) for suggestion in suggestions(request, now)]}
            for application in applications
            for request in application.requests.waiting()
            if (explained := explain(request, now))
        ]
        if options["json"]:
            self.print_json(entries)
        else:
            print_why(self.console, applications[0].name, applications[0].state, entries)


def _find(name: str) -> list[Application]:
    """Every owner's unfinished application of that name; else the one with that id; else the latest of that name."""
    unfinished = Application.objects.filter(finished_at=None)
    by_id = Application.objects.filter(id=whole_number(name) or 0)
    if (
        found := unfinished.filter(name=name)
        or by_id
        or Application.objects.filter(name=name).order_by("-id")[:1]
    ):
        return list(found)
    raise InputError(
        f"there is no application {shown(name)}{nearest(name, unfinished.values_list('name', flat=True))}"
    )
