import json
import runpy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import assert_same_objects, disk, rows_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.stats import binomtest

import pomona
from pomona import PomonaError, PomonaWarning, Scale
from pomona.demo.scenes import orchard
from pomona.demo.trays import DEFECTS, tray
from pomona.grading.descriptors import Describer, without_spurs
from pomona.grading.ellipses import Ellipse, fit_ellipse
from pomona.grading.full import _nearest
from pomona.grading.judge import threshold_for
from pomona.grading.lot import wilson
from pomona.grading.regions import mean_shift_regions, merged
from pomona.methods.learning.augmentation import toned
from pomona.objects.measure import measure

LOT = tray(9, defects=DEFECTS * 2)


@pytest.fixture(scope="module")
def good():
    return [tray(seed).image for seed in range(3)]


@pytest.fixture(scope="module")
def grader(good):
    return pomona.teach_grader(good)


def reasons(graded, scene=LOT):
    """By true object, the defective ones first."""
    true_ids = scene.truth.ids[graded.y_px.round().astype(int), graded.x_px.round().astype(int)]
    return graded.reason[np.argsort(true_ids)].tolist()


def test_each_defect_is_rejected_for_its_reason(grader, tmp_path):
    grader.save(tmp_path / "m")
    graded = pomona.load(tmp_path / "m").grade(LOT.image)
    assert_same_objects(graded, grader.grade(LOT.image, grader.finder.find(LOT.image)))
    assert reasons(graded)[:8] == ["too dark", "spotted", "broken", "undersized"] * 2
    assert sum(map(bool, reasons(graded)[8:])) <= 4


def test_rotation_changes_little(grader):
    """The finder draws a turned photo's outlines a pixel differently, so scores are compared on the same outlines."""
    straight = grader.grade(LOT.image)
    ids = np.ascontiguousarray(np.rot90(straight.ids))
    turned = pomona.Objects(ids, straight.columns | measure(ids, len(straight)))
    changes = np.abs(grader.grade(np.rot90(LOT.image), turned).score / straight.score - 1)
    assert np.median(changes) < 0.04
    assert changes.max() < 0.25
    rejects = [(graded.verdict == "reject").sum() for graded in (straight, grader.grade(np.rot90(LOT.image)))]
    assert abs(rejects[0] - rejects[1]) <= 1


def test_bad_kernels_among_the_teaching_ones_are_set_aside():
    grader = pomona.teach_grader([tray(seed, defects=DEFECTS).image for seed in range(3)])
    assert 10 <= grader.calibrated.set_aside <= 16
    assert all(reasons(grader.grade(LOT.image))[:8])


def test_known_kinds_are_named_and_unknown_ones_still_caught(good):
    bad = {
        "borer": [tray(5, count=12, defects=["spotted"] * 12).image],
        "black": [tray(6, count=12, defects=["dark"] * 12).image],
    }
    assert reasons(pomona.teach_grader(good, bad).grade(LOT.image))[:4] == ["black", "borer", "broken", "undersized"]


def test_with_a_scale_another_resolution_grades_alike(good):
    grader = pomona.teach_grader([cv2.resize(photo, None, fx=2, fy=2) for photo in good], scale=Scale(mm_per_px=0.125))
    graded = grader.grade(cv2.resize(LOT.image, None, fx=2.5, fy=2.5), scale=Scale(mm_per_px=0.1))
    assert 8 <= (graded.verdict == "reject").sum() <= 14
    with pytest.raises(PomonaError, match="needs a scale"):
        grader.grade(LOT.image)


@pytest.mark.parametrize(
    ("photo", "way"), [(toned(LOT.image, [0.6] * 3), "darker"), (cv2.resize(LOT.image, None, fx=1.4, fy=1.4), "larger")]
)
def test_other_light_or_scale_is_noticed(grader, photo, way):
    with pytest.warns(PomonaWarning, match=way):
        grader.grade(photo)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("zoom", "gains"), [(1.15, [1.06, 1, 0.94]), (0.87, [0.94, 1, 1.06]), (1, [1, 1.06, 1])])
def test_the_next_lot_is_accepted_but_for_its_defects(grader, zoom, gains):
    photo = cv2.resize(cv2.multiply(LOT.image, (*gains, 0)), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    graded = grader.grade(photo)
    true_ids = LOT.truth.ids[(graded.y_px / zoom).astype(int), (graded.x_px / zoom).astype(int)]
    assert (graded.verdict[np.isin(true_ids, [1, 2, 3, 5, 6, 7])] == "reject").all()
    assert (graded.verdict[true_ids > 8] == "reject").mean() <= 0.1


@pytest.mark.filterwarnings("ignore::pomona.PomonaWarning")
@pytest.mark.parametrize("defect", DEFECTS)
def test_a_wholly_defective_lot_is_rejected(grader, defect):
    assert (grader.grade(tray(7, count=20, defects=[defect] * 20).image).verdict == "reject").mean() >= 0.9


def test_stated_size_limits_reject(good, tmp_path):
    pomona.teach_grader(good, min_length=43, max_length=46).save(tmp_path / "m")
    graded = pomona.load(tmp_path / "m").grade(good[0])
    outside = (graded.length_px < 43) | (graded.length_px > 46)
    assert (graded.verdict[outside] == "reject").all()
    assert (graded.verdict[~outside] == "accept").mean() > 0.9
    assert {"undersized", "oversized"} <= set(graded.reason[outside])


@pytest.mark.parametrize("method", ["full", "ellipses"])
def test_a_blemish_is_measured_and_located(method):
    def plain(seed):
        return tray(seed, "plastic", 60, touching=0, vignetting=0).image

    grader = pomona.teach_grader([plain(0), plain(1)], method=method)
    photo = plain(2)
    objects = pomona.TrayFinder().find(photo)
    spot = (round(objects.x_px[0]) + 5, round(objects.y_px[0]) - 3)
    photo[disk(photo.shape[:2], *spot, 4)] //= 3
    photo[objects.ids == 2] //= 3
    graded = grader.grade(photo, objects)
    assert (graded.fault_x_px[0], graded.fault_y_px[0]) == pytest.approx(spot, abs=2)
    assert graded.blemished_share[:2] == pytest.approx([50 / (0.72 * objects.area_px[0]), 1], abs=0.04)
    assert np.median(graded.blemished_share[2:]) < 0.02
    assert np.isnan(graded.fault_x_px[1])


def test_a_bite_is_located(grader):
    objects = grader.finder.find(tray(3, count=1).image)
    y, x = np.argwhere(objects.ids)[0]
    photo = tray(3, count=1).image
    bite = disk(photo.shape[:2], x, y, 11)
    photo[bite] = photo[y - 15, x]
    ids = objects.ids * ~bite
    graded = grader.grade(photo, pomona.Objects(ids, objects.columns | measure(ids, 1)))
    assert graded.fault.tolist() == ["broken"]
    assert np.hypot(graded.fault_x_px[0] - x, graded.fault_y_px[0] - y) == pytest.approx(11, abs=2.5)


def test_a_spur_of_the_outline_is_no_fault_but_a_bite_stays(grader):
    photo = tray(3, count=1).image
    objects = grader.finder.find(photo)
    ids = objects.ids.copy()
    y, x = np.argwhere(ids)[0]
    ids[y - 8 : y, x : x + 2] = 1
    assert grader.grade(photo, pomona.Objects(ids, objects.columns | measure(ids, 1))).fault.item() != "broken"
    bitten = disk((101, 101), 50, 50, 50) & ~disk((101, 101), 50, 0, 20)
    opened = without_spurs(bitten, 8)[1:-1, 1:-1].astype(bool)
    assert (opened <= bitten).all()
    assert opened.sum() > 0.98 * bitten.sum()


def test_a_color_corrected_photo_is_graded_as_corrected(grader):
    objects = grader.finder.find(LOT.image)
    expected = grader.grade(LOT.image, objects).score
    objects.corrected_image = LOT.image
    np.testing.assert_array_equal(grader.grade(LOT.image // 2, objects).score, expected)


@pytest.mark.parametrize(("x", "is_cut"), [(60, False), (49.6, False), (35, True), (-40, True)])
def test_only_a_real_cut_by_the_edge_hides_the_shape(x, is_cut):
    ids = disk((120, 120), x, 60, 49.7).astype(np.int32)
    objects = pomona.Objects(ids, {"object": np.array([1])} | measure(ids, 1))
    assert (objects.touches_border.item(), Describer().cut(objects).item()) == (x < 60, is_cut)


def test_photos_of_one_object_teach_nothing_else():
    photos = [np.full((90, 120, 3), 30, np.uint8) for _ in range(12)]
    for number, photo in enumerate(photos):
        photo[disk((90, 120), 40, 45, 20 + number % 3)] = (200, 180, 120)
    photos[3][disk((90, 120), 95, 45, 12)] = (200, 180, 120)
    grader = pomona.teach_grader(photos, finder=pomona.TrayFinder(background="first-row"), false_reject=0.1)
    assert len(grader.finder.find(photos[3])) == 2
    assert grader.review.counts == {"good": 12}


def test_a_saved_grader_keeps_its_own_settings(grader, tmp_path):
    judge = replace(grader.judge, settings=replace(grader.judge.settings, neighbors=9, lot_tolerance=(1, 0, 0, 0)))
    judge = replace(judge, describer=replace(judge.describer, skin=replace(judge.describer.skin, margin=3.5)))
    pomona.Grader(grader.finder, judge, grader.calibrated, grader.baseline).save(tmp_path / "m")
    loaded = pomona.load(tmp_path / "m").judge
    assert (loaded.settings, loaded.describer) == (judge.settings, judge.describer)


def test_too_few_samples_are_said(good):
    with pytest.warns(PomonaWarning, match="too few.*takes 999"):
        pomona.teach_grader(good, false_reject=0.001)
    with pytest.raises(PomonaError, match="hold 4 whole objects"):
        pomona.teach_grader([tray(0, count=4).image])


def test_another_finders_objects(finder):
    grader = pomona.teach_grader([orchard(seed).image for seed in range(8)], finder=finder, false_reject=0.05)
    assert 0 <= (grader.grade(orchard(9).image).verdict == "reject").mean() < 0.3
    assert set(grader.grade(orchard(9).image)["class"]) == {"apple"}


def test_ellipses_catch_colors_but_not_shapes(tmp_path):
    lot = tray(9, "plastic", defects=DEFECTS, vignetting=0)
    pomona.teach_grader([tray(seed, "plastic", vignetting=0).image for seed in range(3)], method="ellipses").save(
        tmp_path / "m"
    )
    grader = pomona.load(tmp_path / "m")
    assert reasons(grader.grade(lot.image, pomona.TrayFinder().find(lot.image)), lot)[:4] == [
        "too dark",
        "spotted",
        "",
        "",
    ]


def test_merging_keeps_similar_regions_and_drops_spots_and_strangers():
    crop, inside = np.full((60, 60, 3), (150, 120, 60), np.uint8), disk((60, 60), 30, 30, 28)
    crop[:, 40:], crop[:14] = (170, 135, 60), (30, 200, 60)
    crop[disk((60, 60), 20, 35, 4)] = (130, 100, 60)
    regions = mean_shift_regions(crop, inside)
    assert len(np.unique(regions[inside])) == 4
    np.testing.assert_array_equal(merged(crop, regions), inside & (crop[..., 0] >= 150))


@pytest.mark.parametrize("tilt", [-1.2, 0.0, 0.7, 1.5])
def test_an_ellipse_is_found_again_from_its_points(tilt):
    true, colors = Ellipse(120, 130, 100, 40, tilt), np.indices((256, 256)).reshape(2, -1).T
    assert fit_ellipse(colors[true.holds(colors)]) == pytest.approx(true, abs=0.02, rel=0.02)


def test_ellipse_accuracy():
    ellipse_accuracy = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/ellipses.py"))["ellipse_accuracy"]
    reference = Ellipse(128, 128, 80, 80, 0)
    others = [reference, reference._replace(length=160), reference._replace(width=60), reference._replace(x=10)]
    assert [ellipse_accuracy(other, reference) for other in others] == pytest.approx([1, 0.5, 0.75, 0], abs=0.01)


def test_the_threshold_keeps_its_rate(rng):
    assert np.mean([1 - threshold_for(rng.random(99), 0.05) for _ in range(1000)]) == pytest.approx(0.05, abs=0.003)


@given(st.integers(1, 500), st.floats(0, 1))
def test_intervals_match_scipy(count, share):
    hits = round(share * count)
    assert wilson(hits / count, count)[1:] == pytest.approx(
        binomtest(hits, count).proportion_ci(method="wilson"), abs=1e-4
    )


def test_neighbors_match_brute_force(rng):
    points, references = rng.random((9, 6), np.float32), rng.random((40, 6), np.float32)
    squares = cdist(points, references, "sqeuclidean")
    distances, neighbors = _nearest(points, references.T.copy(), 3)
    np.testing.assert_array_equal(neighbors, squares.argsort(1)[:, :3])
    np.testing.assert_allclose(distances, np.sort(squares, 1)[:, :3].mean(1), rtol=1e-5)


def test_the_command_line_from_teaching_to_scoring(cli, good, tmp_path):
    def one(seed, *defects):
        return tray(seed, count=1, defects=defects, touching=0, vignetting=0, shape=(90, 90)).image

    photos = {f"teach/{seed}": one(seed) for seed in range(60)} | {
        f"known/<b>/{seed}": one(seed, "dark") for seed in range(3)
    }
    photos |= {f"check/good/{seed}": one(seed) for seed in range(60, 64)}
    photos |= {f"check/defective/{kind}": one(70, kind) for kind in DEFECTS} | {"check/defective/none": good[0][:9, :9]}
    for name, photo in photos.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(tmp_path / f"{name}.png")
    cli("teach-grader", tmp_path / "teach", "--bad", tmp_path / "known", "-o", tmp_path / "m")
    assert json.loads(cli("info", tmp_path / "m", "--json").stdout)["kinds_of_defect"] == ["<b>"]
    printed = cli("grade", tmp_path / "check", "--model", tmp_path / "m", "-o", tmp_path / "out").stdout
    rows = rows_of(tmp_path / "out/objects.csv")
    defects = sum(row["image"].startswith("defective") for row in rows)
    assert f"{defects / len(rows):.1%} rejected by count" in printed
    assert {row["image"]: row["reason"] for row in rows}["defective/dark.png"] == "<b>"
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert (page.count("data:image/jpeg"), "<b>&lt;b&gt;</b>" in page) == (defects, True)
    figures = json.loads(cli("score", tmp_path / "out", "--truth", tmp_path / "check", "--json").stdout)
    assert [figures[name] for name in ("auroc", "good_rejected", "defects_caught")] == pytest.approx([0.8, 0, 0.8])


def test_ellipses_learn_neither_a_vignetted_sheet_nor_a_few_bad_kernels():
    scene = tray(3, defects=2 * DEFECTS)
    with pytest.warns(pomona.PomonaWarning, match="first row"):
        grader = pomona.teach_grader([scene.image], method="ellipses", false_reject=0.05)
    assert grader.calibrated.samples + grader.calibrated.set_aside == len(scene.truth.boxes)
    assert 2 <= grader.calibrated.set_aside <= (grader.grade(scene.image).verdict == "reject").sum() <= 14
