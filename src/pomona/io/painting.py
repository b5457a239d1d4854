"""A photo's marks as pictures of labels."""

import base64
import os
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
import scipy
from PIL import Image

from pomona.core.image import check_size, resize_labels, shape_at
from pomona.core.labels import Truth
from pomona.errors import blaming
from pomona.io.marks import (
    BACKGROUND,
    ERASER,
    AddObject,
    AllMarked,
    Mask,
    Paint,
    Point,
    RemoveObject,
    SplitObject,
    Stroke,
)

FILE_NAME = "pomona-strokes.jsonl"
RASTER_SIDE = 1280
_SUBPIXEL_BITS = 4
_SPLIT_WIDTH = 0.003  # of the longer side: the strip along a split that is taught as background


class Layers(NamedTuple):
    """Each is (h, w), and 0 where it says nothing."""

    painted: np.ndarray
    """The labels of strokes, clicks and removed objects."""
    loaded: np.ndarray | None
    loaded_objects: np.ndarray | None
    clicks: list[AddObject]
    """Those that were not erased, removed or painted over."""


def png_text(picture: np.ndarray) -> str:
    return base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()


def mask_of(photo: str, labels: np.ndarray, objects: np.ndarray | None = None, *, outlined: bool = True) -> Mask:
    return Mask(
        id=os.urandom(8).hex(),
        photo=photo,
        png=png_text(labels),
        labels_used=np.unique(labels).tolist(),
        objects_png=None if objects is None else png_text(objects.astype(np.uint16)),
        outlined=outlined,
    )


def _decoded(text: str, photo: str, mode: str) -> np.ndarray:
    with (
        blaming(FILE_NAME, f"the mask for {photo} is damaged"),
        Image.open(BytesIO(base64.b64decode(text)), formats=["PNG"]) as picture,
    ):
        check_size(picture.height, picture.width)
        return np.array(picture.convert(mode))


def mask_layer(mark: Mask) -> np.ndarray:
    return _decoded(mark.png, mark.photo, "L")


def raster_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return shape_at(shape, min(max(shape[:2]), RASTER_SIDE))


def _fixed_points(points: Sequence[Point], shape: tuple[int, ...]) -> np.ndarray:
    return ((np.array(points) * shape[::-1] - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)


def draw_line(canvas: np.ndarray, points: Sequence[Point], width: float, value: int) -> None:
    thickness = max(2, round(width * max(canvas.shape)))
    corners = _fixed_points([points[0], *points], canvas.shape)
    cv2.polylines(canvas, [corners], False, value, thickness, shift=_SUBPIXEL_BITS)


def pixel_at(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    """Row and column."""
    x, y = point
    return min(max(int(y * shape[0]), 0), shape[0] - 1), min(max(int(x * shape[1]), 0), shape[1] - 1)


def _is_taken_back(removal: RemoveObject, later: Sequence[Paint]) -> bool:
    """By a click or a stroke of a class on the same place."""
    outline = np.array(removal.points, np.float32)
    points = [mark.point for mark in later if isinstance(mark, AddObject)]
    points += [m.points[len(m.points) // 2] for m in later if isinstance(m, Stroke) and m.label > BACKGROUND]
    return any(cv2.pointPolygonTest(outline, point, False) >= 0 for point in points)


def layers_of(paint: Sequence[Paint], shape: tuple[int, ...], *, dabs: bool = True) -> Layers:
    """For a photo of this shape, at no more than RASTER_SIDE. Without `dabs`, clicks are only listed."""
    painted = np.zeros(raster_shape(shape), np.uint8)
    loaded = objects = None
    clicks: list[AddObject] = []
    clicked = np.zeros_like(painted)
    for at, mark in enumerate(paint):
        if isinstance(mark, Mask):
            layer = resize_labels(mask_layer(mark), painted.shape)
            loaded = layer if loaded is None else cv2.copyTo(layer, layer, loaded)
            if mark.objects_png:
                objects = resize_labels(_decoded(mark.objects_png, mark.photo, "I"), painted.shape)
        elif isinstance(mark, Stroke):
            for canvas in (painted, clicked) if clicks else (painted,):
                draw_line(canvas, mark.points, mark.width, mark.label)
            if mark.label == ERASER and loaded is not None:
                draw_line(loaded, mark.points, mark.width, ERASER)
        elif isinstance(mark, AddObject):
            clicks.append(mark)
            clicked[pixel_at(mark.point, painted.shape)] = mark.label
            if dabs:
                draw_line(painted, [mark.point], mark.width, mark.label)
        elif isinstance(mark, RemoveObject):
            # One that was taken back still wipes the marks under it.
            label = ERASER if _is_taken_back(mark, paint[at + 1 :]) else BACKGROUND
            for canvas in (painted, clicked):
                cv2.fillPoly(canvas, [_fixed_points(mark.points, painted.shape)], label, shift=_SUBPIXEL_BITS)
                draw_line(canvas, [*mark.points, mark.points[0]], 0, label)
    latest = {pixel_at(click.point, painted.shape): click for click in clicks}
    return Layers(painted, loaded, objects, [click for pixel, click in latest.items() if clicked[pixel] == click.label])


def _flattened(layers: Layers, paint: Sequence[Paint]) -> np.ndarray:
    labels = layers.painted
    if layers.loaded is not None:
        labels = cv2.copyTo(labels, labels, layers.loaded)
    for mark in paint:
        if isinstance(mark, SplitObject):
            draw_line(labels, mark.points, _SPLIT_WIDTH, BACKGROUND)
    return labels


def drawn(paint: Sequence[Paint], shape: tuple[int, ...]) -> np.ndarray:
    """The label of each pixel of a photo of this shape, at no more than RASTER_SIDE."""
    return _flattened(layers_of(paint, shape), paint)


def is_complete(paint: Sequence[Paint]) -> bool:
    return any(isinstance(mark, AllMarked) for mark in paint)


def truth_of(paint: Sequence[Paint], indices: np.ndarray, counted: np.ndarray, shape: tuple[int, int]) -> Truth:
    """`indices` gives each label's class index. Loaded objects get boxes, and a wholly marked photo points."""
    layers = layers_of(paint, shape)
    classes = cv2.LUT(_flattened(layers, paint), indices)
    if layers.loaded_objects is not None:
        outlined = all(mark.outlined for mark in paint if isinstance(mark, Mask))
        return _with_objects(classes, layers.loaded_objects, counted, outlined=outlined).resized(shape)
    truth = Truth(resize_labels(classes, shape))
    if not is_complete(paint):
        return truth
    marked = cv2.LUT(layers_of(paint, shape, dabs=False).painted, indices)
    places = _stroke_centers(marked, counted)
    for click in layers.clicks:
        if counted[index := indices[click.label]] and marked[pixel_at(click.point, marked.shape)] != index:
            places.append((click.point, int(index)))
    if not places:
        return truth
    points = np.array([point for point, _ in places]) * shape[::-1]
    return replace(truth, points=points, point_classes=np.array([index for _, index in places], np.uint8))


def _with_objects(classes: np.ndarray, loaded: np.ndarray, counted: np.ndarray, *, outlined: bool) -> Truth:
    """What was painted beside the loaded objects counts as further ones."""
    inside = counted[classes]
    further = cv2.connectedComponents((inside & (loaded == 0)).view(np.uint8))[1]
    numbers = np.where(further > 0, further + loaded.max(), loaded * inside)
    ids = np.zeros(classes.shape, np.int32)
    boxes = []
    box_classes = []
    for number, window in enumerate(scipy.ndimage.find_objects(numbers), 1):
        if window:
            own = numbers[window] == number
            boxes.append((window[1].start, window[0].start, window[1].stop, window[0].stop))
            box_classes.append(np.bincount(classes[window][own]).argmax())
            ids[window][own] = len(boxes)
    return Truth(classes, ids, np.reshape(boxes, (-1, 4)), np.array(box_classes, np.uint8), outlined)


def _stroke_centers(marked: np.ndarray, counted: np.ndarray) -> list[tuple[Point, int]]:
    """Of each separate stroke on an object, with its class."""
    places = []
    for index in np.flatnonzero(counted).tolist():
        strokes = (marked == index).view(np.uint8)
        left, top, width, height = cv2.boundingRect(strokes)
        if width:
            centers = cv2.connectedComponentsWithStats(strokes[top : top + height, left : left + width])[3][1:]
            shares = (centers + np.array([left + 0.5, top + 0.5])) / marked.shape[::-1]
            places += [((x, y), index) for x, y in shares.tolist()]
    return places
