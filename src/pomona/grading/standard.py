"""A trade standard: a small TOML file of kinds, factors, grades and size classes."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from pomona.core.labels import name_key
from pomona.errors import PomonaError, blaming
from pomona.grading.kinds import GOOD
from pomona.io.text import check_file_size, read_utf8

FOLDER = Path(__file__).with_name("standards")
_MOST_BYTES = 1 << 20


class _Part(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class SampleSize(_Part, frozen=True):
    least_count: PositiveInt
    """Fewer objects give no grade."""
    weight_g: PositiveFloat | None = None
    """What a sample must weigh. Full defects are stated for this weight."""
    usual_count: PositiveInt | None = None
    """How many objects stand for that weight, where a sample was not weighed."""
    most_uncounted_percent: NonNegativeFloat = 5
    """With more objects that are unknown, or of kinds that the standard does not list, there is no grade."""


class Kind(_Part, frozen=True):
    also: tuple[str, ...] = ()
    """Other names under which a grader may have been taught it."""
    thickness: PositiveFloat = 1
    """Against a whole kernel's, for estimating mass from area."""


class FullDefects(_Part, frozen=True):
    measure: Literal["full defects"]
    kinds: dict[str, PositiveInt]
    """How many objects of each kind make a full defect. What is left over does not count."""


class KindPercent(_Part, frozen=True):
    measure: Literal["percent of kinds"]
    kinds: tuple[str, ...]
    without: tuple[str, ...] = ()
    """Kinds that are taken out of the sample first."""


class LengthPercent(_Part, frozen=True):
    measure: Literal["percent of lengths"]
    least: NonNegativeFloat = 0
    under: PositiveFloat | None = None
    """Both as shares of the mean length of whole kernels."""


class WholeKernels(_Part, frozen=True):
    measure: Literal["whole length over width", "whole length mm"]


Factor = Annotated[FullDefects | KindPercent | LengthPercent | WholeKernels, Field(discriminator="measure")]


class GradeLimits(_Part, frozen=True):
    name: str = Field(min_length=1)
    most: dict[str, float] = {}
    least: dict[str, float] = {}


class SizeClasses(_Part, frozen=True):
    size: Literal["length", "width"]
    from_mm: dict[str, NonNegativeFloat] = Field(min_length=1)
    """Where each class begins. It ends where the next larger one does."""


class Standard(_Part, frozen=True):
    name: str = Field(min_length=1)
    cannot_judge: tuple[str, ...] = ()
    """What the standard asks for and a photo does not show."""
    sample: SampleSize
    kinds: dict[str, Kind] = {}
    factors: dict[str, Factor]
    grades: tuple[GradeLimits, ...] = Field(min_length=1)
    """Best first. A sample gets the first whose limits it meets."""
    otherwise: str = Field(min_length=1)
    """The grade of a sample that meets none."""
    size_classes: SizeClasses | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for grade in self.grades:
            if strangers := (grade.most | grade.least).keys() - self.factors.keys():
                raise ValueError(f"the grade {grade.name!r} limits {min(strangers)!r}, which is no factor")
        if strangers := set(self.needed_kinds) - {GOOD, *self.kinds}:
            raise ValueError(f"a factor counts {min(strangers)!r}, which is not under [kinds]")
        names = [_plain(name) for kind, facts in self.kinds.items() for name in (kind, *facts.also)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name {twice[0]!r} is given twice")
        return self

    @property
    def needed_kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for factor in self.factors.values() for kind in kinds_needed_for(factor)))

    def kind_of(self, taught: str) -> str | None:
        """The standard's name for a grader's kind. Letter case, hyphens and underscores do not matter."""
        for kind, facts in ({GOOD: Kind()} | self.kinds).items():
            if _plain(taught) in map(_plain, (kind, *facts.also)):
                return kind
        return None


def kinds_needed_for(factor: Factor) -> list[str]:
    """Those that a grader must know. Without sound ones it would call every kernel a defect."""
    counted = [*getattr(factor, "kinds", ()), *getattr(factor, "without", ())]
    return [GOOD, *counted] if counted else []


def _plain(name: str) -> str:
    return name_key(re.sub(r"[\s_-]+", " ", name))


def shipped_standards() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def load_standard(name: str | os.PathLike[str]) -> Standard:
    """One that ships with Pomona, by its name, or else a file."""
    shipped = shipped_standards()
    path = shipped.get(os.fspath(name), Path(name))
    if not path.is_file():
        raise PomonaError(f"{name}: no such file, and not one of {', '.join(shipped)}; those lie in {FOLDER} to copy")
    with blaming(path, "not a standard"):
        check_file_size(path.stat().st_size, _MOST_BYTES, "a standard")
        return Standard.model_validate(tomllib.loads(read_utf8(path)))
