"""The `score` command."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pomona.cli.class_tables import say_class_figures, say_confusion, say_grid
from pomona.cli.options import AsJson
from pomona.cli.terminal import say, say_table, session

if TYPE_CHECKING:
    from pomona.io.labels.mask_meaning import MaskValues
    from pomona.scoring.result import Score


class MaskValuesName(StrEnum):
    classes = "classes"
    instances = "instances"


MaskValuesOption = Annotated[
    MaskValuesName | None, Option(help="What each value in a mask stands for. [default: told from the masks]")
]
MaskBackgroundOption = Annotated[
    int | None, Option(min=0, help="The background's value in masks. [default: 0, or what surrounds the rest]")
]

_OBJECT_FIGURE_NAMES = {
    "count_bias": "count bias",
    "map50": "mAP@0.5",
    "crossing_error": "crossing error",
    "crossing_bias": "crossing bias",
    "idf1": "IDF1",
    "named_right": "named right",
}
_VIDEO_COLUMNS = {
    "true": "labeled",
    "found": "found",
    "true_crossings": "labeled crossings",
    "found_crossings": "found crossings",
}


def score(
    output: Annotated[Path, Argument(metavar="OUT", help="An output folder of `find`, `grade` or `surfaces`.")],
    truth: Annotated[
        Path,
        Option(
            help="Labels as for `teach`, points, a table, or a folder with masks/, boxes.csv or counts.csv. "
            "For `grade` also photos in good/ and defective/, or in a folder for each kind. "
            "On video: counts.csv, MOT tracks, or a folder with them."
        ),
    ],
    scene_class: Annotated[list[str] | None, Option(help="A labeled class that is no object. Repeatable.")] = None,
    mask_values: MaskValuesOption = None,
    mask_background: MaskBackgroundOption = None,
    as_json: AsJson = False,
) -> None:
    """Compare a run with labels."""
    with session() as progress:
        from pomona.io.labels.mask_meaning import MaskOptions
        from pomona.scoring.runs import score_run

        masks = MaskOptions(named_mask_values(mask_values), mask_background)
        result = score_run(output, truth, scene_class or (), progress, masks)
    if as_json:
        say(json.dumps(_as_json(result)))
    else:
        _say_score(result)


def named_mask_values(option: MaskValuesName | None) -> "MaskValues | None":
    return None if option is None else option.value


def _as_json(result: "Score") -> dict[str, Any]:
    if result.videos:
        return {"videos": result.videos, **result.figures}
    details = {
        "any_class": result.any_class,
        "classes": result.classes,
        "confusion": result.confusion and asdict(result.confusion),
    }
    content: dict[str, Any] = {"photos": result.photos, **result.figures}
    content |= {"hoover": result.hoover} if result.hoover else {"class_iou": result.class_iou}
    return content | {name: value for name, value in details.items() if value}


def _say_score(result: "Score") -> None:
    from pomona.report.page import FIGURE_NAMES

    names = FIGURE_NAMES | _OBJECT_FIGURE_NAMES
    rows = {names[name]: value for name, value in result.figures.items()}
    rows |= {f"{names[name]}, any class": value for name, value in result.any_class.items()}
    rows |= {f"IoU of {name}": value for name, value in result.class_iou.items()}
    say_table(
        {"videos" if result.videos else "photos": result.photos}
        | {name: f"{value:.4f}" for name, value in rows.items()}
    )
    if result.videos:
        lines = [[name, *(counts.get(key, "") for key in _VIDEO_COLUMNS)] for name, counts in result.videos.items()]
        say_grid(["video", *_VIDEO_COLUMNS.values()], lines)
    if result.classes:
        say_class_figures(result.classes)
    if confusion := result.confusion:
        say_confusion(confusion.true_names, confusion.found_names, confusion.counts)
    if result.hoover:
        lines = [[f"{tolerance:.2f}", *counts.values()] for tolerance, counts in result.hoover.items()]
        say_grid(["tolerance", *next(iter(result.hoover.values()))], lines)
