"""`pomona find` and `pomona grade`: from photos to an output folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pomona import __version__
from pomona.errors import PomonaError
from pomona.finders.finder import Finder
from pomona.finders.grader import GRADE_COLUMNS, Grader
from pomona.grading.lot import lot_sums
from pomona.io.files import replacing
from pomona.io.inputs import Source, input_root, name_sources, photos_in
from pomona.io.output import Record, open_output, picture_path, scratch_of
from pomona.io.photos import read_image
from pomona.io.pictures import write_ids, write_jpeg, write_mask
from pomona.io.tables import column_lines
from pomona.jobs.batch import run_batch
from pomona.jobs.options import FindOptions
from pomona.objects.extract import COLUMNS
from pomona.objects.scale import MM_COLUMNS
from pomona.objects.table import Objects
from pomona.pixels.color.published import ColorSettings
from pomona.pixels.photo import split_alpha
from pomona.progress import Progress, silent
from pomona.report.color_panels import draw_color_panels
from pomona.report.overlay import draw_overlay
from pomona.report.page import write_report
from pomona.report.summary import GALLERY, Summary, summarize

_IMAGE_COLUMNS = ("image", "count", "status", "error", "width_px", "height_px", "coverage", "confidence", "mm_per_px")


@dataclass(frozen=True)
class _FindTask:
    finder: Finder
    grader: Grader | None
    folder: Path
    options: FindOptions

    def __call__(self, source: Source) -> Record:
        pixels = read_image(source.path, alpha=True)
        mask, objects = self.finder.segment_and_find(pixels, scale=self.options.scale)
        rgb, objects = split_alpha(pixels)[0], objects.where(self.options.passing(objects))
        if self.grader:
            objects = self.grader.verdicts(rgb, objects)
        writers: dict[str, Any] = {
            "objects": lambda file: write_ids(file, objects.ids, len(objects)),
            "masks": lambda file: write_mask(file, mask),
            "overlays": lambda file: write_jpeg(file, draw_overlay(rgb, mask, objects, self.finder.classes)),
        }
        if isinstance(model := self.finder.model, ColorSettings):
            writers["features"] = lambda file: write_jpeg(file, draw_color_panels(rgb, model.colors[0]))
        for kind in (kind for kind in writers if kind in self.options.write):
            with replacing(picture_path(self.folder, kind, source.stem), scratch_of(self.folder)) as file:
                writers[kind](file)
        return self._record(source, mask, objects)

    def _record(self, source: Source, mask: np.ndarray, objects: Objects) -> Record:
        row: dict[str, Any] = {"image": source.name, "count": len(objects), "status": "ok", "output": source.stem}
        row |= {"width_px": mask.shape[1], "height_px": mask.shape[0], "mm_per_px": objects.mm_per_px, "coverage": 0.0}
        row["confidence"] = float(objects.confidence.mean()) if len(objects) else None
        notes: dict[str, Any] = {"lengths": {}}
        for index, name in enumerate(self.finder.class_names[1:], 1):
            row[f"coverage_{name}"] = cv2.countNonZero((mask == index).view(np.uint8)) / mask.size
            if name not in self.finder.classes.scene:
                lengths = objects[f"length_{self.options.unit}"][objects["class"] == name]
                notes["lengths"][name], row[f"count_{name}"] = lengths.round(3).tolist(), len(lengths)
                row["coverage"] += row[f"coverage_{name}"]
        if self.grader:
            rejects = np.flatnonzero(objects.verdict == "reject")
            row["rejected"], notes["lot"], boxes = len(rejects), lot_sums(objects, self.grader.baseline), objects.xyxy
            notes["rejects"] = [
                {name: objects[name][at].item() for name in ("object", "score", "reason")}
                | {"image": source.name, "path": str(Path(source.path).absolute()), "box": boxes[at].tolist()}
                for at in rejects[np.argsort(-objects.score[rejects], kind="stable")[:GALLERY]]
            ]
        return Record(row, column_lines(source.name, objects.columns), notes)


def find_in(
    inputs: Sequence[Path],
    output: Path,
    model: Finder | Grader,
    options: FindOptions,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Summary:
    """Find in every photo, and with a grader grade; or finish an earlier call with the same arguments."""
    finder, grader = (model.finder, model) if isinstance(model, Grader) else (model, None)
    if grader:
        grader.check_scale(options.scale is not None)
    if any(path.resolve().is_relative_to(output.resolve()) for path in inputs):
        raise PomonaError(f"{output}: the output folder must not hold the input")
    if "features" in options.write and not isinstance(finder.model, ColorSettings):
        raise PomonaError("--write features shows color features, so it goes with --color")
    photos, root, classes = photos_in(inputs), input_root(inputs), finder.classes
    run = {
        "version": __version__,
        "command": "grade" if grader else "find",
        "inputs": [str(path.resolve()) for path in inputs],
        "model": {"method": finder.model.method, "sha256": hashlib.sha256(model.to_bytes()).hexdigest()},
        "classes": classes.names,
        "scene_classes": classes.scene,
        "options": asdict(options),
    }
    image_columns = [*_IMAGE_COLUMNS, *(["rejected"] if grader else [])]
    image_columns += [f"count_{name}" for name in classes.names[1:] if name not in classes.scene]
    image_columns += [*(f"coverage_{name}" for name in classes.names[1:]), "output"]
    object_columns = ["image", *COLUMNS, *(MM_COLUMNS if options.scale else ()), *(GRADE_COLUMNS if grader else ())]
    with open_output(output, run, overwrite=overwrite) as folder:
        run_batch(
            _FindTask(finder, grader, output, options),
            name_sources(photos, root),
            folder,
            options.write,
            workers,
            progress,
        )
        folder.write_tables(image_columns, object_columns)
        summary = summarize(folder.records())
        if "report" in options.write:
            title = "/".join(root.parts[1:][-2:])
            write_report(output, title, summary, finder, grader, written=options.write, unit=options.unit)
    return summary
