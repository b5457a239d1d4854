"""The taught methods on the orchard sets and on rendered seedlings."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pomona
from benchmarks.common import (
    check_set,
    figures_of,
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
from pomona.pixels.photo import resize
from pomona.samples.folders import write_scenes
from pomona.samples.scenes import SEEDLING_CLASSES, seedlings

_RENDERED = "seedlings (rendered)"


def tables(data: Path) -> Iterator[tuple[str, str]]:
    accuracy, speed = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            folder.name: (folder / "teach", check_set(folder / "check")) for folder in sorted(data.glob("orchard/*"))
        }
        write_scenes(Path(scratch, "teach"), map(seedlings, range(10)), SEEDLING_CLASSES)
        write_scenes(Path(scratch, "check"), map(seedlings, range(10, 20)), SEEDLING_CLASSES)
        sets[_RENDERED] = Path(scratch, "teach"), teaching_set(Path(scratch, "check"))
        pomona.teach(Path(scratch, "teach/images"), Path(scratch, "teach/labels.json"), "fast")  # compiles
        for name, (teach, check) in sets.items():
            examples = teaching_set(teach)
            forest, forest_teaching = timed(Forest, examples)
            fast, fast_teaching = timed(pomona.teach, teach / "images", labels_of(teach), "fast")
            multiedit = pomona.teach(teach / "images", labels_of(teach), "multiedit")
            accuracy[name] = {
                "`multiedit`": figures_of(results_of(multiedit, check), check),
                "Forest": best_figures(
                    [forest.probability(one.image) for one in check], check, typical_radius(examples)
                ),
                "`fast`": figures_of(results_of(fast, check), check),
            }
            frames = [resize(example.image, (480, 640)) for example in check]
            theirs, ours = milliseconds(forest.probability, frames[:3]), milliseconds(fast.find, frames)
            times = (f"{theirs:.0f} ms", f"{ours:.1f} ms", f"{theirs / ours:.0f}")
            speed.append((name, *times, f"{forest_teaching:.1f} s", f"{fast_teaching:.1f} s"))
    rendered = accuracy.pop(_RENDERED)
    accuracy["**mean**"] = {method: mean_of(row[method] for row in accuracy.values()) for method in rendered}
    accuracy[_RENDERED] = rendered
    yield (
        "orchard-accuracy",
        table(["Set", *rendered], ([name, *map(pair, row.values())] for name, row in accuracy.items())),
    )
    yield "fast-speed", table(["Set", "Forest", "`fast`", "Ratio", "Teaching the forest", "Teaching `fast`"], speed)
