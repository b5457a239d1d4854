"""`pomona score` for a run that named kinds, against a folder for each kind."""

from collections import Counter
from pathlib import Path
from statistics import fmean

from pomona.core.labels import name_key
from pomona.errors import PomonaError
from pomona.io.output.layout import SAMPLE_TABLE
from pomona.io.tables import read_rows
from pomona.scoring.grades import folder_of
from pomona.scoring.result import Confusion, Score


def holds_kinds_of(output: Path, truth: Path) -> bool:
    """Whether a subfolder is called like a kind that the run's grader can name. Each has a column among the samples."""
    if not (truth.is_dir() and (output / SAMPLE_TABLE).exists()):
        return False
    columns = {name_key(column) for row in read_rows(output / SAMPLE_TABLE) for column in row}
    return any(f"kind_{name_key(folder.name)}_count" in columns for folder in truth.iterdir() if folder.is_dir())


def score_kinds(output: Path, root: Path, truth: Path) -> Score:
    """Each photo is named by its largest object. A photo with none, or a failed one, is named wrong."""
    by_area = sorted(read_rows(output / "objects.csv"), key=lambda row: float(row["area_px"]))
    named = {row["image"]: name_key(row["kind"]) for row in by_area}
    pairs = Counter[tuple[str, str]]()
    for row in read_rows(output / "images.csv"):
        folder = folder_of(row["image"], root, truth)
        if (truth / folder).is_dir():
            pairs[name_key(folder), named.get(row["image"], "")] += 1
    if not pairs:
        raise PomonaError(f"{truth}: none of the run's photos lies in one of its subfolders")
    kinds = sorted({kind for kind, _ in pairs})
    names = kinds + sorted({name for _, name in pairs} - {*kinds, ""})
    counts = [[pairs[kind, name] for name in (*names, "")] for kind in kinds]
    right = fmean(row[at] / sum(row) for at, row in enumerate(counts))
    no_extras = [0] * (len(names) + 1)
    return Score(pairs.total(), {"named_right": right}, confusion=Confusion(kinds, names, [*counts, no_extras]))
