"""The commands that find and grade."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from pomona.cli.options import (
    ALL_OUTPUTS,
    CoinMm,
    ColorMethod,
    Colors,
    Dpi,
    Inputs,
    MarkerMm,
    MaxArea,
    MaxLength,
    MinArea,
    MinCircularity,
    MinLength,
    MmPerPx,
    OutputFolder,
    OutputModel,
    Overwrite,
    Tray,
    WholeOnly,
    Workers,
    Write,
    finder_from,
    scale_from,
)
from pomona.cli.terminal import SOME_FAILED, counted, say, session
from pomona.errors import PomonaError

_FAILURES_SHOWN = 10


class GradingMethod(StrEnum):
    full = "full"
    ellipses = "ellipses"


def find(
    inputs: Inputs,
    output: OutputFolder,
    model: Annotated[Path | None, Option(help="Find with a model from `pomona teach`.")] = None,
    color: Colors = None,
    tray: Tray = False,
    color_method: Annotated[ColorMethod | None, Option(help="With --color. [default: grown]")] = None,
    widen: Annotated[float, Option(help="How many times as much of the scene the photos span as the taught ones.")] = 1,
    patch_size: Annotated[int | None, Option(help="With published colors. [default: 3]")] = None,
    clusters: Annotated[int | None, Option(help="With published colors. [default: 2]")] = None,
    mm_per_px: MmPerPx = None,
    dpi: Dpi = None,
    coin_mm: CoinMm = None,
    marker_mm: MarkerMm = None,
    min_area: MinArea = None,
    max_area: MaxArea = None,
    min_length: MinLength = None,
    max_length: MaxLength = None,
    min_circularity: MinCircularity = 0,
    whole_only: WholeOnly = False,
    write: Write = ALL_OUTPUTS,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Find, count and measure. The same command again finishes an interrupted run."""
    _run(
        locals(),
        lambda: finder_from(model, color, tray, method=color_method, patch_size=patch_size, clusters=clusters).widened(
            widen
        ),
    )


def grade(
    inputs: Inputs,
    output: OutputFolder,
    model: Annotated[Path, Option(help="A grader from `pomona teach-grader`.")],
    mm_per_px: MmPerPx = None,
    dpi: Dpi = None,
    coin_mm: CoinMm = None,
    marker_mm: MarkerMm = None,
    min_area: MinArea = None,
    max_area: MaxArea = None,
    min_length: MinLength = None,
    max_length: MaxLength = None,
    min_circularity: MinCircularity = 0,
    whole_only: WholeOnly = False,
    write: Write = ALL_OUTPUTS,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Accept or reject each object, and report on the lot."""
    _run(locals(), lambda: _grader(model))


def _grader(path: Path) -> Any:
    from pomona import Grader, load

    if not isinstance(grader := load(path), Grader):
        raise PomonaError(f"{path}: a finder, not a grader; make one with `pomona teach-grader`")
    return grader


def _run(given: dict[str, Any], model: Callable[[], Any]) -> None:
    """`given` holds the arguments that `find` and `grade` share."""
    with session() as progress:
        loaded = model()
        from pomona.jobs.find import find_in
        from pomona.jobs.options import FindOptions, size_limits

        kinds = tuple(sorted({kind.strip().lower() for kind in given["write"].split(",")} - {"tables"}))
        limits = [
            limit
            for size in ("area", "length")
            for limit in size_limits(size, given[f"min_{size}"], given[f"max_{size}"])
        ]
        limits += [("circularity", given["min_circularity"], None)] * (given["min_circularity"] > 0)
        scale = scale_from(given["mm_per_px"], given["dpi"], given["coin_mm"], given["marker_mm"])
        options = FindOptions(kinds, scale, tuple(limits), given["whole_only"])
        summary = find_in(
            given["inputs"],
            given["output"],
            loaded,
            options,
            workers=given["workers"],
            overwrite=given["overwrite"],
            progress=progress,
        )
    for row in summary.failures[:_FAILURES_SHOWN]:
        say(f"failed: {row['image']}: {row['error']}", note=True)
    if summary.lot.warning:
        say(f"warning: {summary.lot.warning}", note=True)
    failed = f"; {summary.failed:,} failed" if summary.failed else ""
    see = given["output"] / ("report.html" if "report" in kinds else "images.csv")
    say(f"Found {counted(summary.objects, 'object')} in {counted(summary.done, 'photo')}{failed}. See {see}")
    for name, share in summary.lot.shares.items():
        say(f"{share.value:.1%} {name} (95% interval {share.low:.1%} to {share.high:.1%})")
    raise typer.Exit(SOME_FAILED if summary.failed else 0)


def teach_grader(
    good: Annotated[Path, Argument(help="Photos of good objects: trays, or one object each.")],
    output: OutputModel,
    bad: Annotated[Path | None, Option(help="Photos of defective objects, in a subfolder per kind.")] = None,
    method: Annotated[GradingMethod, Option(help="full judges color, shape and texture.")] = GradingMethod.full,
    false_reject: Annotated[float, Option(help="The share of good objects that may be rejected.")] = 0.02,
    finder: Annotated[Path | None, Option(help="Find with this model. [default: the tray finder]")] = None,
    color: Colors = None,
    tray: Tray = False,
    mm_per_px: MmPerPx = None,
    dpi: Dpi = None,
    coin_mm: CoinMm = None,
    marker_mm: MarkerMm = None,
) -> None:
    """Teach a grader from good samples."""
    with session() as progress:
        import pomona
        from pomona.io.model_file import check_replaceable

        check_replaceable(output, "grader")
        grader = pomona.teach_grader(
            good,
            bad,
            method=method.value,
            finder=finder_from(finder, color, tray) if finder or color or tray else None,
            false_reject=false_reject,
            scale=scale_from(mm_per_px, dpi, coin_mm, marker_mm),
            progress=progress,
        )
        grader.save(output)
    calibrated = grader.calibrated
    aside = f", setting aside {calibrated.set_aside} unlike the rest," if calibrated.set_aside else ""
    say(f"Taught from {counted(calibrated.samples, 'good object')}{aside} and wrote {output}")
    say(f"Scores above {calibrated.threshold:.3g} are rejected: about {false_reject:.1%} of good objects.")
