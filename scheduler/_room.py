"""How many more containers of a request a node or a domain can take, given its maxima and everyone else's."""

import numpy as np

from scheduler._demand import Ask
from scheduler._queues import UNLIMITED
from scheduler._rules import Bound
from scheduler._topology import Scope
from scheduler.nodesets import Integers


def ceilings(ask: Ask) -> dict[Scope, Integers]:
    """For each scope with a maximum on the request's tags, how many more each domain may hold."""
    found: dict[Scope, Integers] = {}
    for guard in ask.guards:
        if isinstance(rule := guard.rule, Bound) and rule.limit is not None:
            left = np.maximum(rule.limit - rule.tally.per_domain(), 0)
            if guard.holders not in ask.fed:  # another's rule binds only where its containers are
                left = np.where(guard.holders.per_domain() > 0, left, UNLIMITED)
            found[rule.tally.scope] = np.minimum(found.get(rule.tally.scope, left), left)
    return found


def room_by_domain(ask: Ask, slots: Integers, scope: Scope) -> Integers:
    """Exact when the maxima are per node or per `scope`; otherwise an upper bound."""
    limits = ceilings(ask)
    for limited, left in limits.items():
        slots = np.minimum(slots, np.append(left, UNLIMITED)[limited.array])
    return np.minimum(scope.sum(slots), limits.get(scope, UNLIMITED))
