"""Every measure of every object, in one pass over its pixels."""

import numpy as np

from pomona.kernels.jit import inlined, kernel
from pomona.kernels.run_lengths import runs_by_object
from pomona.kernels.threads import parallel_map, thread_count
from pomona.objects.hull import calipers, hull_area, hull_side

_SHAPE_COLUMNS = (
    *("x_px", "y_px", "x0_px", "y0_px", "x1_px", "y1_px", "area_px", "perimeter_px"),
    *("length_px", "width_px", "angle_deg", "circularity", "solidity"),
)
_COLOR_COLUMNS = ("red", "green", "blue", "lab_l", "lab_a", "lab_b")
MEASURES = (*_SHAPE_COLUMNS, *_COLOR_COLUMNS, "touches_border")
_WHOLE_NUMBERS = ("x0_px", "y0_px", "x1_px", "y1_px", "area_px")
_SHAPES = len(_SHAPE_COLUMNS)
_RUNS_PER_THREAD = 500
# Where the kernels write each measure.
_X, _Y, _X0, _Y0, _X1, _Y1, _AREA, _PERIMETER, _LENGTH, _WIDTH, _ANGLE, _CIRCULARITY, _SOLIDITY = range(_SHAPES)
_RED, _GREEN, _BLUE, _LAB_L, _LAB_A, _LAB_B = range(_SHAPES, _SHAPES + len(_COLOR_COLUMNS))

_UNWARPED = np.eye(2)
_ROOT_STEPS = 2048
_levels = np.arange(256) / 255
_linear = np.where(_levels > 0.04045, ((_levels + 0.055) / 1.055) ** 2.4, _levels / 12.92)
_to_xyz = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_LINEAR = (_linear * _ROOT_STEPS).astype(np.float32)
_TO_XYZ = (_to_xyz / [[0.95047], [1.0], [1.08883]]).astype(np.float32)  # relative to D65 white
_steps = np.arange(_ROOT_STEPS + 4) / _ROOT_STEPS
_LAB_CURVE = np.where(_steps > 0.008856, np.cbrt(_steps), 7.787 * _steps + 16 / 116).astype(np.float32)


def measure(ids: np.ndarray, count: int, image: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Columns for objects 1 to `count` of an int32 id image; colors too if `image` is given.

    An id without pixels has area 0.
    """
    runs, starts = runs_by_object(ids, count)
    names = _SHAPE_COLUMNS + (() if image is None else _COLOR_COLUMNS)
    table = np.zeros((count, len(names)))
    parts = max(1, min(thread_count(), len(runs) // _RUNS_PER_THREAD))

    def measure_part(part: int) -> None:
        _measure_shapes(ids, runs, starts, table, part, parts)
        if image is not None:
            _measure_colors(image, runs, starts, table, part, parts)

    parallel_map(measure_part, range(parts))
    columns = dict(zip(names, np.ascontiguousarray(table.T), strict=True))
    columns |= {name: columns[name].astype(np.int64) for name in _WHOLE_NUMBERS}
    near_edge = (columns["x0_px"] == 0) | (columns["y0_px"] == 0)
    far_edge = (columns["x1_px"] == ids.shape[1]) | (columns["y1_px"] == ids.shape[0])
    return columns | {"touches_border": near_edge | far_edge}


def solidity_of(mask: np.ndarray) -> float:
    """Of one mask that is not empty, in a fraction of the time that all measures take."""
    return np.count_nonzero(mask) / _hull_area_of(runs_by_object(mask.astype(np.int32), 1)[0])


@kernel
def _hull_area_of(runs: np.ndarray) -> int:
    return hull_area(hull_side(runs, False), hull_side(runs, True))


def sizes_under(ids: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Lengths and widths of objects 1 to n, each after its own (2, 2) linear map."""
    return _sizes_under(*runs_by_object(ids, len(warps)), np.ascontiguousarray(warps))


@kernel
def _sizes_under(all_runs: np.ndarray, starts: np.ndarray, warps: np.ndarray) -> np.ndarray:
    sizes = np.empty((2, len(warps)))
    for index in range(len(warps)):
        runs = all_runs[starts[index] : starts[index + 1]]
        sizes[0, index], sizes[1, index] = calipers(hull_side(runs, False), hull_side(runs, True), warps[index])
    return sizes


@inlined
def _entries(ids: np.ndarray, label: int, y: int, first: int, stop: int) -> int:
    """How many of these pixels lie outside the object."""
    inside = 0
    if y >= 0:
        part = ids[y, max(first, 0) : stop]
        for x in range(len(part)):
            inside += part[x] == label
    return stop - first - inside


@kernel
def _measure_shapes(
    ids: np.ndarray, all_runs: np.ndarray, starts: np.ndarray, table: np.ndarray, part: int, parts: int
) -> None:
    for index in range(part, len(table), parts):
        runs = all_runs[starts[index] : starts[index + 1]]
        if len(runs) == 0:
            continue
        top, origin = runs[0, 0], runs[0, 1]
        x0, x1 = origin, origin
        area = sum_x = sum_y = sum_xx = sum_xy = sum_yy = straight = slanted = 0.0
        for run in range(len(runs)):
            y, first, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            size = float(stop - first)
            across, down = (first + stop - 1) / 2 - origin, float(y - top)
            x0, x1 = min(x0, first), max(x1, stop)
            area += size
            sum_x += size * across
            sum_y += size * down
            sum_xx += size * (across * across + (size * size - 1) / 12)
            sum_xy += size * across * down
            sum_yy += size * down * down
            straight += 1 + _entries(ids, index + 1, y - 1, first, stop)
            for shift in (-1, 1):
                slanted += _entries(ids, index + 1, y - 1, first + shift, stop + shift)
        x, y = sum_x / area, sum_y / area
        tilt = 0.5 * np.arctan2(2 * (x * y - sum_xy / area), (sum_xx - sum_yy) / area - x * x + y * y)
        perimeter = np.pi / 4 * (straight + slanted / np.sqrt(2))  # Crofton's formula with four directions
        left, right = hull_side(runs, False), hull_side(runs, True)
        length, width = calipers(left, right, _UNWARPED)
        row = table[index]
        row[_X], row[_Y] = origin + x, top + y
        row[_X0], row[_Y0] = x0, top
        row[_X1], row[_Y1] = x1, runs[-1, 0] + 1
        row[_AREA] = area
        row[_PERIMETER] = perimeter
        row[_LENGTH], row[_WIDTH] = length, width
        row[_ANGLE] = np.degrees(tilt)
        row[_CIRCULARITY] = min(1.0, 4 * np.pi * area / perimeter**2)
        row[_SOLIDITY] = area / hull_area(left, right)


@inlined
def _lab_curve(axis: int, red: float, green: float, blue: float) -> float:
    value = _TO_XYZ[axis, 0] * red + _TO_XYZ[axis, 1] * green + _TO_XYZ[axis, 2] * blue
    step = np.uint32(value)
    return _LAB_CURVE[step] + (value - np.float32(step)) * (_LAB_CURVE[step + np.uint32(1)] - _LAB_CURVE[step])


@kernel
def _measure_colors(
    image: np.ndarray, runs: np.ndarray, starts: np.ndarray, table: np.ndarray, part: int, parts: int
) -> None:
    for index in range(part, len(table), parts):
        area = reds = greens = blues = 0
        sum_x = sum_y = sum_z = 0.0
        for run in range(starts[index], starts[index + 1]):
            pixels = image[runs[run, 0], runs[run, 1] : runs[run, 2]]
            area += len(pixels)
            for x in range(len(pixels)):
                reds += pixels[x, 0]
                greens += pixels[x, 1]
                blues += pixels[x, 2]
                red, green, blue = _LINEAR[pixels[x, 0]], _LINEAR[pixels[x, 1]], _LINEAR[pixels[x, 2]]
                sum_x += _lab_curve(0, red, green, blue)
                sum_y += _lab_curve(1, red, green, blue)
                sum_z += _lab_curve(2, red, green, blue)
        row = table[index]
        row[_RED], row[_GREEN], row[_BLUE] = reds / area, greens / area, blues / area
        row[_LAB_L] = 116 * sum_y / area - 16
        row[_LAB_A] = 500 * (sum_x - sum_y) / area
        row[_LAB_B] = 200 * (sum_y - sum_z) / area
