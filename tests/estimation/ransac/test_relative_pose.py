import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import glimt
from tests.estimation.ransac.scenes import LENSES, PINHOLE, calibrated, pose_errors, weighted_rays
from tests.helpers import assert_same_bytes


def test_exact_matches_give_the_exact_pose_from_few_samples(device):
    """Only the five-point solver can find it, and with the right one of the four poses."""
    for seed in range(20):
        _, source, target, true = calibrated(seed, deep=20, noise=0)
        options = {"threshold": 0.05, "max_iterations": 3, "device": device}
        estimate = glimt.find_relative_pose(source, target, PINHOLE, **options)
        assert (estimate.kind, estimate.inliers.all()) == ("general", True)
        np.testing.assert_allclose(estimate.matrix, true, atol=1e-8)


@pytest.mark.parametrize("move", [None, (0, 0, -1), (1, 0, 0)], ids=["any", "ahead", "aside"])
@pytest.mark.parametrize("cameras", [LENSES[:1] * 2, LENSES[1:], LENSES[2:] * 2], ids=range(3))
def test_any_motion_and_lens_despite_wrong_matches(device, move, cameras):
    _, source, target, true = calibrated(1, deep=300, wrong=450, move=move, cameras=cameras)
    estimate = glimt.find_relative_pose(source, target, *cameras, device=device)
    assert (estimate.kind, estimate.alternative) == ("general", None)
    assert (pose_errors(estimate.matrix, true) < (0.4, 1.5)).all()
    assert estimate.inliers[:300].mean() > 0.97
    assert estimate.inliers[300:].mean() < 0.02
    assert 0.22 < estimate.rmse < 0.38
    assert np.linalg.norm(estimate.matrix[:3, 3]) == pytest.approx(1)


def test_the_result_is_where_finite_differences_end_too(device):
    """A wrong Jacobian would stop elsewhere. So wide a threshold leaves a squared loss."""
    _, source, target, true = calibrated(2, deep=200, noise=0.02)
    p, q = weighted_rays(source), weighted_rays(target)

    def pose_at(change):
        pose = true.copy()
        pose[:3, :3] = Rotation.from_rotvec(change[:3]).as_matrix() @ true[:3, :3]
        pose[:3, 3] += change[3:]
        return pose

    def errors(change):
        pose = pose_at(change)
        essential = np.cross(pose[:3, 3], pose[:3, :3], axisb=0, axisc=0)
        lines = np.hstack([p @ essential.T, q @ essential])
        return np.vecdot(q, lines[:, :3]) / np.linalg.norm(lines, axis=1)

    best = pose_at(least_squares(errors, np.zeros(6), xtol=1e-14, x_scale=1e-4).x)
    found = glimt.find_relative_pose(source, target, PINHOLE, threshold=2, device=device).matrix
    assert (pose_errors(found, best) < 0.01 * pose_errors(true, best)).all()


def test_a_plane_gives_the_right_pose_or_both(device):
    twins = 0
    for seed in range(12):
        _, source, target, true = calibrated(seed, flat=300, wrong=100)
        estimate = glimt.find_relative_pose(source, target, PINHOLE, device=device)
        assert estimate.kind == "planar"
        poses = [pose for pose in (estimate.matrix, estimate.alternative) if pose is not None]
        assert any((pose_errors(pose, true) < (0.4, 3)).all() for pose in poses), seed
        twins += len(poses) - 1
    assert 0 < twins < 12


def test_a_few_matches_off_a_plane_settle_it(device):
    for seed in range(6):
        _, source, target, true = calibrated(seed, deep=25, flat=600, wrong=100)
        estimate = glimt.find_relative_pose(source, target, PINHOLE, device=device)
        assert (estimate.kind, estimate.alternative) == ("general", None)
        assert (pose_errors(estimate.matrix, true) < (0.2, 1.5)).all()


@pytest.mark.parametrize("camera", LENSES, ids=range(3))
def test_a_rotation_has_no_direction(device, camera):
    for seed in range(4):
        scene = {"deep": 200, "wrong": 200, "move": (0, 0, 0), "cameras": (camera, camera)}
        _, source, target, true = calibrated(seed, **scene)
        estimate = glimt.find_relative_pose(source, target, camera, device=device)
        assert (estimate.ok, estimate.kind) == (True, "rotation")
        assert not estimate.matrix[:3, 3].any()
        assert pose_errors(estimate.matrix, true)[0] < 0.03


def test_near_points_before_a_far_background_give_the_direction(device):
    points, source, _, true = calibrated(3, deep=500)
    points[30:] *= 1e5
    target = PINHOLE.project(points @ true[:3, :3].T + true[:3, 3])
    estimate = glimt.find_relative_pose(source, target, PINHOLE, device=device)
    assert estimate.kind == "general"
    assert estimate.inliers.mean() > 0.98
    assert (pose_errors(estimate.matrix, true) < (0.1, 1)).all()


def test_points_behind_the_cameras_do_not_fit(device):
    points, source, target, true = calibrated(4, deep=120, noise=0, move=(1, 0, 0))
    behind = -points[:20] @ true[:3, :3].T + true[:3, 3]
    target[:20] = PINHOLE.project(-behind)
    estimate = glimt.find_relative_pose(source, target, PINHOLE, device=device)
    assert estimate.inliers.tolist() == [False] * 20 + [True] * 100


def test_what_cannot_be_trusted(device):
    def reason(source, target):
        estimate = glimt.find_relative_pose(source, target, PINHOLE, device=device)
        assert (estimate.ok, estimate.matrix, estimate.inliers.any()) == (False, None, False)
        return estimate.reason

    _, source, target, true = calibrated(5, wrong=300)
    assert reason(source, target)
    assert "only 4 pairs" in reason(source[:4], target[:4])
    assert "only 0 pairs" in reason(source * np.nan, target)
    line = np.linspace((-2, -1, 6), (2, 1, 9), 80)
    moved = line @ true[:3, :3].T + true[:3, 3]
    for noise in (0, 0.3):
        jitter = np.random.default_rng(0).normal(0, noise, (2, 80, 2))
        assert "line" in reason(*(PINHOLE.project([line, moved]) + jitter))


def test_device_input_and_other_devices_give_the_same(device):
    _, source, target, _ = calibrated(6, deep=100, wrong=60)
    source[0], target[1] = np.nan, np.inf
    expected = glimt.find_relative_pose(source, target, PINHOLE, device=glimt.devices()[0])
    sent = (glimt.asarray(xy, device=device) for xy in (source, target))
    estimate = glimt.find_relative_pose(*sent, PINHOLE)
    assert estimate.inliers.device is device
    assert_same_bytes(estimate.inliers.numpy(), expected.inliers)
    np.testing.assert_allclose(estimate.matrix, expected.matrix, atol=1e-9)
    assert not expected.inliers[:2].any()


def test_a_matrix_is_not_a_camera():
    with pytest.raises(TypeError, match=r"target_camera is a ndarray.*from_matrix"):
        glimt.find_relative_pose(np.zeros((9, 2)), np.zeros((9, 2)), PINHOLE, PINHOLE.matrix)
