"""The `teach-grader` command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pomona.cli.options import (
    BenchOptions,
    Colors,
    OutputModel,
    ScaleOptions,
    Tray,
    chosen_finder,
)
from pomona.cli.terminal import counted, say, session
from pomona.errors import PomonaError

if TYPE_CHECKING:
    from pomona.grading.grader import Grader


class GradingMethod(StrEnum):
    full = "full"
    ellipses = "ellipses"


def teach_grader(
    output: OutputModel,
    good: Annotated[Path | None, Argument(help="Photos of good objects, on trays or one each; or a video.")] = None,
    kinds: Annotated[
        Path | None, Option(help="Name every object: photos of defects, varieties or stages, in a subfolder per kind.")
    ] = None,
    bad: Annotated[Path | None, Option(help="Photos of defective objects, in a subfolder per kind.")] = None,
    method: Annotated[GradingMethod, Option(help="full judges color, shape and texture.")] = GradingMethod.full,
    false_reject: Annotated[float, Option(help="The share of good objects that may be rejected.")] = 0.02,
    min_length: Annotated[
        str | None, Option(metavar="SIZE", help="Reject shorter objects: 20 (pixels) or 3mm.")
    ] = None,
    max_length: Annotated[str | None, Option(metavar="SIZE", help="Reject longer objects.")] = None,
    finder: Annotated[Path | None, Option(help="Find with this model. [default: the tray finder]")] = None,
    color: Colors = None,
    tray: Tray = False,
    weights: Annotated[Path | None, Option(help="Folder with the model.safetensors that helps name kinds.")] = None,
    traits_only: Annotated[
        bool, Option("--traits-only", help="Name kinds without the pretrained network: faster, less often right.")
    ] = False,
    *,
    scale: ScaleOptions,
    bench: BenchOptions,
) -> None:
    """Teach a grader from good samples, from kinds, or from both. A page beside the model shows what it learned."""
    with session() as progress:
        import pomona
        from pomona.runs.grader_files import check_grader_place, save_grader

        if good is None and kinds is None:
            raise PomonaError("give a folder of good samples, or --kinds with a subfolder for each kind, or both")
        check_grader_place(output)
        in_mm = scale != ScaleOptions()
        named = chosen_finder(finder, color, tray) if finder or color or tray else None
        if bench != BenchOptions() or scale.card_mm:
            named = bench.applied_to(named or pomona.TrayFinder(), scale)
        grader = pomona.teach_grader(
            good,
            bad,
            kinds=kinds,
            method=method.value,
            finder=named,
            false_reject=false_reject,
            min_length=_length(min_length, in_mm),
            max_length=_length(max_length, in_mm),
            scale=scale.chosen(),
            weights=weights,
            traits_only=traits_only,
            progress=progress,
        )
        if bench.region:  # it tells where the teaching samples lie, and nothing about later photos
            grader.finder = grader.finder.within(None)
        page = save_grader(grader, output)
    _say_taught(grader, output)
    say(f"See {page} for what it learned.")


def _length(text: str | None, in_mm: bool) -> float | None:
    from pomona.runs.options import size_limits

    if text is None:
        return None
    (limit,) = size_limits("length", text, None)
    if limit.column.endswith("_mm") != in_mm:
        wanted = "with a scale, lengths are in millimeters, like 6mm" if in_mm else "millimeters need a scale"
        raise PomonaError(f"the length {text} does not fit: {wanted}")
    return limit.least


def _say_taught(grader: "Grader", output: Path) -> None:
    calibrated = grader.calibrated
    counts = grader.review.counts if grader.review else {}
    others = sum(count for kind, count in counts.items() if kind != "good")
    if grader.gives_verdicts:
        aside = f", setting aside {calibrated.set_aside} unlike the rest," if calibrated.set_aside else ""
        more = f" and {counted(others, 'other')}," if others else ""
        say(f"Taught from {counted(calibrated.samples, 'good object')}{aside}{more} and wrote {output}")
        rate = calibrated.false_reject
        say(f"Scores above {calibrated.threshold:.3g} are rejected: about {rate:.1%} of good objects.")
    else:
        say(f"Taught from {counted(others, 'object')} and wrote {output}. Without good samples it rejects nothing.")
    say_held_out(grader)


def say_held_out(grader: "Grader") -> None:
    if held_out := grader.held_out:
        flattered = "" if held_out.by_photo else " A kind with one photo flatters this; give it two or more."
        say(f"Held-out accuracy: {held_out.accuracy:.1%}, as a mean over {len(held_out.kinds)} kinds.{flattered}")
        say("Rows are the true kinds, and columns what they were named; ? is unknown.")
        for line in held_out.table().splitlines():
            say(line)
