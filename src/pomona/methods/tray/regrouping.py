"""Mending the network's splitting by shape: a crease is no border, and a clump without seams is no single grain."""

import cv2
import numpy as np

from pomona.core.objects import boxes_in
from pomona.kernels.jit import kernel
from pomona.kernels.sampling import quantile
from pomona.methods.tray.detections import Detections, described
from pomona.methods.tray.settings import SETTINGS
from pomona.objects.measure import solidity_of

_FIT_POINTS = 60  # for each grain
_FIT_STARTS = 8
_FIT_ROUNDS = 12


def regrouped(look: Detections) -> Detections:
    if not (look.sample > 0.5).any():
        return look
    ids = look.ids.copy()
    for mend in (_rejoin, _mend_holes):
        if mend(ids, look):
            look = described(look.box, look.image, look.prediction, ids.copy(), len(look.area))
    likely = (look.sample > SETTINGS.sure_score) & (look.area > SETTINGS.familiar_areas[0] * look.typical(look.area))
    small = look.area <= look.typical(look.area)
    usual = look.colored_like(likely & small)
    # The network splits most clumps. Where few grains touch, large lumpy things are another kind, such as cashews.
    touching = len(np.unique(_touching(ids, np.append(False, likely & small))))
    count = split_clumps(ids, look.shapes, likely & usual, most_clumps=1 + touching / 2)
    return look if count == len(look.area) else described(look.box, look.image, look.prediction, ids, count)


def _rejoin(ids: np.ndarray, look: Detections) -> bool:
    """Join neighbors that together are convex, unless the network is sure of both and they are too large for one."""
    typical_area = look.typical(look.area)
    unsure = (look.score < SETTINGS.sure_of_both) & (look.sample > 0.5)
    halves = (look.area < SETTINGS.two_halves / 2 * typical_area) & (look.sample > 0.5)
    pairs = _touching(ids, np.append(False, unsure | halves)) - 1
    pairs = pairs[unsure[pairs].any(1) | (look.area[pairs].sum(1) < SETTINGS.two_halves * typical_area)]
    boxes = boxes_in(look.shapes)
    areas = look.area.copy()
    owners = np.arange(len(areas))
    most_area = SETTINGS.clump_areas[0] * typical_area if look.sure.sum() >= SETTINGS.least_examples else np.inf
    for pair in pairs[np.argsort(areas[pairs].sum(1), kind="stable")]:
        first, second = pair = owners[pair]
        if first == second or areas[pair].sum() > most_area:
            continue
        x0, y0, x1, y1 = box = _joined(boxes[pair])
        window = ids[y0:y1, x0:x1]
        union = (window == first + 1) | (window == second + 1)
        is_fragment = areas[pair].min() < SETTINGS.familiar_areas[0] * typical_area
        least_solidity = SETTINGS.fragment_solidity if is_fragment else SETTINGS.one_object_solidity
        if _filled_solidity(union) > least_solidity:
            window[union] = first + 1
            owners[owners == second] = first
            areas[first] += areas[second]
            boxes[first] = box
    return bool((areas != look.area).any())


def _mend_holes(ids: np.ndarray, look: Detections) -> bool:
    """Fill false holes, and join arcs around a hole that together are convex: a ring's centerness has no peak."""
    arcs = (look.shapes["solidity"] < SETTINGS.one_object_solidity) & (look.sample > 0.5)
    outlines, nesting = cv2.findContours((ids > 0).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    boxes = boxes_in(look.shapes)
    changed = False
    for outline, (*_, parent) in zip(outlines, nesting.reshape(-1, 4), strict=True):
        if parent < 0:
            continue
        columns, rows = outline.reshape(-1, 2).T
        around = np.unique(ids[rows, columns])
        if len(around) == 1 and _is_slip(outline, around[0] - 1, look):
            cv2.fillPoly(ids, [outline], int(around[0]))
            changed = True
        if len(around) == 1 or not arcs[around - 1].any() or _hole_solidity(outline) < SETTINGS.hole_solidity:
            continue
        x0, y0, x1, y1 = box = _joined(boxes[around - 1])
        window = ids[y0:y1, x0:x1]
        ring = np.isin(window, around)
        if _filled_solidity(ring) > SETTINGS.one_object_solidity:
            window[ring] = around[0]
            boxes[around[0] - 1] = box
            changed = True
    return changed


def _is_slip(hole: np.ndarray, index: int, look: Detections) -> bool:
    """It is tiny, or has its object's color more than that of the ground around."""
    if cv2.contourArea(hole) < SETTINGS.least_hole * look.area[index]:
        return True
    rows, columns = window = look.window(index, margin=0)
    image = look.image[window]
    bare = look.ids[window] == 0
    inside = cv2.fillPoly(np.zeros(bare.shape, np.uint8), [hole], 1, offset=(-int(columns.start), -int(rows.start))) > 0
    if not (bare & inside).any() or not (bare & ~inside).any():
        return False
    color = np.median(image[bare & inside], axis=0)
    ground = np.median(image[bare & ~inside], axis=0)
    return bool(np.linalg.norm(color - look.color_of(index)) < np.linalg.norm(color - ground))


def _joined(boxes: np.ndarray) -> np.ndarray:
    return np.append(boxes[:, :2].min(0), boxes[:, 2:].max(0))


def _filled_solidity(mask: np.ndarray) -> float:
    rims = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return solidity_of(cv2.fillPoly(np.zeros(mask.shape, np.uint8), rims, 1))


def _hole_solidity(outline: np.ndarray) -> float:
    """0 for a gap of a few pixels, which has no shape to tell."""
    area = cv2.contourArea(outline)
    return area / cv2.contourArea(cv2.convexHull(outline)) if area > SETTINGS.least_area else 0


def _touching(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The pairs of ids that touch and of which either is wanted."""
    codes = np.empty(2 * np.count_nonzero(ids), np.int64)
    return np.column_stack(np.divmod(np.unique(codes[: _list_contacts(ids, wanted, codes)]), len(wanted)))


@kernel
def _list_contacts(ids: np.ndarray, wanted: np.ndarray, codes: np.ndarray) -> int:
    count = 0
    for y in range(len(ids) - 1):
        row = ids[y]
        for x in range(len(row) - 1):
            if row[x]:
                for other in (row[x + 1], ids[y + 1, x]):
                    if other and other != row[x] and (wanted[other] or wanted[row[x]]):
                        codes[count] = min(row[x], other) * len(wanted) + max(row[x], other)
                        count += 1
    return count


def split_clumps(
    ids: np.ndarray, shapes: dict[str, np.ndarray], grains: np.ndarray, most_clumps: float = np.inf
) -> int:
    """Share each clump among as many typical grains as fit its area, in place. Returns the highest id.

    `grains` says which of the objects are grains of the sample, or clumps of them. If more than `most_clumps` look like
    clumps, none is.
    """
    count = len(grains)
    if grains.sum() < SETTINGS.least_examples:
        return count
    areas = shapes["area_px"]
    least, most = SETTINGS.clump_areas
    singles = grains & (areas < least * quantile(areas[grains], 0.4))
    size = areas / quantile(areas[singles], 0.5)
    most_solidity = min(quantile(shapes["solidity"][singles], SETTINGS.lumpy), SETTINGS.one_object_solidity)
    lumpy = shapes["solidity"] < most_solidity
    # Where sizes vary much, or few grains show how much, twice the typical area tells nothing.
    least = max(least + 1 / singles.sum(), 1 + SETTINGS.clump_spreads * (1 - quantile(size[singles], 0.16)))
    clumps = grains & (size > least) & (size < most) & lumpy & ~shapes["touches_border"]
    if clumps.sum() > most_clumps:
        return count
    elongation = quantile(shapes["length_px"][singles] / shapes["width_px"][singles], 0.5)
    for index, (x0, y0, x1, y1) in zip(np.flatnonzero(clumps), boxes_in(shapes)[clumps], strict=True):
        window = ids[y0:y1, x0:x1]
        ys, xs = np.nonzero(window == index + 1)
        parts = round(size[index])
        owners = _fit_grains(xs.astype(float), ys.astype(float), parts, elongation)
        window[ys, xs] = np.where(owners, count + owners, index + 1)
        count += parts - 1
    return count


@kernel
def _fit_grains(xs: np.ndarray, ys: np.ndarray, count: int, elongation: float) -> np.ndarray:
    """Share the points among `count` ellipses of this elongation, free to move and turn: the best of several starts."""
    step = max(1, len(xs) // (_FIT_POINTS * count)) | 1
    best = np.zeros((count, 4))
    least = np.inf
    for start in range(_FIT_STARTS):
        grains = np.empty((count, 4))  # center and heading
        for grain in range(count):
            point = int((grain + (start * 0.618) % 1) / count * len(xs))
            angle = np.pi * start / _FIT_STARTS
            grains[grain] = xs[point], ys[point], np.cos(angle), np.sin(angle)
        for _ in range(_FIT_ROUNDS):
            sums = np.zeros((count, 6))
            cost = 0.0
            for point in range(0, len(xs), step):
                x, y = xs[point], ys[point]
                owner, distance = _nearest_grain(x, y, grains, elongation)
                cost += distance
                for column, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    sums[owner, column] += value
            if cost < least:
                best = grains.copy()
                least = cost
            for grain in range(count):
                if sums[grain, 0]:
                    _, x, y, xx, xy, yy = sums[grain] / sums[grain, 0]
                    angle = 0.5 * np.arctan2(2 * (xy - x * y), xx - x * x - yy + y * y)
                    grains[grain] = x, y, np.cos(angle), np.sin(angle)
    return np.array([_nearest_grain(xs[point], ys[point], best, elongation)[0] for point in range(len(xs))])


@kernel
def _nearest_grain(x: float, y: float, grains: np.ndarray, elongation: float) -> tuple[int, float]:
    owner = 0
    least = np.inf
    for grain in range(len(grains)):
        center_x, center_y, cos, sin = grains[grain]
        dx = x - center_x
        dy = y - center_y
        distance = (dx * cos + dy * sin) ** 2 + (elongation * (dy * cos - dx * sin)) ** 2
        if distance < least:
            owner = grain
            least = distance
    return owner, least
