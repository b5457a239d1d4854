"""`pomona score` for a run of `pomona surfaces`."""

from collections import Counter
from pathlib import Path

import numpy as np

from pomona.errors import PomonaError, warn_passed_over
from pomona.io.inputs import Companions
from pomona.io.output import picture_path
from pomona.io.photos import PHOTO_SUFFIXES, open_upright
from pomona.scoring.hoover import TOLERANCES, hoover_counts, overlaps


def _ids(path: Path | str) -> np.ndarray:
    with open_upright(path) as picture:
        values = np.asarray(picture).astype(np.int64)
    return values[..., :3] @ (1 << 16, 1 << 8, 1) if values.ndim == 3 else values


def score_surfaces(output: Path, rows: list[dict[str, str]], truth: Path) -> tuple[int, dict[float, Counter[str]]]:
    """The frames scored, and for each tolerance Hoover's counts and the number of true `regions`, over all of them."""
    labels = Companions(truth / "labels" if (truth / "labels").is_dir() else truth, PHOTO_SUFFIXES)
    totals = {tolerance: Counter[str]() for tolerance in TOLERANCES}
    unlabeled = []
    for row in rows:
        if not (path := labels.of(row["image"])):
            unlabeled.append(row["image"])
            continue
        true = _ids(path)
        found = _ids(picture_path(output, "surfaces", row["output"]))
        if true.shape != found.shape:
            raise PomonaError(f"{path}: has the shape {true.shape}, and its frame {found.shape}")
        table = overlaps(true, found)
        for tolerance, total in totals.items():
            total.update(regions=len(table), **hoover_counts(table, tolerance))
    if len(unlabeled) == len(rows):
        raise PomonaError(f"{truth}: the labels match no frame of this run")
    warn_passed_over(unlabeled, "frames without labels")
    return len(rows) - len(unlabeled), totals
