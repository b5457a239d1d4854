"""The memory of a sorter on a belt without end. It is slow, so it runs only when named."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pomona
from benchmarks.common import memory, table
from pomona.demo.moving import RATE, belt, coffee_sprites

_MARKS = (2_000, 20_000)


def tables(data: Path) -> Iterator[tuple[str, str]]:
    loop = [frame.image[::2, ::2].copy() for frame in belt(3, coffee_sprites(1)[0], 200, in_view=12)]
    tracker = pomona.Tracker(pomona.teach_grader(loop[::27]))
    rows = []
    for number, image in zip(range(1, _MARKS[-1] + 1), itertools.cycle(loop)):
        tracker.update(image, number / RATE)
        if number in _MARKS:
            rows.append((f"{number:,}", f"{tracker.count:,}", memory("VmRSS")))
    yield "stream-memory", table(["Frames", "Objects", "Resident memory"], rows)
