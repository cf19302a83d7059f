"""Carrying out preemptions as evictions, which Kubernetes checks against disruption budgets."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import partial

from django.utils import timezone

from cluster.formats.kubernetes.surroundings import Json
from cluster.kubernetes.api import Api, ApiError, pod_path
from cluster.kubernetes.errands import Errands
from cluster.kubernetes.lease import Lease
from cluster.kubernetes.picture import Picture
from cluster.operations.kubernetes.placements import give_up_gang, reprieve, withdraw
from cluster.queries.kubernetes import Order, left_half_bound

_SPARED_SECONDS = 60
_GONE = (404, 409)
_GANGS_EVERY = 2


class Evictor:
    def __init__(self, api: Api, picture: Picture, errands: Errands, lease: Lease, gang_wait: float) -> None:
        self._api, self._picture, self._errands, self._lease = api, picture, errands, lease
        self._gang_wait = timedelta(seconds=gang_wait)
        self._asked: dict[int, float] = {}
        """Containers, each with the time until which it is not asked for again."""
        self._refused: list[tuple[list[Order], str]] = []
        self._gangs_seen = time.monotonic()

    def evict(self, orders: list[Order], sent: Collection[str]) -> bool:
        """Returns whether the books changed, and `orders` with them."""
        pods, now = self._picture.pods, time.monotonic()
        self._asked = {container: until for container, until in self._asked.items() if until > now}
        known = [order for order in orders if order.uid in pods and not pods[order.uid].leaving]
        unbound = [order.container for order in known if not pods[order.uid].node and order.uid not in sent]
        if unbound or self._refused:
            self._take_back(unbound, sent)
            return True
        gangs = defaultdict(list)
        for order in known:
            if pods[order.uid].node and order.container not in self._asked:
                gangs[order.application].append(order)
        for gang in gangs.values() if self._errands.are_welcome else ():
            self._dispatch(gang)
        return False

    def clear_half_bound_gangs(self) -> None:
        """Members that can do nothing without the rest must not keep their room for ever."""
        if time.monotonic() < self._gangs_seen + _GANGS_EVERY:
            return
        self._gangs_seen, sizes = time.monotonic(), {}
        for name in self._picture.gangs:
            bound = [pod for pod in self._picture.application(name) if pod.node]
            if bound and len(bound) < bound[0].group_size and bound[0].preemptable:
                sizes[name] = bound[0].group_size
        if members := list(left_half_bound(sizes, timezone.now() - self._gang_wait)):
            with self._lease.changing() as change:
                give_up_gang(change, members)

    def _take_back(self, unbound: list[int], sent: Collection[str]) -> None:
        refused, self._refused = self._refused, []
        with self._lease.changing() as change:
            withdraw(change, unbound, sent, "It was preempted before it was bound.")
            for gang, reason in refused:
                reprieve(change, [order.container for order in gang], reason)
        for order in (order for gang, _ in refused for order in gang):
            self._picture.spare(order.uid, _SPARED_SECONDS)

    def _dispatch(self, gang: list[Order]) -> None:
        self._asked |= dict.fromkeys((order.container for order in gang), float("inf"))

        def write(order: Order, is_trial: bool) -> Callable[[], None]:
            return partial(self._post, self._picture.items[order.uid], is_trial)

        def done(left: list[Order], failure: tuple[Order, ApiError] | None) -> None:
            for order in gang:
                self._asked[order.container] = time.monotonic() + (1 if order in left else _SPARED_SECONDS)
            if failure and not (error := failure[1]).is_passing and error.status not in _GONE:
                self._refused.append((left, f"Kubernetes refused to evict it: {error}"))

        self._errands.add_gang(gang, write, done)

    def _post(self, pod: Json, is_trial: bool) -> None:
        options = {"preconditions": {"uid": pod["metadata"]["uid"]}, "dryRun": ["All"] * is_trial}
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod["metadata"]["name"]},
        }
        self._api.call("POST", pod_path(pod, "eviction"), eviction | {"deleteOptions": options})
