"""Applying cluster documents through the operations."""

from collections.abc import Iterable

from cluster.documents.expectations import refuse_stale
from cluster.documents.histories import fit_history, refuse_history
from cluster.documents.silences import take_closed_reading
from cluster.formats import Reading
from cluster.operations.change import Change
from cluster.operations.inventory.labels import apply_labels
from cluster.operations.inventory.node_labels import apply_label_rules
from cluster.operations.inventory.nodes import apply_nodes
from cluster.operations.inventory.queues import apply_queues
from cluster.operations.inventory.reservations import apply_reservations
from cluster.operations.settings import apply_settings, replace_queue_mappings
from cluster.operations.work.submitting.submission import apply_applications
from cluster.schema.document import Document, Scenario
from scheduler.language.errors import InputError, at


def apply_document(change: Change, document: Document) -> None:
    _check_expectations(change, document)
    _apply_inventory(change, document)
    _apply_queues(change, document)
    _apply_work(change, document)


def apply_readings(change: Change, readings: Iterable[Reading], *, simulating: bool = False) -> None:
    """Every file's nodes, then every file's queues, then the work: one file may name what a later one declares."""
    listed = list(readings)
    for reading in listed:
        if not simulating:
            with at(reading.source):
                refuse_steps(reading.document)
                refuse_history(reading)
    listed = take_closed_reading(fit_history(listed))
    for stage in (_check_expectations, _apply_inventory, _apply_queues, _apply_work):
        for reading in listed:
            with at(reading.source):
                stage(change, reading.document)


def refuse_steps(scenario: Scenario) -> None:
    if scenario.steps or scenario.until is not None:
        raise InputError("'steps' and 'until' are for `treadle simulate` only")


def _check_expectations(change: Change, document: Document) -> None:
    if document.expect.model_fields_set:
        refuse_stale(change, document.expect)


def _apply_inventory(change: Change, document: Document) -> None:
    if document.settings.model_fields_set:
        apply_settings(change, document.settings)
    if document.labels:
        apply_labels(change, document.labels)
    if document.label_rules:
        apply_label_rules(change, document.label_rules)
    if document.nodes:
        apply_nodes(change, document.nodes)


def _apply_queues(change: Change, document: Document) -> None:
    if document.queues:
        apply_queues(change, document.queues)
    if "queue_mappings" in document.model_fields_set:
        replace_queue_mappings(change, document.queue_mappings)


def _apply_work(change: Change, document: Document) -> None:
    if document.reservations:
        apply_reservations(change, document.reservations, document.overlapping_reservations)
    if document.applications:
        apply_applications(change, document.applications)
