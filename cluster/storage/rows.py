"""Writing many rows. Building model instances would cost several times as much as the database does."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, JSONField, Model
from django.db.models.expressions import DatabaseDefault

from cluster.storage.reading import PARAMETERS, chunks


def _field(model: type[Model], name: str) -> "Field[Any, Any]":
    field = model._meta.get_field(name)
    assert isinstance(field, Field)
    return field


def _quoted(model: type[Model], names: Iterable[str]) -> list[str]:
    return [connection.ops.quote_name(str(_field(model, name).column)) for name in names]


def insert(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """The values must be as the driver takes them: see `prepared`."""
    target = f"{model._meta.db_table} ({', '.join(_quoted(model, names))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", list(rows))


def prepared(model: type[Model], name: str, value: object) -> Any:
    return _field(model, name).get_db_prep_save(value, connections["default"])


def update(instances: Collection[Model], *names: str) -> None:
    """As `bulk_update`, whose one huge CASE expression is slow past a few hundred rows."""
    if not instances:
        return
    model, database = type(next(iter(instances))), connections["default"]
    fields = [_field(model, name) for name in names]
    (key,) = _quoted(model, [model._meta.pk.name])
    assignments = ", ".join(f"{column} = %s" for column in _quoted(model, names))
    rows = [
        [*(f.get_db_prep_save(getattr(row, f.attname), database) for f in fields), row.pk]
        for row in instances
    ]
    with database.cursor() as cursor:
        cursor.executemany(f"UPDATE {model._meta.db_table} SET {assignments} WHERE {key} = %s", rows)


def assign(row: Model, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)


def create(instances: Sequence[Model]) -> None:
    """As `bulk_create`, at a third of its cost. All of them have an id, or all get one."""
    if not instances:
        return
    model, has_ids = type(instances[0]), instances[0].pk is not None
    fields = [field for field in model._meta.concrete_fields if has_ids or not field.primary_key]
    names = [field.name for field in fields]
    values = zip(*(_column(field, instances) for field in fields), strict=True)
    if has_ids:
        insert(model, names, values)
    else:
        for row, key in zip(instances, _insert_numbered(model, names, values), strict=True):
            row.pk = key
    for row in instances:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def _column(field: "Field[Any, Any]", instances: Sequence[Model]) -> Iterator[Any]:
    """Most of a column is a few values over again, so each is converted once."""
    known: dict[object, Any] = {}
    database, is_json = connections["default"], isinstance(field, JSONField)
    for value in map(attrgetter(field.attname), instances):
        if (key := repr(value) if is_json else value) not in known:
            given = field.db_default if isinstance(value, DatabaseDefault) else value
            known[key] = field.get_db_prep_save(given, database)
        yield known[key]


def _insert_numbered(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[int]:
    """The ids that the database gave them, which rise in the order of the rows."""
    target, one = (
        f"{model._meta.db_table} ({', '.join(_quoted(model, names))})",
        f"({', '.join(['%s'] * len(names))})",
    )
    ids: list[int] = []
    with connection.cursor() as cursor:
        for chunk in chunks(rows, PARAMETERS // len(names)):
            statement = f"INSERT INTO {target} VALUES {', '.join([one] * len(chunk))} RETURNING id"
            cursor.execute(statement, [*chain.from_iterable(chunk)])
            ids += sorted(key for (key,) in cursor.fetchall())
    return ids


def add_to(
    model: type[Model],
    keys: Sequence[str],
    rows: Iterable[Sequence[Any]],
    sums: Sequence[str],
    peaks: Sequence[str] = (),
) -> None:
    """Each row is values for the unique `keys`, what to add to that row's `sums`, and what its `peaks` are at least."""
    table, columns = model._meta.db_table, _quoted(model, [*keys, *sums, *peaks])
    greater = "GREATEST" if connection.vendor == "postgresql" else "MAX"
    merged = [f"{name} = {table}.{name} + excluded.{name}" for name in _quoted(model, sums)]
    merged += [f"{name} = {greater}({table}.{name}, excluded.{name})" for name in _quoted(model, peaks)]
    values = f"({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
    otherwise = f"ON CONFLICT ({', '.join(columns[: len(keys)])}) DO UPDATE SET {', '.join(merged)}"
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} {values} {otherwise}", list(rows))
