"""What would unblock a waiting request. Every suggestion is first tried in a real round."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scheduler.explaining.outlook import Outlook
from scheduler.explaining.verdicts import Judge, whose
from scheduler.language import constraints, expressions
from scheduler.language.labels import union
from scheduler.language.nodesets import members
from scheduler.language.resources import GPU, UNIT, describe, describe_amount
from scheduler.placing.round import run_round
from scheduler.plan import Placement
from scheduler.snapshot import Changes, Snapshot
from scheduler.state.cluster import State
from scheduler.state.demand import Ask
from scheduler.state.following import follow
from scheduler.state.queues import Account
from scheduler.state.records import Records

_MOST_TRIED = 12


@dataclass(frozen=True, slots=True)
class Fix:
    description: str
    section: str
    """The part of the snapshot to change: requests, queues, nodes or settings."""
    keys: Sequence[int | str]
    """Which of its entries: request ids, queue paths or node ids."""
    changes: Mapping[str, Any]
    """Their new field values."""
    starts: int = 0
    """How many more of the request's containers would start."""

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        if self.section == "settings":
            return replace(snapshot, settings=replace(snapshot.settings, **self.changes))
        key, keys = "path" if self.section == "queues" else "id", set(self.keys)
        entries: Any = [
            replace(entry, **self.changes) if getattr(entry, key) in keys else entry
            for entry in getattr(snapshot, self.section)
        ]
        return replace(snapshot, **{self.section: entries})


def suggest(records: Records, now: float, request: int) -> list[Fix]:
    """Single changes that start more of the request, most helpful first. Locality waits count as run out."""
    now += records.layout.settings.host_wait + records.layout.settings.rack_wait
    state = State(records, now)
    outlook = Outlook(state, now)
    if (ask := state.asks.get(request)) is None or ask not in state.backlog.unstarted:
        return []
    candidates = list(_Candidates(outlook.judge, ask).all())[:_MOST_TRIED]
    outlook.close()

    def started(fix: Fix | None) -> list[Placement]:
        """An edit of requests is made to this state and taken back; any other needs a state of its own."""
        before = [records.requests[int(key)] for key in fix.keys] if fix and fix.section == "requests" else []
        trial = state
        if fix and before:
            follow(state, Changes(requests=[replace(each, **fix.changes) for each in before]))
        elif fix:
            (changed := records.copy()).apply(
                Changes(layout=fix.applied_to(records.layout), starved_since=records.starved_since)
            )
            trial = State(changed, now)
        trial.advance(now)
        placements = run_round(trial, preempting=False).placements
        follow(state, Changes(requests=before))
        return [placement for placement in placements if placement.request == request]

    anyway, fixes = len(started(None)), []
    for fix in candidates:
        if len(placements := started(fix)) > anyway:
            outlook = Outlook(state, now)
            smaller = _Candidates(outlook.judge, state.asks[request]).narrowed(fix, placements)
            outlook.close()
            if smaller != fix and len(started(smaller)) == len(placements):
                fix = smaller
            fixes.append(replace(fix, starts=len(placements) - anyway))
    return sorted(fixes, key=lambda fix: -fix.starts)


class _Candidates:
    def __init__(self, judge: Judge, ask: Ask) -> None:
        self.judge, self.funnel, self.state, self.ask = judge, judge.funnel, judge.state, ask
        self.reasons = self.funnel.reasons(ask)

    def all(self) -> Iterator[Fix]:
        if self.state.settings.paused:
            yield Fix("Resume scheduling", "settings", [], {"paused": False})
        if (most := self.ask.request.max_running) is not None and self.ask.live >= most:
            yield self._own("Lift its max_running", max_running=None)
        if self.ask.pending <= 0:
            return
        yield from self._limits(self.ask.pending)
        yield from self._labels()
        yield from self._rules()
        yield from self._sizes()
        states, faults = self.state.topology.closed, self.state.topology.faults
        if (
            closed := self.ask.shape.eligible
            & (states["cordoned"] | states["draining"])
            & ~union(faults.values())
        ):
            yield self._uncordon(members(closed))

    def narrowed(self, fix: Fix, placements: list[Placement]) -> Fix:
        """The same fix, cut down to what the trial round made use of."""
        if fix.section == "nodes":
            used = {placement.node for placement in placements}.intersection(fix.keys)
            return self._uncordon(sorted(self.state.topology.index[node] for node in used))
        alike = (
            f
            for f in self._limits(len(placements))
            if (f.keys, f.changes.keys()) == (fix.keys, fix.changes.keys())
        )
        return next(alike, fix)

    def _own(self, description: str, **changes: Any) -> Fix:
        return Fix(description, "requests", [self.ask.request.id], changes)

    def _uncordon(self, indexes: list[int]) -> Fix:
        nodes = [self.state.topology.nodes[index] for index in indexes]
        more = f" and {len(nodes) - 3:,} more" if len(nodes) > 3 else ""
        description = f"Uncordon {', '.join(node.name for node in nodes[:3])}{more}"
        return Fix(description, "nodes", [node.id for node in nodes], {"state": "active"})

    def _limits(self, count: int) -> Iterator[Fix]:
        ask, kinds = self.ask, self.state.ledger.kinds
        with self.funnel.holds.limits_lifted(ask):
            binding = [(account, list(account.held)) for account, _ in self.judge.binding_accounts(ask)]
        for account, held in binding:
            needed = {
                c: account.used[c] + held[c] + amount * count
                for c, amount in ask.size.amounts
                if c in account.max
            }
            raised = {kinds[c]: amount for c, amount in needed.items() if amount > account.max[c]}
            description = f"Raise the max of {whose(account)} to {describe(raised)}"
            yield Fix(description, "queues", [account.path], self._with_max(account, raised))
        if ask.shape.oversize:
            queue, caps = ask.shape.oversize[0], ask.shape.oversize[0].max_container
            raised = {kinds[c]: amount for c, amount in ask.size.amounts if amount > caps.get(c, amount)}
            description = f"Raise the largest container of {queue.path} to {describe(raised)}"
            yield Fix(
                description,
                "queues",
                [queue.path],
                {"max_container": {**queue.config.max_container, **raised}},
            )
        owner = ask.app.config.owner
        if not ask.app.live and (found := ask.app.queue.application_limit(owner)):
            queue, _, per_user = found
            limit = 1 + (queue.running[owner] if per_user else queue.running.total())
            by_user = {**queue.config.max_running_applications_by_user, owner: limit}
            changes = (
                {"max_running_applications_by_user": by_user}
                if per_user
                else {"max_running_applications": limit}
            )
            who = f"{owner} run" if per_user else "there be"
            yield Fix(
                f"Let {who} {limit:,} application{'s' * (limit != 1)} at once in {queue.path}",
                "queues",
                [queue.path],
                changes,
            )

    def _with_max(self, account: Account, raised: dict[str, int]) -> dict[str, Any]:
        config = self.state.queues[account.path].config
        if account.label:
            quotas = config.label_quotas[account.label]
            quotas = {**quotas, "max": {**quotas["max"], **raised}}
            return {"label_quotas": {**config.label_quotas, account.label: quotas}}
        field = "user_max" if account.user is not None else "max"
        return {field: {**getattr(config, field), **raised}}

    def _labels(self) -> Iterator[Fix]:
        request, queue = self.ask.request, self.ask.app.queue
        parts = expressions.conjuncts(expressions.parse_expression(request.label_expression))
        for part in parts:
            if self.state.topology.labels.matching(part) != self.state.topology.everything:
                rest = expressions.unparse(expressions.All(tuple(other for other in parts if other != part)))
                yield self._own(
                    f"Drop {expressions.unparse(part)} from its label expression", label_expression=rest
                )
        closed = self.state.topology.inaccessible(queue.accessible)
        for label in (reason.subject for reason in self.reasons if reason.code == "exclusive"):
            if label in closed:
                changes = {"accessible_labels": [*(queue.accessible or ()), label]}
                yield Fix(f"Let {queue.path} use {label}", "queues", [queue.path], changes)
            elif named := expressions.parse_expression(expressions.expression_for(label)):
                text = expressions.unparse(expressions.All((*parts, named)))
                yield self._own(f"Ask for the exclusive label {label}", label_expression=text)
        if not request.relax_locality:
            yield self._own("Let it run outside its hosts and racks", relax_locality=True)

    def _rules(self) -> Iterator[Fix]:
        ask = self.ask
        for rule in ask.rules:
            text = constraints.unparse(rule.source)
            yield self._own(f"Drop its rule {text}", constraint=_without(ask, rule.source))
        for guard in ask.guards:
            barred = guard.barred(ask.fed) & ask.shape.eligible & self.state.ledger.fitting(ask.size)
            for holder in self.funnel.holders(guard, barred)[:2] if barred else ():
                for rule in holder.rules:
                    if holder is not ask and rule.source == guard.rule.source:
                        description = f"Drop the rule {constraints.unparse(rule.source)} of {holder.name}"
                        changes = {"constraint": _without(holder, rule.source)}
                        yield Fix(description, "requests", [holder.request.id], changes)
        if ask.request.gang:
            yield self._own("Let it start in parts, not as a gang", gang=False)

    def _sizes(self) -> Iterator[Fix]:
        ask, ledger = self.ask, self.state.ledger
        if ask.size.lacking:
            return
        nodes = ask.shape.permitted & ask.shape.ladder[-1].nodes & self.state.topology.active
        nodes &= ask.allowed(founding=True)
        for kind, asked in ask.size.named.items():
            others = {other: amount for other, amount in ask.size.named.items() if other != kind}
            roomy = nodes & ledger.fitting(ledger.size(others)) & ~self.funnel.holds.nodes
            column = ledger.column[kind]
            caps = [a.max[column] - a.used[column] for a in ask.app.capped if column in a.max]
            caps += [q.max_container[column] for q in ask.app.queue.lineage if column in q.max_container]
            most = min([self.funnel.most_free(kind, roomy, empty=False), *caps])
            most -= most % UNIT if kind == GPU and most > UNIT else 0
            if 0 < most < asked:
                yield self._own(
                    f"Ask for at most {describe_amount(kind, most)} {kind}", size={**others, kind: most}
                )


def _without(ask: Ask, dropped: constraints.Constraint) -> str:
    return constraints.unparse(
        constraints.And(tuple(rule.source for rule in ask.rules if rule.source != dropped))
    )
