"""What a whole lot amounts to, and whether it was photographed like the teaching samples."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from pomona.core.objects import Objects


@dataclass(frozen=True)
class DriftSettings:
    far: float = 2.5
    """Spreads of the teaching samples, past which an object strays. Chosen by hand."""
    least_objects: int = 5
    """Fewer say nothing about the light."""
    least_spreads: tuple[float, float, float, float] = (0.04, 2.0, 1.5, 1.5)
    """Of the log length and of L*, a* and b*. Chosen by hand."""
    least_spreads_across_lots: tuple[float, float, float, float] = (0.09, 3.0, 2.5, 3.5)
    """The same for a judge that allows for another lot; `far` times these is about what it allows."""


DRIFT = DriftSettings()
_Z = 1.96
_ASPECTS = (("smaller", "larger"), ("darker", "lighter"), ("greener", "redder"), ("bluer", "yellower"))


def size_and_color(objects: Objects, in_mm: bool) -> np.ndarray:
    size = np.log(objects.area_mm2 if in_mm else objects.area_px) / 2
    return np.column_stack([size, objects.lab_l, objects.lab_a, objects.lab_b])


class Baseline(BaseModel, frozen=True):
    """The usual log size and CIELAB color of the teaching samples."""

    in_mm: bool
    center: tuple[float, float, float, float]
    spread: tuple[float, float, float, float]
    judges_outlines: bool = Field(default=True, exclude=True)
    """Whether the grader can tell a broken object. It follows from the method, so it is not saved."""

    @classmethod
    def of(cls, sizes_and_colors: np.ndarray, *, in_mm: bool, across_lots: bool) -> "Baseline":
        low, center, high = np.quantile(sizes_and_colors, [0.16, 0.5, 0.84], axis=0)
        least = DRIFT.least_spreads_across_lots if across_lots else DRIFT.least_spreads
        return cls(in_mm=in_mm, center=center.tolist(), spread=np.maximum((high - low) / 2, least).tolist())

    @classmethod
    def spanning(cls, kinds: Sequence["Baseline"]) -> "Baseline":
        """Only what lies beyond every kind strays, since a photo may hold one kind alone."""
        centers = np.array([kind.center for kind in kinds])
        reaches = DRIFT.far * np.array([kind.spread for kind in kinds])
        low = (centers - reaches).min(0)
        high = (centers + reaches).max(0)
        spread = (high - low) / 2 / DRIFT.far
        return cls(in_mm=kinds[0].in_mm, center=((low + high) / 2).tolist(), spread=spread.tolist())

    def strays(self, objects: Objects) -> list[int]:
        """How many objects lie far below, and far above, the usual in each aspect."""
        deviations = (size_and_color(objects, self.in_mm) - self.center) / self.spread
        return np.column_stack([(deviations < -DRIFT.far).sum(0), (deviations > DRIFT.far).sum(0)]).ravel().tolist()


def drift_of(strays: list[int], count: int) -> str:
    """The ways in which most objects stray, such as "larger and darker"; or an empty text."""
    words = [word for pair in _ASPECTS for word in pair]
    ways = [word for word, stray in zip(words, strays, strict=True) if stray > count / 2]
    return " and ".join(ways) if count >= DRIFT.least_objects else ""


def drift_warning(strays: list[int], count: int) -> str | None:
    if not (ways := drift_of(strays, count)):
        return None
    return (
        f"most objects are much {ways} than the teaching samples; unless the lot itself differs so, "
        "the light or the scale has changed and the verdicts and kinds are not to be trusted"
    )


class Share(NamedTuple):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


def wilson(share: float, count: float) -> Share:
    pull = _Z**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Share(share, max(0.0, middle - half), min(1.0, middle + half))


def lot_sums(objects: Objects, baseline: Baseline) -> dict[str, Any]:
    """One photo's part of a Lot, as plain values under the names of its fields."""
    rejected = objects.verdict == "reject"
    areas = objects.columns.get("area_mm2", objects.area_px).astype(float)
    return {
        "count": len(objects),
        "judged": int((objects.verdict != "").sum()),
        "outlined": len(objects) * baseline.judges_outlines,
        "broken": int((objects.fault == "broken").sum()),
        "area": areas.sum(),
        "squared_area": np.square(areas).sum(),
        "rejected_area": areas[rejected].sum(),
        "reasons": Counter(objects.reason[rejected].tolist()),
        "strays": baseline.strays(objects),
        "kinds": Counter(kind for kind in objects.columns.get("kind", np.empty(0)).tolist() if kind),
    }


@dataclass
class Lot:
    count: int = 0
    broken: int = 0
    area: float = 0
    squared_area: float = 0
    rejected_area: float = 0
    reasons: Counter[str] = field(default_factory=Counter)
    strays: list[int] = field(default_factory=lambda: [0] * 2 * len(_ASPECTS))
    judged: int = 0
    """How many objects have a verdict. A grader that was taught no good samples gives none."""
    outlined: int = 0
    """How many were judged by their outline too."""
    kinds: Counter[str] = field(default_factory=Counter)

    def add(self, sums: dict[str, Any]) -> None:
        for name in ("count", "judged", "outlined", "broken", "area", "squared_area", "rejected_area"):
            setattr(self, name, getattr(self, name) + sums[name])
        self.reasons.update(sums["reasons"])
        self.kinds.update(sums["kinds"])
        self.strays = np.add(self.strays, sums["strays"]).tolist()

    @property
    def shares(self) -> dict[str, Share]:
        """Objects of unequal area count as fewer of equal area (Kish), which widens that interval."""
        if not self.judged:
            return {}
        shares = {
            "rejected by count": wilson(self.reasons.total() / self.count, self.count),
            "rejected by area": wilson(min(1, self.rejected_area / self.area), self.area**2 / self.squared_area),
        }
        return shares | ({"broken in outline": wilson(self.broken / self.count, self.count)} if self.outlined else {})

    @property
    def kind_shares(self) -> dict[str, Share]:
        """By count, the most common first."""
        return {kind: wilson(count / self.count, self.count) for kind, count in self.kinds.most_common()}

    @property
    def drift(self) -> str:
        return drift_of(self.strays, self.count)

    @property
    def warning(self) -> str | None:
        return drift_warning(self.strays, self.count)
