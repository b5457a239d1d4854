"""The photos or the video that a grader is taught from, and the whole objects in them."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pomona.core.image import ChannelOrder, split_alpha
from pomona.core.labels import name_key
from pomona.core.objects import Objects
from pomona.errors import PomonaError, PomonaWarning, blaming
from pomona.finding.finder import Finder
from pomona.finding.scale import Scale
from pomona.grading.descriptors import Describer
from pomona.grading.kinds import GOOD, UNKNOWN
from pomona.grading.plausibility import alone, without_crumbs
from pomona.io.addresses import VIDEO_SUFFIXES
from pomona.io.inputs import Photo, Pictures, as_text, listed_photos, load_photo
from pomona.kernels.sampling import evenly_at_most

ByKind = Pictures | Mapping[str, Pictures]
"""A folder with a subfolder for each kind, or pictures by kind."""
Source = Path | list[Photo]
"""A video, or photos."""
UNNAMED = ""
_MOST_FRAMES = 1000
_DEFECTS = re.compile(r"(bad|broken|damaged|defect(s|ives?)?|reject(s|ed)?)(?![a-z]|.free)")
"""How a folder's name begins when it plainly holds defects."""


def sources_by_kind(good: Pictures | None, bad: ByKind | None, kinds: ByKind | None) -> dict[str, Source]:
    """The good samples come first, as GOOD. Kinds whose names differ only in letter case are one."""
    listed = _with_kinds(kinds)
    if loose := [photo for kind, photo in listed if kind == UNNAMED]:
        name = loose[0] if isinstance(loose[0], Path) else "a photo"
        raise PomonaError(f"{name}: belongs to no kind; --kinds takes a folder with a subfolder for each kind")
    if UNKNOWN in {name_key(kind) for kind, _ in listed}:
        raise PomonaError(f'"{UNKNOWN}" is the name for what is like no kind; call that kind something else')
    spellings = {GOOD: GOOD, UNKNOWN: UNNAMED}
    photos: dict[str, list[Photo]] = {GOOD: []}
    for kind, photo in listed + _with_kinds(bad):
        photos.setdefault(spellings.setdefault(name_key(kind), kind), []).append(photo)
    if isinstance(good, str | os.PathLike) and Path(good).suffix.lower() in VIDEO_SUFFIXES:
        if photos[GOOD]:
            raise PomonaError(f"{good}: good samples come from a video or from photos, not from both")
        return {**photos, GOOD: Path(good)}
    if good is not None:
        photos[GOOD] = _good_photos(good) + photos[GOOD]
    return {kind: some for kind, some in photos.items() if some}


def _good_photos(good: Pictures) -> list[Photo]:
    """A folder that is sorted into good and other samples would teach the others as sound."""
    photos = listed_photos(good)
    if not (isinstance(good, str | os.PathLike) and Path(good).is_dir()):
        return photos
    folders = sorted({folder for photo in photos for folder in Path(str(photo)).relative_to(good).parents[:-1]})
    parents_of_good = {folder.parent for folder in folders if name_key(folder.name) == GOOD}
    for folder in folders:
        name = name_key(folder.name)
        if _DEFECTS.match(name) or (name != GOOD and folder.parent in parents_of_good):
            raise PomonaError(
                f"{Path(good, folder)}: would be learned as good; give only the folder of good samples, and any "
                "defects with --bad, or give --kinds a folder with a subfolder for each kind"
            )
    return photos


def _with_kinds(pictures: ByKind | None) -> list[tuple[str, Photo]]:
    if pictures is None:
        return []
    if isinstance(pictures, Mapping):
        return [(str(kind), photo) for kind, some in pictures.items() for photo in listed_photos(some)]
    photos = listed_photos(pictures)
    if isinstance(pictures, str | os.PathLike) and Path(pictures).is_dir():
        return [(as_text("".join(Path(str(photo)).relative_to(pictures).parent.parts[:1])), photo) for photo in photos]
    return [(UNNAMED, photo) for photo in photos]


class Found(NamedTuple):
    name: str
    image: np.ndarray
    objects: Objects


@dataclass(frozen=True)
class Reader:
    finder: Finder
    scale: Scale | None
    order: ChannelOrder
    whites: Mapping[str, int]
    """Shared by all kinds, so that a dark one stays dark in photos of more than 8 bits."""
    usual_area: float = 0
    """Of a sample, once that is known."""
    single: bool = False
    """Whether the photos are known to show one object each."""

    @property
    def on_trays(self) -> bool:
        """The tray finder takes anything for an object, where the others know what they look for."""
        return self.finder.model.method == "tray"

    def found(self, source: Source, tick: Callable[[int, int], None], most: int | None = None) -> Iterator[Found]:
        """In at most so many of the photos or frames. `tick` is told how many are done, and of how many."""
        if isinstance(source, Path):
            yield from self._in_video(source, tick, most or _MOST_FRAMES)
            return
        photos = evenly_at_most(source, most or len(source))
        for number, photo in enumerate(photos):
            tick(number, len(photos))
            name, pixels = load_photo(photo, number, self.order, self.whites)
            place = as_text(str(photo)) if isinstance(photo, Path) else name
            with blaming(place):
                objects = self.finder.find(pixels, scale=self.scale)
            objects = objects.where(~Describer().cut(objects))
            objects = without_crumbs(objects, self.usual_area) if self.on_trays else objects
            objects = alone(objects) if self.on_trays and self.single else objects
            if not len(objects) and most is None:
                warnings.warn(f"{place}: no whole object found", PomonaWarning, stacklevel=1)
            yield Found(name, objects.photo(split_alpha(pixels)[0]), objects)

    def _in_video(self, video: Path, tick: Callable[[int, int], None], most: int) -> Iterator[Found]:
        """Two views of one object would make held-out scores too good, so each is taken once."""
        # Teaching from photos needs neither of these.
        from pomona.io.video import open_video
        from pomona.tracking.tracker import each_object_once

        done = 0
        with open_video(video) as frames, blaming(video.name):
            for image, objects in islice(each_object_once(self.finder, frames, self.scale), most):
                tick(done, most)
                done += 1
                yield Found(as_text(video.name), objects.photo(image), objects)
        if not done:
            raise PomonaError(f"{video}: no whole object shows in two frames")


def photos_of(sources: Iterable[Source]) -> list[Photo]:
    return [photo for source in sources if not isinstance(source, Path) for photo in source]
