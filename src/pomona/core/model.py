"""What a finder asks of a pixel model, and teaching of its trainer."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from pydantic import BaseModel

from pomona.core.labels import Classes, Example
from pomona.core.pixel_map import PixelMap, Scores
from pomona.errors import PomonaError
from pomona.kernels.store import Store

Arrays = dict[str, np.ndarray]
MAX_WORKING_SIZE = 16384


class PixelModel(Protocol):
    method: ClassVar[str]

    def predict(self, image: np.ndarray) -> Scores | PixelMap:
        """Scores that await a threshold, or a PixelMap where the method has no threshold."""

    def widened(self, factor: float) -> Self:
        """For photos that span `factor` times as much, so that objects are that much smaller in them."""

    def describe(self) -> dict[str, Any]:
        """Learned settings worth showing to a person."""

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """JSON settings and plain arrays that hold the whole model."""

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: Arrays, class_count: int) -> Self:
        """The reverse of `state`. Kernels check no bounds, so every shape is checked here."""


@runtime_checkable
class Exportable(Protocol):
    """A pixel model that other runtimes can run."""

    def to_onnx(self, class_count: int, metadata: Mapping[str, str]) -> bytes: ...


class SettingsModel(BaseModel, frozen=True, extra="forbid"):
    """The base of pixel models that are all settings and no arrays."""

    @property
    def class_count(self) -> int:
        return 2

    def widened(self, factor: float) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        return self.model_dump()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return self.model_dump(), {}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: Arrays, class_count: int) -> Self:
        model = cls.model_validate(settings)
        if model.class_count != class_count:
            raise PomonaError("its settings do not fit its classes")
        return model


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """What every method is told before it is taught."""

    classes: Classes
    thickness: float
    """Of a typical object, as a share of the photo's longer side."""
    photo_size: int
    """The longer side of a typical teaching photo."""
    whole_objects: bool = False
    """False for strokes."""
    with_centerness: bool = False
    with_extents: bool = False
    """Whether objects are told apart and compact, so that a box describes one."""
    max_prototypes: int | None = None
    seed: int = 0
    store: Store
    """Where to keep any arrays that there are for each photo, since there may be hundreds of photos."""
    on_fitted: Callable[[], None] = lambda: None
    """To call after each fitted model."""


@dataclass(frozen=True)
class TrainerOptions:
    """The one argument that a trainer is made with."""

    weights: str | os.PathLike[str] | None = None
    """A folder with pretrained weights, in place of a download."""
    trunk: str | None = None
    while_painting: bool = False
    """Whether its models are shown the same few photos again and again, and so may remember them."""


class QuickTrainer(Protocol):
    def fit(
        self, examples: Sequence[Example], groups: Sequence[Sequence[int]], plan: TrainingPlan
    ) -> Sequence[PixelModel]:
        """A model for each group of positions in `examples`. The last group has them all.

        An example may be read from disk each time it is asked for, so hold few at once.
        """


class Trainer(QuickTrainer, Protocol):
    def largest_side(self, thickness: float, photo_size: int) -> float:
        """The longer side to which photos may be shrunk before `fit`. The arguments are as in `TrainingPlan`."""


def widened_size(size: int, factor: float) -> int:
    if size * factor > MAX_WORKING_SIZE:
        raise PomonaError(f"this model can be widened {MAX_WORKING_SIZE / size:.0f} times at most, not {factor:g}")
    return max(64, round(size * factor))


def decided(prediction: Scores | PixelMap, counted: np.ndarray, threshold: float) -> PixelMap:
    return prediction.decide(counted, threshold) if isinstance(prediction, Scores) else prediction


def stored_floats(arrays: Arrays, name: str, *shape: int | None) -> np.ndarray:
    """A finite float32 array of this shape, where None stands for any length above zero."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    if not (fits and array.size and array.dtype == np.float32 and np.isfinite(array).all()):
        raise PomonaError(f"the array {name} is damaged")
    return np.require(array, requirements=["C", "W"])


def stored_starts(arrays: Arrays, name: str, class_count: int, total: int) -> np.ndarray:
    """Where each class's rows begin, and where the last one's end."""
    starts = arrays[name].astype(np.int64)
    if starts.shape != (class_count + 1,) or starts[0] != 0 or starts[-1] != total or (np.diff(starts) < 0).any():
        raise PomonaError(f"the array {name} is damaged")
    return starts


def stored_number(settings: dict[str, Any], name: str, least: int, most: int) -> int:
    value = settings[name]
    if not isinstance(value, int) or not least <= value <= most:
        raise PomonaError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return value


def class_starts(sorted_classes: np.ndarray, class_count: int) -> np.ndarray:
    return np.searchsorted(sorted_classes, np.arange(class_count + 1))
