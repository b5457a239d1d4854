"""Score the id images that a peer wrote from an environment of its own."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import Result, check_set, figures_of, pair
from pomona.core.objects import boxes_in
from pomona.objects.measure import measure


def _result(path: Path) -> Result:
    ids = np.array(Image.open(path), np.int32)
    shapes = measure(ids, int(ids.max()))
    return ids > 0, boxes_in(shapes)[shapes["area_px"] > 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder that holds SET/check")
    parser.add_argument("found", type=Path, help="the folder that holds SET/SETTING/PHOTO.png")
    arguments = parser.parse_args()
    for folder in sorted(arguments.found.glob("*/*")):
        check = check_set(arguments.sets / folder.parent.name / "check")
        figures = figures_of((_result(folder / f"{example.name}.png") for example in check), check)
        print(f"{folder.parent.name} at {folder.name}: {pair(figures)}, count error {figures['count_error']:.0%}")


if __name__ == "__main__":
    main()
