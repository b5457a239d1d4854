"""The rows of samples.csv, turned into tables that show a few samples side by side."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pomona.grading.samples import SampleTable, column_of
from pomona.grading.tally import size_columns

MOST_SAMPLES = 100
_SIDE_BY_SIDE = 5  # so many fit across a printed page
Row = dict[str, Any]


class Shown(NamedTuple):
    """One sample's cell."""

    text: str = ""
    detail: str = ""
    bar: tuple[float, float, float] | None = None
    """Where a range starts, where its mark lies and where it ends, on a scale from 0 to 1 that all samples share."""
    color: str = ""


class Line(NamedTuple):
    label: str
    cells: list[Shown]
    """Empty for a heading."""


class Comparison(NamedTuple):
    samples: list[str]
    lines: list[Line]


def comparisons(rows: Sequence[Row], table: SampleTable, carried: Iterable[str]) -> list[Comparison]:
    rows = rows[:MOST_SAMPLES]
    sections = {
        "": [_texts(name, name, rows) for name in carried] + list(_amounts(rows)),
        table.standard.name if table.standard else "Grade": list(_grades(rows, table)),
        "Shares by count, with 95% intervals": list(_shares(rows, table)),
        "Mean ± standard deviation; bars span the middle 80%": list(_measures(rows, table)),
        "Size classes, by count": list(_size_classes(rows, table)),
    }
    lines = []
    for heading, section in sections.items():
        if filled := [line for line in section if any(cell != Shown() for cell in line.cells)]:
            lines += [Line(heading, [])] * bool(heading) + filled
    return [
        Comparison(
            [row["sample"] for row in rows[start : start + _SIDE_BY_SIDE]],
            [Line(label, cells[start : start + _SIDE_BY_SIDE]) for label, cells in lines],
        )
        for start in range(0, len(rows), _SIDE_BY_SIDE)
    ]


def _texts(label: str, column: str, rows: Sequence[Row], form: str = "{}") -> Line:
    return Line(label, [Shown() if row[column] is None else Shown(form.format(row[column])) for row in rows])


def _amounts(rows: Sequence[Row]) -> Iterator[Line]:
    yield _texts("Objects", "count", rows, "{:,}")
    yield _texts("Photos", "photos", rows, "{:,}")
    if any(row["failed_photos"] for row in rows):
        yield _texts("Photos failed or missing", "failed_photos", rows, "{:,}")
    yield _texts("Weight", "weight_g", rows, "{:g} g")
    yield _texts("Weight of 1,000", "thousand_kernel_weight_g", rows, "{:,.1f} g")


def _grades(rows: Sequence[Row], table: SampleTable) -> Iterator[Line]:
    if table.standard:
        yield Line("Grade", [Shown(row["grade"] or "no grade", row["decided_by"]) for row in rows])
        for name in table.standard.factors:
            yield _texts(name.capitalize(), column_of(name), rows, "{:g}")
        yield Line("Notes", [Shown(detail=row["grade_notes"]) for row in rows])


def _shares(rows: Sequence[Row], table: SampleTable) -> Iterator[Line]:
    names = {"rejected": "Rejected"} if table.with_verdicts else {}
    names |= {f"kind_{kind}": kind for kind in table.counted_kinds}
    for name, label in names.items():
        ranges = [[row[f"{name}_share{part}"] for part in ("_low", "", "_high")] for row in rows]
        cells = [
            Shown() if share is None else Shown(f"{share:.1%}", f"{low:.1%} to {high:.1%}", (low, share, high))
            for low, share, high in ranges
        ]
        yield Line(label, cells)


def _measures(rows: Sequence[Row], table: SampleTable) -> Iterator[Line]:
    length, width, area = size_columns(table.unit)
    for label, column in (("Length", length), ("Width", width)):
        ranges = [[row[f"p{percent}_{column}"] for percent in (10, 50, 90)] for row in rows]
        sizes = [size for sizes in ranges for size in sizes if size is not None]
        least = 0.95 * min(sizes, default=0)
        span = 1.05 * max(sizes, default=1) - least
        cells = _means(rows, column)
        for at, (low, median, high) in enumerate(ranges):
            if median is not None:
                cells[at] = cells[at]._replace(
                    bar=((low - least) / span, (median - least) / span, (high - least) / span)
                )
        yield Line(f"{label}, {table.unit}", cells)
    yield Line(f"Area, {'mm²' if table.unit == 'mm' else 'px'}", _means(rows, area))
    yield Line("Length over width", _means(rows, "length_over_width"))
    yield Line("Color, L* a* b*", [_color(row) for row in rows])
    if table.with_verdicts:
        yield _texts("Skin blemished or off-color", "mean_blemished_share", rows, "{:.1%}")


def _means(rows: Sequence[Row], column: str) -> list[Shown]:
    cells = []
    for row in rows:
        mean = row[f"mean_{column}"]
        spread = row[f"sd_{column}"]
        form = ",.0f" if (mean or 0) >= 100 else ".2f"
        cells.append(Shown(" ± ".join(format(value, form) for value in (mean, spread) if value is not None)))
    return cells


def _color(row: Row) -> Shown:
    if row["mean_red"] is None:
        return Shown()
    channels = " ".join(f"{row[f'mean_{name}']:.0f}" for name in ("red", "green", "blue"))
    return Shown(", ".join(f"{row[f'mean_lab_{name}']:.0f}" for name in "lab"), color=f"rgb({channels})")


def _size_classes(rows: Sequence[Row], table: SampleTable) -> Iterator[Line]:
    for name, column in table.size_class_columns.items():
        shares = [row[column] for row in rows]
        yield Line(
            name, [Shown() if share is None else Shown(f"{share:.1%}", bar=(0, share, share)) for share in shares]
        )
