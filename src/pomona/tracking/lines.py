"""Lines across the picture: for counting, and where the ejector stands."""

import math
import re
from dataclasses import dataclass

from pomona.errors import PomonaError

Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    """The points whose x (`axis` 0) or y (`axis` 1) is `place`: in pixels, or if `relative` a share of the frame."""

    axis: int
    place: float
    relative: bool

    @classmethod
    def parse(cls, text: str) -> "Line":
        if not (match := re.fullmatch(r"([xy])=(-?\d{1,9}\.?\d*)(%|px)?", str(text).replace(" ", "").lower())):
            raise PomonaError(f"{text!r} is no line; write it like x=320 or y=50%")
        return cls("xy".index(match[1]), float(match[2]) / (100 if match[3] == "%" else 1), match[3] == "%")

    def at(self, size: Point) -> float:
        return self.place * size[self.axis] if self.relative else self.place

    def direction(self, side: int) -> str:
        """Of a crossing that ends on the side of lower (-1) or higher (1) values."""
        return (("left", "right"), ("up", "down"))[self.axis][side > 0]

    def seconds_until(self, place: Point, velocity: Point, size: Point) -> float:
        """NaN for what does not move toward it."""
        speed = velocity[self.axis]
        seconds = (self.at(size) - place[self.axis]) / speed if abs(speed) > 1 + 0.1 * math.hypot(*velocity) else -1
        return seconds if seconds >= 0 else math.nan

    def lane(self, place: Point, velocity: Point, size: Point, lanes: int) -> int:
        """From 1: which of the equal strips of the frame it will be in on reaching the line."""
        across, seconds = 1 - self.axis, self.seconds_until(place, velocity, size)
        arrival = place[across] + (velocity[across] * seconds if seconds > 0 else 0)
        return min(max(int((arrival + 0.5) / size[across] * lanes), 0), lanes - 1) + 1
