"""Preview, then apply. The server keeps nothing in between: Apply sends the form again, with the promise."""

from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect

from cluster.dashboard.actions.mistakes import located
from cluster.dashboard.guard import View, Visit, address, guarded, refusal_status
from cluster.dashboard.previews import tally
from cluster.documents.preview import ClusterChanged, Preview, apply_as_previewed, edits, preview, promise
from cluster.operations.change import Change, changing
from cluster.queries.callers.rationing import take_turn
from cluster.queries.entries import Entry
from cluster.queries.wording import with_units
from scheduler import InputError


class Action(forms.Form):
    title: str
    explanation: ClassVar[str] = ""
    permission: ClassVar[str] = "operate"
    verb: ClassVar[str] = "Apply"
    destructive: ClassVar[bool] = False
    needs_preview: ClassVar[bool] = True
    """If false, the form can be applied at once, and previews itself as it is filled in."""
    model: ClassVar[type[Model] | None] = None
    """Of the row that the address names, which becomes `subject`."""
    leads_to: ClassVar[str] = "overview"
    leaves_page: ClassVar[bool] = False
    """Whether to go to `destination` even from a drawer, whose page would otherwise be reloaded."""
    rarely_used: ClassVar[tuple[str, ...]] = ()
    """Fields that start folded away."""
    choosers: ClassVar[tuple[str, ...]] = ()
    """Fields that say which rows are meant, and get a row of their own."""
    folds: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Further groups of fields that start folded away, by heading."""
    field_of: ClassVar[dict[str, str]] = {}
    """By document key, where the field that gives it has another name."""
    guide: ClassVar[str] = ""
    """A template to show below the form."""

    def __init__(self, *arguments: Any, user: User, subject: Any = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.auto_id = "action_%s"  # the page behind the drawer has filters with the same names
        self.user, self.subject = user, subject
        self.notes: list[Any] = []
        """The files that were read, to show above the preview."""
        self.cautions: list[str] = []
        """Likely mistakes that only the form can see."""
        self.prepare()

    def prepare(self) -> None:
        """Adjust the fields to the subject."""

    def is_costly_to_open(self) -> bool:
        return False

    def perform(self, change: Change) -> None:
        """Runs on a copy for the preview, and again for real."""
        raise NotImplementedError

    def refuse(self, error: InputError) -> None:
        """Beside the field that the error's place names, if there is one."""
        labels = {field.name: str(field.label) for field in self.visible_fields()}
        labels |= {key: labels[name] for key, name in self.field_of.items() if name in labels}
        key, message = located(error, labels)
        self.add_error(key and self.field_of.get(key, key), message)

    def layout(self) -> dict[str, Any]:
        """The visible fields, as the template arranges them. A fold with a mistake in it is open."""
        left = {field.name: field for field in self.visible_fields()}

        def taken(names: tuple[str, ...]) -> list[forms.BoundField]:
            return [left.pop(name) for name in names if name in left]

        choosers = taken(self.choosers)
        groups = {title: taken(names) for title, names in self.folds.items()}
        groups["More settings"] = taken(self.rarely_used)
        folds = [(title, each, any(field.errors for field in each)) for title, each in groups.items() if each]
        return {"choosers": choosers, "plain": list(left.values()), "folds": folds}

    def outcome(self, changes: list[Entry]) -> str:
        """What to say once it is applied."""
        return (
            changes[0]["summary"][:300] if len(changes) == 1 else tally(changes) or "Nothing needed changing"
        )

    def destination(self) -> str:
        return address(self.leads_to)

    def waiting_of_interest(self, shown: Preview) -> list[Entry]:
        """Which of the requests that would still wait to explain."""
        edited = {change["name"] for change in shown.changes if change["kind"] == "request"}
        return [each for each in shown.pending if f"{each['application']}/{each['request']}" in edited]


class EditAction(Action):
    """Applies only the fields that were changed, so that it cannot undo somebody else's edit of the others."""

    def current(self) -> Entry:
        raise NotImplementedError

    def prepare(self) -> None:
        self.initial = {key: with_units(key, value) for key, value in self.current().items()}
        for field in self.fields.values():
            field.show_hidden_initial = True

    def clean(self) -> None:
        """A field that two people have changed would keep only the later one's edit."""
        for name in self.changed_data if self.subject or not self.model else ():
            field, key, current = self.fields[name], self.add_initial_prefix(name), self.initial.get(name)
            shown = field.hidden_widget().value_from_datadict(self.data, self.files, key)
            if key in self.data and all(
                field.has_changed(current, each) for each in (shown, self[name].data)
            ):
                self.add_error(
                    name, "Somebody else has changed this since the form was opened. Open it again."
                )

    def edited(self) -> Entry:
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def refuse_namesake(self, **key: str) -> None:
        """An entry with a name that is in use would edit that row, which a form for a new one must not."""
        if self.model and not self.subject and (row := self.model._default_manager.filter(**key).first()):
            raise InputError(f"{row} exists already; edit it from its own page", *key)


def view_of(action: type[Action]) -> View:
    def view(request: Visit, pk: int | None = None) -> HttpResponse:
        subject = get_object_or_404(action.model, pk=pk) if action.model and pk is not None else None
        if request.method == "POST":
            form = action(request.POST, request.FILES, user=request.user, subject=subject)
        else:
            initial = {
                key: values if key == "selected" else values[-1] for key, values in request.GET.lists()
            }
            form = action(initial=initial, user=request.user, subject=subject)
            if form.is_costly_to_open():
                take_turn(request)
            if form.visible_fields():
                return _show(request, form)
            form = action(request.GET, user=request.user, subject=subject)  # nothing to ask: preview at once
        if not _skips_preview(request, form):
            take_turn(request)
        if not form.is_valid():
            return _show(request, form, status=400)
        try:
            return _carry_out(request, form)
        except ClusterChanged as changed:
            return _show(request, form, changed.preview, status=409, changed=True)
        except InputError as error:
            form.refuse(error)
            return _show(request, form, status=400)
        except PermissionDenied as error:
            form.add_error(None, str(error))
            return _show(request, form, status=403)

    return guarded(view, action.permission)


def _skips_preview(request: Visit, form: Action) -> bool:
    return "now" in request.POST and "promise" not in request.POST and not form.needs_preview


def _carry_out(request: Visit, form: Action) -> HttpResponse:
    if "promise" in request.POST:
        changes = apply_as_previewed(request.user, form.perform, request.POST["promise"])
    elif _skips_preview(request, form):
        with changing(request.user) as change:
            form.perform(change)
            changes = edits(change)
    else:
        return _show(request, form, preview(request.user, form.perform))
    messages.success(request, f"{form.outcome(changes).rstrip('.')}.")
    if not request.htmx:
        return redirect(form.destination())
    behind = (request.htmx.current_url_abs_path or request.path).partition("#")[0]
    in_drawer = behind.partition("?")[0] != request.path
    return HttpResponseClientRedirect(behind if in_drawer and not form.leaves_page else form.destination())


def _show(
    request: Visit, form: Action, shown: Preview | None = None, *, status: int = 200, changed: bool = False
) -> HttpResponse:
    context: dict[str, Any] = {"form": form, "changed": changed}
    if shown:
        context |= {
            "preview": shown,
            "promise": promise(shown),
            "still_waiting": [
                each for each in form.waiting_of_interest(shown) if each not in shown.effects.stranded
            ],
        }
    return render(request, "console/action.html", context, status=refusal_status(request, status))
