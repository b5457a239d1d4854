"""From the paths a user gives to photos with names of their own."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pomona.core.image import ChannelOrder, array_white, is_uint16, split_alpha
from pomona.errors import PomonaError, blaming, warn_passed_over
from pomona.io.addresses import BAG_SUFFIXES, VIDEO_SUFFIXES, is_bag, is_live, public_name
from pomona.io.photos import PHOTO_SUFFIXES, RAW_SUFFIXES, list_files, read_image
from pomona.io.photos.formats import suffix_of
from pomona.io.photos.survey import Page, pages_of, shared_whites
from pomona.kernels.threads import thread_count

_ROLE = re.compile(r"(^|/)(?:rgb|color|depth)[/_-]|[._-](?:rgb|color|depth)$")
_COLOR_LETTER = re.compile(r"(?<=[_-])c$")
_UNREAD = RAW_SUFFIXES | {".avif", ".gif", ".jxl", ".jp2"}
_RECORDINGS = VIDEO_SUFFIXES | BAG_SUFFIXES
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


def whites_of(photos: Sequence[Photo]) -> dict[str, int]:
    """The white levels with which `load_photo` gives all these photos one brightness."""
    whites = shared_whites([page for photo in photos if isinstance(photo, Path) for page in pages_of(str(photo))])
    for photo in photos:
        if isinstance(photo, np.ndarray) and is_uint16(photo):
            whites["uint16"] = max(array_white(photo), whites.get("uint16", 0))
    return whites


def load_photo(
    photo: Photo, number: int, order: ChannelOrder, whites: Mapping[str, int] | None = None
) -> tuple[str, np.ndarray]:
    """A name for messages, and the pixels as RGB or RGBA."""
    if isinstance(photo, Path):
        white = whites.get(pages_of(str(photo))[0].wide_type) if whites else None
        return as_text(photo.name), read_image(photo, alpha=True, white=white)
    with blaming(name := f"photo {number}"):
        rgb, transparent = split_alpha(photo, order, whites.get("uint16") if whites else None)
    return name, rgb if transparent is None else np.dstack([rgb, np.uint8(255) * ~transparent])


class Source(NamedTuple):
    path: str
    name: str
    """The `image` column: the path below the input folder. Page 2 of `scans.tif` is `scans#2.tif`."""
    stem: str
    """The name of its output files, without their suffix."""
    depth: str = ""
    """The path of the depth that goes with it."""
    page: int | None = None
    """From 1, in a TIFF that has several."""
    white: int | None = None
    """The run's white level, for a photo of more than 8 bits. A result holds only as long as this stays the same."""
    decoding: Future[np.ndarray] | None = None
    """Set by `read_ahead`."""

    def read(self) -> np.ndarray:
        """The photo, as RGB or RGBA."""
        if self.decoding:
            return self.decoding.result()
        return read_image(self.path, alpha=True, page=self.page, white=self.white)


def read_ahead(photos: Sequence[Source]) -> Iterator[Source]:
    """While the caller works on one, another thread decodes the next."""
    if thread_count() == 1 or len(photos) < 2:
        yield from photos
        return
    with ThreadPoolExecutor(1, "pomona-reader") as reader:
        current = photos[0]._replace(decoding=reader.submit(photos[0].read))
        for photo in photos[1:]:
            following = photo._replace(decoding=reader.submit(photo.read))
            yield current
            current = following
        yield current


def input_root(inputs: Sequence[Path]) -> Path:
    """The deepest folder that holds all inputs, or on Windows all that are on the first one's drive."""
    whole = [os.path.abspath(path) for path in inputs]  # noqa: PTH100 - links keep the names users gave them
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in whole]  # noqa: PTH112, PTH120
    drives = [os.path.splitdrive(folder)[0].casefold() for folder in folders]
    return Path(os.path.commonpath([one for one, drive in zip(folders, drives, strict=True) if drive == drives[0]]))


def files_in(inputs: Sequence[Path], suffixes: Set[str], what: str) -> list[str]:
    """Every such file once. One that is named outright counts whatever its suffix."""
    files: dict[str, str] = {}
    for path in inputs:
        if not os.path.lexists(path):  # a broken link fails alone, when it is read
            raise PomonaError(f"{public_name(str(path))}: no such file or folder")
        found = _files_below(path, suffixes) if path.is_dir() else [str(path)]
        if not found:
            raise PomonaError(f"{path}: holds no {what}")
        files |= {os.path.abspath(file): file for file in found}  # noqa: PTH100
    return list(files.values())


def photos_in(inputs: Sequence[Path]) -> list[str]:
    """With raw files, which fail by name, unless the camera saved the same shot as a photo too."""
    files = files_in(inputs, PHOTO_SUFFIXES | RAW_SUFFIXES, "photos (JPEG, PNG, TIFF, BMP, WebP or HEIC)")
    if not (raw := {file for file in files if suffix_of(file) in RAW_SUFFIXES}):
        return files
    shots = {_without_suffix(file) for file in files if file not in raw}
    twins = {file for file in raw if _without_suffix(file) in shots} - set(map(str, inputs))
    warn_passed_over(sorted(twins), "camera raw files beside their photos")
    return [file for file in files if file not in twins]


def frames_in(folder: Path) -> list[str]:
    """The photos right inside a folder, in natural order."""
    if not folder.is_dir():
        raise PomonaError(f"{folder}: is no folder of frames, and only that or a USB camera takes fps")
    if not (frames := [str(path) for path in list_files(folder) if path.parent == folder]):
        raise PomonaError(f"{folder}: holds no frames; photos in folders below it do not count")
    return frames


def recordings_in(inputs: Sequence[Path]) -> list[str]:
    """Videos and ROS recordings. A ROS 2 bag is its folder, unless one of its files is named outright."""
    found: list[str] = []
    for path in inputs:
        files = [str(path)] if is_bag(str(path)) and path.is_dir() else files_in([path], _RECORDINGS, "videos")
        for file in files:
            is_part = file != str(path) and is_bag(file) and is_bag(str(Path(file).parent))
            found.append(os.path.abspath(Path(file).parent if is_part else file))  # noqa: PTH100
    return list(dict.fromkeys(found))


def are_streams(inputs: Sequence[str]) -> bool:
    """Whether the inputs are videos or a camera. A folder counts as videos only if it holds no photo."""

    def is_stream(name: str) -> bool:
        if not Path(name).is_dir():
            return Path(name).suffix.lower() in _RECORDINGS
        return is_bag(name) or (not any(list_files(Path(name))) and any(list_files(Path(name), _RECORDINGS)))

    kinds = {is_live(name) or is_stream(name) for name in inputs}
    if len(kinds) > 1:
        raise PomonaError("photos and videos give different tables, so run them apart")
    return kinds.pop()


def _files_below(folder: Path, suffixes: Set[str]) -> list[str]:
    wanted: list[str] = []
    others: list[str] = []
    for path in list_files(folder, suffixes | _UNREAD | _RECORDINGS):
        file = str(path)
        (wanted if suffix_of(file) in suffixes else others).append(file)
    warn_passed_over(others, "files of other kinds")
    return wanted


class Companions:
    """The files in a folder that go with photos, such as their depth."""

    def __init__(self, place: Path, suffixes: Set[str], keep: Callable[[str], bool] = bool) -> None:
        self._by_path: defaultdict[str, list[str]] = defaultdict(list)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for file in files_in([place], suffixes, f"{', '.join(sorted(suffixes))} files"):
            if keep(whole := os.path.abspath(file)):  # noqa: PTH100
                key = self._key(as_text(Path(file).relative_to(place if place.is_dir() else place.parent).as_posix()))
                self._by_path[key].append(whole)
                self._by_name[key.rpartition("/")[2]].append(whole)

    def __contains__(self, path: str) -> bool:
        return path in self._by_name.get(self._key(as_text(Path(path).name)), ())

    @staticmethod
    def _key(name: str) -> str:
        return _ROLE.sub(r"\1", unicodedata.normalize("NFC", str(PurePosixPath(name).with_suffix(""))).casefold())

    def of(self, name: str) -> str:
        """The one at the same path below its folder, or else for a photo in no subfolder the only one of that name;
        or "" if there is none. `X_C` takes `X_D` only if it has no namesake, for those may be plots C and D."""
        own_key = self._key(name)
        for key in (own_key, _COLOR_LETTER.sub("d", own_key)):
            if found := self._by_path.get(key) or self._by_name.get(key):
                return found[0] if len(found) == 1 else ""
        return ""


def name_sources(paths: Sequence[str], root: Path) -> list[Source]:
    """A source for each photo in these files, all at one brightness."""
    pages = [page for path in paths for page in pages_of(path)]
    return _named(pages, root, shared_whites(pages))


def name_files(paths: Sequence[str], root: Path) -> list[Source]:
    """A source for each file, which is not opened: for depth frames and videos."""
    return _named([Page(path) for path in paths], root, {})


def _named(pages: Sequence[Page], root: Path, whites: Mapping[str, int]) -> list[Source]:
    """No two outputs share a name, even on a disk that ignores letter case."""
    prefix = os.path.join(os.path.abspath(root), "")  # noqa: PTH100, PTH118
    paths = [os.path.abspath(page.path) for page in pages]  # noqa: PTH100
    names = [_name_of(path, page.number, prefix) for path, page in zip(paths, pages, strict=True)]
    stems = [_without_suffix(name) for name in names]
    shared = Counter(stem.casefold() for stem in stems)
    taken: set[str] = set()
    sources = []
    for page, path, name, stem in zip(pages, paths, names, stems, strict=True):
        stem = name if shared[stem.casefold()] > 1 else stem
        while stem.casefold() in taken:
            stem += "~"
        taken.add(stem.casefold())
        sources.append(Source(path, name, stem, page=page.number, white=whites.get(page.wide_type)))
    return sources


def _name_of(path: str, page: int | None, prefix: str) -> str:
    try:
        name = path.removeprefix(prefix) if path.startswith(prefix) else os.path.relpath(path, prefix)
    except ValueError:  # on another Windows drive, which becomes the first folder of the name
        name = path.replace(":", "").lstrip(os.sep + "?")
    if page:
        name = f"#{page}".join(os.path.splitext(name))  # noqa: PTH122
    return as_text(name.replace(os.sep, "/"))


def _without_suffix(path: str) -> str:
    return os.path.splitext(path)[0]  # noqa: PTH122 - several times quicker than making a Path


def as_text(name: str) -> str:
    """Bytes that are not UTF-8 cannot go into a table as they are."""
    return os.fsencode(name).decode(errors="backslashreplace")
