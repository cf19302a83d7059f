"""Asking Kubernetes to take each placement."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from cluster.formats.kubernetes.surroundings import Json
from cluster.kubernetes.api import Api, ApiError, pod_path
from cluster.kubernetes.errands import Errands
from cluster.kubernetes.lease import Lease
from cluster.kubernetes.picture import Picture
from cluster.operations.kubernetes.placements import withdraw
from cluster.queries.kubernetes import Order
from cluster.schema.kubernetes import Pod
from scheduler.language.constraints import Count, counts, is_counted, parse_constraint
from scheduler.language.expressions import parse_expression
from scheduler.language.labels import holds_for, is_tolerated, key_of

_TRIES = 3
_FIRST_HOLD, _LONGEST_HOLD = 5, 300
_RETRY_SECONDS = 0.5
_MOST_OUTSTANDING = 2000
_OUT_OF_DATE = (404, 409)
"""The pod is gone, changed or bound already, as the watch will tell."""


class Binder:
    def __init__(self, api: Api, picture: Picture, errands: Errands, lease: Lease) -> None:
        self._api, self._picture, self._errands, self._lease = api, picture, errands, lease
        self.sent: dict[str, str] = {}
        """The node of each pod that is on its way there, or is there before the watch has said so."""
        self._not_before: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self._refused: list[tuple[Order, str]] = []

    def forget_the_bound(self) -> None:
        """Call it once the books have caught up with the picture."""
        for marks in (self.sent, self._not_before, self._failures, self._refusals):
            for uid in [uid for uid in marks if not self._waiting(uid)]:
                del marks[uid]

    def bind(self, orders: list[Order]) -> bool:
        """Returns whether the books changed, and `orders` with them."""
        if not self._refused:
            self._send(orders)
        if not self._refused:
            return False
        refused, self._refused = self._refused, []
        with self._lease.changing() as change:
            for order, reason in refused:
                withdraw(change, [order.container], self.sent, reason, avoid=True)
        for order, reason in refused:
            self._refusals[order.uid] += 1
            holds, tries = divmod(self._refusals[order.uid], _TRIES)
            if not tries:
                self._picture.hold(
                    order.uid, min(_FIRST_HOLD * 2 ** min(holds - 1, 10), _LONGEST_HOLD), reason
                )
        return True

    def _waiting(self, uid: str) -> Pod | None:
        pod = self._picture.pods.get(uid)
        return pod if pod and not pod.node else None

    def _send(self, orders: list[Order]) -> None:
        unbound = [order for order in orders if self._waiting(order.uid)]
        gangs, now = defaultdict(list), time.monotonic()
        for order in unbound:
            gangs[order.application].append(order)
        partners = _Partners(self._picture, unbound)
        for gang in gangs.values():
            if self._errands.outstanding >= _MOST_OUTSTANDING or not self._errands.are_welcome:
                return
            gang = [order for order in gang if order.uid not in self.sent]
            if not gang or any(self._not_before.get(order.uid, 0) > now for order in gang):
                continue
            if objections := [(order, reason) for order in gang for reason in self._objections(order)]:
                self._refused.append(objections[0])
            elif not any(map(partners.are_yet_to_come, gang)):
                self._dispatch(gang)

    def _objections(self, order: Order) -> Iterator[str]:
        """The rounds also see an operator's labels. Kubernetes does not, and its kubelet would turn the pod away."""
        rules, node = self._picture.pods[order.uid].rules, self._picture.nodes.get(order.node)
        if not node or not holds_for(parse_expression(rules.label_expression), node.labels):
            yield f"spec.nodeSelector and spec.affinity: {order.node} matches only by a label that Kubernetes lacks"
        elif not all(is_tolerated(taint, rules.tolerates) for taint in node.taints):
            yield f"spec.tolerations: {order.node} has a taint that the pod does not tolerate"

    def _dispatch(self, gang: list[Order]) -> None:
        self.sent |= {order.uid: order.node for order in gang}

        def write(order: Order, is_trial: bool) -> Callable[[], None]:
            query = {"dryRun": "All"} if is_trial else {}
            return partial(self._post, self._picture.items[order.uid], order.node, query)

        def done(left: list[Order], failure: tuple[Order, ApiError] | None) -> None:
            for order in left:
                self.sent.pop(order.uid, None)
                self._picture.touch(order.uid)
            if failure:
                self._failed(*failure)

        self._errands.add_gang(gang, write, done)

    def _post(self, pod: Json, node: str, query: Json) -> None:
        """The uid and version make sure that it is still the pod that was placed."""
        metadata = {key: pod["metadata"][key] for key in ("name", "uid", "resourceVersion")}
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": metadata,
            "target": {"kind": "Node", "name": node},
        }
        self._api.call("POST", pod_path(pod, "binding"), binding, **query)

    def _failed(self, order: Order, error: ApiError) -> None:
        if error.is_passing:
            return
        # After a server error the pod may be bound all the same, so its room is kept until that has had time to show.
        self._failures[order.uid] += error.status >= 500
        if error.status in _OUT_OF_DATE or (error.status >= 500 and self._failures[order.uid] % _TRIES):
            self._not_before[order.uid] = time.monotonic() + _RETRY_SECONDS
        else:
            self._refused.append((order, f"Kubernetes refused to bind it: {error}"))


class _Partners:
    """A pod that was placed to be near another waits for that one's binding, which may yet be refused."""

    def __init__(self, picture: Picture, unbound: list[Order]) -> None:
        self._picture, self._unbound = picture, unbound
        self._settled: dict[Count, set[str | None]] = {}

    def are_yet_to_come(self, order: Order) -> bool:
        pods = self._picture.pods
        wanted = (
            count for count in counts(parse_constraint(pods[order.uid].rules.constraint)) if count.least
        )
        return any(
            self._domain(order.node, count) not in self._domains_with(count) and self._is_behind(order, count)
            for count in wanted
        )

    def _is_behind(self, order: Order, count: Count) -> bool:
        for other in self._unbound:
            if other.container >= order.container:
                break
            tags = self._picture.pods[other.uid].rules.tags
            if other.application != order.application and is_counted(count.tag, tags):
                return True
        return False

    def _domains_with(self, count: Count) -> set[str | None]:
        if count not in self._settled:
            bound = (pod for pod in self._picture.pods.values() if pod.node and not pod.ended)
            nodes = {pod.node for pod in bound if is_counted(count.tag, pod.rules.tags)}
            self._settled[count] = {self._domain(node, count) for node in nodes}
        return self._settled[count]

    def _domain(self, name: str, count: Count) -> str | None:
        labels = node.labels if (node := self._picture.nodes.get(name)) else ()
        return next((label for label in labels if key_of(label) == count.scope), None)
