"""What the head is asked to get right."""

from dataclasses import dataclass

import numpy as np

from pomona.core.pixel_map import EXTENT_PLANES


@dataclass(frozen=True)
class LossSettings:
    """Weights are beside that of the classes' log loss, which is 1."""

    overlap: float = 1.5
    centerness: float = 4.0
    extents: float = 0.25
    kinds: float = 0.6
    """Of telling the object classes from each other. They cover too few cells to matter in the log loss."""
    rarity_power: float = 0.5
    """There a class counts by this power of how rare it is."""
    extent_bend: float = 0.2
    """An error in an extent costs its square up to this, and its size beyond."""
    rim: float = 0.3
    """The weight of the extents at an object's rim. The centerness adds to it."""
    least_cells: float = 50
    """Added to a batch's object cells, so that a sliver of one object weighs less than many whole ones."""


SETTINGS = LossSettings()


@dataclass(frozen=True, kw_only=True)
class Loss:
    """Log loss of the classes and the centerness, Dice loss of the object classes together, and Huber loss of the
    extents."""

    is_object: np.ndarray
    """For each class."""
    class_areas: np.ndarray
    with_centerness: bool
    with_extents: bool

    @property
    def outputs(self) -> int:
        return len(self.is_object) + 1 + EXTENT_PLANES * self.with_extents

    def with_gradient(self, answer: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        """`targets` holds each class's share of a cell, the centerness, and any extents with their emphasis.

        The shares add up to the labeled part of the cell, which is its weight. `answer` is in the same order, without
        the emphasis and maybe with spare channels.
        """
        classes = len(self.is_object)
        logits = as_planes(answer, self.outputs)
        wanted = as_planes(targets, targets.shape[-1])
        by_logits = np.zeros_like(logits)
        loss = self._of_classes(logits[:classes], wanted[:classes], by_logits[:classes])
        if np.count_nonzero(self.is_object) > 1:
            loss += self._of_kinds(logits, wanted, by_logits)
        weights = wanted[:classes].sum(0)
        total = weights.sum() + 1
        if self.with_extents:
            emphasis = wanted[-1]
            weights *= np.where(emphasis > 0, emphasis, 1)
            extents = slice(classes + 1, self.outputs)
            shares = emphasis * (SETTINGS.rim + wanted[classes])
            loss += _of_extents(logits[extents], wanted[extents], shares, by_logits[extents])
        if self.with_centerness:
            peaks = logits[classes].clip(-30, 30)
            loss += SETTINGS.centerness * (weights * (np.log1p(np.exp(peaks)) - wanted[classes] * peaks)).sum() / total
            by_logits[classes] = SETTINGS.centerness * weights * (1 / (1 + np.exp(-peaks)) - wanted[classes]) / total
        return float(loss), as_cells(by_logits, answer)

    def _of_classes(self, logits: np.ndarray, shares: np.ndarray, by_logits: np.ndarray) -> float:
        """Like the other terms, it adds its gradient to `by_logits`."""
        weights = shares.sum(0)
        total = weights.sum() + 1
        probabilities = softmax(logits)
        by_logits += (probabilities * weights - shares) / total
        found = probabilities[self.is_object].sum(0)
        true = shares[self.is_object].sum(0)
        common = 2 * (found * true).sum() + 1
        both = (found * weights).sum() + true.sum() + 1
        by_found = SETTINGS.overlap * (common * weights / both - 2 * true) / both
        by_logits += by_found * probabilities * (self.is_object[:, None] - found)
        return -(shares * np.log(probabilities)).sum() / total + SETTINGS.overlap * (1 - common / both)

    def _of_kinds(self, logits: np.ndarray, wanted: np.ndarray, by_logits: np.ndarray) -> float:
        kinds = np.flatnonzero(self.is_object)
        cells = np.ix_(kinds, np.flatnonzero(wanted[kinds].any(0)))
        areas = self.class_areas[kinds] + SETTINGS.least_cells
        shares = wanted[cells] * (areas.max() / areas[:, None]) ** SETTINGS.rarity_power
        shares *= SETTINGS.kinds / (shares.sum() + SETTINGS.least_cells)
        probabilities = softmax(logits[cells])
        by_logits[cells] += probabilities * shares.sum(0) - shares
        return -(shares * np.log(probabilities)).sum()


def _of_extents(extents: np.ndarray, wanted: np.ndarray, shares: np.ndarray, by_extents: np.ndarray) -> float:
    cells = np.flatnonzero(shares)
    shares = shares[cells] * (SETTINGS.extents / (shares.sum() + SETTINGS.least_cells))
    errors = extents[:, cells] - wanted[:, cells]
    slopes = (errors / SETTINGS.extent_bend).clip(-1, 1)
    by_extents[:, cells] += shares * slopes
    return (shares * slopes * (errors - slopes * SETTINGS.extent_bend / 2)).sum()


def as_planes(cells: np.ndarray, count: int) -> np.ndarray:
    """The first channels of all cells, as a row each."""
    return np.ascontiguousarray(cells.reshape(-1, cells.shape[-1])[:, :count].T)


def as_cells(planes: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The inverse of `as_planes`, with zeros in the spare channels."""
    cells = np.zeros(like.shape, like.dtype)
    cells.reshape(-1, like.shape[-1])[:, : len(planes)] = planes.T
    return cells


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(logits - logits.max(0), -30))
    return odds / odds.sum(0)
