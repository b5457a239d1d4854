"""A finder or a grader on frames that follow each other."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike

from pomona.core.camera import Camera
from pomona.core.frame import Frame
from pomona.core.image import ChannelOrder, split_alpha
from pomona.core.objects import Objects
from pomona.core.pose import Pose
from pomona.errors import PomonaError
from pomona.finding.finder import Finder, parts_of
from pomona.finding.given_finder import GivenFinder, with_labels
from pomona.finding.scale import Calibration, Scale
from pomona.objects.locating.locate import DEPTH_COLUMNS
from pomona.tracking.association import SETTINGS, TrackSet
from pomona.tracking.events import Event, without_blanks
from pomona.tracking.gradings import TrackGrader
from pomona.tracking.lines import Line, PlacedLine
from pomona.tracking.schedule import Revision, Schedule
from pomona.tracking.track import Track
from pomona.tracking.trajectory import Trajectory, fit_trajectory, mean_velocity

if TYPE_CHECKING:
    from pomona.finding.given_finder import Labels
    from pomona.grading.grader import Grader

TRACK_COLUMNS = ("time_s", "first_s", "last_s", "views", "crossed")
_PLACE_COLUMNS = ("x_px", "y_px", "x_m", "y_m", "z_m", "diameter_mm")


class Tracker:
    """Follows objects through frames, so that each gets one id, one event and one row. Use it from one thread.

    Parameters
    ----------
    model : Finder, Grader or None
        None, if `update` gets each frame's objects as `labels`.
    line, ejector : str, optional
        The counting line, and where the ejector stands: "x=320", "y=50%", or through two points, "0,10%,100%,60%".
    lanes : int, default 1
        Equal strips of the frame along the ejector.
    gradings : int, default 3
        In how many frames a grader judges each object.
    patience_s : float, default 5
        What stays hidden for longer counts anew.
    scale, camera, max_distance, order : optional
        As for `Finder.find`. A scale is measured once.
    keep : callable, optional
        From each frame's `Objects` to a boolean mask of those to follow.
    on_row : callable, optional
        Gets each object's row of `objects.csv`, as a dict, once it has left.

    Attributes
    ----------
    count : int
        Objects so far.

    Examples
    --------
    >>> from pomona import ColorFinder
    >>> belt = np.full((60, 400, 3), (40, 110, 40), np.uint8)
    >>> belt[10:26, 100:120] = belt[34:50, 150:170] = (200, 30, 30)
    >>> frames = [Frame(belt[:, 200 - 8 * step : 320 - 8 * step], step / 10) for step in range(25)]
    >>> [(event.id, round(event.vx_px_s)) for event in Tracker(ColorFinder("red")).events(frames)]
    [(1, 80), (2, 80)]
    """

    def __init__(
        self,
        model: "Finder | Grader | None",
        *,
        line: str | None = None,
        ejector: str | None = None,
        lanes: int = 1,
        gradings: int = 3,
        patience_s: float = 5,
        scale: Scale | None = None,
        camera: Camera | None = None,
        max_distance: float | None = None,
        order: ChannelOrder = "rgb",
        keep: Callable[[Objects], np.ndarray] | None = None,
        on_row: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        if lanes < 1 or gradings < 1 or not patience_s > 0:
            raise PomonaError("lanes and gradings must be at least 1, and the patience above 0")
        if lanes > 1 and not ejector:
            raise PomonaError("lanes lie along the ejector line, so they go with an ejector")
        self._finder, grader = parts_of(model or GivenFinder(), scale)
        self._grader = TrackGrader(grader, gradings) if grader else None
        self.line = Line.parse(line) if line else None
        self.ejector = Line.parse(ejector) if ejector else None
        self.count = 0
        self._lanes = lanes
        self._order = order
        self._keep = keep
        self._on_row = on_row
        self._scale: Scale | Calibration | None = scale
        self._camera = camera
        self._max_distance = max_distance
        self._tracks = TrackSet(patience_s)
        self._schedule = Schedule()
        self._time_s = -math.inf
        self._step_s = 1.0
        self._lacks_depth = False
        self._size = (0, 0)
        self._placed_ejector: PlacedLine | None = None
        self._seen: tuple[Objects, list[Track]] | None = None

    def events(self, frames: Iterable[Frame | tuple[Any, ...]]) -> Iterator[Event]:
        """Yield the events of any frames, as (image, time_s) or (image, time_s, depth), to their end.

        Examples
        --------
        >>> from pomona import ColorFinder
        >>> belt = np.full((60, 400, 3), (40, 110, 40), np.uint8)
        >>> belt[10:26, 100:120] = (200, 30, 30)
        >>> frames = ((belt[:, 200 - 8 * step : 320 - 8 * step], step / 10) for step in range(25))
        >>> [event.id for event in Tracker(ColorFinder("red")).events(frames)]
        [1]
        """
        for frame in frames:
            if not isinstance(frame, tuple):
                raise PomonaError("a frame must be (image, time_s) or (image, time_s, depth)")
            yield from self.update(*frame)
        yield from self.finish()

    def update(
        self,
        image: ArrayLike,
        time_s: float,
        depth: ArrayLike | None = None,
        *,
        labels: "Labels | None" = None,
        pose: Pose | None = None,
    ) -> list[Event]:
        """Take the next frame. One that raises a PomonaError changes nothing.

        Parameters
        ----------
        image, time_s, depth
            As in a `Frame`.
        labels : supervision.Detections or (n, 4) array, optional
            Your own detector's objects in this frame, as for `objects_from`. They take the finder's place.
        pose : Pose, optional
            The camera's at this time. Positions are then in the robot's frame.

        Returns
        -------
        list of Event

        Examples
        --------
        >>> tracker = Tracker(None)
        >>> row = np.full((60, 200, 3), (40, 110, 40), np.uint8)
        >>> row[20:40, 100:120] = (200, 30, 30)
        >>> for step in range(5):
        ...     left = 100 - 5 * step
        ...     events = tracker.update(row[:, 5 * step :][:, :150], step / 10, labels=[[left, 20, left + 20, 40]])
        >>> tracker.count
        1
        """
        if not self._time_s < time_s < math.inf:
            raise PomonaError(f"time must run forward, but {time_s} follows {self._time_s}")
        rgb = split_alpha(image, self._order)[0]
        height, width = rgb.shape[:2]
        if self.line and not self.line.cuts((width, height)):
            raise PomonaError(f"the counting line lies outside the frame of {width}x{height} pixels")
        if not isinstance(self._scale, Calibration):  # the camera and its light do not change, so once is enough
            self._scale = self._finder.calibrate(rgb, self._scale)
        located: Any = (
            {} if depth is None else {"depth": depth, "camera": self._camera, "max_distance": self._max_distance}
        )
        finder = self._finder if labels is None else with_labels(self._finder, labels)
        objects = finder.find(image, order=self._order, scale=self._scale, **located)
        self._lacks_depth = self._camera is not None and depth is None
        if self._lacks_depth:  # all rows have the same columns, and a located view is the better one
            objects = objects.with_columns({name: np.full(len(objects), np.nan) for name in DEPTH_COLUMNS})
        objects = objects.where(self._keep(objects)) if self._keep else objects
        objects = pose.apply(objects) if pose else objects
        self._step_s = time_s - self._time_s if self._seen else 1.0
        self._time_s = float(time_s)
        self._size = (width, height)
        owners = self._tracks.update(rgb, objects, self._time_s, self._step_s)
        self._seen = objects, owners
        if self._grader:
            self._grader.grade(objects.photo(rgb), objects, owners, self._time_s)
        if self.line:
            _note_sides(owners, objects, self.line.in_pixels(self._size))
        events: list[Event] = []
        if self.ejector:
            self._placed_ejector = self.ejector.in_pixels(self._size)
            events += map(self._revision_event, self._schedule.revise(self._time_s, self._placed_ejector))
        for track in owners:
            events += self._new_events(track, ending=False)
        return events + self._retire(everything=False)

    def finish(self) -> list[Event]:
        """End all tracks, and return the last events. Call it after the last `update`; `events` does so itself.

        Examples
        --------
        >>> tracker = Tracker(None)
        >>> row = np.full((60, 150, 3), (40, 110, 40), np.uint8)
        >>> for step in range(5):
        ...     events = tracker.update(row, step / 10, labels=[[100, 20, 120, 40]])
        >>> tracker.finish(), tracker.count  # its one event came earlier
        ([], 1)
        """
        return self._retire(everything=True) if self._seen else []

    @property
    def visible(self) -> int:
        """How many objects `in_view` holds."""
        return sum(track.id > 0 for track in self._seen[1]) if self._seen else 0

    @property
    def last_seen(self) -> tuple[Objects, list[Track]]:
        """All of the last frame's objects, and the track of each."""
        if not self._seen:
            raise PomonaError("there has been no frame yet")
        return self._seen

    @property
    def in_view(self) -> Objects:
        """The last frame's objects that have an id, as `object` and `track_id`, and with a grader their verdict."""
        objects, owners = self.last_seen
        rows = [row for row, track in enumerate(owners) if track.id]
        shown = objects.renumbered(np.array(rows, int), np.array([owners[row].id for row in rows], int))
        shown = shown.with_columns({"track_id": shown.object})
        if self._grader:
            return shown.with_columns({"verdict": np.array([owners[row].grade()["verdict"] for row in rows], str)})
        return shown

    def _new_events(self, track: Track, ending: bool) -> list[Event]:
        events = []
        if not track.id and self._tracks.is_real(track) and (ending or self._is_ready(track)):
            track.id = self.count = self.count + 1
            forecast = self._forecast(track)
            events.append(self._event("object", track, forecast))
            if self._placed_ejector and forecast:
                self._schedule.add(track, forecast, self._placed_ejector)
        if self.line and track.id and track.side != track.reported_side:
            track.reported_side = track.side
            direction = self.line.direction(track.side)
            events.append(self._event("crossing", track, self._forecast(track), direction=direction))
        return events

    def _is_ready(self, track: Track) -> bool:
        """With an ejector it also waits for a trajectory to trust, but not past its last chance."""
        sure = track.clear_views >= SETTINGS.least_views or (track.views >= SETTINGS.most_wait and track.rank.inside)
        ready = sure and not (self._grader and self._grader.needs_views(track))
        if not (self._placed_ejector and track.rank.inside):
            return ready and not (self._lacks_depth and track.rank.precision > -math.inf)  # so that it has its position
        forecast = fit_trajectory(track.path)
        if ready and (forecast.settled or track.latest.value("touches_border")):
            return True
        return 0 < forecast.seconds_until(self._placed_ejector) < 2 * self._step_s

    def _forecast(self, track: Track) -> Trajectory | None:
        return fit_trajectory(track.path) if self.ejector else None

    def _event(self, kind: str, track: Track, forecast: Trajectory | None, **more: Any) -> Event:
        latest = track.latest
        velocity = mean_velocity(track.path)
        fields = {"time_s": latest.time_s, "vx_px_s": velocity.real, "vy_px_s": velocity.imag}
        fields |= {name: latest.value(name) for name in _PLACE_COLUMNS if name in latest.columns}
        fields |= {name: value for name, value in track.grade().items() if name != "fault"}
        if forecast and self.ejector and self._placed_ejector:
            fields["eject_time_s"] = time_s = forecast.time_s + forecast.seconds_until(self._placed_ejector)
            arrival = forecast.place if math.isnan(time_s) else forecast.place_at(time_s)
            fields["lane"] = self.ejector.lane(arrival, self._size, self._lanes)
        return Event(kind, track.id, class_name=track.class_name, **without_blanks(fields | more))

    def _revision_event(self, revision: Revision) -> Event:
        track, place, forecast = revision
        kind = "retimed" if forecast else "withdrawn"
        return self._event(kind, track, forecast, time_s=self._time_s, x_px=place.real, y_px=place.imag)

    def _retire(self, everything: bool) -> list[Event]:
        events = []
        for track in self._tracks.retire(self._size, everything):
            events += self._new_events(track, ending=True)
            if track.id and self._on_row:
                self._on_row(self._row(track))
        return events

    def _row(self, track: Track) -> dict[str, Any]:
        best = track.best()
        crossed = self.line.direction(track.side) if self.line and track.side != track.first_side else ""
        life = (best.time_s, track.first_s, track.latest.time_s, track.views, crossed)
        row = best.values() | track.grade() | {"object": track.id, "class": track.class_name}
        return row | dict(zip(TRACK_COLUMNS, life, strict=True))


def _note_sides(owners: list[Track], objects: Objects, line: PlacedLine) -> None:
    """An object changes sides only once it is clear of the line, so jitter on the line counts for nothing."""
    for track, place in zip(owners, (objects.x_px + 1j * objects.y_px).tolist(), strict=True):
        offset = line.offset(place)
        side = 1 if offset > 0 else -1
        if not track.side:
            track.first_side = track.reported_side = track.side = side
        elif abs(offset) > SETTINGS.clear_of_line * math.sqrt(track.area):
            track.side = side


def each_object_once(
    finder: Finder, frames: Iterable[Frame], scale: Scale | None
) -> Iterator[tuple[np.ndarray, Objects]]:
    """Frames with those of their objects that show whole for the first time, and are no flicker."""
    tracker = Tracker(finder, scale=scale)
    taken = WeakSet[Track]()
    for frame in frames:
        tracker.update(*frame)
        objects, owners = tracker.last_seen
        sure = [
            one.views > 1 and (one.clear_views > 0 or one.views >= SETTINGS.most_wait) and not one.doubled
            for one in owners
        ]
        new = np.array(sure, bool) & np.array([one not in taken for one in owners], bool) & ~objects.touches_border
        if new.any():
            taken.update(compress(owners, new))
            yield frame.image, objects.where(new)
