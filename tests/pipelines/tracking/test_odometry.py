"""What a robot needs: a pose that never jumps, its covariance, and a world of its choice."""

import numpy as np
import pytest

import glimt
from benchmarks.room import pose_at
from tests.pipelines.tracking.playing import gaps, lost, played, steps


def test_a_loop_moves_the_map_but_not_the_odometry(fast, walk):
    frames, _, _ = played(walk.with_focal_length_times(1.05), fast, self_calibrate=False)
    of_map, of_odometry = (
        np.abs(gaps(steps([getattr(f, name) for f in frames]), steps(walk.truth))).max(axis=1)
        for name in ("T_world_camera", "T_odometry_camera")
    )
    loop = of_map.argmax()
    assert frames[loop + 1].closed_loop
    usual = of_odometry[:loop].max()
    assert of_map[loop] > 3 * usual
    assert of_odometry[loop:].max() <= usual


def test_odometry_goes_on_in_a_submap_and_its_covariance_covers_the_error(fast, walk):
    frames, _, _ = played(walk.covered(range(10, 25)), fast)
    assert {(f.submap, f.T_odometry_camera, f.covariance) for f in frames[10:25]} == {(None,) * 3}
    assert {(frame.ok, frame.submap) for frame in frames[25:45]} == {(False, 25)}
    assert {frame.submap for frame in frames[:10] + frames[-3:]} == {0}
    np.testing.assert_array_equal(frames[25].T_odometry_camera, frames[9].T_odometry_camera)
    assert frames[25].covariance.diagonal().min() >= 1e6

    errors = gaps(steps([f.T_odometry_camera for f in frames[25:]]), steps(walk.truth[25:]))
    assert np.abs(errors).max() < 0.005  # also where the submaps join
    covariances = np.array([frame.covariance for frame in frames[26:]])
    squares = np.vecdot(errors, np.linalg.solve(covariances, errors[..., None])[..., 0])
    assert squares.max() < 22.5  # chi-square's 99.9%, with six degrees of freedom
    assert np.sqrt(covariances.diagonal(axis1=1, axis2=2)).max() < 0.01


def test_predictions_carry_the_odometry_over_a_gap(fast, walk):
    recording = walk.picked([0, 1, 2, 30, 31]).covered([2])
    tracker = recording.tracker(fast, T_world_start=walk.truth[0])
    pairs = zip(recording.frames, pose_at((1, 2, 3), 1) @ recording.truth, strict=True)
    frames = [tracker.track(*frame, predicted=pose) for frame, pose in pairs]
    assert lost(frames) == [2, 3, 4]
    assert np.abs(gaps(frames[4].T_odometry_camera, walk.truth[31])).max() < 0.01


def test_the_world_can_be_set_at_the_start_and_moved_later(fast, walk):
    recording, start, move = walk.picked(range(4)), pose_at((1, 2, 3), 1, 2), pose_at((9, 0, 1), 2)
    plain, tracker = recording.tracker(fast), recording.tracker(fast, T_world_start=start)
    (_, expected), (frames, trajectory) = recording.played(plain), recording.played(tracker)
    np.testing.assert_allclose(
        trajectory.T_world_camera, start @ expected.T_world_camera, atol=1e-9
    )
    assert np.abs(gaps([frames[0].T_world_camera, frames[0].T_odometry_camera], start)).max() < 1e-9
    middle = plain.cloud().points.mean(axis=0)
    tracker.transform(move)
    np.testing.assert_allclose(
        tracker.cloud().points.mean(axis=0), (move @ start @ [*middle, 1])[:3], atol=0.05
    )
    later, expected = tracker.track(*walk.frames[4]), plain.track(*walk.frames[4])
    np.testing.assert_allclose(later.T_world_camera, move @ start @ expected.T_world_camera)
    np.testing.assert_allclose(later.T_odometry_camera, start @ expected.T_odometry_camera)


@pytest.mark.parametrize("pose", [np.eye(3), 2 * np.eye(4), np.full((4, 4), np.nan)])
def test_a_pose_that_is_none_is_named(fast, walk, pose):
    with pytest.raises(ValueError, match="T_world_start"):
        glimt.RGBDTracker(walk.camera, T_world_start=pose)
    with pytest.raises(ValueError, match="predicted"):
        walk.tracker(fast).track(*walk.frames[0], predicted=pose)


def test_the_cloud_keeps_its_detail_in_map_coordinates(fast, walk):
    tracker, far = walk.tracker(fast), np.eye(4)
    far[:3, 3] = 500_000, 5_000_000, 100
    walk.picked(range(3)).played(tracker)
    near = tracker.cloud()
    tracker.transform(far)
    np.testing.assert_allclose(tracker.cloud().points - far[:3, 3], near.points, atol=1e-6)
