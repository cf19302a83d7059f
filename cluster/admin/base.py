"""What the admin's models share: who gets in, and how a change reaches the operations."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from cluster.documents.preview import Action, ClusterChanged, Preview, apply_as_previewed, preview, promise
from cluster.operations.change import Change, changing
from cluster.queries.callers.rationing import take_turn
from cluster.queries.entries import Entry
from scheduler import InputError

_View = Callable[[], Any]
_Refused = Callable[[InputError], Any]


class OperatorsAdmin(admin.ModelAdmin[Any]):
    """Read-only, and only for operators."""

    show_full_result_count = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("cluster.operate")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request)

    def view_on_site(self, obj: Any) -> str:
        return reverse(str(self.opts.model_name), args=[obj.pk])

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return self.view_on_site(obj) if obj else None


class _AskFirst(Exception):
    def __init__(self, shown: Preview) -> None:
        self.preview = shown


class OperationForm(forms.ModelForm[Any]):
    """Only collects input. `refusal` is what an operation said of that input."""

    refusal: InputError | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # A field counts as edited against what was shown, so a stale form cannot undo somebody else's edit.
        for name, field in self.fields.items():
            is_secret = isinstance(field.widget, forms.PasswordInput) or field.disabled
            was_shown = not self.is_bound or self.add_initial_prefix(name) in self.data
            field.show_hidden_initial = was_shown and not is_secret

    def clean(self) -> None:
        if self.refusal:
            raise forms.ValidationError(str(self.refusal))
        super().clean()

    def edited(self, *keys: str) -> Entry:
        return {key: self.cleaned_data[key] for key in keys if key in self.changed_data}

    def chosen_and_dropped(self, name: str) -> tuple[list[Any], list[Any]]:
        """The rows picked and unpicked in a select since the form was shown; others' edits since then stand."""
        select: Any = self.fields[name]
        shown = {*self.data.getlist(self.add_initial_prefix(name))}  # type: ignore[attr-defined]
        if not any(self.add_initial_prefix(key) in self.data for key in self.fields):
            shown = {str(row.pk) for row in self.initial.get(name, ())}
        picked = {*self.cleaned_data[name]}
        before = {row for row in select.queryset if str(row.pk) in shown}
        return [row for row in select.queryset if row in picked - before], [*before - picked]


class OperationAdmin(admin.ModelAdmin[Any]):
    """Leaves the rows and the audit trail to the operations, and shows what they refuse."""

    # Django's public views for these two open a transaction, in which a preview would keep rounds waiting.
    def changeform_view(
        self, request: Any, object_id: Any = None, form_url: str = "", extra_context: Any = None
    ) -> Any:
        def view() -> Any:
            return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]

        def with_refusal(error: InputError) -> Any:
            request.refusal = error
            return view()

        return self.answer(request, view, with_refusal)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        return self.answer(request, lambda: self._delete_view(request, object_id, extra_context))  # type: ignore[attr-defined]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        view = super().changelist_view
        return self.answer(request, lambda: view(request, extra_context))

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **options)
        form.refusal = getattr(request, "refusal", None)  # the class is made afresh for each request
        return form

    def answer(self, request: HttpRequest, view: _View, refused: _Refused | None = None) -> Any:
        try:
            return view()
        except InputError as error:
            if refused:
                return refused(error)
            messages.error(request, f"Nothing was changed: {error}")
            return redirect(request.get_full_path())

    def save_related(self, *arguments: Any) -> None:
        """The operations have written the links between rows."""

    # The operations write the one audit trail, so the admin's own stays empty.
    def log_addition(self, *arguments: Any) -> Any:
        return None

    log_change = log_deletions = log_addition  # type: ignore[assignment]

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        name = str(self.get_object(request, object_id) or "")
        return redirect(reverse("activity", query=self.events_about(name)))

    def events_about(self, name: str) -> dict[str, str]:
        return {"kind": str(self.opts.model_name), "name": name}


class EditingAdmin(OperationAdmin, OperatorsAdmin):
    """Subclasses pass every change to `carry_out`, which asks first if running work would be harmed."""

    actions = ["delete_selected"]
    key = "name"
    """The field that the operations know a row by."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [self.key] if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        name, edit = self.saving(getattr(obj, self.key), form)

        def action(under_way: Change) -> None:
            # Django has compared the name only as it was typed, and the operations would edit a namesake.
            if not change and self.model.objects.filter(**{self.key: name}).exists():
                raise InputError(f"{name} exists already; edit it from its own page")
            edit(under_way)

        self.carry_out(request, action)
        setattr(obj, self.key, name)
        obj.pk = self.model.objects.get(**{self.key: name}).pk

    def saving(self, name: str, form: OperationForm) -> tuple[str, Action]:
        """The name in its canonical form, and what the form asks for."""
        raise NotImplementedError

    def carry_out(self, request: Any, action: Action) -> None:
        take_turn(request)
        if "promise" in request.POST:
            apply_as_previewed(request.user, action, request.POST["promise"])
            return
        shown = preview(request.user, action)
        if shown.effects.violations_appearing or any(
            each["state"] == "lost" for each in shown.effects.stopped
        ):
            raise _AskFirst(shown)
        with changing(request.user) as change:
            action(change)

    def answer(self, request: HttpRequest, view: _View, refused: _Refused | None = None) -> Any:
        try:
            return super().answer(request, view, refused)
        except (_AskFirst, ClusterChanged) as question:
            return self._ask(request, question.preview, changed=isinstance(question, ClusterChanged))

    def _ask(self, request: HttpRequest, shown: Preview, *, changed: bool) -> HttpResponse:
        resent = [
            (key, value)
            for key, values in request.POST.lists()
            for value in values
            if key not in ("promise", "csrfmiddlewaretoken")
        ]
        harms = shown.effects.violations_appearing or shown.effects.stopped
        context = {
            "title": "This would affect running work" if harms else "Are you sure?",
            "opts": self.opts,
            "resent": resent,
        }
        outcome = {"preview": shown, "promise": promise(shown), "changed": changed}
        return TemplateResponse(
            request, "admin/confirm.html", self.admin_site.each_context(request) | context | outcome
        )

    def deletion(self, names: list[str]) -> Action:
        raise NotImplementedError

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.carry_out(request, self.deletion([getattr(obj, self.key)]))

    @admin.action(description="Delete the selected %(verbose_name_plural)s", permissions=["delete"])
    def delete_selected(self, request: Any, rows: QuerySet[Any]) -> None:
        """Django's own names every row in its form, and so fails on thousands."""
        take_turn(request)
        names = list(rows.values_list(self.key, flat=True))
        if not {"post", "promise"} & request.POST.keys():
            raise _AskFirst(preview(request.user, self.deletion(names)))
        self.carry_out(request, self.deletion(names))
        self.message_user(request, f"Deleted {len(names):,} of the {self.opts.verbose_name_plural}.")
