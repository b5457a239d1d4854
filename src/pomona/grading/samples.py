"""The rows of samples.csv."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from pomona.errors import PomonaError
from pomona.grading.kinds import UNKNOWN
from pomona.grading.lot import wilson
from pomona.grading.standard import Standard
from pomona.grading.tally import COLORS, Moments, Sums, Tally, size_columns
from pomona.grading.trade_grade import size_class_shares, trade_grade
from pomona.kernels.sampling import quantile

Cell = str | int | float | Decimal | None
_PERCENTILES = (10, 50, 90)
_GRADE_COLUMNS = ("standard", "grade", "decided_by", "grade_notes")


@dataclass(frozen=True)
class SampleTable:
    """The layout of one run's table. Every row has the same columns, and what cannot be measured is None."""

    unit: Literal["px", "mm"]
    with_verdicts: bool = False
    kinds: tuple[str, ...] = ()
    """Those that the grader can name."""
    standard: Standard | None = None
    sorted_by_hand: tuple[str, ...] = ()
    """Kinds that objects have although the grader cannot name them."""

    def __post_init__(self) -> None:
        if standard := self.standard:
            fixed = [*replace(self, standard=None).columns, *_GRADE_COLUMNS]
            uses = Counter([*fixed, *map(column_of, standard.factors), *self.size_class_columns.values()])
            if twice := [name for name, count in uses.items() if count > 1]:
                raise PomonaError(f"the standard {standard.name} gives two columns called {twice[0]}; rename one")

    @property
    def columns(self) -> list[str]:
        return list(self.row("", Tally()))

    @property
    def counted_kinds(self) -> tuple[str, ...]:
        return (*self.kinds, *self.sorted_by_hand, UNKNOWN) if self.kinds else self.sorted_by_hand

    @property
    def size_class_columns(self) -> dict[str, str]:
        """By the class's name."""
        classes = self.standard.size_classes if self.standard else None
        return {name: f"size_{column_of(name)}_share" for name in classes.from_mm} if classes else {}

    def row(self, sample: str, tally: Tally, weight_g: float | None = None) -> dict[str, Cell]:
        """`weight_g` is that of all the objects in the sample's photos."""
        complete = tally.count and not tally.failed
        cells: dict[str, Cell] = {
            "sample": sample,
            "count": tally.count if tally.photos else None,
            "photos": tally.photos,
            "failed_photos": tally.failed,
            "weight_g": weight_g,
            "thousand_kernel_weight_g": 1000 * weight_g / tally.count if weight_g and complete else None,
        }
        return cells | self._grade(tally, weight_g) | self._measures(tally) | self._shares(tally)

    def _grade(self, tally: Tally, weight_g: float | None) -> dict[str, Cell]:
        if self.standard is None:
            return {}
        result = trade_grade(self.standard, tally, self.kinds, weight_g)
        texts = (self.standard.name, result.grade, result.decided_by, "; ".join(result.notes))
        cells: dict[str, Cell] = dict(zip(_GRADE_COLUMNS, texts, strict=True))
        cells |= {column_of(name): value for name, value in result.factors.items()}
        if classes := self.standard.size_classes:
            cells |= {self.size_class_columns[name]: share for name, share in size_class_shares(classes, tally).items()}
        return cells

    def _measures(self, tally: Tally) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        names = [*size_columns(self.unit), "length_over_width", *COLORS, *["blemished_share"] * self.with_verdicts]
        for name in names:
            moments = tally.measures.get(name, Moments())
            cells |= {f"mean_{name}": moments.mean if moments.count else None, f"sd_{name}": moments.sd}
        for size in ("length", "width"):
            sizes = tally.sizes(size)
            for percent in _PERCENTILES:
                cells[f"p{percent}_{size}_{self.unit}"] = quantile(sizes, percent / 100) if len(sizes) else None
        return cells

    def _shares(self, tally: Tally) -> dict[str, Cell]:
        """By count, each with its 95% interval."""
        counts = {}
        if self.with_verdicts:
            counts = {"accepted": tally.verdicts.get("accept", 0), "rejected": tally.verdicts.get("reject", 0)}
        counts |= {f"kind_{kind}": tally.kinds.get(kind, Sums()).count for kind in self.counted_kinds}
        cells: dict[str, Cell] = {}
        for name, count in counts.items():
            value, low, high = wilson(count / tally.count, tally.count) if tally.count else (None, None, None)
            cells[f"{name}_count"] = count if tally.photos else None
            cells |= {f"{name}_share": value, f"{name}_share_low": low, f"{name}_share_high": high}
        return cells


def column_of(name: str) -> str:
    return "_".join(name.split())
