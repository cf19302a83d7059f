"""Setting nodes aside between two dates, for maintenance or for a team."""

from collections.abc import Collection, Sequence

from cluster.models import Queue, Reservation
from cluster.operations.change import Change
from cluster.operations.lookup import no_such_queue, nodes_named
from cluster.queries.engine.clashes import clashes
from cluster.queries.entries import Entry, reservation_entry
from cluster.queries.inventory.labels import checked_expression
from cluster.schema.inventory import MAX_RESERVATIONS, ReservationSpec
from cluster.storage import rows
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.language.host_patterns import host_matcher
from scheduler.language.times import describe_moment


def apply_reservations(
    change: Change, specs: Sequence[ReservationSpec], overlapping: Collection[str] = ()
) -> None:
    change.require("operate", "change reservations")
    stored, changed = {each.name: each for each in Reservation.objects.all()}, set()
    for index, spec in enumerate(specs):
        with at(f"reservations[{index}] ({spec.name})"):
            if _write(change, stored.setdefault(spec.name, Reservation()), spec):
                changed.add(spec.name)
    if len(stored) > MAX_RESERVATIONS:
        raise InputError(f"a cluster has at most {MAX_RESERVATIONS:,} reservations")
    if changed := changed.difference(overlapping):
        _refuse_clashes(changed)


def _write(change: Change, reservation: Reservation, spec: ReservationSpec) -> bool:
    before = reservation_entry(reservation) if reservation.pk else None
    rows.assign(reservation, spec.given("start", "end"))
    for key in ("start", "end"):
        with at(key):
            if (moment := getattr(spec, key)) is not None:
                setattr(reservation, key, change.moment(moment))
            elif not before:
                raise InputError("this key is required")
    if not change.record_edit("reservation", spec.name, before, reservation_entry(reservation)):
        return False
    _check(reservation, before or {})
    reservation.save()
    return True


def _check(reservation: Reservation, before: Entry) -> None:
    if reservation.end <= reservation.start:
        start, end = (describe_moment(each.timestamp()) for each in (reservation.start, reservation.end))
        raise InputError(f"it would end at {end}, which is not after its start at {start}", "end")
    if not (reservation.names or reservation.expression or reservation.pattern or reservation.rack):
        raise InputError(
            "choose its nodes with names, expression, pattern or rack; the pattern * is all of them"
        )
    with at("pattern"):
        host_matcher(reservation.pattern)
    with at("expression"):
        checked_expression(reservation.expression)
    with at("names"):
        nodes_named(sorted({*reservation.names} - {*before.get("names", ())}))
    with at("queues"):
        for path in sorted({*reservation.queues} - {*before.get("queues", ())}):
            if not Queue.objects.filter(path=path).exists():
                raise no_such_queue(path)


def _refuse_clashes(changed: set[str]) -> None:
    for first, second, node in clashes():
        if changed & {first.name, second.name}:
            since = describe_moment(max(first.start, second.start))
            both = f"{shown(first.name)} and {shown(second.name)}"
            raise InputError(f"{both} would both claim {node} at {since}", "reservations")


def delete_reservation(change: Change, name: str) -> None:
    change.require("operate", "delete reservations")
    if not (reservation := Reservation.objects.filter(name=name).first()):
        known = Reservation.objects.values_list("name", flat=True)
        raise InputError(f"there is no reservation {shown(name)}{nearest(name, known)}")
    change.record_edit("reservation", name, reservation_entry(reservation), None)
    reservation.delete()
