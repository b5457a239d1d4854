"""Where a camera stands in another frame, such as a robot's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pomona.core.objects import Objects
from pomona.errors import PomonaError

_ROUNDING = 0.02  # admits a rotation that was typed with two decimals
_POSITION = ("x_m", "y_m", "z_m")
_DIRECTION = ("approach_x", "approach_y", "approach_z")


@dataclass(frozen=True)
class Pose:
    """The rigid transform from the camera's optical frame (x right, y down, z forward) to the robot's.

    Parameters
    ----------
    matrix
        4x4 or 3x4 by rows, with the translation in meters in its last column.

    Examples
    --------
    >>> looking_down = Pose.from_quaternion((0, 0, 1.5), (1, 0, 0, 0))
    >>> looking_down.points([0.25, 0.5, 1.0]).tolist()
    [0.25, -0.5, 0.5]
    """

    matrix: tuple[tuple[float, ...], ...]

    def __init__(self, matrix: ArrayLike) -> None:
        values = np.asarray(matrix, float)
        if values.shape not in ((4, 4), (3, 4)) or not np.isfinite(values).all():
            raise PomonaError(f"a pose is a 4x4 or 3x4 matrix of finite numbers, and this has shape {values.shape}")
        if len(values) == 4 and not np.allclose(values[3], (0, 0, 0, 1)):
            raise PomonaError("a pose's last row must be 0, 0, 0, 1; the matrix goes by rows")
        left, stretches, right = np.linalg.svd(values[:3, :3])
        if np.abs(stretches - 1).max() > _ROUNDING or np.linalg.det(left @ right) < 0:
            raise PomonaError("the pose scales or mirrors; its first three columns must be a rotation")
        rigid = np.eye(4)
        rigid[:3, :3] = (left @ right).round(15)
        rigid[:3, 3] = values[:3, 3]
        object.__setattr__(self, "matrix", tuple(map(tuple, rigid.tolist())))

    @classmethod
    def from_quaternion(cls, translation: ArrayLike, quaternion: ArrayLike) -> "Pose":
        """From the camera's position in meters, and its rotation as x, y, z, w, which is the order of ROS."""
        parts = np.asarray(quaternion, float)
        length = np.linalg.norm(parts)
        if parts.shape != (4,) or np.shape(translation) != (3,) or not abs(length - 1) < _ROUNDING:
            raise PomonaError("a pose takes a translation x, y, z and a quaternion x, y, z, w of length 1")
        x, y, z, w = parts / length
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return cls(np.column_stack([np.eye(3) + 2 * w * cross + 2 * cross @ cross, np.asarray(translation, float)]))

    @property
    def rotation(self) -> np.ndarray:
        return np.array(self.matrix)[:3, :3]

    @property
    def translation(self) -> np.ndarray:
        return np.array(self.matrix)[:3, 3]

    def points(self, points: ArrayLike) -> np.ndarray:
        """Points of shape (..., 3) in the robot's frame."""
        return self.directions(points) + self.translation

    def directions(self, directions: ArrayLike) -> np.ndarray:
        """Directions of shape (..., 3) in the robot's frame."""
        return np.asarray(directions, float) @ self.rotation.T

    def apply(self, objects: Objects) -> Objects:
        """Located objects with their centers and approach directions in the robot's frame.

        Examples
        --------
        >>> names = ("object", "x_m", "y_m", "z_m", "approach_x", "approach_y", "approach_z")
        >>> fruit = Objects(None, dict(zip(names, np.array([[1, 0, 0, 1, 0, 0, 1]]).T)))
        >>> Pose.from_quaternion((0, 0, 1.5), (1, 0, 0, 0)).apply(fruit).z_m.tolist()
        [0.5]
        """
        if _POSITION[0] not in objects.columns:
            raise PomonaError("a pose moves positions, so it needs depth and a camera")
        columns: dict[str, np.ndarray] = {}
        for names, move in ((_POSITION, self.points), (_DIRECTION, self.directions)):
            moved = move(np.column_stack([objects[name] for name in names]))
            columns.update(zip(names, moved.T.copy(), strict=True))
        return objects.with_columns(columns)
