"""What the page draws, as plain values for JSON."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from pomona.app.finders import Finders
from pomona.app.graders import Graders, kind_of
from pomona.app.recipe import NotYetError, Recipe
from pomona.app.studio import Studio
from pomona.app.trays import without_codes
from pomona.core.image import split_alpha
from pomona.core.labels import name_key
from pomona.core.objects import GRADE_COLUMNS, Objects
from pomona.errors import PomonaError
from pomona.finding.corrected import BY_HAND_COLUMN, CorrectedFinder
from pomona.grading.by_hand import corrected_grades, kinds_by_number
from pomona.grading.ellipses import PLANES
from pomona.grading.kinds import GOOD
from pomona.grading.lot import drift_warning
from pomona.io.depth import read_points
from pomona.io.marks import BACKGROUND, KernelKind, Mask, Paint, Verdict
from pomona.io.painting import is_complete, mask_layer
from pomona.io.pictures import class_color, jpeg
from pomona.io.strokes import Marks, StrokeLog
from pomona.report.page import FIGURE_NAMES
from pomona.report.preview import data_address, doubt_picture, inner_point, outlines_of, tint_of
from pomona.report.surface_picture import SHAPE_COLORS, draw_surfaces, surface_colors
from pomona.surfaces.segment import find_surfaces
from pomona.surfaces.table import largest_surfaces

View = dict[str, Any]
_BACKGROUND_COLOR = "#f4f1ea"
_SURFACES_LISTED = 12
_COARSE_SIDE = 640


def _palette(log: StrokeLog, taught: tuple[str, ...]) -> dict[int, str]:
    """By label. A report colors classes by their place in the model, so those that it lacks come last."""
    order = list(dict.fromkeys(map(name_key, (*taught, *(one.name for one in log.classes.values())))))
    colors = {label: class_color(order.index(name_key(one.name))) for label, one in log.classes.items()}
    return {BACKGROUND: _BACKGROUND_COLOR} | colors


def _shown(mark: Paint) -> View:
    """Loaded background is not drawn, because it would wash out the whole photo."""
    if not isinstance(mark, Mask):
        return mark.model_dump()
    return {"id": mark.id, "do": mark.do, "tint": tint_of((mask_layer(mark) > BACKGROUND).view(np.uint8), ["#ffffff"])}


class Views:
    def __init__(self, studio: Studio, finders: Finders, graders: Graders) -> None:
        self._studio = studio
        self._album = studio.album
        self._finders = finders
        self._graders = graders

    def state(self, photo: str) -> View:
        """The classes, and the marks on one photo."""
        stamp = ""
        with suppress(PomonaError):
            stamp = repr(self._album.stamp(photo)[1:]) if photo else ""
        paints = self._finders.paints()
        with self._studio.log() as log:
            marks = log.photos.get(photo, Marks())
            classes = [{"label": label, "name": one.name, "scene": one.scene} for label, one in log.classes.items()]
            kinds = {mark.kind for one in log.photos.values() for mark in one.kinds} | set(log.folder_kinds.values())
            return {
                "revision": log.revision,
                "photo": photo,
                "stamp": stamp,
                "classes": [{"label": BACKGROUND, "name": "background", "scene": True}, *classes],
                "palette": _palette(log, log.taught()[0].names),
                "painted": list(paints),
                "only_clicks": all(
                    mark.do not in ("stroke", "mask", "labels") for one in paints.values() for mark in one
                ),
                "complete": is_complete(marks.paint),
                "ticks": {name: one.good for name, one in log.photos.items() if one.good is not None},
                "folder_kinds": log.folder_kinds,
                "kinds": [GOOD, *sorted(kind for kind in kinds if kind and kind != GOOD)],
                "marks": [_shown(mark) for mark in marks.paint],
                "can_undo": {history: bool(done) for history, done in marks.done.items()},
                "can_redo": {history: bool(undone) for history, undone in marks.undone.items()},
            }

    def view(self, recipe: Recipe, frame: np.ndarray | None = None) -> View:
        """Of the recipe's photo, or of a camera's frame."""
        if recipe.mode == "depth":
            return self._surfaces(recipe)
        if frame is None and self._album.is_frame(recipe.photo):
            raise NotYetError("This is a depth frame. The Depth tab shows its surfaces.")
        return self._graded(recipe, frame) if recipe.mode == "grade" else self._found(recipe, frame)

    def _found(self, recipe: Recipe, frame: np.ndarray | None) -> View:
        whole = self._album.whole(recipe.photo) if frame is None else frame
        small = self._album.small(recipe.photo) if frame is None else frame
        draft = self._finders.draft(recipe) if frame is None else None
        finder = draft or self._finders.finder(recipe)
        teaching = recipe.mode == "teach"
        with self._studio.log() as log:
            paint = log.photos.get(recipe.photo, Marks()).paint if teaching and frame is None else []
            corrected = CorrectedFinder(finder, paint, {label: one.name for label, one in log.classes.items()})
            palette = _palette(log, finder.class_names) if teaching else None
        seen = whole if frame is not None else self._finders.as_seen_by(finder, recipe.photo, whole)
        pixel_map, objects = (corrected if paint else finder).preview(seen, small)
        if recipe.scale or finder.card:  # references are found, and left out of the count, at full size
            objects = without_codes(
                (corrected if paint else finder).segment_and_find(whole, scale=recipe.scale)[1], whole
            )
        colors = {name: class_color(index) for index, name in enumerate(finder.class_names[1:], 1)}
        view = _objects(objects, whole.shape) | {"colors": colors, "palette": palette, "draft": bool(draft)}
        if recipe.doubt and teaching:
            view["cover"] = doubt_picture(pixel_map)
        elif finder.classes.scene:
            view["tint"] = tint_of(
                pixel_map.classes * ~finder.classes.counted[pixel_map.classes], list(colors.values())
            )
        if checked := finder.validation:
            figures = {FIGURE_NAMES.get(name, name): value for name, value in checked.figures.items()}
            view["held_out"] = {"photos": checked.photos, "figures": figures, "worst": checked.worst_photo}
        return view | {"warning": self._finders.left_out() if teaching else ""}

    def _graded(self, recipe: Recipe, frame: np.ndarray | None) -> View:
        whole = self._album.whole(recipe.photo) if frame is None else frame
        trays = self._graders.trays(recipe)
        objects = trays.kernels_in(whole) if frame is None else trays.find(frame)
        with self._studio.log() as log:
            marks = log.photos.get(recipe.photo, Marks()) if frame is None else Marks()
            by_hand = [mark for mark in marks.done["verdicts"] if isinstance(mark, Verdict | KernelKind)]
            kinds = kinds_by_number(objects, marks.kinds)
            teaches = frame is None and kind_of(log, recipe.photo)
        view: View = {"colors": {"grain": class_color(1)}, "on_tray": True, "teaches": teaches}
        sorted_as = {"sorted_as": np.array([kinds.get(number, "") for number in objects.object.tolist()], str)}
        try:
            grader = self._graders.grader(recipe)
        except NotYetError as error:
            return view | _objects(objects.with_columns(sorted_as), whole.shape) | {"warning": str(error)}
        rgb = objects.photo(split_alpha(whole)[0])
        graded = corrected_grades(grader, grader.verdicts(rgb, objects, (*GRADE_COLUMNS, "kind")), by_hand)
        sources = self._graders.sources()
        drift = drift_warning(grader.baseline.strays(graded), len(graded))
        judge = self._graders.plotted_ellipses(recipe)
        planes = zip(PLANES.items(), judge.ellipses, strict=True) if judge else ()
        rejects = Counter(graded.reason[graded.verdict == "reject"].tolist())
        return (
            view
            | _objects(graded.with_columns(sorted_as), whole.shape)
            | {
                "reasons": rejects.most_common() if grader.gives_verdicts else None,
                "kinds": Counter(graded.kind.tolist()).most_common() if grader.kinds else [],
                "limit": grader.calibrated.threshold,
                "taught": {"samples": grader.calibrated.samples, "photos": len(sources.good), "kinds": grader.kinds},
                "named_right": grader.held_out.accuracy if grader.held_out else None,
                "warning": sources.note or (drift and f"{drift.capitalize()}."),
                "ellipses": [{"name": name, "channels": channels, **one._asdict()} for (name, channels), one in planes],
            }
        )

    def _surfaces(self, recipe: Recipe) -> View:
        if not self._album.holds_depth(recipe.photo):
            raise NotYetError("Choose a depth frame: a 16-bit PNG or TIFF, an NPY file or an organized PCD.")
        points = read_points(self._album.path_of(recipe.photo), self._album.camera(recipe.photo))
        found = find_surfaces(points, "planes" if recipe.planes_only else "all")
        panels = np.hsplit(draw_surfaces(points, found), 2)
        colors = surface_colors(found)
        largest = [
            {
                "number": number,
                "shape": shape,
                "color": f"#{colors[number].tobytes().hex()}",
                "point": _point_on(found.ids, number),
                "residual_mm": residual_mm if np.isfinite(residual_mm) else None,
                "radius_mm": radius_mm if np.isfinite(radius_mm) else None,
            }
            for number, shape, _, residual_mm, radius_mm in largest_surfaces(found, _SURFACES_LISTED)
        ]
        return {
            "size": found.ids.shape[::-1],
            "count": len(found),
            "counts": Counter(found.shape.tolist()),
            "colors": SHAPE_COLORS,
            "covers": {
                name: data_address(jpeg(panel, 92), "jpeg")
                for name, panel in zip(("surface", "shape"), panels, strict=True)
            },
            "noise_mm": found.noise_mm if len(found) else None,
            "largest": largest,
        }


def _point_on(ids: np.ndarray, number: int) -> tuple[float, float]:
    """Sought on a coarse grid, unless the surface is too thin to show there."""
    step = -(-max(ids.shape) // _COARSE_SIDE)
    if not (mask := ids[::step, ::step] == number).any():
        return inner_point(ids == number)
    x, y = inner_point(mask)
    return (x - 0.5) * step + 0.5, (y - 0.5) * step + 0.5


def _objects(objects: Objects, photo_shape: tuple[int, ...]) -> View:
    return {
        "size": objects.ids.shape[::-1],
        "photo_pixels": photo_shape[1] / objects.ids.shape[1],
        "count": len(objects),
        "counts": Counter(objects["class"].tolist()),
        "by_hand": int(np.count_nonzero(objects.columns.get(BY_HAND_COLUMN, 0))),
        "objects": outlines_of(objects),
    }
