"""Asking for work: a new application, a rerun, and the requests of one that exists."""

import hashlib
import re
from functools import cached_property
from secrets import token_hex
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from cluster.dashboard.actions.flow import Action, EditAction
from cluster.dashboard.guard import address
from cluster.documents.inline import MappingField, NamesField
from cluster.models import Application, Request
from cluster.operations.change import Change
from cluster.operations.work.applications import edit_application
from cluster.operations.work.submitting.reruns import rerun
from cluster.operations.work.submitting.submission import submit
from cluster.queries.entries import Entry, request_entry
from cluster.queries.work.progress import done_with
from cluster.schema.base import parse
from cluster.schema.work import ApplicationSpec, RequestSpec
from scheduler.language.errors import InputError, at
from scheduler.life import indexes
from treadle.arrays import array_and_limit
from treadle.moments import later_moment

_PLACING = ("hosts", "racks", "relax_locality", "tags", "constraint", "prefer")
_DRIVER = "driver"


class _RequestFields(forms.Form):
    resources = MappingField(
        initial="cpu: 1, memory: 1Gi", label="Size of each", help_text="Such as cpu: 2, gpu: 0.5"
    )
    count = forms.IntegerField(initial=1, min_value=1, label="Containers")
    duration = forms.CharField(
        required=False, label="Time limit", help_text="Such as 45m or 2h. With one, it can fill a gap."
    )
    label_expression = forms.CharField(required=False, help_text="Such as model in (A100, H100) && ssd")
    gang = forms.BooleanField(required=False, label="Start all together or not at all")
    max_running = forms.IntegerField(
        required=False, min_value=1, label="Most running at once", help_text="The rest wait their turn."
    )
    retries = forms.IntegerField(
        initial=0, min_value=0, help_text="How many failures are tried again, in all."
    )
    hosts = NamesField()
    racks = NamesField()
    relax_locality = forms.BooleanField(
        required=False, initial=True, label="May run outside those hosts and racks"
    )
    tags = NamesField(help_text="Its containers carry these, for constraints to name.")
    constraint = forms.CharField(
        required=False, help_text="With the tag web, NOTIN,RACK,web puts one in each rack."
    )
    prefer = forms.CharField(required=False, help_text="A constraint that only ranks nodes.")

    def clean_duration(self) -> str | None:
        return self.cleaned_data["duration"] or None


class _CommandField(forms.CharField):
    def __init__(self, rows: int, **options: Any) -> None:
        box = forms.Textarea({"rows": rows, "spellcheck": "false", "autocapitalize": "off"})
        super().__init__(required=False, widget=box, **options)

    def to_python(self, value: Any) -> str:
        """A browser ends every line with a carriage return too, which a shell takes for part of the command."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def _program(text: str) -> Entry:
    return (
        {"script": f"{text}\n", "command": ["script"]} if text.startswith("#!") else {"command": text or None}
    )


class _NewRequestFields(_RequestFields):
    command = _CommandField(
        5, help_text="Run by /bin/sh, unless its first line starts with #!. Leave it empty just to hold room."
    )
    array = forms.CharField(
        required=False,
        label="Array of indexes",
        help_text="Such as 0-199. Each finds its own in $TREADLE_INDEX.",
    )
    workdir = forms.CharField(
        required=False, label="Folder to run in", help_text="Otherwise it gets a folder of its own."
    )

    def request(self) -> Entry:
        asked = self.cleaned_data
        entry = {key: asked[key] for key in (*_RequestFields.base_fields, "workdir")} | _program(
            asked["command"]
        )
        if asked["array"]:
            with at("array"):
                array, limit = array_and_limit(asked["array"])
            if asked["count"] not in (1, len(array)):
                raise InputError("an array has a container for each index, so leave this at 1", "count")
            entry |= {"array": str(array), "count": len(array), "max_running": asked["max_running"] or limit}
        return entry


class _NewApplication(Action):
    """Sending the same form twice, as after an answer that was lost, makes one application."""

    permission, needs_preview, leaves_page = "submit", False, True
    nonce = forms.CharField(widget=forms.HiddenInput, required=False, initial=token_hex)
    made: Application

    @cached_property
    def key(self) -> str:
        typed = [self.data.get(name) for name in self.fields]
        return hashlib.sha256(repr(typed).encode()).hexdigest() if self.data.get("nonce") else token_hex()

    def outcome(self, changes: list[Entry]) -> str:
        return f"Submitted {self.made}" if changes else f"{self.made} had been submitted already"

    def destination(self) -> str:
        return address("application", self.made.id)


class Submit(_NewApplication, _NewRequestFields):
    title, verb = "Submit an application", "Submit"
    name = forms.CharField(required=False, help_text="Empty takes the command's first word.")
    queue = forms.CharField(required=False, help_text="Empty takes your default queue.")
    priority = forms.IntegerField(initial=0, help_text="Within a queue, higher goes first.")
    after = NamesField(label="Start after", help_text="Names of your applications, or ids.")
    when = forms.ChoiceField(
        required=False,
        label="Once those have",
        choices=[("completed", "completed"), ("failed", "failed"), ("ended", "ended in any way")],
    )
    not_before = forms.CharField(
        required=False, label="Start no sooner than", help_text="Such as 18:00, now+2h or 2027-01-31 18:00."
    )
    driver_resources = MappingField(
        label="Size of a driver",
        help_text="One more container. It and the rest start together or not at all.",
    )
    driver_command = _CommandField(2, label="The driver's command")
    field_order = ["command", "name", "queue", "resources", "duration", "count", "array"]
    field_of = {"script": "command"}
    folds = {
        "When it starts": ("after", "when", "not_before", "priority", "max_running"),
        "Starting together": ("gang", "driver_resources", "driver_command"),
        "Where it runs": _PLACING,
    }
    rarely_used = ("workdir", "retries")

    def clean(self) -> None:
        asked = self.cleaned_data
        if asked.get("driver_command") and asked.get("driver_resources") == {}:
            self.add_error("driver_resources", "A driver needs a size, such as cpu: 1.")
        if re.search("^#SBATCH", asked.get("command", ""), re.MULTILINE):
            self.cautions.append("This form does not read #SBATCH lines. The command treadle submit does.")

    def perform(self, change: Change) -> None:
        asked, requests = self.cleaned_data, [self.request()]
        if asked["driver_resources"]:
            driver = {"name": _DRIVER, "resources": asked["driver_resources"], "duration": asked["duration"]}
            requests.append(driver | {"workdir": asked["workdir"]} | _program(asked["driver_command"]))
        with at("not_before"):
            not_before = (
                later_moment(asked["not_before"], timezone.localtime()) if asked["not_before"] else None
            )
        first_word = re.match(r"(?:#!)?\s*(?:\S*/)?([\w.-]{1,60})", asked["command"])
        entry = {
            "name": asked["name"] or (first_word[1] if first_word else "job"),
            "queue": asked["queue"] or None,
            "priority": asked["priority"],
            "after": [{"application": each, "when": asked["when"] or "completed"} for each in asked["after"]],
            "not_before": not_before,
            "gang": len(requests) > 1,
            "idempotency_key": self.key,  # with one, it is never taken for an edit of a namesake
            "requests": requests,
        }
        self.made = submit(change, parse(ApplicationSpec, entry))

    def refuse(self, error: InputError) -> None:
        if any(f"requests[1] ({_DRIVER})" in step for step in error.place):
            is_size = any(step.endswith("resources") for step in error.place)
            self.add_error("driver_resources" if is_size else "driver_command", error.cause)
        else:
            super().refuse(error)


class _ForOwner(Action):
    """What can read or set a command is for the application's owner and operators."""

    def require_owner(self, application: Application) -> None:
        if application.owner != self.user and not self.user.has_perm("cluster.operate"):
            raise PermissionDenied(f"Only its owner and operators may do this to {application}.")


class Rerun(_NewApplication, _ForOwner):
    model, verb = Application, "Rerun"
    explanation = "This makes a new application with the same command, and leaves the old one as it ended."
    failed = forms.BooleanField(
        required=False, label="Only what did not complete", help_text="Each index keeps its number."
    )

    def prepare(self) -> None:
        self.title = f"Rerun {self.subject}"
        self.require_owner(self.subject)

    def perform(self, change: Change) -> None:
        self.made = rerun(change, self.subject, failed=self.cleaned_data["failed"], key=self.key)


class AddRequest(_ForOwner, _NewRequestFields):
    model, permission, verb = Application, "submit", "Add"
    name = forms.CharField(help_text="Such as workers.")
    field_order = ["command", "name", "resources", "count", "duration", "label_expression"]
    field_of, folds = {"script": "command"}, {"Where it runs": _PLACING}
    rarely_used = ("array", "max_running", "gang", "workdir", "retries")

    def prepare(self) -> None:
        self.title = f"Add a request to {self.subject}"
        self.require_owner(self.subject)

    def perform(self, change: Change) -> None:
        name = self.cleaned_data["name"]
        if self.subject.requests.filter(name=name).exists():
            raise InputError("it has a request of that name already", "name")
        edit_application(change, self.subject.id, {"requests": [self.request() | {"name": name}]})

    def destination(self) -> str:
        return address("application", self.subject.id)


class EditRequest(EditAction, _ForOwner, _RequestFields):
    """A request's `count` takes in the containers that have finished. The form's leaves them out."""

    model, permission, folds = Request, "submit", {"Where it runs": _PLACING}
    count = forms.IntegerField(
        min_value=0, label="Containers", help_text="Running or waiting. Finished ones do not count."
    )
    done = forms.JSONField(widget=forms.HiddenInput, required=False)
    """The indexes that had finished when the form was opened, so that its count keeps one meaning."""

    @cached_property
    def _done(self) -> indexes.Runs:
        try:
            sent = self.fields["done"].to_python(self.data.get("done"))
            runs = parse(RequestSpec, {"finished_indexes": sent}).finished_indexes
        except (forms.ValidationError, InputError):
            runs = None
        return done_with(self.subject) if runs is None else indexes.joined(runs)

    def current(self) -> Entry:
        self.title = f"Edit {self.subject}"
        self.require_owner(self.subject.application)
        unfinished = indexes.size(indexes.without([[0, self.subject.count]], self._done))
        return request_entry(self.subject) | {"count": unfinished, "done": self._done}

    def perform(self, change: Change) -> None:
        edits = {key: value for key, value in self.edited().items() if key != "done"}
        if "count" in edits:
            edits["count"] = self._count_for(edits["count"])
        edit_application(
            change, self.subject.application_id, {"requests": [{"name": self.subject.name, **edits}]}
        )

    def _count_for(self, unfinished: int) -> int:
        if unfinished:
            return indexes.lowest_free(self._done, unfinished)[-1][1]
        application = self.subject.application
        if not (application.started_at or application.requests.active().exclude(id=self.subject.id)):
            raise InputError("that would leave it pending with nothing to run; kill the application", "count")
        return min(indexes.lowest_free(self._done, 1)[0][0], int(self.subject.count))

    def destination(self) -> str:
        return address("request", self.subject.id)
