"""Tables as one Excel workbook, in which users' text stays text."""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from io import BytesIO
from itertools import chain, count, islice
from shutil import copyfileobj
from typing import Any

import openpyxl
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

MOST_ROWS = (1 << 20) - 1
"""Below the header of one worksheet. A longer table goes on in the next."""
_NO_DATE = datetime(1980, 1, 1)  # so that the same tables give the same bytes
_LEAST_WIDTH = 12
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def workbook_bytes(tables: Mapping[str, Iterable[Sequence[object]]]) -> bytes:
    """Each table starts with its header. None and NaN become empty cells."""
    workbook = openpyxl.Workbook(write_only=True)
    workbook.properties.creator = "Pomona"
    workbook.properties.created = workbook.properties.modified = _NO_DATE
    for name, table in tables.items():
        rows = iter(table)
        header = next(rows)
        for number in count(1):
            _fill(workbook.create_sheet(name if number == 1 else f"{name} {number}"), header, islice(rows, MOST_ROWS))
            if (following := next(rows, None)) is None:
                break
            rows = chain([following], rows)
    dated = BytesIO()
    ExcelWriter(workbook, zipfile.ZipFile(dated, "w", zipfile.ZIP_DEFLATED, compresslevel=1)).save()
    return _undated(dated)


def _fill(sheet: Any, header: Sequence[object], rows: Iterator[Sequence[object]]) -> None:
    sheet.freeze_panes = "B2"
    headings = [_cell(sheet, heading) for heading in header]
    for number, heading in enumerate(headings, 1):
        heading.font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(number)].width = max(len(heading.value) + 2, _LEAST_WIDTH)
    sheet.append(headings)
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])


def _cell(sheet: Any, value: object) -> Any:
    if not isinstance(value, str):
        return None if isinstance(value, float) and not math.isfinite(value) else value
    if not value:
        return None
    cell = WriteOnlyCell(sheet, _NOT_XML.sub(" ", value.encode(errors="backslashreplace").decode()))
    cell.data_type = "s"  # or it would be a formula if it starts with =
    return cell


def _undated(archive: BytesIO) -> bytes:
    result = BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(result, "w") as target:
        for dated in source.infolist():
            entry = zipfile.ZipInfo(dated.filename)
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.file_size = dated.file_size
            with source.open(dated) as content, target.open(entry, "w") as copy:
                copyfileobj(content, copy)
    return result.getvalue()
