"""A run of any size, boiled down in one pass and in bounded memory."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pomona.grading.lot import Lot
from pomona.io.output import Record
from pomona.report.histogram import rounded
from pomona.surfaces.quadrics import SHAPES

Row = dict[str, Any]
GALLERY = 48
_FAILURES_LISTED = 200


class _Galleries:
    """All rows of a small run; of a large one, those with the lowest of each key."""

    def __init__(self, title: str, keys: dict[str, tuple[Callable[[Row], float], int]]) -> None:
        self._title, self._keys, self._count = title, keys, 0
        self._first: list[Row] = []
        self._lowest: dict[str, list[Row]] = {heading: [] for heading in keys}

    def offer(self, row: Row) -> None:
        self._count += 1
        self._first += [row] * (self._count <= GALLERY)
        for heading, (key, length) in self._keys.items():
            bisect.insort(self._lowest[heading], row, key=key)
            del self._lowest[heading][length:]

    def chosen(self) -> dict[str, list[Row]]:
        return {self._title: self._first} if self._count <= GALLERY else self._lowest


@dataclass
class _Outcome:
    done: int = 0
    failed: int = 0
    failures: list[Row] = field(default_factory=list)
    galleries: dict[str, list[Row]] = field(default_factory=dict)

    def finished(self, records: Iterable[Record]) -> Iterator[Record]:
        """Count all, and pass on those that did not fail."""
        for record in records:
            if record.row["status"] == "ok":
                self.done += 1
                yield record
            else:
                self.failed += 1
                self.failures += [record.row] * (self.failed <= _FAILURES_LISTED)


@dataclass
class Summary(_Outcome):
    counts: Counter[float] = field(default_factory=Counter)
    """How many photos have each count."""
    lengths: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    """By class, how many objects have each length, to three digits."""
    diameters: Counter[float] = field(default_factory=Counter)
    coverage: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By class, summed over the photos."""
    lot: Lot = field(default_factory=Lot)
    rejects: list[Row] = field(default_factory=list)
    """The worst ones, worst first."""

    @property
    def objects(self) -> int:
        return sum(lengths.total() for lengths in self.lengths.values())


@dataclass
class SurfaceSummary(_Outcome):
    shapes: Counter[str] = field(default_factory=Counter)


@dataclass
class StreamSummary(_Outcome):
    objects: int = 0
    frames: int = 0
    cut_short: bool = False
    lot: Lot = field(default_factory=Lot)
    streams: list[Row] = field(default_factory=list)


def summarize(records: Iterable[Record]) -> Summary:
    summary = Summary()
    galleries = _Galleries(
        "Photos",
        {
            "Least certain": (lambda row: row["confidence"] or math.inf, GALLERY // 4),
            "Most objects": (lambda row: -row["count"], GALLERY // 8),
            "Fewest objects": (lambda row: row["count"], GALLERY // 8),
            "Most covered": (lambda row: -row["coverage"], GALLERY // 8),
        },
    )
    for record in summary.finished(records):
        row = record.row
        summary.counts[row["count"]] += 1
        for name, lengths in record.notes["lengths"].items():
            summary.lengths[name].update(rounded(lengths))
        summary.diameters.update(rounded(record.notes.get("diameters", ())))
        for column in (column for column in row if column.startswith("coverage_")):
            summary.coverage[column.removeprefix("coverage_")] += row[column]
        if "lot" in record.notes:
            summary.lot.add(record.notes["lot"])
            summary.rejects = sorted(summary.rejects + record.notes["rejects"], key=lambda one: -one["score"])[:GALLERY]
        galleries.offer(row)
    summary.galleries = galleries.chosen()
    return summary


def summarize_surfaces(records: Iterable[Record]) -> SurfaceSummary:
    summary = SurfaceSummary()
    galleries = _Galleries(
        "Frames",
        {
            "Least covered": (lambda row: row["coverage"], GALLERY // 6),
            "Most surfaces": (lambda row: -row["count"], GALLERY // 6),
            "Most noise": (lambda row: -row["noise_mm"] if row["count"] else 0, GALLERY // 6),
        },
    )
    for record in summary.finished(records):
        summary.shapes.update({shape: record.row[f"count_{shape}"] for shape in SHAPES})
        galleries.offer(record.row | record.notes)
    summary.galleries = galleries.chosen()
    return summary


def summarize_streams(records: Iterable[Record]) -> StreamSummary:
    summary = StreamSummary()
    for record in summary.finished(records):
        summary.objects, summary.frames = summary.objects + record.row["count"], summary.frames + record.row["frames"]
        summary.cut_short |= not record.row["whole"]
        summary.lot.add(record.notes["lot"])
        summary.streams += [record.row | record.notes] * (summary.done <= GALLERY)
    return summary
