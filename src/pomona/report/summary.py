"""A run of any size, boiled down in one pass and in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pomona.grading.lot import Lot
from pomona.io.output import Record

Row = dict[str, Any]
GALLERY = 48
_FAILURES_LISTED = 200


class _Shortlist:
    """The rows with the lowest keys."""

    def __init__(self, key: Callable[[Row], float], length: int) -> None:
        self._key, self._length = key, length
        self.rows: list[Row] = []

    def offer(self, row: Row) -> None:
        self.rows = sorted([*self.rows, row], key=self._key)[: self._length]


@dataclass
class Summary:
    done: int = 0
    failed: int = 0
    failures: list[Row] = field(default_factory=list)
    counts: Counter[float] = field(default_factory=Counter)
    """How many photos have each count."""
    lengths: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    """By class, how many objects have each length, to three digits."""
    coverage: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By class, summed over the photos."""
    galleries: dict[str, list[Row]] = field(default_factory=dict)
    lot: Lot = field(default_factory=Lot)
    rejects: list[Row] = field(default_factory=list)
    """The worst ones, worst first."""

    @property
    def objects(self) -> int:
        return sum(lengths.total() for lengths in self.lengths.values())


def summarize(records: Iterable[Record]) -> Summary:
    summary = Summary()
    first: list[Row] = []
    shortlists = {
        "Least certain": _Shortlist(lambda row: row["confidence"] or math.inf, GALLERY // 4),
        "Most objects": _Shortlist(lambda row: -row["count"], GALLERY // 8),
        "Fewest objects": _Shortlist(lambda row: row["count"], GALLERY // 8),
        "Most covered": _Shortlist(lambda row: -row["coverage"], GALLERY // 8),
    }
    for record in records:
        row = record.row
        if row["status"] != "ok":
            summary.failed += 1
            summary.failures += [row] * (summary.failed <= _FAILURES_LISTED)
            continue
        summary.done += 1
        summary.counts[row["count"]] += 1
        for name, lengths in record.notes["lengths"].items():
            summary.lengths[name].update(float(f"{length:.3g}") for length in lengths)
        for column in (column for column in row if column.startswith("coverage_")):
            summary.coverage[column.removeprefix("coverage_")] += row[column]
        if "lot" in record.notes:
            summary.lot.add(record.notes["lot"])
            summary.rejects = sorted(summary.rejects + record.notes["rejects"], key=lambda one: -one["score"])[:GALLERY]
        first += [row] * (len(first) < GALLERY)
        for shortlist in shortlists.values():
            shortlist.offer(row)
    if summary.done <= GALLERY:
        summary.galleries = {"Photos": first}
    else:
        summary.galleries = {title: shortlist.rows for title, shortlist in shortlists.items()}
    return summary
