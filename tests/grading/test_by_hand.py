from types import SimpleNamespace

import numpy as np
import pytest

from pomona import Objects
from pomona.grading.by_hand import corrected_grades
from pomona.io.marks import KernelKind, Verdict

GRADER = SimpleNamespace(kinds=("good", "Black"), gives_verdicts=True)
POINT = (0.25, 0.5)
ACCEPT = Verdict(id="", photo="", point=POINT, verdict="accept")
REJECT = Verdict(id="", photo="", point=POINT, verdict="reject")


def sorted_as(kind):
    return KernelKind(id="", photo="", points=[POINT], kind=kind)


def first_of_two(grader, marks, verdict, kind):
    texts = {"verdict": verdict, "reason": "", "fault": "", "kind": kind}
    columns = {name: np.array([text] * 2) for name, text in texts.items()}
    graded = corrected_grades(grader, Objects(np.array([[1, 2]]), {"object": np.array([1, 2])} | columns), marks)
    assert (graded.verdict[1], graded.kind[1], graded.by_hand[1]) == (verdict, kind, False)
    return graded.verdict[0], graded.reason[0], graded.kind[0], graded.by_hand[0]


@pytest.mark.parametrize(
    ("named", "marks", "expected"),
    [
        ("good", [REJECT], ("reject", "by hand", "unknown", True)),
        ("Black", [REJECT], ("reject", "by hand", "Black", True)),
        ("Black", [REJECT, ACCEPT], ("accept", "", "good", True)),
        ("Black", [sorted_as("Good ")], ("accept", "", "good", True)),
        ("good", [ACCEPT, sorted_as("black")], ("reject", "Black", "Black", True)),
        ("good", [sorted_as("stone"), sorted_as(None)], ("accept", "", "good", False)),
        ("good", [REJECT, sorted_as("stone"), sorted_as(None)], ("reject", "by hand", "unknown", True)),
    ],
)
def test_the_last_mark_counts(named, marks, expected):
    assert first_of_two(GRADER, marks, "accept", named) == expected


@pytest.mark.parametrize("mark", [ACCEPT, REJECT])
def test_a_grader_without_verdicts_takes_only_kinds(mark):
    namer = SimpleNamespace(kinds=("long", "short"), gives_verdicts=False)
    assert first_of_two(namer, [mark], "", "long") == ("", "", "long", False)
    assert first_of_two(namer, [sorted_as("short"), mark], "", "long") == ("", "", "short", True)
