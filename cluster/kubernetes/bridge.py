"""The bridge's loop: hear from Kubernetes, bring the books up to date, then carry out what the books ask."""

import logging
import time
from dataclasses import dataclass
from itertools import islice
from threading import Event

from django.db import InterfaceError, OperationalError, connection

from cluster.kubernetes.api import Api, ApiError
from cluster.kubernetes.binding import Binder
from cluster.kubernetes.books import Books
from cluster.kubernetes.errands import Errands
from cluster.kubernetes.evicting import Evictor
from cluster.kubernetes.explaining import Explainer
from cluster.kubernetes.lease import Lease
from cluster.kubernetes.mirror import Changes, Mirror
from cluster.kubernetes.picture import Picture
from cluster.models import Cluster, Container
from cluster.operations.kubernetes.lease import LeaseLost
from cluster.queries.kubernetes import Order, orders
from scheduler.language.errors import InputError

_TICK = 0.05
_BUSY, _BUSY_TICK = 100, 0.25
"""While bindings queue, nothing is gained by entering their answers in smaller batches."""
_RETRY_SECONDS = 1
_REFUSALS_SHOWN = 100
logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options:
    watch_only: bool = False
    lease: float = 15
    gang_wait: float = 60


class Term:
    """One spell as the acting copy. Nothing is carried from one to the next but what the database holds."""

    def __init__(self, api: Api, lease: Lease, options: Options) -> None:
        self._lease, self._options = lease, options
        self.mirror = Mirror(api)
        self.changes: Changes = {}
        self.picture = picture = Picture(self.mirror.objects, watch_only=options.watch_only)
        self.books = Books(picture, lease)
        self.errands = errands = Errands(lambda: lease.is_held and self.mirror.is_current)
        self._binder = Binder(api, picture, errands, lease)
        self._evictor = Evictor(api, picture, errands, lease, options.gang_wait)
        self._explainer = Explainer(api, picture, errands)
        self._clock: tuple[int, int] | None = None
        self._starting: list[Order] = []
        self._stopping: list[Order] = []

    def step(self) -> None:
        self.errands.collect()
        self.mirror.catch_up(self.changes)
        self._lease.keep(**self._status())
        if not self.mirror.is_current:
            return
        changes, self.changes = self.changes, {}
        self.picture.update(changes)
        self.books.follow(self._binder.sent, self.errands.recall)
        self._binder.forget_the_bound()
        if not self._options.watch_only:
            self._act()

    def close(self) -> None:
        self.errands.close(self._options.lease / 3)
        self.mirror.close()

    def _act(self) -> None:
        cluster = Cluster.get()
        if (clock := (cluster.epoch, cluster.called_revision)) != self._clock:
            self._clock = clock
            self._starting, self._stopping = (
                orders(Container.State.STARTING),
                orders(Container.State.STOPPING),
            )
        if self._evictor.evict(self._stopping, self._binder.sent) or self._binder.bind(self._starting):
            return  # the books have changed, so the orders are read again first
        self._evictor.clear_half_bound_gangs()
        self._explainer.explain(self.books.refusals, cluster.surveyed_at)

    def _status(self) -> dict[str, object]:
        refusals, pods = self.books.refusals, self.picture.pods
        shown = [[str(pods[uid]), refusals[uid]] for uid in islice(refusals, _REFUSALS_SHOWN) if uid in pods]
        trouble = next(filter(None, list(self.mirror.troubles.values())), "")
        return {"trouble": trouble, "refused": len(refusals), "refusals": shown}


def identity_of(api: Api) -> str:
    return str(api.call("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"])


def run(api: Api, options: Options, stop: Event) -> None:
    """Until `stop` is set. While another copy acts, this one stands by."""
    lease, said, has_connected = Lease(options.lease), "", False
    while not stop.is_set():
        try:
            identity, has_connected = identity_of(api), True
            if lease.take(identity=identity, server=api.server, watch_only=options.watch_only):
                said = ""
                _serve(api, lease, options, stop)
                return
            news = "Another copy of the bridge is acting, so this one stands by"
        except ApiError as error:
            if error.status in (401, 403) and not has_connected:
                raise InputError(f"{api.server} does not admit these credentials: {error}") from None
            news = str(error)
        except LeaseLost:
            news = "Another copy of the bridge has taken over"
        except (OperationalError, InterfaceError) as error:
            news = f"The database cannot be used: {error}"
            connection.close()
        if said != (said := news):
            logger.warning("%s", news)
        stop.wait(_RETRY_SECONDS)


def _serve(api: Api, lease: Lease, options: Options, stop: Event) -> None:
    logger.info("%s %s", "Watching" if options.watch_only else "Scheduling", api.server)
    term = Term(api, lease, options)
    term.mirror.start()
    try:
        while not stop.is_set():
            started = time.monotonic()
            term.step()
            tick = _BUSY_TICK if term.errands.outstanding > _BUSY else _TICK
            # Even with a backlog it pauses, or no round would get the cluster's lock until all was entered.
            stop.wait(max(started + tick - time.monotonic(), _TICK))
    finally:
        term.close()
        lease.give_up()
