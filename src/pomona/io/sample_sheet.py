"""A lab's sheet: which sample each photo shows, what the samples weigh, and whatever else it notes of them."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pomona.core.labels import name_key
from pomona.errors import PomonaError, PomonaWarning, warn_passed_over
from pomona.io.labels.pairing import PhotoIndex
from pomona.io.user_tables import PHOTO_COLUMN_ALIASES, Row, Table, read_table

_GRAMS_IN = {"g": 1, "kg": 1000, "mg": 0.001, "oz": 28.349523125, "lb": 453.59237}
_ALIASES = (
    PHOTO_COLUMN_ALIASES
    | dict.fromkeys(("sample_id", "sample_name"), "sample")
    | {f"{word}_{unit}": f"weight_{unit}" for word in ("mass", "sample_weight") for unit in _GRAMS_IN}
    | {"weight_grams": "weight_g"}
)
_NOT_WEIGHED = ("-", "na", "n/a", "nan")


@dataclass(frozen=True)
class ListedSample:
    name: str
    weight_g: float | None
    notes: dict[str, str]
    """The other columns, by heading. Values that differ between its rows are joined."""
    missing_photos: int
    """Those that the sheet lists and the run lacks."""


@dataclass(frozen=True)
class SampleSheet:
    """`SampleSheet()` lists nothing."""

    headings: tuple[str, ...] = ()
    """Of the columns that are only carried along."""
    samples: dict[str, ListedSample] = field(default_factory=dict)
    """By `name_key`, in the sheet's order."""
    sample_of: dict[int, str] = field(default_factory=dict)
    """By the photo's position."""


def read_sample_sheet(path: Path, photos: Sequence[Path]) -> SampleSheet:
    """A row without an image tells of a sample that a QR code or a subfolder names."""
    table = read_table(path, ["sample"], _ALIASES)
    if not table.rows:
        raise PomonaError(f"{path}: has no filled row below its header")
    weight = f"weight_{_unit(table)}"
    if "weight" in table.headings and weight not in table.headings:
        raise PomonaError(f"{path}: the column {table.headings['weight']} has no unit; for grams call it weight_g")
    others = {key: heading for key, heading in table.headings.items() if key not in ("image", "sample", weight)}
    index = PhotoIndex(photos)
    rows_of: defaultdict[str, list[Row]] = defaultdict(list)
    missing: defaultdict[str, list[str]] = defaultdict(list)
    first_rows: dict[int, Row] = {}
    for row in table.rows:
        if not _sample(row):
            raise row.error("sample is empty; name the sample on each of its rows")
        key = name_key(_sample(row))
        if (position := _photo_in(row, index, photos)) is not None:
            if (first := first_rows.setdefault(position, row)) is not row:
                _check_repeated(row, first)
                continue
        elif row.text("image"):
            missing[key].append(row.text("image"))
        rows_of[key].append(row)
    absent = [name for names in missing.values() for name in names]
    if absent and not first_rows:
        raise PomonaError(f"{path}: matches no photo (it names {absent[0]}, the photos are like {photos[0].name})")
    warn_passed_over(absent, f"rows of {path.name} without a photo")
    samples = {
        key: ListedSample(_sample(rows[0]), _weight(rows), _notes(rows, others), len(missing[key]))
        for key, rows in rows_of.items()
    }
    sample_of = {position: _sample(row) for position, row in first_rows.items()}
    return SampleSheet(tuple(others.values()), samples, sample_of)


def _sample(row: Row) -> str:
    return " ".join(row.text("sample").split())


def _unit(table: Table) -> str:
    """Of the weights. Beside a column in grams, any other is only carried along."""
    return next((unit for unit in _GRAMS_IN if f"weight_{unit}" in table.headings), "g")


def _grams(row: Row) -> float | None:
    """The cell may repeat the unit, or say that nothing was weighed."""
    unit = _unit(row.table)
    column = f"weight_{unit}"
    text = row.text(column)
    if text.casefold() in _NOT_WEIGHED:
        return None
    if text.endswith(unit):
        number = text.removesuffix(unit).strip()
        if any(character.isalpha() for character in number):
            raise row.error(f"{column} must be a number of {'grams' if unit == 'g' else unit}, not {text!r}")
        cells = list(row.cells)
        cells[row.table.positions[column]] = number
        row = replace(row, cells=cells)
    if (weight := row.number(column)) is None:
        return None
    if weight <= 0:
        raise row.error(f"{column} must be above 0, not {text}")
    return weight * _GRAMS_IN[unit]


def _photo_in(row: Row, index: PhotoIndex, photos: Sequence[Path]) -> int | None:
    if not (name := row.text("image")) or not (fits := sorted(index.fits(name), reverse=True)):
        return None
    if len(fits) > 1 and fits[0].likeness == fits[1].likeness:
        both = " and ".join(str(photos[fit.position]) for fit in reversed(fits[:2]))
        raise row.error(f"{name} fits both {both}; write it with its subfolder and suffix")
    # Cameras give the same names again, so a namesake in another subfolder is another photo.
    has_folder = any(mark in name for mark in "/\\")
    is_elsewhere = has_folder and not fits[0].likeness.shared_folders and not index.is_flat
    return None if is_elsewhere else fits[0].position


def _check_repeated(row: Row, first: Row) -> None:
    if name_key(_sample(row)) != name_key(_sample(first)):
        raise row.error(f"{row.text('image')} has another sample in row {first.line}")
    if _grams(row) != _grams(first):
        raise row.error(f"{row.text('image')} has another weight_{_unit(row.table)} in row {first.line}")


def _weight(rows: list[Row]) -> float | None:
    """One weight, given once or repeated, is the sample's. A different one for each photo adds up."""
    weights = [weight for row in rows if (weight := _grams(row)) is not None]
    if len(set(weights)) <= 1:
        if len(weights) > 1:
            message = "a weight that is repeated on a sample's rows is taken as the whole sample's, and not added up"
            warnings.warn(message, PomonaWarning, stacklevel=1)
        return next(iter(weights), None)
    if len(weights) < len(rows) or not all(row.text("image") for row in rows):
        name = rows[0].text("sample")
        raise rows[-1].error(f"the sample {name} has several weights; give one for the sample, or one for each photo")
    return sum(weights)


def _notes(rows: list[Row], headings: dict[str, str]) -> dict[str, str]:
    return {
        heading: "; ".join(dict.fromkeys(filter(None, (row.text(key) for row in rows))))
        for key, heading in headings.items()
    }
