"""What the tray would look like with nothing on it."""

import cv2
import numpy as np

from pomona.pixels.photo import resize, shape_at

_SIDES = (96, 384)
_LEAST_EDGE, _EDGE_OVER_NOISE = 5, 2.5
_LARGE_SHARE, _MOST_ROUNDS = 0.04, 3
_LIKENESS, _LEAST_LIKENESS = 0.12, 8.0  # how far a patch may be from the tray around it: a share, plus levels
_SQUARE = np.ones((3, 3), np.uint8)


def empty_tray(image: np.ndarray) -> np.ndarray:
    """The background at the photo's size. It is the smooth area that reaches the border, continued under the rest.

    Being smooth is all that is asked of it, so vignetting, uneven light and soft shadows are part of it.
    """
    side = max(image.shape[:2])
    small = resize(image, shape_at(image.shape, min(side, np.clip(side / 3, *_SIDES))))
    edges = _strongest(cv2.morphologyEx(cv2.blur(small, (2, 2)), cv2.MORPH_GRADIENT, _SQUARE))
    noise = np.searchsorted(np.cumsum(np.bincount(edges[::2, ::2].ravel())), edges[::2, ::2].size / 5)
    limit = max(_LEAST_EDGE, _EDGE_OVER_NOISE * float(noise))
    smooth = (edges <= limit).view(np.uint8)
    count, regions, stats, _ = cv2.connectedComponentsWithStats(smooth, connectivity=4)
    shares = stats[:, cv2.CC_STAT_AREA] / smooth.size
    frame = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    contact = np.bincount(frame, minlength=count) / len(frame)
    merit = np.append(0, (shares * (0.1 + contact))[1:])
    is_tray = (merit == merit.max()) | ((shares > _LARGE_SHARE) & (contact > 0.1) & (merit > 0))
    known = is_tray.view(np.uint8).take(regions)
    tray = _continued(small, known)
    # Gaps that grains enclose, and glare that brings out the tray's grain, are recognized by their color.
    for _ in range(_MOST_ROUNDS):
        alike = _strongest(cv2.absdiff(small, tray)) <= _LIKENESS * _strongest(tray) + _LEAST_LIKENESS
        before, known = (
            cv2.countNonZero(known),
            cv2.erode((alike & (edges <= 3 * limit)).view(np.uint8), _SQUARE) | known,
        )
        if cv2.countNonZero(known) < 1.003 * before:
            break
        tray = _continued(small, known)
    return cv2.resize(tray, image.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def _strongest(colors: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(colors)
    return cv2.max(cv2.max(red, green), blue)


def _continued(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Average the known pixels down a pyramid and back up, so that each gap is filled from its nearest shores."""
    weighted = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    levels = [cv2.pyrDown(cv2.copyTo(weighted, known).astype(np.float32))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels.pop()
    while levels:
        level = levels.pop()
        filled = cv2.scaleAdd(cv2.resize(filled, level.shape[1::-1]), 0.05, level)
    weights = cv2.extractChannel(filled, 3)
    colors = cv2.divide(filled, cv2.merge([weights] * 4), scale=255, dtype=cv2.CV_8U)
    return cv2.resize(cv2.cvtColor(colors, cv2.COLOR_RGBA2RGB), image.shape[1::-1])
