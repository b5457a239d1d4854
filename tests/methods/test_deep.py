import dataclasses
import json
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import assert_same_objects, figures_on, threads

import pomona
from pomona.core.image import resize
from pomona.demo.scenes import ORCHARD_CLASSES, orchard, seedlings
from pomona.finding import unlabeled
from pomona.finding.quick import quick_method, teach_quickly
from pomona.methods.deep import distilling, training
from pomona.methods.deep import model as deep_model
from pomona.methods.deep.trunks import open_trunk
from pomona.methods.learning.augmentation import toned
from pomona.objects.agreement import tally_boxes


@pytest.fixture(scope="module", autouse=True)
def short_training():
    try:
        open_trunk()
    except pomona.PomonaError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    with pytest.MonkeyPatch.context() as patch:
        crops = {stride: dataclasses.replace(one, count=150) for stride, one in training.SETTINGS.crops.items()}
        short = dataclasses.replace(training.SETTINGS, pruning_pixels=700_000, steps=400, fold_steps=150, crops=crops)
        patch.setattr(training, "SETTINGS", short)
        patch.setattr(distilling, "SETTINGS", dataclasses.replace(distilling.SETTINGS, steps=80))
        yield


def teach_default(dataset):
    return pomona.teach(dataset / "teach/images", dataset / "teach/labels.json", scene_classes=["sky"])


@pytest.fixture(scope="module")
def deep(dataset):
    return teach_default(dataset)


def test_the_default_finds_unseen_fruit_in_other_light(deep, scenes):
    assert deep.model.method == "deep"
    for gains in ([1, 1, 1], [0.7, 0.6, 0.5]):
        figures = figures_on(deep, [dataclasses.replace(one, image=toned(one.image, gains)) for one in scenes[5:]])
        assert min(figures["iou"], figures["f1"]) > 0.83


def test_the_saved_model_is_small_and_needs_no_network(deep, scenes, tmp_path, monkeypatch):
    deep.save(tmp_path / "m")
    monkeypatch.delattr(socket, "socket")
    assert (tmp_path / "m").stat().st_size < 15e6
    assert_same_objects(pomona.load(tmp_path / "m").find(scenes[5].image), deep.find(scenes[5].image))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_change_nothing(deep, dataset, scenes):
    expected = deep.find(scenes[5].image)
    with threads(1):
        assert teach_default(dataset).to_bytes() == deep.to_bytes()
        assert_same_objects(deep.find(scenes[5].image), expected)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: assert_same_objects(deep.find(scenes[5].image), expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_tiles_leave_no_seam(deep, monkeypatch):
    photo = np.vstack([np.hstack([orchard(seed).image for seed in row]) for row in ((5, 6), (7, 8))])
    wide = deep.widened(2)
    whole = wide.model.predict(photo).probabilities
    count = len(wide.find(photo))
    monkeypatch.setattr(deep_model, "TILE", 384)
    np.testing.assert_allclose(wide.model.predict(photo).probabilities, whole, atol=0.01)
    assert len(wide.find(photo)) == count > 20


def test_export_matches(cli, deep, scenes, tmp_path, rng):
    deep.save(tmp_path / "m")
    cli("export", tmp_path / "m", "-o", tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    facts = {name: json.loads(value) for name, value in session.get_modelmeta().custom_metadata_map.items()}
    assert facts["classes"] == ["background", "apple", "sky"]
    side = deep.model.working_size
    photo = resize(scenes[5].image, (side // 2, side))
    probabilities, centerness = session.run(["probabilities", "cue"], {"image": photo})
    ours = deep.model.predict(photo)
    expected = [cv2.resize(plane, photo.shape[1::-1]) for plane in (*ours.probabilities, ours.centerness)]
    np.testing.assert_allclose([*probabilities, centerness], expected, atol=1e-4)
    assert b"antialias" not in (tmp_path / "m.onnx").read_bytes()
    for shape in ((300, 410), (900, 1200), (1500, 2000), (3100, 2300)):
        # Noise, so that any other way of shrinking shows.
        photo = cv2.add(resize(scenes[5].image, shape), rng.integers(0, 60, (*shape, 3), np.uint8))
        theirs = session.run(["probabilities"], {"image": photo})[0][1]
        ours = cv2.resize(deep.model.predict(photo).probabilities[1], shape[::-1])
        assert np.abs(theirs - ours).mean() < 0.002


def test_it_finds_its_own_scale_and_whole_boxes(deep, scenes):
    photo = scenes[5].image
    alone, mosaic = deep.find(photo), deep.find(resize(np.tile(photo, (3, 3, 1)), (240, 320)))
    assert alone.widen == 1 < 2 <= mosaic.widen
    assert len(mosaic) == pytest.approx(9 * len(alone), rel=0.2)
    assert tally_boxes(scenes[5].truth.boxes, alone.whole_xyxy).figures()["f1"] > 0.83


def test_unlabeled_photos_teach_what_the_teacher_finds(scenes, monkeypatch):
    monkeypatch.setattr(unlabeled, "TEACHER_TRUNK", "small")  # the large one takes minutes
    taught = []
    fit = training.DeepTrainer.fit

    def noted(trainer, examples, groups, plan):
        taught.append((list(examples), groups))
        return fit(trainer, examples, groups, plan)

    monkeypatch.setattr(training.DeepTrainer, "fit", noted)
    finder = pomona.teach([scenes[0].image], [scenes[0].truth.classes == 1], unlabeled=[scenes[1].image])
    examples, groups = taught[-1]
    assert groups == [[0, 1]]
    assert ((examples[1].truth.classes == 1) == (scenes[1].truth.classes == 1)).mean() > 0.97
    assert figures_on(finder, scenes[5:])["iou"] > 0.8


def test_thin_leaves_survive():
    plants = [seedlings(seed) for seed in range(3)]
    finder = pomona.teach([one.image for one in plants[:2]], [one.truth.classes for one in plants[:2]])
    assert figures_on(finder, plants[2:])["iou"] > 0.87


def test_strokes_of_two_kinds_of_fruit(scenes):
    def with_unripe(scene):
        unripe = (scene.truth.ids % 2 == 1)[..., None]
        return np.where(unripe, scene.image[..., [0, 0, 2]], scene.image), (scene.truth.classes == 1) + unripe[
            ..., 0
        ].astype(int)

    photos, classes = zip(*map(with_unripe, scenes[:6]), strict=True)
    strokes = [np.where(np.arange(240)[:, None] % 16 < 2, mask + 1, 0) for mask in classes[:5]]
    finder = pomona.teach(photos[:5], strokes, strokes=True, class_names=["ripe", "unripe"])
    mask, objects = finder.segment_and_find(photos[5])
    assert set(objects["class"]) == {"ripe", "unripe"}
    assert (mask == classes[5])[(mask > 0) | (classes[5] > 0)].mean() > 0.7


def test_weights_are_checked_and_never_replaced_silently(cli, dataset, model, tmp_path):
    teach = ["teach", dataset / "teach/images", "--labels", dataset / "teach/labels.json", "-o", tmp_path / "m"]
    (tmp_path / "model.safetensors").write_bytes(b"other")
    assert "model.safetensors: damaged" in cli(*teach, "--weights", tmp_path, status=2).stderr
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = subprocess.run([sys.executable, "-m", "pomona", *teach], env=offline, capture_output=True, text=True)
    assert (result.returncode, (tmp_path / "m").exists()) == (2, False)
    assert "--weights DIR, or use --method fast" in result.stderr
    assert "only models of the deep method" in cli("export", model, "-o", tmp_path / "m.onnx", status=2).stderr


def test_quick_teaching_from_strokes_is_the_same_at_any_thread_count(scenes):
    strokes = [np.where(np.arange(240)[:, None] % 24 < 3, 1 + (one.truth.classes == 1), 0) for one in scenes[:2]]
    taught = []
    for count in (1, 2):
        with threads(count):
            taught.append(pomona.teach([one.image for one in scenes[:2]], strokes, strokes=True, quick=True))
    assert taught[0].to_bytes() == taught[1].to_bytes()
    assert figures_on(taught[0], scenes[5:])["iou"] > 0.7


def test_a_model_that_is_being_painted_answers_as_it_will_once_saved(scenes):
    painted = teach_quickly(scenes[:2], ORCHARD_CLASSES, quick_method("deep", while_painting=True)).model
    saved = pickle.loads(pickle.dumps(painted))
    assert type(painted) is not type(saved)
    from_features, from_graph = (model.predict(scenes[5].image).probabilities for model in (painted, saved))
    np.testing.assert_allclose(from_features, from_graph, atol=1e-3)


def test_the_demo_shows_it_on_request(cli, demo):
    assert "deep" not in demo[1]
    first = cli("demo", "--deep", "-o", demo[0].parent / "deep-demo").stdout.splitlines()[0]
    assert first.startswith("Apples, taught with the deep method")
    assert float(first.split(" object F1")[0].split()[-1]) > 0.85
