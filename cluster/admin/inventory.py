"""Labels and nodes."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ActionForm
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from cluster.admin.base import EditingAdmin, OperationForm
from cluster.documents.inline import MappingField, NamesField
from cluster.documents.preview import Action
from cluster.models import Cluster, Label, Node
from cluster.operations.change import Change
from cluster.operations.inventory.label_names import rename_label
from cluster.operations.inventory.labels import apply_labels, delete_label, used_by
from cluster.operations.inventory.node_labels import relabel
from cluster.operations.inventory.nodes import apply_nodes, remove_nodes
from cluster.queries.entries import node_entry
from cluster.queries.inventory.labels import labels_by_node
from cluster.schema.base import parse
from cluster.schema.inventory import LabelSpec, NodeSpec
from scheduler.language.errors import InputError, at
from scheduler.language.resources import describe


def _difference(form: OperationForm, name: str) -> tuple[list[str], list[str]]:
    """The names added to and taken from a list since the form was shown; others' edits since then stand."""
    if name not in form.data:
        return [], []
    field: Any = form.fields[name]
    shown = form.data.get(form.add_initial_prefix(name))
    before, after = (
        {*(form.initial.get(name, ()) if shown is None else field.names(shown))},
        {*form.cleaned_data[name]},
    )
    return sorted(after - before), sorted(before - after)


class LabelForm(OperationForm):
    # One text field, however many nodes: a select would pass Django's limit on the fields of a request.
    nodes = NamesField(
        separators="\r\n",
        widget=forms.Textarea(attrs={"rows": 14}),
        help_text="One name on each line. To choose nodes by search or filter, use the actions on the list of nodes.",
    )

    class Meta:
        model = Label
        fields = ["name", "exclusive", "description"]
        widgets = {"description": forms.Textarea(attrs={"rows": 2})}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.instance.pk:
            self.fields["name"].help_text = "A new name renames it, in whatever names it too."
            self.initial["nodes"] = list(self.instance.nodes.values_list("name", flat=True))


@admin.register(Label)
class LabelAdmin(EditingAdmin):
    form = LabelForm
    fields = ["name", "exclusive", "description", "nodes"]
    list_display = ["name", "exclusive", "node_count", "description"]
    list_filter = ["exclusive"]
    search_fields = ["name", "description"]
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).annotate(node_count=Count("nodes"))  # type: ignore[no-any-return]

    @admin.display(description="nodes", ordering="node_count")
    def node_count(self, label: Any) -> str:
        return f"{label.node_count:,}"

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return []

    def events_about(self, name: str) -> dict[str, str]:
        return {"label": name}

    def saving(self, name: str, form: OperationForm) -> tuple[str, Action]:
        present = form.initial["name"] if form.instance.pk else None
        spec = parse(LabelSpec, {"name": present or name, **form.edited("name", "exclusive", "description")})
        added, removed = _difference(form, "nodes")

        def action(change: Change) -> None:
            if present:
                rename_label(change, present, spec.name)
            apply_labels(change, [spec])
            with at("nodes"):
                relabel(change, added, add=[spec.name])
                relabel(change, removed, remove=[spec.name])

        return spec.name, action

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        rules = Cluster.get().label_rules
        losses = [f"{label}, which {label.node_count:,} nodes would lose" for label in objs]
        users = [f"{label} is in use by {user}" for label in objs for user in used_by(label.name, rules)]
        return losses, {"labels": len(losses)}, set(), users

    def deletion(self, names: list[str]) -> Action:
        def delete(change: Change) -> None:
            for name in names:
                delete_label(change, name)

        return delete


class NodeForm(OperationForm):
    resources = MappingField(help_text="Such as cpu: 32, memory: 128Gi, gpu: 4")
    labels = NamesField(help_text="Between commas, such as ssd, model=A100")

    class Meta:
        model = Node
        fields = ["name", "rack", "state"]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if pk := self.instance.pk:
            self.initial.update(node_entry(self.instance, labels_by_node([pk])[pk]))
        for name in ("resources", "labels"):
            self.fields[name].widget.attrs["class"] = "vLargeTextField"


class RelabelForm(ActionForm):
    labels = NamesField(label="Labels:", widget=forms.TextInput(attrs={"placeholder": "ssd, model=A100"}))


@admin.register(Node)
class NodeAdmin(EditingAdmin):
    form, action_form = NodeForm, RelabelForm
    fields = ["name", "rack", "state", "resources", "labels"]
    list_display = ["name", "rack", "state", "offers", "carries"]
    list_filter = ["state", "launcher", "labels", "rack"]
    search_fields = ["name", "rack"]
    actions = ["add_labels", "remove_labels", "delete_selected"]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        labels = labels_by_node([node.id for node in changelist.result_list])
        for node in changelist.result_list:
            node.label_names = labels[node.id]
        return changelist

    @admin.display(description="resources")
    def offers(self, node: Node) -> str:
        return describe(node.capacity)

    @admin.display(description="labels")
    def carries(self, node: Any) -> str:
        return ", ".join(node.label_names[:12]) + ", …" * (len(node.label_names) > 12)

    def saving(self, name: str, form: OperationForm) -> tuple[str, Action]:
        spec = parse(NodeSpec, {"name": name, **form.edited("rack", "state", "resources")})
        added, removed = _difference(form, "labels")

        def action(change: Change) -> None:
            apply_nodes(change, [spec])
            with at("labels"):
                relabel(change, [spec.name], add=added, remove=removed)

        return spec.name, action

    @admin.action(description="Add the labels to the selected nodes", permissions=["change"])
    def add_labels(self, request: HttpRequest, nodes: QuerySet[Any]) -> None:
        self._relabel(request, nodes, "add")

    @admin.action(description="Remove the labels from the selected nodes", permissions=["change"])
    def remove_labels(self, request: HttpRequest, nodes: QuerySet[Any]) -> None:
        self._relabel(request, nodes, "remove")

    def _relabel(self, request: HttpRequest, nodes: QuerySet[Any], way: str) -> None:
        names, labels = (
            list(nodes.values_list("name", flat=True)),
            NamesField().names(request.POST.get("labels")),
        )
        if not labels:
            raise InputError("write the labels in the box beside the action")
        self.carry_out(request, lambda change: relabel(change, names, **{way: labels}))
        self.message_user(request, f"Relabelled {len(names):,} node{'s' * (len(names) != 1)}.")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [node.name for node in objs], {"nodes": len(objs)}, set(), []

    def deletion(self, names: list[str]) -> Action:
        return partial(remove_nodes, names=names)
