"""Histograms as numbers that the template draws."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

_MOST_BARS = 24


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    counts: list[int]
    median: float


def median_of(values: Counter[float]) -> float:
    ordered = sorted(values)
    ends = np.cumsum([values[value] for value in ordered])
    middle = np.searchsorted(ends, [(ends[-1] + 1) // 2, ends[-1] // 2 + 1])
    return (ordered[middle[0]] + ordered[middle[1]]) / 2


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
    return Histogram(edges.tolist(), counts.astype(int).tolist(), median_of(values))
