"""The rows as the books that the rules of life keep: what they read, and how what they change is saved and audited."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Prefetch, QuerySet

from cluster.models import Application, Container, Dependency, Node, Request
from cluster.operations.change import Change
from cluster.operations.work import ledger
from cluster.storage.reading import chunks, having
from scheduler.life.books import Books

PROGRESS = (
    "live", "pending", "finished", "failures", "given_up", "kills", "setbacks", "taken", "failed_on", "gang_fate",
    "master_port", "waiting_since", "served_at", "explanation",
)  # fmt: skip


def live() -> QuerySet[Container]:
    return Container.objects.filter(ended_at=None).select_related("node")


def timed() -> QuerySet[Container]:
    """Those whose end neither an agent nor Kubernetes will report."""
    return Container.objects.filter(ends_at__isnull=False).exclude(node__launcher__in=Node.REPORTING)


def with_command(containers: Collection[Container]) -> set[Container]:
    commands = Request.objects.filter(command__isnull=False).values_list("id", flat=True)
    requests = set(having(commands, "id", {container.request_id for container in containers}))
    return {container for container in containers if container.request_id in requests}


class Rows(Books[Any, Any, Any]):
    def __init__(self, change: Change) -> None:
        self.change, self.now, self.grace = change, change.now, change.cluster.preemption_grace

    def after(self, seconds: float) -> datetime:
        return self.change.now + timedelta(seconds=seconds)

    def still_live(self, containers: Collection[Container]) -> list[Container]:
        ids = set(
            having(live().values_list("id", flat=True), "id", (container.id for container in containers))
        )
        return [container for container in containers if container.id in ids]

    def by_request(self, containers: Collection[Container]) -> dict[Request, list[Container]]:
        """With each request read afresh, so that its counters are those of the database."""
        groups = defaultdict(list)
        for container in containers:
            groups[container.request_id].append(container)
        rows = Request.objects.prefetch_related(
            Prefetch("application", Application.objects.select_related("owner", "queue"))
        )
        return {request: groups[request.id] for request in having(rows, "id", sorted(groups))}

    def live_of(self, request: Request) -> list[Container]:
        return list(live().filter(request=request))

    def requests_of(self, applications: Collection[Application]) -> Mapping[int, Sequence[Request]]:
        by_id, found = {each.id: each for each in applications}, defaultdict(list)
        for request in having(Request.objects.defer("env"), "application", by_id):
            request.application = by_id[request.application_id]
            found[request.application_id].append(request)
        return found

    def waiting_on(self, applications: Collection[Application]) -> Iterator[tuple[Application, int, str]]:
        ended = {application.id for application in applications}
        followers = list(
            having(Dependency.objects.values_list("application", flat=True), "awaited_id", ended)
        )
        for follower in list(having(Application.objects.filter(finished_at=None), "id", sorted(followers))):
            yield from ((follower, awaited, when) for awaited, _, when in follower.after if awaited in ended)

    def meet(self, application: Application, awaited: int) -> bool:
        application.after = [each for each in application.after if each[0] != awaited]
        self.change.save([application], "after")
        self.change.touch(invalidates=False)
        return not application.after

    def has_agent(self, container: Container) -> bool:
        return container.node is not None and container.node.launcher in Node.REPORTING

    def is_on_lost_node(self, container: Container) -> bool:
        return container.node is not None and container.node.state == Node.State.LOST

    def needing_a_report(self, containers: Collection[Container]) -> Collection[Container]:
        return () if self.change.simulation_start else with_command(containers)

    def overdue(self) -> list[Container]:
        return list(timed().filter(ends_at__lte=self.now).select_related("node").order_by("ends_at", "id"))

    def past_drain_deadline(self) -> list[Container]:
        nodes = Node.objects.filter(state=Node.State.DRAINING, drain_deadline__lte=self.now)
        if self.change.cluster.paused or not nodes.exists():
            return []
        return list(live().filter(node__in=nodes, ends_as=""))

    def note_stopping(self, containers: Collection[Container], reason: str) -> None:
        self.change.save(containers, "state", "reason", "ends_as", "ends_at")
        self.change.nodes_with_news.update(each.node_id for each in containers if each.node_id)
        for request, group in self.by_request(containers).items():
            self.record(request, "stopping", f"Stopping {_counted(group)} of {request}. {reason}", group)
            self.change.touch()

    def note_ended(self, groups: Mapping[Request, list[Container]]) -> None:
        for request, group in groups.items():
            by_state = defaultdict(list)
            for container in group:
                by_state[container.state].append(container)
            for state, ended in by_state.items():
                self.record(
                    request, state, f"{_counted(ended)} of {request} ended: {state}. {ended[0].reason}", ended
                )
            # A plan in the making may add to a gang that is now to start afresh.
            self.change.touch(invalidates=request.gang and by_state.keys() != {Container.State.COMPLETED})
        fields = "state", "reason", "exit_code", "ended_at", "ends_at", "ends_as", "moving"
        self.change.save([container for group in groups.values() for container in group], *fields)
        ledger.charge(self.change, groups)

    def note_moves(self, containers: Collection[Container], called_off: str = "") -> None:
        self.change.save(containers, "moving", "move_mends")
        for each in containers if called_off else ():
            summary, application = (
                f"Container {each.id} stays on {each.node}: {called_off}",
                each.request.application_id,
            )
            self.change.record("container", str(each.id), "move_ended", summary, application_id=application)
            self.change.touch()

    def note_progress(self, requests: Collection[Request]) -> None:
        for request in requests:
            if not request.pending:
                request.explanation = None
        self.change.save(requests, *PROGRESS)

    def note_state(self, applications: Collection[Application]) -> None:
        change = self.change
        change.save(applications, "state", "reason", "started_at", "finished_at")
        for each in applications:
            if each.finished_at:
                said = f"Killed {each}" if each.state == Application.State.KILLED else f"{each} {each.state}"
                summary = f"{said}. {each.reason}" if each.reason else said
                change.record("application", each.name, each.state, summary, application_id=each.id)
        for ids in chunks(each.id for each in applications if each.state == Application.State.KILLED):
            # They want nothing now.
            Request.objects.filter(application__in=ids).update(revision=change.revision)
            change.touch()

    def announce(self, request: Request, action: str, summary: str, containers: list[Any]) -> None:
        """The event that an outside launcher follows."""
        after = {"application": request.application.name, "request": request.name, "containers": containers}
        self.change.record(
            "request",
            str(request),
            action,
            summary.strip(),
            after=after,
            application_id=request.application_id,
        )

    def record(self, request: Request, action: str, summary: str, containers: Iterable[Container]) -> None:
        entries = [{"id": each.id, "node": each.node_name, "devices": each.devices} for each in containers]
        self.announce(request, action, summary, entries)


def _counted(containers: Collection[object]) -> str:
    return f"{len(containers):,} container{'s' * (len(containers) != 1)}"
