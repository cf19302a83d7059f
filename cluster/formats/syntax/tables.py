"""Tables as people save them: any usual separator, a title above the header, numbers in local spelling."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from cluster.formats.limits import HEAD_CHARACTERS, MAX_COLUMNS, MAX_TITLE_ROWS, check_cells
from scheduler.language.errors import InputError, shown

Line = tuple[int, list[str]]
IsHeader = Callable[[list[str]], bool]

_SEPARATORS = ",;\t|"
_END = "\0"
_UNDIVIDED = re.compile(rf"[\w.-]++[{_SEPARATORS}]")
_NUMBER = re.compile(r"([0-9](?:[0-9.,'\u2019\s]{0,40}[0-9])?|,[0-9]{1,40})(\s*[A-Za-z]*)")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,'\u2019\s])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_SERIAL = "#"
_LIKE_A_FORMULA = re.compile(r"'* *[=+@\t\r\n-]")


def guarded(text: str) -> str:
    """Spreadsheets run text that starts like a formula, unless a quote comes first. Reading undoes this."""
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


class Unreadable(str):
    """Stands for a cell that is no loss unless its column is wanted. The text says what is wrong."""


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]

    def text(self, column: str) -> str:
        if isinstance(cell := self.cells[column], Unreadable):
            raise InputError(str(cell), column)
        return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell) else cell


@dataclass(frozen=True)
class Table:
    columns: list[str]
    headings: dict[str, str]
    """Each column's heading as it was written."""
    rows: list[Row]
    warnings: list[str]
    decimal_point: bool
    """Whether 1.024 is surely a fraction. Files with other separators than commas may mean 1024."""

    def number(self, cell: str, *, whole: bool = False) -> str:
        """`1,5 GB` as `1.5 GB`, `1 024` as `1024`. Anything else is left for the schema to judge.

        `whole` is for amounts such as MiB, of which nobody writes thousandths.
        """
        if not (match := _NUMBER.fullmatch(cell)):
            return cell
        digits, unit = match.groups()
        if ambiguous := _AMBIGUOUS.fullmatch(digits):
            is_usual_decimal_mark = (ambiguous[1] == ".") == self.decimal_point
            if self.decimal_point and is_usual_decimal_mark and not whole:
                return cell
            if is_usual_decimal_mark or not whole:
                readings = f"{digits.replace(ambiguous[1], '')}, or {digits}0 for the fraction"
                cause = f"may have a thousands separator or a decimal mark: write {readings}"
                raise InputError(f"{shown(cell)} {cause}")
        if grouped := _GROUPED.fullmatch(digits):
            return f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}{unit}"
        return digits.replace(",", ".") + unit if digits.count(",") == 1 and "." not in digits else cell


def _column_name(cell: str) -> str:
    """`Memory (GB)` as `memory_gb`."""
    return (
        cell
        if cell == _SERIAL
        else re.sub(r"[\s_()\[\]:*#]+", "_", normalize("NFKC", cell).lower()).strip("_")
    )


def _split(text: str, separator: str) -> Iterator[Line]:
    # Unlike `strict`, an end mark finds a quote left open and still allows a space after a closing one.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # a cell past the module's limit, which an open quote also causes
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield line, cells
            line = reader.line_num + 1
    raise InputError("not valid CSV: a quote is left open, or a cell is too long", f"line {line}")


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    tidied = ((number, _tidied(cells)) for number, cells in lines)
    return ((number, cells) for number, cells in tidied if any(cells))


def _tidied(cells: list[str]) -> list[str]:
    is_exact = _is_exported(cells)
    return [
        cell if isinstance(cell, Unreadable) else cell.strip() if is_exact else normalize("NFC", cell.strip())
        for cell in cells
    ]


def _is_exported(cells: list[str]) -> bool:
    """Nobody types JSON into a table. A program's row is exact, even if its node is called `Total`."""
    return any(cell.startswith(('{"', "{}")) for cell in cells)


def find_csv_table(text: str, is_header: IsHeader) -> Table | None:
    """The separator is the one that gives a header."""
    for separator in _SEPARATORS:
        try:
            top = islice(_filled(_split(text[:HEAD_CHARACTERS], separator)), MAX_TITLE_ROWS + 1)
            found = any(is_header([_column_name(cell) for cell in cells]) for _, cells in top)
        except InputError:
            continue
        if found:
            # No more than the filled cells, and counted at once, so that a huge table is refused before it is read.
            check_cells(text.count(separator) - 2 * text.count(separator * 2), "the table")
            return find_table(_split(text, separator), is_header, "line", decimal_point=separator == ",")
    return None


def find_table(lines: Iterable[Line], is_header: IsHeader, unit: str, *, decimal_point: bool) -> Table | None:
    """The table under the first row that `is_header`. `unit` is what its places are called."""
    filled = ((f"{unit} {number}", cells) for number, cells in _filled(lines))
    warnings = []
    for place, cells in islice(filled, MAX_TITLE_ROWS + 1):
        columns = [_column_name(cell) for cell in cells]
        if is_header(columns):
            break
        warnings.append(f"{place}: passed over, as it is above the header: {shown(' '.join(cells).strip())}")
    else:
        return None
    _check_header(columns, place)
    if not columns[0] and _SERIAL not in columns:  # row numbers often have no heading
        columns[0] = _SERIAL
    header, rows = cells, list[Row]()
    for place, cells in filled:
        check_cells(len(rows) * len(columns), place)
        if cells == header or _is_remark(cells, numbered=columns[0] == _SERIAL):
            warnings.append(
                f"{place}: passed over as a heading, total or note: {shown(' '.join(cells).strip())}"
            )
            continue
        if any(columns[len(cells) :]):
            warnings.append(f"{place}: has {len(cells)} of {len(columns)} cells; the last are taken as empty")
        rows.append(_row(place, columns, cells))
    headings = {column: heading for column, heading in zip(columns, header, strict=True) if column}
    if not any(row.cells.get(_SERIAL) for row in rows):
        headings.pop(_SERIAL, None)
    return Table(list(headings), headings, rows, warnings, decimal_point)


def _check_header(columns: list[str], place: str) -> None:
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS} columns", place)
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise InputError(f"the column {shown(column)} is given twice", place)


def _is_remark(cells: list[str], *, numbered: bool) -> bool:
    if _is_exported(cells):
        return False
    first, *others = filter(None, cells)
    is_sentence = " " in first and not others and not _UNDIVIDED.match(first)
    is_ruling = not any(character.isalnum() for cell in cells for character in cell)
    is_comment = first.startswith("#") and not (numbered and first[1:].isdigit())
    return is_sentence or is_ruling or is_comment or bool(_TOTAL.fullmatch(first))


def _row(place: str, columns: list[str], cells: list[str]) -> Row:
    if not any(cells[1:]) and _UNDIVIDED.match(cells[0]):
        raise InputError(f"{shown(cells[0])} is one cell; use the header's separator on every line", place)
    for index, cell in enumerate(cells):
        if cell and index < len(columns) and not columns[index] and any(columns[index:]):
            raise InputError(
                f"{shown(cell)} is under no heading; give its column one", place, column=index + 1
            )
        if cell and (index >= len(columns) or not columns[index]):
            cause = f"{shown(cell)} is under no heading; a value that holds the separator needs quotes"
            raise InputError(cause, place, column=index + 1)
    padded = cells + [""] * (len(columns) - len(cells))
    return Row(place, dict(zip(columns, padded, strict=False)))
