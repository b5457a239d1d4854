"""Hoover and others' comparison of two range segmentations."""

from collections import Counter
from typing import Any

import numpy as np

KINDS = ("correct", "over", "under", "missed", "noise")
TOLERANCES = (0.51, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95)


def overlaps(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Pixels for each true region (rows) and found region (columns). Column 0 counts those that nothing was found
    on. Pixels with the true id 0 are left out."""
    labeled = true > 0
    rows = np.unique(true[labeled], return_inverse=True)[1]
    numbers, columns = np.unique(np.append(0, found[labeled]), return_inverse=True)
    cells = (rows.max(initial=-1) + 1) * len(numbers)
    return np.bincount(rows * len(numbers) + columns[1:], minlength=cells).reshape(-1, len(numbers))


def hoover_counts(table: np.ndarray, tolerance: float) -> dict[str, int]:
    """Correct detections, over- and under-segmentations, true regions missed, and found regions that are noise.

    A region that qualifies for several takes the one with the highest mean overlap ratio, so one sliver beside a
    correct region makes it an over-segmentation. `detected` counts all that qualify as correct.
    """
    true_sizes = table.sum(1)
    table = table[:, 1:]
    found_sizes = table.sum(0)
    fills_true = table >= tolerance * true_sizes[:, None]
    fills_found = table >= tolerance * found_sizes
    offers: list[tuple[str, Any, Any]] = [
        ("correct", [row], [column]) for row, column in np.argwhere(fills_true & fills_found)
    ]
    offers += [("over", [row], np.flatnonzero(fills_found[row])) for row in np.flatnonzero(fills_found.sum(1) > 1)]
    offers += [("under", np.flatnonzero(fills_true[:, at]), [at]) for at in np.flatnonzero(fills_true.sum(0) > 1)]
    ranked = []
    for kind, rows, columns in offers:
        shared = table[np.ix_(rows, columns)].sum()
        ratios = shared / true_sizes[rows].sum(), shared / found_sizes[columns].sum()
        if min(ratios) >= tolerance - 1e-12:
            ranked.append((sum(ratios), kind, rows, columns))
    counts = Counter[str]()
    free_true = np.ones(len(true_sizes), bool)
    free_found = np.ones(len(found_sizes), bool)
    for _, kind, rows, columns in sorted(ranked, key=lambda offer: -offer[0]):
        if free_true[rows].all() and free_found[columns].all():
            counts[kind] += 1
            free_true[rows] = free_found[columns] = False
    counts.update(missed=int(free_true.sum()), noise=int(free_found.sum()))
    return {"detected": int((fills_true & fills_found).sum())} | {kind: counts[kind] for kind in KINDS}
