"""`pomona find`: from photos to an output folder."""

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
from pomona.io.files import replacing
from pomona.io.inputs import Source, input_root, name_sources, photos_in
from pomona.io.output import Record, open_output, picture_path, scratch_of
from pomona.io.photos import read_image
from pomona.io.pictures import write_ids, write_jpeg, write_mask
from pomona.io.tables import column_lines
from pomona.jobs.batch import run_batch
from pomona.objects.extract import COLUMNS
from pomona.objects.table import Objects
from pomona.pixels.color.published import ColorSettings
from pomona.pixels.photo import split_alpha
from pomona.progress import Progress, silent
from pomona.report.color_panels import draw_color_panels
from pomona.report.overlay import draw_overlay
from pomona.report.page import write_report
from pomona.report.summary import Summary, summarize

OUTPUTS = ("masks", "objects", "overlays", "report")
_IMAGE_COLUMNS = ("image", "count", "status", "error", "width_px", "height_px", "coverage", "confidence", "mm_per_px")


@dataclass(frozen=True)
class FindOptions:
    write: tuple[str, ...] = OUTPUTS
    """What to write beside the tables."""
    min_area: float | None = None
    max_area: float | None = None
    min_circularity: float | None = None
    whole_only: bool = False

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.write) - {*OUTPUTS, "features"}):
            raise PomonaError(f"--write takes tables, {', '.join(OUTPUTS)} or features, not {unknown[0]!r}")
        if not self.max_area_or_any >= (self.min_area or 0):
            raise PomonaError(f"--min-area {self.min_area} and --max-area {self.max_area} leave no object")

    @property
    def max_area_or_any(self) -> float:
        return np.inf if self.max_area is None else self.max_area

    def passing(self, objects: Objects) -> np.ndarray:
        keep = (objects.area_px >= (self.min_area or 0)) & (objects.circularity >= (self.min_circularity or 0))
        return keep & (objects.area_px <= self.max_area_or_any) & ~(objects.touches_border & self.whole_only)


@dataclass(frozen=True)
class _FindTask:
    finder: Finder
    folder: Path
    options: FindOptions

    def __call__(self, source: Source) -> Record:
        pixels = read_image(source.path, alpha=True)
        mask, objects = self.finder.segment_and_find(pixels)
        objects = objects.where(self.options.passing(objects))
        classes = self.finder.classes
        writers: dict[str, Any] = {
            "objects": lambda file: write_ids(file, objects.ids, len(objects)),
            "masks": lambda file: write_mask(file, mask),
            "overlays": lambda file: write_jpeg(file, draw_overlay(split_alpha(pixels)[0], mask, objects, classes)),
        }
        if isinstance(model := self.finder.model, ColorSettings):
            writers["features"] = lambda file: write_jpeg(
                file, draw_color_panels(split_alpha(pixels)[0], model.colors[0])
            )
        for kind in (kind for kind in writers if kind in self.options.write):
            with replacing(picture_path(self.folder, kind, source.stem), scratch_of(self.folder)) as file:
                writers[kind](file)
        row: dict[str, Any] = {
            "image": source.name,
            "count": len(objects),
            "status": "ok",
            "output": source.stem,
            "coverage": 0.0,
        }
        row |= {"width_px": mask.shape[1], "height_px": mask.shape[0]}
        row["confidence"] = float(objects.confidence.mean()) if len(objects) else None
        lengths = {}
        for index, name in enumerate(classes.names[1:], 1):
            row[f"coverage_{name}"] = cv2.countNonZero((mask == index).view(np.uint8)) / mask.size
            if classes.counted[index]:
                lengths[name] = objects.length_px[objects["class"] == name].round(2).tolist()
                row[f"count_{name}"] = len(lengths[name])
                row["coverage"] += row[f"coverage_{name}"]
        return Record(row, column_lines(source.name, objects.columns), {"lengths": lengths})


def find_in(
    inputs: Sequence[Path],
    output: Path,
    finder: Finder,
    options: FindOptions,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Summary:
    """Find in every photo, or finish an earlier call with the same arguments."""
    if any(path.resolve().is_relative_to(output.resolve()) for path in inputs):
        raise PomonaError(f"{output}: the output folder must not hold the input")
    if "features" in options.write and not isinstance(finder.model, ColorSettings):
        raise PomonaError("--write features shows color features, so it goes with --color")
    photos = photos_in(inputs)
    root = input_root(inputs)
    classes = finder.classes
    run = {
        "version": __version__,
        "command": "find",
        "inputs": [str(path.resolve()) for path in inputs],
        "model": {"method": finder.model.method, "sha256": hashlib.sha256(finder.to_bytes()).hexdigest()},
        "classes": classes.names,
        "scene_classes": classes.scene,
        "options": asdict(options),
    }
    per_class = [f"count_{name}" for name in classes.names[1:] if name not in classes.scene]
    per_class += [f"coverage_{name}" for name in classes.names[1:]]
    with open_output(output, run, overwrite=overwrite) as folder:
        run_batch(_FindTask(finder, output, options), name_sources(photos, root), folder, workers, progress)
        folder.write_tables([*_IMAGE_COLUMNS, *per_class, "output"], ["image", *COLUMNS])
        summary = summarize(folder.records())
        if "report" in options.write:
            write_report(output, "/".join(root.parts[1:][-2:]), summary, finder, written=options.write)
    return summary
