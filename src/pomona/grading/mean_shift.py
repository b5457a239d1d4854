"""Mean shift in position and color, with OpenCV's window and stopping rule, on a register of pixels at a time."""

from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pomona.core.image import split_alpha
from pomona.errors import PomonaError
from pomona.kernels.jit import inlined, kernel
from pomona.kernels.processor import REGISTER_BYTES
from pomona.kernels.threads import parallel_map, thread_count
from pomona.kernels.whole_lanes import (
    add_whole,
    difference,
    dot_pairs,
    if_below,
    left_after,
    load_whole,
    splat_int32,
    splat_like,
    squared,
    total_whole,
    zero_unless,
)

_INTERLEAVED = 3  # rows; so that a window's 41 columns fill whole vectors almost exactly
_LARGEST_WINDOW_RADIUS = 127  # a window's rows and columns are counted in bytes
_LARGEST_BYTE_REACH = 225  # a squared color radius, up to which a lane needs one byte and not two
_ROWS_PER_BYTE = 8  # so many color differences within that radius sum to an int8
_MIDDLE = 128  # taken off the colors, so that they fit an int8
_MOST_BAND_ROWS = 512
_CACHED_STEPS = 1 << 14  # neighbors' paths often meet


class _Window(NamedTuple):
    radius: int
    reach: int
    """The squared color radius."""
    columns: np.ndarray
    """For each lane along the window, its column."""
    phases: np.ndarray
    """Likewise, which of the interleaved rows it holds."""


class _Summary(NamedTuple):
    """Where a whole window is near a color, as on a plain ground, its mean needs no look at its pixels."""

    lows: np.ndarray
    highs: np.ndarray
    """The extremes of each channel in the window around each pixel."""
    sums: np.ndarray
    """The integral image, in int32 that may wrap around."""


def mean_shift(
    image: ArrayLike,
    spatial_radius: int = 20,
    color_radius: float = 15,
    *,
    channels: Literal["rgb", "rg"] = "rgb",
    max_iterations: int = 5,
) -> np.ndarray:
    """Each pixel's mode color.

    A pixel moves to the mean position and color of the pixels within a square of `spatial_radius` and a sphere of
    `color_radius`, until it rests.

    Parameters
    ----------
    image : array of shape (H, W), (H, W, 3) or (H, W, 4)
    spatial_radius : int
        Half the square's side, from 1 to 127 pixels.
    color_radius : float
        In levels, under 255.
    channels : {"rgb", "rg"}
        The channels that are compared. Kim, Kwak and Ko leave blue out.
    max_iterations : int
        The most steps that a pixel takes.

    Returns
    -------
    (H, W, 3) uint8 array

    Examples
    --------
    >>> mean_shift(np.uint8([[[10, 10, 10], [14, 10, 10], [200, 0, 0]]]))[0].tolist()
    [[12, 10, 10], [12, 10, 10], [200, 0, 0]]
    """
    if channels not in ("rgb", "rg"):
        raise PomonaError(f"channels must be 'rgb' or 'rg', not {channels!r}")
    if not (1 <= spatial_radius <= _LARGEST_WINDOW_RADIUS and 0 <= color_radius < 255 and max_iterations >= 1):
        raise PomonaError("mean shift needs a spatial radius of 1 to 127, a color radius under 255 and an iteration")
    pixels = split_alpha(image)[0]
    inside = None if channels == "rgb" else np.ones(pixels.shape[:2], bool)
    return modes_of(pixels, inside, int(spatial_radius), color_radius, max_iterations)


def modes_of(
    image: np.ndarray, inside: np.ndarray | None, radius: int, color_radius: float, iterations: int = 5
) -> np.ndarray:
    """With `inside`, only those pixels move and are seen, and blue is not compared."""
    modes = image.copy()
    band_rows = min(_MOST_BAND_ROWS, -(-len(image) // thread_count()))
    reach = round(color_radius**2)
    lane = np.int8 if inside is None and reach <= _LARGEST_BYTE_REACH else np.int16
    columns, phases = np.divmod(np.arange(_INTERLEAVED * (2 * radius + 1) + REGISTER_BYTES), _INTERLEAVED)
    window = _Window(radius, reach, columns.clip(max=255).astype(lane), phases.astype(lane))

    def band(start: int) -> None:
        # The band and all that its pixels can reach.
        top = max(0, start - radius * iterations)
        stop = min(len(image), start + band_rows)
        rows = slice(top, stop + radius * iterations)
        colors = _interleave(image[rows].transpose(2, 0, 1).astype(np.int16) - _MIDDLE, lane)
        outside = None if inside is None else _interleave(255 * ~inside[None, rows], lane)
        summary = _summary_of(image[rows], radius) if inside is None else None
        _shift(colors, outside, summary, window, iterations, modes[rows], start - top, stop - top, top)

    parallel_map(band, range(0, len(image), band_rows))
    return modes


def _summary_of(image: np.ndarray, radius: int) -> _Summary:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return _Summary(cv2.erode(image, square), cv2.dilate(image, square), cv2.integral(image, sdepth=cv2.CV_32S))


def _interleave(planes: np.ndarray, lane: type) -> np.ndarray:
    """(plane, y, 3 x + k) holds the pixel at (y + k, x)."""
    count, height, width = planes.shape
    interleaved: np.ndarray = np.zeros((count, height, _INTERLEAVED * width + REGISTER_BYTES), lane)
    for below in range(min(_INTERLEAVED, height)):
        interleaved[:, : height - below, below : _INTERLEAVED * width : _INTERLEAVED] = planes[:, below:]
    return interleaved


@inlined
def _add_rows(colors: np.ndarray, outside: np.ndarray | None, at: int, center: Any, budget: Any, sums: Any) -> Any:
    """Add the color differences of those pixels in one vector whose squared distance is under `budget`."""
    reds, greens, blues, counts, ranks = sums
    plane = colors.shape[1] * colors.shape[2]
    red = difference(load_whole(colors, at), center[0])
    green = difference(load_whole(colors, at + plane), center[1])
    blue = difference(load_whole(colors, at + 2 * plane), center[2])
    third = blue if outside is None else load_whole(outside, at)
    near = left_after(left_after(left_after(budget, squared(red)), squared(green)), squared(third))
    return (
        add_whole(reds, zero_unless(near, red)),
        add_whole(greens, zero_unless(near, green)),
        add_whole(blues, zero_unless(near, blue)),
        add_whole(counts, zero_unless(near, splat_like(colors, 1))),
        add_whole(ranks, counts),  # summing the running count weighs each row by its distance from the end
    )


@inlined
def _step(
    colors: np.ndarray, outside: np.ndarray | None, summary: _Summary | None, window: _Window, origin: int, state: Any
) -> Any:
    """The mean (x, y, red, green, blue) of the pixels near `state`. Rounding counts rows from the photo's top."""
    x, y, red, green, blue = state
    _, height, pitch = colors.shape
    width = (pitch - REGISTER_BYTES) // _INTERLEAVED
    top = max(y - window.radius, 0)
    left = max(x - window.radius, 0)
    box = (left, top, min(x + window.radius + 1, width) - left, min(y + window.radius + 1, height) - top)
    if summary is not None and _farthest(summary, state) <= window.reach:
        near, xs, ys, reds, greens, blues = _sums_of_all(summary.sums, box)
    else:
        near, xs, ys, reds, greens, blues = _sums_of_near(colors, outside, window, box, (red, green, blue))
    if near == 0:
        return state
    share = 1 / near
    return (
        round((near * left + xs) * share),
        round((near * (origin + top) + ys) * share) - origin,
        round(reds * share),
        round(greens * share),
        round(blues * share),
    )


@inlined
def _farthest(summary: _Summary, state: Any) -> int:
    """No squared color distance in the window is larger."""
    x, y = state[:2]
    total = 0
    for channel, level in enumerate(state[2:]):
        total += max(summary.highs[y, x, channel] - level, level - summary.lows[y, x, channel]) ** 2
    return total


@inlined
def _sums_of_all(integral: np.ndarray, box: Any) -> Any:
    """The count of a box's pixels, and the sums of their places in it and of their colors."""
    wide, tall = box[2:]
    count = wide * tall
    places = (count, count * (wide - 1) // 2, count * (tall - 1) // 2)
    return (*places, _box_sum(integral, box, 0), _box_sum(integral, box, 1), _box_sum(integral, box, 2))


@inlined
def _box_sum(integral: np.ndarray, box: Any, channel: int) -> int:
    left, top, wide, tall = box
    lower = integral[top + tall, left + wide, channel] - integral[top + tall, left, channel]
    upper = integral[top, left + wide, channel] - integral[top, left, channel]
    return (lower - upper) & 0xFFFFFFFF


@inlined
def _sums_of_near(colors: np.ndarray, outside: np.ndarray | None, window: _Window, box: Any, color: Any) -> Any:
    """Like `_sums_of_all`, for the pixels within the color radius."""
    left, top, wide, tall = box
    red, green, blue = color
    pitch = colors.shape[2]
    groups = (tall + _INTERLEAVED - 1) // _INTERLEAVED
    groups_at_once = _ROWS_PER_BYTE if colors.itemsize == 1 else groups
    center = (
        splat_like(colors, red - _MIDDLE),
        splat_like(colors, green - _MIDDLE),
        splat_like(colors, blue - _MIDDLE),
    )
    zero = splat_like(colors, 0)
    one = splat_like(colors, 1)
    reds = greens = blues = counts = xs = rises = splat_int32(0)
    for lane in range(0, _INTERLEAVED * wide, REGISTER_BYTES // colors.itemsize):
        across = load_whole(window.columns, lane)
        phase = load_whole(window.phases, lane)
        budget = if_below(across, splat_like(colors, wide), splat_like(colors, window.reach + 1), zero)
        at = top * pitch + _INTERLEAVED * left + lane
        done = 0
        while done < groups:
            stop = min(done + groups_at_once, groups)
            sums = (zero, zero, zero, zero, zero)
            for _ in range(done, stop - 1):
                sums = _add_rows(colors, outside, at, center, budget, sums)
                at += _INTERLEAVED * pitch
            last_budget = if_below(phase, splat_like(colors, tall - _INTERLEAVED * (stop - 1)), budget, zero)
            sums = _add_rows(colors, outside, at, center, last_budget, sums)
            at += _INTERLEAVED * pitch
            done = stop
            reds = dot_pairs(one, sums[0], reds)
            greens = dot_pairs(one, sums[1], greens)
            blues = dot_pairs(one, sums[2], blues)
            counts = dot_pairs(one, sums[3], counts)
            xs = dot_pairs(across, sums[3], xs)
            rise = left_after(splat_like(colors, _INTERLEAVED * (groups - done + 1)), phase)
            rises = dot_pairs(rise, sums[3], dot_pairs(splat_like(colors, _INTERLEAVED), sums[4], rises))
    near = np.int64(total_whole(counts))
    return (
        near,
        np.int64(total_whole(xs)),
        near * _INTERLEAVED * groups - total_whole(rises),
        near * red + total_whole(reds),
        near * green + total_whole(greens),
        near * blue + total_whole(blues),
    )


@kernel
def _shift(
    colors: np.ndarray,
    outside: np.ndarray | None,
    summary: _Summary | None,
    window: _Window,
    iterations: int,
    modes: np.ndarray,
    start: int,
    stop: int,
    origin: int,
) -> None:
    width = modes.shape[1]
    keys = np.full(_CACHED_STEPS, -1, np.int64)
    steps = np.empty((_CACHED_STEPS, 5), np.int32)
    for row in range(start, stop):
        for column in range(width):
            if outside is not None and outside[0, row, _INTERLEAVED * column]:
                continue
            pixel = modes[row, column]
            state: Any = (column, row, np.int64(pixel[0]), np.int64(pixel[1]), np.int64(pixel[2]))
            for _ in range(iterations):
                x, y, red, green, blue = state
                key = (y * width + x) << 24 | red << 16 | green << 8 | blue
                slot = (y * 1021 + x + red * 7919 + green * 4099 + blue * 541) & (_CACHED_STEPS - 1)
                if keys[slot] == key:
                    known = steps[slot]
                    state = (
                        np.int64(known[0]),
                        np.int64(known[1]),
                        np.int64(known[2]),
                        np.int64(known[3]),
                        np.int64(known[4]),
                    )
                else:
                    state = _step(colors, outside, summary, window, origin, state)
                    keys[slot] = key
                    for part in range(5):
                        steps[slot, part] = state[part]
                new_x, new_y, new_red, new_green, new_blue = state
                moved = abs(new_x - x) + abs(new_y - y)
                changed = (
                    (new_red - red) ** 2 + (new_green - green) ** 2 + ((new_blue - blue) ** 2 if outside is None else 0)
                )
                if moved == 0 or moved + changed <= 1:
                    break
            pixel[0], pixel[1], pixel[2] = state[2:]
