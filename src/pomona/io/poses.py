"""Pose files: where the camera stands in the robot's frame, once or for each frame."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pomona.core.pose import Pose
from pomona.errors import PomonaError, blaming
from pomona.io.cameras import read_fields
from pomona.io.labels.pairing import path_key
from pomona.io.text import check_file_size, read_utf8
from pomona.io.user_tables import MAX_TABLE_BYTES, PHOTO_COLUMN_ALIASES, TABLE_SUFFIXES, listed_as, read_table

_NO_POSE = "is no pose file with a 4x4 matrix, or a translation and a rotation"
_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_ALIASES = {f"{axis}_m": axis for axis in "xyz"} | {f"t{axis}": axis for axis in "xyz"}
_ALIASES |= dict.fromkeys(("time", "timestamp"), "time_s") | PHOTO_COLUMN_ALIASES
_MOST_LEAD = 0.05  # seconds that a frame may lie before the first pose or after the last


@dataclass(frozen=True)
class Poses:
    """One pose for all frames, one for each photo's name, or a trajectory in time. Get it from `read_poses`.

    Examples
    --------
    >>> still = Pose.from_quaternion((0, 0, 1), (0, 0, 0, 1))
    >>> Poses("the robot", fixed=still).at("row-1.jpg") is still
    True
    """

    source: str
    fixed: Pose | None = None
    by_name: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """x, y, z, qx, qy, qz, qw."""
    trajectory: np.ndarray = field(default_factory=lambda: np.empty((0, 8)))
    """Rows of the time and the same, in order of time."""

    def at(self, name: str = "", time_s: float | None = None) -> Pose:
        """The pose of the photo of this name, or of the frame at this time. Between two times it is interpolated.

        Parameters
        ----------
        name : str
        time_s : float, optional

        Returns
        -------
        Pose

        Examples
        --------
        >>> rising = np.array([[0, 0, 0, 1, 0, 0, 0, 1], [2, 0, 0, 3, 0, 0, 0, 1]], float)
        >>> isinstance(Poses("the robot", trajectory=rising).at(time_s=1), Pose)
        True
        """
        if self.fixed:
            return self.fixed
        with blaming(self.source):
            if time_s is not None and len(self.trajectory):
                return self._interpolated(time_s)
            if key := listed_as([name], self.by_name).get(name):
                return _pose_of(self.by_name[key])
            raise PomonaError(f"has no pose for {name}" if self.by_name else "has poses by time, which photos lack")

    def check_names(self, names: Iterable[str]) -> None:
        """Raise where one row would give its pose to two of these photos."""
        with blaming(self.source):
            listed_as(names, self.by_name)

    def _interpolated(self, time_s: float) -> Pose:
        from scipy.spatial.transform import Rotation

        times = self.trajectory[:, 0]
        if not times[0] - _MOST_LEAD <= time_s <= times[-1] + _MOST_LEAD:
            raise PomonaError(
                f"its poses run from {times[0]:.3f} to {times[-1]:.3f} s, and a frame is at {time_s:.3f} s"
            )
        later = min(int(np.searchsorted(times, time_s)), len(times) - 1)
        pair = self.trajectory[[max(later - 1, 0), later]]
        share = np.interp(time_s, pair[:, 0], (0, 1))
        first, second = map(Rotation.from_quat, pair[:, 4:])
        turn = first * Rotation.from_rotvec(share * (first.inv() * second).as_rotvec())
        return Pose.from_quaternion((1 - share) * pair[0, 1:4] + share * pair[1, 1:4], turn.as_quat())


def read_poses(path: str | os.PathLike[str]) -> Poses:
    """Read the transform from the camera's optical frame to the robot's, in meters.

    Parameters
    ----------
    path
        For a fixed camera, a 4x4 matrix as text, JSON or YAML, or JSON or YAML with `translation` and `rotation` as in
        ROS. For a moving one, a table with x, y, z, qx, qy, qz, qw and either `image` or `time_s`, or a TUM trajectory.

    Returns
    -------
    Poses
        `poses.at(name, time_s)` gives a frame's `Pose`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.savetxt(f"{folder}/path.txt", [[0, 0, 0, 0, 0, 0, 0, 1], [2, 1, 0, 0, 0, 0, 0, 1]])
    ...     read_poses(f"{folder}/path.txt").at(time_s=0.5).translation.tolist()
    [0.25, 0.0, 0.0]
    """
    path = Path(path)
    with blaming(path, _NO_POSE):
        if path.suffix.lower() in TABLE_SUFFIXES:
            return _from_table(path)
        if path.suffix.lower() in (".json", ".yaml", ".yml"):
            return Poses(str(path), _from_fields(read_fields(path, _NO_POSE)))
        return _from_text(path)


def _from_text(path: Path) -> Poses:
    check_file_size(path.stat().st_size, MAX_TABLE_BYTES, "a pose file")
    lines = [line for line in read_utf8(path).splitlines() if line.partition("#")[0].strip()]
    if not lines:
        raise PomonaError("holds no pose")
    numbers = np.loadtxt(lines, ndmin=2)
    if numbers.shape[1] == 1 + len(_COLUMNS):
        return Poses(str(path), trajectory=_in_order(numbers))
    return Poses(str(path), Pose(numbers))


def _pose_of(values: tuple[float, ...]) -> Pose:
    return Pose.from_quaternion(values[:3], values[3:])


def _from_fields(fields: Any) -> Pose:
    if isinstance(fields, list):
        matrix = np.array(fields, float)
        return Pose(matrix.reshape(-1, 4) if matrix.ndim == 1 else matrix)
    if not isinstance(fields, dict):
        raise PomonaError(_NO_POSE)
    fields = {str(name).strip().lower(): value for name, value in fields.items()}
    for name in ("matrix", "transform", "transformation", "pose", "data"):
        if name in fields:
            return _from_fields(fields[name])
    translation = fields.get("translation", fields.get("position"))
    rotation = fields.get("rotation", fields.get("orientation"))
    if translation is None or rotation is None:
        raise PomonaError(_NO_POSE)
    translation = _along("xyz", translation, "translation")
    rotation = _along("xyzw", rotation, "rotation")
    if np.size(rotation) == 9:
        return Pose(np.column_stack([np.reshape(rotation, (3, 3)), translation]))
    return Pose.from_quaternion(translation, rotation)


def _along(axes: str, values: Any, what: str) -> Any:
    """A list as it is, or else a mapping's values in the order of the axes."""
    if not isinstance(values, dict):
        return values
    if missing := [axis for axis in axes if values.get(axis) is None]:
        raise PomonaError(f"its {what} has no {missing[0]}")
    return [values[axis] for axis in axes]


def _from_table(path: Path) -> Poses:
    table = read_table(path, _COLUMNS, _ALIASES)
    by_name: dict[str, tuple[float, ...]] = {}
    timed = []
    for row in table.rows:
        values = tuple(row.numbers(_COLUMNS))
        with blaming(f"row {row.line}"):
            pose = _pose_of(values)
        name = path_key(row.text("image"))
        time_s = row.number("time_s")
        if not name and time_s is None:
            if len(table.rows) == 1:
                return Poses(str(path), pose)
            raise row.error("needs an image or a time_s")
        if name and by_name.setdefault(name, values) != values:
            raise row.error(f"a second pose for {row.text('image')}")
        if time_s is not None:
            timed.append((time_s, *values))
    if not table.rows:
        raise PomonaError("holds no pose")
    return Poses(str(path), by_name=by_name, trajectory=_in_order(np.reshape(timed, (-1, 1 + len(_COLUMNS)))))


def _in_order(rows: np.ndarray) -> np.ndarray:
    if not (np.isfinite(rows).all() and np.allclose(np.linalg.norm(rows[:, 4:], axis=1), 1, atol=0.02)):
        raise PomonaError("each line must be a time, x, y, z and a quaternion x, y, z, w of length 1")
    return rows[np.argsort(rows[:, 0], kind="stable")]
