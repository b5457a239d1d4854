"""How far the scene moved between two frames, whether the camera or a belt moved it."""

from dataclasses import dataclass
from typing import TypeGuard

import cv2
import numpy as np

from pomona.core.image import resize, resize_labels, shape_at
from pomona.kernels.sampling import evenly_at_most


@dataclass(frozen=True)
class MotionSettings:
    """Set on rendered belts and orchard rows."""

    side_px: int = 128
    """The long side of the picture that is correlated."""
    least_response: float = 0.08
    """Of the phase correlation, from 0 to 1."""
    still_px: float = 0.3
    """At that size, a smaller shift is none."""
    least_likeness: float = 0.2
    """Of the two pictures once they are aligned, from -1 to 1."""
    most_voters: int = 40
    least_votes: float = 3.5
    """For a shift that only the objects propose..."""
    vote_lead: float = 1.5
    """...and how many times those of any other."""
    about_as_good: float = 0.75
    """A likelier shift wins with this share of the most votes..."""
    vote_slack: float = 0.2
    """...less this many."""
    close: float = 0.35
    """Sizes: how near a voter must land."""
    most_cells: int = 400
    """Along a side of the table of votes."""


SETTINGS = MotionSettings()


class PictureMotion:
    """By phase correlation, which needs no objects in view. Where the picture as a whole stands still, as dirt and
    rails do around a belt, the objects' own picture tells the motion."""

    def __init__(self) -> None:
        self._before: list[np.ndarray] = []

    def shift_to(self, image: np.ndarray, ids: np.ndarray) -> np.ndarray | None:
        shape = shape_at(image.shape, SETTINGS.side_px, multiple=16)
        pictures = cv2.cvtColor(resize(image, shape), cv2.COLOR_RGB2GRAY), resize_labels(ids, shape) > 0
        window = cv2.createHanningWindow(shape[::-1], cv2.CV_32F)
        before, self._before = self._before, [picture - np.float32(picture.mean()) for picture in pictures]
        if not before or before[0].shape != shape:
            return None
        for earlier, later in zip(before, self._before, strict=True):
            shift, response = cv2.phaseCorrelate(earlier * window, later * window)
            if (
                SETTINGS.least_response < response < 2
                and np.hypot(*shift) > SETTINGS.still_px
                and _fits(earlier, later, shift)
            ):
                return np.multiply(shift, image.shape[1::-1]) / shape[::-1]
        return None


def _fits(earlier: np.ndarray, later: np.ndarray, shift: tuple[float, float]) -> bool:
    """Phase correlation also finds peaks in an empty picture, and between an object that leaves and one that enters."""
    x, y = map(round, shift)
    height, width = earlier.shape
    one, other = (
        picture[max(way * y, 0) : height + min(way * y, 0), max(way * x, 0) : width + min(way * x, 0)]
        for picture, way in ((earlier, -1), (later, 1))
    )
    return bool(2 * (one * other).sum() > SETTINGS.least_likeness * (np.square(earlier) + np.square(later)).sum())


def likeliest_shift(
    centers: np.ndarray,
    gains: np.ndarray,
    sizes: np.ndarray,
    found: np.ndarray,
    steady: np.ndarray | None,
    pictured: np.ndarray | None,
    frame: tuple[int, ...],
) -> np.ndarray:
    """The shift that moves most `centers` onto `found` ones: that of `steady` motion, the `pictured` one, or the
    objects' own vote. Evenly spaced objects fit several alike, and then the steadiest or shortest is right. The
    objects' vote counts up to half the `frame`, or a row that leaves would be taken for the next that enters."""
    guesses = [guess for guess in (pictured, steady, np.zeros(2)) if guess is not None]
    if not (len(centers) and len(found)):
        return guesses[0]
    centers, gains, sizes = (evenly_at_most(values, SETTINGS.most_voters) for values in (centers, gains, sizes))
    steps = (found - centers[:, None]) / gains[:, None, None]

    def is_short(shift: np.ndarray | None) -> TypeGuard[np.ndarray]:
        return shift is not None and bool((2 * np.abs(shift) <= frame).all())

    def support(shift: np.ndarray) -> float:
        nearest = (np.square(steps[..., 0] - shift[0]) + np.square(steps[..., 1] - shift[1])).min(1)
        return float(np.exp(-nearest / (SETTINGS.close * sizes) ** 2).sum())

    if len(centers) > 1:
        shortest = np.median(steps[np.arange(len(steps)), np.square(steps).sum(2).argmin(1)], axis=0)
        guesses = list(filter(is_short, (steady, shortest, pictured))) or guesses
    leaving = 0 if steady is None else _few_leaving(centers + gains[:, None] * steady, sizes, frame)
    # The picture has a vote of its own, or two or three objects would outvote it by chance.
    supports = np.array([support(guess) + (guess is pictured) + leaving * (guess is steady) for guess in guesses])
    if supports.max() < len(centers) / 2:
        voted = _commonest(steps.reshape(-1, 2), SETTINGS.close * float(np.median(sizes)))
        if is_short(voted) and support(voted) > max(SETTINGS.least_votes, SETTINGS.vote_lead * supports.max()):
            return voted
    return guesses[np.argmax(supports >= SETTINGS.about_as_good * supports.max() - SETTINGS.vote_slack)]


def _few_leaving(places: np.ndarray, sizes: np.ndarray, frame: tuple[int, ...]) -> int:
    """How many reach the frame's edge, where they cannot be found, unless that is half or more of them."""
    margins = np.minimum(places, np.subtract(frame, 1) - places).min(1)
    count = int(np.count_nonzero(margins < sizes / 2))
    return count if 2 * count < len(places) else 0


def _commonest(steps: np.ndarray, reach: float) -> np.ndarray:
    reach = max(reach, np.ptp(steps) / SETTINGS.most_cells)
    cells = ((steps - steps.min(0)) / reach).astype(int)
    votes = np.zeros(cells.max(0) + 2)
    for corner in np.ndindex(2, 2):
        np.add.at(votes, tuple((cells + corner).T), 1)
    peak = np.unravel_index(votes.argmax(), votes.shape)
    return np.median(steps[((cells == peak) | (cells + 1 == peak)).all(1)], axis=0)
