"""Splitting touching objects: a watershed in which shallow basins join their neighbors."""

import numpy as np

from pomona.compute.jit import kernel
from pomona.pixels.mending import root_of

_LEVELS = 4096


@kernel
def split(
    mask: np.ndarray, relief: np.ndarray, depth: float, least_dip: float, least_peak: float
) -> tuple[np.ndarray, np.ndarray]:
    """Number the hills of `relief` inside `mask` from 1, and give each one's peak height (index 0 is unused).

    Two hills stay apart when the pass between them lies under the lower peak by more than the share `depth` of
    that peak, and by more than `least_dip`, and both reach `least_peak`. With a depth of 1 these are the
    8-connected components.
    """
    height, width = mask.shape
    cells = np.flatnonzero(mask)
    heights = np.empty(len(cells), np.float32)
    flat_relief = relief.ravel()
    top = np.float32(1e-6)
    for index, cell in enumerate(cells):
        heights[index] = max(flat_relief[cell], 0)
        top = max(top, heights[index])

    # A counting sort, highest first.
    scale = (_LEVELS - 1) / top
    slots = np.zeros(_LEVELS + 1, np.int64)
    for level in heights:
        slots[_LEVELS - int(level * scale)] += 1
    slots = np.cumsum(slots)
    order = np.empty(len(cells), np.int32)
    for index, level in enumerate(heights):
        rank = _LEVELS - 1 - int(level * scale)
        order[slots[rank]] = index
        slots[rank] += 1

    ids = np.zeros((height, width), np.int32)
    parents, peaks = np.zeros(len(cells) + 1, np.int32), np.zeros(len(cells) + 1, np.float32)
    count = 0
    for place in range(len(order)):
        index = int(order[place])
        y = int(np.uint32(cells[index]) // np.uint32(width))
        x = cells[index] - y * width
        rows, columns = range(max(y - 1, 0), min(y + 2, height)), range(max(x - 1, 0), min(x + 2, width))
        level = heights[index]
        hill, steepest, mixed = np.int32(0), np.float32(-np.inf), False
        for row in rows:
            for column in columns:
                if ids[row, column]:
                    mixed |= hill != 0 and ids[row, column] != hill
                    slope = (relief[row, column] - level) * np.float32(1 if row == y or column == x else 0.7071)
                    if slope > steepest:
                        hill, steepest = ids[row, column], slope
        if hill == 0:
            count += 1
            hill = parents[count] = np.int32(count)
            peaks[count] = level
        hill = root_of(parents, hill)
        if mixed:
            for row in rows:
                for column in columns:
                    other = root_of(parents, ids[row, column])
                    lower = min(peaks[hill], peaks[other])
                    shallow = lower - level <= max(depth * lower, least_dip) or lower < least_peak
                    if other != 0 and other != hill and shallow:
                        parents[max(hill, other)] = min(hill, other)
                        hill = min(hill, other)  # hills are numbered from the highest down
        ids[y, x] = hill

    # Renumber in reading order.
    flat_ids = ids.ravel()
    numbers, kept_peaks = np.zeros(count + 1, np.int32), np.zeros(count + 1, np.float32)
    count = 0
    for cell in cells:
        hill = root_of(parents, flat_ids[cell])
        if numbers[hill] == 0:
            count += 1
            numbers[hill], kept_peaks[count] = count, peaks[hill]
        flat_ids[cell] = numbers[hill]
    return ids, kept_peaks[: count + 1]
