"""Marks from the app, as a run applies them."""

from itertools import count

import numpy as np
import pytest
from helpers import disk, rows_of

import pomona
from pomona.demo.trays import tray
from pomona.io.inputs import name_files
from pomona.io.marks import AddObject, NameClass, RemoveObject, SplitObject, Verdict
from pomona.io.pictures import jpeg
from pomona.io.strokes import FILE_NAME, StrokeLog
from pomona.runs.corrections import Corrections

IDS = map(str, count())


@pytest.fixture
def log(tmp_path):
    """Beside two like photos of a red fruit, a long red thing, a false one and a dull fruit."""
    photo = np.full((300, 400, 3), (50, 110, 40), np.uint8)
    photo[disk((300, 400), 60, 75, 30) | disk((300, 400), 300, 75, 30)] = (200, 40, 40)
    photo[200:250, 50:150] = (200, 40, 40)
    photo[disk((300, 400), 300, 225, 30)] = (160, 170, 120)
    (tmp_path / "photos").mkdir()
    for name in "ab":
        (tmp_path / f"photos/{name}.jpg").write_bytes(jpeg(photo, 98))
    return StrokeLog(tmp_path / FILE_NAME)


def test_added_removed_and_split_objects_hold_on_their_own_photo(cli, log, tmp_path):
    log.add(
        NameClass(id=next(IDS), label=2, name="red"),
        AddObject(id=next(IDS), photo="photos/a.jpg", label=2, point=(0.75, 0.75), width=0.01),
        RemoveObject(id=next(IDS), photo="photos/a.jpg", points=[(0.7, 0.2), (0.8, 0.2), (0.8, 0.3), (0.7, 0.3)]),
        SplitObject(id=next(IDS), photo="photos/a.jpg", points=[(0.25, 0.7), (0.25, 0.8)]),
    )
    cli("find", tmp_path / "photos", "--color", "red", "--corrections", log.path, "-o", tmp_path / "out")
    rows = rows_of(tmp_path / "out/objects.csv")
    places = [(row["image"], round(float(row["x_px"]) / 25), float(row["y_px"]) > 150, row["by_hand"]) for row in rows]
    assert sorted(places) == [
        ("a.jpg", 2, False, "False"),
        ("a.jpg", 3, True, "True"),
        ("a.jpg", 5, True, "True"),
        ("a.jpg", 12, True, "True"),
        ("b.jpg", 2, False, "False"),
        ("b.jpg", 4, True, "False"),
        ("b.jpg", 12, False, "False"),
    ]
    [added] = [row for row in rows if row["by_hand"] == "True" and float(row["x_px"]) > 250]
    assert float(added["area_px"]) == pytest.approx(np.pi * 30**2, rel=0.15)

    log.add(AddObject(id=next(IDS), photo="photos/b.jpg", label=2, point=(0.75, 0.75), width=0.01))
    again = cli(
        "find", tmp_path / "photos", "--color", "red", "--corrections", log.path, "-o", tmp_path / "out", status=2
    )
    assert "--overwrite" in again.stderr


def test_a_kernel_rejected_by_hand_has_that_reason(cli, tmp_path):
    grader = pomona.teach_grader([tray(0).image])
    grader.save(tmp_path / "grader.pomona")
    (tmp_path / "lot.jpg").write_bytes(jpeg(tray(1, count=8).image, 98))
    beans = grader.grade(pomona.read_image(tmp_path / "lot.jpg"))
    best = beans.score.argmin()
    point = (beans.x_px[best] / beans.ids.shape[1], beans.y_px[best] / beans.ids.shape[0])
    StrokeLog(tmp_path / FILE_NAME).add(Verdict(id="1", photo="lot.jpg", point=point, verdict="reject"))
    given = ("--model", tmp_path / "grader.pomona", "--corrections", tmp_path / FILE_NAME)
    cli("grade", tmp_path / "lot.jpg", *given, "-o", tmp_path / "out")
    [row] = [row for row in rows_of(tmp_path / "out/objects.csv") if row["by_hand"] == "True"]
    assert (row["object"], row["verdict"], row["reason"], row["fault"]) == (str(best + 1), "reject", "by hand", "")


@pytest.mark.filterwarnings("error")
def test_a_strokes_file_about_other_photos_is_named(log, tmp_path):
    log.add(AddObject(id=next(IDS), photo="moved/a.jpg", label=2, point=(0.75, 0.75), width=0.01))
    sources = name_files([str(tmp_path / "photos/a.jpg")], tmp_path)
    with pytest.warns(pomona.PomonaWarning, match=r"strokes\.jsonl: .*moved/a\.jpg"):
        Corrections.read(log.path, graded=False).on(sources)
    assert not Corrections.of(log, graded=False).on(sources)


def test_a_missing_strokes_file_is_a_wrong_call(cli, log, tmp_path):
    result = cli(
        "find", tmp_path / "photos", "--color", "red", "--corrections", log.path, "-o", tmp_path / "out", status=2
    )
    assert "no such strokes file" in result.stderr
