"""Which unfinished application a document's entry means. An owner may have several of one name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from cluster.models import Application
from cluster.schema.work import ApplicationSpec
from scheduler.language.errors import InputError, shown

_IDS_SHOWN = 20


class Namesakes:
    def __init__(self, unfinished: Iterable[Application], specs: Sequence[ApplicationSpec]) -> None:
        self._exact: dict[tuple[int, str, object], Application] = {}
        self._unclaimed: defaultdict[tuple[int, str], list[Application]] = defaultdict(list)
        self._named: set[tuple[int, str]] = set()
        claims = {(spec.name, mark) for spec in specs for mark in (spec.id, spec.idempotency_key) if mark}
        for each in unfinished:
            self.add(each)
            if claims.isdisjoint([(each.name, each.id), (each.name, each.idempotency_key)]):
                self._unclaimed[each.owner_id, each.name].append(each)

    def add(self, application: Application) -> None:
        self._named.add((application.owner_id, application.name))
        for mark in filter(None, (application.id, application.idempotency_key)):
            self._exact[application.owner_id, application.name, mark] = application

    def meant(self, owner: int, spec: ApplicationSpec, seen: Collection[Application]) -> Application | None:
        """By its key or id, or else by its name alone. `seen` are those that earlier entries meant or made."""
        by_key = self._exact.get((owner, spec.name, spec.idempotency_key))
        by_id = self._exact.get((owner, spec.name, spec.id))
        if by_key:
            return by_key
        # An id from another cluster may be that of a namesake here, which a key of its own shows to be another.
        if by_id and by_id not in seen and not (spec.idempotency_key and by_id.idempotency_key):
            return by_id
        open_to = [each for each in self._unclaimed[owner, spec.name] if each not in seen]
        if spec.idempotency_key:
            open_to = [each for each in open_to if not each.idempotency_key]
        if len(open_to) > 1:
            ids = ", ".join(str(each.id) for each in open_to[:_IDS_SHOWN]) + ", ..." * (
                len(open_to) > _IDS_SHOWN
            )
            raise InputError(
                f"several unfinished applications are named {shown(spec.name)}; give an id: {ids}"
            )
        is_marked = spec.idempotency_key or (spec.id and not by_id)
        if not open_to and not is_marked and (owner, spec.name) in self._named:
            raise InputError("this owner's application is given twice")
        return open_to[0] if open_to else None
