"""Labels that are one click on each fruit, as disks that any method can be taught from.

A radius is likely where edges face the click, and where the colors under the clicks give way to others. All clicks
together give the typical radius, and each fruit's own surroundings may move it from there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects, gaussian_filter, gaussian_filter1d

from pomona.core.image import resize, shape_at
from pomona.core.labels import UNLABELED, Example, Truth, class_areas
from pomona.kernels.sampling import evenly_at_most


@dataclass(frozen=True)
class ClickSettings:
    """Chosen on the boxes of eight orchard sets, with clicks near their centers."""

    side: int = 1280
    """The most pixels along a photo's longer side at which it is sampled."""
    radii: tuple[float, float] = (0.003, 0.3)
    """The least and the largest, as shares of that side."""
    rings: int = 56
    rays: int = 32
    inner_rings: int = 5
    """They give the colors of fruit."""
    outer_rings: int = 8
    """They give the colors of the rest."""
    ring_pixels: float = 12
    """A ring is sampled in the halving of the photo in which its radius is about this."""
    lightness: float = 0.4
    """Its weight beside a* and b*."""
    noise: float = 3
    """A difference in those units that is no edge."""
    blur: float = 1.5
    """Sigma of the evidence, in rings."""
    sharpness: float = 2
    """Log odds for each standard deviation of the evidence."""
    own_spread: float = 0.55
    """The standard deviation of the logarithm of one fruit's radius over the typical."""
    photos: int = 20
    clicks: int = 200
    """The most photos, and clicks in each, that give the typical radius."""


class Margins(NamedTuple):
    growth: float
    """A disk's radius over the one found."""
    doubt: float
    """Out to this many radii, the pixels around a disk are not taught."""


WIDE = Margins(growth=1.15, doubt=1.5)
"""The first edge around a click is often a leaf's. In six sets, labeled fruit was this much larger."""
TIGHT = Margins(growth=1, doubt=1.2)
"""For models that learn no centers, and so cannot part neighbors that have grown together."""

SETTINGS = ClickSettings()
_LOG_RADII = np.log(np.geomspace(*SETTINGS.radii, SETTINGS.rings))
_BINS = 32


@dataclass(frozen=True)
class _Fruit:
    """What the clicks of a set have in common."""

    likeness: np.ndarray
    """By color bin, from 0 to 1."""
    spreads: np.ndarray
    """Of the two kinds of evidence."""
    log_radius: float

    def radii(self, rings: np.ndarray) -> np.ndarray:
        evidence = _joined(_evidence(rings, self.likeness), self.spreads)
        odds = SETTINGS.sharpness * evidence - ((_LOG_RADII - self.log_radius) / SETTINGS.own_spread) ** 2 / 2
        weights = np.exp(odds - odds.max(1, keepdims=True))
        return np.exp((weights * _LOG_RADII).sum(1) / weights.sum(1))


def with_disks(readers: Sequence[Callable[[], Example]], margins: Margins = WIDE) -> list[Callable[[], Example]] | None:
    """The same examples with a disk and a box for each click, or None if there are neither clicks nor boxes.

    A photo with `points` has all its fruit marked, so the rest of it is background. What is labeled there stays.
    In other photos each separate patch of a class becomes an object, without a box.
    """
    samples: list[np.ndarray] = []
    has_boxes = False
    for read in readers:
        example = read()
        has_boxes |= example.truth.boxes is not None
        if (points := example.truth.points) is not None and len(points):
            samples.append(_rings(example.image, evenly_at_most(points, SETTINGS.clicks)))
        if len(samples) == SETTINGS.photos:
            break
    if not samples and not has_boxes:
        return None
    fruit = _fruit_of(np.concatenate(samples)) if samples else None
    return [partial(_drawn, read, fruit, margins) for read in readers]


def _rings(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(points, rings, rays, 3) CIELAB colors."""
    side = min(SETTINGS.side, max(image.shape))
    centers = points * side / max(image.shape)
    colors = cv2.cvtColor(resize(image, shape_at(image.shape, side)), cv2.COLOR_RGB2Lab)
    turns = np.linspace(0, 2 * np.pi, SETTINGS.rays, endpoint=False)
    rays = np.column_stack([np.cos(turns), np.sin(turns)])
    rings = []
    step = 1
    for radius in side * np.exp(_LOG_RADII):
        while radius / step > np.sqrt(2) * SETTINGS.ring_pixels:
            colors = cv2.pyrDown(colors)
            step *= 2
        places = ((centers[:, None] + radius * rays - 0.5) / step).astype(np.float32)
        rings.append(cv2.remap(colors, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))
    return np.stack(rings, axis=1) * np.array([SETTINGS.lightness, 1, 1], np.float32)


def _color_bins(colors: np.ndarray) -> np.ndarray:
    bins = ((colors - [0, 128, 128]) / [8, 4, 4] + [0, _BINS / 2, _BINS / 2]).astype(int)
    return np.ravel_multi_index(tuple(np.moveaxis(bins, -1, 0)), (_BINS,) * 3, mode="clip")


def _fruit_of(rings: np.ndarray) -> _Fruit:
    inner, outer = (
        gaussian_filter(np.bincount(bins.ravel(), minlength=_BINS**3).reshape((_BINS,) * 3) / bins.size, 0.7).ravel()
        for bins in map(_color_bins, (rings[:, : SETTINGS.inner_rings], rings[:, -SETTINGS.outer_rings :]))
    )
    likeness = inner / (inner + outer + 1e-9)
    evidence = _evidence(rings, likeness)
    spreads = evidence.std((1, 2)) + 1e-9
    together = gaussian_filter1d(_joined(evidence, spreads).mean(0), SETTINGS.blur, mode="nearest")
    return _Fruit(likeness, spreads, _LOG_RADII[together.argmax()])


def _evidence(rings: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """(2, points, rings): how much edges run along each ring, and how steeply the colors of fruit end there."""
    outward = np.linalg.norm(np.gradient(rings, _LOG_RADII, axis=1), axis=3) * 2 * np.pi / SETTINGS.rays
    around = np.linalg.norm(np.roll(rings, 1, axis=2) - rings, axis=3)
    edges = ((outward - around) / (outward + around + SETTINGS.noise)).mean(2)
    falls = -np.gradient(likeness[_color_bins(rings)].mean(2), axis=1)
    return gaussian_filter1d(np.stack([edges, falls]), SETTINGS.blur, mode="nearest")


def _joined(evidence: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    return (evidence / spreads[:, None, None]).mean(0)


def _drawn(read: Callable[[], Example], fruit: _Fruit | None, margins: Margins) -> Example:
    example = read()
    truth = example.truth
    if fruit is None or truth.points is None or truth.point_classes is None:
        ids = _patches(truth.classes) if truth.ids is None else truth.ids
        return replace(example, truth=replace(truth, ids=ids))
    batches = np.split(truth.points, range(SETTINGS.clicks, len(truth.points), SETTINGS.clicks))
    shares = [fruit.radii(_rings(example.image, batch)) if len(batch) else np.empty(0) for batch in batches]
    radii = margins.growth * np.concatenate(shares) * max(truth.classes.shape)
    ids, doubtful = _disks(truth.points, radii.clip(min=1), margins.doubt, truth.classes.shape)
    drawn = np.append(np.uint8(0), truth.point_classes).astype(np.uint8)[ids]
    drawn[(ids == 0) & (doubtful if truth.crowds is None else doubtful | truth.crowds)] = UNLABELED
    classes = np.where(truth.classes == UNLABELED, drawn, truth.classes)
    ids[classes != drawn] = 0
    boxes = np.hstack([truth.points - radii[:, None], truth.points + radii[:, None]]).tolist()
    box_classes = truth.point_classes.tolist()
    for window, inside in () if truth.ids is None else _objects_in(truth.ids):
        boxes.append([window[1].start, window[0].start, window[1].stop, window[0].stop])
        box_classes.append(np.bincount(classes[window][inside]).argmax())
        ids[window][inside] = len(boxes)
    whole = Truth(classes, ids, np.reshape(boxes, (-1, 4)), np.array(box_classes, np.uint8), outlined=False)
    return replace(example, truth=replace(whole, crowds=truth.crowds))


def _objects_in(ids: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """Each one's window, and its pixels there."""
    return [(window, ids[window] == number) for number, window in enumerate(find_objects(ids), 1) if window]


def _patches(classes: np.ndarray) -> np.ndarray:
    """An id image of each class's separate patches."""
    ids = np.zeros(classes.shape, np.int32)
    for index in np.flatnonzero(class_areas(classes)[1:UNLABELED]) + 1:
        inside = classes == index
        ids[inside] = ids.max() + cv2.connectedComponents(inside.view(np.uint8))[1][inside]
    return ids


def _disks(
    centers: np.ndarray, radii: np.ndarray, doubt: float, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Numbered from 1, and what lies near them. A pixel in two disks goes to the nearer, in radii."""
    ids = np.zeros(shape, np.int32)
    nearest = np.full(shape, np.inf, np.float32)
    for number, ((x, y), radius) in enumerate(zip(centers, radii, strict=True), 1):
        reach = doubt * radius
        rows = np.arange(max(0, int(y - reach)), min(shape[0], int(y + reach) + 1))[:, None]
        columns = np.arange(max(0, int(x - reach)), min(shape[1], int(x + reach) + 1))
        distance = np.hypot(columns + 0.5 - x, rows + 0.5 - y) / radius
        ids[rows, columns] = np.where((distance <= 1) & (distance < nearest[rows, columns]), number, ids[rows, columns])
        nearest[rows, columns] = np.minimum(distance, nearest[rows, columns])
    return ids, nearest <= doubt
