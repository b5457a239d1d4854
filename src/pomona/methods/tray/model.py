"""The `tray` method: a network that ships with Pomona finds the sample, on any background."""

import math
from typing import ClassVar, Literal

import numpy as np

from pomona.core.image import resize, shape_at
from pomona.core.model import SettingsModel
from pomona.core.pixel_map import PixelMap
from pomona.core.set_aside import SetAside
from pomona.kernels.jit import kernel
from pomona.methods.tray.beside import clutter_in, disks_in, outlines_of
from pomona.methods.tray.detections import Detections, separated
from pomona.methods.tray.first_row import unlike_first_row
from pomona.methods.tray.outlines import draw_outlines
from pomona.methods.tray.plain_ground import take_blanks_for_flakes
from pomona.methods.tray.refusals import check_no_holes, check_no_thicket, check_one_ground
from pomona.methods.tray.regrouping import regrouped
from pomona.methods.tray.search import close_look, survey
from pomona.methods.tray.selection import select_sample
from pomona.methods.tray.settings import SETTINGS


class TrayModel(SettingsModel, frozen=True):
    method: ClassVar[str] = "tray"

    background: Literal["smooth", "first-row"] = "smooth"

    def predict(self, image: np.ndarray) -> PixelMap:
        if self.background == "first-row":
            return unlike_first_row(image)
        overview = survey(image)
        if not (overview.score > 0.5).any() and take_blanks_for_flakes(overview.prediction, overview.image):
            overview = closest = separated(overview.box, overview.image, overview.prediction)
        else:
            closest = close_look(image, overview)
        look = regrouped(closest)
        counted, doubtful = select_sample(look)
        check_no_holes(look, counted)
        references = disks_in(overview) + clutter_in(overview)
        if closest is not overview:
            references += [disk for disk in disks_in(look) if not any(one.holds(*disk.center) for one in references)]
        references, counted = _settled(references, look, counted)
        in_doubt = [SetAside("doubtful", outline) for outline in outlines_of(look, doubtful)]
        in_doubt = [one for one in in_doubt if not any(other.holds(*one.center) for other in references)]
        check_one_ground(look, counted, len(in_doubt))
        check_no_thicket(look, counted)

        shrinking = math.sqrt(SETTINGS.outline_pixels / image.shape[0] / image.shape[1])
        grid = image if shrinking >= 1 else resize(image, shape_at(image.shape, shrinking * max(image.shape[:2])))
        instances = draw_outlines(look, counted, grid, grid.shape[1] / image.shape[1])
        classes, confidence = _painted(instances, np.append(1, look.score[counted].clip(0.5)).astype(np.float32))
        return PixelMap(classes, confidence, instances=instances, set_aside=(*references, *in_doubt))


def _settled(references: list[SetAside], look: Detections, counted: np.ndarray) -> tuple[list[SetAside], np.ndarray]:
    """Where a reference and an object claim one place, a sure object wins, as do seeds that lie on a label."""
    centers = look.in_photo(np.column_stack([look.shapes["x_px"], look.shapes["y_px"]]))
    counted = counted.copy()
    kept = []
    for reference in references:
        near = counted & ((centers >= reference.outline.min(0)) & (centers <= reference.outline.max(0))).all(1)
        inside = [index for index in np.flatnonzero(near) if reference.holds(*centers[index].tolist())]
        if reference.kind == "disk" and inside and look.sample[inside].max() > look.disk[inside].max() / 2:
            continue
        kept.append(reference)
        counted[inside] = look.sure[inside]
    return kept, counted


@kernel
def _painted(instances: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes = np.empty(instances.shape, np.uint8)
    confidence = np.empty(instances.shape, np.float32)
    for y in range(len(instances)):
        for x in range(instances.shape[1]):
            classes[y, x] = instances[y, x] > 0
            confidence[y, x] = scores[np.uint32(instances[y, x])]
    return classes, confidence
