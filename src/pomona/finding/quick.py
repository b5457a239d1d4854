"""Teaching in the blink of an eye, for painting: little training, and no check on held-out photos."""

import os
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from pomona.core.image import shape_at
from pomona.core.labels import UNLABELED, Classes, Example, class_areas
from pomona.core.model import QuickTrainer, TrainerOptions, TrainingPlan, decided
from pomona.finding.clicks import TIGHT, with_disks
from pomona.finding.finder import Finder
from pomona.finding.survey import survey_of_disks
from pomona.finding.teaching import check_classes, check_photo_count, without_erased
from pomona.finding.tuning import rules_for_total, untuned_rules
from pomona.io.strokes import RASTER_SIDE
from pomona.kernels.sampling import evenly_at_most
from pomona.kernels.store import LazyList, Store, lazy_map
from pomona.kernels.threads import one_blas_thread
from pomona.methods.registry import quick_trainer_for

_THICKNESSES = (0.012, 0.025, 0.05)  # shares of the longer side
_MOST_COUNTED = 6  # wholly marked photos that set the rules
_OVER_BRUSH = 4.0  # people paint with a brush about this much thinner than the thing


def quick_method(
    name: str, weights: str | os.PathLike[str] | None = None, trunk: str | None = None, *, while_painting: bool = False
) -> QuickTrainer:
    """Keep it between fits: it may remember each photo's features."""
    return quick_trainer_for(name, TrainerOptions(weights, trunk, while_painting))


def quick_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return shape_at(shape, min(max(shape[:2]), RASTER_SIDE))


def teach_quickly(examples: Sequence[Example], classes: Classes, trainer: QuickTrainer, seed: int = 0) -> Finder:
    """The examples have their `quick_shape`. Those with `points` have all their fruit marked."""
    check_photo_count(len(examples))
    with Store() as store, one_blas_thread():
        if whole := with_disks([partial(examples.__getitem__, index) for index in range(len(examples))], TIGHT):
            examples = LazyList(store.keep(read()) for read in whole)
        return _taught(examples, classes, trainer, seed, store)


def _taught(examples: Sequence[Example], classes: Classes, trainer: QuickTrainer, seed: int, store: Store) -> Finder:
    examples, classes = without_erased(examples, classes)
    counts = [class_areas(one.truth.classes) for one in examples]
    check_classes(np.sum(counts, axis=0), classes)
    fullest = examples[int(np.argmax([count[classes.counted].sum() for count in counts]))]
    examples = lazy_map(examples.__getitem__, [index for index, count in enumerate(counts) if count[:UNLABELED].any()])
    side = int(np.median([max(one.image.shape[:2]) for one in examples]))
    with_boxes = [index for index, one in enumerate(examples) if one.truth.boxes is not None]
    complete = [examples[index] for index in evenly_at_most(with_boxes, _MOST_COUNTED)]
    survey = survey_of_disks([one.truth for one in complete], classes.counted)
    thickness = survey.thickness if survey else _thickness(examples, classes)
    plan = TrainingPlan(
        classes=classes, thickness=thickness, photo_size=side, whole_objects=bool(survey), seed=seed, store=store
    )
    [model] = trainer.fit(examples, [range(len(examples))], plan)
    maps = [decided(model.predict(one.image), classes.counted, 0.5) for one in (complete if survey else [fullest])]
    if survey:
        return Finder(model, classes, rules_for_total(maps, classes.counted, survey))
    return Finder(model, classes, untuned_rules(maps, classes.counted))


def _thickness(examples: Sequence[Example], classes: Classes) -> float:
    """Of the objects, judged by the brush, in coarse steps so that one more stroke seldom changes it."""
    area = rim = 0.0
    for example in examples:
        labels = example.truth.classes
        mask = cv2.LUT(labels, classes.counted.view(np.uint8))
        edges = cv2.countNonZero(mask) - cv2.countNonZero(cv2.erode(mask, None))
        area += cv2.countNonZero(mask) / max(labels.shape)
        rim += edges
    guess = _OVER_BRUSH * 2 * area / max(rim, 1)
    return next((thickness for thickness in _THICKNESSES[::-1] if guess >= 0.8 * thickness), _THICKNESSES[0])
