"""Where a request may run, worked out once for all that are alike."""

from collections.abc import Hashable
from typing import NamedTuple

from scheduler.language.expressions import Expression, combine, parse_expression
from scheduler.language.labels import is_tolerated, union
from scheduler.language.nodesets import NodeSet
from scheduler.snapshot import Request, Settings
from scheduler.state.demand import AppState, Shape
from scheduler.state.ledger import Ledger, Size
from scheduler.state.locality import Rung, ladder
from scheduler.state.topology import Topology


class _Ground(NamedTuple):
    """The parts of a `Shape` that do not depend on its size, and the shapes that have them."""

    expression: Expression | None
    labelled: NodeSet
    shut_out: dict[str, NodeSet]
    permitted: NodeSet
    ladder: list[Rung]
    by_size: dict[Size, Shape]


class Shapes:
    def __init__(self, topology: Topology, ledger: Ledger, settings: Settings) -> None:
        self._topology, self._ledger, self._settings = topology, ledger, settings
        self._grounds: dict[Hashable, _Ground] = {}
        self._slots: dict[Shape, int] = {}

    def of(self, request: Request, app: AppState) -> Shape:
        size, topology, queue = self._ledger.size(request.size), self._topology, app.queue
        locality = (tuple(request.hosts), tuple(request.racks), request.relax_locality)
        launchable = topology.serving(app.config.account) if request.has_command else None
        tolerates = tuple(request.tolerates)
        key = (request.label_expression, tolerates, locality, launchable, app.config.launcher, queue.profile)
        if (ground := self._grounds.get(key)) is None:
            ground = self._grounds[key] = self._ground(request, app, launchable)
        expression, labelled, shut_out, permitted, rungs, by_size = ground
        if (shape := by_size.get(size)) is None:
            oversize = queue.oversize(size)
            eligible = 0 if oversize else permitted & rungs[-1].nodes & size.could_fit
            open_rungs = [
                Rung(level, nodes & eligible & topology.active, after) for level, nodes, after in rungs
            ]
            shape = by_size[size] = Shape(
                size, expression, labelled, shut_out, permitted, rungs, oversize, eligible, open_rungs
            )
        return shape

    def could_take(self, shape: Shape, count: int) -> bool:
        """Whether its nodes hold that many at once when they are empty."""
        if count <= 1:
            return bool(shape.eligible)
        if shape not in self._slots:
            self._slots[shape] = self._ledger.count_slots(shape.size, shape.eligible, empty=True)
        return self._slots[shape] >= count

    def _ground(self, request: Request, app: AppState, launchable: NodeSet | None) -> _Ground:
        topology, queue, launcher = self._topology, app.queue, app.config.launcher
        policy = "and" if launcher else queue.label_policy  # no queue can waive what Kubernetes will enforce
        expression = combine(queue.expression, parse_expression(request.label_expression), policy)
        labelled = topology.labels.matching(expression)
        unnamed = topology.unnamed_exclusive(expression).items()
        shut_out = {
            label: nodes for label, nodes in unnamed if not is_tolerated(label, tuple(request.tolerates))
        }
        shut_out |= topology.inaccessible(queue.accessible)
        permitted = labelled & ~union(shut_out.values()) & (-1 if launchable is None else launchable)
        permitted &= topology.realm(launcher)
        return _Ground(
            expression, labelled, shut_out, permitted, ladder(request, topology, self._settings), {}
        )
