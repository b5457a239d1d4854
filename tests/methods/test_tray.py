import dataclasses

import cv2
import numpy as np
import pytest
from benches import BAR_CENTER, CARD_CENTER, LABEL_CENTER, bench
from helpers import assert_same_objects, figures_on, threads
from scipy.special import expit, softmax

from pomona import PomonaError, TrayFinder
from pomona.demo.solids import DepthRenderer
from pomona.demo.trays import MATERIALS, tray
from pomona.kernels.onnx_runtime import open_session
from pomona.methods.tray import network
from pomona.methods.tray.refusals import check_no_thicket, check_one_ground
from pomona.methods.tray.search import survey

FINDER = TrayFinder()


@pytest.mark.parametrize("material", MATERIALS)
def test_touching_grains_with_shadows_under_vignetting(material):
    figures = figures_on(FINDER, [tray(seed, material, 120, touching=0.4, vignetting=0.7) for seed in range(2)])
    assert figures["f1"] > 0.99
    assert figures["iou"] > 0.92


def test_one_bean_is_not_cut_along_its_crease_and_a_pair_is_two():
    assert len(FINDER.find(cv2.resize(tray(0, count=1, touching=0, shape=(90, 90)).image, None, fx=4, fy=4))) == 1
    assert len(FINDER.find(tray(0, count=2, touching=1, shape=(150, 150)).image)) == 2


def test_a_scanner_frame_goes_but_a_grain_at_the_edge_stays():
    scene = tray(0, "rice", 80, touching=0)
    photo = scene.image.copy()
    photo[:4], photo[:, -5:] = 200, 200
    cv2.ellipse(photo, (0, 300), (17, 6), 0, 0, 360, (220, 215, 190), cv2.FILLED)
    objects = FINDER.find(photo)
    assert (len(objects), objects.touches_border.sum()) == (81, 1)


@pytest.mark.parametrize(
    "photo", [tray(0, count=0).image, np.zeros((1, 1, 3), np.uint8), np.full((2, 700, 3), 255, np.uint8)]
)
def test_an_empty_tray(photo):
    assert len(FINDER.find(photo)) == 0


def test_tiny_grains_in_a_large_photo_at_any_thread_count():
    photo = np.tile(tray(1, "rice", 36, vignetting=0, shape=(420, 420)).image, (2, 10, 1))
    with threads(1):
        objects = FINDER.find(photo)
    assert len(objects) == 720
    assert_same_objects(FINDER.find(photo), objects)


def test_the_first_row_background():
    assert figures_on(TrayFinder(background="first-row"), [tray(0, "rice", vignetting=0)])["f1"] == 1


def discs(centers, radius, color=(120, 80, 40), paper=225, shape=(600, 800)):
    photo = np.full((*shape, 3), paper, np.uint8)
    for center in centers:
        cv2.circle(photo, center, radius, color, cv2.FILLED, cv2.LINE_AA)
    return photo


@pytest.mark.parametrize(
    "margins", [[(8, 8), (8, 8)], [(40, 40), (50, 50)], [(250, 200), (300, 200)], [(0, 90), (60, 60)]]
)
@pytest.mark.parametrize("material", ["rice", "coffee"])
def test_a_table_around_the_sheet(material, margins, rng):
    sheet = tray(0, material, 40).image
    table = (np.pad(sheet, [*margins, (0, 0)]) * 0 + rng.normal((130, 85, 50), 2)).astype(np.uint8)
    table[margins[0][0] :, margins[1][0] :][:720, :960] = sheet
    assert len(FINDER.find(table)) == 40


def test_a_crowded_tray_is_counted_and_a_perforated_belt_is_not():
    centers = [(x, y) for x in range(15, 790, 29) for y in range(15, 590, 29)]
    assert len(FINDER.find(discs(centers, 12))) == len(centers)
    belt = discs(centers, 9, (25, 25, 25), paper=170)
    for number in range(7):
        cv2.ellipse(belt, (80 + 100 * number, 100 + 60 * number), (28, 18), 40 * number, 0, 360, (190, 140, 70), -1)
    try:
        assert len(FINDER.find(belt)) == 7
    except PomonaError as error:
        assert "holes" in str(error)


@pytest.mark.parametrize(("margin", "gap"), [(40, 0), (3, 3)])
def test_grains_packed_like_a_honeycomb(margin, gap):
    pitch, first = 30 + gap, margin + 15
    centers = [
        (x, y)
        for row, y in enumerate(range(first, 600 - first, round(0.87 * pitch) + 1))
        for x in range(first + row % 2 * pitch // 2, 800 - first, pitch)
    ]
    assert len(FINDER.find(discs(centers, 15 if margin > 3 else 14))) == len(centers)


def test_a_smooth_grain_is_not_taken_for_the_tray():
    assert len(FINDER.find(discs([(x, y) for x in range(50, 800, 100) for y in range(50, 600, 100)], 48))) == 48
    assert len(FINDER.find(discs([(160, 120)], 122, shape=(240, 320)))) == 1


@pytest.mark.parametrize("level", [140, 185, 255])
def test_gray_and_white_grains_on_paper(level):
    objects = FINDER.find(discs([(x, y) for x in range(100, 700, 100) for y in (100, 300)], 18, (level,) * 3))
    assert objects.area_px == pytest.approx([np.pi * 18.5**2] * 12, rel=0.1)


def test_clutter_is_set_aside_and_a_stone_is_not():
    photo = bench()
    cv2.fillPoly(photo, [np.array([(820, 600), (850, 590), (868, 615), (850, 640), (822, 630)])], (90, 90, 95))
    objects = FINDER.find(photo)
    assert len(objects) == 25
    assert objects.ids[615, 843]
    for x, y in (CARD_CENTER, LABEL_CENTER, BAR_CENTER):
        assert any(thing.holds(x, y) for thing in objects.set_aside)


def test_a_mixed_sample_keeps_its_small_seeds_and_its_bent_nuts():
    photo = discs([(60 + 70 * number, 540) for number in range(7)], 8, (140, 70, 60))
    for number in range(8):
        cv2.ellipse(photo, (70 + 90 * number, 80), (34, 22), 25 * number, 0, 360, (150, 110, 60), cv2.FILLED)
    for number in range(4):
        cv2.ellipse(photo, (110 + 190 * number, 300), (45, 35), 0, 10, 170, (150, 110, 60), 44)
    assert len(FINDER.find(cv2.GaussianBlur(photo, (0, 0), 0.8))) == 19


def test_doubt_among_several_grounds_fails_the_photo():
    photo = tray(0, count=0, vignetting=0, shape=(300, 600)).image.copy()
    for number in range(8):
        cv2.ellipse(photo, (40 + 75 * number, 150), (24, 16), 30 * number, 0, 360, (120, 80, 40), cv2.FILLED)
    look = survey(photo)
    check_one_ground(look, look.sure, doubts=1)
    look.image[:, :150][look.ids[:, :150] == 0] = (40, 90, 220)
    check_one_ground(look, look.sure, doubts=0)
    with pytest.raises(PomonaError, match="several colors"):
        check_one_ground(look, look.sure, doubts=1)
    with pytest.raises(PomonaError, match="several colors"):
        check_one_ground(dataclasses.replace(look, sample=0.7 * look.sample), look.sure, doubts=0)


def test_unsure_objects_fail_the_photo_only_on_an_uneven_ground(rng):
    photo = np.full((300, 600, 3), 200, np.uint8)
    for number in range(8):
        cv2.ellipse(photo, (40 + 75 * number, 150), (24, 16), 30 * number, 0, 360, (120, 80, 40), cv2.FILLED)
    look = survey(photo)
    unsure = dataclasses.replace(look, sample=0.7 * look.sample)
    check_no_thicket(unsure, look.sure)
    leaves = cv2.resize(rng.integers(0, 256, (15, 30, 3), np.uint8), look.ids.shape[::-1])
    look.image[look.ids == 0] = leaves[look.ids == 0]
    check_no_thicket(look, look.sure)
    with pytest.raises(PomonaError, match="photo of a plant"):
        check_no_thicket(unsure, look.sure)


@pytest.mark.parametrize(("ink", "paper"), [(120, 235), (150, 230)])
def test_flat_gray_seeds_are_no_shadows(rng, ink, paper):
    photo = np.full((240, 320), paper, np.uint8)
    for center in ((50, 45), (150, 55), (250, 50), (80, 150), (200, 180)):
        cv2.circle(photo, center, 20, ink, cv2.FILLED)
    assert len(FINDER.find((photo + rng.normal(0, 2, photo.shape)).astype(np.uint8))) == 5


def test_a_row_of_plain_round_seeds_is_no_strip_of_disks():
    photo = discs([(46, y) for y in (15, 45, 75, 105)], 9, (220,) * 3, paper=30, shape=(120, 200))
    assert len(FINDER.find(photo)) == 4


def test_square_flakes_are_counted_and_a_lone_label_is_not():
    photo = np.full((300, 400, 3), 40, np.uint8)
    photo[100:160, 100:260] = (220, 200, 150)
    assert len(FINDER.find(photo)) == 1
    cv2.putText(photo, "Lot 17", (120, 142), cv2.FONT_HERSHEY_SIMPLEX, 1, (30, 30, 30), 2, cv2.LINE_AA)
    assert len(FINDER.find(photo)) == 0


def test_smooth_round_seeds_get_no_holes():
    stage = DepthRenderer((48, 48), np.random.default_rng(900))
    stage.image[:] = 0.9
    stage.depth[:] = 1.2
    stage.sphere(np.array([0, 0, 1.0]), 0.3, (0.6, 0.5, 0.3))
    objects = FINDER.find(np.tile(stage.photograph("").image, (12, 12, 1)))
    assert len(objects) == 144
    assert objects.ids[24::48, 24::48].all()
    assert objects.solidity.min() > 0.93


def test_rings_keep_their_holes():
    centers = [(100 + 150 * n, 150 + 60 * n) for n in range(5)]
    photo = discs(centers, 30)
    for center in centers:
        cv2.circle(photo, center, 18, (225,) * 3, cv2.FILLED, cv2.LINE_AA)
    assert FINDER.find(photo).area_px == pytest.approx([np.pi * (30.5**2 - 18.5**2)] * 5, rel=0.1)


@pytest.mark.parametrize("zoom", [1, 4, 12])
def test_one_kernel_is_one_object_at_any_size(zoom, rng):
    photo = cv2.resize(tray(0, count=1, touching=0, shape=(90, 90)).image, None, fx=zoom, fy=zoom)
    assert len(FINDER.find((photo + rng.normal(0, 5, photo.shape)).clip(0, 255).astype(np.uint8))) == 1


def test_outlines_are_true_to_the_pixel_in_a_large_photo():
    truth = np.zeros((1500, 2000), np.uint8)
    for number in range(6):
        cv2.ellipse(
            truth, (350 + 650 * (number % 3), 400 + 700 * (number // 3)), (210, 140), 30 * number, 0, 360, 1, -1
        )
    found = FINDER.find(np.uint8([(230, 228, 220), (150, 100, 50)])[truth]).ids > 0
    rim = cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, None) > 0
    assert np.count_nonzero((found != truth) & ~rim) < 0.02 * rim.sum()


def test_tiles_give_what_the_whole_picture_gives(monkeypatch):
    photo = tray(0, shape=(320, 704)).image
    whole = network.predict(photo)
    monkeypatch.setattr(network, "_TILE", 256)
    assert np.abs(network.predict(photo).sample - whole.sample).mean() < 0.002


def test_the_unpacked_cells_are_the_networks_softmax():
    photo = tray(0, count=4, shape=(160, 192)).image
    [cells] = open_session(network.network_bytes(), 1).run(None, {"photo": photo[None]})[0]
    logits = cells.reshape(5, 2, 2, 80, 96).transpose(0, 3, 1, 4, 2).reshape(5, 160, 192)
    prediction = network.predict(photo)
    np.testing.assert_allclose(prediction[:3], softmax(logits[:4], axis=0)[1:], atol=0.002)
    inside = prediction.sample > 0.5
    np.testing.assert_allclose(prediction.centerness[inside], expit(logits[4])[inside], atol=1e-5)
