"""What `--truth` holds: labels in any format, a table, or a folder with some of masks/, boxes.csv and counts.csv."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from pomona.errors import PomonaError, blaming
from pomona.io.labels.label_set import LabelSet, read_labels
from pomona.io.labels.mask_meaning import MaskOptions
from pomona.io.labels.pairing import pair_with_photos
from pomona.io.user_tables import PHOTO_COLUMN_ALIASES, TABLE_SUFFIXES, Row, Table, read_table

CORNERS = ("x0", "y0", "x1", "y1")
BOX_ALIASES = (
    PHOTO_COLUMN_ALIASES
    | {"label": "class"}
    | dict(zip(("xmin", "ymin", "xmax", "ymax"), CORNERS, strict=True))
    | {f"{corner}_px": corner for corner in CORNERS}
)
_Value = TypeVar("_Value")


class TableBox(NamedTuple):
    xyxy: tuple[float, float, float, float]
    class_name: str
    """Empty if the table names no classes."""


@dataclass(frozen=True)
class Reference:
    """All by the photo's position."""

    labels: LabelSet = field(default_factory=lambda: LabelSet([], {}))
    boxes: dict[int, list[TableBox]] | None = None
    """A photo that is left out has no objects."""
    counts: dict[int, int] = field(default_factory=dict)


def read_reference(truth: Path, photos: list[Path], masks: MaskOptions) -> Reference:
    if truth.suffix.lower() in TABLE_SUFFIXES and truth.is_file():
        if set(CORNERS) & set(read_table(truth, ["image"], BOX_ALIASES).headings):
            return Reference(boxes=_read_boxes(truth, photos))
        return Reference(counts=_read_counts(truth, photos))
    boxes_path = table_in(truth, "boxes")
    counts_path = table_in(truth, "counts")
    if (truth / "masks").is_dir():
        labels = read_labels(truth / "masks", photos, masks=masks)
    elif boxes_path or counts_path:
        labels = LabelSet([], {})
    else:
        labels = read_labels(truth, photos, masks=masks, allow_points=True)
    boxes = _read_boxes(boxes_path, photos) if boxes_path else None
    return Reference(labels, boxes, _read_counts(counts_path, photos) if counts_path else {})


def table_in(folder: Path, stem: str) -> Path | None:
    with blaming(folder):
        paths = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((paths[stem + suffix] for suffix in TABLE_SUFFIXES if stem + suffix in paths), None)


def _read_counts(path: Path, photos: list[Path]) -> dict[int, int]:
    """A photo with an empty count was not counted."""
    table = read_table(path, ["image", "count"], BOX_ALIASES)
    counts: dict[str, int] = {}
    for row in table.rows:
        if (count := row.count("count")) is not None and counts.setdefault(_photo_name(row), count) != count:
            raise row.error(f"{row.text('image')} has another count further up")
    return _by_position(counts, photos, table, for_all=True)


def _read_boxes(path: Path, photos: list[Path]) -> dict[int, list[TableBox]]:
    table = read_table(path, ["image", *CORNERS], BOX_ALIASES)
    has_classes = any(row.text("class") for row in table.rows)
    boxes: defaultdict[str, list[TableBox]] = defaultdict(list)
    for row in table.rows:
        own = boxes[_photo_name(row)]
        if not any(map(row.text, CORNERS)):  # a photo with nothing in it
            continue
        if has_classes:
            row.require("class")
        own.append(TableBox(box_in(row), row.text("class")))
    return _by_position(boxes, photos, table, for_all=False)


def box_in(row: Row) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = row.numbers(CORNERS)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _photo_name(row: Row) -> str:
    row.require("image")
    return row.text("image")


def _by_position(values: dict[str, _Value], photos: list[Path], table: Table, for_all: bool) -> dict[int, _Value]:
    if not values:
        raise PomonaError(f"{table.path}: has no filled row below its header")
    names = list(values)
    paired = pair_with_photos(names, photos, table.path, for_all=for_all)
    return {photo: values[names[at]] for photo, at in paired.items()}
