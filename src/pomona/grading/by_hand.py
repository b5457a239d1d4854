"""Verdicts and kinds that a person gave, in place of a grader's."""

from collections.abc import Sequence

import numpy as np

from pomona.core.labels import name_key
from pomona.core.objects import Objects
from pomona.finding.corrected import BY_HAND_COLUMN
from pomona.grading.grader import Grader
from pomona.grading.kinds import GOOD, UNKNOWN
from pomona.io.marks import KernelKind, Verdict

BY_HAND = "by hand"


def verdicts_by_number(objects: Objects, marks: Sequence[Verdict]) -> dict[int, str]:
    verdicts: dict[int, str] = {objects.number_at(*mark.point): mark.verdict for mark in marks}
    return {number: verdict for number, verdict in verdicts.items() if number}


def kinds_by_number(objects: Objects, marks: Sequence[KernelKind]) -> dict[int, str]:
    kinds = {objects.number_at(*point): mark.kind for mark in marks for point in mark.points}
    return {number: kind.strip() for number, kind in kinds.items() if number and kind}


def corrected_grades(grader: Grader, graded: Objects, marks: Sequence[Verdict | KernelKind]) -> Objects:
    """The graded objects with what was marked on this photo, and the column `by_hand`. The last mark counts.

    No trait is named as the fault of an object that a person rejected.
    """
    changes = _changes(grader, graded, marks)
    numbers = graded.object.tolist()
    by_hand = np.isin(numbers, list(changes))
    columns = {}
    for name in {"verdict", "reason", "fault", "kind"} & graded.columns.keys():
        texts = zip(numbers, graded[name].tolist(), strict=True)
        columns[name] = np.array([changes.get(number, {}).get(name, text) for number, text in texts], str)
    for name in {"kind_confidence", "fault_x_px", "fault_y_px"} & graded.columns.keys():
        columns[name] = np.where(by_hand, np.nan, graded[name])
    return graded.with_columns(columns | {BY_HAND_COLUMN: by_hand})


def _changes(grader: Grader, graded: Objects, marks: Sequence[Verdict | KernelKind]) -> dict[int, dict[str, str]]:
    """The new texts of each marked object, by its number. A grader that gives no verdicts takes none."""
    sorted_as = kinds_by_number(graded, [mark for mark in marks if isinstance(mark, KernelKind)])
    named = dict(zip(graded.object.tolist(), graded.columns.get("kind", ()), strict=False))
    changes = {}
    for mark in marks:
        if isinstance(mark, KernelKind):
            for number in {graded.number_at(*point) for point in mark.points} & sorted_as.keys():
                changes[number] = _sorted(grader, sorted_as[number])
        elif grader.gives_verdicts:
            number = graded.number_at(*mark.point)
            changes[number] = _judged(grader, mark.verdict, sorted_as.get(number) or named.get(number, ""))
    return changes


def _sorted(grader: Grader, kind: str) -> dict[str, str]:
    kind = _as_taught(grader, kind)
    if not grader.gives_verdicts:
        return {"kind": kind}
    if kind == GOOD:
        return {"verdict": "accept", "reason": "", "fault": "", "kind": kind}
    return {"verdict": "reject", "reason": kind, "fault": "", "kind": kind}


def _judged(grader: Grader, verdict: str, kind: str) -> dict[str, str]:
    """A reject keeps the defect that it was named as, which a trade grade counts."""
    if verdict == "accept":
        return {"verdict": verdict, "reason": "", "fault": "", "kind": GOOD if grader.kinds else ""}
    kind = _as_taught(grader, kind)
    return {"verdict": verdict, "reason": BY_HAND, "fault": "", "kind": UNKNOWN if kind == GOOD else kind}


def _as_taught(grader: Grader, kind: str) -> str:
    return next((taught for taught in (GOOD, *grader.kinds) if name_key(taught) == name_key(kind)), kind)
