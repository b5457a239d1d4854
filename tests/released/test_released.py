"""A saved model must give what it gave when it was released. If a test here fails, mend the code, not the record."""

import numpy as np
import pytest
from released import cases

ROUNDING = 1e-5  # of the largest value in a column


def assert_as_recorded(outputs, case):
    """Maps, counts and words must be equal. Columns that were added since are free."""
    for name, recorded in cases.expected(case).items():
        if recorded.dtype.kind == "f":
            largest = np.abs(recorded[np.isfinite(recorded)]).max(initial=0)
            np.testing.assert_allclose(outputs[name], recorded, rtol=0, atol=ROUNDING * largest, err_msg=name)
        else:
            np.testing.assert_array_equal(outputs[name], recorded, err_msg=name)


@pytest.mark.parametrize("case", cases.CASES)
def test_outputs_are_as_released(case):
    assert_as_recorded(cases.CASES[case](), case)


def test_every_released_model_is_recorded():
    kinds = {path.stem.removeprefix("1-") for path in cases.FOLDER.glob("*.pomona")}
    assert kinds == {*cases.FINDERS, *cases.GRADERS}


@pytest.mark.parametrize("kind", cases.GRADERS)
def test_a_grader_keeps_its_verdicts_whatever_draws_the_outlines(kind):
    """A kernel that is no longer found, or is joined with another, has lost its verdict."""
    recorded = cases.expected(f"{kind}-graded")
    grader = cases.released(kind)
    graded = grader.grade(cases.picture("tray"))
    verdict_of = dict(zip(graded["object"].tolist(), graded["verdict"].tolist(), strict=True))
    numbers = graded.ids[recorded["y_px"].round().astype(int), recorded["x_px"].round().astype(int)]
    verdicts = np.array([verdict_of.pop(number, "lost") for number in numbers.tolist()])
    kept = verdicts == recorded["verdict"]
    # The pixels of a seam turn a touching kernel that lies at the threshold.
    is_near = np.abs(recorded["score"] - grader.calibrated.threshold) < 0.2 * grader.calibrated.threshold
    assert len(graded) == len(verdicts)
    assert "lost" not in verdicts
    assert kept[~is_near].all()
    assert kept.mean() >= 0.9


def test_released_strokes_open_as_windows_saves_them():
    assert_as_recorded(cases.taught_from_strokes("utf-8-sig", "\r\n"), "strokes")
