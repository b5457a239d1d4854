"""The `find` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pomona.cli.finding import FindCall
from pomona.cli.label_options import LabelOptions
from pomona.cli.options import (
    BenchOptions,
    ColorMethod,
    Colors,
    FilterOptions,
    Inputs,
    LocatingOptions,
    LotOptions,
    OutputFolder,
    RunOptions,
    ScaleOptions,
    Tray,
    VideoOptions,
    chosen_finder,
)
from pomona.errors import PomonaError

if TYPE_CHECKING:
    from pomona.finding.finder import Finder


def find(
    inputs: Inputs,
    output: OutputFolder,
    model: Annotated[Path | None, Option(help="Find with a model from `pomona teach`, or a grader's finder.")] = None,
    color: Colors = None,
    tray: Tray = False,
    color_method: Annotated[ColorMethod | None, Option(help="With --color. [default: grown]")] = None,
    widen: Annotated[
        float | None,
        Option(help="How many times as much of the scene the photos span as the taught ones. [default: worked out]"),
    ] = None,
    patch_size: Annotated[int | None, Option(help="With published colors. [default: 3]")] = None,
    clusters: Annotated[int | None, Option(help="With published colors. [default: 2]")] = None,
    *,
    labeled: LabelOptions,
    scale: ScaleOptions,
    bench: BenchOptions,
    locating: LocatingOptions,
    filters: FilterOptions,
    lot: LotOptions,
    video: VideoOptions,
    run: RunOptions,
) -> None:
    """Find, count, measure and locate. The same command again finishes an interrupted run.

    --write takes masks, objects, overlays and report (the default), and xlsx, features, coco, yolo and labelme.
    On video it takes overlays and report (the default), video and mot, and events go to standard output as JSON Lines.
    """
    color_options = {"patch_size": patch_size, "clusters": clusters}

    def load() -> "Finder":
        if labeled.labels and any((model, color, tray, color_method, widen, patch_size, clusters)):
            raise PomonaError(
                "--labels takes the finder's place, so it goes without a model, colors, --tray or --widen"
            )
        if source := labeled.source(inputs, video.fps, locating.depth):
            from pomona.finding.given_finder import GivenFinder

            return bench.applied_to(GivenFinder(source), scale)
        finder = chosen_finder(model, color, tray, method=color_method, **color_options)
        if widen is not None and finder.model.method == "tray":
            raise PomonaError("the tray finder works out the objects' size itself, so it takes no --widen")
        return bench.applied_to(finder if widen is None else finder.widened(widen), scale)

    given = {"model": model, "color": color, "tray": tray, "color_method": color_method, "widen": widen}
    call = FindCall(inputs, output, scale=scale, locating=locating, filters=filters, lot=lot, video=video, run=run)
    call.carry_out(load, given | color_options | asdict(bench) | asdict(labeled))
