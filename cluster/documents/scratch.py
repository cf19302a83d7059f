"""A throw-away database in memory, so that previews and simulations take no lock and leave no trace."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import DateTimeField, JSONField, Model, Q, QuerySet

from cluster.models import Application, Cluster, Container, Hold, Label, Node, Queue, Request
from cluster.operations import rows
from cluster.queries.reading import consistent_read
from cluster.queries.report import ENDED_SHOWN


class _Scratch(DatabaseWrapper):
    is_scratch = True


@contextmanager
def _in_memory() -> Iterator[sqlite3.Connection]:
    """Connections belong to a thread, so other requests go on using the real database."""
    configured = connections.configure_settings(
        {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    )
    real, scratch = connections[DEFAULT_DB_ALIAS], _Scratch(configured[DEFAULT_DB_ALIAS])
    scratch.ensure_connection()
    connections[DEFAULT_DB_ALIAS] = scratch
    try:
        yield scratch.connection
    finally:
        connections[DEFAULT_DB_ALIAS] = real
        scratch.connection.close()


@cache
def _schema() -> bytes:
    with _in_memory() as database:
        with connections[DEFAULT_DB_ALIAS].schema_editor() as editor:
            for app in ("contenttypes", "auth", "cluster"):
                for model in apps.get_app_config(app).get_models():
                    editor.create_model(model)
        return database.serialize()


@contextmanager
def empty_cluster() -> Iterator[None]:
    schema = _schema()
    with _in_memory() as database:
        database.deserialize(schema)
        Cluster.objects.create(pk=1)
        Queue.objects.create(path="root")
        yield


@contextmanager
def copy_of_cluster() -> Iterator[None]:
    """Everything that rounds, operations and the report read; no history."""
    with consistent_read():
        tables = [
            (each.model, list(each.order_by().values_list(*_columns(each.model)))) for each in _current()
        ]
    schema = _schema()
    with _in_memory() as database:
        database.deserialize(schema)
        database.execute(
            "PRAGMA foreign_keys = OFF"
        )  # an ended container may name a taker that was not copied
        with transaction.atomic():
            for model, values in tables:
                _fill(model, values)
        yield


def _columns(model: type[Model]) -> list[str]:
    return [field.name for field in model._meta.concrete_fields]


def _current() -> list[QuerySet[Any]]:
    ended = Container.objects.exclude(ended_at=None).order_by("-ended_at", "-id").values("id")[:ENDED_SHOWN]
    containers = Container.objects.filter(Q(ended_at=None) | Q(id__in=ended))
    shown = Q(id__in=containers.values("request__application"))
    applications = Application.objects.filter(Q(finished_at=None) | Q(idempotency_key__gt="") | shown)
    memberships = (
        User.groups.through,
        User.user_permissions.through,
        Group.permissions.through,
        Node.labels.through,
    )
    whole = (ContentType, Permission, Group, User, Cluster, Label, Node, Queue, Hold, *memberships)
    requests = Request.objects.filter(application__in=applications)
    return [*(model._default_manager.all() for model in whole), applications, requests, containers]


def _fill(model: type[Model], values: list[tuple[Any, ...]]) -> None:
    columns: list[Any] = list(zip(*values, strict=True))
    database = connections[DEFAULT_DB_ALIAS]
    for index, field in enumerate(model._meta.concrete_fields if values else ()):
        if isinstance(field, JSONField):
            columns[index] = [field.get_db_prep_save(value, database) for value in columns[index]]
        elif isinstance(field, DateTimeField):
            prepared = {value: field.get_db_prep_save(value, database) for value in set(columns[index])}
            columns[index] = map(prepared.__getitem__, columns[index])
    rows.insert(model, _columns(model), zip(*columns, strict=True))
