"""Which labels belong to which photo, by their names and folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from pomona.core.labels import name_key
from pomona.errors import PomonaError, warn_passed_over
from pomona.io.photos import PHOTO_SUFFIXES

MASK_ENDINGS = (
    *("_mask", "-mask", ".mask", "_masks", "_label", "_labels", "_strokes"),
    *("_simple segmentation", "_simple_segmentation"),  # ilastik's
)
_LAYOUT_FOLDERS = (
    *("images", "jpegimages", "labels", "masks", "annotations", ".."),
    *("segmentationclass", "segmentationobject"),
)
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")


class _Likeness(NamedTuple):
    """Of a label's path and a photo's. A greater one is a better fit."""

    shared_folders: int
    stem_is_photo_name: bool
    same_name: bool


class _Fit(NamedTuple):
    likeness: _Likeness
    position: int


class PhotoIndex:
    """Photos by the names under which labels may know them."""

    def __init__(self, photos: Sequence[Path]) -> None:
        self._paths = [_as_path(photo.as_posix()) for photo in photos]
        self._by_stem: defaultdict[str, list[int]] = defaultdict(list)
        self._by_uploaded_stem: defaultdict[str, list[int]] = defaultdict(list)
        for position, path in enumerate(self._paths):
            self._by_stem[path.stem].append(position)
            self._by_uploaded_stem[re.sub(r"[^-\w.]", "", path.stem.replace(" ", "_"))].append(position)

    def __contains__(self, name: str) -> bool:
        return bool(self.fits(name))

    @cached_property
    def is_flat(self) -> bool:
        """Whether all the photos lie in one folder."""
        return len({path.parent for path in self._paths}) == 1

    def fits(self, name: str) -> list[_Fit]:
        """Label Studio percent-encodes names, and gives an upload a prefix and a name without spaces or signs."""
        decoded = _as_path(unquote(name).rpartition("?d=")[2])
        spellings = [(_as_path(name), self._by_stem), (decoded, self._by_stem)]
        if prefix := _UPLOAD_PREFIX.match(decoded.name):
            uploaded = PurePosixPath(decoded.name[prefix.end() :])
            spellings += [(uploaded, self._by_stem), (uploaded, self._by_uploaded_stem)]
        for label, index in spellings:
            stems = [label.name, label.stem, PurePosixPath(label.stem).stem if _names_photo(label.stem) else ""]
            stems += [label.stem.removesuffix(ending) for ending in MASK_ENDINGS]
            if positions := next((index[stem] for stem in stems if stem in index), []):
                return [_Fit(_likeness(label, self._paths[position]), position) for position in positions]
        return []


def pair_with_photos(named: list[str], photos: Sequence[Path], source: Path, *, for_all: bool = True) -> dict[int, int]:
    """For each photo that has labels, their position in `named`. Leftover labels are reported, and if they are meant
    to be `for_all`, leftover photos."""
    index = PhotoIndex(photos)
    fitting = {number: fits for number, name in enumerate(named) if (fits := index.fits(name))}
    claims: defaultdict[int, list[_Fit]] = defaultdict(list)
    for number, fits in sorted(fitting.items(), key=lambda one: max(one[1]).likeness, reverse=True):
        # Of photos that fit equally, one that has closer labels of its own is not meant.
        best = max(fits).likeness
        equal = [fit for fit in fits if fit.likeness == best]
        free = [fit for fit in equal if all(claim.likeness <= best for claim in claims.get(fit.position, ()))]
        complaint = f"{source}: the labels for {named[number]} fit"
        claims[_single_best(free or fits, lambda at: str(photos[at]), complaint)].append(_Fit(best, number))
    # Where a folder of photos has its own folder of labels, a namesake in another one is another split's.
    mirrored = {photos[photo].parent for photo, own in claims.items() if max(own).likeness.shared_folders}
    paired = {
        photo: _single_best(own, named.__getitem__, f"{source}: {photos[photo]} has labels in")
        for photo, own in sorted(claims.items())
        if max(own).likeness.shared_folders
        or photos[photo].parent not in mirrored
        or not _has_folder(named[max(own).position])
    }
    if not paired:
        raise PomonaError(
            f"{source}: the labels match no photo (they name {named[0]}, the photos are like {photos[0]})"
        )
    taken = set(paired.values())
    unlabeled = [str(photo) for number, photo in enumerate(photos) if for_all and number not in paired]
    warn_passed_over(unlabeled, "photos without labels")
    warn_passed_over([name for number, name in enumerate(named) if number not in taken], "labels without a photo")
    return paired


def path_key(name: str) -> str:
    """Paths match as names do, whichever way their slashes lean and whatever kind of space they hold."""
    return re.sub(r"\s", " ", name_key(name)).replace("\\", "/")


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(path_key(name))


def _has_folder(name: str) -> bool:
    return bool(set(_as_path(name).parent.parts) - set(_LAYOUT_FOLDERS))


def _names_photo(name: str) -> bool:
    return PurePosixPath(name).suffix in PHOTO_SUFFIXES


def _likeness(label: PurePosixPath, photo: PurePosixPath) -> _Likeness:
    ours, theirs = (
        [part for part in reversed(path.parent.parts) if part not in _LAYOUT_FOLDERS] for path in (label, photo)
    )
    pairs = list(zip(ours, theirs, strict=False))
    shared = next((level for level, (a, b) in enumerate(pairs) if a != b), len(pairs))
    return _Likeness(shared, photo.name == label.stem, photo.name == label.name)


def _single_best(fits: list[_Fit], name_of: Callable[[int], str], complaint: str) -> int:
    best, *others = sorted(fits, reverse=True)
    if others and others[0].likeness == best.likeness:
        raise PomonaError(f"{complaint} both {name_of(others[0].position)} and {name_of(best.position)}")
    return best.position
