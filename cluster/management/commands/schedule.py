from typing import Any

from django.utils import timezone

from cluster.management.base import TreadleCommand
from cluster.management.progress import progress
from cluster.queries.work.backlog import waiting_containers
from cluster.rounds.driver import rounds_until_settled, survey_fully


class Command(TreadleCommand):
    help = "Run scheduling rounds here and now, until nothing changes."

    def handle(self, **options: Any) -> None:
        placed = stopped = 0
        with progress("Placing", waiting_containers()) as advance:
            for plan in rounds_until_settled():
                placed, stopped = placed + len(plan.placements), stopped + len(plan.stops)
                advance("Placing", placed)
            survey_fully(timezone.now())
        self.stdout.write(
            f"Containers placed: {placed:,}. Being stopped: {stopped:,}. Waiting: {waiting_containers():,}."
        )
