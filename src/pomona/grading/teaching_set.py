"""Everything that teaching keeps of its photos. No photo is held longer than it takes to measure it."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

import numpy as np

from pomona.core.objects import Objects
from pomona.errors import PomonaError, PomonaWarning
from pomona.grading.cutouts import rows_of
from pomona.grading.descriptors import TYPICAL_PIXELS, Describer, pixel_sizes
from pomona.grading.ellipses import ObjectColors, colors_in
from pomona.grading.embedding import SIDES, Embedder, Patch, patches
from pomona.grading.kinds_training import TRAINING, views_of
from pomona.grading.lot import size_and_color
from pomona.grading.plausibility import PLAUSIBILITY, MainObject, are_single, areas_of, main_object, typical_area
from pomona.grading.review import Picture, outlined_objects, outlined_photo
from pomona.grading.sources import Found, Source
from pomona.kernels.sampling import evenly_at_most
from pomona.kernels.threads import parallel_map

SURVEYED_PHOTOS = 15
_WHOLE_PHOTOS = 2  # of each kind, for the review


@dataclass(frozen=True)
class Measurer:
    """What is measured on each sample."""

    describer: Describer | None
    """None for the ellipses method, which takes colors."""
    in_mm: bool
    embedder: Embedder | None = None
    usual_area: float = 0
    """Of a sample, where the survey found any."""
    single: bool = False
    """Whether the surveyed photos show one object each."""
    with_pictures: bool = False


def surveyed(
    photos: Iterable[Found], *, in_mm: bool, with_features: bool, weights: str | os.PathLike[str] | None
) -> Measurer:
    """From a few photos: how finely to look at objects of this size, and the network fitted to their looks."""
    pitches: list[float] = []
    lengths: list[float] = []
    object_areas: list[float] = []
    areas: list[float] = []
    counts: list[int] = []
    examples: list[Patch] = []
    for _, image, objects in photos:
        pitches.extend(pixel_sizes(objects, in_mm) * np.maximum(1, objects.length_px / TYPICAL_PIXELS))
        lengths.extend(objects.length_px)
        object_areas.extend(areas_of(objects))
        if len(objects):
            counts.append(len(objects))
            areas.append(typical_area(areas_of(objects)))
        if with_features:
            examples += patches(image, rows_of(objects, slice(2)), SIDES[-1])
    if not areas:
        return Measurer(Describer(in_mm=in_mm), in_mm)
    usual_area = float(np.median(areas))
    sound = np.array(object_areas) >= PLAUSIBILITY.speck_share * usual_area
    return Measurer(
        describer=Describer(pitch=float(np.median(np.compress(sound, pitches))), in_mm=in_mm, usual_area=usual_area),
        in_mm=in_mm,
        embedder=_embedder(examples, float(np.median(np.compress(sound, lengths))), weights) if examples else None,
        usual_area=usual_area,
        single=are_single(counts),
    )


def _embedder(examples: list[Patch], length_px: float, weights: str | os.PathLike[str] | None) -> Embedder | None:
    try:
        return Embedder.pretrained(examples, length_px, weights)
    except PomonaError as error:
        if weights is not None or error.__cause__ is None:  # a file that is there but wrong must not go unnoticed
            raise
    warnings.warn(
        "the pretrained network could not be fetched from huggingface.co, so kinds are named by the traits alone, "
        "which is less often right; --weights DIR names a folder that holds it",
        PomonaWarning,
        stacklevel=2,
    )
    return None


@dataclass
class Samples:
    """Those of one kind. The first five lists have an entry for each object, where they are filled."""

    traits: list[np.ndarray] = field(default_factory=list)
    colors: list[ObjectColors] = field(default_factory=list)
    sizes_and_colors: list[np.ndarray] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    photo_numbers: list[int] = field(default_factory=list)
    views: dict[int, np.ndarray] = field(default_factory=dict)
    """By position, for the objects that teach the kinds: (views, inputs), each row the traits and then the features."""
    main_objects: list[MainObject | None] = field(default_factory=list)
    """One for each photo."""
    whole_photos: list[Picture] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.photo_numbers)


def read_samples(kind: str, source: Source, photos: Iterable[Found], measurer: Measurer) -> Samples:
    samples = Samples()
    for number, (name, image, objects) in enumerate(photos):
        samples.main_objects.append(main_object(image, objects))
        samples.sizes_and_colors.extend(size_and_color(objects, measurer.in_mm))
        if measurer.with_pictures:
            samples.pictures += [Picture(name, kind, content) for content in outlined_objects(image, objects)]
            if len(objects) > 1 and len(samples.whole_photos) < _WHOLE_PHOTOS:
                samples.whole_photos.append(Picture(name, kind, outlined_photo(image, objects)))
        if measurer.describer is None:
            samples.colors += colors_in(image, objects)
        else:
            traits = measurer.describer.traits(image, objects)
            samples.traits.extend(traits)
            if (quota := _quota(source, number, len(samples.views))) > 0:
                rows = evenly_at_most(np.arange(len(objects)), quota)
                views = _views(image, rows_of(objects, rows), traits[rows], measurer.embedder, seed=len(samples))
                samples.views.update(zip((len(samples) + rows).tolist(), views, strict=True))
        samples.photo_numbers += [number] * len(objects)
    return samples


def _quota(source: Source, number: int, taken: int) -> int:
    """How many of this photo's objects may teach the kinds, so that those are spread over all the photos."""
    share = 1 if isinstance(source, Path) else (number + 1) / len(source)
    return ceil(share * TRAINING.most_samples) - taken


def _views(
    image: np.ndarray, objects: Objects, traits: np.ndarray, embedder: Embedder | None, seed: int
) -> list[np.ndarray]:
    if embedder is None:
        return list(traits[:, None])
    inputs = []
    for at, row in enumerate(traits):
        views = views_of(image, rows_of(objects, slice(at, at + 1)), embedder.side, seed + at)
        features = parallel_map(embedder.of_patch, views)
        inputs.append(np.array([np.concatenate([row, one]) for one in features]))
    return inputs
