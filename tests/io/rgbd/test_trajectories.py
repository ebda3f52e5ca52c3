import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.room import lap

POSES = lap(5, 0.7)
TIMES = 1_400_000_000 + np.arange(5) / 8
SHIFTS, TURNS = POSES[:, :3, 3], Rotation.from_matrix(POSES[:, :3, :3]).as_quat()


def table(*columns, header="", separator=" "):
    rows = np.column_stack(columns).tolist()
    return header + "".join(separator.join(map(repr, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (table(TIMES, SHIFTS, TURNS), TIMES),
        (
            table(
                *(TIMES * 1e9, SHIFTS, TURNS[:, [3, 0, 1, 2]], np.zeros((5, 9))),
                header="#timestamp,p_x [m],p_y,p_z,q_w,q_x,q_y,q_z,a,b,c,d,e,f,g,h,i\n",
                separator=",",
            ),
            TIMES,
        ),
        (table(SHIFTS, TURNS, header="x,y,z,qx,qy,qz,qw\n", separator=","), range(5)),
        (table(POSES[:, :3].reshape(5, 12)), range(5)),
        (table(POSES.reshape(5, 16)), range(5)),
        (table(TIMES, POSES.reshape(5, 16)), TIMES),
        ("\n".join(map(table, POSES)), range(5)),
        ("".join(map(table, POSES[:, :3])), range(5)),
        ("".join(table(p, header=f"{n}\t{n}\t{n + 1}\n") for n, p in enumerate(POSES)), range(5)),
    ],
    ids=["TUM", "EuRoC", "untimed", "KITTI", "Replica", "timed", "4x4", "3x4", "Redwood"],
)
def test_text_formats(tmp_path, text, times):
    (tmp_path / "poses.txt").write_text(text, newline="\r\n")
    found = glimt.read_trajectory(tmp_path / "poses.txt")
    np.testing.assert_allclose(found.T_world_camera, POSES, atol=1e-12)
    np.testing.assert_allclose(found.timestamps, times, rtol=0, atol=1e-6)
    assert (found.indices.tolist(), len(found.lost), len(found.keyframes)) == ([*range(5)], 0, 0)


def test_an_array_and_a_folder_with_an_unknown_pose(tmp_path):
    poses = POSES.copy()
    poses[1] = -np.inf  # as in ScanNet
    np.save(tmp_path / "poses.npy", np.float32(poses))
    for number, pose in enumerate(poses):
        np.savetxt(tmp_path / f"{5 * number}.txt", pose)
    for path, times in ((tmp_path / "poses.npy", [0, 2, 3, 4]), (tmp_path, [0, 10, 15, 20])):
        found = glimt.read_trajectory(path)
        assert (found.timestamps.tolist(), found.lost.tolist()) == (times, [1])
        np.testing.assert_allclose(found.T_world_camera, POSES[found.indices], atol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_what_is_written_is_read_back(tmp_path, count):
    numbers = np.arange(count, dtype=np.int32)
    written = glimt.Trajectory(numbers, TIMES[:count], POSES[:count], numbers, numbers[:0])
    glimt.write_trajectory(tmp_path / "path.txt", written)
    found = glimt.read_trajectory(tmp_path / "path.txt")
    np.testing.assert_allclose(found.T_world_camera, POSES[:count], atol=1e-8)
    assert found.timestamps.tolist() == TIMES[:count].tolist()


def test_evo_reads_the_same(data):
    path = data / "rgbd/tum_fr1_rpy/groundtruth.txt"
    theirs = pytest.importorskip("evo.tools.file_interface").read_tum_trajectory_file(path)
    ours = glimt.read_trajectory(path)
    np.testing.assert_array_equal(ours.timestamps, theirs.timestamps)
    np.testing.assert_allclose(ours.T_world_camera, theirs.poses_se3, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows of numbers"),
        (table(SHIFTS, TURNS), "its rows have 7 numbers; they must be timestamp tx"),
        (table(TIMES, SHIFTS, 2 * TURNS), "quaternions of length 1"),
        (table(TIMES, SHIFTS, TURNS)[:-60], "line 5 has"),
        (table(POSES.mT.reshape(5, 16)), "its matrix 1 is not a rotation and a translation"),
        (table(POSES.reshape(-1, 4)[:-1]), "19 rows of 4"),
    ],
    ids=["empty", "short", "long quaternions", "cut", "by columns", "cut matrix"],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(ValueError, match=rf"poses\.txt.*{message}"):
        glimt.read_trajectory(tmp_path / "poses.txt")
