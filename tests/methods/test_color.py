import cv2
import numpy as np
import pytest
from helpers import assert_same_objects, figures_on, rows_of, threads
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist

import pomona
from pomona import ColorFinder, PomonaError
from pomona.demo.canvas import Canvas
from pomona.demo.scenes import close_up, foliage, seedlings
from pomona.methods.color import painting
from pomona.methods.color.cone import PLANE_WEIGHTS, cone_planes
from pomona.methods.color.names import CHROMA_AXES, color_around, color_from
from pomona.methods.color.patch_kmeans import patch_kmeans


def quaternion_product(p, q):
    return np.array([p[0] * q[0] - p[1:] @ q[1:], *(p[0] * q[1:] + q[0] * p[1:] + np.cross(p[1:], q[1:]))])


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_the_projection_equals_the_quaternion_formula(pixel):
    u, c = np.array([0, *pixel]) - [0, 127.5, 127.5, 127.5], np.array([0, 1, 1, 1]) / np.sqrt(3)
    cuc = quaternion_product(quaternion_product(c, u), c)
    parallel, perpendicular = pomona.decompose(np.uint8([[pixel]]))
    np.testing.assert_allclose([0, *parallel[0, 0]], (u - cuc) / 2, atol=1e-4)
    np.testing.assert_allclose([0, *perpendicular[0, 0]], (u + cuc) / 2, atol=1e-4)


@pytest.mark.parametrize(
    ("color", "chroma"),
    [
        ("red", (170, -85, -85)),
        ("soil", (85, 85, -170)),
        ("sky", (-85, -85, 170)),
        ("green", (-85, 170, -85)),
        ("#f0f", (85, -170, 85)),
    ],
)
def test_the_feature_is_the_chroma_within_thirty_degrees(rng, color, chroma):
    image = rng.integers(0, 256, (40, 50, 3), np.uint8)
    perpendicular = image - image.mean(2, keepdims=True)
    cosine = perpendicular @ chroma / np.linalg.norm(chroma) / (np.linalg.norm(perpendicular, axis=2) + 1e-12)
    expected = perpendicular * (cosine >= np.cos(np.radians(30)) - 1e-9)[..., None]
    np.testing.assert_allclose(pomona.color_feature(image, color), expected, atol=1e-4)


@pytest.mark.parametrize(("patch", "clusters"), [(3, 2), (1, 2), (5, 3), (2, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_filtered_kmeans_matches_lloyd_on_the_patch_matrix(seed, patch, clusters):
    image = close_up(seed, (60, 83)).image
    framed = np.pad(pomona.color_feature(image, "red").astype(float), [(patch // 2,) * 2] * 2 + [(0, 0)], mode="edge")
    patches = np.lib.stride_tricks.sliding_window_view(framed, (patch, patch), (0, 1))[:60, :83].reshape(60 * 83, -1)
    start = np.linspace([0, 0], [61.3, 0.7], clusters)
    centers, labels = np.repeat(start @ CHROMA_AXES, patch**2, axis=1), None
    while not np.array_equal(labels, labels := cdist(patches, centers).argmin(1)):
        centers = np.array(
            [patches[labels == k].mean(0) if (labels == k).any() else centers[k] for k in range(clusters)]
        )
    planes = cone_planes(image, color_from("red"), 30, patch // 2)
    np.testing.assert_array_equal(
        patch_kmeans(planes, (60, 83), patch, start / np.sqrt(PLANE_WEIGHTS))[0].ravel(), labels
    )


def test_the_default_recovers_what_the_published_method_loses():
    photos = [close_up(seed, (375, 500)) for seed in range(4)]
    grown, published = (figures_on(ColorFinder("red", method=method), photos) for method in ("grown", "published"))
    assert published["precision"] > 0.98
    assert min(grown["iou"], grown["f1"]) > 0.88 > published["iou"] + 0.2


@pytest.mark.parametrize("method", ["grown", "published"])
def test_bark_and_soil_are_no_fruit(method, rng):
    canvas = Canvas((480, 640), rng)
    foliage(canvas, 500, 0.9)
    canvas.stick(np.array([300, 200]), 600, 30, 1, (0.33, 0.25, 0.18))
    for photo in (canvas.photograph("").image, seedlings(0).image, np.zeros((1, 1, 3), np.uint8)):
        mask, objects = ColorFinder("red", method=method).segment_and_find(photo)
        assert (len(objects), mask.any()) == (0, False)


@pytest.fixture
def fruit_bowl(rng):
    colors = {
        "red": (0.8, 0.12, 0.12),
        "orange": (0.95, 0.5, 0.08),
        "yellow": (0.92, 0.82, 0.15),
        "green": (0.45, 0.7, 0.15),
        "blue": (0.2, 0.27, 0.65),
        "purple": (0.48, 0.16, 0.55),
    }
    canvas = Canvas((200, 640), rng)
    canvas.image[:] = 0.55
    for place, color in enumerate(colors.values()):
        canvas.ball(np.array([70 + 100 * place, 100]), 36, (color, color), (0, 0))
    return canvas.photograph("", changing_light=0).image, list(colors)


def test_each_color_is_a_class(fruit_bowl, tmp_path):
    photo, names = fruit_bowl
    ColorFinder(names).save(tmp_path / "m")
    objects = pomona.load(tmp_path / "m").find(photo)
    assert objects["class"][np.argsort(objects.x_px)].tolist() == names
    assert objects.area_px == pytest.approx(np.pi * 36**2, rel=0.1)
    assert [len(ColorFinder(name).find(photo)) for name in names] == [1] * 6


def test_hex_values_and_crops(fruit_bowl, tmp_path):
    photo = fruit_bowl[0]
    Image.fromarray(photo[60:140, 530:610]).save(tmp_path / "plum.png")
    for color in ("#7A298C", (122, 41, 140), photo[60:140, 530:610], tmp_path / "plum.png"):
        assert ColorFinder(color).find(photo).x_px == pytest.approx([570], abs=2)


def test_scene_colors_are_mapped_but_not_counted(scenes):
    mask, objects = ColorFinder("red", "sky", "leaf").segment_and_find(scenes[0].image)
    assert set(objects["class"]) == {"red"}
    assert (mask[scenes[0].truth.classes == 2] == 2).mean() > 0.7
    assert (mask[scenes[0].truth.classes == 0] == 3).mean() > 0.7
    plants = seedlings(0)
    assert (ColorFinder("soil", "leaf").segment(plants.image) == plants.truth.classes + 1).mean() > 0.9


@pytest.mark.parametrize("method", ["grown", "published"])
def test_the_thread_count_changes_nothing(method):
    finder, photo = ColorFinder("red", method=method), close_up(1).image
    with threads(1):
        expected = finder.find(photo)
    with threads(3):
        assert_same_objects(finder.find(photo), expected)


@pytest.mark.parametrize(
    ("colors", "options", "message"),
    [
        (["white"], {}, "no hue.*pomona teach"),
        (["#808182"], {}, "no hue"),
        (["#030000"], {}, "no hue"),
        (["reddish"], {}, "one of red"),
        (["red", "RED"], {}, "different names"),
        (["red"], {"clusters": 3}, "has no clusters"),
        (["red"], {"method": "published", "clusters": 1}, "clusters"),
    ],
)
def test_wrong_calls(colors, options, message):
    with pytest.raises(PomonaError, match=message):
        ColorFinder(*colors, **options)


def test_the_command_line_shows_the_features(cli, dataset, tmp_path):
    cli(
        "find",
        dataset / "check/images",
        "--color",
        "red",
        "--color-method",
        "published",
        "--clusters",
        3,
        "--write",
        "report,features",
        "-o",
        tmp_path,
    )
    assert {row["class"] for row in rows_of(tmp_path / "objects.csv")} == {"red"}
    assert cv2.imread(tmp_path / "features/orchard-05.jpg").shape == (960, 1280, 3)
    assert "features/orchard-05.jpg" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("radius", [22, 45, 70])
@pytest.mark.parametrize("gap", [0, 0.15, 0.4])
@pytest.mark.parametrize("staggered", [0, 1])
def test_glossy_fruit_that_lie_close_together_stay_apart(rng, radius, gap, staggered):
    canvas, pitch = Canvas((600, 800), rng), (2 + gap) * radius
    canvas.image[:] = (0.2, 0.3, 0.2)
    for column, row in np.ndindex(4, 3):
        center = pitch * np.array([column + staggered * (row % 2) / 2, row * (0.866 if staggered else 1)]) + 90
        canvas.ball(center, radius, ((0.85, 0.15, 0.15),) * 2, canvas.new_object(1), gloss=1.1)
    found = ColorFinder("red").find(canvas.photograph("").image)
    np.testing.assert_allclose(found.area_px, [np.pi * radius**2] * 12, rtol=0.15)


@pytest.mark.parametrize(
    ("start", "end", "color"),
    [
        ((165, 20), (165, 220), (70, 60, 40)),
        ((60, 90), (260, 160), (200, 200, 190)),
        ((165, 20), (165, 135), (50, 110, 40)),
    ],
)
def test_a_twig_joins_a_fruits_pieces_and_adds_nothing_to_its_area(start, end, color):
    photo = np.full((240, 320, 3), (50, 110, 40), np.uint8)
    cv2.circle(photo, (160, 120), 30, (200, 40, 40), cv2.FILLED)
    cv2.line(photo, start, end, color, 5)
    visible = (photo == (200, 40, 40)).all(2).sum()
    cv2.circle(photo, (147, 133), 4, (255, 255, 255), cv2.FILLED)  # a highlight is part of the fruit
    objects = ColorFinder("red").find(photo)
    assert objects.area_px == pytest.approx([visible], rel=0.05)
    assert objects.ids[133, 147] == 1


def balls(rng, shape, centers, radius, color, ground):
    canvas = Canvas(shape, rng)
    canvas.image[:] = ground
    for center in centers:
        canvas.ball(np.array(center), radius, (color, color), canvas.new_object(1), gloss=0.6)
    return canvas.photograph("", changing_light=0)


@pytest.fixture
def eggs(rng):
    """Three touching rows of faintly orange balls on striped rods, beside a floor of their color."""
    canvas = Canvas((384, 300), rng)
    canvas.image[:] = np.where(np.arange(384) % 12 < 5, 0.15, 0.6)[:, None, None]
    canvas.image[:, 250:] = (0.6, 0.47, 0.38)
    for column, row in np.ndindex(5, 3):
        center = np.array([50 + 32 * column, 120 + 34 * row])
        canvas.ball(center, 16, ((0.85, 0.62, 0.42),) * 2, canvas.new_object(1), gloss=0.1)
    return canvas.photograph("", changing_light=0)


def test_faint_fruit_claims_neither_the_belt_nor_the_floor(eggs):
    mask, objects = ColorFinder("orange").segment_and_find(eggs.image)
    assert len(objects) == 15
    assert not mask[cv2.dilate(eggs.truth.classes, np.ones((11, 11), np.uint8)) == 0].any()


@pytest.mark.parametrize("tiles", [(1, 6), (5, 1), (4, 4)])
def test_strips_and_mosaics_need_no_widening(eggs, tiles):
    assert len(ColorFinder("orange").find(np.tile(eggs.image, (*tiles, 1)))) == 15 * np.prod(tiles)


def test_a_few_tiny_fruit_get_a_closer_look(rng):
    centers = [(200 + 230 * place, 300 + 150 * place) for place in range(6)]
    photo = balls(rng, (1500, 2000), centers, 10, (0.7, 0.15, 0.15), 0.8).image
    np.testing.assert_allclose(ColorFinder("red").find(photo).area_px, [np.pi * 10**2] * 6, rtol=0.2)


def test_a_closer_look_finds_no_fruit_in_reddish_soil():
    clods = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(1000, 1000, 2)), (0, 0), 6)
    light, redness = (clods / clods.std()).transpose(2, 0, 1)[..., None]
    photo = ((120, 100, 85) * np.exp(0.3 * light) + redness * (11, -5.5, 0)).clip(0, 255).astype(np.uint8)
    assert len(ColorFinder("red").find(photo)) == 0


def test_widening_fixes_the_working_size(eggs):
    assert ColorFinder("orange").widened(2).model.predict(np.tile(eggs.image, (4, 4, 1))).shape == (1024, 800)


def test_olive_beans_are_green_and_have_no_halo_of_paper():
    photo = np.full((300, 600, 3), (200, 190, 180), np.uint8)
    for place, color in enumerate([(112, 105, 62), (180, 148, 80), (180, 148, 80)]):
        cv2.circle(photo, (100 + 200 * place, 154), 48, (185, 168, 152), cv2.FILLED)
        cv2.circle(photo, (100 + 200 * place, 150), 40, color, cv2.FILLED)
    objects = ColorFinder("yellow", "green").find(photo)
    assert objects["class"][np.argsort(objects.x_px)].tolist() == ["green", "yellow", "yellow"]
    assert objects.area_px == pytest.approx(np.pi * 40**2, rel=0.05)
    assert [len(ColorFinder(name).find(photo)) for name in ("green", "yellow")] == [1, 2]


def test_a_fringe_does_not_make_a_yellow_bean_green():
    photo = np.full((200, 300, 3), (105, 175, 215), np.uint8)
    cv2.circle(photo, (150, 100), 30, (150, 145, 85), cv2.FILLED)
    cv2.circle(photo, (153, 100), 27, (170, 135, 60), cv2.FILLED)
    assert ColorFinder("green", "yellow").find(photo)["class"].tolist() == ["yellow"]


def test_the_count_is_the_same_wherever_the_color_is_sampled(rng):
    centers = [(70 + 62 * column, 80 + 90 * row) for column, row in np.ndindex(5, 2)]
    photo = balls(rng, (260, 400), centers, 30, (0.85, 0.2, 0.1), (0.2, 0.35, 0.15)).image
    offsets = [(0, 0), (-12, -14), (22, 8), (0, 24), (-24, 0)]  # the middle, the highlight, and the shaded rim
    colors = {color_around(photo, (70 + x) / 400, (80 + y) / 260) for x, y in offsets}
    assert [len(ColorFinder(color).find(photo)) for color in colors] == [10] * 5


def test_a_speck_that_floods_the_shade_around_it_is_dropped():
    ids = np.repeat([[1, 0, 2]], 10, axis=0)
    match = np.repeat([[-0.2, 0.0, -0.2]], 10, axis=0)
    match[:5, 0] = match[0, 2] = 0.2
    painting._drop_colorless(ids, match, least_match=0.04)
    assert np.unique(ids, axis=0).tolist() == [[1, 0, 0]]


def test_what_is_far_from_round_is_found_by_its_color():
    photo = np.full((400, 400, 3), (50, 110, 40), np.uint8)
    for x in (100, 250):
        cv2.ellipse(photo, (x, 200), (60, 140), 0, -70, 70, (200, 30, 30), 18)
    pepper = (photo[..., 0] == 200).sum() / 2
    assert ColorFinder("red").find(photo).area_px == pytest.approx([pepper] * 2, rel=0.1)


@given(st.integers(1, 40), st.integers(1, 900), st.integers(0, 2**31), st.booleans())
def test_objects_lie_in_the_mask_of_any_picture(height, width, seed, upright):
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 9, 3), np.uint8)
    photo = cv2.resize(coarse, (height, width) if upright else (width, height))
    mask, objects = ColorFinder("red", "green").segment_and_find(photo)
    assert mask.shape == photo.shape[:2]
    assert mask[objects.ids > 0].all()
