"""Judging a run from what the API says afterwards. It shares no code with the scheduler."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmarks.chaos.clients import CAPACITY, Clients, Json


def lost_writes(
    clients: Clients, applications: list[Json], containers: list[Json], events: list[Json]
) -> Iterator[str]:
    stored = Counter(application["name"] for application in applications)
    yield from (f"{name} is there {stored[name]} times" for name in clients.submitted if stored[name] != 1)
    completed = {container["id"] for container in containers if container["state"] == "completed"}
    yield from (f"the finish of container {pk} was lost" for pk in clients.finished - completed)
    edits = {
        (label, e["name"]) for e in events if e["kind"] == "node" for label in e["after"].get("labels", ())
    }
    yield from (f"the label {edit[0]} of {edit[1]} was lost" for edit in clients.relabelled.items() - edits)


def miscounts(submitted: dict[str, Json], containers: list[Json]) -> Iterator[str]:
    """Nothing fails or is preempted, so each request ends with exactly its count."""
    had = Counter(container["application"] for container in containers)
    for name, request in submitted.items():
        if had[name] != request["count"]:
            yield f"{name} asked for {request['count']} containers and had {had[name]}"


def bad_placements(submitted: dict[str, Json], events: list[Json]) -> Iterator[str]:
    """Replays the audit trail, so a node that was overbooked only for a moment is found too."""
    labels: dict[str, list[str]] = {}
    used: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for event in events:
        if event["kind"] == "node" and "labels" in event["after"]:
            labels[event["name"]] = event["after"]["labels"]
        for container in event["after"].get("containers", ()):
            request, node = submitted[event["after"]["application"]], container["node"]
            size = {kind: round(amount * 1000) for kind, amount in request["resources"].items()}
            size |= {f"gpu {device}": size["gpu"] for device in container["devices"].get("gpu", ())}
            if event["action"] != "placed":
                used[node].subtract(size)
                continue
            used[node].update(size)
            if over := [kind for kind in size if used[node][kind] > CAPACITY.get(kind, 1) * 1000]:
                yield f"event {event['id']} took {node} over its capacity of {over[0]}"
            if request["label_expression"] not in labels[node]:
                yield f"event {event['id']} placed on {node}, which was not {request['label_expression']}"
