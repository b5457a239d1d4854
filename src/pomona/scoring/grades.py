"""`pomona score` for a graded run."""

import math
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pomona.errors import PomonaError
from pomona.io.tables import read_rows
from pomona.objects.agreement import auroc

_GOOD = "good"
_DEFECTIVE = ("defective", "bad")


class _Judged(NamedTuple):
    area: float
    score: float
    rejected: bool


def holds_sorted_photos(truth: Path) -> bool:
    return (truth / _GOOD).is_dir() and any((truth / name).is_dir() for name in _DEFECTIVE)


def folder_of(image: str, root: Path, truth: Path) -> str:
    """The first part of a photo's path below `truth`, or below the run's `root` where the run read a copy."""
    photo = root.resolve() / image
    truth = truth.resolve()
    return (photo.relative_to(truth) if photo.is_relative_to(truth) else PurePosixPath(image)).parts[0]


def score_grades(output: Path, root: Path, truth: Path) -> tuple[int, dict[str, float]]:
    """Each photo is judged by its largest object. A photo with none, or a failed one, counts against the grader."""
    largest: dict[str, _Judged] = {}
    for row in read_rows(output / "objects.csv"):
        if not row["verdict"]:
            raise PomonaError(f"{output}: has no verdicts to score, since its grader was taught no good samples")
        judged = _Judged(float(row["area_px"]), float(row["score"]), row["verdict"] == "reject")
        largest[row["image"]] = max(judged, largest.get(row["image"], judged))
    good = []
    bad = []
    for row in read_rows(output / "images.csv"):
        kind = folder_of(row["image"], root, truth)
        if kind == _GOOD:
            good.append(largest.get(row["image"], _Judged(0, math.inf, rejected=True)))
        elif kind in _DEFECTIVE:
            bad.append(largest.get(row["image"], _Judged(0, -math.inf, rejected=False)))
    if not good or not bad:
        raise PomonaError(f"{truth}: the run must hold photos from both good/ and defective/")
    figures = {
        "auroc": auroc(np.array([one.score for one in good]), np.array([one.score for one in bad])),
        "good_rejected": fmean(one.rejected for one in good),
        "defects_caught": fmean(one.rejected for one in bad),
    }
    return len(good) + len(bad), figures
