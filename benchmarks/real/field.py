"""Taught finders on photos from the field. A run is SET/METHOD."""

from pathlib import Path

from benchmarks.real.commands import find, score, teach
from benchmarks.real.floors import AtLeast, AtMost, Figures

FLOORS = {
    "pear640/deep": {"f1": AtLeast(0.83), "count_error": AtMost(0.15)},
    "pear640/fast": {"f1": AtLeast(0.54), "count_error": AtMost(0.5)},
    "strawberry-row/deep": {"f1": AtLeast(0.7), "count_error": AtMost(0.17)},
    "strawberry-row/fast": {"f1": AtLeast(0.47), "count_error": AtMost(0.2)},
    "tomato-via/deep": {"iou": AtLeast(0.78), "f1": AtLeast(0.81), "count_error": AtMost(0.27)},
    "tomato-via/fast": {"iou": AtLeast(0.62), "f1": AtLeast(0.63), "count_error": AtMost(0.54)},
}


def measure(run: str, data: Path, work: Path) -> Figures:
    name, method = run.split("/")
    folder = data / "field" / name
    model = teach(folder / "teach", method, work)
    output = find(folder / "check/images", work, "--model", model)
    return score(output, folder / "check")
