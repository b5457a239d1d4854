"""Pomona finds, counts, measures, locates and grades fruit and grain in photos, depth images and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import pomona` and `pomona --help` stay quick.
_HOMES = {
    "ColorFinder": "finders.color",
    "Finder": "finders.finder",
    "MultieditCondenseClassifier": "pixels.estimator",
    "Objects": "objects.table",
    "PomonaError": "errors",
    "PomonaWarning": "errors",
    "TrayFinder": "finders.tray",
    "mean_shift": "pixels.mean_shift",
    "Scale": "objects.scale",
    "Grader": "finders.grader",
    "teach_grader": "finders.grader_teaching",
    "color_feature": "pixels.color.gray_centered",
    "condense": "pixels.condensing",
    "decompose": "pixels.color.gray_centered",
    "Camera": "surfaces.camera",
    "Surfaces": "surfaces.table",
    "find_surfaces": "surfaces.segment",
    "read_camera": "io.cameras",
    "read_depth": "io.depth",
    "read_points": "io.depth",
    "to_pandas": "io.exports",
    "to_supervision": "io.exports",
    "Tracker": "finders.tracker",
    "Event": "tracking.events",
    "Frame": "tracking.events",
    "open_video": "io.video",
    "load": "api",
    "multiedit": "pixels.editing",
    "read_image": "io.photos",
    "set_threads": "compute.threads",
    "teach": "api",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pomona.api import load as load
    from pomona.api import teach as teach
    from pomona.compute.threads import set_threads as set_threads
    from pomona.errors import PomonaError as PomonaError
    from pomona.errors import PomonaWarning as PomonaWarning
    from pomona.finders.color import ColorFinder as ColorFinder
    from pomona.finders.finder import Finder as Finder
    from pomona.finders.grader import Grader as Grader
    from pomona.finders.grader_teaching import teach_grader as teach_grader
    from pomona.finders.tracker import Tracker as Tracker
    from pomona.finders.tray import TrayFinder as TrayFinder
    from pomona.io.cameras import read_camera as read_camera
    from pomona.io.depth import read_depth as read_depth
    from pomona.io.depth import read_points as read_points
    from pomona.io.exports import to_pandas as to_pandas
    from pomona.io.exports import to_supervision as to_supervision
    from pomona.io.photos import read_image as read_image
    from pomona.io.video import open_video as open_video
    from pomona.objects.scale import Scale as Scale
    from pomona.objects.table import Objects as Objects
    from pomona.pixels.color.gray_centered import color_feature as color_feature
    from pomona.pixels.color.gray_centered import decompose as decompose
    from pomona.pixels.condensing import condense as condense
    from pomona.pixels.editing import multiedit as multiedit
    from pomona.pixels.estimator import MultieditCondenseClassifier as MultieditCondenseClassifier
    from pomona.pixels.mean_shift import mean_shift as mean_shift
    from pomona.surfaces.camera import Camera as Camera
    from pomona.surfaces.segment import find_surfaces as find_surfaces
    from pomona.surfaces.table import Surfaces as Surfaces
    from pomona.tracking.events import Event as Event
    from pomona.tracking.events import Frame as Frame


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pomona' has no attribute {name!r}")
    return getattr(import_module(f"pomona.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
