"""A photo with what was found drawn on it."""

from collections.abc import Iterator

import cv2
import numpy as np

from pomona.core.image import resize, shape_at
from pomona.core.labels import Classes
from pomona.core.objects import Objects
from pomona.core.regions import Regions
from pomona.grading.kinds import GOOD
from pomona.io.pictures import PALETTE
from pomona.kernels.jit import kernel
from pomona.tracking.lines import Line

_SIDES = (640, 1280)  # small photos are enlarged, so that outlines and numbers stay fine
_MOST_NUMBERS = 400
_REJECT = (230, 60, 20)
_FAULT = (0, 229, 255)
_LINE = (240, 228, 66)
_SET_ASIDE = (220, 60, 220)
_FONT_SCALE = 0.42
_HALF_LETTER = 3.6  # pixels
_LETTER_HEIGHT = 10


def draw_overlay(
    image: np.ndarray, mask: np.ndarray, objects: Objects, classes: Classes, regions: Regions | None = None
) -> np.ndarray:
    """Objects are outlined and numbered as in the table, rejects in red with a ring on their fault. Scene classes are
    tinted, and what was set aside is crossed out."""
    shape = shape_at(image.shape, np.clip(max(image.shape[:2]), *_SIDES))
    canvas = resize(image, shape).copy()
    colors = np.zeros((objects.object.max(initial=0) + 1, 3), np.uint8)
    colors[objects.object] = PALETTE[[classes.names.index(name) for name in objects["class"]]]
    if "verdict" in objects.columns:
        colors[objects.object[objects.verdict == "reject"]] = _REJECT
    tinted = ~classes.counted
    tinted[0] = False
    rows, columns = map(_sampled, objects.ids.shape, shape)
    _paint(canvas, rows, columns, objects.ids, colors, mask, tinted, PALETTE)
    scale = shape[1] / image.shape[1]
    for thing in objects.set_aside:
        _cross_out(canvas, thing.outline * scale)
    for name, corners in regions.outlines(image.shape) if regions else ():
        cv2.polylines(canvas, [(corners * scale).round().astype(np.int32)], True, _LINE, 2, cv2.LINE_AA)
        left, top = (corners * scale).min(0).clip(0)
        write_on(canvas, name, left + 6 + _HALF_LETTER * len(name), top + 16)
    if "fault_x_px" in objects.columns:
        for x, y, width in np.column_stack([objects.fault_x_px, objects.fault_y_px, objects.width_px]) * scale:
            if np.isfinite(x):
                ring_fault(canvas, x, y, max(3, width / 6))
    if len(objects) <= _MOST_NUMBERS:
        _label(canvas, objects, scale)
    return canvas


def _label(canvas: np.ndarray, objects: Objects, scale: float) -> None:
    """Every object gets its number, and the larger ones first a caption, wherever that covers no other caption."""
    xs = objects.x_px * scale
    # A number would hide a small object, so it goes above it.
    ys = np.where(objects.width_px * scale > 30, objects.y_px * scale + 5, objects.y0_px * scale - 3).clip(11)
    for number, x, y in zip(objects.object, xs, ys, strict=True):
        write_on(canvas, str(number), x, y)
    written = np.zeros(canvas.shape[:2], bool)
    for at in np.argsort(-objects.area_px, kind="stable"):
        for text, y in _captions(objects, at, ys[at], min(objects.y1_px[at] * scale + 11, len(canvas) - 3)):
            if not written[room := _room_for(text, xs[at], y)].any():
                write_on(canvas, text, xs[at], y)
                written[room] = True


def _captions(objects: Objects, at: int, number_y: float, below_y: float) -> Iterator[tuple[str, float]]:
    if "kind" in objects.columns and objects.kind[at] not in ("", GOOD):
        yield str(objects.kind[at]), below_y
    if "z_m" in objects.columns:
        size = f"{objects.diameter_mm[at]:.0f} mm " if objects.diameter_mm[at] > 0 else ""
        distance = f"at {objects.z_m[at]:.2f} m" if objects.z_m[at] > 0 else ""
        yield (size + distance).strip(), number_y + 15


def _room_for(text: str, x: float, y: float) -> tuple[slice, slice]:
    reach = _HALF_LETTER * len(text)
    return np.s_[max(int(y) - _LETTER_HEIGHT, 0) : int(y), max(int(x - reach), 0) : int(x + reach)]


def ring_fault(canvas: np.ndarray, x: float, y: float, radius: float) -> None:
    cv2.circle(canvas, (round(x), round(y)), round(radius), _FAULT, 1 + (radius > 10), cv2.LINE_AA)


def _cross_out(canvas: np.ndarray, outline: np.ndarray) -> None:
    cv2.polylines(canvas, [outline.round().astype(np.int32)], True, _SET_ASIDE, 2, cv2.LINE_AA)
    for slope in (1, -1):
        reach = outline @ (1, slope)
        start, end = outline[[reach.argmin(), reach.argmax()]].round().astype(int).tolist()
        cv2.line(canvas, start, end, _SET_ASIDE, 1, cv2.LINE_AA)


def draw_tracked(
    image: np.ndarray,
    objects: Objects,
    classes: Classes,
    line: Line | None,
    ejector: Line | None,
    regions: Regions | None,
    count: int,
) -> np.ndarray:
    """A frame with its objects' ids, the lines, and the count so far."""
    canvas = draw_overlay(image[..., :3], np.zeros(image.shape[:2], np.uint8), objects, classes, regions)
    for shown, color in ((line, _LINE), (ejector, _REJECT)):
        if shown:
            start, end = (
                np.rint(np.array(shown.ends(image.shape[1::-1])) * len(canvas) / len(image)).astype(int).tolist()
            )
            cv2.line(canvas, start, end, color, 2)
    canvas[:22, :110] //= 4
    write_on(canvas, f"{count:,} counted", 55, 15)
    return canvas


def write_on(canvas: np.ndarray, text: str, x: float, y: float) -> None:
    """White with a shadow, centered on x."""
    left = int(x - _HALF_LETTER * len(text))
    for color, shift in (((0, 0, 0), 1), ((255, 255, 255), 0)):
        origin = (left + shift, int(y) + shift)
        cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, _FONT_SCALE, color, 1, cv2.LINE_AA)


def _sampled(length: int, count: int) -> np.ndarray:
    """Which of `length` pixels each of `count` shows. Two spares on each side let an outline look past the edge."""
    return ((np.arange(-2, count + 2).clip(0, count - 1) + 0.5) * (length / count)).astype(np.uint32)


@kernel
def _paint(
    canvas: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    ids: np.ndarray,
    colors: np.ndarray,
    mask: np.ndarray,
    tinted: np.ndarray,
    palette: np.ndarray,
) -> None:
    height, width = canvas.shape[:2]
    for y in range(height):
        above, here, below, classes = ids[rows[y]], ids[rows[y + 2]], ids[rows[y + 4]], mask[rows[y + 2]]
        for x in range(width):
            column = columns[x + 2]
            label = here[column]
            if label:
                inside = label == above[column] == below[column] == here[columns[x]] == here[columns[x + 4]]
                color, share = colors[label], 1 if inside else 8
            elif tinted[classes[column]]:
                color, share = palette[classes[column]], 3
            else:
                continue
            for channel in range(3):
                canvas[y, x, channel] = (canvas[y, x, channel] * (8 - share) + color[channel] * share) // 8
