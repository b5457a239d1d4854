"""Graders on photos of one object each. A run is SET/METHOD, and `with-defects` is `full` with --bad."""

from pathlib import Path

from benchmarks.real.commands import largest_objects, pomona, read_rows, score
from benchmarks.real.floors import AtLeast, AtMost, Figures

FLOORS = {
    "coffee-usk/full": {"auroc": AtLeast(0.962), "good_rejected": AtMost(0.02), "defects_caught": AtLeast(0.64)},
    "coffee-usk/with-defects": {
        "auroc": AtLeast(0.969),
        "good_rejected": AtMost(0.02),
        "defects_caught": AtLeast(0.64),
    },
    "coffee-usk/ellipses": {"auroc": AtLeast(0.692), "good_rejected": AtMost(0.01), "defects_caught": AtLeast(0.01)},
    "soybean-quanlab/full": {
        "auroc": AtLeast(0.981),
        "good_rejected": AtMost(0.02),
        "defects_caught": AtLeast(0.89),
        "next_lot_rejected": AtMost(0.08),
    },
    "soybean-quanlab/with-defects": {
        "auroc": AtLeast(0.985),
        "good_rejected": AtMost(0.02),
        "defects_caught": AtLeast(0.9),
        "next_lot_rejected": AtMost(0.08),
    },
    "soybean-quanlab/ellipses": {
        "auroc": AtLeast(0.901),
        "good_rejected": AtMost(0.01),
        "defects_caught": AtLeast(0.08),
        "next_lot_rejected": AtMost(0.03),
    },
}


def measure(run: str, data: Path, work: Path) -> Figures:
    name, method = run.split("/")
    folder = data / "grading" / name
    model = work / "grader.pomona"
    options = ["--bad", folder / "teach/defective"] if method == "with-defects" else ["--method", method]
    pomona("teach-grader", folder / "teach/good", *options, "-o", model)
    pomona("grade", folder / "check", "--model", model, "--write", "objects", "-o", work / "graded")
    figures = score(work / "graded", folder / "check")
    if (folder / "next-lot").is_dir():
        pomona("grade", folder / "next-lot", "--model", model, "--write", "objects", "-o", work / "next-lot")
        figures["next_lot_rejected"] = share_rejected(work / "next-lot")
    return figures


def share_rejected(output: Path) -> float:
    """A photo without an object counts as rejected."""
    accepted = sum(row["verdict"] == "accept" for row in largest_objects(output).values())
    return 1 - accepted / len(read_rows(output / "images.csv"))
