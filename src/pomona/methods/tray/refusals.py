"""Photos that show no tray, and whose count would be wrong."""

import cv2
import numpy as np

from pomona.errors import PomonaError
from pomona.kernels.sampling import evenly_at_most, quantile
from pomona.methods.tray.detections import Detections
from pomona.methods.tray.settings import SETTINGS

_MOST_GROUNDS = 24
_MOST_SPACINGS = 100


def check_no_holes(look: Detections, counted: np.ndarray) -> None:
    """Seeds are never so alike and so evenly spaced as the holes of a belt or a sieve."""
    shapes = look.shapes
    chroma = np.hypot(shapes["lab_a"], shapes["lab_b"])
    dark = counted & (chroma < SETTINGS.hole_chroma) & (shapes["lab_l"] < SETTINGS.hole_lightness)
    if dark.sum() < SETTINGS.least_holes:
        return
    equal = dark & (np.abs(look.area / quantile(look.area[dark], 0.5) - 1) < SETTINGS.equal_holes)
    centers = shapes["x_px"][equal] + 1j * shapes["y_px"][equal]
    if len(centers) < max(SETTINGS.least_holes, SETTINGS.equal_share * dark.sum()):
        return
    distances = np.abs(evenly_at_most(centers, _MOST_SPACINGS)[:, None] - centers)
    spacings = np.partition(distances, 1, axis=1)[:, 1]
    spacing = quantile(spacings, 0.5)
    apart = spacing > SETTINGS.least_spacing * quantile(shapes["width_px"][equal], 0.5)
    if apart and np.mean(np.abs(spacings / spacing - 1) < SETTINGS.even_spacing) > SETTINGS.even_share:
        raise PomonaError(
            f"{len(centers)} equal dark spots lie in an exact pattern, like the holes of a belt or a sieve; "
            "use a ground without holes, or teach a finder"
        )


def check_one_ground(look: Detections, counted: np.ndarray, doubts: int) -> None:
    """Among machinery, patterns pass for objects. There any doubt is taken as a sign that some have."""
    unsure = counted & (look.score < SETTINGS.firm_score) & ~look.shapes["touches_border"]
    if not (doubts or unsure.any()) or counted.sum() < SETTINGS.least_examples:
        return
    windows = [look.window(index) for index in evenly_at_most(np.flatnonzero(counted), _MOST_GROUNDS)]
    grounds = [look.ground_in(window) for window in windows if np.mean(look.ids[window] == 0) > SETTINGS.least_bare]
    if not grounds:
        return
    hues = cv2.cvtColor(np.array([grounds], np.float32) / 255, cv2.COLOR_RGB2LAB)[0, :, 1:]
    others = np.linalg.norm(hues[:, None] - hues, axis=2) > SETTINGS.other_ground
    if others.mean() > SETTINGS.mixed_grounds:
        raise PomonaError(
            "the objects lie on grounds of several colors, among things that may or may not be objects; "
            "lay the sample on one ground, or teach a finder"
        )


def check_no_thicket(look: Detections, counted: np.ndarray) -> None:
    """Leaves pass for objects, but not surely, and no ground shows between them."""
    if counted.sum() < SETTINGS.least_examples or look.typical(look.score) > SETTINGS.thicket_score:
        return
    unevenness = [_unevenness(look, index) for index in evenly_at_most(np.flatnonzero(counted), _MOST_GROUNDS)]
    if np.median(unevenness) > SETTINGS.thicket_unevenness:
        raise PomonaError(
            "the objects are unclear and lie on no even ground, as in a photo of a plant; "
            "lay the sample on a plain ground, find it by its color, or teach a finder"
        )


def _unevenness(look: Detections, index: int) -> float:
    """How much the ground varies around an object, as a share of their contrast. A cloth's weave is smoothed away."""
    width = int(look.shapes["width_px"][index]) + 1
    window = look.window(index, margin=width)
    bare = cv2.dilate((look.ids[window] > 0).view(np.uint8), None, iterations=2) == 0
    if not bare.any():
        return 0
    colors = cv2.blur(look.image[window], (width // 4 + 1,) * 2)[bare]
    ground = np.median(colors, axis=0)
    spread = np.median(np.linalg.norm(colors - ground, axis=1))
    return float(spread / (np.linalg.norm(look.color_of(index) - ground) + 1))
