"""`pomona demo`: render scenes, then teach, find and score as a user would."""

from dataclasses import dataclass
from pathlib import Path

from pomona.api import teach
from pomona.compute.threads import parallel_map
from pomona.errors import PomonaError
from pomona.finders.color import ColorFinder
from pomona.finders.finder import Finder
from pomona.io.files import write_text
from pomona.jobs.find import FindOptions, find_in
from pomona.jobs.score import score_run
from pomona.progress import Progress, silent
from pomona.report.page import render
from pomona.report.summary import Summary
from pomona.samples.folders import write_scenes
from pomona.samples.scenes import ORCHARD_CLASSES, SEEDLING_CLASSES, orchard, seedlings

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

    def found(title: str, command: str, name: str, run: str, finder: Finder) -> Part:
        check, output = folder / name / "check", folder / name / run
        summary = find_in([check / "images"], output, finder, FindOptions(), overwrite=True, progress=progress)
        return Part(
            title,
            command,
            f"{name}/{run}",
            summary,
            score_run(output, check / "labels.json", sets[name][1].scene).figures,
        )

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
    ]
    write_text(folder / "report.html", render("demo.html", title="Demo", parts=parts))
    return parts
