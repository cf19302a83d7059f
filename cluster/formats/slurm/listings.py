"""The tables that sinfo and sacct print: a header among the first lines, and cells with no quotes."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from cluster.formats.draft import Draft
from cluster.formats.limits import HEAD_CHARACTERS, MAX_COLUMNS, MAX_TITLE_ROWS
from scheduler.language.errors import InputError, shown

_SEPARATORS = ("|", ",", ";", "\t", None)
_DATE = re.compile(r"\w{3} \w{3} +[0-9]+ [0-9:]{8} [0-9]{4}")
"""`sinfo --long` starts with one."""


@dataclass(frozen=True)
class Listing:
    text: str
    header: str
    header_line: int
    separator: str | None
    """None stands for spaces."""
    columns: list[str]
    """In lower case."""

    def rows(self, draft: Draft) -> Iterator[tuple[int, list[str]]]:
        for number, line in _filled(self.text):
            if number < self.header_line:
                if not _DATE.fullmatch(line.strip()):
                    draft.warn(f"passed over, as it is above the header: {shown(line)}", f"line {number}")
                continue
            try:
                cells = _cells(line, self.separator, is_quoted=self.separator != "|" or '"' in self.header)
            except csv.Error:
                raise InputError("a cell is too long", f"line {number}") from None
            is_header = _columns(cells[:1]) == self.columns[:1] and _columns(cells) == self.columns
            if line.lstrip().startswith("#"):
                draft.warn(f"passed over as a note: {shown(line)}", f"line {number}")
            elif not is_header and line.strip('-=|,;\t "'):
                yield number, cells

    def joined(self, cells: list[str], column: str) -> list[str]:
        """The row, if the cells that it has too many all belong to this column's text."""
        first = self.columns.index(column)
        last = first + len(cells) - len(self.columns) + 1
        return [*cells[:first], (self.separator or " ").join(cells[first:last]), *cells[last:]]


def find_listing(text: str, is_header: Callable[[list[str]], bool]) -> Listing | None:
    for number, line in islice(_filled(text[:HEAD_CHARACTERS]), MAX_TITLE_ROWS + 1):
        for separator in () if line.lstrip().startswith("#") else _SEPARATORS:
            columns = _columns(_cells(line, separator, is_quoted=True))
            if len(columns) <= MAX_COLUMNS and is_header(columns):
                return Listing(text, line, number, separator, columns)
    return None


def _columns(headings: list[str]) -> list[str]:
    return [heading.lower().replace(" ", "") for heading in headings]


def _filled(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip())


def _cells(line: str, separator: str | None, *, is_quoted: bool) -> list[str]:
    """Slurm writes no quotes, but a spreadsheet that saves its table again does."""
    if separator and is_quoted and '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(separator)]
