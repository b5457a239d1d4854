import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import pytest
from helpers import assert_same_objects, figures_on, threads

import pomona
from pomona.core.labels import UNLABELED, Example, Truth
from pomona.demo.scenes import orchard, seedlings
from pomona.finding.clicks import with_disks
from pomona.io.tables import read_rows
from pomona.kernels import store


def test_fast_finds_unseen_fruit_and_knows_how_well(finder, scenes):
    figures = figures_on(finder, scenes[5:])
    assert min(figures["iou"], figures["f1"]) > 0.88
    assert finder.validation.figures["iou"] == pytest.approx(figures["iou"], abs=0.05)
    assert set(finder.find(scenes[5].image)["class"]) == {"apple"}
    assert ((finder.segment(scenes[5].image) == 2) == (scenes[5].truth.classes == 2)).mean() > 0.95


def test_another_resolution(finder):
    assert figures_on(finder, [orchard(5, (720, 960))])["iou"] > 0.85


def test_a_mosaic_once_widened(finder, scenes):
    photo = scenes[5].image
    assert len(finder.widened(4).find(np.tile(photo, (4, 4, 1)))) == pytest.approx(
        16 * len(finder.find(photo)), rel=0.1
    )


def test_it_widens_itself_for_a_mosaic_unless_fixed(finder, scenes, tmp_path):
    photo = scenes[5].image
    alone = finder.find(photo)
    finder.save(tmp_path / "m")
    mosaic = pomona.load(tmp_path / "m").find(np.tile(photo, (3, 3, 1)))
    assert (alone.widen, mosaic.widen) == (1, 3)
    assert len(mosaic) == pytest.approx(9 * len(alone), rel=0.1)
    assert finder.find(cv2.resize(np.tile(photo, (3, 3, 1)), (320, 240), interpolation=cv2.INTER_AREA)).widen > 2
    assert finder.widened(1).find(np.tile(photo, (3, 3, 1))).widen is None
    assert finder.find(cv2.resize(photo, None, fx=3, fy=3)).widen == 1
    assert_same_objects(finder.find(photo), alone)


@pytest.mark.parametrize("quick", [False, True])
def test_one_click_on_each_fruit(dataset, scenes, tmp_path, quick):
    for photo, scene in zip(sorted((dataset / "teach/images").iterdir()), scenes, strict=False):
        clicks = (scene.truth.boxes[:, :2] + scene.truth.boxes[:, 2:]) / 2
        shapes = [{"label": "apple", "shape_type": "point", "points": [click]} for click in clicks.tolist()]
        (tmp_path / f"{photo.stem}.json").write_text(json.dumps({"imagePath": photo.name, "shapes": shapes}))
    finder = pomona.teach(dataset / "teach/images", tmp_path, "fast", quick=quick)
    assert figures_on(finder, scenes[5:])["f1"] > (0.7 if quick else 0.8)
    assert quick or set(finder.validation.figures) == {"f1", "count_error"}


def test_clicks_give_way_to_paint(scenes):
    image, true = scenes[0].image, scenes[0].truth.boxes
    painted = np.full(image.shape[:2], UNLABELED, np.uint8)
    points = (true[:, :2] + true[:, 2:]) / 2
    x, y = points[0].astype(int)
    painted[y, x] = 0
    clicked = Truth(painted, points=points, point_classes=np.ones(len(points), np.uint8))
    stroked = np.full_like(painted, UNLABELED)
    stroked[:4, :4] = stroked[10:14, :4] = 1
    readers = [partial(Example, "", image, truth) for truth in (clicked, Truth(stroked))]
    assert with_disks(readers[1:]) is None
    whole, partly = (read().truth for read in with_disks(readers))
    assert whole.classes[y, x : x + 2].tolist() == [0, 1]
    assert np.mean(whole.classes == 0) > 0.5
    assert np.median((whole.boxes[:, 2] - whole.boxes[:, 0]) / (true[:, 2] - true[:, 0])) == pytest.approx(1, abs=0.2)
    assert (partly.boxes, partly.ids.max(), np.mean(partly.classes == 0)) == (None, 2, 0)


def test_touching_strokes_of_two_classes_are_two_objects(scenes):
    stroked = np.full(scenes[0].image.shape[:2], UNLABELED, np.uint8)
    stroked[:4, :4] = stroked[:4, 8:12] = 1
    stroked[:4, 4:8] = 2
    readers = [partial(Example, "", scenes[0].image, truth) for truth in (Truth(stroked), scenes[0].truth)]
    assert sorted(with_disks(readers)[0]().truth.ids[0, :16:4]) == [0, 1, 2, 3]


def test_a_run_tells_its_interval_and_the_size_it_chose(cli, model, finder, scenes, tmp_path):
    (tmp_path / "in").mkdir()
    for name, copies in (("a", 1), ("b", 3)):
        cv2.imwrite(str(tmp_path / f"in/{name}.png"), np.tile(scenes[5].image[..., ::-1], (copies, copies, 1)))
    printed = cli("find", tmp_path / "in", "--model", model, "-o", tmp_path / "out").stdout
    rows = list(read_rows(tmp_path / "out/images.csv"))
    assert [float(row["widen"]) for row in rows] == [1, 3]
    least, most = finder.validation.total_interval(sum(int(row["count"]) for row in rows))
    assert f"{least} to {most}" in printed
    assert f"{least} to {most}" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "--widen 3 for 1 photo" in printed
    fixed = cli(
        "find", tmp_path / "in", "--model", model, "--widen", 1, "--whole-only", "-o", tmp_path / "fixed"
    ).stdout
    assert len(fixed.splitlines()) == 1


def test_the_figures_of_each_class_are_printed(cli, model, finder):
    printed = cli("info", model).stdout
    assert f"mAP@0.5 {finder.validation.map50:.2f}" in printed
    true, found = np.sum(finder.validation.counts, axis=0)
    assert ["apple", str(true), str(found)] in [line.split()[:3] for line in printed.splitlines()]


def test_multiedit_with_a_cap(dataset, scenes, tmp_path):
    folder = dataset / "teach"
    pomona.teach(folder / "images", folder / "labels.json", "multiedit", scene_classes=["SKY"], max_prototypes=12).save(
        tmp_path / "m"
    )
    finder = pomona.load(tmp_path / "m")
    assert len(finder.model.prototypes) == 12
    assert figures_on(finder, scenes[5:])["f1"] > 0.85


def test_boxes_alone(dataset, scenes, tmp_path):
    content = json.loads((dataset / "teach/labels.json").read_text())
    content["annotations"] = [
        {"image_id": number, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for number, scene in enumerate(scenes[:5], 1)
        for x0, y0, x1, y1 in scene.truth.boxes.tolist()
    ]
    (tmp_path / "boxes.json").write_text(json.dumps(content))
    assert figures_on(pomona.teach(dataset / "teach/images", tmp_path / "boxes.json", "fast"), scenes[5:])["f1"] > 0.85


def test_strokes_on_one_photo(scenes):
    strokes = np.zeros_like(scenes[0].truth.classes)
    strokes[::25] = np.where(scenes[0].truth.classes[::25] == 1, 2, 1)
    finder = pomona.teach([scenes[0].image], [strokes], "fast", strokes=True, class_names=["apple"])
    assert (finder.class_names, finder.validation) == (("background", "apple"), None)
    assert figures_on(finder, scenes[5:])["f1"] > 0.8


def test_thin_plants_stay_whole():
    plants = [seedlings(seed) for seed in range(4)]
    finder = pomona.teach([one.image for one in plants[:3]], [one.truth.classes for one in plants[:3]], "fast")
    figures = figures_on(finder, plants[3:])
    assert min(figures["iou"], figures["f1"]) > 0.9


def test_the_worst_photo_is_the_mislabeled_one(scenes):
    masks = [scene.truth.classes == 1 for scene in scenes[:5]]
    masks[3] = masks[3][::-1]
    assert pomona.teach([scene.image for scene in scenes[:5]], masks, "fast").validation.worst_photo == "photo 3"


@pytest.mark.parametrize("count", [1, 5])
def test_the_thread_count_changes_nothing(dataset, finder, count):
    photo = orchard(9).image
    expected = finder.find(photo)
    with threads(count):
        again = pomona.teach(dataset / "teach/images", dataset / "teach/labels.json", "fast", scene_classes=["sky"])
        assert again.to_bytes() == finder.to_bytes()
        assert_same_objects(again.find(photo), expected)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_calls_from_threads_and_forked_workers(finder, scenes):
    photos = [scene.image for scene in scenes]
    expected = [finder.find(photo) for photo in photos]
    with ThreadPoolExecutor(4) as pool, multiprocessing.get_context("fork").Pool(2) as forked:
        found = [*forked.map_async(finder.find, photos).get(120), *pool.map(finder.find, photos)]
    for ours, theirs in zip(found, expected * 2, strict=True):
        assert_same_objects(ours, theirs)


def test_arrays_of_any_kind(finder, scenes):
    photo = scenes[5].image
    frozen = np.frombuffer(photo.tobytes(), np.uint8).reshape(photo.shape)
    expected = finder.find(photo)
    for same in (
        frozen,
        np.asfortranarray(photo),
        photo / 255,
        photo.astype(">u2") * 257,
        cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA),
    ):
        assert_same_objects(finder.find(same), expected)
    assert_same_objects(finder.find(photo[..., ::-1], order="bgr"), expected)
    for wrong, cause in ((photo * 1.0, "between 0 and 1"), (photo.astype(int), "int64"), (photo.T, "shape")):
        with pytest.raises(pomona.PomonaError, match=cause):
            finder.find(wrong)


def test_transparent_pixels_are_never_an_object(finder, scenes):
    photo = cv2.cvtColor(scenes[5].image, cv2.COLOR_RGB2RGBA)
    photo[:, :160, 3] = 0
    mask, objects = finder.segment_and_find(photo)
    assert objects.x0_px.min() >= 160
    assert not mask[:, :160].any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (300, 2), (200, 200)])
def test_photos_with_nothing(finder, shape):
    photo = np.full((*shape, 3), (30, 70, 25), np.uint8)
    assert (len(finder.find(photo)), finder.segment(photo).shape) == (0, shape)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [np.zeros((240, 320), np.uint8)]}, "only background"),
        ({"labels": [np.ones((240, 320), np.uint8)]}, "only fruit"),
        ({"labels": []}, "as many masks"),
        ({"method": "magic"}, "one of"),
        ({"scene_classes": ["cloud"]}, "no class 'cloud'"),
        ({"unlabeled": "photos"}, "goes with --method deep"),
        ({"max_prototypes": 2}, "3 classes"),
    ],
)
def test_wrong_calls(scenes, change, message):
    with pytest.raises(pomona.PomonaError, match=message):
        pomona.teach(**{"images": [scenes[0].image], "labels": [scenes[0].truth.classes], "method": "fast"} | change)


@pytest.mark.parametrize(("method", "quick"), [("multiedit", False), ("fast", True)])
def test_photos_that_do_not_fit_in_memory_teach_the_same_finder(dataset, monkeypatch, method, quick):
    def taught():
        return pomona.teach(dataset / "teach/images", dataset / "teach/labels.json", method, quick=quick).to_bytes()

    expected = taught()
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    assert taught() == expected
