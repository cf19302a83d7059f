"""Answering an agent. Most heartbeats bring no news, and those take no lock and wake no round."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from operator import attrgetter

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.db.models.lookups import IsNull
from django.utils import timezone

from cluster.agent.protocol import PLACE_DIGITS, Assignment, Heartbeat, HeartbeatReply, ProcessReport
from cluster.models import Agent, Cluster, Container, Node
from cluster.operations.agents.registration import register
from cluster.operations.agents.silence import IN_DOUBT
from cluster.operations.change import Change, changing
from cluster.operations.inventory.nodes import write_nodes
from cluster.operations.work.books import Rows, live
from cluster.queries.agents.accounts import owners_accounts
from cluster.queries.agents.launches import launches
from cluster.queries.agents.presence import heartbeat_interval, key_of, timeout
from cluster.queries.callers.access import Access
from cluster.schema import fields
from cluster.schema.base import Spec, parse
from cluster.schema.inventory import NodeSpec
from cluster.storage import rows
from cluster.storage.reading import having, the_one
from scheduler.language.resources import UNIT
from scheduler.life import containers as life

State = Container.State


class HeartbeatSpec(Heartbeat, Spec):
    node: fields.Name


class NodeTaken(Exception):
    """Two agents under one name would each start every container."""


@dataclass
class _Comparison:
    """The server's live containers on a node, set against its agent's processes."""

    known: dict[Container, ProcessReport] = field(default_factory=dict)
    to_launch: list[Container] = field(default_factory=list)
    begun: list[Container] = field(default_factory=list)
    """Or heard of again, or placed in a folder."""
    ended: defaultdict[tuple[str, str], list[Container]] = field(default_factory=lambda: defaultdict(list))
    """By state and reason."""
    has_strays: bool = False
    """Processes still run whose containers were given away."""


def exchange(user: User, beat: Heartbeat, now: datetime | None = None) -> HeartbeatReply:
    if not Access(user).has("run_agent"):
        raise PermissionDenied(f"{user} may not run an agent: that takes the 'run_agent' permission")
    tells_of_an_end = any(report.status != "running" for report in beat.processes)
    if not tells_of_an_end and (reply := _reply_without_lock(beat, now or timezone.now())):
        return reply
    with changing(user, now) as change:
        return _take_news(change, beat)


def _reply_without_lock(beat: Heartbeat, now: datetime) -> HeartbeatReply | None:
    """None if there is news."""
    agent = _agent_of(beat.node)
    if not agent or agent.identity != beat.identity or agent.sequence > beat.sequence:
        return None
    if _is_new_machine(agent, beat) or _offer(beat) != _stored_offer(agent):
        return None
    found = _compare(agent.node, beat, now)
    returning = agent.node.state == Node.State.LOST and not found.has_strays
    if found.to_launch or found.begun or found.ended or returning or _newly_measured(found):
        return None
    # On SQLite any write waits for a round's commit, so not every heartbeat is written down.
    if abs(now - agent.seen_at) >= timeout() / 12 or _usual_state(agent) != agent.returns_as:
        Agent.objects.filter(pk=agent.pk).update(seen_at=now, returns_as=_usual_state(agent))
    return _reply(Cluster.get(), beat, found)


def _agent_of(node: str) -> Agent | None:
    return the_one(Agent.objects.select_related("node").filter(node__name=node))


def _take_news(change: Change, beat: Heartbeat) -> HeartbeatReply:
    agent = _agent_of(beat.node) or Agent()
    if agent.identity == beat.identity and agent.sequence > beat.sequence:
        return _reply(change.cluster, beat, _Comparison()).model_copy(update={"sequence": agent.sequence})
    if agent.pk and agent.identity != beat.identity:
        _check_takeover(agent, beat)
    warnings = register(change, beat.node, beat.machine, agent) if _is_new_machine(agent, beat) else []
    agent.identity, agent.sequence, agent.seen_at = beat.identity, beat.sequence, change.now
    agent.returns_as = _usual_state(agent)
    change.cluster.agents += agent.pk is None  # at once, so that a crowd of new agents is told to slow down
    if _offer(beat) != _stored_offer(agent):
        _take_offer(change, agent, beat)
    agent.save()
    change.cluster.watch_at = change.cluster.watch_at or change.now

    found = _compare(agent.node, beat, change.now)
    located = [container for container, report in found.known.items() if _is_newly_located(container, report)]
    for container in located:
        container.workdir, container.output = (
            found.known[container].workdir,
            found.known[container].output_file,
        )
    rows.update(located, "workdir", "output")
    for container, amounts in (measured := _newly_measured(found)).items():
        rows.assign(container, amounts)
    rows.update(measured, *Container.MEASURED.values())
    for container in found.begun:
        if not container.ends_as:
            container.state, container.reason = State.RUNNING, ""
    rows.update(found.begun, "state", "reason")
    for container in chain.from_iterable(found.ended.values()):
        container.node = agent.node
        container.exit_code = found.known.pop(container).exit_code if container in found.known else None
    life.end(Rows(change), found.ended)
    if any(container.request.gang for container in chain.from_iterable(found.ended.values())):
        _release_followers(change, chain.from_iterable(found.ended.values()))
        found = _compare(agent.node, beat, change.now)  # the rest of a gang is not to be launched now
    if agent.node.state == Node.State.LOST and not found.has_strays:
        write_nodes(change, [parse(NodeSpec, {"name": beat.node, "state": agent.returns_as})])
    return _reply(change.cluster, beat, found).model_copy(update={"warnings": warnings})


def _release_followers(change: Change, ended: Iterable[Container]) -> None:
    """Where only a gang's leader runs the command, the others are done when it is."""
    leaders = Container.objects.filter(index=0, state=State.COMPLETED, request__leader_only=True)
    done = having(leaders.values_list("request", flat=True), "id", (each.id for each in ended))
    if followers := list(having(live(), "request", done)):
        life.stop(Rows(change), followers, State.COMPLETED, "")


def _check_takeover(agent: Agent, beat: Heartbeat) -> None:
    if agent.node.state != Node.State.LOST:
        raise NodeTaken(
            f"node {beat.node} has another agent; this one takes over once the node is lost, or give it another name"
        )
    # Keepers end their jobs when their folder is wiped. Of those elsewhere, a new agent knows nothing.
    if agent.identity[:PLACE_DIGITS] != beat.identity[:PLACE_DIGITS] and _live_on(agent.node).exists():
        raise NodeTaken(
            f"commands of the last agent of {beat.node} may still be running; start that agent again, "
            "or once they are gone have an operator mark the node lost"
        )


def _is_new_machine(agent: Agent, beat: Heartbeat) -> bool:
    return bool(agent.machine != beat.machine.model_dump(exclude_none=True))


def _offer(beat: Heartbeat) -> tuple[str | None, str, str]:
    return None if beat.accounts is None else " ".join(sorted(beat.accounts)), beat.fault, beat.address


def _stored_offer(agent: Agent) -> tuple[str | None, str, str]:
    return agent.node.accounts, agent.node.fault, agent.address


def _take_offer(change: Change, agent: Agent, beat: Heartbeat) -> None:
    node = agent.node
    if beat.fault != node.fault:
        summary = f"{node} closed itself: {beat.fault}" if beat.fault else f"{node} is well again"
        change.record("node", node.name, "closed" if beat.fault else "reopened", summary)
    node.accounts, node.fault, agent.address = _offer(beat)
    node.save(update_fields=["accounts", "fault"])
    change.touch_layout()


def _is_newly_located(container: Container, report: ProcessReport) -> bool:
    return bool(report.workdir) and not container.workdir


def _newly_measured(found: _Comparison) -> dict[Container, dict[str, int]]:
    """The fields to set."""
    reported = {
        container: {Container.MEASURED[kind]: round(amount * UNIT) for kind, amount in report.used.items()}
        for container, report in found.known.items()
    }
    return {each: amounts for each, amounts in reported.items() if not amounts.items() <= vars(each).items()}


def _usual_state(agent: Agent) -> str:
    return agent.returns_as if agent.node.state == Node.State.LOST else agent.node.state


def _compare(node: Node, beat: Heartbeat, now: datetime) -> _Comparison:
    found, reports = _Comparison(), {report.key: report for report in beat.processes}
    for container in sorted(_live_on(node).order_by(), key=attrgetter("id")):
        command = bool(vars(container)["has_command"])
        if report := reports.pop(key_of(container), None):
            found.known[container] = report
            ending = _reported_end(container, report)
        else:
            ending = _end_without_process(container, now, has_command=command)
        if ending:
            found.ended[ending].append(container)
        elif container.state == State.STARTING and command and not report:
            found.to_launch.append(container)
        elif (
            container.state == State.STARTING
            or container.reason == IN_DOUBT
            or (report and _is_newly_located(container, report))
        ):
            found.begun.append(container)
    found.has_strays = any(report.status == "running" for report in reports.values())
    return found


def _live_on(node: Node) -> QuerySet[Container]:
    """Without their commands, which may be large."""
    own = [each.name for each in Container._meta.concrete_fields]
    live = (
        Container.objects.filter(node=node, ended_at=None)
        .select_related("request")
        .only(*own, "request__gang")
    )
    return live.annotate(has_command=IsNull(F("request__command"), False))


def _reported_end(container: Container, report: ProcessReport) -> tuple[str, str] | None:
    if report.status == "running":
        return None
    if report.status != "stopped":
        return report.status, report.reason
    if container.ends_as:
        return life.AS_PLANNED, ""
    return State.LOST, report.reason or "Its agent was shut down."


def _end_without_process(container: Container, now: datetime, *, has_command: bool) -> tuple[str, str] | None:
    """A container with no command only holds room, as on a node with no agent."""
    if not has_command:
        due = container.ends_at is not None and container.ends_at <= now
        released = container.ends_as not in ("", State.PREEMPTED)
        if not (due or released):
            return None
        return life.AS_PLANNED if container.ends_as else State.COMPLETED, ""
    if container.ends_as:
        return life.AS_PLANNED, ""
    return (
        None if container.state == State.STARTING else (State.LOST, "Its node's agent has no process for it.")
    )


def _reply(cluster: Cluster, beat: Heartbeat, found: _Comparison) -> HeartbeatReply:
    orders = launches(found.to_launch, beat.node)
    after = cluster.last_application_id if beat.owners_after is None else beat.owners_after
    return HeartbeatReply(
        sequence=beat.sequence,
        interval=heartbeat_interval(cluster.agents),
        grace=cluster.preemption_grace,
        owners=owners_accounts(after_application=after) if after < cluster.last_application_id else [],
        last_application=cluster.last_application_id,
        assignments=[
            Assignment(key=key_of(container), stop=bool(container.ends_as), launch=orders.get(container.id))
            for container in (*found.known, *found.to_launch)
        ],
    )
