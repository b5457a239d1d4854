import numpy as np
import pytest
from helpers import disk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.measure import regionprops

from pomona import Objects, PomonaError
from pomona.objects.measure import measure


def measured(mask):
    return {name: values[0] for name, values in measure(mask.astype(np.int32), 1).items()}


def test_disk():
    found = measured(disk((200, 200), 100.3, 90.6, 60))
    assert (found["x_px"], found["y_px"]) == pytest.approx((100.3, 90.6), abs=0.05)
    assert found["area_px"] == pytest.approx(np.pi * 60**2, rel=0.002)
    assert found["perimeter_px"] == pytest.approx(2 * np.pi * 60, rel=0.005)
    assert (found["length_px"], found["width_px"]) == pytest.approx((120, 120), abs=1)
    assert min(found["circularity"], found["solidity"]) > 0.985
    assert not found["touches_border"]


@pytest.mark.parametrize("angle", [-75, -30, 0, 20, 45, 89])
@pytest.mark.parametrize("power", [2, 40], ids=["ellipse", "rectangle"])
def test_long_shapes_at_any_angle(angle, power):
    ys, xs = np.indices((240, 240)) - 120.3
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    found = measured(np.abs((xs * cos - ys * sin) / 90) ** power + np.abs((xs * sin + ys * cos) / 30) ** power <= 1)
    assert (found["length_px"], found["width_px"]) == pytest.approx((180, 60), abs=1.2)
    assert found["angle_deg"] == pytest.approx(angle, abs=0.3)


def test_one_pixel_and_nothing():
    found = measured(np.ones((1, 1)))
    assert (found["area_px"], found["solidity"], found["touches_border"]) == (1, 1, True)
    assert all(len(values) == 0 for values in measure(np.zeros((3, 3), np.int32), 0).values())


@given(st.integers(0, 10**6))
def test_random_blobs_match_scikit_image(seed):
    rng = np.random.default_rng(seed)
    blobs = ndimage.label(ndimage.gaussian_filter(rng.normal(size=(40, 90)), 1.5) > 0.05)[0]
    ids = np.where(blobs, (blobs + (np.arange(90) > 50)) % 7 + 1, 0).astype(np.int32)  # touching, and in pieces
    image = rng.integers(0, rng.integers(2, 257), (40, 90, 3)).astype(np.uint8)
    columns = measure(ids, 7, image)
    for region in regionprops(ids, np.dstack([image, rgb2lab(image)])):
        ours = {name: values[region.label - 1] for name, values in columns.items()}
        assert (ours["y_px"], ours["x_px"]) == pytest.approx(region.centroid)
        assert (ours["y0_px"], ours["x0_px"], ours["y1_px"], ours["x1_px"]) == region.bbox
        expected = (region.area, region.perimeter_crofton, region.solidity)
        assert (ours["area_px"], ours["perimeter_px"], ours["solidity"]) == pytest.approx(expected)
        colors = [ours[name] for name in ("red", "green", "blue", "lab_l", "lab_a", "lab_b")]
        assert colors == pytest.approx(region.intensity_mean, abs=0.02)
        if region.eccentricity > 0.3 and region.area > 20:
            assert abs(np.cos(np.radians(ours["angle_deg"]) - region.orientation)) < 1e-5


def test_selecting_objects_keeps_their_numbers():
    objects = Objects(np.array([[1, 2, 0, 3]], np.int32), {"object": np.arange(1, 4), "area_px": np.array([5, 1, 7])})
    large = objects[objects.area_px > 2]
    assert (large.object.tolist(), large.ids.tolist(), large["area_px"].tolist()) == ([1, 3], [[1, 0, 0, 3]], [5, 7])
    assert objects.where(objects.area_px > 2).ids.tolist() == [[1, 0, 0, 2]]
    assert [len(one) for one in objects] == [1, 1, 1]
    with pytest.raises(PomonaError, match="1 values for 2 objects"):
        Objects(objects.ids, {"object": np.arange(2), "area_px": np.ones(1)})
