"""Who may hold room, and which."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from scheduler.language.nodesets import Integers, NodeSet, from_indexes
from scheduler.placing.holds import Held, Holds
from scheduler.placing.prospects import Prospect
from scheduler.placing.rehearsal import could_ever_start
from scheduler.state.demand import Ask
from scheduler.state.queues import Account
from scheduler.state.rules import Bound

MOST_HOLDERS = 256
MOST_RIVALS = 16


class Holding:
    def __init__(self, holds: Holds) -> None:
        self.holds, self.state, self.prospects = holds, holds.state, holds.prospects
        self.since: dict[Ask, float] = {}
        """The last plan's holders, with when each began to hold."""
        self._before: defaultdict[Ask, list[int]] = defaultdict(list)
        self._promised: dict[Ask, float] = {}
        self._crowding: dict[tuple[NodeSet, bool, int], tuple[bool, int]] = {}
        """With how many holds there were. Until one is given up, what is crowded stays so."""
        index = self.state.topology.index
        for ask, kept in self.state.holds():
            self._before[ask] += [index[hold.node] for hold in kept if hold.node in index]
            if not kept[0].claim and ask.pending > 0:
                self.since[ask] = kept[0].since
                if kept[0].node is not None and kept[0].ready_at is not None:
                    self._promised[ask] = kept[0].ready_at

    def open_to(self, ask: Ask) -> bool:
        """A quick test that a request must pass to hold room."""
        if not ask.may_hold:
            return False
        if not self._is_crowded(ask.rungs[-1].nodes, _is_gang(ask)):
            return True
        is_special = ask.rules or ask.fed or ask.app.label_accounts or self.state.calendar.entries
        return bool(is_special) or self._insists(ask) or bool(ask.app.capped and ask.over_quota(ask.at_once))

    def forget(self, started: Ask) -> None:
        for ask in started.unit:
            self.since.pop(ask, None)

    def promised_to_others(self, ask: Ask) -> NodeSet:
        """The nodes of the last plan's other holders, whose turns may be yet to come."""
        return from_indexes([node for each in self.since if each is not ask for node in self._before[each]])

    def seniors(self) -> list[Ask]:
        """Holders that need not stand in line, the longest first.

        Either other queues have gone ahead of them for a whole `ageing`, or nobody could go ahead.
        """
        state, found = self.state, []
        for ask, since in self.since.items():
            has_aged = since + state.settings.ageing <= state.now and ask.cohort
            if has_aged and all(queue.config.weight for queue in ask.app.queue.lineage):
                if not any(_outranks(cohort.first, ask) for cohort in state.backlog.cohorts.values()):
                    found.append((since, ask.request.id, ask))
            elif len(self.since) == 1 and ask.cohort and self.is_unrivalled(ask):
                return [ask]
        return list({ask.unit[0]: ask for _, _, ask in sorted(found)}.values())  # one stands for its gang

    def is_unrivalled(self, holder: Ask) -> bool:
        """A holder goes first at its priority in its leaf, whatever the shares are."""
        leaf, priority = holder.app.queue, holder.app.config.priority
        waiting = (cohort.entries[0][-1].app for cohort in self.state.backlog.cohorts.values())
        return all(app.queue is leaf and app.config.priority <= priority for app in waiting)

    def consider(self, ask: Ask) -> bool:
        """It is this request's turn and it cannot start. False if nothing is held for it, nor would be for its like."""
        if not ask.may_hold or ask.disbanding or ask.app.is_at_application_limit:
            return False
        if not self.holds.holders.isdisjoint(ask.unit):
            return True
        if not (self.open_to(ask) and could_ever_start(self.state, ask)):
            return False
        since = min(self.since.get(each, self.state.now) for each in ask.unit)
        drafts = [Held(each, {}, since, under_max=_count(each)) for each in ask.unit]
        if any(draft.under_max > draft.ask.pending for draft in drafts):
            return False
        needs = self._needs(drafts) if ask.app.capped else ()
        if full := [(a, c, needed) for (a, c), needed in needs if needed > a.room(c) and not a.label]:
            # Backfill may fill a max with work that ends in time, and that must not cost a holder its nodes.
            free_at = max(self.prospects.when_under(*each) for each in full)
            is_in_time = free_at <= self._promised.get(ask, -math.inf)
            return (is_in_time and self._hold_nodes(drafts[0], free_at)) or self._hold_quota(drafts)
        if self._hold_together(drafts) if ask.app.together else self._hold_nodes(drafts[0]):
            return True
        return any(map(self._lacks_label_quota, ask.unit)) and self._hold_quota(drafts)

    def _hold_nodes(self, draft: Held, earliest: float = -math.inf) -> bool:
        ask, count = draft.ask, draft.under_max
        reachable = self._reachable(ask) & ask.within_label_quotas()
        founding = _is_founding(ask)
        nodes, found = reachable & ask.allowed(founding), Prospect({})
        if nodes and self._may_hold(ask, nodes):
            found = self._choose(ask, nodes & ~self.holds.nodes, count, founding)
        if not found.copies and self._insists(ask):
            # It queues behind earlier holders, and waits for the containers whose tags are in its way to end.
            for each, alone in ((nodes, False), (reachable & self._allowed_alone(ask), True)):
                found = (
                    found
                    if found.copies
                    else self._choose(ask, each, count, founding, behind=True, alone=alone)
                )
        if found.copies:
            self.holds.keep(
                Held(ask, found.copies, draft.since, max(found.ready_at, earliest), candidates=nodes)
            )
        return bool(found.copies)

    def _choose(
        self,
        ask: Ask,
        nodes: NodeSet,
        count: int,
        founding: bool,
        *,
        behind: bool = False,
        alone: bool = False,
    ) -> Prospect:
        prospects, before = self.prospects, self._before[ask]
        if nodes & ask.failed_on and nodes & ~ask.failed_on:
            found = self._choose(ask, nodes & ~ask.failed_on, count, founding, behind=behind, alone=alone)
            if found.copies:
                return found
        if founding and nodes:
            nodes &= prospects.best_domains(ask, nodes, count, before)
        if nodes.bit_count() < count and self.state.ledger.count_slots(ask.size, nodes, empty=True) < count:
            return Prospect({})
        found = Prospect({}) if behind else prospects.soonest(ask, nodes, count, before)
        if not found.copies and count == 1 and not (ask.fed or ask.app.label_accounts):
            return prospects.nearest_one(ask.size, nodes, before)
        if not found.copies:
            return prospects.nearest(
                ask, prospects.slots_when_empty(ask, nodes, count), count, before, alone=alone
            )
        barred = self.state.calendar.barred(ask, found.ready_at)
        if barred and barred & from_indexes(list(found.copies)):
            return self._choose(ask, nodes & ~barred, count, founding)
        return found

    def _hold_together(self, drafts: list[Held]) -> bool:
        """With no promise of when, so nothing is lent from it."""
        lead, ledger = drafts[0].ask, self.state.ledger
        if not (self._insists(lead) or self._may_hold(lead, self._reachable(lead))):
            return False
        closed = 0 if self._insists(lead) else self.holds.nodes
        left, chosen = ledger.capacity.copy(), []
        for draft in sorted(drafts, key=lambda draft: draft.ask.shape.eligible.bit_count()):
            ask, count = draft.ask, draft.under_max
            nodes = self._reachable(ask) & ~closed
            nodes = nodes & ask.allowed(founding=True) or nodes & self._allowed_alone(ask)
            slots = self.prospects.slots_when_empty(ask, nodes, count)
            slots = np.minimum(slots, np.min([left[c] // amount for c, amount in ask.size.amounts], axis=0))
            copies = self.prospects.nearest(ask, slots, count, self._before[ask], alone=False).copies
            if not copies:
                return False
            for column, amount in ask.size.amounts:
                left[column, list(copies)] -= amount * np.array(list(copies.values()))
            chosen.append(Held(ask, copies, draft.since, candidates=nodes))
        for held in sorted(chosen, key=lambda held: held.ask.request.id):
            self.holds.keep(held)
        return True

    def _hold_quota(self, drafts: list[Held]) -> bool:
        """One holder at a time for each max that is full. Its nodes are held once the max has room."""
        needs = list(self._needs(drafts))
        full = {account for (account, c), needed in needs if needed > account.room(c)}
        if any(needed > account.max[c] for (account, c), needed in needs) or not self._could_use_quota(
            drafts
        ):
            return False
        taken = any(account in full for held in self.holds.held for account, _, _ in held.quota)
        if taken and not self._insists(drafts[0].ask):
            return False
        ready_at = max(
            (self.prospects.when_under(a, c, needed) for (a, c), needed in needs), default=math.inf
        )
        for draft in drafts:
            draft.candidates = draft.ask.rungs[-1].nodes
            draft.ready_at = ready_at if len(drafts) == 1 and not taken else math.inf
            self.holds.keep(draft)
        return True

    def _could_use_quota(self, drafts: list[Held]) -> bool:
        asks = [draft.ask for draft in drafts]
        return all(self._reachable(ask) & (-1 if len(asks) > 1 else self._allowed_alone(ask)) for ask in asks)

    def _lacks_label_quota(self, ask: Ask) -> bool:
        """Whether it would have nodes to hold if its label quotas were empty, and has none as they are."""
        count, nodes = _count(ask), self._reachable(ask)
        if not any(a.nodes & nodes and a.room_for(ask.size) < count for a in ask.app.label_accounts):
            return False
        slots = self.prospects.slots_when_empty(ask, nodes, count)
        as_it_is, alone = (
            self.prospects.nearest(ask, slots, count, (), alone=each) for each in (False, True)
        )
        return bool(alone.copies and not as_it_is.copies)

    def _needs(self, drafts: Sequence[Held]) -> Iterator[tuple[tuple[Account, int], int]]:
        limited = (self.holds.needs(draft) for draft in drafts if draft.ask.app.has_limits)
        return iter(sum(limited, Counter()).items())

    def _reachable(self, ask: Ask) -> NodeSet:
        return ask.rungs[-1].nodes & ~self.state.calendar.barred(ask, self.state.now)

    def _allowed_alone(self, ask: Ask) -> NodeSet:
        """Where its rules would let it start, were no other request's containers counting toward a maximum."""
        nodes = self.state.topology.everything
        for rule in ask.rules:
            if not isinstance(rule, Bound):
                nodes &= rule.admits(True)
            elif not rule.own:
                nodes &= rule.tally.at_least(rule.source.least)
            elif rule.limit is not None:
                scope = rule.tally.scope
                own: Integers = scope.sum(np.bincount(self.state.nodes_of(ask), minlength=len(scope.array)))
                nodes &= scope.nodes_of(np.flatnonzero(own < rule.limit).tolist())
        return nodes

    def _insists(self, ask: Ask) -> bool:
        """The first aged request of a leaf holds whatever other leaves hold, so that its turn must come."""
        if ask.aged_since is None:
            return False
        own = (held.ask for held in self.holds.held if held.ask.app.queue is ask.app.queue and not held.claim)
        return not any(holder.rungs[-1].nodes & ask.rungs[-1].nodes for holder in own)

    def _may_hold(self, ask: Ask, nodes: NodeSet) -> bool:
        # A hold lasts, so it must not go to the next in line while the first has more to start than it holds for.
        return not self._is_crowded(nodes, _is_gang(ask)) and not any(
            _wants_more(held) and _is_neighbour(held.ask, ask) for held in self._rivals(nodes)
        )

    def _rivals(self, nodes: NodeSet) -> list[Held]:
        holders = (held for held in self.holds.held if held.nodes & nodes and not held.claim)
        return [held for held in holders if nodes & held.candidates == nodes]

    def _is_crowded(self, nodes: NodeSet, for_gang: bool) -> bool:
        key = nodes, for_gang, self.holds.edition
        is_crowded, counted = self._crowding.get(key, (False, 0))
        if is_crowded or counted == len(self.holds.held):
            return is_crowded
        rivals, holders = (
            self._rivals(nodes),
            [held for held in self.holds.held if held.nodes and not held.claim],
        )
        # A gang's hold idles much, so where a start has been promised, only one of them waits for room at a time.
        is_crowded = any(held.ready_at < math.inf and (for_gang or _is_gang(held.ask)) for held in rivals)
        if for_gang:
            is_crowded |= len(rivals) >= MOST_RIVALS or len(holders) >= MOST_HOLDERS
        else:
            # Those that could use the same nodes hold a tenth of them at most, and all together half the cluster.
            singles = sum(not _is_gang(held.ask) for held in holders)
            is_crowded |= singles >= min(MOST_HOLDERS, max(1, self.state.ledger.count // 2))
            is_crowded |= len(rivals) >= min(MOST_RIVALS, max(1, nodes.bit_count() // 10))
        self._crowding[key] = is_crowded, len(self.holds.held)
        return is_crowded


def _is_gang(ask: Ask) -> bool:
    return bool(ask.app.together) or (ask.request.gang and ask.pending > 1)


def _is_founding(ask: Ask) -> bool:
    if not ask.own_minima:
        return False
    return (
        ask.at_once > 1
        or ask.request.gang
        or not ask.rungs[-1].nodes & ask.within_label_quotas() & ask.allowed()
    )


def _count(ask: Ask) -> int:
    """How many containers it needs room for before it can start any."""
    if ask.request.gang or ask.app.together or not _is_founding(ask):
        return ask.at_once
    return max(bound.source.least for bound in ask.own_minima)


def _wants_more(held: Held) -> bool:
    return held.ask.pending > sum(held.copies.values())


def _is_neighbour(first: Ask, second: Ask) -> bool:
    """Another owner's, in a leaf that is shared by owner."""
    leaf = first.app.queue
    return leaf is second.app.queue and leaf.by_share and first.app.seat is not second.app.seat


def _outranks(first: Ask, second: Ask) -> bool:
    is_rival = first.app.queue is second.app.queue and first.rungs[-1].nodes & second.rungs[-1].nodes
    return bool(is_rival) and first.app.config.priority > second.app.config.priority
