"""From the paths a user gives to photos with names of their own."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pomona.errors import PomonaError, blaming, warn_passed_over
from pomona.io.photos import PHOTO_SUFFIXES, list_files, read_image
from pomona.pixels.photo import ChannelOrder, split_alpha

_OTHER_PICTURES = {".avif", ".gif", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
Photo = Path | np.ndarray
Pictures = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Sequence[np.ndarray]
"""A folder, or a list of files or arrays."""


def listed_photos(pictures: Pictures) -> list[Photo]:
    if isinstance(pictures, np.ndarray) and (pictures.ndim < 3 or (pictures.ndim == 3 and pictures.shape[2] <= 4)):
        raise PomonaError(f"teaching takes a list of pictures, not one array of shape {pictures.shape}")
    items = photos_in([Path(pictures)]) if isinstance(pictures, str | os.PathLike) else pictures
    if not len(items):
        raise PomonaError("there are no photos to teach from")
    return [Path(item) if isinstance(item, str | os.PathLike) else np.asarray(item) for item in items]


def load_photo(photo: Photo, number: int, order: ChannelOrder) -> tuple[str, np.ndarray]:
    """A name for messages, and the pixels as RGB or RGBA."""
    if isinstance(photo, Path):
        return _as_text(photo.name), read_image(photo, alpha=True)
    with blaming(name := f"photo {number}"):
        rgb, transparent = split_alpha(photo, order)
    return name, rgb if transparent is None else np.dstack([rgb, np.uint8(255) * ~transparent])


class Source(NamedTuple):
    path: str
    name: str
    """The `image` column: the path below the input folder."""
    stem: str
    """The name of its output files, without their suffix."""


def input_root(inputs: Sequence[Path]) -> Path:
    """The deepest folder that holds all inputs."""
    whole = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100 - links keep the names users gave them
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in whole]))


def photos_in(inputs: Sequence[Path]) -> list[str]:
    """Every photo once. A file that is named outright counts whatever its suffix."""
    photos: dict[str, str] = {}
    for path in inputs:
        if not path.exists():
            raise PomonaError(f"{path}: no such file or folder")
        found = _photos_below(path) if path.is_dir() else [str(path)]
        if not found:
            raise PomonaError(f"{path}: holds no photos (JPEG, PNG, TIFF, BMP, WebP or HEIC)")
        photos |= {os.path.abspath(photo): photo for photo in found}  # noqa: PTH100
    return list(photos.values())


def _photos_below(folder: Path) -> list[str]:
    photos: list[str] = []
    others: list[str] = []
    for path in list_files(folder, PHOTO_SUFFIXES | _OTHER_PICTURES):
        (photos if path.suffix.lower() in PHOTO_SUFFIXES else others).append(str(path))
    warn_passed_over(others, "pictures in formats that are not read")
    return photos


def name_sources(paths: Sequence[str], root: Path) -> list[Source]:
    """No two outputs share a name, even on a disk that ignores letter case."""
    names = [_as_text(os.path.relpath(path, root).replace(os.sep, "/")) for path in paths]
    stems = [str(PurePosixPath(name).with_suffix("")) for name in names]
    shared = Counter(stem.casefold() for stem in stems)
    taken: set[str] = set()
    sources = []
    for path, name, stem in zip(paths, names, stems, strict=True):
        stem = name if shared[stem.casefold()] > 1 else stem
        while stem.casefold() in taken:
            stem += "~"
        taken.add(stem.casefold())
        sources.append(Source(path, name, stem))
    return sources


def _as_text(name: str) -> str:
    """Bytes that are not UTF-8 cannot go into a table as they are."""
    return os.fsencode(name).decode(errors="backslashreplace")
