"""Numbers for each object's size, shape, color and texture. None depends on its rotation or on the background."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pomona.compute.jit import kernel
from pomona.objects.table import Objects


class Trait(NamedTuple):
    name: str
    low: str | None
    """What to say when it is too low; None where low is no fault."""
    high: str
    least_spread: float = 0.05
    """Differences below this mean nothing, however alike the teaching samples are."""


_SIGMAS = (0.65, 1.1, 1.9, 3.4, 6.4)  # finer detail depends on the camera and on resampling
_MARKS = ("marks", "darkest mark")
TRAITS = (
    Trait("area", "undersized", "oversized", 0.02),
    Trait("elongation", "misshapen", "misshapen", 0.01),
    *(Trait(name, None, "broken") for name in ("concavity", "off-ellipse", "deepest dent", "corners", "raggedness")),
    Trait("lightness", "too dark", "too light", 0.01),
    *(Trait(name, "off color", "off color", 0.002) for name in ("hue", "chroma")),
    *(Trait(f"{name} spread", None, "discolored") for name in ("lightness", "hue", "chroma")),
    Trait("darkest part", None, "spotted"),
    Trait("lightest part", None, "pale patches"),
    Trait("dark rim", "discolored", "discolored", 0.005),
    *(
        Trait(f"{name} at scale {scale}", None, fault)
        for scale in range(len(_SIGMAS) - 1)
        for name, fault in (("texture", "rough"), *((mark, "spotted" if scale else "cracked") for mark in _MARKS))
    ),
    *(
        Trait(f"color {name} at scale {scale}", None, "discolored")
        for scale in range(2)
        for name in ("texture", "marks")
    ),
)
SHAPE_TRAITS = 7
"""The first ones, which mean nothing for an object that the photo's edge cuts."""
TYPICAL_PIXELS = 96
"""A typical object is looked at with at most this many pixels along its length."""
_LARGEST_PATCH = 256
_RAYS = 64
# What pixel steps alone add to the outline's traits, in pixels. It is taken off, or small objects would seem broken.
_PIXEL_CONCAVITY, _PIXEL_STEPS = 0.3, np.array([0.2, 0.4, 0.08, 0.15])


def pixel_sizes(objects: Objects, in_mm: bool) -> np.ndarray:
    """The side of a pixel at each object, in the grader's unit."""
    return np.sqrt(objects.area_mm2 / objects.area_px) if in_mm else np.ones(len(objects))


def describe(image: np.ndarray, objects: Objects, pitch: float, in_mm: bool) -> np.ndarray:
    """A row of TRAITS per object. Textures are sampled every `pitch` units, whatever the photo's resolution."""
    table = np.empty((len(objects), len(TRAITS)))
    units = pixel_sizes(objects, in_mm)
    length, width = (objects.length_mm, objects.width_mm) if in_mm else (objects.length_px, objects.width_px)
    table[:, 0], table[:, 1] = np.log(objects.area_px * units**2), np.log(length / width)
    table[:, 2] = np.log((1 - objects.solidity - _PIXEL_CONCAVITY / np.sqrt(objects.area_px / np.pi)).clip(0) + 0.01)
    for row, number, (x0, y0, x1, y1), unit in zip(table, objects.object, objects.xyxy.tolist(), units, strict=True):
        inside = (objects.ids[y0:y1, x0:x1] == number).view(np.uint8)
        row[3:SHAPE_TRAITS] = _outline_traits(inside)
        row[SHAPE_TRAITS:] = _surface_traits(
            image[y0:y1, x0:x1], inside, min(unit / pitch, _LARGEST_PATCH / max(inside.shape))
        )
    return table


def _outline_traits(inside: np.ndarray) -> np.ndarray:
    """How the outline departs from the ellipse with the same moments."""
    moments = cv2.moments(inside, binaryImage=True)
    spread = np.array([moments["mu20"], moments["mu11"], moments["mu02"]]) / moments["m00"] + (1 / 12, 0, 1 / 12)
    outline = max(cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    radii = _radii(outline, moments["m10"] / moments["m00"], moments["m01"] / moments["m00"], spread)
    waves = np.abs(np.fft.rfft(radii)) ** 2 * (2 / _RAYS**2)
    # The third wave is an egg's taper, which sound grains have too.
    squares = np.array([radii.var(), (radii.mean() - radii.min()) ** 2, waves[4:9].sum(), waves[9:].sum()])
    return np.log(np.sqrt((squares - _PIXEL_STEPS**2 * np.pi / moments["m00"]).clip(0)) + 0.004)


@kernel
def _radii(outline: np.ndarray, x: float, y: float, spread: np.ndarray) -> np.ndarray:
    """The mean radius along each ray, once the ellipse is squeezed into the unit circle."""
    xx, xy, yy = spread
    lean = xy / xx
    wide, tall = 2 * np.sqrt(xx), 2 * np.sqrt(yy - lean * xy)
    sums, counts = np.zeros(_RAYS), np.zeros(_RAYS)
    for point in range(len(outline)):
        dx, dy = outline[point, 0] - x, outline[point, 1] - y
        u, v = dx / wide, (dy - lean * dx) / tall
        ray = int((np.arctan2(v, u) / (2 * np.pi) + 1) * _RAYS) % _RAYS
        sums[ray] += np.sqrt(u * u + v * v)
        counts[ray] += 1
    radii, last = np.empty(_RAYS), sums.sum() / counts.sum()
    for ray in range(-_RAYS, _RAYS):  # twice around, so that empty rays at the start repeat the one before too
        last = radii[ray] = sums[ray] / counts[ray] if counts[ray] else last
    return radii


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    return np.sort(values)[[int(share * len(values)) for share in shares]]


def _surface_traits(crop: np.ndarray, inside: np.ndarray, zoom: float) -> np.ndarray:
    size = (max(3, round(inside.shape[1] * zoom)), max(3, round(inside.shape[0] * zoom)))
    how = cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR
    patch, inside = (
        cv2.resize(crop, size, interpolation=how),
        cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST_EXACT),
    )
    framed = cv2.copyMakeBorder(inside, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = np.ascontiguousarray(cv2.distanceTransform(framed, cv2.DIST_L2, 3)[1:-1, 1:-1])
    deepest = depth.max()
    margin = min(2.5, deepest / 2)  # the outermost pixels are mixed with the background
    body = np.flatnonzero(depth >= margin)
    red, green, blue = cv2.split(patch.astype(np.float32) + np.float32(8))
    total = red + green + blue
    # Ratios, so that the strength of the light shows in the lightness alone.
    planes = (cv2.log(total), (red - green) / total, (red + green - 2 * blue) / total)
    spans = np.array([_quantiles(plane.take(body), 0.01, 0.1, 0.5, 0.9, 0.99) for plane in planes])
    darkest, _, middle, _, lightest = spans[0]
    rim = depth.take(body) < margin + 0.25 * deepest
    traits = [spans[:, 2], np.log(spans[:, 3] - spans[:, 1] + (0.02, 0.003, 0.005))]
    traits.append(np.log([middle - darkest + 0.05, lightest - middle + 0.02]))
    traits.append([middle - (planes[0].take(body)[rim].mean() if rim.any() else middle)])

    weights = (depth >= margin).astype(np.float32)
    fine = cv2.merge([*(plane * weights for plane in planes), weights])
    core = np.flatnonzero(depth >= min(4, deepest / 2))

    def blurred(sigma: float) -> list[np.ndarray]:
        """Blurred with the weights, so that nothing outside the object leaks in."""
        sums = cv2.GaussianBlur(fine, (2 * round(2 * sigma) + 1,) * 2, sigma, borderType=cv2.BORDER_CONSTANT)
        *values, weight = sums.reshape(-1, 4).take(core, axis=0).T
        return [value / weight for value in values]

    color_traits = []
    for scale, (before, after) in enumerate(pairwise(map(blurred, _SIGMAS))):
        band = before[0] - after[0]
        traits.append(
            np.log(np.append(_quantiles(np.abs(band), 0.5, 0.97), max(-_quantiles(band, 0.003)[0], 0)) + 0.002)
        )
        if scale >= 2:
            tint = np.hypot(before[1] - after[1], (before[2] - after[2]) / 2)
            color_traits.append(np.log(_quantiles(tint, 0.5, 0.98) + 0.0005))
    return np.concatenate([*traits, *color_traits])
