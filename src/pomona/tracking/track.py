"""All that is known of one object."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pomona.tracking.lines import Point

_PATH, _KEPT_VIEWS = 8, 32
_JITTER, _STRAY = 2.0, 0.04  # pixels, and a share of the way traveled


class View(NamedTuple):
    """One object in one frame."""

    columns: dict[str, np.ndarray]
    at: int
    time_s: float

    def values(self) -> dict[str, Any]:
        return {name: values[self.at].item() for name, values in self.columns.items()}


@dataclass(eq=False)
class Track:
    first_s: float
    latest: View
    id: int = 0
    """From 1, once it is known to be a real object."""
    quality: tuple[float, ...] = ()
    """The highest of its views: the kind of view, and last the area."""
    finest: list[View] = field(default_factory=list)
    """Views of that kind, from all through its life."""
    finest_seen: int = 0
    views: int = 0
    clear_views: int = 0
    """Those in which it lay inside the frame and looked like one whole object."""
    misses: int = 0
    """Frames in which it should have been seen, and was not."""
    doubled: int = 0
    """Frames in which it lay within another object."""
    classes: Counter[str] = field(default_factory=Counter)
    path: deque[tuple[float, float, float]] = field(default_factory=lambda: deque(maxlen=_PATH))
    gradings: list[View] = field(default_factory=list)
    provisional: bool = False
    """Whether its one grading was of a view that the frame's edge cut."""
    first_side: int = 0
    side: int = 0
    told_side: int = 0

    def offer(self, view: View, quality: tuple[float, ...]) -> None:
        if quality[:-1] > self.quality[:-1]:
            self.finest, self.finest_seen = [], 0
        self.quality = max(self.quality, quality)
        if quality[:-1] == self.quality[:-1]:
            stride = 1 << (self.finest_seen // _KEPT_VIEWS).bit_length()
            if self.finest_seen % stride == 0:
                self.finest = [*self.finest[:: 1 + (len(self.finest) == _KEPT_VIEWS)], view]
            self.finest_seen += 1

    def best(self) -> View:
        """At the upper quartile of area: smaller views are partly hidden, and the largest took in a neighbor."""
        return sorted(self.finest, key=lambda view: view.columns["area_px"][view.at])[3 * len(self.finest) // 4]

    def velocity(self) -> Point:
        """Pixels a second, by least squares over its last views. NaN before there are two."""
        if len(self.path) < 2:
            return math.nan, math.nan
        middle = sum(time for time, _, _ in self.path) / len(self.path)
        spread = sum((time - middle) ** 2 for time, _, _ in self.path)
        x, y = (
            sum((step[0] - middle) * (step[axis] - self.path[0][axis]) for step in self.path) / spread
            for axis in (1, 2)
        )
        return x, y

    def moves_steadily(self) -> bool:
        """Not so on a belt that stands, starts or stops."""
        velocity, (first_s, *first) = self.velocity(), self.path[0]
        way = math.hypot(*velocity) * (self.path[-1][0] - first_s)
        strays = (
            math.dist((x - velocity[0] * (time - first_s), y - velocity[1] * (time - first_s)), first)
            for time, x, y in self.path
        )
        return way > _JITTER and max(strays) < _JITTER + _STRAY * way

    def grading(self) -> View | None:
        """The one with the median score, so that one bad view decides nothing."""
        ordered = sorted(self.gradings, key=lambda view: view.columns["score"][view.at])
        return ordered[len(ordered) // 2] if ordered else None
