"""What has become of verdicts, violations, use and shares since the last time of asking."""

import hashlib
from dataclasses import dataclass, field
from itertools import islice

from scheduler.explaining.outlook import Outlook, QueueShare
from scheduler.explaining.verdicts import Explanation, likeness
from scheduler.explaining.violations import Violation, troubled_by
from scheduler.language.nodesets import from_indexes, members
from scheduler.language.resources import Amounts
from scheduler.state.cluster import State, Touched
from scheduler.state.demand import Ask

MOST_EXPLAINED = 500


@dataclass(frozen=True, slots=True)
class Findings:
    is_whole: bool
    """Otherwise what is not mentioned is as it was."""
    node_use: dict[int, Amounts]
    violations: list[Violation]
    """All that there are on the nodes of `node_use`."""
    queues: list[QueueShare]
    groups: dict[int, str | None]
    """By request: the name of those that wait for the same reasons as it, or None if it does not wait."""
    verdicts: dict[str, Explanation]
    """By the name of the group."""
    is_cut_short: bool


@dataclass(slots=True, eq=False)
class _Group:
    name: str
    asks: dict[int, Ask] = field(default_factory=dict)
    is_new: bool = True


class Survey:
    """Its cost follows what changed. Requests that are alike share one explanation, renewed when it could differ."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._groups: dict[object, _Group] = {}
        self._key_of: dict[int, object] = {}
        self._stale: dict[_Group, None] = {}
        self._shares: dict[str, QueueShare] = {}
        self._active: set[str] = set()
        self._troubled: set[int] = set()
        """The nodes that had a violation, by index."""

    def take(self, outlook: Outlook) -> Findings:
        state = self.state
        touched, state.touched = state.touched, Touched()
        if touched.everything:
            self._groups, self._key_of, self._stale, self._shares = {}, {}, {}, {}
            touched.requests = {ask.request.id for ask in state.backlog.unstarted}
        # What a hold keeps follows from its request as that is now, even before the next round.
        kept = (hold.node for hold in state.records.holds if hold.request in touched.requests)
        touched.nodes.update(state.topology.index[node] for node in kept if node in state.topology.index)
        around = from_indexes(list(touched.nodes)) | touched.domains
        on = None if touched.everything else [state.topology.ids[node] for node in members(around)]
        use, violations, queues = (
            outlook.node_use(on),
            self._violations(outlook, touched),
            self._queues(outlook, touched),
        )
        self._regroup(touched)
        for group in self._groups.values() if around or touched.requests else ():
            if _depends_on(next(iter(group.asks.values())), around):
                self._stale[group] = None
        # Those that have no explanation yet come first, and then those that have waited longest for a new one.
        chosen = list(islice(sorted(self._stale, key=lambda group: not group.is_new), MOST_EXPLAINED))
        groups = {
            key: None if key not in self._key_of else self._groups[self._key_of[key]].name
            for key in touched.requests
        }
        verdicts = {}
        for group in chosen:
            verdicts[group.name] = outlook.judge.explain(next(iter(group.asks.values())))
            del self._stale[group]
            group.is_new = False
        return Findings(touched.everything, use, violations, queues, groups, verdicts, bool(self._stale))

    def _violations(self, outlook: Outlook, touched: Touched) -> list[Violation]:
        """Where all was well, and no count of tags has changed, only a newcomer can have spoiled it."""
        state, topology = self.state, self.state.topology
        if touched.everything:
            found, self._troubled = outlook.violations(), set()
        else:
            newcomers = [*filter(None, map(state.records.containers.get, touched.containers))]
            nodes = {
                *members(touched.domains),
                *self._troubled & touched.nodes,
                *troubled_by(state, newcomers),
            }
            found = outlook.violations([topology.ids[node] for node in nodes])
            self._troubled -= nodes
        self._troubled.update(topology.index[each.node] for each in found)
        return found

    def _queues(self, outlook: Outlook, touched: Touched) -> list[QueueShare]:
        was_active, self._active = self._active, outlook.active_queues()
        shares = outlook.queues(None if touched.everything else sorted(was_active | self._active))
        changed = [share for share in shares if share != self._shares.get(share.path)]
        self._shares.update((share.path, share) for share in changed)
        return changed

    def _regroup(self, touched: Touched) -> None:
        state = self.state
        holders = {ask for ask, _ in state.holds()}
        for request in touched.requests:
            if (key := self._key_of.pop(request, None)) is not None:
                del (group := self._groups[key]).asks[request]
                if not group.asks:
                    del self._groups[key]
                    self._stale.pop(group, None)
            if (ask := state.asks.get(request)) and ask in state.backlog.unstarted:
                alike = likeness(state, ask, holders)
                key = self._key_of[request] = (ask.shape, alike) if alike else request
                if key not in self._groups:
                    self._groups[key] = _Group(_name(ask, alike))
                self._groups[key].asks[request] = ask
                self._stale[self._groups[key]] = None


def _depends_on(ask: Ask, nodes: int) -> bool:
    """Whether its explanation could differ after a change on these nodes, or to any use under a limit."""
    if ask.pending <= 0 or not ask.shape.eligible:
        return False
    app = ask.app
    return bool(
        ask.shape.eligible & nodes
        or app.has_limits
        or app.queue.limits_applications
        or app.together
        or ask.rules
        or ask.fed
    )


def _name(ask: Ask, alike: tuple[object, ...] | None) -> str:
    """The same in every process."""
    if not alike:
        return f"request {ask.request.id}"
    request = ask.request
    place = request.label_expression, list(request.tolerates), list(request.hosts), list(request.racks)
    text = repr((sorted(request.size.items()), place, request.relax_locality, ask.app.queue.profile, alike))
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
