import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pomona import Objects, PomonaError
from pomona.core.pose import Pose
from pomona.io.poses import read_poses

# A camera 1 m up that looks along the robot's x, with the robot's y to its left.
MATRIX = [[0, 0, 1, 0.2], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]]
FIXED = {
    "matrix.json": json.dumps({"matrix": MATRIX}),
    "flat.json": json.dumps(np.ravel(MATRIX).tolist()),
    "matrix.txt": "\n".join(" ".join(map(str, row)) for row in MATRIX),
    "tf.yaml": "transform:\n  translation: {x: 0.2, y: 0, z: 1}\n  rotation: {w: 0.5, x: -0.5, y: 0.5, z: -0.5}\n",
    "one.csv": "x;y;z;qx;qy;qz;qw\n0,2;0;1;-0,5;0,5;-0,5;0,5\n",
}


@pytest.mark.parametrize("name", FIXED)
def test_a_fixed_pose_moves_centers_and_turns_directions(tmp_path, name):
    (tmp_path / name).write_text(FIXED[name])
    names = ("x_m", "y_m", "z_m", "approach_x", "approach_y", "approach_z")
    columns = dict(zip(names, np.array([[0.1, 0.3, 2, 0, 0, 1], [np.nan] * 6]).T, strict=True))
    moved = read_poses(tmp_path / name).at("a.jpg").apply(Objects(None, {"object": np.array([1, 2])} | columns))
    np.testing.assert_allclose([moved[name][0] for name in names], [2.2, -0.1, 0.7, 1, 0, 0], atol=1e-12)
    assert np.isnan(moved.z_m[1])


def test_quaternions_turn_as_in_scipy():
    turn = Rotation.from_rotvec([0.3, -1.1, 0.7])
    np.testing.assert_allclose(Pose.from_quaternion((0, 0, 0), turn.as_quat()).rotation, turn.as_matrix(), atol=1e-12)


def test_a_pose_for_each_photo(tmp_path):
    (tmp_path / "poses.csv").write_text("Image,x,y,z,qx,qy,qz,qw\nA.jpg,1,0,0,0,0,0,1\nb,2,0,0,0,0,0,1\n")
    poses = read_poses(tmp_path / "poses.csv")
    assert [poses.at(name).translation[0] for name in ("row/a.jpg", "b.png")] == [1, 2]
    with pytest.raises(PomonaError, match=r"poses\.csv: has no pose for c\.jpg"):
        poses.at("c.jpg")


def test_a_no_break_space_in_a_name_is_a_space(tmp_path):
    (tmp_path / "poses.csv").write_text("image,x,y,z,qx,qy,qz,qw\nrow\u00a01.jpg,1,0,0,0,0,0,1\n", "utf-8")
    assert read_poses(tmp_path / "poses.csv").at("row 1.jpg").translation[0] == 1


def test_a_trajectory_is_interpolated_and_never_extended(tmp_path):
    (tmp_path / "tum.txt").write_text("# time x y z qx qy qz qw\n12 4 0 0 0 0 -0.70711 -0.70711\n10 0 0 0 0 0 0 1\n")
    poses = read_poses(tmp_path / "tum.txt")
    angle = np.pi / 8
    np.testing.assert_allclose(poses.at(time_s=10.5).points([1, 0, 0]), [1 + np.cos(angle), np.sin(angle), 0])
    with pytest.raises(PomonaError, match=r"run from 10\.000 to 12\.000 s"):
        poses.at(time_s=13)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps(np.transpose(MATRIX).tolist()), "goes by rows"),
        ("a.json", json.dumps(np.diag([1, 1, -1, 1]).tolist()), "mirrors"),
        ("a.yaml", "translation: [0, 0, 0]\nrotation: [0, 90, 0]", "quaternion"),
        ("a.csv", "image,x,y,z,qx,qy,qz,qw\na,0,0,,0,0,0,1", "row 2: z is empty"),
        ("a.yaml", "translation: [0, 0, 0]\nrotation: {x: 0, y: 0, z: 0}", "rotation has no w"),
        ("a.yaml", "", "is no pose file"),
        ("a.txt", "", "holds no pose"),
        ("a.txt", "# time x y z qx qy qz qw\n", "holds no pose"),
    ],
)
def test_what_is_no_rigid_transform_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(PomonaError, match=f"{name}: .*{message}"):
        read_poses(tmp_path / name)


def test_one_row_gives_no_pose_to_namesakes(tmp_path):
    (tmp_path / "poses.csv").write_text("image,x,y,z,qx,qy,qz,qw\na.jpg,1,0,0,0,0,0,1\nleft/a,2,0,0,0,0,0,1\n")
    poses = read_poses(tmp_path / "poses.csv")
    poses.check_names(["left/a.jpg", "right/a.jpg", "right/b.jpg"])
    with pytest.raises(PomonaError, match=r"poses\.csv: a\.jpg fits both middle/a\.jpg and right/a\.jpg"):
        poses.check_names(["middle/a.jpg", "right/a.jpg"])
