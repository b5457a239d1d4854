"""Making a photo's objects agree with what a person marked on it.

The work is done at the size of the marks, whatever the photo's, so that the app and a run find the same objects.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from pomona.core.labels import UNLABELED
from pomona.io.marks import BACKGROUND, Paint, SplitObject, Stroke
from pomona.io.painting import Layers, draw_line, is_complete, layers_of, pixel_at

Window = tuple[slice, slice]


@dataclass(frozen=True)
class CorrectionSettings:
    """All chosen by hand."""

    core: float = 0.5
    """A mark is on an object when it reaches this share of the object's greatest depth, and else only grazes it."""
    held_share: float = 0.5
    """A mark is on an object, too, when this share of the mark lies there."""
    least_piece: float = 0.12
    """Of an object's area. A split makes no smaller object."""
    usual_radius: float = 0.03
    """Of an added object, as a share of the longer side, where no other object shows the size."""
    scrap: float = 0.5
    """Of the usual area. What was found under a mark may be only a part of the object if it is smaller."""
    reach: float = 1.5
    """In usual radii: how far from its mark an added object may reach."""
    least_reach: float = 0.3
    """In usual radii: how much it takes whatever the colors."""


SETTINGS = CorrectionSettings()


class Draft:
    """An id image while it is corrected, with each object's class and whether a person had a part in it."""

    def __init__(self, ids: np.ndarray, classes: Sequence[int]) -> None:
        self.ids = ids
        self.classes = [0, *classes]
        self.by_hand = [False] * len(self.classes)

    def new_object(self, class_index: int) -> int:
        self.classes.append(class_index)
        self.by_hand.append(True)
        return len(self.classes) - 1

    def windows(self) -> dict[int, Window]:
        return {number: window for number, window in enumerate(scipy.ndimage.find_objects(self.ids), 1) if window}

    def keep(self, kept: np.ndarray) -> None:
        """`kept` is by number."""
        self.ids = (np.arange(len(kept), dtype=np.int32) * kept)[self.ids]


def correct(
    draft: Draft, image: np.ndarray, paint: Sequence[Paint], indices: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """Change `draft`, and return the class that was marked on each pixel, or UNLABELED.

    `indices` gives each label's class index.
    """
    holding = [mark for mark in paint if not _only_teaches(mark)]
    layers = layers_of(holding, image.shape, dabs=False)
    marked = cv2.LUT(layers.painted, indices)
    if layers.loaded is not None and layers.loaded_objects is not None:
        _take_loaded(draft, cv2.LUT(layers.loaded, indices), layers.loaded_objects, counted)
    barred = cv2.LUT(marked, (~counted & (np.arange(256) != UNLABELED)).view(np.uint8)).view(bool)
    seeds = _seeds(draft, marked, layers, indices, counted)
    _follow_marks(draft, seeds, barred, image)
    for mark in paint:
        if isinstance(mark, SplitObject):
            _split(draft, mark)
    if is_complete(paint) and seeds.any():
        draft.keep(np.array(draft.by_hand))
    return marked


def _only_teaches(mark: Paint) -> bool:
    return isinstance(mark, Stroke) and mark.label > BACKGROUND and not mark.one_object


def _take_loaded(draft: Draft, classes: np.ndarray, objects: np.ndarray, counted: np.ndarray) -> None:
    """Loaded objects replace those that were found, except where the labels say nothing."""
    known = classes != UNLABELED
    areas = np.bincount(draft.ids.ravel(), minlength=len(draft.classes))
    draft.keep(2 * np.bincount(draft.ids[~known], minlength=len(areas)) > areas)
    draft.ids[known] = 0
    for number, window in enumerate(scipy.ndimage.find_objects(objects), 1):
        if window and (inside := (objects[window] == number) & counted[classes[window]]).any():
            draft.ids[window][inside] = draft.new_object(int(np.bincount(classes[window][inside]).argmax()))


def _seeds(draft: Draft, marked: np.ndarray, layers: Layers, indices: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """An id image with a new object for each separate stroke, and for each click beside the strokes."""
    seeds = np.zeros(marked.shape, np.int32)
    for class_index in np.flatnonzero(counted).tolist():
        strokes = (marked == class_index).view(np.uint8)
        left, top, width, height = cv2.boundingRect(strokes)
        if width:
            window = np.s_[top : top + height, left : left + width]
            count, pieces = cv2.connectedComponents(strokes[window])
            np.add(pieces, len(draft.classes) - 1, out=seeds[window], where=pieces > 0)
            for _ in range(count - 1):
                draft.new_object(class_index)
    for click in layers.clicks:
        pixel = pixel_at(click.point, seeds.shape)
        class_index = int(indices[click.label])
        if counted[class_index] and draft.classes[seeds[pixel]] != class_index:
            seeds[pixel] = draft.new_object(class_index)
    return seeds


def _follow_marks(draft: Draft, seeds: np.ndarray, barred: np.ndarray, image: np.ndarray) -> None:
    """An object with seeds on it is shared among them, and one with only background on it goes."""
    seeded = seeds > 0
    is_marked = seeded | barred
    places = np.flatnonzero(seeded)
    numbers = seeds.ravel()[places]
    seed_areas = np.bincount(numbers, minlength=len(draft.classes))
    windows = draft.windows()
    radius = _usual_radius(list(windows.values()), seeds.shape)
    placed = set()
    for number in np.unique(draft.ids[is_marked]).tolist():
        if not number:
            continue
        window = windows[number]
        ids = draft.ids[window]
        inside = ids == number
        core = _core(inside)
        overlaps = np.bincount(seeds[window][inside], minlength=len(seed_areas))
        is_on = (overlaps >= SETTINGS.held_share * seed_areas) & (overlaps > 0)
        is_on[seeds[window][core]] = True
        is_on[0] = False
        if is_on.any():
            ids[inside] = _nearest(seeds[window] * is_on[seeds[window]])[inside]
            if np.count_nonzero(inside) >= SETTINGS.scrap * np.pi * radius**2:
                placed.update(np.flatnonzero(is_on).tolist())
        elif barred[window][core].any():
            ids[inside] = 0
    cv2.copyTo(seeds, is_marked.view(np.uint8), draft.ids)
    if missed := set(np.flatnonzero(seed_areas).tolist()) - placed:
        for number in sorted(missed):
            rows, columns = np.divmod(places[numbers == number], seeds.shape[1])
            box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            window = _widened(box, SETTINGS.reach * radius)
            _grow(draft.ids[window], number, seeds[window], image[window], barred[window], radius)


def _usual_radius(windows: Sequence[Window], shape: tuple[int, ...]) -> float:
    sides = [(rows.stop - rows.start + columns.stop - columns.start) / 2 for rows, columns in windows]
    return float(np.median(sides)) / 2 if sides else SETTINGS.usual_radius * max(shape)


def _core(inside: np.ndarray) -> np.ndarray:
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return depth >= SETTINGS.core * depth.max()


def _nearest(seeds: np.ndarray) -> np.ndarray:
    """Each pixel gets the number of the nearest seed."""
    free = (seeds == 0).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(free, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return seeds[seeds > 0][nearest - 1]


def _widened(window: Window, margin: float) -> Window:
    rows, columns = (slice(max(0, side.start - int(margin) - 2), side.stop + int(margin) + 2) for side in window)
    return rows, columns


def _grow(
    ids: np.ndarray, number: int, seeds: np.ndarray, image: np.ndarray, barred: np.ndarray, radius: float
) -> None:
    """From its mark, and what was found of it, out to the strongest edge around it."""
    distance = cv2.distanceTransform((seeds != number).view(np.uint8), cv2.DIST_L2, 3)
    is_taken = barred | ((ids > 0) & (ids != number))
    markers = np.where((distance <= SETTINGS.least_reach * radius) | (ids == number), 2, 0).astype(np.int32)
    markers[is_taken | (distance > SETTINGS.reach * radius)] = 1
    smooth = cv2.GaussianBlur(image, (0, 0), max(radius / 12, 0.5))
    # OpenCV keeps the outermost pixels for itself.
    basins = cv2.watershed(np.pad(smooth, ((1, 1), (1, 1), (0, 0)), "edge"), np.pad(markers, 1))[1:-1, 1:-1]
    ids[(basins != 1) & ~is_taken] = number


def _split(draft: Draft, mark: SplitObject) -> None:
    """Cut what the line crosses. Through the object at its middle, a line that falls short is carried on."""
    points = np.array(mark.points)
    span = points[-1] - points[0]
    line, carried_on = np.zeros((2, *draft.ids.shape), np.uint8)
    draw_line(line, mark.points, 0, 1)
    draw_line(carried_on, [tuple(points[0] - span), *mark.points, tuple(points[-1] + span)], 0, 1)
    on_line = draft.ids[line.view(bool)]
    if not on_line.any():
        return
    main = np.bincount(on_line[on_line > 0]).argmax()
    windows = draft.windows()
    for number in np.unique(on_line[on_line > 0]).tolist():
        window = windows[number]
        inside = draft.ids[window] == number
        for cut in (line, carried_on) if number == main and 2 * np.mean(on_line == main) > 1 else (line,):
            _, pieces = cv2.connectedComponents((inside & (cut[window] == 0)).view(np.uint8), connectivity=4)
            is_large = np.bincount(pieces.ravel()) >= SETTINGS.least_piece * np.count_nonzero(inside)
            is_large[0] = False
            if is_large.sum() > 1:
                numbers = [draft.new_object(draft.classes[number]) if large else 0 for large in is_large]
                draft.ids[window][inside] = _nearest(np.array(numbers)[pieces])[inside]
                break
