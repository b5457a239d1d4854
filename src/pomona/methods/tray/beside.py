"""The outlines of what lies on a bench beside the sample: disks, and clutter such as cards and labels."""

import cv2
import numpy as np

from pomona.core.set_aside import SetAside
from pomona.methods.tray.detections import Detections
from pomona.methods.tray.settings import SETTINGS
from pomona.objects.measure import measure


def outlines_of(look: Detections, chosen: np.ndarray) -> list[np.ndarray]:
    """The convex outlines of these detections, in the photo."""
    return [_outline(look, look.ids, look.shapes, index) for index in np.flatnonzero(chosen).tolist()]


def disks_in(look: Detections) -> list[SetAside]:
    whole = (look.disk > 0.5) & (look.peak > SETTINGS.least_peak) & (look.area >= SETTINGS.least_area)
    return [SetAside("disk", outline) for outline in outlines_of(look, whole)]


def clutter_in(look: Detections) -> list[SetAside]:
    probability = look.prediction.clutter
    if probability.max() < SETTINGS.clutter_probability:
        return []
    count, ids = cv2.connectedComponents((probability > 0.5).view(np.uint8))
    shapes = measure(ids, count - 1)
    means = np.bincount(ids.ravel(), probability.ravel())[1:] / shapes["area_px"]
    large = shapes["area_px"] > max(SETTINGS.least_area, SETTINGS.least_clutter * ids.size)
    chosen = np.flatnonzero(large & (means > SETTINGS.clutter_probability))
    return [SetAside("clutter", _outline(look, ids, shapes, index)) for index in chosen.tolist()]


def _outline(look: Detections, ids: np.ndarray, shapes: dict[str, np.ndarray], index: int) -> np.ndarray:
    x0, y0, x1, y1 = (shapes[name][index] for name in ("x0_px", "y0_px", "x1_px", "y1_px"))
    points = cv2.findNonZero((ids[y0:y1, x0:x1] == index + 1).view(np.uint8))
    return look.in_photo(cv2.convexHull(points).reshape(-1, 2) + np.array([x0, y0]))
