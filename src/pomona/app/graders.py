"""The grader of the Grade tab. It depends on the marks alone, never on the photo that is on show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pomona.app.messages import noted
from pomona.app.recipe import NotYetError, Recipe
from pomona.app.studio import Studio, some_of
from pomona.app.trays import Kernel, TeachingFinder, Trays, cut_out, digest_of
from pomona.core.image import resize, resize_labels, split_alpha
from pomona.core.objects import Objects
from pomona.errors import blaming
from pomona.finding.finder import Finder
from pomona.finding.quick import quick_shape
from pomona.finding.tray import TrayFinder
from pomona.grading.by_hand import kinds_by_number, verdicts_by_number
from pomona.grading.cutouts import rows_of
from pomona.grading.ellipses import EllipseJudge, colors_in, fit_ellipses
from pomona.grading.grader import Grader
from pomona.grading.judge import LEAST_SAMPLES
from pomona.grading.kinds import GOOD
from pomona.grading.teaching import FittedGrader, fit_grader
from pomona.io.marks import KernelKind, Verdict
from pomona.io.strokes import StrokeLog
from pomona.kernels.sampling import evenly_at_most
from pomona.objects.measure import measure

_LEAST_OF_A_KIND = 3
_PLOTTED_PHOTOS = 12


@dataclass(frozen=True)
class Sources:
    """What a grader is taught from, by photo."""

    whole: dict[str, str]
    """The kind of all its kernels."""
    kinds: dict[str, list[KernelKind]]
    verdicts: dict[str, list[Verdict]]
    lost: list[str]
    """Marked photos and folders that are gone or cannot be read."""

    @property
    def good(self) -> list[str]:
        return [name for name, kind in self.whole.items() if kind == GOOD]

    @property
    def note(self) -> str:
        return f"{some_of(self.lost)} was marked for teaching, but is gone or unreadable." if self.lost else ""


def kind_of(log: StrokeLog, name: str) -> str | None:
    """Of a whole photo: by its own tick, or else by the nearest marked folder."""
    ticked = log.photos[name].good if name in log.photos else None
    if ticked is not None:
        return GOOD if ticked else None
    folders = map(str, PurePosixPath(name).parents) if log.folder_kinds else ()
    return next((log.folder_kinds[folder] for folder in folders if folder in log.folder_kinds), None)


class Graders:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._album = studio.album

    def sources(self) -> Sources:
        names = self._album.all_names()
        with self._studio.log() as log:
            whole = {name: kind for name in sorted({*names, *log.photos}) if (kind := kind_of(log, name))}
            kinds = {name: marks.kinds for name, marks in sorted(log.photos.items()) if marks.kinds}
            verdicts = {name: marks.verdicts for name, marks in sorted(log.photos.items()) if marks.verdicts}
            folders = list(log.folder_kinds)
        lost = {name for name in (*whole, *kinds, *verdicts) if not self._album.is_readable(name)}
        empty = [f"{folder}/" for folder in folders if not any(name.startswith(f"{folder}/") for name in names)]

        def present(by_photo: dict[str, Any]) -> dict[str, Any]:
            return {name: marks for name, marks in by_photo.items() if name not in lost}

        return Sources(present(whole), present(kinds), present(verdicts), [*empty, *sorted(lost)])

    def trays(self, recipe: Recipe) -> Trays:
        bench = recipe.bench
        return self._studio.kept("trays", bench, lambda: Trays(bench.applied_to(TrayFinder()), bench.scale))

    def grader(self, recipe: Recipe) -> Grader:
        sources = self.sources()
        if recipe.grading == "ellipses":
            return self._ellipses(recipe, sources).calibrated(recipe.false_reject)
        key = (recipe.bench, self._stamps([*sources.whole, *sources.kinds]), sources.whole, sources.kinds)
        fitted = self._studio.kept("full", key, lambda: self._fitted(recipe, sources))
        key_with_verdicts = (key, self._stamps(list(sources.verdicts)), sources.verdicts)
        corrections = self._corrections(recipe, sources)
        corrected = self._studio.kept("corrected", key_with_verdicts, lambda: fitted.corrected(corrections))
        return corrected.calibrated(recipe.false_reject)

    def model(self, recipe: Recipe) -> Finder | Grader:
        """With nothing marked, kernels are only counted and measured."""
        sources = self.sources()
        is_marked = sources.whole or sources.kinds or sources.lost
        return self.grader(recipe) if is_marked else self.trays(recipe).finder

    def plotted_ellipses(self, recipe: Recipe) -> EllipseJudge | None:
        sources = self.sources()
        if recipe.grading == "ellipses":
            judge = self._ellipses(recipe, sources).judge
            return judge if isinstance(judge, EllipseJudge) else None
        names = evenly_at_most(sources.good, _PLOTTED_PHOTOS)
        return self._studio.kept("plot", (recipe.bench, self._stamps(names)), lambda: self._sketch(recipe, names))

    def _sketch(self, recipe: Recipe, names: list[str]) -> EllipseJudge | None:
        """Where ellipses judge nothing and only show the good colors, small copies of the photos will do."""
        samples = []
        for name in names:
            pixels, objects = self._kernels_in(self.trays(recipe), name)
            shape = quick_shape(pixels.shape)
            ids = resize_labels(objects.ids, shape)
            count = int(objects.object.max(initial=0))
            small = Objects(ids, {"object": np.arange(1, count + 1)} | measure(ids, count))
            whole = rows_of(small, (small.area_px > 0) & ~small.touches_border)
            samples += colors_in(resize(objects.photo(split_alpha(pixels)[0]), shape), whole)
        judge = fit_ellipses(samples).judge if len(samples) >= LEAST_SAMPLES else None
        return judge if isinstance(judge, EllipseJudge) else None

    def _stamps(self, names: list[str]) -> list[object]:
        return [self._album.stamp(name) for name in names]

    def _ellipses(self, recipe: Recipe, sources: Sources) -> FittedGrader:
        if not (names := sources.good):
            raise _no_samples(sources)
        trays = self.trays(recipe)

        def fitted() -> FittedGrader:
            photos = [self._album.path_of(name) for name in names]
            return _fit(TeachingFinder(trays, [], {}), trays, good=photos, method="ellipses")

        return self._studio.kept("ellipses", (recipe.bench, self._stamps(names)), fitted)

    def _fitted(self, recipe: Recipe, sources: Sources) -> FittedGrader:
        trays = self.trays(recipe)
        sorted_out: dict[bytes, list[int]] = {}
        kernels: defaultdict[str, list[Kernel]] = defaultdict(list)
        for name, marks in sources.kinds.items():
            pixels, objects = self._kernels_in(trays, name)
            kinds = kinds_by_number(objects, marks)
            sorted_out[digest_of(pixels)] = list(kinds)
            for kind in set(kinds.values()):
                kernels[kind] += cut_out(pixels, objects, [number for number in kinds if kinds[number] == kind])
        photos: defaultdict[str, list[Any]] = defaultdict(list)
        for name, kind in sources.whole.items():
            photos[kind].append(self._album.path_of(name))
        for kind, some in sorted(kernels.items()):
            if photos.get(kind) or (kind != GOOD and len(some) >= _LEAST_OF_A_KIND) or len(some) >= LEAST_SAMPLES:
                photos[kind] += [kernel.image for kernel in some]
        good = photos.pop(GOOD, None)
        if not good and len(photos) < 2:
            raise _no_samples(sources)
        finder = TeachingFinder(trays, [kernel for some in kernels.values() for kernel in some], sorted_out)
        return _fit(finder, trays, good=good, kinds=dict(sorted(photos.items())) or None, weights=self._studio.weights)

    def _kernels_in(self, trays: Trays, name: str) -> tuple[np.ndarray, Objects]:
        pixels = self._album.whole(name)
        with blaming(name):
            return pixels, trays.kernels_in(pixels)

    def _corrections(self, recipe: Recipe, sources: Sources) -> Iterator[tuple[np.ndarray, Objects, str]]:
        for name, marks in sources.verdicts.items():
            pixels, objects = self._kernels_in(self.trays(recipe), name)
            verdicts = verdicts_by_number(objects, marks)
            for verdict in sorted(set(verdicts.values())):
                chosen = np.array([verdicts.get(number) == verdict for number in objects.object], bool)
                yield split_alpha(pixels)[0], objects[chosen], verdict


def _fit(finder: TeachingFinder, trays: Trays, **given: Any) -> FittedGrader:
    with noted():
        return replace(fit_grader(finder=finder, scale=trays.scale, **given), finder=trays.finder)


def _no_samples(sources: Sources) -> NotYetError:
    step = "To grade, tick “Learn from this photo” on a tray of good kernels, or mark a folder as good."
    return NotYetError(f"{sources.note} {step}".strip())
