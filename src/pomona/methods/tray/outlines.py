"""From the network's coarse outlines to the photo's own pixels.

Near an outline the network's probability is interpolated, and each pixel's color says whether it is nearer to the
object's color just inside or to the ground's just outside. Color counts as far as those two differ by more than they
vary, so an outline follows a clear edge to the pixel and stays smooth where there is none.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from pomona.kernels.jit import inlined, kernel
from pomona.kernels.threads import in_bands
from pomona.methods.tray.detections import Detections
from pomona.objects.split import renumber


class OutlineSettings(NamedTuple):
    """Set on the labeled outlines of the beans and sorghum sets."""

    edge_level: float = 0.42
    """How far from the ground's color to the object's the outline lies. Under a half, because rims are shaded."""
    color_noise: float = 40.0
    """The squared RGB distance that means nothing."""
    color_say: float = 0.12
    """The weight of color, against 1 for the network, for each unit of squared contrast over scatter."""
    most_color_say: float = 6.0
    own_weight: float = 0.6
    """Of a pixel's own color, beside that of its four neighbors, which smooth the sensor's noise."""


SETTINGS = OutlineSettings()
_REACH = 3  # cells around which the two colors are sampled
_WEIGHT, _COLOR, _SQUARES = 0, 1, 4  # columns of a side's sums


class _Coarse(NamedTuple):
    ids: np.ndarray
    probability: np.ndarray
    centerness: np.ndarray
    image: np.ndarray
    box: np.ndarray


def draw_outlines(look: Detections, chosen: np.ndarray, photo: np.ndarray, zoom: float = 1) -> np.ndarray:
    """The id image of the chosen detections, numbered from 1. `photo` is the one they are from, times `zoom`."""
    out = np.zeros(photo.shape[:2], np.int32)
    if chosen.any():
        ids = look.ids.copy()
        renumber(ids, np.append(0, np.cumsum(chosen) * chosen).astype(np.int32))
        probability = cv2.add(look.prediction.sample, look.prediction.disk)
        probability[(ids == 0) & (look.ids > 0)] = 0
        box = np.minimum(np.round(zoom * np.array(look.box)), 2 * photo.shape[1::-1]).astype(np.int64)
        coarse = _Coarse(ids, probability, look.prediction.centerness, look.image, box)
        in_bands(_sharpen, len(ids) + 1, coarse, photo, SETTINGS, out, cells=ids.size)
    return out


@inlined
def _first_pixel(cell: int, step: float, start: int, stop: int) -> int:
    """At or past the center of the cell before."""
    return min(start + max(int(np.ceil((cell - 0.5) * step - 0.5)), 0), stop)


@inlined
def _sum_sides(coarse: _Coarse, row: int, column: int, sums: np.ndarray) -> None:
    """The colors of the ground (row 0) and of objects (row 1) around a cell, weighted by how sure each is."""
    sums[:] = 0
    for y in range(max(row - _REACH, 0), min(row + _REACH, coarse.ids.shape[0])):
        for x in range(max(column - _REACH, 0), min(column + _REACH, coarse.ids.shape[1])):
            sureness = np.float32(2) * coarse.probability[y, np.uint64(x)] - np.float32(1)
            weight = (sureness * sureness) * (sureness * sureness)
            side = np.uint64(sureness > 0)
            red = np.float32(coarse.image[y, np.uint64(x), 0])
            green = np.float32(coarse.image[y, np.uint64(x), 1])
            blue = np.float32(coarse.image[y, np.uint64(x), 2])
            sums[side, _WEIGHT] += weight
            sums[side, _COLOR] += weight * red
            sums[side, _COLOR + 1] += weight * green
            sums[side, _COLOR + 2] += weight * blue
            sums[side, _SQUARES] += weight * (red * red + green * green + blue * blue)


@inlined
def _color_rule(sums: np.ndarray, settings: OutlineSettings, plane: np.ndarray) -> float:
    """Fill in a plane through RGB that rises by 1 from the ground's color to the object's, and is 0 at the edge.
    Returns how much it counts."""
    if min(sums[0, _WEIGHT], sums[1, _WEIGHT]) < 1:
        return 0.0
    contrast = 0.0
    scatter = sums[0, _SQUARES] / sums[0, _WEIGHT] + sums[1, _SQUARES] / sums[1, _WEIGHT]
    plane[3] = 0
    for channel in range(3):
        ground = sums[0, _COLOR + channel] / sums[0, _WEIGHT]
        inside = sums[1, _COLOR + channel] / sums[1, _WEIGHT]
        plane[channel] = inside - ground
        plane[3] -= plane[channel] * (ground + settings.edge_level * plane[channel])
        contrast += plane[channel] ** 2
        scatter -= inside * inside + ground * ground
    for term in range(4):
        plane[term] /= contrast + settings.color_noise
    return min(settings.most_color_say, settings.color_say * contrast / (max(scatter, 0) + settings.color_noise))


@inlined
def _likeness(photo: np.ndarray, y: int, x: int, plane: np.ndarray, own_weight: float) -> float:
    """From -0.5 for the ground's color to 0.5 for the object's."""
    above = max(y - 1, 0)
    below = min(y + 1, photo.shape[0] - 1)
    left = max(x - 1, 0)
    right = min(x + 1, photo.shape[1] - 1)
    total = plane[3]
    for channel in range(3):
        around = (
            photo[above, x, channel] + photo[below, x, channel] + photo[y, left, channel] + photo[y, right, channel]
        )
        total += plane[channel] * (own_weight * photo[y, x, channel] + (1 - own_weight) / 4 * around)
    return min(max(total, -0.5), 0.5)


@inlined
def _owner(corners: Any, nearness: Any, depths: Any) -> int:
    """The cells vote. One that lies deep in its object is far from the seam, so its vote reaches farther."""
    owner = 0
    most = -1.0
    for label in corners:
        votes = 0.0
        for corner in range(4):
            votes += (corners[corner] == label) * nearness[corner] * depths[corner]
        if label and votes > most:
            owner = label
            most = votes
    return owner


@kernel
def _sharpen(
    coarse: _Coarse, photo: np.ndarray, settings: OutlineSettings, out: np.ndarray, start: int, stop: int
) -> None:
    """Fill the pixels between each four cell centers."""
    ids = coarse.ids
    rows, columns = ids.shape
    x0, y0, x1, y1 = coarse.box
    step_y = (y1 - y0) / rows
    step_x = (x1 - x0) / columns
    lefts = np.array([_first_pixel(column, step_x, x0, x1) for column in range(columns + 2)])
    sums = np.zeros((2, 5), np.float32)
    plane = np.zeros(4)
    for row in range(start, stop):
        top = _first_pixel(row, step_y, y0, y1)
        bottom = _first_pixel(row + 1, step_y, y0, y1)
        upper = max(row - 1, 0)
        lower = min(row, rows - 1)
        for column in range(columns + 1):
            left = max(column - 1, 0)
            right = min(column, columns - 1)
            corners = (ids[upper, left], ids[upper, right], ids[lower, left], ids[lower, right])
            if not max(corners) or top == bottom or lefts[column] == lefts[column + 1]:
                continue
            if corners[0] == corners[1] == corners[2] == corners[3]:
                out[top:bottom, lefts[column] : lefts[column + 1]] = corners[0]
                continue
            cells = ((upper, left), (upper, right), (lower, left), (lower, right))
            depths = (
                coarse.centerness[upper, left],
                coarse.centerness[upper, right],
                coarse.centerness[lower, left],
                coarse.centerness[lower, right],
            )
            say = 0.0
            if min(corners) == 0:
                _sum_sides(coarse, row, column, sums)
                say = _color_rule(sums, settings, plane)
            for y in range(top, bottom):
                down = (y - y0 + 0.5) / step_y + 0.5 - row
                for x in range(lefts[column], lefts[column + 1]):
                    across = (x - x0 + 0.5) / step_x + 0.5 - column
                    nearness = ((1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across)
                    evidence = say * _likeness(photo, y, x, plane, settings.own_weight) - 0.5
                    for corner in range(4):
                        evidence += nearness[corner] * coarse.probability[cells[corner]]
                    if evidence > 0:
                        out[y, x] = _owner(corners, nearness, depths)
