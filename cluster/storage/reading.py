"""Reading many rows, quickly and consistently."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import Aggregate, QuerySet, TextField

T = TypeVar("T")
PARAMETERS = 900
"""In one statement: some builds of SQLite take only 999."""

decoded = lru_cache(maxsize=4096)(json.loads)
"""For JSON columns read as text, where most rows repeat a few values. The results are shared: never change one."""


class Joined(Aggregate):
    """Ids joined by commas. One long value reads several times faster than a row for each."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')")


@contextmanager
def consistent_read() -> Iterator[None]:
    """Every query inside sees one moment, and no writer is kept waiting."""
    if connection.in_atomic_block or getattr(connection.connection, "in_transaction", False):
        yield
    elif connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")  # atomic() would take the write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def chunks(values: Iterable[T], size: int = PARAMETERS) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def having(rows: "QuerySet[Any, T]", field: str, values: Iterable[object]) -> Iterator[T]:
    """The rows whose `field` is among any number of `values`."""
    for chunk in chunks(dict.fromkeys(values)):
        yield from rows.filter(**{f"{field}__in": chunk})


def the_one(rows: "QuerySet[Any, T]") -> T | None:
    """Where a unique key leaves one at most. `first` would sort, which Django takes long to compile."""
    return next(iter(rows.order_by()), None)


def raw_rows(rows: "QuerySet[Any, Any]") -> list[tuple[Any, ...]]:
    """A `values_list` as the driver gives it. Django's conversions cost more than the query on long lists."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.query.sql_with_params())
        found: list[tuple[Any, ...]] = cursor.fetchall()
    return found
