"""From coarse outlines and patches to each fruit's own pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from pomona.kernels.jit import kernel
from pomona.methods.color.assembling import Fruit
from pomona.methods.color.choosing import Choice
from pomona.methods.color.growing import grow
from pomona.methods.color.patches import Patches
from pomona.methods.color.planes import CROSS, MATCH
from pomona.methods.color.settings import OutlineSettings

_GROUND = 1
_OWN_MATCH = 0.8  # of the mean in an outline, from which a cell surely shows its fruit


class Painting(NamedTuple):
    mask: np.ndarray
    """(h, w) uint8: the fruit with what lies across it."""
    ids: np.ndarray
    """(h, w) int32: what shows of each fruit, from 1."""
    confidence: np.ndarray
    """By id, starting with 0."""


def paint(
    image: np.ndarray, planes: np.ndarray, choice: Choice, patches: Patches, fruit: Fruit, settings: OutlineSettings
) -> Painting:
    """Sure fruit and sure ground flood what lies between them, and meet at the photo's strongest edges.

    So a highlight or an unblushed side joins its fruit, while a twig or a shadow that comes from outside does not.
    """
    confidence = np.append(1, 1 - 0.4 * np.exp(-fruit.evidence / settings.sure_evidence)).astype(np.float32)
    parts = fruit.of_outline.take(choice.ids) + fruit.of_patch.take(patches.ids)
    claimed = (parts > 0).view(np.uint8)
    if not len(fruit.evidence):
        return Painting(claimed, parts, confidence)
    own_match = np.append(-np.inf, np.minimum(_OWN_MATCH * choice.outlines.match, settings.plain_match)).astype(
        np.float32
    )
    sure = cv2.erode(claimed & (planes[MATCH] > own_match.take(choice.ids)), CROSS)
    in_doubt = np.append(True, choice.evidence < settings.sure_evidence).take(choice.ids)
    beyond = _smoothly_reached(cv2.erode(claimed, None) & in_doubt, planes, fruit.radius, settings)
    markers = _GROUND * (1 - cv2.dilate(claimed | beyond, CROSS)).astype(np.int32)
    np.copyto(markers, parts + _GROUND, where=sure.view(bool))
    cv2.watershed(image, markers)
    ids = _without_lines(image, markers) - _GROUND
    if choice.typical:
        _drop_colorless(ids, planes[MATCH], settings.painted_match * choice.typical.match)
    mask = (ids > 0).view(np.uint8)
    _fill_hulls(mask, ids, choice, fruit)
    return Painting(mask, ids, confidence)


def _smoothly_reached(start: np.ndarray, planes: np.ndarray, reach: float, settings: OutlineSettings) -> np.ndarray:
    """The cells to which a path leads on which the shares of `reach` and of `largest_drift` add up to less than 1."""
    budget = start.astype(np.float32)
    toll = np.full(budget.shape, 1 / reach, np.float32)
    weights = np.array([1, settings.chroma_weight, settings.chroma_weight], np.float32)
    grow(budget, toll, planes[:MATCH], weights / settings.largest_drift)
    return (budget > 0).view(np.uint8)


def _drop_colorless(ids: np.ndarray, match: np.ndarray, least_match: float) -> None:
    """A speck of the color may have flooded the shade around it."""
    painted = ids > 0
    numbers = ids[painted]
    surplus = np.bincount(numbers, match[painted].clip(0) - least_match)
    ids[painted] = numbers * (surplus[numbers] > 0)


def _fill_hulls(mask: np.ndarray, ids: np.ndarray, choice: Choice, fruit: Fruit) -> None:
    """Add the convex hull of what shows of each fruit within its outline."""
    corners = choice.outlines.corners.clip(0)
    boxes = np.column_stack([corners.min(1), corners.max(1) + 2]).astype(int).tolist()
    for number, (x0, y0, x1, y1) in zip(fruit.of_outline[1:], boxes, strict=True):
        window = np.s_[y0:y1, x0:x1]
        shown = (ids[window] == number).view(np.uint8)
        if rims := cv2.findContours(shown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(mask[window], cv2.convexHull(np.concatenate(rims)), (1,))


@kernel
def _without_lines(image: np.ndarray, basins: np.ndarray) -> np.ndarray:
    """A cell on a line of the watershed, or on the photo's rim, joins the neighbor that is most like it."""
    height, width = basins.shape
    joined = basins.copy()
    for y in range(height):
        for x in range(width):
            if basins[y, x] > 0:
                continue
            joined[y, x] = _GROUND
            least = np.inf
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    difference = 0.0
                    for channel in range(3):
                        difference += abs(float(image[y, x, channel]) - float(image[row, column, channel]))
                    if basins[row, column] > 0 and difference < least:
                        least = difference
                        joined[y, x] = basins[row, column]
    return joined
