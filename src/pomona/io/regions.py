"""Regions as users give them: a box, named polygons, or a LabelMe file."""

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pomona.core.regions import Regions
from pomona.errors import PomonaError, blaming
from pomona.io.text import expecting_utf8

RegionsLike = str | os.PathLike[str] | Sequence[float] | Mapping[str, ArrayLike]
BOX_NAME = "box"


def regions_from(given: RegionsLike) -> Regions:
    """
    >>> regions_from("10, 20, 30, 60").polygons
    (('box', ((10.0, 20.0), (30.0, 20.0), (30.0, 60.0), (10.0, 60.0))),)
    """
    if isinstance(given, str) and re.fullmatch(r"[-+\d.,;%\s]+", given):
        if "%" in given:
            raise PomonaError(f"{given}: a region's box is in pixels, like 100,50,900,700, and takes no percentages")
        with blaming(given, "not a box like 100,50,900,700"):
            given = [float(number) for number in re.split(r"[,;\s]+", given.strip())]
    if isinstance(given, str | os.PathLike):
        with blaming(given, "is no LabelMe file"), expecting_utf8():
            return _read_labelme(Path(given))
    named = given if isinstance(given, Mapping) else {BOX_NAME: given}
    return Regions(tuple((str(name), _corners(name, shape)) for name, shape in named.items()))


def _corners(name: str, shape: ArrayLike) -> tuple[tuple[float, float], ...]:
    points = np.array(shape, float)
    if points.shape == (4,):
        x0, y0, x1, y1 = points.tolist()
        if x1 <= x0 or y1 <= y0:
            raise PomonaError(f"the region {name!r} must be left, top, right and bottom, in this order")
        return (x0, y0), (x1, y0), (x1, y1), (x0, y1)
    if points.ndim != 2 or points.shape[1] != 2:
        raise PomonaError(f"the region {name!r} must be a box x0,y0,x1,y1 or a list of corners")
    return tuple((x, y) for x, y in points.tolist())


def _read_labelme(path: Path) -> Regions:
    from pomona.io.labels.documents import label_file_bytes
    from pomona.io.labels.labelme import Document

    document = Document.model_validate(json.loads(label_file_bytes(path)))
    polygons = []
    for shape in document.shapes:
        if not shape.label.strip():
            raise PomonaError("a region has no name; give each shape a label")
        points = np.array(shape.points).reshape(-1, 2)
        match (shape.shape_type or "polygon").strip().lower():
            case "rectangle" if len(points) > 1:
                points = np.concatenate([points.min(0), points.max(0)])
            case "circle" if len(points) > 1:
                turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
                points = points[0] + math.dist(*points[:2]) * np.column_stack([np.cos(turn), np.sin(turn)])
            case "polygon" | "rotation" | "oriented_rectangle":
                pass
            case other:
                raise PomonaError(f"{shape.label!r} is a {other}; a region must be a polygon, rectangle or circle")
        polygons.append((shape.label.strip(), _corners(shape.label, points)))
    height = document.imageHeight
    width = document.imageWidth
    return Regions(tuple(polygons), drawn_on=(height, width) if height and width else None)
