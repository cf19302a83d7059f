"""Which rows a bulk action is about: those ticked, or all that a list's filter matches."""

from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from cluster.dashboard.actions.flow import Action
from cluster.dashboard.listing import Listing, Rows
from cluster.queries.filters import whole_number, with_ids


class _Ids(forms.TypedMultipleChoiceField):
    widget = forms.MultipleHiddenInput

    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def valid_value(self, value: Any) -> bool:
        return whole_number(str(value)) is not None


class Selection(forms.Form):
    selected = _Ids()
    everything = forms.BooleanField(required=False, widget=forms.HiddenInput)
    filter = forms.CharField(required=False, widget=forms.HiddenInput)
    """The list's query string."""

    def rows(self, listing: type[Listing]) -> Rows:
        if not self.is_valid():
            raise forms.ValidationError("The selection cannot be read; choose the rows again.")
        if self.cleaned_data["everything"]:
            return matching(listing, QueryDict(self.cleaned_data["filter"]))
        return with_ids(listing.rows(), self.cleaned_data["selected"])


def matching(listing: type[Listing], query: Any, *, on_form: bool = False) -> Rows:
    """A filter with a mistake in it selects nothing, rather than more than was meant.

    If it was typed `on_form`, the mistake goes to the field of the filter's name.
    """
    filters = listing.filtered(query)
    if not filters.is_valid():
        told = [f"{field.label}: {error}" for field in filters.form for error in field.errors]
        raise forms.ValidationError(filters.errors.as_data() if on_form else told)
    return filters.qs  # type: ignore[no-any-return]


class BulkAction(Action, Selection):
    listing: ClassVar[type[Listing]]
    key: ClassVar[str] = "id"
    """The field by which the operation knows the rows. `chosen` holds its values."""
    named_by: ClassVar[str] = "name"

    def is_costly_to_open(self) -> bool:
        return self.listing.runs_engine(QueryDict(self.initial.get("filter")))

    def selection(self) -> Rows:
        return Selection(self.data if self.is_bound else self.initial).rows(self.listing)

    @cached_property
    def selected_rows(self) -> dict[str, Any]:
        """For the form's heading."""
        try:
            names = self.selection().values_list(self.named_by, flat=True)
        except forms.ValidationError:
            names = self.listing.rows().none()
        return {"count": names.count(), "noun": self.listing.noun, "names": list(names[:8])}

    def clean(self) -> None:
        if not self.errors:
            self.chosen = list(self.selection().values_list(self.key, flat=True))
            if not self.chosen:
                raise forms.ValidationError(f"That selects no {self.listing.noun}.")
