"""The network that ships with Pomona, and what it says of each pixel. `training/tray` makes it."""

import os
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from pomona.kernels.jit import kernel
from pomona.kernels.onnx_runtime import INPUT, open_session
from pomona.kernels.threads import in_bands, thread_count

GROUND, SAMPLE, DISK, CLUTTER = range(4)
_CENTERNESS = 4
_SIZE_MULTIPLE = 32
_TILE = 1024
_TILE_MARGIN = 96
_SURE = np.float32(7)  # a lead of the ground's logit past which the other classes are under a thousandth


class Prediction(NamedTuple):
    """Float32 planes of the picture's size."""

    sample: np.ndarray
    """The probability of an object of the sample."""
    disk: np.ndarray
    """Of a coin or a printed disk."""
    clutter: np.ndarray
    """Of a card, label, ruler, bar or marker."""
    centerness: np.ndarray
    """The distance from the edge of the object or disk, scaled to peak at 1."""


def predict(image: np.ndarray) -> Prediction:
    """Tiles are joined as probabilities, before there are objects, so none can be cut or counted twice."""
    height, width = image.shape[:2]
    planes = np.zeros((len(Prediction._fields), height, width), np.float32)
    step = _TILE if height * width > (_TILE + 2 * _TILE_MARGIN) ** 2 else max(height, width)
    for top, left in product(range(0, height, step), range(0, width, step)):
        above = min(top, _TILE_MARGIN)
        before = min(left, _TILE_MARGIN)
        tile = image[top - above : top + step + _TILE_MARGIN, left - before : left + step + _TILE_MARGIN]
        padding = (0, -tile.shape[0] % _SIZE_MULTIPLE, 0, -tile.shape[1] % _SIZE_MULTIPLE)
        tile = cv2.copyMakeBorder(tile, *padding, cv2.BORDER_REFLECT)
        cells = _session(os.getpid(), thread_count()).run(None, {INPUT: tile[None]})[0]
        cells = cells.reshape(-1, 2, 2, *cells.shape[2:])
        rows = min(step, height - top)
        columns = min(step, width - left)
        in_bands(_unpack, rows, cells, above, before, planes, top, left, columns, cells=rows * columns)
    return Prediction(*planes)


@cache
def network_bytes() -> bytes:
    return files(__package__).joinpath("network.onnx").read_bytes()


@cache
def _session(process: int, threads: int) -> Any:
    """One for each process, because a forked child has none of its parent's threads."""
    return open_session(network_bytes(), threads)


@kernel
def _unpack(
    cells: np.ndarray,
    above: int,
    before: int,
    planes: np.ndarray,
    top: int,
    left: int,
    width: int,
    start: int,
    stop: int,
) -> None:
    """From logits, packed 2x2 pixels to a cell, to probabilities. Sure ground stays zero."""
    one = np.float32(1)
    for y in range(start, stop):
        row, down = divmod(y + above, 2)
        for x in range(width):
            column = np.uint64((x + before) >> 1)
            across = np.uint64((x + before) & 1)
            ground = cells[GROUND, down, across, row, column]
            sample = cells[SAMPLE, down, across, row, column]
            disk = cells[DISK, down, across, row, column]
            clutter = cells[CLUTTER, down, across, row, column]
            highest = max(sample, disk, clutter)
            if ground - highest > _SURE:
                continue
            sample = np.exp(sample - highest)
            disk = np.exp(disk - highest)
            clutter = np.exp(clutter - highest)
            share = one / (np.exp(ground - highest) + sample + disk + clutter)
            planes[0, top + y, left + x] = sample * share
            planes[1, top + y, left + x] = disk * share
            planes[2, top + y, left + x] = clutter * share
            planes[3, top + y, left + x] = one / (one + np.exp(-cells[_CENTERNESS, down, across, row, column]))
