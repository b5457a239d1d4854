import os
import pickle
import warnings

import cv2
import numpy as np
import pytest
from helpers import disk, threads
from PIL import Image

import pomona
from pomona import PomonaError, PomonaWarning
from pomona.demo.trays import tray
from pomona.grading.embedding import _mean_and_log_spread
from pomona.grading.kinds import Namer
from pomona.grading.kinds_training import KindSamples, fit_namer
from pomona.grading.sources import UNNAMED, sources_by_kind
from pomona.methods.deep.trunks import open_trunk, weights
from pomona.report.teaching_page import write_teaching_page

SHAPE = (360, 480)
DEFECT_OF = {"<black>": "dark", "borer": "spotted", "piece": "broken"}
LOT = tray(9, count=12, defects=["dark", "spotted", "broken"] * 2, touching=0, shape=SHAPE)


def photos(defect, seeds):
    return [tray(seed, count=10, defects=[defect] * 10, shape=SHAPE).image for seed in seeds]


def in_true_order(graded, scene=LOT):
    return graded[np.argsort(scene.truth.ids[graded.y_px.round().astype(int), graded.x_px.round().astype(int)])]


@pytest.fixture(scope="module")
def kinds():
    return {kind: photos(defect, (10 * at, 10 * at + 1)) for at, (kind, defect) in enumerate(DEFECT_OF.items(), 1)}


@pytest.fixture(scope="module")
def good():
    return [tray(seed, count=20, shape=SHAPE).image for seed in range(3)]


@pytest.fixture(scope="module")
def grader(kinds, good):
    try:
        open_trunk()
    except PomonaError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return pomona.teach_grader(kinds=kinds | {"Good": good})


@pytest.fixture
def offline(monkeypatch):
    def fail(checkpoint):
        raise PomonaError("could not be fetched") from OSError()

    monkeypatch.setattr(weights, "_cached", fail)


def test_every_object_is_named_and_the_saved_grader_needs_no_download(grader, tmp_path, offline):
    graded = grader.grade(LOT.image)
    assert in_true_order(graded).kind.tolist() == [*DEFECT_OF] * 2 + ["good"] * 6
    assert in_true_order(graded).reason.tolist()[:3] == [*DEFECT_OF]
    assert grader.held_out.by_photo
    assert grader.held_out.accuracy > 0.9
    grader.save(tmp_path / "m")
    with threads(1):
        for copy in (pomona.load(tmp_path / "m"), pickle.loads(pickle.dumps(grader))):
            np.testing.assert_array_equal(copy.grade(LOT.image).kind_confidence, graded.kind_confidence)


def test_the_background_is_no_evidence(grader, rng):
    objects = grader.finder.find(LOT.image)
    elsewhere = np.where(objects.ids[..., None] > 0, LOT.image, rng.integers(0, 256, LOT.image.shape, np.uint8))
    embedder = grader.namer.embedder
    np.testing.assert_array_equal(embedder.features(elsewhere, objects), embedder.features(LOT.image, objects))
    np.testing.assert_allclose(grader.grade(elsewhere, objects).score, grader.grade(LOT.image, objects).score)


def test_without_good_samples_there_are_no_verdicts_and_strangers_are_unknown(kinds, offline, cli, tmp_path):
    with pytest.warns(PomonaWarning, match="traits alone"):
        pomona.teach_grader(kinds=kinds).save(tmp_path / "m")
    grader = pomona.load(tmp_path / "m")
    graded = in_true_order(grader.grade(LOT.image))
    assert graded.kind.tolist()[:6] == [*DEFECT_OF] * 2
    assert set(graded.verdict) == {""}
    assert np.isnan(graded.score).all()
    with pytest.warns(PomonaWarning, match="than the teaching samples"):
        strangers = grader.grade(tray(0, "plastic", 5, shape=SHAPE).image)
    with warnings.catch_warnings(action="error", category=PomonaWarning):
        assert set(grader.grade(photos("dark", [7])[0]).kind) == {"<black>"}
    assert strangers.kind.tolist() == ["unknown"] * 5
    assert np.isnan(strangers.kind_confidence).all()
    Image.fromarray(LOT.image).save(tmp_path / "lot.png")
    assert (
        "rejected by" not in cli("grade", tmp_path / "lot.png", "--model", tmp_path / "m", "-o", tmp_path / "o").stdout
    )


def test_known_defects_are_named_offline_too(kinds, good, offline):
    with pytest.warns(PomonaWarning, match="traits alone"):
        grader = pomona.teach_grader(good, kinds)
    assert in_true_order(grader.grade(LOT.image)).reason.tolist()[:3] == [*DEFECT_OF]


def test_confidence_and_held_out_accuracy_hold_on_new_samples(rng):
    means = rng.normal(0, 0.25, (4, 32))

    def drawn(count):
        kinds = np.repeat(np.arange(4), count)
        return KindSamples((means[kinds] + rng.normal(size=(len(kinds), 32)))[:, None], kinds, np.arange(len(kinds)))

    namer = fit_namer(drawn(100), "abcd", None, rejects_only=False)[0]
    new = drawn(1000)
    names = namer.name(None, pomona.Objects(None, {"object": new.photos}), new.inputs[:, 0])
    right = names.kinds == np.array(list("abcd"))[new.kinds]
    assert 0.5 < right.mean() < 0.8
    assert namer.held_out.accuracy == pytest.approx(right.mean(), abs=0.06)
    for band in (names.confidences < 0.6, names.confidences > 0.8):
        assert names.confidences[band].mean() == pytest.approx(right[band].mean(), abs=0.07)


def test_a_photo_is_held_out_whole(rng):
    """Here each photo has a look of its own, and the kinds have none."""
    photo_numbers = np.repeat(np.arange(40), 10)
    inputs = rng.normal(size=(40, 32))[photo_numbers] + rng.normal(0, 0.05, (400, 32))
    samples = KindSamples(inputs[:, None], photo_numbers // 20, photo_numbers)
    assert fit_namer(samples, "ab", None, rejects_only=False)[0].held_out.accuracy < 0.7


def test_pooling_matches_numpy(rng):
    maps = rng.normal(size=(50, 7)).astype(np.float32)
    shares = rng.integers(0, 3, 50, np.uint8)
    mean = np.average(maps, 0, shares)
    spread = np.sqrt(np.average((maps - mean) ** 2, 0, shares))
    np.testing.assert_allclose(_mean_and_log_spread(maps, shares), [*mean, *np.log(spread + 1e-3)], atol=1e-5)


def test_the_page_shows_what_was_set_aside_and_misnamed(kinds, good, offline, tmp_path):
    mixed = tray(4, count=12, defects=["dark"], shape=SHAPE).image
    misfiled = tray(5, count=1, defects=["broken"], shape=SHAPE).image
    with pytest.warns(PomonaWarning):
        grader = pomona.teach_grader([*good, mixed], kinds=kinds | {"<black>": [*kinds["<black>"], misfiled]})
    page = write_teaching_page(grader, tmp_path / "m.pomona").read_text("utf-8")
    assert "photo 3" in [picture.photo for picture in grader.review.set_aside]
    assert "&lt;black&gt;, named " in page
    assert "<black>" not in page
    assert "<h2>Set aside</h2>" in page


def test_a_window_around_the_sample_stops_the_teaching(rng):
    def in_window():
        photo = np.full((150, 200, 3), 200, np.uint8)
        photo[30:120, 50:150] = 25
        photo[disk((150, 200), 100 + rng.integers(-8, 8), 75, rng.integers(28, 34))] = (150, 130, 80)
        return cv2.blur(photo, (3, 3))

    with pytest.raises(PomonaError, match="12 of 12 photos what was found looks like a window"):
        pomona.teach_grader([in_window() for _ in range(12)], finder=pomona.TrayFinder(background="first-row"))


@pytest.mark.filterwarnings("ignore::pomona.PomonaWarning")
def test_wrong_calls_say_what_is_wrong(kinds, good, offline, tmp_path):
    Image.fromarray(good[0]).save(tmp_path / "loose.png")
    calls = {
        "no whole object was found in 4 of the 7 photos": {"good": good + [np.zeros((64, 64, 3), np.uint8)] * 4},
        "needs good samples": {"bad": kinds},
        "loose.png: belongs to no kind": {"kinds": tmp_path},
        "two kinds or more": {"kinds": {"good": good}},
        "call that kind something else": {"kinds": kinds | {"Unknown": good}},
        "go with --method full": {"good": good, "kinds": kinds, "method": "ellipses"},
        "model.safetensors": {"kinds": kinds, "weights": tmp_path},
        "least below the most": {"good": good, "min_length": 9, "max_length": 3},
    }
    for message, arguments in calls.items():
        with pytest.raises(PomonaError, match=message):
            pomona.teach_grader(**arguments)


def test_kinds_are_one_whatever_their_letter_case_and_unknown_defects_are_unnamed(good):
    sources = sources_by_kind(good, {"black": good, "Unknown": good}, {"Black": good})
    assert {kind: len(photos) for kind, photos in sources.items()} == {"good": 3, "Black": 6, UNNAMED: 3}


def test_a_dark_kind_from_a_twelve_bit_camera_stays_dark():
    def taught(convert):
        photos = {"pale": [], "dark": []}
        for radius in (18, 20, 22):
            photo = np.full((70, 70, 3), 5, np.uint8)
            photo[disk((70, 70), 35, 35, radius)] = (240, 220, 200)
            photos["pale"].append(convert(photo))
            photos["dark"].append(convert(photo // 4))
        return pomona.teach_grader(kinds=photos, finder=pomona.TrayFinder(background="first-row"), traits_only=True)

    wide = taught(lambda photo: np.rint(photo / 255 * 4095).astype(np.uint16))
    np.testing.assert_array_equal(wide.namer.discriminant.center, taught(np.asarray).namer.discriminant.center)


@pytest.mark.parametrize(
    ("folders", "refused"),
    [
        (["Good", "moldy"], "moldy"),
        (["monday/good", "monday/moldy"], "moldy"),
        (["sound", "Bad beans"], "Bad beans"),
        (["good"], None),
        (["badajoz", "defect-free", "no defects"], None),
    ],
)
def test_defects_in_a_subfolder_are_not_learned_as_good(tmp_path, folders, refused):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / folder / "a.png")
    if refused:
        with pytest.raises(PomonaError, match=f"{refused}: would be learned as good.*--bad"):
            sources_by_kind(tmp_path, None, None)
    else:
        assert len(sources_by_kind(tmp_path, None, None)["good"]) == len(folders)


def test_an_empty_photo_is_named_with_its_folder(kinds, tmp_path):
    (tmp_path / "borer").mkdir()
    Image.new("RGB", (64, 64)).save(empty := tmp_path / "borer/000.png")
    with pytest.warns(PomonaWarning, match=r"borer.000\.png: no whole object"):
        pomona.teach_grader(kinds=kinds | {"borer": [*kinds["borer"], empty]}, traits_only=True)


def test_a_stranger_is_unknown_though_each_of_its_traits_is_usual(rng):
    """The samples' traits rise and fall together, and the strangers' do not."""
    kinds = np.repeat([0, 1], 100)
    inputs = rng.normal(size=(200, 1)) + kinds[:, None] + rng.normal(0, 0.1, (200, 32))
    namer = fit_namer(KindSamples(inputs[:, None], kinds, np.arange(200)), "ab", None, rejects_only=False)[0]
    strangers = 0.5 + rng.normal(0, 0.5, (50, 32))
    objects = pomona.Objects(None, {"object": np.arange(50)})
    settings, arrays = namer.state()
    assert np.mean(Namer.from_state(settings, arrays).name(None, objects, strangers).kinds == "unknown") > 0.9
    assert "unknown" not in namer.name(None, objects, inputs[:50]).kinds

    del arrays["whitening"]
    without = Namer.from_state(settings, arrays | {"reaches": arrays["reaches"][:, :2]})
    assert np.mean(without.name(None, objects, strangers).kinds == "unknown") < 0.5
