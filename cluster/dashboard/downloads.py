"""CSV files."""

import csv
import io
import json
import tempfile
from collections.abc import Iterable

from django.http import FileResponse

from cluster.formats.syntax.tables import guarded


def csv_download(name: str, rows: Iterable[Iterable[object]]) -> FileResponse:
    """Written out within the request's turn, so that a slow reader holds neither a turn nor memory."""
    text = io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="")  # noqa: SIM115  (the response closes it)
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    file = text.detach()
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    elif isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    return guarded(value) if isinstance(value, str) else value
