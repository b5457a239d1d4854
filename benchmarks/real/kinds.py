"""Naming the kind of the one object in each photo. A run is a set."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.real.commands import largest_objects, pomona, read_rows
from benchmarks.real.floors import AtLeast, Figures

FLOORS = {
    "coffee-17": {"named_right": AtLeast(0.69)},
    "coffee-rig": {"named_right": AtLeast(0.54)},
    "nutmeg": {"named_right": AtLeast(0.9)},
}


def measure(run: str, data: Path, work: Path) -> Figures:
    """Each kind weighs the same, and a photo without an object is named wrong."""
    folder = data / "kinds" / run
    model = work / "grader.pomona"
    output = work / "graded"
    pomona("teach-grader", "--kinds", folder / "teach", "-o", model)
    pomona("grade", folder / "check", "--model", model, "--write", "objects", "-o", output)
    named = {image: row["kind"] for image, row in largest_objects(output).items()}
    hits = defaultdict(list)
    for row in read_rows(output / "images.csv"):
        kind = Path(row["image"]).parts[0]
        hits[kind].append(named.get(row["image"], "").lower() == kind.lower())
    return {"named_right": fmean(map(fmean, hits.values()))}
