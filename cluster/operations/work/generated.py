"""Entering a past that never happened here, for the demo."""

from datetime import datetime
from typing import Any, NamedTuple

from cluster.models import Application, Container, Node, Request
from cluster.operations.change import Change
from cluster.operations.work.ledger import add_shares, add_totals
from cluster.queries.ledger.figures import Totals
from cluster.storage import rows


class Past(NamedTuple):
    totals: Totals
    shares: list[tuple[dict[str, Any], datetime, datetime]]
    applications: list[Application]
    requests: list[Request]
    containers: list[Container]


def write_past(change: Change, past: Past) -> None:
    """All of it has ended, so no kept state need hear of it."""
    change.require("operate", "enter a history")
    nodes = set(Node.objects.values_list("id", flat=True))
    rows.create(past.applications)
    rows.create(past.requests)
    for container in past.containers:
        container.request_id = container.request.id  # which it has only now
        container.preempted_for_id = container.preempted_for.id if container.preempted_for else None
        container.node_id = container.node_id if container.node_id in nodes else None
    rows.create(past.containers)
    add_totals(past.totals)
    for shares, start, end in past.shares:
        add_shares(shares, start, end)
    change.record("history", "demo", "generated", "Generated some weeks of history for the demo")
