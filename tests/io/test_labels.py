import base64
import json
import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from helpers import damaged, disk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

from pomona import PomonaError, PomonaWarning
from pomona.io.labels.label_set import read_labels
from pomona.io.pictures import ids_png

SIZE = (40, 60)
SQUARE = [10, 10, 20, 10, 20, 20, 10, 20]
SQUARE_MASK = np.pad(np.ones((10, 10), np.uint8), ((10, 20), (10, 40)))


def truth_from(path, photo="a.jpg", **options):
    labels = read_labels(path, [Path(photo)], **options)
    return labels.readers[0](SIZE), labels.class_names


def coco(*annotations, file_name="a.jpg"):
    return {
        "images": [{"id": 0, "file_name": file_name, "width": 60, "height": 40}],
        "categories": [{"id": 0, "name": "parent"}, {"id": 7, "name": "Apple"}, {"id": 9, "name": "apple"}],
        "annotations": [{"image_id": 0, "category_id": 7, **annotation} for annotation in annotations],
    }


def saved(path, content, encoding="utf-8"):
    path.write_text(json.dumps(content), encoding)
    return path


def plain_runs(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=2))
    return np.diff(edges, prepend=0).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "segmentation",
    [
        [SQUARE],
        [[10, 10, 15, 10, 15, 20, 10, 20], [15, 10, 20, 10, 20, 20, 15, 20]],
        {"size": SIZE, "counts": plain_runs(SQUARE_MASK)},
        {"size": SIZE, "counts": coco_mask.encode(np.asfortranarray(SQUARE_MASK))["counts"].decode()},
    ],
)
def test_coco_outlines(tmp_path, segmentation, encoding):
    truth, names = truth_from(saved(tmp_path / "x.json", coco({"segmentation": segmentation}), encoding))
    np.testing.assert_array_equal(truth.ids, SQUARE_MASK)
    assert (names, truth.boxes.tolist(), truth.outlined) == (["Apple"], [[10, 10, 20, 20]], True)


def test_coco_boxes_crowds_and_letter_case(tmp_path):
    box = {"bbox": [30, 10, 20, 20], "segmentation": [], "category_id": 9}
    content = coco(box, box, {"segmentation": [SQUARE], "iscrowd": 1}, file_name="C:\\photos\\A.JPG")
    truth, names = truth_from(saved(tmp_path / "x.json", content))
    assert (names, truth.boxes.tolist(), truth.outlined) == (["Apple"], [[30, 10, 50, 30]], False)
    assert (truth.classes == 1).sum() == pytest.approx(np.pi * 100, rel=0.03)
    np.testing.assert_array_equal(truth.classes == 255, SQUARE_MASK)


def test_labelme_shapes(tmp_path):
    picture = BytesIO()
    Image.fromarray(np.ones((3, 4), bool)).save(picture, "PNG")
    shapes = [
        {"label": "a", "points": np.reshape(SQUARE, (4, 2)).tolist(), "group_id": 1},
        {"label": "A", "points": [[24, 10], [28, 10], [28, 20], [24, 20]], "group_id": 1},
        {"label": "b", "shape_type": "rectangle", "points": [[58, 2], [48, 12]]},
        {"label": "b", "shape_type": "circle", "points": [[40, 30], [43, 34]]},
        {
            "label": "b",
            "shape_type": "mask",
            "points": [[2, 30], [5, 32]],
            "mask": base64.b64encode(picture.getvalue()).decode(),
        },
        {"label": "__ignore__", "shape_type": "rectangle", "points": [[0, 0], [5, 5]]},
        {"label": "stem", "shape_type": "line", "points": [[0, 0], [9, 9]]},
    ]
    saved(tmp_path / "other name.json", {"shapes": shapes, "imagePath": "..\\photos\\a.jpg"})
    with pytest.warns(PomonaWarning, match="1 shapes for a.jpg have no area"):
        truth, names = truth_from(tmp_path)
    assert names == ["a", "b"]
    assert sorted(truth.boxes.tolist()) == [[2, 30, 6, 33], [10, 10, 28, 20], [35, 25, 45, 35], [48, 2, 58, 12]]
    assert (truth.classes == 255).sum() == 25


@pytest.mark.parametrize(
    ("name_file", "text"),
    [
        ("data.yaml", "names: [pear, no]"),
        ("data.yaml", "names:\r\n  1: no\r\n  0: pear"),
        ("classes.txt", "pear\r\nno\r\n"),
    ],
)
def test_yolo(tmp_path, name_file, text):
    (tmp_path / "labels").mkdir()
    (tmp_path / name_file).write_text(text, "utf-8-sig")
    (tmp_path / "labels/a.txt").write_text("1 0.5 0.5 0.2 0.5\r\n\r\n0 0 0 0.1 0 0.1 0.1 0 0.1\r\n", "utf-8-sig")
    (tmp_path / "labels/b.txt").touch()
    labels = read_labels(tmp_path / "labels", [Path("a.jpg"), Path("b.jpg")])
    assert labels.class_names == ["pear", "no"]
    assert labels.readers[0](SIZE).boxes.tolist() == [[24, 10, 36, 30], [0, 0, 6, 4]]
    assert not labels.readers[1](SIZE).classes.any()


def palette_picture(indices, colors):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(colors)
    return picture


FRUIT = disk(SIZE, 30, 20, 12).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("a.png", Image.fromarray(FRUIT)),
        ("a_mask.png", Image.fromarray(FRUIT * 255)),
        ("a.jpg.png", Image.fromarray(FRUIT > 0)),
        ("a.png", Image.fromarray(FRUIT.astype(np.uint16) * 1000)),
        ("a.png", palette_picture(FRUIT, [0, 0, 0, 200, 0, 0])),
        ("a.png", palette_picture(1 - FRUIT, [255, 255, 255, 0, 0, 0])),
        ("a.png", Image.fromarray(FRUIT[..., None] * np.uint8([200, 30, 0]))),
        ("a.png", Image.fromarray(255 - FRUIT[..., None] * np.uint8([0, 255, 255]))),
        ("a.png", Image.fromarray(np.dstack([np.full((*SIZE, 3), (255, 0, 0), np.uint8), FRUIT * 255]))),
        ("a.jpg", Image.fromarray(FRUIT * 255)),
        ("a.jpg", Image.fromarray(FRUIT[..., None] * np.uint8([0, 200, 0]))),
    ],
)
def test_masks_in_any_spelling(tmp_path, name, picture):
    picture.save(tmp_path / name)
    truth, names = truth_from(tmp_path)
    assert names == ["fruit"]
    assert (truth.classes != FRUIT).sum() <= (12 if name.endswith("jpg") else 0)


def test_255_is_ignored_when_any_mask_has_another_class(tmp_path):
    Image.fromarray(FRUIT * 255).save(tmp_path / "a.png")
    Image.fromarray(FRUIT * 2).save(tmp_path / "b.png")
    (tmp_path / "classes.txt").write_text("background\napple\npear\n")
    labels = read_labels(tmp_path, [Path("a.jpg"), Path("b.jpg")])
    assert labels.class_names == ["pear"]
    assert [labels.readers[number](SIZE).classes.max() for number in (0, 1)] == [255, 1]


def test_a_lossless_webp_keeps_close_values_apart(tmp_path):
    Image.fromarray(np.resize(np.uint8([0, 100, 130]), SIZE)).save(tmp_path / "a.webp", lossless=True)
    assert truth_from(tmp_path)[0].classes[0, :3].tolist() == [0, 1, 2]


def test_a_photo_does_not_take_another_splits_labels(tmp_path):
    for name in ("labels/train/1.txt", "labels/val/2.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("0 0.5 0.5 0.2 0.2")
    with pytest.warns(PomonaWarning):
        labels = read_labels(tmp_path, [tmp_path / "images/train/1.png", tmp_path / "images/train/2.png"])
    assert list(labels.readers) == [0]


def test_strokes(tmp_path):
    Image.fromarray(np.resize(np.uint8([0, 1, 2, 3]), SIZE)).save(tmp_path / "a.png")
    assert truth_from(tmp_path, strokes=True)[0].classes[0, :4].tolist() == [255, 0, 1, 2]


def test_leftovers_are_named_and_same_names_are_told_apart_by_folder(tmp_path):
    for name, mask in (("north/a.png", FRUIT), ("south/a.png", 1 - FRUIT), ("lost.png", FRUIT)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(mask).save(tmp_path / name)
    with pytest.warns(PomonaWarning) as notes:
        labels = read_labels(tmp_path, [Path("south/a.jpg"), Path("bare.jpg"), Path("north/a.jpg")])
    assert [Path(str(note.message).split(": ")[1]).name for note in notes] == ["bare.jpg", "lost.png"]
    assert {number: read(SIZE).classes[0, 0] for number, read in labels.readers.items()} == {0: 1, 2: 0}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.json", "{", r"x\.json: is not COCO"),
        ("x.json", json.dumps(coco(file_name="z.jpg")), "match no photo"),
        ("x.json", json.dumps(coco({"category_id": 3})), "category 3"),
        ("x.json", json.dumps(coco()).replace("60", "61"), "are for 61x40"),
        ("a.txt", "0 120 80 30 30", r"a\.txt: line 1: .*fractions"),
        ("a.txt", "apple .5 .5 .1 .1", r"a\.txt: line 1"),
        ("a.png", None, r"a\.png: the mask is 5x5"),
    ],
)
def test_bad_labels_name_the_file(tmp_path, name, content, message):
    (tmp_path / name).write_text(content) if content else Image.new("L", (5, 5)).save(tmp_path / name)
    with pytest.raises(PomonaError, match=message):
        truth_from(tmp_path)


values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=8) | st.fixed_dictionaries({"size": st.just(SIZE), "counts": inner}),
)


@given(st.sampled_from(["segmentation", "bbox", "iscrowd", "category_id"]), values)
def test_any_coco_field_gives_labels_or_a_clear_error(tmp_path_factory, field, value):
    path = saved(tmp_path_factory.getbasetemp() / "any.json", coco({"bbox": [1, 1, 9, 9], field: value}))
    try:
        with warnings.catch_warnings(action="ignore"):
            assert truth_from(path)[0].classes.shape == SIZE
    except PomonaError as error:
        assert "any.json" in str(error)


LABELME = {"imagePath": "a.jpg", "shapes": [{"label": "b", "points": [[9, 9], [20, 20]], "shape_type": "circle"}]}
WHOLE_FILES = {
    "a.json": json.dumps(LABELME).encode(),
    "all.json": json.dumps(coco({"segmentation": [SQUARE]})).encode(),
    "a.txt": b"0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.4 0.1 0.4 0.4\n",
    "a.png": ids_png(SQUARE_MASK, 1),
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_damaged_label_file_gives_labels_or_a_clear_error(tmp_path, name):
    @given(damaged(WHOLE_FILES[name]))
    def check(content):
        (tmp_path / name).write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert truth_from(tmp_path)[0].classes.shape == SIZE
        except PomonaError as error:
            assert tmp_path.name in str(error)

    check()
