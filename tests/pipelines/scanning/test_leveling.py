import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.room import pose_at
from glimt.pipelines.scanning.leveling import level_world

FLOOR, CEILING, WALL, SIDE = (0, -1, 0), (0, 1, 0), (0, 0, -1), (1, 0, 0)  # normals; y is down


def tilt_found(normals, pitch, roll, seed):
    """In degrees, for noisy planes among clutter, in a world that is turned at random."""
    rng = np.random.default_rng(seed)
    noisy = np.repeat(normals, 1000, axis=0) + rng.normal(0, 0.08, (1000 * len(normals), 3))
    noisy = np.vstack([noisy, rng.normal(size=(150 * len(normals), 3))])
    noisy /= np.linalg.norm(noisy, axis=1, keepdims=True)
    cameras = [pose_at((0, 0, 0), yaw, *np.radians([pitch, roll])) for yaw in (-0.1, 0, 0.1)]
    world = np.eye(4)
    world[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    mesh = glimt.Mesh(-noisy, np.empty((0, 3), np.int32), noisy).transformed(world)
    to_level = level_world(mesh, world @ cameras) @ world
    assert np.linalg.det(to_level) == pytest.approx(1)
    return np.degrees(np.arccos(min(-to_level[2, 1], 1)))


@pytest.mark.parametrize(
    ("normals", "pitch", "roll"),
    [
        ([FLOOR, WALL, SIDE], -25, 20),
        ([FLOOR, WALL, WALL, WALL], -60, 0),
        ([CEILING, WALL, WALL, SIDE], 12, -10),
        ([WALL, WALL, SIDE], -30, 15),
        ([FLOOR], -70, 5),
        ([WALL], 0, 0),
        ([WALL], -20, 0),
    ],
    ids=["corner", "steep", "looking up", "no floor", "table", "one wall", "one wall, from above"],
)
def test_up_is_found_however_the_camera_is_held(normals, pitch, roll):
    assert max(tilt_found(normals, pitch, roll, seed) for seed in range(3)) < 1.5


def levelled(sequence):
    options = {"voxel_size": 0.02, "level": True, "align": False}
    return glimt.scan(sequence, poses=sequence.ground_truth(), **options)


def test_a_real_kitchens_table_is_level_and_as_high_as_tables_are(data):
    mesh = levelled(glimt.read_rgbd(data / "rgbd/7scenes_kitchen")[::3]).mesh
    table = mesh.vertices[(np.abs(mesh.vertices[:, 2] - 0.74) < 0.04) & (mesh.normals[:, 2] > 0.99)]
    slopes = np.polynomial.polynomial.polyvander2d(*table.T[:2], (1, 1))[:, :3]
    assert len(table) > 1000
    assert np.degrees(np.hypot(*np.linalg.lstsq(slopes, table[:, 2])[0][1:])) < 1


def test_up_is_that_of_motion_capture_though_the_camera_rolls(data):
    camera = glimt.Camera(517.3, 516.5, 318.6, 255.3)
    report = levelled(glimt.read_rgbd(data / "rgbd/tum_fr1_rpy", camera=camera)[::3])
    assert np.degrees(np.arccos(report.T_world_source[2, 2])) < 5
