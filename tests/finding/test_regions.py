import json

import cv2
import numpy as np
import pytest
from helpers import rows_of
from PIL import Image

import pomona
from pomona import ColorFinder, PomonaError
from pomona.objects.reading_order import reading_order

RED = ColorFinder("red")
SHAPES = [
    {"label": "=left", "shape_type": "rectangle", "points": [[200, 300], [0, 0]]},
    {"label": "dish", "shape_type": "circle", "points": [[450, 150], [450, 230]]},
]


def berries(centers, shape=(300, 600)):
    photo = np.full((*shape, 3), (50, 110, 40), np.uint8)
    for center in centers:
        cv2.circle(photo, center, 18, (200, 40, 40), cv2.FILLED)
    return photo


PHOTO = berries([(60, 80), (130, 200), (300, 150), (450, 150)])


@pytest.fixture
def labelme(tmp_path):
    path = tmp_path / "regions.json"
    path.write_text(json.dumps({"imagePath": "a.png", "imageWidth": 600, "imageHeight": 300, "shapes": SHAPES}))
    return path


def test_named_regions_are_counted_apart(cli, tmp_path, labelme):
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    Image.fromarray(cv2.resize(PHOTO, None, fx=2, fy=2)).save(tmp_path / "larger.png")
    Image.fromarray(PHOTO[:, :400]).save(tmp_path / "other.png")
    cli("find", tmp_path, "--color", "red", "--region", labelme, "-o", tmp_path / "out", status=1)
    *same, other = rows_of(tmp_path / "out/images.csv")
    assert [(row["count"], row["count_in_=left"], row["count_in_dish"]) for row in same] == [("3", "2", "1")] * 2
    assert "drawn on 600x300" in other["error"]
    assert [row["region"] for row in rows_of(tmp_path / "out/objects.csv")][:3] == ["'=left", "'=left", "dish"]
    assert float(same[0]["coverage"]) == pytest.approx(3 * 18**2 / (200 * 300 / np.pi + 80**2), rel=0.1)


def test_a_box_clears_the_mask_outside_it_and_is_saved_with_the_finder(tmp_path):
    RED.within("250,0,600,300").save(tmp_path / "a.pomona")
    mask, objects = pomona.load(tmp_path / "a.pomona").segment_and_find(PHOTO)
    assert objects.x_px.round().tolist() == [300, 450]
    assert not mask[:, :250].any()


def test_a_tracker_counts_only_within_its_region():
    row = berries([(100 + 150 * n, y) for n in range(3) for y in (70, 220)], (300, 900))
    frames = [(np.roll(row, 12 * step, axis=1), step / 30) for step in range(10)]
    rows = []
    list(pomona.Tracker(RED.within({"upper": (0, 0, 900, 150)}), on_row=rows.append).events(frames))
    assert [row["region"] for row in rows] == ["upper"] * 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("1,2,3", "must be a box"),
        ("50,0,10,90", "left, top, right"),
        ("700,0,900,90", "outside"),
        ("no.json", "no.json"),
    ],
)
def test_a_wrong_region_is_refused(given, cause):
    with pytest.raises(PomonaError, match=cause):
        RED.within(given).find(PHOTO)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is no LabelMe file"),
        ('{"shapes": "pêche"}'.encode("cp1252"), "not UTF-8"),
        (json.dumps({"imagePath": "", "shapes": [SHAPES[0] | {"label": " "}]}).encode(), "has no name"),
    ],
)
def test_a_wrong_region_file_is_refused(labelme, content, cause):
    labelme.write_bytes(content)
    with pytest.raises(PomonaError, match=rf"regions\.json: .*{cause}"):
        RED.within(labelme)


def test_numbered_regions_are_saved(tmp_path):
    RED.within({1: (0, 0, 200, 300)}).save(tmp_path / "a.pomona")
    assert pomona.load(tmp_path / "a.pomona").regions.names == ("1",)


@pytest.mark.parametrize("seed", range(20))
def test_tilted_and_untidy_rows_are_numbered_as_they_are_read(seed):
    rng = np.random.default_rng(seed)
    grid = 60 * np.argwhere(np.ones(rng.integers(3, 9, 2)))[:, ::-1]
    tilt = cv2.getRotationMatrix2D((0, 0), rng.uniform(-8, 8), 1)[:, :2]
    shuffle = rng.permutation(len(grid))
    x, y = ((grid + rng.uniform(-8, 8, grid.shape)) @ tilt.T)[shuffle].T
    assert shuffle[reading_order(x, y, size=30)].tolist() == list(range(len(grid)))


def test_scattered_objects_lie_in_no_rows(rng):
    assert reading_order(*rng.uniform(0, 600, (2, 80)), size=30) is None


def test_a_finder_numbers_rows_in_reading_order():
    centers = [(80 + 110 * column, 90 + 120 * row - 4 * column) for row in range(2) for column in range(5)]
    objects = RED.find(berries(centers))
    assert [objects.ids[y, x] for x, y in centers] == objects.object.tolist() == list(range(1, 11))
