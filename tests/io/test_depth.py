import numpy as np
import pytest
from helpers import damaged
from hypothesis import given
from PIL import Image
from pypcd4 import Encoding, PointCloud

from pomona import Camera, PomonaError, read_camera, read_points

CAMERA = Camera(500, 501, 4.5, 2.5, 0.001)
DEPTH = np.arange(1000, 1060, dtype=np.uint16).reshape(6, 10) * (np.arange(10) != 3).astype(np.uint16)
FILES = {
    "own.json": '{"fx": 500, "FY": 501.0, "cx": 4.5, "cy": 2.5, "depth_scale": 1e-3}',
    "open3d.JSON": '{"width": 10, "height": 6,\n\t"intrinsic_matrix": [500, 0, 0, 0, 501, 0, 4.5, 2.5, 1]}',
    "ros.yaml": "image_width: 10\nimage_height: 6\ncamera_matrix:\n  data: [5e2, 0, 4.5, 0, 501, 2.5, 0, 0, 1]\n",
    "echo.yml": "K: [490, 0, 4, 0, 490, 2, 0, 0, 1]\nP: [500, 0, 4.5, 0, 0, 501, 2.5, 0, 0, 0, 1, 0]\n---\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_camera_files(tmp_path, name, encoding):
    (tmp_path / name).write_text(FILES[name], encoding, newline="\r\n")
    np.testing.assert_equal(read_camera(tmp_path / name, 0.001).points(DEPTH), CAMERA.points(DEPTH))
    assert read_camera(tmp_path / name).depth_scale == (0.001 if name == "own.json" else None)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_camera_file_gives_a_camera_or_a_clear_error(tmp_path, name):
    @given(damaged(FILES[name].encode()))
    def check(content):
        (tmp_path / name).write_bytes(content)
        try:
            assert read_camera(tmp_path / name).fx > 0
        except PomonaError as error:
            assert name in str(error)
            assert "\n" not in str(error)

    check()


@pytest.mark.parametrize("unit", [0.001, 0.00025, 0.0002])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
def test_depth_in_any_unit(tmp_path, unit, suffix):
    values, path = DEPTH * round(0.001 / unit), tmp_path / f"a{suffix}"
    np.save(path, values) if suffix == ".npy" else Image.fromarray(values).save(path)
    np.testing.assert_allclose(read_points(path, Camera(500, 501, 4.5, 2.5, unit)), CAMERA.points(DEPTH), rtol=1e-6)


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_floats_are_meters(tmp_path, hole):
    Image.fromarray(np.where(DEPTH, DEPTH / 1000, hole).astype(np.float32)).save(tmp_path / "a.tiff")
    np.testing.assert_allclose(read_points(tmp_path / "a.tiff", CAMERA), CAMERA.points(DEPTH), rtol=1e-6)


@pytest.mark.parametrize("unit", [0.001, 0.00025, 0.0002])
def test_only_the_highest_16_bit_value_is_a_hole(unit):
    meters = Camera(5, 5, 1, 1, unit).meters(np.array([[65535, 65534], [1, 0]], np.uint16))
    assert np.isnan(meters).tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_organized_clouds(tmp_path, encoding):
    cloud = PointCloud.from_xyz_points(CAMERA.points(DEPTH).reshape(-1, 3))
    cloud.save(tmp_path / "list.pcd", encoding)
    cloud.metadata.width, cloud.metadata.height = 10, 6
    cloud.save(tmp_path / "grid.pcd", encoding)
    np.testing.assert_allclose(read_points(tmp_path / "grid.pcd"), CAMERA.points(DEPTH), atol=1e-6)
    with pytest.raises(PomonaError, match=r"list\.pcd: .*unorganized"):
        read_points(tmp_path / "list.pcd")


def test_nothing_is_guessed(tmp_path):
    Image.fromarray(DEPTH).save(tmp_path / "depth.png")
    Image.fromarray(DEPTH.astype(np.uint8)).convert("RGB").save(tmp_path / "colored.png")
    Image.new("I;16", (320, 240)).save(tmp_path / "large.png")
    np.save(tmp_path / "millimeters.npy", DEPTH.astype(float))
    np.save(tmp_path / "code.npy", np.array([print], object))
    for name, camera, message in [
        ("depth.png", None, "needs its camera"),
        ("depth.png", Camera(1, 1, 0, 0), "unit of depth is unknown"),
        ("depth.png", Camera(1, 1, 0, 0, 0.001, (480, 640)), "calibrated for"),
        ("large.png", Camera(500, 500, 319.5, 239.5, 0.001), "another size"),
        ("colored.png", CAMERA, "preview"),
        ("millimeters.npy", CAMERA, "--depth-scale"),
        ("code.npy", CAMERA, "cannot be read"),
    ]:
        with pytest.raises(PomonaError, match=f"{name}: .*{message}"):
            read_points(tmp_path / name, camera)
