"""`pomona find` and `pomona grade`: from photos to an output folder."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pomona.errors import PomonaError
from pomona.finding.corrected import BY_HAND_COLUMN
from pomona.finding.finder import Finder, parts_of
from pomona.finding.given_finder import label_source_of
from pomona.grading.grader import COLUMNS, Grader
from pomona.io.exports import exported_names
from pomona.io.inputs import input_root, read_ahead
from pomona.io.output.folder import OutputFolder, RunPlan
from pomona.io.output.layout import IMAGE_TABLE, REPORT, SAMPLE_TABLE
from pomona.io.output.run_file import RunFacts, run_facts
from pomona.io.tables import csv_lines
from pomona.methods.color.published import ColorSettings
from pomona.report.comparison import comparisons
from pomona.report.photo_page import photo_page
from pomona.report.photo_summary import PhotoSummary, summarize_photos
from pomona.report.results import PhotoResult
from pomona.runs.batch import Execution, finished_batch
from pomona.runs.corrections import Corrections
from pomona.runs.options import COMMON_COLUMNS, OUTPUTS, FindOptions, check_outputs
from pomona.runs.photo_exports import export_files, export_names
from pomona.runs.photo_sources import photo_sources
from pomona.runs.photo_task import PhotoTask
from pomona.runs.photo_workbook import WORKBOOK, workbook_of
from pomona.runs.samples import SampleOptions, Sampler

OBJECT_TABLE = "objects.csv"


def model_facts(model: Finder | Grader, finder: Finder, execution: Execution) -> RunFacts:
    return {
        "given": execution.given,
        "model": {"method": finder.model.method, "sha256": hashlib.sha256(model.to_bytes()).hexdigest()},
        "classes": finder.classes.names,
        "scene_classes": finder.classes.scene,
    }


def region_columns(finder: Finder) -> list[str]:
    return [f"count_in_{name}" for name in finder.regions.names] if finder.regions else []


def _image_columns(finder: Finder, grader: Grader | None) -> list[str]:
    classes = finder.classes
    return [
        *COMMON_COLUMNS,
        "confidence",
        "mm_per_px",
        "set_aside",
        *(["color_error_delta_e"] if finder.card else []),
        *(["rejected"] if grader and grader.gives_verdicts else []),
        *(["unlike_teaching"] if grader else []),
        *(f"count_{name}" for name in classes.object_names),
        *region_columns(finder),
        *(f"coverage_{name}" for name in classes.names[1:]),
        "output",
        "sample",
        *(["widen"] if finder.taught_size else []),
    ]


def find_in(
    inputs: Sequence[Path],
    output: Path,
    model: Finder | Grader,
    options: FindOptions,
    execution: Execution,
    corrections: Corrections | None = None,
    samples: SampleOptions | None = None,
) -> PhotoSummary:
    """Find in every photo, and with a grader grade; or finish an earlier call with the same arguments."""
    finder, grader = parts_of(model, options.scale)
    check_outputs(options.write, (*OUTPUTS, "xlsx", "features", "coco", "labelme", "yolo"))
    if "features" in options.write and not isinstance(finder.model, ColorSettings):
        raise PomonaError("--write features shows color features, so it goes with --color")
    facts = run_facts("grade" if grader else "find", inputs, output)
    facts |= model_facts(model, finder, execution) | {"options": asdict(options)}
    sources = photo_sources(inputs, options)
    if corrections and (corrections := corrections.on(sources)):
        facts["corrections_sha256"] = corrections.sha256
    if labels := label_source_of(finder):
        sources = [source for source in sources if source.path in labels]
    root = input_root(inputs)
    sampler = Sampler(samples or SampleOptions(), sources, root, grader, options)
    summaries = [OBJECT_TABLE, SAMPLE_TABLE, *[WORKBOOK] * ("xlsx" in options.write), *export_names(options.write)]
    plan = RunPlan(facts, sources, options.write, summaries)
    task = PhotoTask(finder, grader, output.absolute(), options, corrections)
    with finished_batch(task, plan, output, execution, read_ahead) as folder:
        summary = summarize_photos(folder.records(PhotoResult))
        summary.samples = sampler.rows(folder.records(PhotoResult))
        # The held-out errors tell nothing of a selection, or of counts that a person has corrected.
        if finder.validation and summary.done and options.keeps_all and not (finder.regions or corrections):
            summary.total_interval = finder.validation.total_interval(summary.objects)
        files = {
            **export_files(folder, options.write, exported_names(finder.classes)),
            **_tables(folder, task, sampler, summary),
        }
        if "report" in options.write:
            samples_shown = comparisons(summary.samples, sampler.table, sampler.carried.values())
            if len(summary.samples) == 1 and (samples or SampleOptions()) == SampleOptions():
                samples_shown = []
            page = photo_page(
                summary, finder, grader, samples_shown, place=root, written=options.write, unit=options.unit
            )
            files[REPORT] = [page]
        folder.finish(files)
    return summary


def _tables(
    folder: OutputFolder, task: PhotoTask, sampler: Sampler, summary: PhotoSummary
) -> dict[str, Iterable[str | bytes]]:
    measures = task.options.columns(task.finder, COLUMNS if task.grader else ())
    objects = partial(folder.object_table, ["image", *measures, *[BY_HAND_COLUMN] * bool(task.corrections)])
    images = partial(folder.image_table, _image_columns(task.finder, task.grader), PhotoResult, sampler.sample_of)
    samples: list[Sequence[object]] = [sampler.columns, *(list(row.values()) for row in summary.samples)]
    tables: dict[str, Iterable[str | bytes]] = {
        IMAGE_TABLE: images(),
        OBJECT_TABLE: objects(),
        SAMPLE_TABLE: [csv_lines(samples)],
    }
    return tables | ({WORKBOOK: workbook_of(samples, images(), objects())} if "xlsx" in task.options.write else {})
