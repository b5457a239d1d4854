"""Each kind of vector kernel against a plain reference. They are few and import little, because they run again for
other processors (`make test-processors`) and under emulation."""

import os

import cv2
import numpy as np
import pytest

from pomona.grading.mean_shift import modes_of
from pomona.kernels.nearest import nearest
from pomona.kernels.processor import REGISTER_BYTES
from pomona.methods.fast.prototype_stage import DIMENSIONS, NO_PLANES, PrototypeStage
from pomona.methods.multiedit.model import MultieditModel, neighbor_features
from pomona.surfaces.cells import cell_sums


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_registers_are_those_of_the_named_processor():
    expected = {"x86-64-v3": [32], "generic": [16]}.get(os.environ.get("NUMBA_CPU_NAME"), [16, 32, 64])
    assert REGISTER_BYTES in expected


def test_nearest_finds_the_first_of_the_nearest(rng):
    queries = rng.integers(0, 5, (150, 3)).astype("f4")
    references = rng.integers(0, 5, (40, 3)).astype("f4")
    expected = np.square(queries[:, None] - references).sum(2).argmin(1)
    np.testing.assert_array_equal(nearest(queries, references), expected)


@pytest.mark.parametrize("width", [1, 32, 75])
def test_multiedit_ranks_the_classes_by_their_nearest_prototypes(rng, width):
    photo = rng.integers(0, 256, (9, width, 3), np.uint8)
    prototypes = rng.integers(0, 256, (12, 11)).astype("f4")
    found = MultieditModel(prototypes, np.array([0, 4, 8, 12]), 3, max(9, width)).predict(photo)
    features = neighbor_features(photo, *np.indices((9, width)).reshape(2, -1), 3)
    distances = np.square(features[:, None] - prototypes).sum(2).reshape(-1, 3, 4).min(2)
    best, second, _ = np.sort(distances).T
    np.testing.assert_array_equal(found.classes.ravel(), distances.argmin(1))
    np.testing.assert_allclose(found.confidence.ravel(), (second + 1) / (best + second + 2), rtol=1e-6)


@pytest.mark.parametrize("color_radius", [15, 16, 254], ids=["bytes", "shorts", "widest"])
@pytest.mark.parametrize(("shape", "radius"), [((45, 50), 20), ((260, 2), 127), ((2, 260), 127)])
def test_mean_shift_matches_opencv(rng, shape, radius, color_radius):
    """Most neighbors lie a whole color radius away, which strains the sums, and some at the ends of the range."""
    palette = np.uint8([[100, 100, 100], [115, 100, 100], [100, 85, 100], [105, 108, 111], [0, 0, 0], [255, 255, 255]])
    photo = palette[rng.choice(6, shape, p=[0.05, 0.7, 0.05, 0.1, 0.05, 0.05])]
    expected = cv2.pyrMeanShiftFiltering(photo, radius, color_radius, maxLevel=0)
    np.testing.assert_array_equal(modes_of(photo, None, radius, color_radius), expected)


@pytest.mark.parametrize("noise", [4, 9, 12])
def test_mean_shift_matches_opencv_where_whole_windows_are_alike(rng, noise):
    photo = (rng.integers(0, noise, (70, 90, 3)) + np.arange(90)[:, None] // 15 + (240 - noise, 0, 100)).astype("u1")
    photo[20:30, 10:18] = (200, 30, 90)
    np.testing.assert_array_equal(modes_of(photo, None, 8, 15), cv2.pyrMeanShiftFiltering(photo, 8, 15, maxLevel=0))


def test_a_prototype_stage_is_a_softmax_over_distances(rng):
    planes = rng.normal(size=(3, 2, 80)).astype("f4")
    metric = rng.normal(0, 0.4, (DIMENSIONS, 4)).astype("f4")
    prototypes = rng.normal(0, 0.4, (5, DIMENSIONS + 1)).astype("f4")
    stage = PrototypeStage(metric, prototypes, np.array([0, 2, 5]), rng.random(5, np.float32))
    mapped = planes.reshape(3, -1).T @ metric[:, :-1].T + metric[:, -1]
    votes = np.exp(prototypes[:, -1] - np.square(mapped[:, None] - prototypes[:, :-1]).sum(2) / 2)
    votes /= votes.sum(1, keepdims=True)
    expected = [votes[:, :2].sum(1), votes[:, 2:].sum(1), votes @ stage.centerness]
    np.testing.assert_allclose(stage.scores([(planes, NO_PLANES)]).reshape(3, -1), expected, atol=1e-3)


def test_cell_sums_are_the_moments_of_each_square_of_points(rng):
    points = rng.uniform(1, 2, (8, 12, 3)).astype("f4")
    points[1, 2] = np.nan
    cells = points.reshape(2, 4, 3, 4, 3).transpose(4, 0, 2, 1, 3).reshape(3, 6, 16)
    read = np.isfinite(cells[0])
    x, y, z = np.nan_to_num(cells).astype(float)
    expected = np.stack([read, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z], 1).sum(2)
    np.testing.assert_allclose(cell_sums(points)[:, :10], expected, rtol=1e-5)
