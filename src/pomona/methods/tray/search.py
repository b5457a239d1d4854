"""Choosing where and how closely to look. The network notices objects of any size, and counts those of some sizes."""

import math

import cv2
import numpy as np

from pomona.methods.tray.beside import outlines_of
from pomona.methods.tray.detections import Box, Detections, detect
from pomona.methods.tray.settings import SETTINGS

_MOST_PASSES = 2


def survey(photo: np.ndarray) -> Detections:
    """The whole photo at a size that shows roughly what lies where."""
    height, width = photo.shape[:2]
    least, most = SETTINGS.survey_pixels
    whole = (0, 0, width, height)
    first = detect(photo, whole, _zoom_for(whole, min(max(height * width / 4, least), most)))
    widths = np.sqrt(first.area)
    if first.sure.any() and widths[first.sure].sum() > widths @ first.sample / 2:
        return first
    # The objects may be too small to notice, or too large to see whole.
    looks = [first]
    for pixels in (least, min(height * width / 4, SETTINGS.second_survey_pixels)):
        zoom = _zoom_for(whole, pixels)
        if not 1 / 1.5 < zoom / first.zoom < 1.5:
            looks.append(detect(photo, whole, zoom))
    return max(looks, key=_evidence)


def close_look(photo: np.ndarray, first: Detections) -> Detections:
    """The part that holds the sample, at the zoom where its objects are best told apart."""
    look = first
    smallest, largest = SETTINGS.good_sizes
    for _ in range(_MOST_PASSES):
        if not (look.sample > 0.5).any() or smallest <= look.typical_size <= largest:
            break
        if look.typical_size > largest:
            finer = look.prediction if look.box == first.box else None
            look = detect(photo, first.box, look.zoom * SETTINGS.far_size / look.typical_size, finer=finer)
            continue
        box = _around_sample(first)
        zoom = look.zoom * SETTINGS.close_size / look.typical_size
        zoom = min(zoom, SETTINGS.most_zoom, _zoom_for(box, SETTINGS.most_pixels, most=math.inf))
        if zoom < 1.1 * look.zoom:
            break
        look = _closer(photo, first, box, zoom)
    if not (look.sample > 0.5).any() or _mean_score(look) > SETTINGS.second_below:
        return look
    box = _around_sample(first)
    zoom = min(look.zoom * SETTINGS.second_size / look.typical_size, SETTINGS.most_zoom)
    zoom = min(zoom, _zoom_for(box, SETTINGS.second_pixels, most=math.inf))
    if zoom < 1.25 * look.zoom:
        return look
    second = _closer(photo, first, box, zoom)
    return second if _mean_score(second) > _mean_score(look) + SETTINGS.second_lead else look


def _closer(photo: np.ndarray, first: Detections, box: Box, zoom: float) -> Detections:
    """A coin among small grains would be too large to judge, so the first look's word on it stands."""
    large = first.shapes["width_px"] > SETTINGS.good_sizes[1] * first.zoom / zoom
    return detect(photo, box, zoom, outlines_of(first, large & (first.disk > 0.5)))


def _mean_score(look: Detections) -> float:
    weights = look.area * look.sample
    return float(weights @ look.score / max(weights.sum(), 1))


def _zoom_for(box: Box, pixels: float, most: float = 1) -> float:
    x0, y0, x1, y1 = box
    return min(math.sqrt(pixels / (x1 - x0) / (y1 - y0)), most)


def _evidence(look: Detections) -> float:
    return look.votes.sum() / look.zoom


def _around_sample(look: Detections) -> Box:
    """With a margin for context, and for what a closer look may add."""
    likely = (look.prediction.sample > 0.3) | np.append(False, look.sample > 0.5)[look.ids]
    left, top, width, height = cv2.boundingRect(likely.view(np.uint8))
    corners = look.in_photo(np.array([[left, top], [left + width, top + height]]))
    return box_around(corners, (6 + look.typical_size) / look.zoom, look.box[:1:-1])


def box_around(points: np.ndarray, margin: float, shape: tuple[int, ...]) -> Box:
    x0, y0 = (points.min(0) - margin).clip(0).astype(int).tolist()
    x1, y1 = np.minimum(points.max(0) + margin + 1, shape[1::-1]).astype(int).tolist()
    return x0, y0, x1, y1
