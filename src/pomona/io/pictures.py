"""Writing masks, id pictures and overlays."""

import zlib
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from pomona.errors import PomonaError

_MOST_IDS = 65535
# Okabe and Ito's colors, which color-blind people can tell apart, led by those that stand out on foliage.
_CLASS_COLORS = ("#56b4e9", "#f0e442", "#cc79a7", "#e69f00", "#0072b2", "#d55e00", "#009e73", "#dddddd")


def class_color(index: int) -> str:
    return _CLASS_COLORS[(index - 1) % len(_CLASS_COLORS)] if index else "#000000"


PALETTE = np.array([list(bytes.fromhex(class_color(index)[1:])) for index in range(256)], np.uint8)


def write_mask(file: BinaryIO, classes: np.ndarray) -> None:
    picture = Image.fromarray(classes)
    picture.putpalette(PALETTE.tobytes())
    picture.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)


def write_ids(file: BinaryIO, ids: np.ndarray, highest: int) -> None:
    if highest > _MOST_IDS:
        raise PomonaError(f"{highest:,} objects do not fit a 16-bit id picture; leave `objects` out of --write")
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP, cv2.IMWRITE_PNG_COMPRESSION, 1]
    file.write(cv2.imencode(".png", ids.astype(np.uint16), options)[1])


def write_jpeg(file: BinaryIO, image: np.ndarray, quality: int = 85) -> None:
    file.write(cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1])
