"""Whole public scenes with the default settings, against their references."""

import numpy as np
import pytest

import glimt
from benchmarks.reconstruction import SCENES, accuracy, run_command
from benchmarks.surveys import center_errors, pose_auc
from glimt.geometry import poses
from tests.scenes import orbit

# The photos, the fewest points, and bounds on the mean error, the median distance and the AUC.
REQUIRED = {
    "bonsai": (292, 90_000, {"auc": 92.5}),
    "herz-jesus": (8, 0, {"median": 0.005}),
    "herz-jesus-given": (8, 0, {"median": 0.004}),
    "castle": (19, 0, {"median": 0.035}),
    "caliterra": (75, 25_000, {"pixels": 0.5}),
    "golf": (20, 0, {}),
    "kitchen": (200, 0, {"median": 0.03}),
}


def test_kermit(data):
    report = glimt.reconstruct(data / "photos" / "kermit")
    (model,) = report.models
    assert (len(model.names), len(model.points) >= 600, report.errors[0] <= 0.5) == (11, True, True)
    assert model.cameras[0].fx == pytest.approx(690, rel=0.05)


@pytest.mark.large
@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", REQUIRED)
def test_scene(name, tmp_path):
    scene, (photos, points, bounds) = SCENES[name](tmp_path), REQUIRED[name]
    _, _, report = run_command(scene, tmp_path / "out", ["--no-undistort"])
    model = glimt.read_reconstruction(tmp_path / "out" / "unrectified" / "0")
    found = accuracy(model, scene, photos)
    assert (found["placed"], report["left_out"]) == (photos, {})
    assert found["points"] >= points
    for key, bound in bounds.items():
        assert found[key] >= bound if key == "auc" else found[key] <= bound
    if name == "golf":  # a walk straight ahead
        steps = np.diff(model.centers, axis=0)
        assert poses.lengths(np.diff(steps, axis=0)).max() < 0.5 * np.median(poses.lengths(steps))
    if name == "caliterra":  # nearly flat ground, whose GPS altitudes drift
        assert report["models"][0]["unit"] == "metre"
        middle = model.points[abs(model.points[:, 2] - np.median(model.points[:, 2])) < 20]
        assert abs(np.linalg.eigh(np.cov(middle.T))[1][2, 0]) > np.cos(np.radians(5))


def test_the_measures_of_error():
    model = orbit(np.random.default_rng(0), photos=10)
    turn = poses.from_twist(np.array([0.3, -1, 2, 5, 6, 7])) * (3, 3, 3, 1)
    truth, found = model.T_world_camera, model.transformed(turn).T_world_camera
    assert center_errors(found[:, :3, 3], truth[:, :3, 3]).max() < 1e-9
    assert pose_auc(found, truth, 10) == pytest.approx(100)
    assert pose_auc(found[:9], truth[:9], 10) == pytest.approx(80)
    found[9] = found[9] @ poses.from_twist(np.radians([0, 0.5, 0, 0, 0, 0]))
    assert pose_auc(found, truth, 10) == pytest.approx(90)
