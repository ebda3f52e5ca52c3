"""Calibrations that are given, and those that the tracker finds."""

import dataclasses

import numpy as np
import pytest

import glimt
from benchmarks import rgbd
from benchmarks.room import Room, lap, pose_at, waving
from tests.pipelines.tracking.playing import SMALL, gaps, lost, played

OFFSET = pose_at((0.06, 0.01, -0.01), 0.03, 0.1, 0.02)


@pytest.fixture(scope="module")
def two_cameras():
    depth_room = Room(size=(120, 128), focal=90, distortion=(-0.1, 0, 0, 0))
    return rgbd.with_two_cameras(Room(size=SMALL), depth_room, OFFSET, lap(60)[:6])


def test_a_given_calibration_is_used_and_poses_are_the_colour_cameras(device, two_cameras):
    tracker = two_cameras.tracker(device, T_world_start=two_cameras.truth[0])
    trajectory = two_cameras.played(tracker)[1]
    assert np.abs(gaps(trajectory.T_world_camera, two_cameras.truth)).max() < 0.004
    assert (tracker.alignment, tracker.color_camera) == (None, two_cameras.camera)
    assert tracker.depth_camera == two_cameras.calibration["depth_camera"]
    np.testing.assert_allclose([tracker.T_color_depth, tracker.T_camera_depth], [OFFSET] * 2)
    np.testing.assert_array_equal(tracker.T_camera_color, np.eye(4))


def test_it_is_saved_with_the_map(fast, two_cameras, tmp_path):
    tracker = two_cameras.tracker(fast, T_world_start=two_cameras.truth[0])
    two_cameras.picked(range(4)).played(tracker)
    tracker.save(tmp_path / "map.npz")
    found = glimt.RGBDTracker.load(tmp_path / "map.npz", device=fast).locate(*two_cameras.frames[5])
    assert np.abs(gaps(found.T_world_camera, two_cameras.truth[5])).max() < 0.005


def test_a_found_calibration_can_be_given_the_next_time(fast, data):
    kitchen = rgbd.recorded(data, "7scenes_kitchen").picked(range(8))
    finder = kitchen.tracker(fast)
    found = kitchen.played(finder)[1]
    assert finder.color_camera.fx == pytest.approx(525, abs=8)
    calibration = {"depth_camera": finder.depth_camera, "T_color_depth": finder.T_color_depth}
    user = dataclasses.replace(kitchen, camera=finder.color_camera, calibration=calibration)
    given = user.played(user.tracker(fast))[1]
    assert np.abs(gaps(steps(given), steps(found, finder.T_camera_color))).max() < 0.005


def steps(trajectory, offset=None):
    path = trajectory.T_world_camera if offset is None else trajectory.T_world_camera @ offset
    return np.linalg.inv(path[:-1]) @ path[1:]


def test_a_bend_in_the_depth_is_found_and_taken_out(fast, walk):
    true = walk.picked(range(24))
    recording, tracker = rgbd.bent(true, ripples=0), true.tracker(fast)
    error = recording.played(tracker)[1].errors(true.truth).ate
    assert error < played(recording, fast, self_calibrate=False)[2].ate / 5

    raw = recording.frames[5][1].copy()
    raw[0, :2] = 0, 65535
    corrected, metres = tracker.corrected_depth(raw), true.frames[5][1][1:] / 1000
    assert (corrected.dtype, corrected[0, :2].tolist()) == (np.float32, [0, 0])
    before, after = (np.std(1 / z[1:] - 1 / metres) for z in (raw / 1000, corrected))
    assert after < before / 5


def test_asking_for_the_correction_between_frames_changes_no_pose(fast, walk):
    recording = rgbd.bent(walk.picked(range(14)))
    tracker = recording.tracker(fast)
    expected = recording.played(tracker)[0]
    tracker.reset()
    for (color, depth), unasked in zip(recording.frames, expected, strict=True):
        pose = tracker.track(color, depth).T_world_camera
        np.testing.assert_array_equal(pose, unasked.T_world_camera)
        corrected = tracker.corrected_depth(depth)
    assert np.abs(corrected - depth / 1000).max() > 0.005


def test_a_rolling_shutter_and_a_lag_are_taken_out(fast):
    recording = rgbd.with_rolling_shutter(Room(size=SMALL), waving, 24, readout=0.3, lag=0.1)
    with_it, without = (played(recording, fast, self_calibrate=on)[2].ate for on in (True, False))
    assert with_it < min(0.004, without / 2)


@pytest.mark.parametrize("fault", [lambda same: same, rgbd.as_by_stereo, rgbd.as_by_phone])
def test_noise_is_not_taken_for_a_bend(fast, walk, fault):
    tracker, recording = walk.tracker(fast), fault(walk.picked(range(20)))
    assert lost(recording.played(tracker)[0]) == []
    wall = np.full(SMALL, 2000, np.uint16)
    assert np.std(tracker.corrected_depth(wall)) < 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"T_color_depth": pose_at((25, 0, 0))}, "in metres"),
        ({"T_color_depth": np.eye(4)[:3]}, r"T_color_depth has shape \(3, 4\)"),
        ({"depth_camera": np.eye(3)}, "depth_camera=.*must be a glimt.Camera"),
        ({"depth_camera": glimt.Camera(585, 585, 320, 240)}, "depth_camera does not fit"),
        ({"self_calibrate": "no"}, "must be True, False or None"),
    ],
)
def test_a_wrong_calibration_is_named(fast, walk, options, message):
    with pytest.raises((TypeError, ValueError), match=f"(?s){message}"):
        walk.tracker(fast, **options).track(*walk.frames[0])


@pytest.mark.large
def test_the_whole_recordings(fast, data):
    frames, _, errors = played(rgbd.recorded(data, "tum_fr1_rpy_whole"), fast)
    assert (lost(frames), errors.ate < 0.018, errors.ate_max < 0.07) == ([], True, True)
    kitchen = rgbd.recorded(data, "7scenes_kitchen_whole")
    frames, _, errors = played(kitchen, fast)
    assert (lost(frames), errors.ate < 0.03) == ([], True)
    tracker = kitchen.tracker(fast, self_calibrate=True)
    trajectory = kitchen.played(tracker)[1]
    truth = rgbd.kitchen_by_sfm(data) @ np.linalg.inv(tracker.T_camera_color)
    assert trajectory.errors(truth).ate < 0.015
