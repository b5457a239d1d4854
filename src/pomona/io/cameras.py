"""Camera files: Pomona's own JSON, Open3D's intrinsics and ROS `camera_info`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, PositiveInt

from pomona.errors import PomonaError, blaming
from pomona.surfaces.camera import Camera

MAX_CAMERA_BYTES = 1 << 20


def _entry(name: str, by_rows: int, by_columns: int) -> Any:
    ros = AliasPath("camera_matrix", "data", by_rows), AliasPath("k", by_rows)
    return Field(validation_alias=AliasChoices(name, *ros, AliasPath("intrinsic_matrix", by_columns)))


class _Calibration(BaseModel):
    fx: Annotated[float, _entry("fx", 0, 0)]
    fy: Annotated[float, _entry("fy", 4, 4)]
    cx: Annotated[float, _entry("cx", 2, 6)]
    cy: Annotated[float, _entry("cy", 5, 7)]
    depth_scale: float | None = None
    width: PositiveInt | None = Field(None, validation_alias=AliasChoices("width", "image_width"))
    height: PositiveInt | None = Field(None, validation_alias=AliasChoices("height", "image_height"))


def read_camera(path: str | os.PathLike[str], depth_scale: float | None = None) -> Camera:
    """Read JSON with fx, fy, cx, cy and depth_scale, Open3D's intrinsics JSON, or ROS `camera_info` YAML.

    `depth_scale`, in meters per unit, takes the place of the file's.
    """
    import yaml

    with blaming(path, "is no camera file with fx, fy, cx and cy"):
        if Path(path).stat().st_size > MAX_CAMERA_BYTES:
            raise PomonaError(f"past the limit of {MAX_CAMERA_BYTES >> 20} MB for a camera file")
        content, is_json = Path(path).read_bytes(), Path(path).suffix.lower() == ".json"
        fields = json.loads(content) if is_json else next(yaml.safe_load_all(content), None)
        if not isinstance(fields, dict):
            raise PomonaError("is no camera file with fx, fy, cx and cy")
        found = _Calibration.model_validate({str(name).strip().lower(): value for name, value in fields.items()})
        shape = (found.height, found.width) if found.height and found.width else None
        scale = found.depth_scale if depth_scale is None else depth_scale
        return Camera(found.fx, found.fy, found.cx, found.cy, scale, shape)
