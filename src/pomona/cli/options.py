"""Options that several commands share, and what they stand for."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pomona.errors import PomonaError

if TYPE_CHECKING:
    from pomona.finders.finder import Finder
    from pomona.objects.scale import Scale


class ColorMethod(StrEnum):
    grown = "grown"
    published = "published"


AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Photos, or folders to search.")]
OutputFolder = Annotated[Path, Option("-o", "--output", help="Folder to write.")]
OutputModel = Annotated[Path, Option("-o", "--output", help="Model file to write.")]
Colors = Annotated[list[str] | None, Option(help="Find by a color name, hex value or crop file. Repeatable.")]
Tray = Annotated[bool, Option("--tray", help="Find whatever lies on a plain background.")]

MmPerPx = Annotated[float | None, Option(help="Scale: millimeters per pixel.")]
Dpi = Annotated[float | None, Option(help="Scale: a scanner's dots per inch.")]
CoinMm = Annotated[float | None, Option(help="Scale: the diameter of a coin in each photo.")]
MarkerMm = Annotated[float | None, Option(help="Scale: the side of an ArUco marker in each photo.")]

MinArea = Annotated[str | None, Option(metavar="AREA", help="Drop smaller objects: 200 (pixels) or 5mm2.")]
MaxArea = Annotated[str | None, Option(metavar="AREA", help="Drop larger objects.")]
MinLength = Annotated[str | None, Option(metavar="LENGTH", help="Drop shorter objects: 20 (pixels) or 3mm.")]
MaxLength = Annotated[str | None, Option(metavar="LENGTH", help="Drop longer objects.")]
MinCircularity = Annotated[float, Option(min=0, max=1, help="Drop less round objects; a disk has 1.")]
WholeOnly = Annotated[bool, Option("--whole-only", help="Drop objects that touch the photo's border.")]

ALL_OUTPUTS = "masks,objects,overlays,report"
Write = Annotated[str, Option(help="What to write beside the tables, or `tables`.")]
Workers = Annotated[int | None, Option(min=1, help="Processes. [default: one per core on large batches]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace another run's results in the folder.")]


def scale_from(
    mm_per_px: float | None, dpi: float | None, coin_mm: float | None, marker_mm: float | None
) -> "Scale | None":
    from pomona import Scale

    given = (mm_per_px, dpi, coin_mm, marker_mm) != (None,) * 4
    return Scale(mm_per_px=mm_per_px, dpi=dpi, coin_mm=coin_mm, marker_mm=marker_mm) if given else None


def finder_from(model: Path | None, colors: list[str] | None, tray: bool, **color_options: Any) -> "Finder":
    given = {name: value for name, value in color_options.items() if value is not None}
    if sum(map(bool, (model, colors, tray))) != 1:
        raise PomonaError("say one way to find: a model (--model; for teach-grader --finder), --color NAME or --tray")
    if given and not colors:
        raise PomonaError("--color-method, --patch-size and --clusters go with --color")
    from pomona import ColorFinder, Grader, TrayFinder, load

    if model:
        loaded = load(model)
        return loaded.finder if isinstance(loaded, Grader) else loaded
    return ColorFinder(*colors, **given) if colors else TrayFinder()
