"""Dropping the inputs of a linear layer that its other inputs can stand in for.

A trunk was made for a thousand kinds of things, and one orchard leaves many of its channels idle or alike. This is
the Optimal Brain Surgeon's rule, a channel at a time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class PruningSettings:
    tolerance: float = 0.02
    """The share of the variance of a block's output that may be lost. Chosen on six orchard sets."""
    ridge: float = 0.02
    """Of the mean variance, added to each channel's, since other photos may wake a channel that is idle in these."""
    multiple: int = 16
    """Channels go in groups of this many, which is how the runtime computes them."""


SETTINGS = PruningSettings()


class PrunedLayer(NamedTuple):
    kept: np.ndarray
    """Positions of the inputs that stay."""
    weights: np.ndarray
    """(outputs, kept)."""
    shift: np.ndarray
    """To add to the bias."""


def pruned_layer(
    weights: np.ndarray, inputs: np.ndarray, spreads: np.ndarray, tolerance: float = SETTINGS.tolerance
) -> PrunedLayer:
    """`weights` are (outputs, inputs), and `inputs` are samples in rows. Errors count in units of `spreads`."""
    covariance = np.cov(inputs, rowvar=False)
    ridge = SETTINGS.ridge * covariance.diagonal().mean() + 1e-9
    inverse = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
    scaled = weights / spreads[:, None].astype(float)
    is_kept = np.ones(len(inverse), bool)
    best = is_kept.copy(), scaled.copy()
    error = 0.0
    for left in range(len(inverse) - 1, SETTINGS.multiple - 1, -1):
        kept = np.flatnonzero(is_kept)
        costs = np.square(scaled).mean(0)[kept] / inverse.diagonal()[kept]
        error += costs.min()
        if error > tolerance:
            break
        dropped = kept[costs.argmin()]
        share = inverse[dropped] / inverse[dropped, dropped]
        scaled -= np.outer(scaled[:, dropped], share)
        inverse -= np.outer(inverse[dropped], share)
        is_kept[dropped] = False
        if left % SETTINGS.multiple == 0:
            best = is_kept.copy(), scaled.copy()
    is_kept, scaled = best
    remaining = scaled[:, is_kept] * spreads[:, None]
    mean = inputs.mean(0, dtype=float)
    return PrunedLayer(np.flatnonzero(is_kept), remaining, weights @ mean - remaining @ mean[is_kept])
