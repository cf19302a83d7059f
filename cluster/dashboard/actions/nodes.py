"""Changing nodes and labels."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cluster.dashboard.actions.flow import Action, EditAction
from cluster.dashboard.actions.selection import BulkAction, matching
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.listing import Rows
from cluster.dashboard.pages.lists import Nodes
from cluster.documents.inline import MappingField, NamesField
from cluster.models import Label, Node
from cluster.operations.agents.silence import confirm_lost
from cluster.operations.change import Change, changing
from cluster.operations.inventory import labels, nodes
from cluster.operations.inventory.node_labels import relabel
from cluster.queries.entries import Entry, label_entry, node_entry
from cluster.schema.base import parse
from cluster.schema.inventory import LabelSpec, NodeSpec
from scheduler.language.limits import MAX_SECONDS


class NodesAction(BulkAction):
    """Opened without a selection, it asks for a rack, an expression or a host pattern."""

    listing, key, leads_to = Nodes, "name", "nodes"
    choosers = ("rack", "expression", "pattern")
    rack = forms.CharField(required=False, label="Nodes in rack")
    expression = forms.CharField(required=False, label="Nodes matching expression")
    pattern = forms.CharField(required=False, label="Nodes named like", help_text="A glob, or /a regex/.")

    def prepare(self) -> None:
        given = self.data if self.is_bound else self.initial
        if given.get("selected") or self.fields["everything"].to_python(given.get("everything")):
            for name in self.choosers:
                del self.fields[name]

    def selection(self) -> Rows:
        if "rack" not in self.fields:
            return super().selection()
        query = {name: self.data.get(name, "").strip() for name in self.choosers}
        if not any(query.values()):
            raise forms.ValidationError("Say which nodes: give a rack, an expression or a host pattern.")
        return matching(Nodes, query, on_form=True)

    def set_state(self, change: Change, state: str, deadline: float | None = None) -> None:
        """Ticking nodes, or filtering by their state, says that those very nodes are meant."""
        asked = self.cleaned_data
        by_state = asked["everything"] and QueryDict(asked["filter"]).get("state")
        named = bool(by_state or (asked["selected"] and not asked["everything"]))
        nodes.set_state(change, self.chosen, state, deadline=deadline, named=named)


class Relabel(NodesAction):
    title = "Relabel nodes"
    add = NamesField(
        label="Add labels", help_text="Such as ssd, model=A100. A value replaces the key's old one."
    )
    remove = NamesField(label="Remove labels", help_text="A bare key removes whatever value it has.")
    replace = forms.BooleanField(required=False, label="Remove every other label")

    def perform(self, change: Change) -> None:
        asked = self.cleaned_data
        relabel(
            change,
            self.chosen,
            add=asked["add"],
            remove=asked["remove"],
            replace=[] if asked["replace"] else None,
        )


class Drain(NodesAction):
    title = "Drain nodes"
    explanation = (
        "A draining node takes no new work. Lost nodes stay lost, and a rack's cordoned ones stay cordoned."
    )
    deadline = forms.FloatField(
        required=False,
        min_value=0,
        max_value=MAX_SECONDS // 60,
        label="Deadline, in minutes",
        help_text="What still runs then is stopped and asked for again. Leave it empty to set no new one.",
    )

    def perform(self, change: Change) -> None:
        minutes = self.cleaned_data["deadline"]
        self.set_state(change, Node.State.DRAINING, minutes and minutes * 60)


class Cordon(NodesAction):
    title = "Cordon nodes"
    explanation = "A cordoned node takes no new work, and keeps what it runs."
    state = Node.State.CORDONED

    def perform(self, change: Change) -> None:
        self.set_state(change, self.state)


class Activate(Cordon):
    title = "Return nodes to service"
    explanation = "They take new work again. A lost node returns only if it is chosen without live ones."
    state = Node.State.ACTIVE


class MarkLost(Cordon):
    title, destructive = "Mark nodes as lost", True
    explanation = "Their containers are taken to be gone, and are asked for again."
    state = Node.State.LOST


class RemoveNodes(NodesAction):
    title, verb, destructive, leaves_page = "Remove nodes", "Remove", True, True
    explanation = "Their containers are lost, and asked for again."

    def perform(self, change: Change) -> None:
        nodes.remove_nodes(change, self.chosen)


class EditNode(EditAction):
    model, leads_to = Node, "nodes"
    rack = forms.CharField()
    resources = MappingField(help_text="Such as cpu: 32, memory: 128Gi, gpu: 4")

    def current(self) -> Entry:
        self.title = f"Edit {self.subject}"
        return node_entry(self.subject, ())

    def perform(self, change: Change) -> None:
        nodes.apply_nodes(change, [parse(NodeSpec, {"name": self.subject.name, **self.edited()})])


class EditLabel(EditAction):
    """Without a subject, it declares a new one."""

    model, leads_to = Label, "labels"
    name = forms.CharField(help_text="A flag (ssd) or a key and value (model=A100).")
    exclusive = forms.BooleanField(required=False, help_text="Its nodes take only work that names it.")
    description = forms.CharField(required=False)

    def current(self) -> Entry:
        self.title = f"Edit {self.subject}" if self.subject else "New label"
        if self.subject:
            del self.fields["name"]
        return label_entry(self.subject or Label())

    def perform(self, change: Change) -> None:
        name = self.subject.name if self.subject else self.cleaned_data["name"]
        spec = parse(LabelSpec, self.edited() | {"name": name})
        self.refuse_namesake(name=spec.name)
        labels.apply_labels(change, [spec])


class DeleteLabel(Action):
    model, leads_to, leaves_page = Label, "labels", True
    title, verb, destructive = "Delete the label", "Delete", True

    def perform(self, change: Change) -> None:
        labels.delete_label(change, self.subject.name)


@require_POST
def confirm_silent_lost(request: Visit) -> HttpResponse:
    with changing(request.user) as change:
        gone = confirm_lost(change)
    messages.success(request, f"Silent nodes that are now lost: {len(gone):,}.")
    return redirect(address("nodes", state=Node.State.LOST))
