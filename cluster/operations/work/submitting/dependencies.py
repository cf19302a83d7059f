"""Tying applications to those that they follow."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from cluster.models import Application, Dependency
from cluster.operations.change import Change
from cluster.operations.work.books import Rows
from cluster.queries.entries import application_entry
from cluster.schema.work import DependencySpec
from cluster.storage import rows
from cluster.storage.reading import chunks
from scheduler.language.errors import InputError, at, nearest, shown
from scheduler.life.applications import finish, meets, restart_waits, unmet

Wish = tuple[Application, Sequence[DependencySpec], str]
"""With its place in the document."""


def tie(change: Change, wishes: Sequence[Wish], in_document: Mapping[object, Application | None]) -> None:
    """`in_document` is by owner's id and name, and by the id that the document gives, which may not have been free."""
    changed, doomed, links, freed = [], {}, [], []
    for application, specs, place in wishes:
        with at(place), at("after"):
            awaited = [(_find(application, spec.application, in_document), spec.when) for spec in specs]
            after = sorted({(each.id, each.name, when) for each, when in awaited if not each.finished_at})
            failed = [
                (each, when) for each, when in awaited if each.finished_at and not meets(when, each.state)
            ]
            if [*map(list, after)] == application.after and (not failed or application.started_at):
                continue
            if application.started_at:
                raise InputError("it cannot change once the application has started")
        freed += [application] * bool(application.after and not after)
        before, application.after = application_entry(application), [*map(list, after)]
        change.record_edit(
            "application",
            application.name,
            before,
            application_entry(application),
            application_id=application.id,
        )
        changed.append(application)
        links += [
            Dependency(application=application, awaited_id=key) for key in {each.id for each, _ in awaited}
        ]
        if failed:
            doomed[application] = "killed", unmet(failed[0][0].name, failed[0][1], failed[0][0].state)
    change.save(changed, "after")
    for some in chunks(changed):
        Dependency.objects.filter(application__in=some).delete()
    rows.create(links)
    _refuse_circles(changed)
    restart_waits(Rows(change), freed)
    finish(Rows(change), doomed)


def _find(
    follower: Application, reference: int | str, in_document: Mapping[object, Application | None]
) -> Application:
    if found := in_document.get(reference if isinstance(reference, int) else (follower.owner_id, reference)):
        return found
    own, others = (
        Application.objects.filter(owner=follower.owner_id),
        Application.objects.exclude(id=follower.id),
    )
    if isinstance(reference, str):
        namesakes = list((own & others).filter(name=reference).order_by("-id")[:100])
        if len(unfinished := [each for each in namesakes if not each.finished_at]) > 1:
            ids = ", ".join(str(each.id) for each in reversed(unfinished))
            raise InputError(f"{shown(reference)} could be any of {ids}; give the id")
        if namesakes:
            return (unfinished or namesakes)[0]
    is_id = str(reference).isdecimal() and len(str(reference)) < 18
    if is_id and (found := Application.objects.filter(id=int(reference)).first()):
        return found
    known = own.filter(finished_at=None).values_list("name", flat=True)[:10_000]
    raise InputError(f"there is no application {shown(reference)}{nearest(str(reference), known)}")


def _refuse_circles(changed: Sequence[Application]) -> None:
    """A circle must pass through one that has changed, and that something follows."""
    followed = Dependency.objects.filter(application__finished_at=None)
    if not any(followed.filter(awaited_id__in=ids).exists() for ids in chunks(each.id for each in changed)):
        return
    waiting = Application.objects.filter(id__in=followed.values("application")).values_list(
        "id", "name", "after"
    )
    names = {pk: name for pk, name, _ in waiting}
    try:
        TopologicalSorter({pk: [each[0] for each in after] for pk, _, after in waiting}).prepare()
    except CycleError as error:
        circle = [names[pk] for pk in reversed(error.args[1])]
        shortened = circle if len(circle) < 10 else [*circle[:7], "...", circle[-1]]
        raise InputError(
            f"these would wait for each other in a circle: {' after '.join(shortened)}", "after"
        ) from None
