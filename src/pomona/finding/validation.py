"""How a finder did on held-out photos, and what that says about the total of a run."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt, model_validator

from pomona.errors import PomonaError

_WIDEST_LOG = 20  # keeps the ends of an interval finite


class Validation(BaseModel, frozen=True):
    """How models taught without a photo did on it, over the teaching photos."""

    photos: int
    figures: dict[str, float]
    worst_photo: str
    worst_figures: dict[str, float]
    map50: float | None = None
    classes: dict[str, dict[str, int | float]] = {}
    """By object class: `true`, `found`, and where they are defined `f1`, `count_error`, `count_bias` and `ap50`."""
    confusion: list[list[NonNegativeInt]] = []
    """Objects by true (rows) and found class, as in `classes`. The last column is missed, and the last row extra."""
    counts: list[tuple[NonNegativeInt, NonNegativeInt]] = []
    """Each photo's true and found count."""

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        sides = {len(self.confusion), *map(len, self.confusion)}
        if (self.confusion or self.classes) and sides != {len(self.classes) + 1}:
            raise ValueError("the confusion table does not fit the classes")
        return self

    def total_interval(self, found: int, level: float = 0.95) -> tuple[int, int] | None:
        """Where the true total lies, for photos like the teaching photos and labeled as they were.

        It allows for the run's own misses and extras, and for how little a few held-out photos tell about the
        ratio of true to found objects. The second part does not shrink as a run grows.

        Parameters
        ----------
        found : int
            The total that this finder counted in a run of photos.
        level : float
            The chance that the interval holds the true total.

        Returns
        -------
        (least, most) or None
            None if the labels did not tell objects apart, or too little was held out.

        Examples
        --------
        >>> counts = [(10, 9), (8, 9), (12, 12), (5, 6), (9, 8)]
        >>> checked = Validation(photos=5, figures={}, worst_photo="", worst_figures={}, counts=counts)
        >>> checked.total_interval(1000)
        (865, 1156)
        """
        from scipy.special import stdtrit

        if found < 0 or not 0 < level < 1:
            raise PomonaError(f"an interval takes a total from 0 and a level between 0 and 1, not {found} and {level}")
        if len(self.counts) < 2 or not all(map(any, zip(*self.counts, strict=True))):
            return None
        true, held_out = np.array(self.counts, float).T
        ratio = true.sum() / held_out.sum()
        residuals = true - ratio * held_out
        # Errors that happened to cancel within each photo will not always do so.
        errors = max(residuals @ residuals * len(true) / (len(true) - 1), _missed_and_extra(self.confusion), 1)
        reach = stdtrit(len(true) - 1, (1 + level) / 2)
        if found == 0:
            return 0, math.ceil(reach**2 * errors / true.sum())
        of_ratio = reach * math.sqrt(errors) / true.sum()
        # A score interval, as for a count: the run's own errors grow with the root of the true total.
        of_run = 2 * math.asinh(of_ratio * math.sqrt(held_out.sum() / found) / 2)
        factor = math.exp(min(math.hypot(of_ratio, of_run), _WIDEST_LOG))
        return min(found, math.floor(ratio * found / factor)), max(found, math.ceil(ratio * found * factor))


def _missed_and_extra(confusion: Sequence[Sequence[int]]) -> int:
    return sum(confusion[-1]) + sum(row[-1] for row in confusion) if confusion else 0
