import json
import shutil

import numpy as np
import pytest
from helpers import disk
from PIL import Image
from pycocotools.coco import COCO

import pomona
from pomona.io.labels.label_set import read_labels

SHAPE = (120, 160)


@pytest.fixture(scope="module")
def objects():
    """A ring, a fruit in two parts, and one pixel in the last corner."""
    from pomona.objects.measure import measure

    ids = (disk(SHAPE, 40, 60, 30) & ~disk(SHAPE, 40, 60, 12)).astype(np.int32)
    ids[disk(SHAPE, 115, 40, 25) & (np.abs(np.arange(160) - 115) > 3)] = 2
    ids[-1, -1] = 3
    columns = {"object": np.arange(1, 4), "class": np.array(["red", "blue", "red"]), "confidence": np.ones(3)}
    return pomona.Objects(ids, columns | measure(ids, 3, np.zeros((*SHAPE, 3), np.uint8)))


@pytest.mark.parametrize(("labels", "least"), [("coco.json", 1), ("labelme", 0.95), ("yolo", 0.95)])
def test_exports_read_back_with_parts_and_holes(cli, objects, tmp_path, monkeypatch, labels, least):
    photo = tmp_path / "photos/row/a.png"
    photo.parent.mkdir(parents=True)
    Image.new("RGB", SHAPE[::-1]).save(photo)
    (photo.parent / "broken.jpg").touch()
    monkeypatch.setattr(pomona.Finder, "_objects", lambda *_: objects)
    colors = ["--color", "red", "--color", "blue"]
    cli("find", tmp_path / "photos", *colors, "--write", "coco,yolo,labelme", "-o", tmp_path / "out", status=1)
    read = read_labels(tmp_path / "out" / labels, [photo])
    truth = read.readers[0](SHAPE)
    assert [read.class_names[index - 1] for index in truth.box_classes] == objects["class"].tolist()
    for number in objects.object:
        ours, theirs = objects.ids == number, truth.ids == number
        assert (ours & theirs).sum() >= least * (ours | theirs).sum()
    coco = COCO(tmp_path / "out/coco.json")
    np.testing.assert_array_equal(
        [coco.annToMask(one) for one in coco.anns.values()], objects.ids == objects.object[:, None, None]
    )


def test_pandas_and_supervision(objects):
    assert pomona.to_pandas(objects)["area_px"].tolist() == objects.area_px.tolist()
    detections = pomona.to_supervision(objects[1:], ("background", "red", "blue"))
    assert (detections.class_id.tolist(), detections.area.tolist()) == ([2, 1], objects.area_px[1:].tolist())
    assert len(pomona.to_supervision(objects[:0])) == len(pomona.to_pandas(objects[:0])) == 0


@pytest.mark.parametrize("labels", ["coco.json", "yolo", "masks"])
def test_a_run_reads_back_where_a_subfolder_repeats_a_name(cli, dataset, model, tmp_path, labels):
    for photo, name in zip(
        sorted((dataset / "check/images").iterdir()), ["a.jpg", "2/a.jpg", "3/2/a.jpg"], strict=True
    ):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        shutil.copy(photo, tmp_path / "in" / name)
    cli("find", tmp_path / "in", "--model", model, "--write", "masks,coco,yolo", "-o", tmp_path / "out")
    scored = json.loads(cli("score", tmp_path / "out", "--truth", tmp_path / "out" / labels, "--json").stdout)
    assert scored["photos"] == 3
    assert scored["iou"] > 0.9
