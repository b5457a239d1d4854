"""The photos of a run, each with what goes with it."""

import os
from collections.abc import Sequence
from pathlib import Path

from pomona.errors import PomonaError
from pomona.io.depth import DEPTH_ARRAYS, is_depth
from pomona.io.inputs import Companions, Source, input_root, name_sources, photos_in
from pomona.runs.options import FindOptions


def _holds_depth(path: Path) -> bool:
    try:
        return is_depth(path)
    except PomonaError:  # as a photo it gets a row that says why
        return False


def _apart_from_depth(files: Sequence[str], place: Path) -> tuple[list[str], Companions]:
    """Photos and their depth may share a folder."""
    pictures = dict.fromkeys(map(os.path.abspath, files))
    frames = Companions(place, DEPTH_ARRAYS, keep=lambda file: file not in pictures or _holds_depth(Path(file)))
    return [picture for picture in pictures if picture not in frames], frames


def without_depth(files: Sequence[str], place: Path | None) -> list[str]:
    return _apart_from_depth(files, place)[0] if place else list(files)


def with_depth(files: Sequence[str], root: Path, place: Path) -> list[Source]:
    """The photos among the files, each with the depth in `place` that is named like it, if any."""
    photos, frames = _apart_from_depth(files, place)
    sources = name_sources(photos, root)
    only = str(place) if place.is_file() and len(sources) == 1 else ""
    return [source._replace(depth=only or frames.of(source.name)) for source in sources]


def photo_sources(inputs: Sequence[Path], options: FindOptions) -> list[Source]:
    if not options.depth:
        return name_sources(photos_in(inputs), input_root(inputs))
    sources = with_depth(photos_in(inputs), input_root(inputs), Path(options.depth.path))
    if not any(source.depth for source in sources):
        raise PomonaError(f"{options.depth.path}: holds no depth frame that is named like a photo")
    if poses := options.depth.poses:
        poses.check_names(source.name for source in sources)
    return sources
