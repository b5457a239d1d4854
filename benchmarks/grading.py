"""Grading real beans, its speed, and the comparison of Kim, Kwak and Ko on rendered trays."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import KMeans

import pomona
from benchmarks.common import milliseconds, table
from benchmarks.ellipses import ellipse_accuracy
from benchmarks.peers.grain_baselines import PatchCore
from pomona.demo.trays import MATERIALS, tray
from pomona.grading.ellipses import judge_around
from pomona.grading.regions import eroded
from pomona.io.photos import list_files
from pomona.objects.agreement import auroc


def _photos(folder: Path) -> list[np.ndarray]:
    return [pomona.read_image(path) for path in list_files(folder)]


def _largest(grader: pomona.Grader, photos: list[np.ndarray], missing: float) -> tuple[np.ndarray, float]:
    """The score of each photo's largest object, and the share rejected."""
    graded = (grader.grade(photo) for photo in photos)
    scores = np.array([objects.score[objects.area_px.argmax()] if len(objects) else missing for objects in graded])
    return scores, float(np.mean(scores > grader.calibrated.threshold))


def tables(data: Path) -> Iterator[tuple[str, str]]:
    warnings.simplefilter("ignore", pomona.PomonaWarning)
    rows = []
    speed = []
    patchcore_ms = []
    for folder in sorted(data.glob("grading/*")):
        teach, good, bad = (_photos(folder / part) for part in ("teach/good", "check/good", "check/defective"))
        peer = PatchCore(teach)
        scores = (np.array(list(map(peer.score, photos))) for photos in (good, bad))
        rows.append((folder.name, "PatchCore", f"{auroc(*scores):.3f}", "-", "-", "-"))
        graders = {
            "`ellipses`": pomona.teach_grader(teach, method="ellipses"),
            "`full`": pomona.teach_grader(teach),
            "`full` with `--bad`": pomona.teach_grader(teach, folder / "teach/defective"),
        }
        for name, grader in graders.items():
            sound, rejected = _largest(grader, good, np.inf)
            defective, caught = _largest(grader, bad, -np.inf)
            next_lot = folder / "next-lot"
            later = f"{_largest(grader, _photos(next_lot), np.inf)[1]:.1%}" if next_lot.is_dir() else "-"
            figures = (f"{auroc(sound, defective):.3f}", f"{rejected:.1%}", f"{caught:.1%}", later)
            rows.append((folder.name, name, *figures))
        patchcore_ms.append(milliseconds(peer.score, good[:10]))
        speed.append(_speed(folder.name, graders["`full`"], good, patchcore_ms[-1]))
    yield "grading", table(["Set", "Method", "AUROC", "Good rejected", "Defects caught", "Next lot rejected"], rows)
    named = []
    for folder in sorted(data.glob("kinds/*")):
        grader = pomona.teach_grader(kinds=folder / "teach")
        named.append(_naming(folder, grader))
        speed.append(_speed(f"{folder.name}, with naming", grader, _photos(folder / "check"), min(patchcore_ms)))
    yield "kinds", table(["Set", "Kinds", "Held out in teaching", "Named right", "Mean confidence", "Unknown"], named)
    yield "grading-speed", table(["Set", "PatchCore", "`grade(image, objects)`", "`grade(image)`, with finding"], speed)
    yield "grading-scale", _scaling()
    yield (
        "ellipses",
        table(["Rendered material", "`ellipses`", "K-means", "One ellipse around all"], map(_ellipses, MATERIALS)),
    )


def _speed(name: str, grader: pomona.Grader, photos: list[np.ndarray], theirs: float) -> tuple[str, ...]:
    found = [(photo, grader.finder.find(photo)) for photo in photos]
    ours = (milliseconds(lambda both: grader.grade(*both), found), milliseconds(grader.grade, photos))
    return name, f"{theirs:.0f} ms", *(f"{time:.2f} ms ({theirs / time:.0f} times)" for time in ours)


def _naming(folder: Path, grader: pomona.Grader) -> tuple[str, ...]:
    """By each photo's largest object. Every kind weighs the same."""
    shares = []
    for kind in grader.kinds:
        outcomes = []
        for objects in map(grader.grade, _photos(folder / "check" / kind)):
            named = objects.kind[objects.area_px.argmax()] if len(objects) else "unknown"
            confidence = 0 if named == "unknown" else objects.kind_confidence[objects.area_px.argmax()]
            outcomes.append((named == kind, confidence, named == "unknown"))
        shares.append(np.mean(outcomes, axis=0))
    figures = (grader.held_out.accuracy, *np.mean(shares, axis=0))
    return folder.name, str(len(grader.kinds)), *(f"{figure:.1%}" for figure in figures)


def _scaling() -> str:
    tile = tray(9, count=100, touching=0, vignetting=0, shape=(660, 660)).image
    grader = pomona.teach_grader([tray(seed, vignetting=0).image for seed in range(3)])
    rows = []
    for repeats in (1, 3, 10):
        photo = np.tile(tile, (repeats, repeats, 1))
        count = len(grader.finder.find(photo))
        times = (1000 * milliseconds(work, [photo]) / count for work in (grader.finder.find, grader.grade))
        rows.append((f"{100 * repeats**2:,}", f"{count:,}", *(f"{time:.0f} µs" for time in times)))
    return table(["Rendered beans", "Found", "`find` per object", "`grade` per object, with finding"], rows)


def _ellipses(material: str) -> tuple[str, ...]:
    """Against the ellipses around the true pixels of the sound grains."""
    scenes = [tray(seed, material, 40, defects=["spotted"] * 4, touching=0, vignetting=0) for seed in range(2)]
    sound = np.vstack([scene.image[eroded(scene.truth.ids > 4)] for scene in scenes])
    everything = np.vstack([scene.image[scene.truth.ids > 0] for scene in scenes])
    pixels = np.vstack([cv2.resize(scene.image, None, fx=0.5, fy=0.5).reshape(-1, 3) for scene in scenes])
    means = KMeans(2, n_init=1, random_state=0).fit(pixels)
    clustered = pixels[means.labels_ == np.linalg.norm(means.cluster_centers_ - sound.mean(0), axis=1).argmin()]
    judges = [pomona.teach_grader([scene.image for scene in scenes], method="ellipses").judge]
    judges += [judge_around(clustered), judge_around(everything)]
    reference = judge_around(sound).ellipses
    return material, *(f"{np.mean(list(map(ellipse_accuracy, judge.ellipses, reference))):.1%}" for judge in judges)
