"""Taught finders on orchard photos. A run is SET/METHOD, or SET/clicks for `deep` from three clicked photos."""

from pathlib import Path

from benchmarks.common import check_set, figures_of, results_of
from benchmarks.real.commands import find, pomona, score, teach
from benchmarks.real.floors import AtLeast, AtMost, Figures
from benchmarks.views import VIEWS, write_clicks
from pomona import Finder, load

FLOORS = {
    "apples-acfr/deep": {
        "iou": AtLeast(0.68),
        "f1": AtLeast(0.79),
        "count_error": AtMost(0.25),
        "total_error": AtMost(0.1),
    },
    "apples-acfr/fast": {"iou": AtLeast(0.56), "f1": AtLeast(0.6), "count_error": AtMost(0.55)},
    "apples-acfr/multiedit": {"iou": AtLeast(0.14), "f1": AtLeast(0.15)},
    "apples-closeup/deep": {
        "iou": AtLeast(0.7),
        "f1": AtLeast(0.67),
        "count_error": AtMost(0.27),
        "total_error": AtMost(0.12),
    },
    "apples-closeup/fast": {"iou": AtLeast(0.47), "f1": AtLeast(0.5), "count_error": AtMost(0.38)},
    "apples-closeup/multiedit": {"iou": AtLeast(0.1), "f1": AtLeast(0.19)},
    "apples-fuji/deep": {
        "iou": AtLeast(0.68),
        "f1": AtLeast(0.8),
        "count_error": AtMost(0.17),
        "total_error": AtMost(0.12),
        **{f"f1_{key}": AtLeast(0.75) for key in VIEWS},
    },
    "apples-fuji/clicks": {"f1": AtLeast(0.72), "total_error": AtMost(0.2)},
    "apples-fuji/fast": {"iou": AtLeast(0.56), "f1": AtLeast(0.67), "count_error": AtMost(0.36)},
    "apples-fuji/multiedit": {"iou": AtLeast(0.16), "f1": AtLeast(0.45)},
    "tomatoes-laboro/deep": {
        "iou": AtLeast(0.77),
        "f1": AtLeast(0.81),
        "count_error": AtMost(0.2),
        "total_error": AtMost(0.1),
    },
    "tomatoes-laboro/fast": {"iou": AtLeast(0.54), "f1": AtLeast(0.51), "count_error": AtMost(0.67)},
    "tomatoes-laboro/multiedit": {"iou": AtLeast(0.18), "f1": AtLeast(0.17)},
    "grapes-s3cav/deep": {"iou": AtLeast(0.58)},
    "grapes-s3cav/fast": {"iou": AtLeast(0.39)},
    "grapes-s3cav/multiedit": {"iou": AtLeast(0.03)},
    "oranges-seville/deep": {"f1": AtLeast(0.68), "count_error": AtMost(0.38)},
    "oranges-seville/fast": {"f1": AtLeast(0.63), "count_error": AtMost(0.36)},
    "oranges-seville/multiedit": {"f1": AtLeast(0.41)},
}


def measure(run: str, data: Path, work: Path) -> Figures:
    name, method = run.split("/")
    folder = data / "orchard" / name
    model = _clicked(folder / "teach", work) if method == "clicks" else teach(folder / "teach", method, work)
    output = find(folder / "check/images", work, "--model", model)
    figures = score(output, folder / "check")
    if "count_bias" in figures:
        figures["total_error"] = abs(figures["count_bias"])
    for key, view in VIEWS.items():
        if f"f1_{key}" in FLOORS[run]:
            photos = view.of(check_set(folder / "check"))
            figures[f"f1_{key}"] = figures_of(results_of(load(model, Finder), photos), photos)["f1"]
    return figures


def _clicked(folder: Path, work: Path) -> Path:
    write_clicks(folder, work / "clicked")
    pomona("teach", work / "clicked", "--labels", work / "clicked", "-o", work / "finder.pomona")
    return work / "finder.pomona"
