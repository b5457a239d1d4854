"""Reading organized PCD clouds, and writing PLY."""

from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np

from pomona.core.camera import UNORGANIZED, check_depth_size
from pomona.core.pose import Pose
from pomona.errors import PomonaError
from pomona.kernels.jit import inlined, kernel

_VERTEX = np.dtype(
    [*((axis, "<f4") for axis in "xyz"), ("red", "u1"), ("green", "u1"), ("blue", "u1"), ("surface", "<i4")]
)
_HEADER_LINES = 64


def read_pcd(path: Path) -> np.ndarray:
    """(H, W, 3) points in the sensor's own frame, with NaN for holes."""
    from pypcd4 import Encoding, MetaData, PointCloud

    with path.open("rb") as file:
        lines = []
        for line in islice(file, _HEADER_LINES):
            lines.append(" ".join(line.decode("utf-8-sig", "replace").split()))
            if lines[-1].upper().startswith("DATA"):
                break
        header = MetaData.parse_header(lines)
        if header.height < 2:
            raise PomonaError(UNORGANIZED)
        check_depth_size(max(header.height, header.points // max(header.width, 1)), header.width)
        if header.data == Encoding.ASCII:  # pypcd4 takes only single spaces
            cloud = PointCloud(header, np.loadtxt(file, header.build_dtype(), ndmin=1))
        else:
            file.seek(0)
            cloud = PointCloud.from_fileobj(file)
    points = cloud.numpy(("x", "y", "z")).reshape(header.height, header.width, 3)
    return _seen_from(header.viewpoint, np.where(points.any(2, keepdims=True), points, np.nan))


def _seen_from(viewpoint: tuple[float, ...], points: np.ndarray) -> np.ndarray:
    """PCL's own grabbers state a half turn for their viewer, although their points are in the sensor's frame already.
    So a turn that would put the cloud behind the sensor is left out."""
    x, y, z, real, *imaginary = viewpoint
    pose = Pose.from_quaternion((x, y, z), (*imaginary, real))
    moved = points - pose.translation.astype(np.float32)
    with np.errstate(invalid="ignore"):
        turned = moved @ pose.rotation.astype(np.float32)
    is_behind = np.count_nonzero(turned[..., 2] < 0) > np.count_nonzero(turned[..., 2] > 0)
    return moved if is_behind and not pose.translation.any() else turned


def cloud_bytes(points: np.ndarray, ids: np.ndarray, colors: np.ndarray) -> bytes:
    """Binary PLY of the pixels that have a reading, each with its surface and that surface's color."""
    places = points.reshape(-1, 3)
    count = count_readings(places)
    properties = ["float x", "float y", "float z", "uchar red", "uchar green", "uchar blue", "int surface"]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    header = "\n".join([*lines, *(f"property {one}" for one in properties), "end_header\n"]).encode()
    file = BytesIO(bytes(len(header) + count * _VERTEX.itemsize))  # it gives its bytes back without a copy
    file.write(header)
    _pack(places, ids.ravel(), colors, np.frombuffer(file.getbuffer(), _VERTEX, offset=len(header)))
    return file.getvalue()


@inlined
def _is_reading(places: np.ndarray, at: int) -> bool:
    return 0 < abs(places[at, 0]) + abs(places[at, 1]) + abs(places[at, 2]) < np.inf


@kernel
def count_readings(places: np.ndarray) -> int:
    count = 0
    for at in range(len(places)):
        count += _is_reading(places, at)
    return count


@kernel
def _pack(places: np.ndarray, ids: np.ndarray, colors: np.ndarray, vertices: np.ndarray) -> None:
    count = 0
    for at in range(len(places)):
        if _is_reading(places, at):
            vertex = vertices[count]
            count += 1
            vertex.x, vertex.y, vertex.z = places[at, 0], places[at, 1], places[at, 2]
            vertex.surface = ids[at]
            vertex.red, vertex.green, vertex.blue = colors[ids[at], 0], colors[ids[at], 1], colors[ids[at], 2]
