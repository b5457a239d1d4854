"""`pomona surfaces`: from depth frames to an output folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pomona.core.camera import Camera
from pomona.errors import PomonaError
from pomona.io.clouds import cloud_bytes, count_readings
from pomona.io.depth import DEPTH_PICTURES, DEPTH_SUFFIXES, NO_CAMERA, points_in
from pomona.io.inputs import Source, files_in, input_root, name_files
from pomona.io.output.folder import RunPlan
from pomona.io.output.layout import IMAGE_TABLE, REPORT
from pomona.io.output.records import Record
from pomona.io.output.run_file import run_facts
from pomona.io.pictures import ids_png, jpeg
from pomona.io.tables import column_lines
from pomona.report.page import render, title_of
from pomona.report.results import ShownSurface, SurfaceResult
from pomona.report.surface_picture import SHAPE_COLORS, draw_surfaces, surface_colors
from pomona.report.surface_summary import SurfaceSummary, summarize_surfaces
from pomona.runs.batch import Execution, files_from, finished_batch
from pomona.runs.options import COMMON_COLUMNS, check_outputs
from pomona.surfaces.quadrics import SHAPES
from pomona.surfaces.segment import find_surfaces
from pomona.surfaces.table import COLUMNS, largest_surfaces

SURFACE_OUTPUTS = ("clouds", "overlays", "report", "surfaces")
_FRAME_COLUMNS = (*COMMON_COLUMNS, "noise_mm", *(f"count_{shape}" for shape in SHAPES), "output")
_SURFACE_TABLE = "surfaces.csv"
_LARGEST_SHOWN = 6


@dataclass(frozen=True)
class SurfaceOptions:
    write: tuple[str, ...] = SURFACE_OUTPUTS
    shapes: str = "all"
    criterion: str = "bayes"
    camera: Camera | None = None
    depth_scale: float | None = None
    """Meters per unit of floats, where the user gave it."""

    def __post_init__(self) -> None:
        check_outputs(self.write, SURFACE_OUTPUTS)

    def __call__(self, source: Source) -> Record[SurfaceResult]:
        points = points_in(Path(source.path), self.camera, self.depth_scale)
        found = find_surfaces(points, self.shapes, self.criterion)
        makers: dict[str, Callable[[], bytes]] = {
            "surfaces": lambda: ids_png(found.ids, len(found)),
            "clouds": lambda: cloud_bytes(points, found.ids, surface_colors(found)),
            "overlays": lambda: jpeg(draw_surfaces(points, found)),
        }
        counts = Counter(found.shape.tolist())
        readings = count_readings(points.reshape(-1, 3))
        result = SurfaceResult(
            width_px=points.shape[1],
            height_px=points.shape[0],
            noise_mm=found.noise_mm,
            coverage=int(found.area_px.sum()) / readings if readings else None,
            shape_counts={shape: counts[shape] for shape in SHAPES},
            largest=[ShownSurface(*row) for row in largest_surfaces(found, _LARGEST_SHOWN)],
        )
        return Record(result, lines=column_lines(source.name, found.columns), files=files_from(makers, self.write))


def surfaces_in(inputs: Sequence[Path], output: Path, options: SurfaceOptions, execution: Execution) -> SurfaceSummary:
    frames = files_in(inputs, DEPTH_SUFFIXES, "depth frames (PNG, TIFF, NPY or PCD)")
    root = input_root(inputs)
    if options.camera is None and all(Path(frame).suffix.lower() in DEPTH_PICTURES for frame in frames):
        raise PomonaError(f"{frames[0]}: {NO_CAMERA}")
    facts = run_facts("surfaces", inputs, output) | {"options": asdict(options)}
    plan = RunPlan(facts, name_files(frames, root), options.write, [_SURFACE_TABLE])
    with finished_batch(options, plan, output, execution) as folder:
        summary = summarize_surfaces(folder.records(SurfaceResult))
        files: dict[str, Iterable[str]] = {
            IMAGE_TABLE: folder.image_table(_FRAME_COLUMNS, SurfaceResult),
            _SURFACE_TABLE: folder.object_table(["image", *COLUMNS]),
        }
        if "report" in options.write:
            page = render(
                "surfaces.html",
                title=title_of("Surfaces in", root),
                summary=summary,
                options=options,
                colors=SHAPE_COLORS,
            )
            files[REPORT] = [page]
        folder.finish(files)
    return summary
