"""How a log of past jobs goes with the other files of a simulation."""

from dataclasses import replace

from cluster.formats import Reading
from scheduler.language.errors import InputError


def refuse_history(reading: Reading) -> None:
    if reading.hints.is_history:
        raise InputError("a log of past jobs is for `treadle simulate` only")


def fit_history(readings: list[Reading]) -> list[Reading]:
    """The log's own machine gives way to any other file's nodes, and the queues that it used are open."""
    if not (logs := [reading for reading in readings if reading.hints.is_history]):
        return readings
    if len(logs) > 1:
        cause = f"{logs[0].source} is a log too, and each counts time from its own start; give one"
        raise InputError(cause, logs[1].source)
    others = [reading.document for reading in readings if not reading.hints.has_stand_in_nodes]
    has_nodes = any(
        each.nodes or any(step.apply and step.apply.nodes for step in each.steps) for each in others
    )
    if not has_nodes and not logs[0].hints.has_stand_in_nodes:
        raise InputError(
            "it does not say what the nodes are; give slurm.conf or an inventory too", logs[0].source
        )
    used = {application.queue for application in logs[0].document.applications}
    return [
        _fitted(reading, used, drop_nodes=has_nodes and reading.hints.has_stand_in_nodes)
        for reading in readings
    ]


def _fitted(reading: Reading, used: set[str | None], *, drop_nodes: bool) -> Reading:
    """A partition that is closed today took those jobs then."""
    queues = [
        queue.model_copy(update={"state": "running"})
        if queue.path in used and queue.state == "stopped"
        else queue
        for queue in reading.document.queues
    ]
    nodes = [] if drop_nodes else reading.document.nodes
    return replace(reading, document=reading.document.model_copy(update={"queues": queues, "nodes": nodes}))
