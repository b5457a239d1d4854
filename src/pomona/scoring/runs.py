"""`pomona score`: an output folder against labels."""

from collections.abc import Sequence
from pathlib import Path

from pomona.core.labels import Classes
from pomona.errors import PomonaError, warn_passed_over
from pomona.io.inputs import input_root
from pomona.io.labels.mask_meaning import MaskOptions
from pomona.io.output import read_run
from pomona.io.tables import read_rows
from pomona.progress import Progress, silent
from pomona.scoring.grades import holds_sorted_photos, score_grades
from pomona.scoring.kinds import holds_kinds_of, score_kinds
from pomona.scoring.photos import PhotoScorer
from pomona.scoring.reference import read_reference
from pomona.scoring.result import Score
from pomona.scoring.surfaces import score_surfaces
from pomona.scoring.videos import score_videos

_HEADLINE_TOLERANCE = 0.8


def _finished_rows(output: Path) -> list[dict[str, str]]:
    if not (output / "images.csv").exists():
        raise PomonaError(f"{output}: the run is not finished; run the same command again")
    rows = list(read_rows(output / "images.csv"))
    warn_passed_over([row["image"] for row in rows if row["status"] != "ok"], "inputs that failed")
    if not (rows := [row for row in rows if row["status"] == "ok"]):
        raise PomonaError(f"{output}: holds no finished photo")
    return rows


def score_run(
    output: Path,
    truth: Path,
    scene_classes: Sequence[str] = (),
    progress: Progress = silent,
    masks: MaskOptions | None = None,
) -> Score:
    """Labeled classes count as objects, except the run's scene classes and `scene_classes`."""
    run = read_run(output)
    rows = _finished_rows(output)
    root = input_root([Path(path) for path in run["inputs"]])
    if "frames" in rows[0]:
        return score_videos(output, rows, run["options"].get("line"), truth)
    if run["command"] == "surfaces":
        frames, counts = score_surfaces(output, rows, truth)
        headline = counts[_HEADLINE_TOLERANCE]
        return Score(frames, {"correct": headline["detected"] / max(headline["regions"], 1)}, hoover=counts)
    if run["command"] == "grade" and holds_sorted_photos(truth):
        return Score(*score_grades(output, root, truth))
    if run["command"] == "grade" and holds_kinds_of(output, truth):
        return score_kinds(output, root, truth)
    has_masks = "masks" in run["options"]["write"]
    if not has_masks:
        warn_passed_over(["IoU and the other pixel figures"], "what needs `masks` in --write")
    reference = read_reference(truth, [root / row["image"] for row in rows], masks or MaskOptions())
    classes = Classes(tuple(run["classes"]), tuple(run["scene_classes"]))
    scorer = PhotoScorer(output, classes, reference, scene_classes, has_masks)
    for number, row in enumerate(rows):
        progress("Scoring", number, len(rows))
        scorer.add(number, row)
    return scorer.score()
