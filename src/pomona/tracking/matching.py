"""Boxes that move with the scene, and which found box is which."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pomona.tracking.motion import likeliest_shift

_STATE = np.dtype(
    [
        ("center", float, 2),
        ("extent", float, 2),
        ("gain", float),  # its share of the scene's motion: near fruit passes faster than far fruit
        ("certainty", float),  # the squared motion that the gain rests on
        ("drift", float, 2),  # its own velocity beside that
        ("travel", float, 2),  # the scene's motion since it was last seen
        ("unseen", float),  # seconds
        ("hits", int),
    ],
    align=True,
)
_GATE = 0.45  # in sizes of the object
_GAINS = (0.3, 3.0)
_SHRINKING, _SETTLED = 0.995, 5


class Found(NamedTuple):
    """One frame's objects."""

    centers: np.ndarray
    extents: np.ndarray
    inside: np.ndarray
    """Clear of the frame's edge."""
    single: np.ndarray
    usual_size: float


class Boxes:
    def __init__(self) -> None:
        self.state = np.zeros(0, _STATE)
        self._velocity = np.zeros(2)

    def add(self, centers: np.ndarray, extents: np.ndarray) -> None:
        new = np.zeros(len(centers), _STATE)
        new["center"], new["extent"], new["gain"], new["hits"] = centers, extents, 1, 1
        self.state = np.concatenate([self.state, new])

    def follow(self, seconds: float, picture_shift: np.ndarray | None, found: Found) -> tuple[np.ndarray, np.ndarray]:
        """Move on by `seconds`, and match. Returns positions among the kept boxes, and among the found ones."""
        state = self.state
        sizes, fresh = state["extent"].max(1), state["unseen"] == 0
        state["center"] += state["drift"] * seconds
        state["unseen"] += seconds
        guesses = [guess for guess in (picture_shift, self._velocity * seconds, np.zeros(2)) if guess is not None]
        shift = likeliest_shift(
            state["center"][fresh], state["gain"][fresh], sizes[fresh], found.centers[found.inside], guesses
        )
        ours, theirs, errors = self._match(shift, found)
        # The objects themselves tell the motion at their own depth, which the picture as a whole does not.
        sure = fresh[ours] & found.inside[theirs]
        if sure.sum() >= 2:
            shift = shift + np.median(errors[sure] / state["gain"][ours[sure], None], axis=0)
            ours, theirs, errors = self._match(shift, found)
        self._velocity = shift / seconds
        state["center"] += state["gain"][:, None] * shift
        state["travel"] += shift
        state["drift"] *= 0.8
        state[ours] = _corrected(
            state[ours], errors, found.centers[theirs], found.extents[theirs], found.single[theirs]
        )
        if len(ours):  # only the product of gain and shift is seen, so the usual gain is held at 1
            usual = np.median(state["gain"][ours])
            state["gain"] /= usual
            state["travel"] *= usual
        return ours, theirs

    def _match(self, shift: np.ndarray, found: Found) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        state, centers, extents = self.state, found.centers, found.extents
        sizes, travel = state["extent"].max(1).clip(found.usual_size), np.hypot(*(state["travel"] + shift).T)
        gaps = centers - (state["center"] + state["gain"][:, None] * shift)[:, None]
        # Of a partly hidden object only one edge lies where it should, so the difference in size is free.
        slack = np.abs(extents - state["extent"][:, None]) / 2
        errors = gaps - gaps.clip(-slack, slack)
        scale = np.maximum(sizes[:, None], extents.max(1))
        doubt = travel * (0.1 + 0.4 * sizes / (sizes + np.sqrt(state["certainty"])))
        reach = scale * np.where(state["hits"] == 1, 2 * _GATE, _GATE)[:, None] + np.minimum(doubt, 2 * sizes)[:, None]
        miss = np.hypot(errors[..., 0], errors[..., 1]) / reach
        costs = miss + (0.3 * np.hypot(gaps[..., 0], gaps[..., 1]) + 0.2 * (slack[..., 0] + slack[..., 1])) / scale
        costs += (0.3 / state["hits"] + 0.2 * (np.hypot(*state["travel"].T) > 0))[:, None]
        # A match must be cheaper than none, so that a chain of poor matches cannot push out a good one.
        ours, theirs = linear_sum_assignment(np.where(miss < 1, np.minimum(costs - 2, 0), 0))
        kept = miss[ours, theirs] < 1
        return ours[kept], theirs[kept], errors[ours[kept], theirs[kept]]


def _corrected(
    state: np.ndarray, errors: np.ndarray, centers: np.ndarray, extents: np.ndarray, single: np.ndarray
) -> np.ndarray:
    travel, sizes = state["travel"], state["extent"].max(1)
    state["certainty"] = 0.95 * state["certainty"] + np.square(travel).sum(1)
    change = (errors * travel).sum(1) / (state["certainty"] + sizes**2)
    state["gain"] = (state["gain"] + change).clip(*_GAINS)
    state["drift"] += 0.2 * (errors - change[:, None] * travel) / state["unseen"][:, None]
    # A box shrinks only slowly, or a passing leaf would drag it along; and it does not grow around a clump.
    grows = (extents >= state["extent"]) & (single | (state["hits"] < _SETTLED))[:, None]
    state["center"] = np.where(grows, centers, state["center"] + errors)
    state["extent"] = np.where(
        grows, extents, state["extent"].clip(max=np.maximum(extents, _SHRINKING * state["extent"]))
    )
    state["travel"], state["unseen"] = 0, 0
    state["hits"] += 1
    return state
