"""The tray finder on photos as labs take them, with cards, labels and crumbs beside the sample."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import pomona
from benchmarks.real.commands import find, read_rows
from benchmarks.real.floors import AtLeast, AtMost, Figures
from pomona.io.photos import list_files

FLOORS = {
    "all": {"count_error": AtMost(0.017), "photos_right": AtLeast(0.78)},
    "no-tray": {"counted": AtMost(0)},
    "casts": {"delta_e": AtMost(1)},
    "singles": {name: AtLeast(0.99) for name in ("zoom_1", "zoom_2", "zoom_4", "noise")},
}
RIGHT_WITHIN = 0.02
CASTS = {"warm": (1.12, 1, 0.8), "cool": (0.8, 1, 1.12)}
NOISE = 5


def measure(run: str, data: Path, work: Path) -> Figures:
    return {"all": _all_sets, "no-tray": _no_tray, "casts": _casts, "singles": _singles}[run](data, work)


def set_figures(found: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    """The count error, in which a photo's error is at most its count, and the share of photos that are right."""
    misses = np.abs(found - true)
    return np.minimum(misses, true).sum() / true.sum(), np.mean(misses <= RIGHT_WITHIN * true)


def _all_sets(data: Path, work: Path) -> Figures:
    """Each set weighs the same. A set's name stands for its count error."""
    output = find(data / "lab", work, "--tray")
    found = {Path(row["image"]).with_suffix(""): int(row["count"] or 0) for row in read_rows(output / "images.csv")}
    errors = {}
    shares_right = []
    for table in sorted((data / "lab").glob("*/counts.csv")):
        name = table.parent.name
        rows = read_rows(table)
        counts = np.array([found[Path(name, "images", row["image"])] for row in rows])
        errors[name], right = set_figures(counts, np.array([int(row["count"]) for row in rows]))
        shares_right.append(right)
    return {"count_error": np.mean(list(errors.values())), "photos_right": np.mean(shares_right)} | errors


def _no_tray(data: Path, work: Path) -> Figures:
    """Machinery and plants, whose photos must fail."""
    counted = 0
    for folder in ("no-truth/pistachio-rollers", "orchard/apples-fuji/check"):
        for path in list_files(data / folder / "images"):
            with suppress(pomona.PomonaError):
                counted += len(pomona.TrayFinder().find(pomona.read_image(path))) > 0
    return {"counted": counted}


def _casts(data: Path, work: Path) -> Figures:
    """The CIE76 difference between a photo's mean berry color under the two casts, with `--card`."""
    for name, gains in CASTS.items():
        (work / "photos" / name).mkdir(parents=True)
        for path in list_files(data / "lab/cranberry-card/images"):
            photo = (pomona.read_image(path) * np.array(gains)).clip(0, 255).astype(np.uint8)
            Image.fromarray(photo).save(work / "photos" / name / f"{path.stem}.bmp")
    colors = defaultdict(list)
    for row in read_rows(find(work / "photos", work, "--tray", "--card", write="tables") / "objects.csv"):
        colors[row["image"]].append([float(row[name]) for name in ("lab_l", "lab_a", "lab_b")])
    warm, cool = (np.array([np.mean(colors[one], 0) for one in sorted(colors) if name in one]) for name in CASTS)
    return {"delta_e": np.linalg.norm(warm - cool, axis=1).mean()}


def _singles(data: Path, work: Path) -> Figures:
    """The share of photos of one good bean that give one object. Their copies are too many to write to disk."""
    finder = pomona.TrayFinder()
    rng = np.random.default_rng(0)
    right = defaultdict(list)
    for folder in sorted(data.glob("grading/*/check/good")):
        for path in list_files(folder):
            for name, photo in _altered(pomona.read_image(path), rng):
                right[name].append(len(finder.find(photo)) == 1)
    return {name: np.mean(results) for name, results in right.items()}


def _altered(photo: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    for zoom in (1, 2, 4):
        yield f"zoom_{zoom}", cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    yield "noise", (photo + rng.normal(0, NOISE, photo.shape)).clip(0, 255).astype(np.uint8)
