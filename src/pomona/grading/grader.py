"""A finder with a judge and perhaps a namer: from a photo to verdicts and kinds."""

import os
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, FiniteFloat

from pomona.core.image import ChannelOrder, split_alpha
from pomona.core.model import Arrays
from pomona.core.objects import GRADE_COLUMNS, Objects
from pomona.errors import PomonaError, PomonaWarning
from pomona.finding.finder import Finder, finder_from
from pomona.finding.scale import Scale
from pomona.grading.cutouts import rows_of
from pomona.grading.ellipses import EllipseJudge
from pomona.grading.full import FullJudge
from pomona.grading.judge import Judge, Judgment
from pomona.grading.kinds import GOOD, UNKNOWN, Confusion, Namer, Names
from pomona.grading.lot import Baseline, drift_warning
from pomona.grading.review import Review
from pomona.grading.unjudged import NoJudge
from pomona.io.files import write_bytes
from pomona.io.model_file import model_bytes, unpack_model

COLUMNS = (
    *("score", "verdict", "reason", "fault"),
    *("kind", "kind_confidence", "blemished_share", "fault_x_px", "fault_y_px"),
)
LIKE_BY_HAND = "like one rejected by hand"
_JUDGES: dict[str, type[Judge]] = {judge.method: judge for judge in (FullJudge, EllipseJudge, NoJudge)}
_NAMER = "namer_"  # before the names of its arrays


class Calibrated(BaseModel, frozen=True):
    """How a grader's threshold came about. All 0 for one that was taught no good samples."""

    threshold: FiniteFloat
    false_reject: float
    samples: int
    set_aside: int
    """Teaching samples that were plainly not good ones."""


class LengthLimits(BaseModel, frozen=True):
    """As the user stated them, in the grader's unit."""

    least: FiniteFloat | None = None
    most: FiniteFloat | None = None

    @classmethod
    def checked(cls, least: float | None, most: float | None) -> Self:
        given = [limit for limit in (least, most) if limit is not None]
        if not all(0 < limit < np.inf for limit in given) or given != sorted(given):
            raise PomonaError(f"length limits must be above 0, and the least below the most, not {given}")
        return cls(least=least, most=most)


class _Header(BaseModel, extra="forbid"):
    kind: Literal["grader"] = "grader"
    method: str
    calibrated: Calibrated
    baseline: Baseline
    settings: dict[str, Any]
    limits: LengthLimits = LengthLimits()
    namer: dict[str, Any] | None = None


class Grader:
    """Accepts or rejects objects, and names their kinds. Threads may share it.

    Get one from `pomona.teach_grader` or `pomona.load`.

    Attributes
    ----------
    finder : Finder
    kinds : tuple of str
        The kinds that it can name.
    held_out : Confusion or None
        How well it named them, with `.accuracy`, `.recalls` and `.table()`.
    review : Review or None
        Pictures of what it learned from. Only a grader that was just taught has them.

    Examples
    --------
    >>> import pomona
    >>> from pomona.demo.trays import tray
    >>> pomona.teach_grader([tray(0).image])
    <full grader on a tray finder>
    """

    def __init__(
        self,
        finder: Finder,
        judge: Judge,
        calibrated: Calibrated,
        baseline: Baseline,
        *,
        namer: Namer | None = None,
        limits: LengthLimits | None = None,
        review: Review | None = None,
    ) -> None:
        self.finder = finder
        self.judge = judge
        self.calibrated = calibrated
        self.baseline = baseline.model_copy(update={"judges_outlines": isinstance(judge, FullJudge)})
        self.namer = namer
        self.limits = limits or LengthLimits()
        self.review = review

    def __repr__(self) -> str:
        return f"<{self.judge.method} grader on a {self.finder.model.method} finder>"

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.namer.kinds if self.namer else ()

    @property
    def held_out(self) -> Confusion | None:
        return self.namer.held_out if self.namer else None

    @property
    def gives_verdicts(self) -> bool:
        return not isinstance(self.judge, NoJudge)

    @property
    def video_columns(self) -> tuple[str, ...]:
        """Those that an object gets from its views in a video."""
        return (*GRADE_COLUMNS, "kind", "kind_confidence") if self.namer else GRADE_COLUMNS

    def grade(
        self,
        image: ArrayLike,
        objects: Objects | None = None,
        *,
        order: ChannelOrder = "rgb",
        scale: Scale | None = None,
    ) -> Objects:
        """Judge and name the objects of a photo.

        A PomonaWarning says when most of them look as if the light or the scale had changed since teaching.

        Parameters
        ----------
        image : array of shape (H, W), (H, W, 3) or (H, W, 4)
        objects : Objects, optional
            Found in this photo. By default the grader's own finder finds them.
        order : {"rgb", "bgr"}
        scale : Scale, optional
            Needed by a grader that was taught with one, unless `objects` are given.

        Returns
        -------
        Objects
            With `score` (higher is worse), `verdict`, `reason`, `fault`, `kind`, `kind_confidence`, `blemished_share`,
            `fault_x_px` and `fault_y_px`. What this grader cannot tell is NaN or an empty text.

        Examples
        --------
        >>> import pomona
        >>> from pomona.demo.trays import tray
        >>> grader = pomona.teach_grader([tray(0).image])
        >>> beans = grader.grade(tray(1, count=3, defects=["spotted"]).image)
        >>> beans.fault[beans.score.argmax()].item()
        'spotted'
        """
        if objects is not None and scale is not None:
            raise PomonaError("pass the scale to `find`, which measures the objects")
        objects = self.finder.find(image, order=order, scale=scale) if objects is None else objects
        graded = self.verdicts(split_alpha(image, order)[0], objects, COLUMNS)
        if warning := drift_warning(self.baseline.strays(graded), len(graded)):
            warnings.warn(warning, PomonaWarning, stacklevel=2)
        return graded

    def check_scale(self, given: bool) -> None:
        if self.baseline.in_mm and not given:
            raise PomonaError("this grader was taught in millimeters, so it needs a scale")

    def verdicts(self, rgb: np.ndarray, objects: Objects, columns: Sequence[str] = GRADE_COLUMNS) -> Objects:
        """The objects with these columns added. Accepted objects are named, and faults located, only if asked for."""
        if objects.ids.shape != rgb.shape[:2]:
            raise PomonaError(f"the objects are from a photo of shape {objects.ids.shape}, not {rgb.shape[:2]}")
        self.check_scale(objects.mm_per_px is not None)
        rgb = objects.photo(rgb)
        judgment = self.judge.judge(rgb, objects)
        scores, faults = self._within_limits(objects, self._ranked(judgment), judgment.faults)
        rejected = scores > self.calibrated.threshold
        like_corrections = self._like_corrections(judgment)
        faults = np.where(rejected & ~like_corrections, faults, "")
        kinds, confidences = self._names(rgb, objects, judgment, rejected, with_accepted="kind" in columns)
        is_named_defect = rejected & (kinds != "") & (kinds != UNKNOWN)
        places = np.full((len(objects), 2), np.nan)
        if rejected.any() and {"fault_x_px", "fault_y_px"} & set(columns):
            places[rejected] = self.judge.locate(rgb, rows_of(objects, rejected), faults[rejected])
        blemished = judgment.blemished_shares
        values = {
            "score": scores,
            "verdict": np.where(rejected, "reject", "accept" if self.gives_verdicts else ""),
            "reason": np.where(like_corrections, LIKE_BY_HAND, np.where(is_named_defect, kinds, faults)),
            "fault": faults,
            "kind": kinds,
            "kind_confidence": confidences,
            "blemished_share": np.full(len(objects), np.nan) if blemished is None else blemished,
            "fault_x_px": places[:, 0],
            "fault_y_px": places[:, 1],
        }
        return objects.with_columns({name: values[name] for name in columns})

    def _like_corrections(self, judgment: Judgment) -> np.ndarray:
        """The objects that are rejected only because a person rejected their like. No trait is their fault."""
        threshold = self.calibrated.threshold
        uncorrected = judgment.scores if judgment.uncorrected_scores is None else judgment.uncorrected_scores
        return (uncorrected <= threshold) & (judgment.scores > threshold)

    def _ranked(self, judgment: Judgment) -> np.ndarray:
        """Verdicts allow for another lot. Below the threshold, objects rank by how unlike the taught lot they are."""
        threshold = self.calibrated.threshold
        if judgment.strict_scores is None or threshold <= 0:
            return judgment.scores
        ranks = threshold * np.tanh(judgment.strict_scores / threshold)
        return np.where(judgment.scores > threshold, judgment.scores, ranks)

    def _within_limits(self, objects: Objects, scores: np.ndarray, faults: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An object that passes but for a stated limit is rejected for that."""
        if self.limits.least is None and self.limits.most is None:
            return scores, faults
        lengths = objects.length_mm if self.baseline.in_mm else objects.length_px
        too_short = (lengths < (self.limits.least or 0)) & ~objects.touches_border
        failing = (too_short | (lengths > (self.limits.most or np.inf))) & (scores <= self.calibrated.threshold)
        size_faults = np.where(too_short, "undersized", "oversized")
        return np.where(failing, self.calibrated.threshold + 1, scores), np.where(failing, size_faults, faults)

    def _names(
        self, rgb: np.ndarray, objects: Objects, judgment: Judgment, rejected: np.ndarray, *, with_accepted: bool
    ) -> Names:
        confidences = np.full(len(objects), np.nan)
        if self.namer is None or judgment.traits is None:
            nearest = "" if judgment.nearest_defects is None else judgment.nearest_defects
            return Names(np.where(rejected, nearest, ""), confidences)
        asked = rejected | (with_accepted and not self.namer.rejects_only)
        kinds = np.full(len(objects), GOOD, np.array([*self.kinds, UNKNOWN]).dtype)
        kinds[asked], confidences[asked] = self.namer.name(rgb, rows_of(objects, asked), judgment.traits[asked])
        # A reject that is most like the good samples has a defect of no taught kind.
        untaught = rejected & (kinds == GOOD)
        kinds[untaught] = UNKNOWN
        confidences[untaught] = np.nan
        return Names(kinds, confidences)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that holds all a run needs, the finder and any network included.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> import tempfile, pomona
        >>> from pomona.demo.trays import tray
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pomona.teach_grader([tray(0).image]).save(f"{folder}/coffee.pomona")
        ...     pomona.load(f"{folder}/coffee.pomona")
        <full grader on a tray finder>
        """
        write_bytes(Path(path), self.to_bytes())

    def to_bytes(self) -> bytes:
        settings, arrays = self.judge.state()
        namer_settings, namer_arrays = self.namer.state() if self.namer else (None, {})
        header = _Header(
            method=self.judge.method,
            calibrated=self.calibrated,
            baseline=self.baseline,
            settings=settings,
            limits=self.limits,
            namer=namer_settings,
        )
        arrays |= {_NAMER + name: array for name, array in namer_arrays.items()}
        return model_bytes(header.model_dump(), arrays | {"finder": np.frombuffer(self.finder.to_bytes(), np.uint8)})


def grader_from(content: dict[str, Any], arrays: Arrays) -> Grader:
    header = _Header.model_validate(content)
    if header.method not in _JUDGES:
        raise PomonaError(f"the method {header.method!r} needs a newer Pomona")
    namer_arrays = {name.removeprefix(_NAMER): array for name, array in arrays.items() if name.startswith(_NAMER)}
    return Grader(
        finder_from(*unpack_model(BytesIO(arrays["finder"].tobytes()))),
        _JUDGES[header.method].from_state(header.settings, arrays),
        header.calibrated,
        header.baseline,
        namer=None if header.namer is None else Namer.from_state(header.namer, namer_arrays),
        limits=header.limits,
    )
