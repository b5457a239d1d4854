"""Counting on trays and lab benches, the coin scale, and mean shift."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import pomona
from benchmarks.common import check_set, milliseconds, table
from benchmarks.peers.grain_baselines import otsu_watershed
from benchmarks.real.lab import set_figures
from pomona.core.image import resize
from pomona.core.labels import Example
from pomona.io.tables import read_rows
from pomona.objects.agreement import Tally, tally_boxes, tally_count

_RADII = (4, 6, 9, 14, 20)
_LAB_RADII = (6, 14, 30)


def _figures(found: list[np.ndarray], examples: list[Example], counts: dict[str, int]) -> dict[str, float]:
    total = Tally()
    for boxes, example in zip(found, examples, strict=True):
        total += tally_count(counts[example.name], len(boxes))
        total += Tally() if example.truth.boxes is None else tally_boxes(example.truth.boxes, boxes)
    return total.figures()


def _shown(figures: dict[str, float]) -> str:
    return (
        f"{figures['f1']:.3f} / {figures['count_error']:.1%}"
        if "f1" in figures
        else f"- / {figures['count_error']:.1%}"
    )


def _lab(data: Path) -> str:
    finder = pomona.TrayFinder()
    figures = {}
    for folder in sorted(path.parent for path in data.glob("lab/*/counts.csv")):
        counts = {row["image"]: int(row["count"]) for row in read_rows(folder / "counts.csv")}
        examples = [example for example in check_set(folder) if example.name in counts]
        photos = [example.image for example in examples]
        true = np.array([counts[example.name] for example in examples])
        trials = {
            radius: set_figures(np.array([len(otsu_watershed(photo, radius)) for photo in photos]), true)[0]
            for radius in _LAB_RADII
        }
        best = min(trials, key=trials.get)
        error, right = set_figures(np.array([len(finder.find(photo)) for photo in photos]), true)
        theirs = milliseconds(partial(otsu_watershed, radius=best), photos[:1], at_least=0)
        ours = milliseconds(finder.find, photos[:1], at_least=0.2)
        figures[folder.name] = (trials[best], error, right, theirs / ours)
    groups = {name: [name] for name in figures} | {"**All**": list(figures)}
    rows = []
    for title, names in groups.items():
        values = np.array([figures[name] for name in names])
        peer_error, error, right, _ = values.mean(0)
        rows.append((title, f"{peer_error:.1%}", f"{error:.1%}", f"{right:.0%}", f"{np.median(values[:, -1]):.1f}"))
    return table(["Set", "Otsu and watershed", "`--tray`", "Photos right", "Times as fast"], rows)


def tables(data: Path) -> Iterator[tuple[str, str]]:
    finder, rows = pomona.TrayFinder(), []
    for folder in sorted(data.glob("trays/*")):
        examples = check_set(folder)
        photos = [example.image for example in examples]
        counts = {row["image"]: int(row["count"]) for row in read_rows(folder / "counts.csv")}
        trials = {
            radius: _figures([otsu_watershed(photo, radius) for photo in photos], examples, counts) for radius in _RADII
        }
        best = max(trials, key=lambda radius: trials[radius].get("f1", -trials[radius]["count_error"]))
        theirs, ours = milliseconds(partial(otsu_watershed, radius=best), photos), milliseconds(finder.find, photos)
        figures = _figures([finder.find(photo).xyxy for photo in photos], examples, counts)
        rows.append(
            (
                folder.name,
                _shown(trials[best]),
                _shown(figures),
                f"{theirs:.0f} ms",
                f"{ours:.1f} ms",
                f"{theirs / ours:.1f}",
            )
        )
    yield "trays", table(["Set", "Otsu and watershed", "`--tray`", "Their time", "`find`", "Ratio"], rows)
    yield "lab", _lab(data)

    beans = data / "trays" / "beans"
    scales = {row["image"]: float(row["mm_per_px"]) for row in read_rows(beans / "counts.csv")}
    coin = pomona.Scale(coin_mm=23)
    errors = np.abs([finder.find(one.image, scale=coin).mm_per_px / scales[one.name] - 1 for one in check_set(beans)])
    yield (
        "coin",
        table(
            ["Photos", "Median error", "Largest error"],
            [(len(errors), f"{np.median(errors):.1%}", f"{errors.max():.1%}")],
        ),
    )

    rows = []
    for name in ("orchard/tomatoes-laboro/check", "trays/sorghum", "trays/beans"):
        photo = resize(check_set(data / name)[0].image, (750, 1000))
        peer = partial(cv2.pyrMeanShiftFiltering, sp=20, sr=15, maxLevel=0)
        theirs, ours = milliseconds(peer, [photo]), milliseconds(pomona.mean_shift, [photo])
        differing = int((peer(photo) != pomona.mean_shift(photo)).any(2).sum())
        rows.append((name.split("/")[1], f"{theirs:,.0f} ms", f"{ours:.0f} ms", f"{theirs / ours:.1f}", differing))
    yield "mean-shift", table(["Photo from", "OpenCV", "`mean_shift`", "Ratio", "Pixels that differ"], rows)
