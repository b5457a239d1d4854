"""From boxes to the pixels of the fruit inside them."""

from dataclasses import dataclass

import cv2
import numpy as np

from pomona.core.camera import Camera
from pomona.core.objects import Objects
from pomona.objects.locating.likeness import likeness_of
from pomona.objects.locating.locate import search_for, view_of
from pomona.objects.locating.regrouping import reaches
from pomona.objects.locating.settings import SETTINGS
from pomona.objects.locating.sightings import sight
from pomona.objects.locating.sizes import is_well_seen
from pomona.objects.locating.view import View
from pomona.objects.measure import measure


@dataclass(frozen=True)
class BoxSettings:
    least_fill: float = 0.1
    """Of the box. With less, the colors have not told the fruit from its ground."""
    least_piece: float = 0.1
    """Of the largest piece in the box."""
    past_outline: float = 1.08
    """Radii that a real fruit's bumps reach."""


BOXES = BoxSettings()
_LONG_LENS = 10  # times the photo's longer side; through it a ball looks round anywhere in the photo
Window = tuple[slice, slice]


def fruit_in_boxes(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """An id image: in each box, the pixels of the color that the boxes hold more of than the rest of the photo. Where
    a round outline shows they end at it, which cuts off neighbors. Where no color stands out, the box's ellipse."""
    shape = image.shape[:2]
    corners = np.rint(boxes).clip(0, [shape[1], shape[0]] * 2).astype(int)
    windows = [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in corners]
    order = np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable").tolist()
    ovals = np.zeros(shape, np.int32)
    for at in order:
        ovals[windows[at]][_reach_in(boxes[at], windows[at]) <= 1] = at + 1
    view, outlines = _round_outlines(image, ovals, boxes)
    ids = np.zeros(shape, np.int32)
    for at in order:
        window = windows[at]
        if not ids[window].size:
            continue
        reach = _reach_in(boxes[at], window)
        fruit = _fruit_in(view, window, reach, outlines.get(at))
        for other in np.unique(ids[window][fruit]).tolist():  # where boxes overlap, a pixel goes to the nearer middle
            if other:
                fruit &= (ids[window] != other) | (reach <= _reach_in(boxes[other - 1], window))
        ids[window][fruit] = at + 1
    return ids


def _round_outlines(image: np.ndarray, ovals: np.ndarray, boxes: np.ndarray) -> tuple[View, dict[int, np.void]]:
    """The photo with the fruit's colors, and the sighting of each well seen fruit, by the position of its box."""
    rough = Objects(ovals, {"object": np.arange(1, len(boxes) + 1)} | measure(ovals, len(boxes)))
    rough = rough[rough.area_px > 0]
    height, width = ovals.shape
    focal_length = _LONG_LENS * max(height, width)
    camera = Camera(focal_length, focal_length, width / 2, height / 2)
    view = view_of(rough, image, np.full(ovals.shape, np.nan, np.float32), camera)
    sightings = sight(view, search_for(rough, boxes[rough.object - 1])._replace(unread=True), split=False)
    well_seen = is_well_seen(sightings)
    return view, dict(zip((rough.object[well_seen] - 1).tolist(), sightings[well_seen], strict=True))


def _fruit_in(view: View, window: Window, reach: np.ndarray, outline: np.void | None) -> np.ndarray:
    fruit = likeness_of(view.image[window].copy(), view.likeness) > SETTINGS.like_fruit
    if outline is not None:
        pixels = np.mgrid[window].reshape(2, -1).T
        fruit &= reaches(outline, pixels).reshape(fruit.shape) < BOXES.past_outline
    fruit = _large_pieces(fruit, reach)
    return reach <= 1 if fruit.mean() < BOXES.least_fill else fruit


def _reach_in(box: np.ndarray, window: Window) -> np.ndarray:
    """For each pixel of the window: 0 at the box's middle, and 1 on the ellipse inside it."""
    left, top, right, bottom = box
    down = (2 * np.arange(window[0].start, window[0].stop) + 1 - top - bottom) / max(bottom - top, 1)
    across = (2 * np.arange(window[1].start, window[1].stop) + 1 - left - right) / max(right - left, 1)
    return np.hypot(down[:, None], across)


def _large_pieces(mask: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Without crumbs and what lies only in the box's corners, and with holes such as highlights filled."""
    count, pieces = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    sizes = np.bincount(pieces[mask & (reach <= 1)], minlength=count)
    kept = (sizes > BOXES.least_piece * sizes.max())[pieces].view(np.uint8)
    outlines = cv2.findContours(kept, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(kept, outlines, -1, 1, cv2.FILLED).view(bool)
