"""Bars or strips of one known length."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomona.core.set_aside import SetAside
from pomona.errors import PomonaError
from pomona.methods.tray.beside import clutter_in
from pomona.methods.tray.detections import Detections
from pomona.methods.tray.search import survey


@dataclass(frozen=True)
class BarSettings:
    least_clutter: float = 0.1
    """The probability for an even strip. The user has said that there is a bar, so the network need not be sure."""
    least_fill: float = 0.8
    """The share of its enclosing rectangle that such a strip fills."""
    least_elongation: float = 4.5
    """Length over width. Labels are stouter."""
    least_length: float = 40
    """Pixels."""
    search: float = 0.25
    """How far past the rough outline its ends are sought, as a share of its length."""
    least_contrast: float = 20
    """The RGB distance between the bar and what lies past its ends."""
    equal: float = 0.04
    """Lengths this near their median are of equal bars."""


_SETTINGS = BarSettings()


def find_bars(image: np.ndarray, set_aside: tuple[SetAside, ...] | None) -> tuple[float, list[np.ndarray]]:
    """Their length in pixels, and their outlines. `set_aside` is what the tray method saw, if it has run."""
    bars = _bars_among(image, set_aside or ())
    if not bars:
        overview = survey(image)
        bars = _bars_among(image, clutter_in(overview)) or _bars_among(image, _even_strips(overview))
    if not bars:
        raise PomonaError("no bar found; it must be five times as long as wide, with both ends free and in the photo")
    lengths = np.array([length for length, _ in bars])
    if np.abs(lengths / np.median(lengths) - 1).max() > _SETTINGS.equal:
        sizes = f"{lengths.min():.0f} to {lengths.max():.0f} pixels"
        raise PomonaError(f"{len(bars)} bars were found, {sizes} long; they must all be of one length")
    return float(np.median(lengths)), [outline for _, outline in bars]


def _even_strips(look: Detections) -> list[SetAside]:
    """Rectangles that are darker or lighter than all around them. Of nested ones, the smallest."""
    gray = cv2.cvtColor(look.image, cv2.COLOR_RGB2GRAY)
    if min(gray.shape) < 3:
        return []
    strips: list[SetAside] = []
    for points in sorted(cv2.MSER.create(max_area=gray.size // 4).detectRegions(gray)[0], key=len):
        width, length = sorted(np.add(cv2.minAreaRect(points)[1], 1))
        is_strip = length > _SETTINGS.least_elongation * width and len(points) > _SETTINGS.least_fill * width * length
        if is_strip and look.prediction.clutter[points[:, 1], points[:, 0]].mean() > _SETTINGS.least_clutter:
            strip = SetAside("clutter", look.in_photo(cv2.convexHull(points)[:, 0]))
            if not any(strip.holds(*other.center) for other in strips):
                strips.append(strip)
    return strips


def _bars_among(image: np.ndarray, things: Sequence[SetAside]) -> list[tuple[float, np.ndarray]]:
    return [bar for thing in things if thing.kind == "clutter" and (bar := _measured(image, thing.outline))]


def _measured(image: np.ndarray, rough_outline: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The ends are where the colors along its axis turn into the ground's."""
    corners = cv2.boxPoints(cv2.minAreaRect(rough_outline))
    short, long = sorted((corners[1] - corners[0], corners[2] - corners[1]), key=np.linalg.norm)
    length = float(np.linalg.norm(long))
    width = max(float(np.linalg.norm(short)), 1)
    if length < max(_SETTINGS.least_length, _SETTINGS.least_elongation * width):
        return None
    center = corners.mean(0)
    along = long / length
    across = np.array([-along[1], along[0]])
    reach = round(length * (0.5 + _SETTINGS.search))
    steps = np.arange(-reach, reach + 1)
    axis = center + steps[:, None] * along
    in_photo = ((axis >= 0) & (axis <= np.array(image.shape[1::-1]) - 1)).all(1)
    steps = steps[in_photo]
    points = axis[in_photo] + np.linspace(-0.3, 0.3, 7)[:, None, None] * width * across
    x0, y0 = points.min((0, 1)).clip(0).astype(int)
    x1, y1 = points.max((0, 1)).astype(int) + 2
    places = (points - (x0, y0)).astype(np.float32)
    colors = cv2.remap(image[y0:y1, x0:x1], places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profile = np.median(colors, axis=0)
    forward = _end(profile[steps >= 0], length / 2, width)
    backward = _end(profile[steps <= 0][::-1], length / 2, width)
    if forward is None or backward is None:
        return None
    outline = [center + end * along + side * width * across for end, side in _corners(forward, -backward)]
    return forward + backward, np.array(outline, np.float32)


def _corners(front: float, back: float) -> list[tuple[float, float]]:
    return [(front, 0.6), (front, -0.6), (back, -0.6), (back, 0.6)]


def _end(profile: np.ndarray, rough_end: float, width: float) -> float | None:
    """From the center outward, the last place before the ground lasts for twice the bar's width."""
    lasting = max(4, round(2 * width))
    beyond = profile[round(rough_end + width / 2) :]
    if len(beyond) < 3:
        return None
    unlike = np.linalg.norm(profile - np.median(beyond, axis=0), axis=1)
    contrast = np.quantile(unlike[: round(rough_end)], 0.75)
    if contrast < _SETTINGS.least_contrast:
        return None
    on_bar = np.flatnonzero(unlike > contrast / 2)
    before_gaps = on_bar[np.diff(on_bar, append=np.inf) > lasting]
    last = before_gaps[np.abs(before_gaps - rough_end).argmin()]
    if last + 3 > len(profile):
        return None
    return float(last + (unlike[last] - contrast / 2) / (unlike[last] - unlike[last + 1]))
