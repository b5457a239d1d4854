"""Coins or disks of one known diameter."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pomona.core.set_aside import SetAside
from pomona.errors import PomonaError
from pomona.methods.tray.beside import disks_in, outlines_of
from pomona.methods.tray.detections import Detections, detect
from pomona.methods.tray.outlines import draw_outlines
from pomona.methods.tray.plain_ground import crisp_thing
from pomona.methods.tray.search import box_around, survey


@dataclass(frozen=True)
class CoinSettings:
    least_diameter: float = 24
    """Pixels. One pixel is then 4% of the scale."""
    look_diameter: float = 56
    """The pixels at which the network outlines a coin."""
    least_roundness: float = 0.9
    """Of the narrow axis to the long one, which allows a tilt of 25 degrees."""
    wobble: float = 0.02
    """The most that the outline may stray from its ellipse, as a share of the radius. Beans stray further."""
    pixel_wobble: float = 0.35
    """The straying in pixels that the grid alone causes."""
    equal: float = 0.07
    """Diameters this near their median are of equal coins. Perspective changes them by a few percent."""
    other_size: float = 1.3
    """The ratio of diameters, or else"""
    other_color: float = 25
    """the CIE76 difference, by which a plain disk must differ from every round object."""


_SETTINGS = CoinSettings()


class _Coin(NamedTuple):
    diameter: float
    wobble: float
    outline: np.ndarray


def find_coins(image: np.ndarray, set_aside: tuple[SetAside, ...] | None) -> tuple[float, list[np.ndarray]]:
    """Their diameter in pixels, and their outlines. `set_aside` is what the tray method saw, if it has run."""
    overview = survey(image) if set_aside is None else None
    disks = disks_in(overview) if overview else [one for one in set_aside or () if one.kind == "disk"]
    coins = _round_ones(image, [disk.outline for disk in disks])
    coins = coins or _round_ones(image, _lone_round_objects(overview or survey(image)))
    if not coins:
        raise PomonaError("no coin found; it must lie flat, free and whole in the photo, and differ from the grains")
    diameters = np.array([coin.diameter for coin in coins])
    if np.abs(diameters / np.median(diameters) - 1).max() > _SETTINGS.equal:
        sizes = f"{diameters.min():.0f} to {diameters.max():.0f} pixels"
        raise PomonaError(f"{len(coins)} coins or disks were found, {sizes} wide; they must all be of one size")
    return float(np.median(diameters)), [coin.outline for coin in coins]


def _lone_round_objects(look: Detections) -> list[np.ndarray]:
    """Plain disks pass for objects of the sample, but few others are like them."""
    shapes = look.shapes
    roundness = shapes["width_px"] / shapes["length_px"].clip(1)
    sizes = np.log(look.area.clip(1)) / 2
    colors = np.column_stack([shapes["lab_l"], shapes["lab_a"], shapes["lab_b"]])
    lone = roundness > 0.85
    for index in np.flatnonzero(lone):
        twins = (np.abs(sizes - sizes[index]) < np.log(_SETTINGS.other_size)) & (roundness > 0.75)
        twins &= np.linalg.norm(colors - colors[index], axis=1) < _SETTINGS.other_color
        lone[index] = twins.sum() == 1 or 3 * twins.sum() <= look.sure.sum()
    return outlines_of(look, lone)


def _round_ones(image: np.ndarray, rough_outlines: list[np.ndarray]) -> list[_Coin]:
    return [coin for outline in rough_outlines if (coin := _measured(image, outline))]


def _measured(image: np.ndarray, rough_outline: np.ndarray) -> _Coin | None:
    size = float(np.ptp(rough_outline, axis=0).max())
    if size < _SETTINGS.least_diameter / 2:
        return None
    x0, y0, x1, y1 = box_around(rough_outline, size / 2, image.shape)
    crop = np.ascontiguousarray(image[y0:y1, x0:x1])
    rough_outline = rough_outline - (x0, y0)
    rough = cv2.fillConvexPoly(np.zeros(crop.shape[:2], np.uint8), rough_outline.round().astype(np.int32), 1)
    masks = (_outlined_by_network(crop, rough_outline.mean(0), size), crisp_thing(crop, rough > 0))
    coins = [coin for mask in masks if mask is not None and (coin := _as_coin(mask, (x0, y0)))]
    return min(coins, key=lambda coin: coin.wobble, default=None)


def _outlined_by_network(crop: np.ndarray, center: np.ndarray, size: float) -> np.ndarray | None:
    look = detect(crop, (0, 0, crop.shape[1], crop.shape[0]), _SETTINGS.look_diameter / size)
    x, y = center * look.zoom
    number = look.ids[min(int(y), len(look.ids) - 1), min(int(x), look.ids.shape[1] - 1)]
    if not number or look.shapes["touches_border"][number - 1]:
        return None
    return draw_outlines(look, np.arange(len(look.area)) == number - 1, crop)


def _as_coin(mask: np.ndarray, origin: tuple[int, int]) -> _Coin | None:
    rims = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    rim = max(rims, key=len, default=np.empty(0))
    if len(rim) < _SETTINGS.least_diameter:
        return None
    center, axes, angle = cv2.fitEllipse(rim)
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
    wobble = np.linalg.norm((rim[:, 0] - center) @ turn.T / axes * 2, axis=1).std()
    diameter = math.sqrt(axes[0] * axes[1]) + 0.9  # the rim runs through its pixels' centers
    if (
        diameter < _SETTINGS.least_diameter
        or min(axes) < _SETTINGS.least_roundness * max(axes)
        or wobble > math.hypot(_SETTINGS.wobble, 2 * _SETTINGS.pixel_wobble / diameter)
    ):
        return None
    return _Coin(diameter, wobble, (cv2.convexHull(rim)[:, 0] + origin).astype(np.float32))
