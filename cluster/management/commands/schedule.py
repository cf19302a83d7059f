from typing import Any

from django.db.models import Sum
from django.utils import timezone

from cluster.management.base import TreadleCommand
from cluster.management.progress import progress
from cluster.models import Request
from cluster.rounds.driver import rounds_until_settled
from cluster.rounds.survey import survey


def _waiting() -> int:
    total: int = Request.objects.filter(pending__gt=0).aggregate(total=Sum("pending", default=0))["total"]
    return total


class Command(TreadleCommand):
    help = "Run scheduling rounds here and now, until nothing changes."

    def handle(self, **options: Any) -> None:
        placed = stopped = 0
        with progress("Placing", _waiting()) as advance:
            for plan in rounds_until_settled():
                placed, stopped = placed + len(plan.placements), stopped + len(plan.stops)
                advance("Placing", placed)
            survey(timezone.now())
        self.stdout.write(
            f"Containers placed: {placed:,}. Being stopped: {stopped:,}. Waiting: {_waiting():,}."
        )
