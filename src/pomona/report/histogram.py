"""Histograms as numbers that the template draws."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

_MOST_BARS = 24


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    counts: list[int]
    median: float | None


def rounded(values: Iterable[float]) -> Iterator[float]:
    """To three digits, so that counting them takes little memory."""
    return (float(f"{value:.3g}") for value in values)


def quantile_of(values: Counter[float], share: float) -> float:
    """Midway between the two values on either side of it."""
    ordered = sorted(values)
    ends = np.cumsum([values[value] for value in ordered])
    place = share * (ends[-1] - 1) + 1
    low, high = np.searchsorted(ends, [math.floor(place), math.ceil(place)])
    return (ordered[low] + ordered[high]) / 2


def histogram_of(values: Counter[float], least_step: float = 0.01) -> Histogram | None:
    """Bars of a round width; None without values."""
    if not values:
        return None
    low, high = min(values), max(values)
    rough = max((high - low) / _MOST_BARS, least_step)
    decade = 10 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
    edges = np.arange(math.floor(low / step) - (low >= step), math.floor(high / step) + 3) * step
    counts = np.histogram(list(values), edges, weights=list(values.values()))[0]
    return Histogram(edges.tolist(), counts.astype(int).tolist(), quantile_of(values, 0.5))
