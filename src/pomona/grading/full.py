"""The `full` method: how far an object's traits lie from those of the good ones most like it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, FiniteFloat

from pomona.core.model import Arrays, stored_floats
from pomona.core.objects import Objects
from pomona.errors import PomonaError
from pomona.grading.blemishes import LOCAL_FAULTS, SoundSkin, deepest_dent
from pomona.grading.cutouts import cutouts
from pomona.grading.descriptors import COLUMN_OF, LOT_TRAITS, OUTLINE, SHAPE, TRAITS, Describer
from pomona.grading.judge import Judgment, stored_settings
from pomona.grading.skin import Skin, skin_of
from pomona.kernels.jit import kernel

ONE_SIDED = np.array([trait.low is None for trait in TRAITS])
"""The traits that are no fault when low."""
_LOW, _HIGH = np.array([(trait.low or "unusual", trait.high) for trait in TRAITS]).T
_AREA = COLUMN_OF["area"]
_LEAST_TO_BAD = 0.25  # added to the squared distance, so that the twin of a known defect has a finite score
_Count = Annotated[int, Field(ge=1, le=100)]
_Amount = Annotated[FiniteFloat, Field(ge=0)]


@dataclass(frozen=True)
class FullSettings:
    """Saved with the grader. Chosen on real coffee and soybeans, unless another origin is given."""

    neighbors: _Count = 6
    """How many good samples an object is compared with."""
    center_share: Annotated[float, Field(ge=0, le=1)] = 0.6
    """Of the distance to the good samples' center in the ranking of accepted objects. The rest is their neighbors'."""
    bad_neighbors: _Count = 2
    bad_power: _Amount = 0.4
    """Of the distance to known defects. Below 1, so that what is far from both good and bad is still rejected."""
    floor: FiniteFloat = -2.5
    """Spreads below the center, at which a trait that is no fault when low is cut off."""
    smoother_weight: _Amount = 0.5
    """What a difference in such a trait counts, where the object is the smoother one."""
    lot_tolerance: tuple[_Amount, _Amount, _Amount, _Amount] = (0.4, 0.15, 0.03, 0.09)
    """Departures from the center that cost nothing, in LOT_TRAITS: 22% in length, 16% in lightness, and in hue and
    chroma what a cast of 6% does to a bean, with some room for the lot's own shade."""
    texture_range: _Amount = 0.22
    """The logarithms of roughness, marks and raggedness differ a little with focus and light. Where the samples'
    spread is less than this, the difference is tolerated."""
    plain: _Amount = 4.0
    """Spreads past which size or outline names the fault, whatever else departs."""
    plain_break: _Amount = 4.0
    """Spreads from the center past which the outline of a misshapen object makes it a broken one."""
    correction_fade: _Amount = 4.0
    """How fast a person's verdict loses its pull with distance. Chosen by hand."""

    @property
    def floors(self) -> np.ndarray:
        return np.where(ONE_SIDED, self.floor, -np.inf)


_FORMAT_1 = FullSettings(
    neighbors=3,
    center_share=0.0,
    bad_neighbors=2,
    bad_power=0.4,
    floor=-1.5,
    smoother_weight=1.0,
    lot_tolerance=(0.0, 0.0, 0.0, 0.0),
    texture_range=0.0,
    plain=4.0,
    plain_break=1e9,
    correction_fade=4.0,
)
"""For a grader that was saved without its settings."""


class _Searched(NamedTuple):
    """What every call needs, worked out once. Points are whitened, and lie in columns."""

    floors: np.ndarray
    tolerance: np.ndarray
    """For each trait, in spreads."""
    good: np.ndarray
    """Standardized traits, less the tolerance."""
    good_points: np.ndarray
    strict_points: np.ndarray
    bad_points: np.ndarray


@dataclass(frozen=True)
class FullJudge:
    """Arrays are float32. `good` and `bad` hold standardized traits."""

    method: ClassVar[str] = "full"

    describer: Describer
    settings: FullSettings
    center: np.ndarray
    spread: np.ndarray
    whitening: np.ndarray
    good: np.ndarray
    bad: np.ndarray
    bad_kinds: tuple[str, ...] = ()
    corrections: np.ndarray | None = None
    """Objects whose verdict a person gave: standardized traits, and then the score that they get."""

    @cached_property
    def _searched(self) -> _Searched:
        tolerance = (ONE_SIDED * (self.settings.texture_range / self.spread - 1).clip(0)).astype(np.float32)
        tolerance[LOT_TRAITS] = self.settings.lot_tolerance / self.spread[LOT_TRAITS]
        good = _beyond(self.good, tolerance)
        return _Searched(
            floors=self.settings.floors,
            tolerance=tolerance,
            good=good,
            good_points=self._columns(good),
            strict_points=self._columns(self.good),
            bad_points=self._columns(_beyond(self.bad, tolerance)),
        )

    @cached_property
    def _sound_skin(self) -> SoundSkin:
        return SoundSkin.of(self.center, self.spread, self._searched.tolerance * self.spread)

    def _columns(self, standard: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((standard @ self.whitening).T)

    def judge(self, image: np.ndarray, objects: Objects) -> Judgment:
        shares: list[float] = []
        traits = self.traits_of(image, objects, lambda skin: shares.append(self._sound_skin.blemished_share(skin)))
        return self.judge_traits(traits)._replace(blemished_shares=np.array(shares), traits=traits)

    def traits_of(
        self, image: np.ndarray, objects: Objects, on_skin: Callable[[Skin], None] | None = None
    ) -> np.ndarray:
        traits = self.describer.traits(image, objects, on_skin)
        traits[self.describer.cut(objects), SHAPE] = self.center[SHAPE]
        return traits

    def standardized(self, traits: np.ndarray) -> np.ndarray:
        return np.maximum((traits - self.center) / self.spread, self._searched.floors).astype(np.float32)

    def corrected(self, traits: np.ndarray, scores: np.ndarray) -> Self:
        return replace(self, corrections=np.column_stack([self.standardized(traits), scores]).astype(np.float32))

    def judge_traits(self, traits: np.ndarray) -> Judgment:
        settings = self.settings
        searched = self._searched
        strict = self.standardized(traits)
        tolerant = _beyond(strict, searched.tolerance)
        strict_points = strict @ self.whitening
        points = tolerant @ self.whitening
        to_good, neighbors = _nearest(points, searched.good_points, settings.neighbors)
        gaps = tolerant[:, None] - searched.good[neighbors]
        weighed = np.where(ONE_SIDED & (gaps < 0), np.float32(settings.smoother_weight) * gaps, gaps)
        squares = np.square(weighed @ self.whitening).sum(2).mean(1, dtype=float)
        strict_squares = _nearest(strict_points, searched.strict_points, settings.neighbors)[0]
        to_center = np.square(strict_points).sum(1)
        both = np.sqrt([squares, strict_squares + settings.center_share * (to_center - strict_squares)])
        nearest_defects = None
        if len(self.bad):
            to_bad, bad_neighbors = _nearest(points, searched.bad_points, settings.bad_neighbors)
            both /= np.sqrt(to_bad + _LEAST_TO_BAD) ** settings.bad_power
            nearest_defects = np.where(to_bad < to_good, np.array(self.bad_kinds)[bad_neighbors[:, 0]], "")
        uncorrected = None
        if self.corrections is not None:
            uncorrected = both[0]
            both = self._pulled(both, self.corrections, strict_points, strict_squares)
        scores, strict_scores = both
        return Judgment(
            scores,
            _faults(strict, gaps.mean(1), settings),
            strict_scores=strict_scores if any(settings.lot_tolerance) else None,
            nearest_defects=nearest_defects,
            uncorrected_scores=uncorrected,
        )

    def _pulled(
        self, scores: np.ndarray, corrections: np.ndarray, points: np.ndarray, to_good: np.ndarray
    ) -> np.ndarray:
        """A correction holds in full for its own object, and fades out over the distance to the good samples."""
        to_correction, nearest = _nearest(points, self._columns(corrections[:, :-1]), 1)
        pull = np.exp(-self.settings.correction_fade * to_correction / (to_good + 1e-6))
        return scores + pull * (corrections[nearest[:, 0], -1] - scores)

    def locate(self, image: np.ndarray, objects: Objects, faults: np.ndarray) -> np.ndarray:
        places = np.full((len(objects), 2), np.nan)
        zooms = self.describer.zooms(objects)
        for at, (crop, inside) in enumerate(cutouts(image, objects)):
            if faults[at] == "broken":
                places[at] = deepest_dent(inside)
            elif faults[at] in LOCAL_FAULTS:
                skin = skin_of(crop, inside, zooms[at], self.describer.skin)
                places[at] = self._sound_skin.worst_spot(skin, faults[at], self.describer.skin) * inside.shape[::-1]
                places[at] -= 0.5
        return places + objects.xyxy[:, :2]

    def describe(self) -> dict[str, Any]:
        return {"kinds_of_defect": tuple(sorted(set(self.bad_kinds) - {""})), "bad_samples": len(self.bad)}

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = self.describer.state() | {"bad_kinds": self.bad_kinds, "judging": asdict(self.settings)}
        return settings, {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        width = len(TRAITS)
        kinds = tuple(map(str, settings["bad_kinds"]))
        good = stored_floats(arrays, "good", None, width)
        spread = stored_floats(arrays, "spread", width)
        if not (spread > 0).all():
            raise PomonaError("its scales are damaged")
        return cls(
            describer=Describer.from_state(settings),
            settings=stored_settings(_FORMAT_1, settings.get("judging", {})),
            center=stored_floats(arrays, "center", width),
            spread=spread,
            whitening=stored_floats(arrays, "whitening", width, width),
            good=good,
            bad=stored_floats(arrays, "bad", len(kinds), width) if kinds else good[:0],
            bad_kinds=kinds,
            corrections=stored_floats(arrays, "corrections", None, width + 1) if "corrections" in arrays else None,
        )


def _beyond(standard: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """The part of each departure that exceeds the tolerance."""
    return standard - np.minimum(np.maximum(standard, -tolerance), tolerance)


def _faults(standard: np.ndarray, departures: np.ndarray, settings: FullSettings) -> np.ndarray:
    """The trait that departs most from the nearest good samples, in words."""
    worst = np.abs(np.where((departures < 0) & ONE_SIDED, 0, departures)).argmax(1)
    # A grain of the wrong size shows other textures too, so size is named first.
    worst[np.abs(departures[:, _AREA]) > settings.plain] = _AREA
    faults = np.where(departures[np.arange(len(worst)), worst] > 0, _HIGH[worst], _LOW[worst])
    # A piece of a grain is small and stout, but that is not what is wrong with it.
    pieces = (faults == "undersized") & (departures[:, OUTLINE].max(1, initial=0) > settings.plain)
    pieces |= (faults == "misshapen") & (standard[:, OUTLINE].max(1, initial=0) > settings.plain_break)
    return np.where(pieces, "broken", faults)


@kernel
def _nearest(points: np.ndarray, columns: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean squared distance to each point's `count` nearest references, which are columns; and their positions."""
    count = min(count, columns.shape[1])
    distances = np.zeros(len(points))
    neighbors = np.empty((len(points), count), np.int64)
    for index, point in enumerate(points):
        squares = np.zeros(columns.shape[1], np.float32)
        for trait, values in enumerate(columns):
            for reference in range(len(squares)):
                squares[reference] += (values[reference] - point[trait]) ** 2
        for rank in range(count):
            nearest = neighbors[index, rank] = squares.argmin()
            distances[index] += squares[nearest] / count
            squares[nearest] = np.inf
    return distances, neighbors
