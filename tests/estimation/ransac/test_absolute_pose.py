import cv2
import numpy as np
import pytest

import glimt
from tests.estimation.ransac.scenes import LENSES, PINHOLE, calibrated, pose_errors
from tests.helpers import assert_same_bytes


@pytest.mark.parametrize("focal", [300, 700, 30_000])
def test_one_or_two_samples_of_exact_pairs_give_the_exact_pose(device, focal):
    camera = glimt.Camera(focal, focal, 400, 300)
    for seed in range(20):
        points, xy, _, motion = calibrated(seed, deep=8, noise=0, cameras=(camera, camera))
        world = (points - motion[:3, 3]) @ motion[:3, :3]
        options = {"threshold": 0.5, "max_iterations": 2, "device": device}
        estimate = glimt.find_absolute_pose(world, xy, camera, **options)
        np.testing.assert_allclose(estimate.matrix, motion, atol=1e-7)


@pytest.mark.parametrize("camera", LENSES, ids=range(3))
@pytest.mark.parametrize("scene", ["deep", "flat"])
def test_any_lens_despite_wrong_pairs(device, camera, scene):
    points, _, xy, true = calibrated(1, **{scene: 100}, wrong=600, cameras=(PINHOLE, camera))
    estimate = glimt.find_absolute_pose(points, xy, camera, device=device)
    assert estimate.inliers[:100].all()
    assert estimate.inliers[100:].sum() <= 2
    assert pose_errors(estimate.matrix, true)[0] < 0.25
    np.testing.assert_allclose(estimate.matrix[:3, 3], true[:3, 3], atol=0.03)
    assert 0.35 < estimate.rmse < 0.6


def test_the_result_is_opencvs_least_squares(device):
    """A wrong Jacobian would stop elsewhere."""
    points, _, xy, true = calibrated(2, deep=60)
    _, turn, shift = cv2.solvePnP(points, xy, PINHOLE.matrix, None)
    best = np.hstack([cv2.Rodrigues(turn)[0], shift])
    found = glimt.find_absolute_pose(points, xy, PINHOLE, threshold=20, device=device).matrix
    assert abs(found[:3] - best).max() < 0.2 * abs(true[:3] - best).max()


def test_map_coordinates_and_four_corners(device):
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
    true = calibrated(3, move=(-0.3, 0.2, 3))[-1]
    xy, origin = PINHOLE.project(corners @ true[:3, :3].T + true[:3, 3]), (5e5, 5e6, 100)
    found = glimt.find_absolute_pose(corners + origin, xy, PINHOLE, min_inliers=4, device=device)
    centre, true_centre = (np.linalg.inv(pose)[:3, 3] for pose in (found.matrix, true))
    np.testing.assert_allclose(centre - origin, true_centre, atol=1e-6)


def test_points_behind_the_camera_and_nan_do_not_fit(device):
    points, xy, _, _ = calibrated(4, deep=50)
    points[:10] *= -1
    points[10], xy[11] = np.nan, np.inf
    sent = (glimt.asarray(values, device=device) for values in (points, xy))
    estimate = glimt.find_absolute_pose(*sent, PINHOLE)
    assert_same_bytes(estimate.inliers.numpy(), np.arange(50) >= 12)
    assert np.isfinite(estimate.matrix).all()


def test_what_cannot_be_trusted(device):
    points, _, xy, _ = calibrated(5, wrong=500)
    assert not glimt.find_absolute_pose(points, xy, PINHOLE, device=device)
    assert "only 3" in glimt.find_absolute_pose(points[:3], xy[:3], PINHOLE, device=device).reason
    line, rng = np.linspace((-2, -1, 6), (2, 1, 9), 80), np.random.default_rng(0)
    for noise in (0, 0.002):
        rough, xy = line + rng.normal(0, noise, line.shape), PINHOLE.project(line)
        assert "line" in glimt.find_absolute_pose(rough, xy, PINHOLE, device=device).reason
    with pytest.raises(ValueError, match=r"points has shape \(80, 2\); it must be \(N, 3\)"):
        glimt.find_absolute_pose(xy, line, PINHOLE, device=device)
