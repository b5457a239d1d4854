"""The corrections that were made in the app, as a run applies them."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pomona.core.objects import Objects
from pomona.errors import PomonaError, PomonaWarning
from pomona.finding.corrected import BY_HAND_COLUMN, CorrectedFinder
from pomona.finding.finder import Finder
from pomona.grading.by_hand import corrected_grades
from pomona.grading.grader import Grader
from pomona.io.inputs import Source
from pomona.io.marks import KernelKind, Paint, Verdict
from pomona.io.strokes import StrokeLog, photo_key


@dataclass(frozen=True)
class Corrections:
    """By the photo's path from `folder`. A finder's run takes the paint, and a grader's the verdicts and kinds."""

    folder: str
    class_names: dict[int, str]
    paint: dict[str, list[Paint]]
    grades: dict[str, list[Verdict | KernelKind]]
    named_file: Path | None = None
    """One that a user gave, who is told when nothing in it applies."""

    @classmethod
    def read(cls, path: Path, *, graded: bool) -> Self:
        if not path.is_file():
            raise PomonaError(f"{path}: no such strokes file")
        return replace(cls.of(StrokeLog(path), graded=graded), named_file=path)

    @classmethod
    def of(cls, log: StrokeLog, *, graded: bool) -> Self:
        folder = os.path.realpath(log.path.parent)
        if not graded:
            names = {label: one.name for label, one in log.classes.items()}
            return cls(folder, names, {name: log.photos[name].paint for name in log.painted()}, {})
        grades = {
            name: [mark for mark in marks.done["verdicts"] if isinstance(mark, Verdict | KernelKind)]
            for name, marks in sorted(log.photos.items())
        }
        return cls(folder, {}, {}, {name: marks for name, marks in grades.items() if marks})

    def __bool__(self) -> bool:
        return bool(self.paint or self.grades)

    @property
    def sha256(self) -> str:
        """For run.json, so that a run with other corrections is another run."""
        return hashlib.sha256(repr((self.class_names, self.paint, self.grades)).encode()).hexdigest()

    def _key(self, source: Source) -> str:
        folder, name = os.path.split(source.path)
        return photo_key(os.path.relpath(Path(os.path.realpath(folder), name), self.folder))

    def on(self, sources: Sequence[Source]) -> Self:
        """Without the marks on other photos."""
        keys = set(map(self._key, sources))
        paint = {name: marks for name, marks in self.paint.items() if name in keys}
        grades = {name: marks for name, marks in self.grades.items() if name in keys}
        if self.named_file and self and not (paint or grades):
            message = f"its marks are on other photos, such as {min([*self.paint, *self.grades])}, so none is used"
            warnings.warn(f"{self.named_file}: {message}", PomonaWarning, stacklevel=2)
        return replace(self, paint=paint, grades=grades)

    def finder_for(self, finder: Finder, source: Source) -> Finder | CorrectedFinder:
        paint = self.paint.get(self._key(source))
        return CorrectedFinder(finder, paint, self.class_names) if paint else finder

    def applied(self, objects: Objects, source: Source, grader: Grader | None) -> Objects:
        """With any verdicts and kinds from a person, and with `by_hand` as the last column."""
        if grader:
            return corrected_grades(grader, objects, self.grades.get(self._key(source), []))
        last = objects.with_columns({})
        last.columns[BY_HAND_COLUMN] = last.columns.pop(BY_HAND_COLUMN, np.zeros(len(objects), bool))
        return last
