"""The finders of the Teach and Color tabs."""

import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

import cv2
import numpy as np

from pomona import api
from pomona.app.messages import noted
from pomona.app.recipe import NotYetError, Recipe, WaitError
from pomona.app.studio import MODELS, Studio, some_of
from pomona.core.image import split_alpha
from pomona.core.labels import UNLABELED, Classes, Example, Truth, class_areas
from pomona.core.model import QuickTrainer
from pomona.errors import PomonaError
from pomona.finding.color import ColorFinder
from pomona.finding.finder import Finder
from pomona.finding.quick import quick_method, teach_quickly
from pomona.finding.teaching import MAX_PHOTOS
from pomona.io.marks import ERASER, Mask, Paint, Stroke
from pomona.io.painting import drawn, is_complete, truth_of
from pomona.io.photos import read_small
from pomona.io.strokes import Marks
from pomona.kernels.sampling import evenly_at_most
from pomona.methods.fast.model import FastModel, shapes_for
from pomona.progress import Progress
from pomona.report.preview import doubt_of

_QUICK_PHOTOS = 50  # more would keep the painter waiting
_SUGGESTED_AMONG = 24
_SUGGESTION_SIDE = 640
_PATIENCE_SECONDS = 1.0
_ERASED_CHECK_SHAPE = (480, 640)


class Finders:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._album = studio.album
        self._trainers: dict[str, Future[QuickTrainer]] = {}

    def warm_up(self) -> None:
        """Load the kernels while the user still looks around."""
        labels = np.pad(np.ones((32, 32), np.uint8), 48)
        example = Example("", np.array([[40, 120, 40], [200, 30, 30]], np.uint8)[labels], Truth(labels))
        teach_quickly([example], Classes(("background", "fruit")), quick_method("fast")).find(example.image)

    def finder(self, recipe: Recipe) -> Finder:
        if recipe.mode == "teach":
            taught = self._thorough(recipe.thorough) if recipe.thorough else self._quick(recipe.method)
            return recipe.applied_to(taught)
        if not recipe.colors:
            raise NotYetError("Click a fruit to pick its color.")
        if any("." in color for color in recipe.colors):
            raise PomonaError("a color must be a name or a hex value")
        return recipe.applied_to(ColorFinder(*recipe.colors))

    def draft(self, recipe: Recipe) -> Finder | None:
        """The last quick model, where it only shapes outlines. Whole photos take too long to learn at each click."""
        last = self._studio.last(f"quick {recipe.method}")
        with self._studio.log() as log:
            paint = log.photos.get(recipe.photo, Marks()).paint
            has_same_classes = last is not None and last.classes == log.taught()[0]
        is_given = is_complete(paint) or any(isinstance(mark, Mask) and mark.objects_png for mark in paint)
        if last and has_same_classes and is_given and recipe.draft and recipe.mode == "teach" and not recipe.thorough:
            return recipe.applied_to(last)
        return None

    def as_seen_by(self, finder: Finder, name: str, whole: np.ndarray) -> np.ndarray:
        """The photo at the size to which `fast` would shrink it after every stroke. The result is the same."""
        model = finder.model
        if not isinstance(model, FastModel) or finder.taught_size or finder.card:
            return whole
        return self._album.resized(name, shapes_for(whole.shape, model.grid_size, model.cell_pixels)[0])

    def paints(self) -> dict[str, list[Paint]]:
        """Of the photos on which something is left, whether they can be read or not."""
        with self._studio.log() as log:
            paints = {name: log.photos[name].paint for name in log.painted()}
        return {name: paint for name, paint in paints.items() if not self._is_erased(name, paint)}

    def _is_erased(self, name: str, paint: list[Paint]) -> bool:
        if not any(isinstance(mark, Stroke) and mark.label == ERASER for mark in paint):
            return False
        key = [mark.id for mark in paint]
        return self._studio.kept(f"erased {name}", key, lambda: not cv2.hasNonZero(drawn(paint, _ERASED_CHECK_SHAPE)))

    def left_out(self) -> str:
        lost = [name for name in self.paints() if not self._album.is_readable(name)]
        why = "cannot be read" if lost and self._album.has(lost[0]) else "is not in the folder"
        return f"The strokes on {some_of(lost)} are left out, because that photo {why}." if lost else ""

    def _teaching_paints(self, most: int) -> dict[str, list[Paint]]:
        """Where there are too many photos, those with the user's own marks come first."""
        paints = {name: paint for name, paint in self.paints().items() if self._album.is_readable(name)}
        loaded = [name for name, paint in paints.items() if all(isinstance(mark, Mask) for mark in paint)]
        chosen = list(evenly_at_most(sorted(paints.keys() - set(loaded)), most))
        chosen += evenly_at_most(loaded, most - len(chosen)) if len(chosen) < most else []
        return {name: paint for name, paint in paints.items() if name in chosen}

    def _quick(self, method: str) -> Finder:
        with self._studio.log() as log:
            classes, indices = log.taught()
        paints = self._teaching_paints(_QUICK_PHOTOS)
        keys = {
            name: (self._album.stamp(name), [mark.id for mark in paint], indices.tobytes(), classes.scene)
            for name, paint in paints.items()
        }

        def example(name: str) -> Example:
            image = split_alpha(self._album.small(name))[0]
            return Example(
                name, image, truth_of(paints[name], indices, classes.counted, (image.shape[0], image.shape[1]))
            )

        def taught() -> Finder:
            examples = [self._studio.kept(f"photo {name}", key, partial(example, name)) for name, key in keys.items()]
            self._check_enough(examples)
            return teach_quickly(examples, classes, self._trainer(method))

        return self._studio.kept(f"quick {method}", (keys, classes), taught)

    def _check_enough(self, examples: list[Example]) -> None:
        areas = sum((class_areas(example.truth.classes) for example in examples), np.zeros(256))
        if any(example.truth.points is not None for example in examples):
            return
        if not areas[1:UNLABELED].any():
            raise NotYetError(
                f"Paint a stroke on a fruit, or choose + and click every fruit. {self.left_out()}".strip()
            )
        if not areas[0]:
            raise NotYetError("Now choose background, and paint on what is not fruit.")

    def _trainer(self, method: str) -> QuickTrainer:
        """It is made in the background, since that may take a download."""
        future: Future[QuickTrainer] = Future()

        def make() -> None:
            try:
                future.set_result(quick_method(method, self._studio.weights, while_painting=True))
            except Exception as error:
                future.set_exception(error)

        if (making := self._trainers.setdefault(method, future)) is future:
            threading.Thread(target=make, daemon=True).start()
        if not wait([making], None if method == "fast" else _PATIENCE_SECONDS).done:
            raise WaitError(f"Getting the network for {method.title()}. It is downloaded once; Fast works meanwhile.")
        if making.exception():
            del self._trainers[method]
        return making.result()

    def _thorough(self, file_name: str) -> Finder:
        path = self._album.inside(f"{MODELS}/{file_name}")
        if not path.is_file():
            raise NotYetError("The thorough model's file is gone. Untick “Use the thorough model”, or teach again.")
        return self._studio.kept("thorough", path, lambda: api.load(path, Finder))

    def teach_thoroughly(self, method: str, progress: Progress) -> str:
        """Returns the name of the model's file."""
        photos = [self._album.path_of(name) for name in self._teaching_paints(MAX_PHOTOS)]
        if not photos:
            raise NotYetError("Paint a stroke on a fruit, and one on the background.")
        with noted():  # the page says itself which strokes are left out
            finder = api.teach(
                photos, self._studio.strokes_path, method, strokes=True, weights=self._studio.weights, progress=progress
            )
        return self._studio.save(finder, f"thorough-{method}").name

    def suggestion(self, recipe: Recipe, progress: Progress) -> str:
        """Of some unpainted photos from all through the folder, the one that the model is least sure of."""
        finder = self._thorough(recipe.thorough) if recipe.thorough else self._quick(recipe.method)
        done = {recipe.photo, *self.paints()}
        names = evenly_at_most([name for name in self._album.all_names() if name not in done], _SUGGESTED_AMONG)
        doubts = {}
        for number, name in enumerate(names):
            progress("Comparing photos", number, len(names))
            with suppress(PomonaError):
                if not self._album.is_frame(name):
                    image = read_small(self._album.path_of(name), _SUGGESTION_SIDE, white=self._album.white(name))
                    doubts[name] = doubt_of(finder.preview(image, image)[0]).mean()
        if not doubts:
            raise NotYetError("There is no other photo left to paint.")
        return max(doubts, key=doubts.__getitem__)
