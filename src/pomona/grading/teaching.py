"""`pomona.teach_grader`."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pomona.core.image import ChannelOrder
from pomona.core.objects import Objects
from pomona.errors import PomonaError, PomonaWarning
from pomona.finding.finder import Finder
from pomona.finding.scale import Scale
from pomona.finding.tray import TrayFinder
from pomona.grading.descriptors import TRAITS
from pomona.grading.ellipses import fit_ellipses
from pomona.grading.full import FullJudge
from pomona.grading.full_training import fit_full
from pomona.grading.grader import Calibrated, Grader, LengthLimits
from pomona.grading.judge import LEAST_SAMPLES, Fit, Judge, samples_needed, threshold_for
from pomona.grading.kinds import GOOD, UNKNOWN, Namer
from pomona.grading.kinds_training import KindSamples, fit_namer
from pomona.grading.lot import Baseline
from pomona.grading.plausibility import check_found_in_most, check_not_a_holder, check_one_sort
from pomona.grading.review import Mistake, Review
from pomona.grading.sources import UNNAMED, ByKind, Reader, Source, photos_of, sources_by_kind
from pomona.grading.teaching_set import SURVEYED_PHOTOS, Measurer, Samples, read_samples, surveyed
from pomona.grading.unjudged import NoJudge
from pomona.io.inputs import Pictures, load_photo, whites_of
from pomona.kernels.sampling import evenly_at_most
from pomona.kernels.threads import one_blas_thread
from pomona.progress import Progress, silent

_LEAST_OF_A_KIND = 3
_FIRST_ROW_IOU = 0.7  # with the tray finder's mask, below which the first row is not the background
_CORRECTED_SCORE = 2.5  # of an object that a person rejected, in times the worst good score
_SHOWN_OF_A_KIND = 16
_SHOWN = 96


def teach_grader(
    good: Pictures | None = None,
    bad: ByKind | None = None,
    *,
    kinds: ByKind | None = None,
    method: str = "full",
    finder: Finder | None = None,
    false_reject: float = 0.02,
    min_length: float | None = None,
    max_length: float | None = None,
    scale: Scale | None = None,
    weights: str | os.PathLike[str] | None = None,
    traits_only: bool = False,
    order: ChannelOrder = "rgb",
    progress: Progress = silent,
) -> Grader:
    """Teach a grader from photos of good objects, of kinds to name, or both: trays, or one object each.

    Parameters
    ----------
    good : folder, video, or list of files or arrays, optional
        Fifty objects or more are best. Without good samples a grader names kinds and gives no verdicts.
    bad : folder with a subfolder for each kind, or mapping of kind to pictures, optional
        Known defects. More of them are caught, and rejects are named after them.
    kinds : like `bad`, optional
        Defects, varieties or stages of ripeness, of which every object gets one. A kind called "good" counts as good
        samples, and beside good samples the other kinds count as defects.
    method : {"full", "ellipses"}
    finder : Finder, optional
        A TrayFinder by default; for "ellipses" its background is the first row, where that fits.
    false_reject : float
        The share of good objects that may be rejected.
    min_length, max_length : float, optional
        Objects outside are rejected. In millimeters with a `scale`, and else in pixels.
    scale : Scale, optional
    weights : path, optional
        A folder with the pretrained network that helps to name kinds. By default it is downloaded once; where that
        fails, a PomonaWarning says so and the traits alone name the kinds.
    traits_only : bool
        Name kinds without that network: no download and several times as fast, but less often right.
    order : {"rgb", "bgr"}
        Of arrays.
    progress : callable, optional
        Called with what is being done, the steps done and the steps in all.

    Returns
    -------
    Grader

    Examples
    --------
    >>> from pomona.demo.trays import tray
    >>> grader = teach_grader([tray(seed).image for seed in range(2)])
    >>> beans = grader.grade(tray(2, count=6, defects=["dark"]).image)
    >>> beans.reason[beans.score.argmax()].item()
    'too dark'
    """
    if not 0 < false_reject <= 0.5:
        raise PomonaError(f"the false-reject rate must be above 0 and at most 0.5, not {false_reject}")
    limits = LengthLimits.checked(min_length, max_length)
    sources = sources_by_kind(good, bad, kinds)
    if GOOD not in sources and (kinds is None or bad is not None or limits != LengthLimits()):
        raise PomonaError("a grader needs good samples to reject anything; without them give --kinds alone")
    reader = _reader(sources, method, finder, scale, order)
    with_features = not traits_only and any(kind not in (GOOD, UNNAMED) for kind in sources)
    measurer = _measurer(sources, method, reader, progress, with_features=with_features, weights=weights)
    fitted = _fit(sources, reader, replace(measurer, with_pictures=True), progress, name_all=kinds is not None)
    if 0 < len(fitted.scores) < (needed := samples_needed(false_reject)):
        message = f"{len(fitted.scores)} good samples are too few for a false-reject rate of {false_reject:g}"
        warnings.warn(f"{message}, which takes {needed}; the threshold is an estimate", PomonaWarning, stacklevel=2)
    return fitted.calibrated(false_reject, limits)


@dataclass(frozen=True)
class FittedGrader:
    """A grader that lacks only its threshold."""

    finder: Finder
    judge: Judge
    baseline: Baseline
    scores: np.ndarray
    """Held out, of the good samples that were kept."""
    set_aside: int
    namer: Namer | None
    review: Review | None

    def calibrated(self, false_reject: float, limits: LengthLimits | None = None) -> Grader:
        judges = len(self.scores) > 0
        calibrated = Calibrated(
            threshold=threshold_for(self.scores, false_reject) if judges else 0,
            false_reject=false_reject if judges else 0,
            samples=len(self.scores),
            set_aside=self.set_aside,
        )
        return Grader(
            self.finder, self.judge, calibrated, self.baseline, namer=self.namer, limits=limits, review=self.review
        )

    def corrected(self, verdicts: Iterable[tuple[np.ndarray, Objects, str]]) -> "FittedGrader":
        """With these objects of these photos accepted or rejected at any threshold, and those like them nudged."""
        if not isinstance(self.judge, FullJudge):
            return self
        score_of = {"accept": 0.0, "reject": _CORRECTED_SCORE * float(self.scores.max())}
        rows = []
        scores = []
        for image, objects, verdict in verdicts:
            rows.append(self.judge.traits_of(objects.photo(image), objects))
            scores += [score_of[verdict]] * len(objects)
        return replace(self, judge=self.judge.corrected(np.vstack(rows), np.array(scores))) if scores else self


def fit_grader(
    good: Pictures | None,
    *,
    kinds: ByKind | None = None,
    method: str = "full",
    finder: Finder | None = None,
    scale: Scale | None = None,
    weights: str | os.PathLike[str] | None = None,
) -> FittedGrader:
    """Like `teach_grader`, for a caller that tries many thresholds. It makes no review."""
    sources = sources_by_kind(good, None, kinds)
    reader = _reader(sources, method, finder, scale, "rgb")
    measurer = _measurer(sources, method, reader, silent, with_features=kinds is not None, weights=weights)
    return _fit(sources, reader, measurer, silent, name_all=kinds is not None)


def _reader(
    sources: dict[str, Source], method: str, finder: Finder | None, scale: Scale | None, order: ChannelOrder
) -> Reader:
    if method not in ("full", "ellipses"):
        raise PomonaError(f"the method must be full or ellipses, not {method!r}")
    if method == "ellipses" and list(sources) != [GOOD]:
        raise PomonaError("the ellipses method learns from good samples only; --bad and --kinds go with --method full")
    photos = photos_of(sources.values())
    whites = whites_of(photos)
    if finder is None and method == "ellipses" and photos:
        finder = _as_published(load_photo(photos[0], 0, order, whites)[1])
    return Reader(finder or TrayFinder(), scale, order, whites)


def _as_published(photo: np.ndarray) -> Finder:
    """The first row stands for the background only under even light."""
    published = TrayFinder(background="first-row")
    ours = TrayFinder().segment(photo) > 0
    theirs = published.segment(photo) > 0
    if np.count_nonzero(ours & theirs) >= _FIRST_ROW_IOU * np.count_nonzero(ours | theirs):
        return published
    warnings.warn("the first row is unlike the rest of the background, so --tray is used", PomonaWarning, stacklevel=4)
    return TrayFinder()


def _measurer(
    sources: dict[str, Source],
    method: str,
    reader: Reader,
    progress: Progress,
    *,
    with_features: bool,
    weights: str | os.PathLike[str] | None,
) -> Measurer:
    in_mm = reader.scale is not None
    if method == "ellipses":
        return Measurer(None, in_mm)
    typical = sources.get(GOOD) or photos_of(sources.values())
    photos = reader.found(typical, partial(progress, "Sizing"), SURVEYED_PHOTOS)
    return surveyed(photos, in_mm=in_mm, with_features=with_features, weights=weights)


def _fit(
    sources: dict[str, Source], reader: Reader, measurer: Measurer, progress: Progress, *, name_all: bool
) -> FittedGrader:
    if name_all and len(sources.keys() - {UNNAMED}) < 2:
        raise PomonaError("naming needs two kinds or more, each in a subfolder; good samples count as one")
    reader = replace(reader, usual_area=measurer.usual_area, single=measurer.single)
    samples = {}
    for kind, source in sources.items():
        tick = partial(progress, f"Reading {kind or 'defective'} samples")
        samples[kind] = read_samples(kind, source, reader.found(source, tick), measurer)
    _check(samples, on_trays=reader.on_trays, name_all=name_all)
    with one_blas_thread():
        fit = _fit_judge(samples, measurer)
        good = samples.get(GOOD, Samples())
        set_aside = np.setdiff1d(np.arange(len(good)), fit.kept).tolist()
        if len(kept_views := {at: good.views[at] for at in fit.kept.tolist() if at in good.views}) > 1:
            good.views = kept_views
        namer, mistakes = _fit_namer(samples, measurer, name_all=name_all)
    baseline = _baseline(samples, measurer)
    review = _review(samples, set_aside, mistakes) if measurer.with_pictures else None
    return FittedGrader(reader.finder, fit.judge, baseline, fit.scores, len(set_aside), namer, review)


def _baseline(samples: dict[str, Samples], measurer: Measurer) -> Baseline:
    usual = partial(Baseline.of, in_mm=measurer.in_mm, across_lots=measurer.describer is not None)
    if GOOD in samples:
        return usual(np.array(samples[GOOD].sizes_and_colors))
    return Baseline.spanning([usual(np.array(some.sizes_and_colors)) for some in samples.values()])


def _check(samples: dict[str, Samples], *, on_trays: bool, name_all: bool) -> None:
    for kind, some in samples.items():
        least = LEAST_SAMPLES if kind == GOOD else _LEAST_OF_A_KIND
        if len(some) < least and (kind == GOOD or (name_all and kind != UNNAMED)):
            raise PomonaError(f"the {kind} samples hold {len(some)} whole objects, and teaching needs at least {least}")
    if on_trays:
        photos = sum(len(some.main_objects) for some in samples.values())
        check_found_in_most(photos - sum(len(set(some.photo_numbers)) for some in samples.values()), photos)
        check_not_a_holder([main for some in samples.values() for main in some.main_objects])
        if GOOD in samples:
            check_one_sort(np.exp(2 * np.array(samples[GOOD].sizes_and_colors)[:, 0]))


def _fit_judge(samples: dict[str, Samples], measurer: Measurer) -> Fit:
    if measurer.describer is None:
        return fit_ellipses(samples[GOOD].colors)
    others = {kind: some for kind, some in samples.items() if kind != GOOD}
    traits = np.reshape([row for some in others.values() for row in some.traits], (-1, len(TRAITS)))
    if GOOD not in samples:
        judge = NoJudge(measurer.describer, np.median(traits, axis=0).astype(np.float32))
        return Fit(judge, kept=np.empty(0, int), scores=np.empty(0))
    kinds = [kind for kind, some in others.items() for _ in some.traits]
    return fit_full(np.array(samples[GOOD].traits), traits, kinds, measurer.describer)


def _fit_namer(
    samples: dict[str, Samples], measurer: Measurer, *, name_all: bool
) -> tuple[Namer | None, list[Mistake]]:
    names = [kind for kind, some in samples.items() if kind != UNNAMED and some.views]
    if len(names) < 2:
        return None, []
    chosen = [(kind, at) for kind in names for at in samples[kind].views]
    taught = KindSamples(
        inputs=np.array([samples[kind].views[at] for kind, at in chosen]),
        kinds=np.array([names.index(kind) for kind, _ in chosen]),
        photos=np.array([samples[kind].photo_numbers[at] for kind, at in chosen]),
    )
    namer, held_out = fit_namer(taught, names, measurer.embedder, rejects_only=not name_all)
    named = np.array([*names, UNKNOWN])[held_out].tolist()
    wrong = [(kind, at, name) for (kind, at), name in zip(chosen, named, strict=True) if name != kind]
    return namer, [Mistake(samples[kind].pictures[at], name) for kind, at, name in wrong if measurer.with_pictures]


def _review(samples: dict[str, Samples], set_aside: list[int], mistakes: list[Mistake]) -> Review:
    return Review(
        counts={kind: len(some) for kind, some in samples.items()},
        photos=[picture for some in samples.values() for picture in some.whole_photos],
        examples={kind: evenly_at_most(some.pictures, _SHOWN_OF_A_KIND) for kind, some in samples.items()},
        set_aside=[samples[GOOD].pictures[at] for at in evenly_at_most(set_aside, _SHOWN)],
        mistakes=evenly_at_most(mistakes, _SHOWN),
    )
