"""The taught methods on the orchard sets and on rendered seedlings."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import pomona
from benchmarks.common import (
    check_set,
    figures_of,
    in_fresh_process,
    labels_of,
    mean_of,
    milliseconds,
    pair,
    results_of,
    table,
    teaching_set,
    timed,
)
from benchmarks.peers.forest import Forest
from benchmarks.peers.pixel_classifier import best_figures, typical_radius
from benchmarks.views import VIEWS
from pomona.core.image import resize, shape_at
from pomona.core.labels import UNLABELED, Example, Truth
from pomona.demo.folders import write_scenes
from pomona.demo.scenes import SEEDLING_CLASSES, seedlings
from pomona.methods.learning.augmentation import toned

_RENDERED = "seedlings (rendered)"
_VIEWED_SET = "apples-fuji"
_TIMED_SET = "tomatoes-laboro"


def _photo(change: Callable[[np.ndarray], np.ndarray]) -> Callable[[Example], Example]:
    return lambda example: replace(example, image=change(example.image))


def _farther(example: Example) -> Example:
    """The scene at 70% of its size, in a gray frame that is not scored."""
    small = example.resized(shape_at(example.image.shape, 0.7 * max(example.image.shape)))
    frame = [(0, whole - part) for whole, part in zip(example.image.shape, small.image.shape, strict=True)]
    classes = np.pad(small.truth.classes, frame[:2], constant_values=UNLABELED)
    return Example(
        example.name, np.pad(small.image, frame, constant_values=110), Truth(classes, boxes=small.truth.boxes)
    )


def _poor_camera(image: np.ndarray) -> np.ndarray:
    soft = cv2.GaussianBlur(image, (0, 0), max(image.shape) / 1000)
    noisy = (soft + np.random.default_rng(0).normal(0, 5, image.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR)


_ALTERATIONS = {
    "60% of the brightness": _photo(lambda image: toned(image, [0.6] * 3)),
    "150% of the brightness": _photo(lambda image: toned(image, [1.5] * 3)),
    "Warm: red +12%, blue -12%": _photo(lambda image: toned(image, [1.12, 1, 0.88])),
    "Cool: red -12%, blue +12%": _photo(lambda image: toned(image, [0.88, 1, 1.12])),
    "Blur, noise and JPEG 60": _photo(_poor_camera),
    "Fruit at 70% of its size": _farther,
    "Half the resolution": lambda example: example.resized(shape_at(example.image.shape, max(example.image.shape) / 2)),
}


def _teach(folder: Path, method: str) -> pomona.Finder:
    return pomona.teach(folder / "images", labels_of(folder), method)


def _teaching_seconds(folder: Path) -> float:
    return timed(_teach, folder, "deep")[1]


def tables(data: Path) -> Iterator[tuple[str, str]]:
    from benchmarks.peers.dinov2 import Dinov2  # kept out of the process whose memory is measured

    accuracy, fast_speed, deep_speed = {}, [], []
    altered: dict[tuple[str, str], list[dict[str, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            folder.name: (folder / "teach", check_set(folder / "check")) for folder in sorted(data.glob("orchard/*"))
        }
        write_scenes(Path(scratch, "teach"), map(seedlings, range(10)), SEEDLING_CLASSES)
        write_scenes(Path(scratch, "check"), map(seedlings, range(10, 20)), SEEDLING_CLASSES)
        sets[_RENDERED] = Path(scratch, "teach"), teaching_set(Path(scratch, "check"))
        _teach(sets[_TIMED_SET][0], "fast")  # compiles
        for name, (teach, check) in sets.items():
            examples = teaching_set(teach)
            (forest, forest_teaching), dinov2 = timed(Forest, examples), Dinov2(examples)
            fast, fast_teaching = timed(_teach, teach, "fast")
            ours = {"`multiedit`": _teach(teach, "multiedit"), "`fast`": fast, "`deep`": _teach(teach, "deep")}
            accuracy[name] = {
                title: best_figures([peer.probability(one.image) for one in check], check, typical_radius(examples))
                for title, peer in (("Forest", forest), ("DINOv2", dinov2))
            } | {title: figures_of(results_of(finder, check), check) for title, finder in ours.items()}
            for change, alter in _ALTERATIONS.items() if name != _RENDERED else ():
                copies = list(map(alter, check))
                for title in ("`fast`", "`deep`"):
                    altered.setdefault((change, title), []).append(figures_of(results_of(ours[title], copies), copies))
            if name == _VIEWED_SET:
                yield "views", _views_table(ours, check)
            frames = [resize(example.image, (480, 640)) for example in check]
            teaching = (f"{forest_teaching:.1f} s", f"{fast_teaching:.1f} s")
            fast_speed.append((name, *_race(forest.probability, fast.find, frames), *teaching))
            own_size = milliseconds(ours["`deep`"].find, [one.image for one in check])
            deep_speed.append((name, *_race(dinov2.probability, ours["`deep`"].find, frames), f"{own_size:.1f} ms"))
            if name == _TIMED_SET:
                forty = 40 * milliseconds(dinov2.probability, [example.image for example in check[:3]]) / 1000
                seconds, memory = in_fresh_process(_teaching_seconds, teach)
                size = f"{len(ours['`deep`'].to_bytes()) / 1e6:.1f} MB"
                header = ["DINOv2 on 40 photos", "Teaching `deep` on 10", "Peak memory", "Model file"]
                yield "deep-teaching", table(header, [(f"{forty:.1f} s", f"{seconds:.1f} s", memory, size)])
    rendered = accuracy.pop(_RENDERED)
    accuracy["**mean**"] = {method: mean_of(row[method] for row in accuracy.values()) for method in rendered}
    accuracy[_RENDERED] = rendered
    yield (
        "orchard-accuracy",
        table(["Set", *rendered], ([name, *map(pair, row.values())] for name, row in accuracy.items())),
    )
    rows = (
        [change, *(pair(mean_of(altered[change, title])) for title in ("`fast`", "`deep`"))] for change in _ALTERATIONS
    )
    yield "altered", table(["Check photos altered", "`fast`", "`deep`"], rows)
    yield (
        "fast-speed",
        table(["Set", "Forest", "`fast`", "Ratio", "Teaching the forest", "Teaching `fast`"], fast_speed),
    )
    yield "deep-speed", table(["Set", "DINOv2", "`deep`", "Ratio", "`deep` at the photos' own size"], deep_speed)


def _views_table(finders: dict[str, pomona.Finder], check: list[Example]) -> str:
    titles = ("`fast`", "`deep`")
    views = {"Plain": check} | {view.title: view.of(check) for view in VIEWS.values()}
    rows = (
        [view, *(pair(figures_of(results_of(finders[title], photos), photos)) for title in titles)]
        for view, photos in views.items()
    )
    return table(["Check photos", *titles], rows)


def _race(peer: Callable, ours: Callable, photos: list[np.ndarray]) -> tuple[str, str, str]:
    slow, quick = milliseconds(peer, photos[:3]), milliseconds(ours, photos, at_least=2)
    return f"{slow:.0f} ms", f"{quick:.1f} ms", f"{slow / quick:.1f}"
