"""Tables as people save them: CSV with any usual separator and decimal mark, or an Excel workbook."""

import csv
import math
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time
from io import StringIO
from itertools import islice
from pathlib import Path, PurePosixPath

from pomona.core.labels import name_key
from pomona.errors import PomonaError, blaming
from pomona.io.labels.pairing import path_key
from pomona.io.tables import unescaped
from pomona.io.text import check_file_size, read_utf8

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLE_BYTES = 128 << 20
MAX_TABLE_ROWS = 1 << 20
PHOTO_COLUMN_ALIASES = dict.fromkeys(("photo", "file", "filename", "file_name", "image_name"), "image")

_SEPARATORS = ",;\t"
_MOST_TITLE_ROWS = 50
_NUMBER_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?[0-9])([0-9]*|[1-9][0-9]{{0,2}}([{grouping} '][0-9]{{3}})+)"
        rf"([{mark}][0-9]*)?([eE][+-]?[0-9]+)?"
    )
    for mark, grouping in (".,", ",.")
}

Cell = str | float
"""Only a workbook tells numbers from text."""


def column_key(heading: str) -> str:
    """`Weight (g)` and `weight_g` name the same column."""
    return re.sub(r"[\s_\-()\[\]]+", "_", name_key(heading)).strip("_")


def listed_as(names: Iterable[str], listed: Container[str]) -> dict[str, str]:
    """The closest `path_key` under which a table lists each file, if any. It may lack the suffix or the subfolder.

    Cameras give the same names again, so one entry never stands for two files.
    """
    files: dict[str, str] = {}
    for name in names:
        path = PurePosixPath(path_key(name) or "?")
        spellings = (str(path), str(path.parent / path.stem), path.name, path.stem)
        key = next((one for one in spellings if one in listed), None)
        if key is not None and files.setdefault(key, name) != name:
            raise PomonaError(f"{key} fits both {files[key]} and {name}; give each a row, with subfolder and suffix")
    return {name: key for key, name in files.items()}


@dataclass(frozen=True, slots=True)
class Row:
    """A row of a Table. Columns are named by their `column_key`, and one that the table lacks is empty."""

    table: "Table" = field(repr=False)
    line: int
    """Its number in a spreadsheet."""
    cells: Sequence[Cell]

    def cell(self, column: str) -> Cell:
        position = self.table.positions.get(column, len(self.cells))
        return self.cells[position] if position < len(self.cells) else ""

    def text(self, column: str) -> str:
        return _as_text(self.cell(column))

    def number(self, column: str) -> float | None:
        """None for an empty cell."""
        return self._only(column, self._possible_numbers(column))

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.text(column):
                raise self.error(f"{self._heading(column)} is empty")

    def numbers(self, columns: Sequence[str]) -> list[float]:
        """Of cells that must all be filled."""
        self.require(*columns)
        return [number for column in columns if (number := self.number(column)) is not None]

    def count(self, column: str) -> int | None:
        """None for an empty cell."""
        numbers = self._possible_numbers(column)
        whole = {number for number in numbers if number >= 0 and number.is_integer()}
        if numbers and not whole:
            raise self.error(f"{self._heading(column)} must be a whole number from 0, not {self.text(column)!r}")
        count = self._only(column, whole)
        return None if count is None else int(count)

    def _possible_numbers(self, column: str) -> set[float]:
        cell = self.cell(column)
        if isinstance(cell, float):
            return {cell}
        readings = _readings(cell)
        if cell and not readings:
            raise self.error(f"{self._heading(column)} must be a number, not {cell!r}")
        numbers = set(readings.values())
        if len(numbers) > 1 and (mark := self.table.decimal_mark(column, cell)):
            return {readings[mark]}
        return numbers

    def _only(self, column: str, numbers: set[float]) -> float | None:
        if len(numbers) > 1:
            doubt = f"{self._heading(column)} {self.text(column)} may be {min(numbers):g} or {max(numbers):g}"
            raise self.error(f"{doubt}; leave out the thousands mark, or write one more decimal")
        return next(iter(numbers), None)

    def _heading(self, column: str) -> str:
        return self.table.headings.get(column, column)

    def error(self, cause: str) -> PomonaError:
        return PomonaError(f"{self.table.path}: row {self.line}: {cause}")


@dataclass
class Table:
    path: Path
    separator: str
    """Empty for a workbook."""
    headings: dict[str, str] = field(default_factory=dict)
    """Each column's heading as it was written, by its key, from left to right."""
    positions: dict[str, int] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    """Without the empty ones."""
    _marks: dict[str, set[str]] = field(default_factory=dict)

    def decimal_mark(self, column: str, cell: str) -> str | None:
        """For a cell like 1.234: the mark of the column's other numbers, or else the table's. None if nothing tells."""
        marks = self._marks_in(column) or set().union(*map(self._marks_in, self.headings))
        if not marks and self.separator == "," and "." in cell:
            return "."
        return next(iter(marks)) if len(marks) == 1 else None

    def _marks_in(self, column: str) -> set[str]:
        if column not in self._marks:
            cells = {row.cell(column) for row in self.rows}
            readings = (_readings(cell) for cell in cells if isinstance(cell, str))
            self._marks[column] = {mark for reading in readings if len(reading) == 1 for mark in reading}
        return self._marks[column]


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Table:
    """The table below the first row that names all `required` columns, with its other columns too.

    `aliases` maps other keys to the column that they stand for when it is absent.
    """
    if (table := find_table(path, required, aliases)) is None:
        columns = "columns" if len(required) > 1 else "column"
        raise PomonaError(f"{path}: needs a row that names the {columns} {', '.join(required)}")
    return table


def find_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Table | None:
    """Like `read_table`, but None if no row names the columns."""
    is_workbook = path.suffix.lower() == ".xlsx"
    with blaming(path, f"cannot be read as {'a workbook' if is_workbook else 'CSV'}"):
        check_file_size(path.stat().st_size, MAX_TABLE_BYTES, "a table")
        for separator, lines in _worksheets(path) if is_workbook else _csv_readings(path):
            numbered = enumerate(lines, 1)
            for _, cells in islice(numbered, _MOST_TITLE_ROWS):
                headings = list(map(_as_text, cells))
                keys = _keys(headings, aliases or {})
                if set(required) <= set(keys):
                    return _filled(Table(path, separator), keys, headings, numbered)
    return None


def _keys(headings: list[str], aliases: Mapping[str, str]) -> list[str]:
    keys = list(map(column_key, headings))
    for position, key in enumerate(keys):
        if key in aliases and aliases[key] not in keys:
            keys[position] = aliases[key]
    return keys


def _filled(table: Table, keys: list[str], headings: list[str], lines: Iterable[tuple[int, list[Cell]]]) -> Table:
    for position, (key, heading) in enumerate(zip(keys, headings, strict=True)):
        if key in table.headings:
            raise PomonaError(f"two columns are called {heading}")
        if key:
            table.headings[key] = heading
            table.positions[key] = position
    for line, cells in lines:
        if line > MAX_TABLE_ROWS:
            raise PomonaError(f"past the limit of {MAX_TABLE_ROWS:,} rows for a table")
        row = Row(table, line, cells)
        # An unquoted separator shifts the cells after it.
        if table.separator and any(cells[len(keys) :]):
            raise row.error(f"has more cells than the header; put quotes around a cell with {table.separator!r} in it")
        if any(cell != "" for cell in cells):
            table.rows.append(row)
    return table


def _csv_readings(path: Path) -> Iterator[tuple[str, Iterator[list[Cell]]]]:
    text = read_utf8(path) + "\n"  # so that a quote that is never closed ends in one
    for separator in _SEPARATORS:
        yield separator, _csv_lines(text, separator)


def _csv_lines(text: str, separator: str) -> Iterator[list[Cell]]:
    for line, cells in enumerate(csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True), 1):
        if cells and cells[-1].endswith("\n") and text.count('"') % 2:
            raise PomonaError(f"row {line}: a quote is never closed")
        yield [unescaped(cell.strip()) for cell in cells]


def _worksheets(path: Path) -> Iterator[tuple[str, Iterator[list[Cell]]]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        check_file_size(sum(entry.file_size for entry in archive.infolist()), MAX_TABLE_BYTES, "a table")
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not used
        workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(workbook):
        for sheet in sorted(workbook.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
            sheet.reset_dimensions()  # some programs state a wrong size
            yield "", (list(map(_workbook_cell, values)) for values in sheet.iter_rows(values_only=True))


def _workbook_cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()


def _as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a finite number."""
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    readings = {}
    for mark, pattern in _NUMBER_WITH_MARK.items():
        if pattern.fullmatch(text):
            value = float(re.sub(rf"[^0-9eE+\-{mark}]", "", text).replace(mark, "."))
            if math.isfinite(value):
                readings[mark] = value
    return readings
