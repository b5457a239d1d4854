"""The commands. Heavy imports wait inside them, so that `--help` is instant."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from pomona import __version__
from pomona.cli.terminal import SOME_FAILED, counted, figures_line, say, say_table, session
from pomona.errors import PomonaError

if TYPE_CHECKING:
    from pomona.finders.finder import Finder

app = typer.Typer(
    help="Find, count and measure fruit in photos.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FAILURES_SHOWN = 10
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


class Method(StrEnum):
    deep = "deep"
    fast = "fast"
    multiedit = "multiedit"


class ColorMethod(StrEnum):
    grown = "grown"
    published = "published"


def _show_version(asked: bool) -> None:
    if asked:
        say(f"pomona {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(output: Annotated[Path, Option("-o", "--output", help="Folder to write.")] = Path("pomona-demo")) -> None:
    """Render sample scenes, then teach, find and score on them."""
    with session() as progress:
        from pomona.jobs.demo import run_demo

        parts = run_demo(output, progress)
    for part in parts:
        say(f"{part.title}: {figures_line({name: part.figures[name] for name in ('iou', 'f1')})}")
    say(f"Open {output / 'report.html'}")


@app.command()
def teach(
    images: Annotated[Path, Argument(help="Folder of teaching photos; about ten will do.")],
    labels: Annotated[Path, Option(help="A COCO file, or a folder of LabelMe files, YOLO files or masks.")],
    output: Annotated[Path, Option("-o", "--output", help="Model file to write.")],
    method: Annotated[Method, Option(help="deep is the most accurate; fast needs no download.")] = Method.deep,
    max_prototypes: Annotated[int | None, Option(min=2, help="Fewer prototypes run faster.")] = None,
    strokes: Annotated[
        bool, Option("--strokes", help="Partial masks: 0 unlabeled, 1 background, 2 up classes.")
    ] = False,
    scene_class: Annotated[
        list[str] | None, Option(help="A class to map but not count, such as sky. Repeatable.")
    ] = None,
    weights: Annotated[Path | None, Option(help="Folder with the trunk's model.safetensors, to teach offline.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Teach a finder from labeled photos."""
    with session() as progress:
        from pomona import api
        from pomona.io.model_file import check_replaceable

        check_replaceable(output)
        finder = api.teach(
            images,
            labels,
            method.value,
            strokes=strokes,
            scene_classes=scene_class or (),
            max_prototypes=max_prototypes,
            weights=weights,
            seed=seed,
            progress=progress,
        )
        finder.save(output)
    say(f"Taught {', '.join(finder.class_names[1:])} with the {method.value} method and wrote {output}")
    _say_validation(finder)


def _say_validation(finder: "Finder") -> None:
    if checked := finder.validation:
        say(f"On {counted(checked.photos, 'photo')} held out in turn: {figures_line(checked.figures)}")
        say(f"Worst photo: {checked.worst_photo} ({figures_line(checked.worst_figures)})")
    else:
        say("Not checked on held-out photos: that takes at least two photos with labeled objects.")


@app.command()
def find(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Photos, or folders to search.")],
    output: Annotated[Path, Option("-o", "--output", help="Folder to write.")],
    model: Annotated[Path | None, Option(help="A model from `pomona teach`.")] = None,
    color: Annotated[
        list[str] | None, Option(help="A color name, hex value or crop file, in place of a model. Repeatable.")
    ] = None,
    color_method: Annotated[ColorMethod | None, Option(help="With --color. [default: grown]")] = None,
    working_size: Annotated[
        int | None, Option(help="With grown colors: raise it for tiny fruit. [default: 512]")
    ] = None,
    patch_size: Annotated[int | None, Option(help="With published colors. [default: 3]")] = None,
    clusters: Annotated[int | None, Option(help="With published colors. [default: 2]")] = None,
    min_area: Annotated[float | None, Option(min=0, help="Drop smaller objects, in pixels.")] = None,
    max_area: Annotated[float | None, Option(min=0, help="Drop larger objects, in pixels.")] = None,
    min_circularity: Annotated[
        float | None, Option(min=0, max=1, help="Drop less round objects; a disk has 1.")
    ] = None,
    whole_only: Annotated[bool, Option("--whole-only", help="Drop objects that touch the photo's border.")] = False,
    write: Annotated[
        str, Option(help="What to write beside the tables, or `tables`.")
    ] = "masks,objects,overlays,report",
    workers: Annotated[int | None, Option(min=1, help="Processes. [default: one per core on large batches]")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace another run's results in the folder.")] = False,
) -> None:
    """Find, count and measure. The same command again finishes an interrupted run."""
    with session() as progress:
        finder = _finder(
            model, color, method=color_method, working_size=working_size, patch_size=patch_size, clusters=clusters
        )
        from pomona.jobs.find import FindOptions, find_in

        kinds = tuple(sorted({kind.strip().lower() for kind in write.split(",")} - {"tables"}))
        options = FindOptions(kinds, min_area, max_area, min_circularity, whole_only)
        summary = find_in(inputs, output, finder, options, workers=workers, overwrite=overwrite, progress=progress)
    for row in summary.failures[:_FAILURES_SHOWN]:
        say(f"failed: {row['image']}: {row['error']}", note=True)
    failed = f"; {summary.failed:,} failed" if summary.failed else ""
    see = output / ("report.html" if "report" in kinds else "images.csv")
    say(f"Found {counted(summary.objects, 'object')} in {counted(summary.done, 'photo')}{failed}. See {see}")
    raise typer.Exit(SOME_FAILED if summary.failed else 0)


def _finder(model: Path | None, colors: list[str] | None, **color_options: Any) -> "Finder":
    given = {name: value for name, value in color_options.items() if value is not None}
    if (model is None) == (not colors):
        raise PomonaError("say how to find, with either --model MODEL or --color NAME")
    if given and not colors:
        raise PomonaError("--color-method, --working-size, --patch-size and --clusters go with --color")
    from pomona import ColorFinder, load

    return load(model) if model else ColorFinder(*colors or (), **given)


@app.command()
def score(
    output: Annotated[Path, Argument(metavar="OUT", help="An output folder of `pomona find`.")],
    truth: Annotated[Path, Option(help="Labels as for `teach`, or a folder with masks/, boxes.csv or counts.csv.")],
    scene_class: Annotated[list[str] | None, Option(help="A labeled class that is no object. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare a run with labels."""
    with session() as progress:
        from pomona.jobs.score import score_run
        from pomona.report.page import FIGURE_NAMES

        result = score_run(output, truth, scene_class or (), progress)
    if as_json:
        say(json.dumps({"photos": result.photos, **result.figures, "class_iou": result.class_iou}))
        return
    rows = {FIGURE_NAMES[name]: value for name, value in result.figures.items()}
    rows |= {f"IoU of {name}": value for name, value in result.class_iou.items()}
    say_table({"photos": result.photos} | {name: f"{value:.4f}" for name, value in rows.items()})


@app.command()
def info(model: Annotated[Path, Argument(help="A model file.")], as_json: AsJson = False) -> None:
    """Show what a model knows, and how well it did."""
    with session():
        from pomona.api import load

        finder = load(model)
    facts: dict[str, Any] = {
        "method": finder.model.method,
        "classes": finder.class_names,
        "scene_classes": finder.classes.scene,
    }
    facts |= finder.model.describe() | {"threshold": finder.threshold} | finder.rules.model_dump()
    if as_json:
        say(json.dumps(facts | {"validation": finder.validation and finder.validation.model_dump()}))
        return
    say_table(
        {name: ", ".join(value) or "none" if isinstance(value, tuple) else value for name, value in facts.items()}
    )
    _say_validation(finder)


@app.command()
def export(
    model: Annotated[Path, Argument(help="A model of the deep method.")],
    output: Annotated[Path, Option("-o", "--output", help="ONNX file to write.")],
) -> None:
    """Write one ONNX graph from RGB bytes to scores, for another runtime."""
    with session():
        from pomona.api import load

        if output.suffix.lower() != ".onnx":
            raise PomonaError(f"{output}: the name must end in .onnx")
        load(model).export(output)
    say(f"Wrote {output}")


def run() -> None:
    app(prog_name="pomona")
