"""Reading depth frames and organized points."""

import os
from pathlib import Path

import numpy as np

from pomona.core.camera import PREVIEW, UNORGANIZED, Camera, check_depth_size, checked_points
from pomona.errors import PomonaError, blaming
from pomona.io.clouds import read_pcd
from pomona.io.photos import has_wide_values, open_picture, open_upright

DEPTH_PICTURES = frozenset({".png", ".tif", ".tiff"})
DEPTH_ARRAYS = DEPTH_PICTURES | {".npy"}
DEPTH_SUFFIXES = DEPTH_ARRAYS | {".pcd"}
NO_CAMERA = "depth needs its camera; give --camera FILE"
_TIFF_SUFFIXES = (".tif", ".tiff")
_LEAST_METERS = 0.01


def is_depth(path: Path) -> bool:
    """By its suffix, or for a picture by one channel of more than 8 bits."""
    if path.suffix.lower() not in DEPTH_PICTURES:
        return path.suffix.lower() in DEPTH_SUFFIXES
    with open_picture(path) as picture:
        return has_wide_values(picture)


def read_depth(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a depth frame.

    Parameters
    ----------
    path
        A 16-bit PNG, a TIFF of whole numbers or floats, or an .npy file.

    Returns
    -------
    ndarray of shape (H, W)
        The values as they are stored, upright. What a TIFF marks as no data is 0.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/depth.npy", np.full((2, 4), 850, np.uint16))
    ...     read_depth(f"{folder}/depth.npy")[0]
    array([850, 850, 850, 850], dtype=uint16)
    """
    with blaming(path):
        values = _stored(Path(path))
        if values.ndim != 2:
            raise PomonaError(f"depth must have the shape (H, W), not {values.shape}")
        return values


def read_points(path: str | os.PathLike[str], camera: Camera | None = None) -> np.ndarray:
    """Read organized points, as `find_surfaces` takes them.

    Parameters
    ----------
    path
        An organized PCD, an .npy file or float TIFF of points, or a depth frame.
    camera
        Needed for a depth frame.

    Returns
    -------
    ndarray of shape (H, W, 3)
        float32 in meters, in the sensor's frame.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/depth.npy", np.full((2, 4), 2000, np.uint16))
    ...     read_points(f"{folder}/depth.npy", Camera(4, 4, 2, 1, depth_scale=0.001))[0, 0].tolist()
    [-1.0, -0.5, 2.0]
    """
    return points_in(Path(path), camera, None)


def points_in(path: Path, camera: Camera | None, float_scale: float | None) -> np.ndarray:
    with blaming(path):
        values = in_meters(_stored(path), float_scale)
        if values.ndim != 2 or values.shape[1] == 3:
            return checked_points(values)
        if camera is None:
            raise PomonaError(NO_CAMERA)
        return camera.points(values)


def in_meters(values: np.ndarray, float_scale: float | None) -> np.ndarray:
    """Floats are meters, unless the user gave their unit outright. Whole numbers are left to the camera."""
    if values.dtype.kind != "f" or float_scale is None:
        return values
    scaled = values * np.float32(float_scale)
    if 0 < np.abs(scaled[np.isfinite(scaled)]).max(initial=0) < _LEAST_METERS:
        raise PomonaError("with this --depth-scale all readings lie within a centimeter; floats in meters need none")
    return scaled


def _stored(path: Path) -> np.ndarray:
    match path.suffix.lower():
        case ".npy":
            with blaming(path, "cannot be read as a NumPy array"):
                mapped = np.lib.format.open_memmap(path, "r")
                check_depth_size(*(*mapped.shape, 1, 1)[:2])
                values = np.array(mapped[..., 0] if mapped.shape[2:] == (1,) else mapped)
            if values.dtype.itemsize == 1:
                raise PomonaError(PREVIEW)
            return values
        case ".pcd":
            with blaming(path, "cannot be read as a PCD cloud"):
                return read_pcd(path)
        case suffix if suffix in _TIFF_SUFFIXES:
            with blaming(path, "cannot be read as a TIFF"):
                return _read_tiff(path)
        case ".ply":
            raise PomonaError(UNORGANIZED)
    with open_upright(path, check_depth_size) as picture:
        if not has_wide_values(picture):
            raise PomonaError(PREVIEW)
        return np.array(picture)


def _read_tiff(path: Path) -> np.ndarray:
    from pomona.io.photos.tiff import stored_values
    from pomona.io.photos.tiff_pages import chosen_page, open_pages

    with path.open("rb") as file, open_pages(file) as pages:
        page = chosen_page(pages, None)
        check_depth_size(page.imagelength, page.imagewidth)
        if page.bitspersample <= 8:
            raise PomonaError(PREVIEW)
        values = stored_values(page)
        alpha = values[..., -1] if any(page.extrasamples) else None  # an extra band of kind 0 is no alpha
        values = values if alpha is None else values[..., :-1]
        if no_data := str(page.tags.valueof("GDAL_NODATA", "")).strip():
            values = np.where(values == float(no_data), 0, values)
    if alpha is not None:
        values = np.where(alpha[..., None] > 0, values, 0)
    return np.ascontiguousarray(values[..., 0] if values.shape[2] == 1 else values)
