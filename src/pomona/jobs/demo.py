"""`pomona demo`: render scenes, then teach, find and score as a user would."""

from dataclasses import dataclass
from pathlib import Path

from pomona.api import teach
from pomona.compute.threads import parallel_map
from pomona.errors import PomonaError
from pomona.finders.color import ColorFinder
from pomona.finders.finder import Finder
from pomona.finders.grader import Grader
from pomona.finders.grader_teaching import teach_grader
from pomona.finders.tray import TrayFinder
from pomona.io.files import write_text
from pomona.jobs.batch import Execution
from pomona.jobs.find import find_in
from pomona.jobs.options import FindOptions
from pomona.jobs.score import score_run
from pomona.objects.scale import Scale
from pomona.progress import Progress, silent
from pomona.report.page import render
from pomona.report.summary import Summary
from pomona.samples.folders import write_scenes
from pomona.samples.scenes import ORCHARD_CLASSES, SEEDLING_CLASSES, orchard, seedlings
from pomona.samples.trays import COIN_MM, DEFECTS, GRAIN_CLASSES, tray

_MARK = ".pomona-demo"
_TEACHING_SCENES, _CHECK_SCENES = 8, 6


@dataclass(frozen=True)
class Part:
    title: str
    command: str
    folder: str
    summary: Summary
    figures: dict[str, float]


def run_demo(folder: Path, progress: Progress = silent) -> list[Part]:
    if folder.exists() and not (folder / _MARK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise PomonaError(f"{folder}: holds other files; use an empty folder")
    write_text(folder / _MARK, "")
    sets = {"orchard": (orchard, ORCHARD_CLASSES), "seedlings": (seedlings, SEEDLING_CLASSES)}
    for done, (name, (scene, classes)) in enumerate(sets.items()):
        progress("Rendering scenes", done, len(sets))
        scenes = parallel_map(scene, range(_TEACHING_SCENES + _CHECK_SCENES))
        write_scenes(folder / name / "teach", scenes[:_TEACHING_SCENES], classes)
        write_scenes(folder / name / "check", scenes[_TEACHING_SCENES:], classes)

    progress("Rendering scenes", len(sets), len(sets))
    write_scenes(folder / "coffee/teach", [tray(seed, coin=True) for seed in range(3)], GRAIN_CLASSES)
    write_scenes(
        folder / "coffee/check", [tray(seed, defects=2 * DEFECTS, coin=True) for seed in range(3, 6)], GRAIN_CLASSES
    )
    write_scenes(folder / "rice/check", [tray(seed, "rice", 250, touching=0.4) for seed in range(3)], GRAIN_CLASSES)

    def found(
        title: str, command: str, name: str, run: str, model: Finder | Grader, scale: Scale | None = None
    ) -> Part:
        check, output = folder / name / "check", folder / name / run
        summary = find_in(
            [check / "images"], output, model, FindOptions(scale=scale), Execution(overwrite=True, progress=progress)
        )
        return Part(title, command, f"{name}/{run}", summary, score_run(output, check / "labels.json", ["sky"]).figures)

    def graded(title: str, method: str) -> Part:
        coin = Scale(coin_mm=COIN_MM)
        grader = teach_grader(
            folder / "coffee/teach/images", method=method, finder=TrayFinder(), scale=coin, progress=progress
        )
        grader.save(folder / f"coffee/{method}.pomona")
        command = (
            f"pomona grade coffee/check/images --model coffee/{method}.pomona --coin-mm {COIN_MM:g} -o coffee/{method}"
        )
        return found(title, command, "coffee", method, grader, coin)

    def taught(title: str, name: str, method: str) -> Part:
        source, scene = folder / name / "teach", sets[name][1].scene
        finder = teach(source / "images", source / "labels.json", method, scene_classes=scene, progress=progress)
        finder.save(folder / name / f"{method}.pomona")
        command = f"pomona teach {name}/teach/images --labels {name}/teach/labels.json --method {method}"
        command += "".join(f" --scene-class {class_name}" for class_name in scene) + f" -o {name}/{method}.pomona"
        return found(title, command, name, method, finder)

    parts = [
        taught("Apples, taught with the fast method", "orchard", "fast"),
        taught("Apples, taught with Multiedit-Condensing as published", "orchard", "multiedit"),
        taught("Thin seedlings on soil", "seedlings", "fast"),
        found(
            "Apples by their color, with no teaching",
            "pomona find orchard/check/images --color red -o orchard/red",
            "orchard",
            "red",
            ColorFinder("red"),
        ),
        found(
            "Touching rice on a tray", "pomona find rice/check/images --tray -o rice/tray", "rice", "tray", TrayFinder()
        ),
        graded("Coffee with 24 defects, graded from good samples only", "full"),
        graded("The same coffee, graded with color ellipses", "ellipses"),
    ]
    write_text(folder / "report.html", render("demo.html", title="Demo", parts=parts))
    return parts
