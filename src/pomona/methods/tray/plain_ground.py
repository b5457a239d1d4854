"""Where the ground is plain, color settles what the network doubts.

Flat, pale or gray things resemble stains and shadows, and the network may give them patchy answers. A convex thing with
a sharp edge that lies by itself on an even ground is an object all the same.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from pomona.kernels.sampling import quantile
from pomona.methods.tray.network import Prediction
from pomona.methods.tray.settings import SETTINGS
from pomona.objects.measure import measure, solidity_of

Window = tuple[slice, slice]
_MARGIN = 5  # pixels of ground around a thing, beside a quarter of its size


def firm_up(prediction: Prediction, image: np.ndarray, sure: np.ndarray) -> bool:
    """Make the prediction sure of such things, in place, and tell whether there were any. `sure` is a mask."""
    sure = sure.copy()
    changed = _firm_up_from(SETTINGS.noticed, prediction, image, sure)
    if changed:  # the network sees this sample badly, and may hardly have noticed some more of it
        _firm_up_from(SETTINGS.faintly_noticed, prediction, image, sure)
    return changed


def _firm_up_from(probability: float, prediction: Prediction, image: np.ndarray, sure: np.ndarray) -> bool:
    noticed = cv2.add(prediction.sample, prediction.disk) > probability
    changed = False
    for window, region, inside in _crisp_things(image, noticed, sure):
        if prediction.clutter[window][inside].mean() > SETTINGS.noticed:
            continue
        outlined = region & (prediction.sample[window] + prediction.disk[window] > 0.5)
        if (outlined & inside).sum() > SETTINGS.firm_agreement * (outlined | inside).sum() and _is_convex(outlined):
            inside = region = outlined  # it knows a shadow from a rim
        disk = prediction.disk[window][inside].sum()
        _make_sure(prediction, window, region, inside, disk / (disk + prediction.sample[window][inside].sum()))
        sure[window] |= inside
        changed = True
    return changed


def take_blanks_for_flakes(prediction: Prediction, image: np.ndarray) -> bool:
    """Like `firm_up`, for a photo with no other sample: a stout scrap with nothing written on it is then no label."""
    changed = False
    noticed = cv2.add(prediction.clutter, prediction.sample) > 0.5  # it may waver between the two
    for window, region, inside in _crisp_things(image, noticed, np.zeros(image.shape[:2], bool)):
        shape = measure(inside.astype(np.int32), 1)
        is_stout = shape["length_px"][0] < SETTINGS.flake_elongation * shape["width_px"][0]
        middle = image[window][cv2.erode(inside.view(np.uint8), None) > 0]
        if is_stout and len(middle) and middle.std(0).max() < SETTINGS.plain_disk:
            prediction.clutter[window][region] = 0
            _make_sure(prediction, window, region, inside, disk_share=0)
            changed = True
    return changed


def _crisp_things(
    image: np.ndarray, noticed: np.ndarray, sure: np.ndarray
) -> Iterator[tuple[Window, np.ndarray, np.ndarray]]:
    """For each noticed region without a sure pixel: a window, the region in it, and the thing that lies there."""
    _, ids, boxes, _ = cv2.connectedComponentsWithStats(noticed.view(np.uint8))
    doubted = boxes[:, cv2.CC_STAT_AREA] > SETTINGS.least_firm_area
    doubted[0] = False
    doubted[ids[sure]] = False
    for number in np.flatnonzero(doubted):
        left, top, width, height, _ = boxes[number].tolist()
        margin = _MARGIN + max(width, height) // 4
        window = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
        region = ids[window] == number
        inside = crisp_thing(image[window], region)
        if inside is not None and not sure[window][inside].any():
            yield window, region, inside


def _make_sure(
    prediction: Prediction, window: Window, region: np.ndarray, inside: np.ndarray, disk_share: float
) -> None:
    distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
    own = inside | region
    prediction.sample[window][own] = inside[own] * (1 - disk_share)
    prediction.disk[window][own] = inside[own] * disk_share
    prediction.centerness[window][own] = distance[own] / distance.max()


def crisp_thing(image: np.ndarray, noticed: np.ndarray) -> np.ndarray | None:
    """The mask of what lies at `noticed`, if it is such a thing, and the picture's border is its ground."""
    border = np.ones(noticed.shape, bool)
    border[2:-2, 2:-2] = False
    ground = np.sort(image[border], axis=0)[np.count_nonzero(border) // 2]
    red, green, blue = cv2.split(cv2.absdiff(image, np.append(ground, 0.0)))
    unlike = np.maximum(np.maximum(red, green), blue)
    contrast = quantile(unlike[noticed], 0.5)
    if contrast < SETTINGS.clear_contrast * (1 + quantile(unlike[border], 0.9)):
        return None
    ids = cv2.connectedComponents((unlike > contrast / 2).view(np.uint8))[1]
    inside = ids == np.bincount(ids[noticed & (ids > 0)]).argmax()
    if inside[border].any():
        return None
    beside = cv2.dilate(inside.view(np.uint8), None, iterations=2) > cv2.dilate(inside.view(np.uint8), None)
    is_crisp = quantile(unlike[beside], 0.5) < contrast / SETTINGS.clear_contrast
    return inside if is_crisp and _is_convex(inside) else None


def _is_convex(mask: np.ndarray) -> bool:
    return solidity_of(mask) > SETTINGS.firm_solidity
