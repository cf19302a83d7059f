"""The table in an .xlsx workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string

from cluster.formats.limits import MAX_UNZIPPED_BYTES, check_cells
from cluster.formats.syntax.number_formats import shown_number, shown_text
from cluster.formats.syntax.tables import IsHeader, Line, Table, Unreadable, find_table
from scheduler.language.errors import InputError, at, shown

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})"')


def read_workbook(data: bytes, is_header: IsHeader) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InputError(f"unzips to more than the limit of {MAX_UNZIPPED_BYTES >> 20} MB")
        # They are about styles and extensions, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            return _Workbook(data).table(is_header)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook makes zipfile and openpyxl raise nearly anything
        raise InputError(f"a zip file, but not a readable .xlsx workbook: {str(error)[:200]}") from None


class _Workbook:
    def __init__(self, data: bytes) -> None:
        # Only the second view can tell an empty cell from a formula that was never calculated.
        self.values: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        self.formulas: Any = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
        self.cells = 0

    def table(self, is_header: IsHeader) -> Table:
        for sheet in sorted(self.values.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
            with at(f"sheet {shown(sheet.title)}"):
                table = find_table(self.lines(sheet), is_header, "row", decimal_point=True)
            if table:
                others = ", ".join(name for name in self.values.sheetnames if name != sheet.title)
                if others:
                    table.warnings.append(f"only the sheet {shown(sheet.title)} is read, not {others}")
                return table
        raise InputError("no sheet has a header row with name and one of rack, labels, cpu, memory and gpu")

    def lines(self, sheet: Any) -> Iterator[Line]:
        formulas = self.formulas[sheet.title]
        sheet.reset_dimensions()  # some programs record a wrong size
        formulas.reset_dimensions()
        merged_down = _merged_down(sheet)
        spans: dict[int, tuple[int, str]] = {}
        width = 0
        for number, (row, written) in enumerate(zip(sheet.rows, formulas.rows, strict=True), start=1):
            width = max(width, len(row), *spans)
            self.cells += 1 + width
            check_cells(self.cells, f"row {number}")
            cells = {
                column: _text(*pair) for column, pair in enumerate(zip(row, written, strict=True), start=1)
            }
            spans = {column: span for column, span in spans.items() if span[0] >= number}
            spans |= {column: (last, cells.get(column, "")) for column, last in merged_down.get(number, [])}
            cells |= {column: text for column, (_, text) in spans.items()}
            yield number, [cells.get(column, "") for column in range(1, width + 1)]


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each merged range: a rack is often merged over its nodes."""
    ranges: dict[int, list[tuple[int, int]]] = {}
    with sheet._get_source() as source:  # a read-only sheet has no public list of them
        for column, first, last in _MERGED.findall(source.read()):
            ranges.setdefault(int(first), []).append((column_index_from_string(column.decode()), int(last)))
    return ranges


def _text(cell: Any, written: Any) -> str:
    if cell.data_type == "e":
        raise InputError(f"holds the error {cell.value}", f"cell {cell.coordinate}")
    if cell.value is None and written.data_type == "f" and cell.data_type != "str":
        cause = "a formula with no saved result; open the workbook in a spreadsheet program and save it"
        raise InputError(cause, f"cell {written.coordinate}")
    if cell.value is None:
        return ""
    code = cell.number_format or "General"
    if cell.data_type == "d":
        return Unreadable(f"cell {cell.coordinate} holds a date; format it as text, and type it again")
    if cell.data_type != "n":
        return shown_text(str(cell.value), code)
    if code == "General":
        return f"{cell.value:.15g}" if isinstance(cell.value, float) else str(cell.value)
    return shown_number(cell.value, code) or Unreadable(
        f"cell {cell.coordinate} has the number format {shown(code)}, which is not read; type what it shows"
    )
