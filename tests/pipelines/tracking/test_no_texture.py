"""Following the camera by depth alone."""

import numpy as np
import pytest

from benchmarks.rgbd import as_by_stereo, bent, kitchen_by_sfm, recorded, rendered
from benchmarks.room import Room, pose_at, waving
from tests.pipelines.tracking.playing import SMALL, gaps, lost, played

TO_A_CORNER = {"yaw": 0.8, "pitch": -0.35}


@pytest.fixture(scope="module")
def bare_room():
    return Room(size=SMALL, twins=True)


@pytest.fixture(scope="module")
def corner(bare_room):
    path = [
        pose_at((0.03 * t, 0.01 * t, -0.02 * t), roll=0.02 * t, **TO_A_CORNER) for t in range(10)
    ]
    return rendered(bare_room, path)


def test_a_black_corner_is_followed(device, corner):
    frames, _, errors = played(corner.picked(range(4)).blacked_out(), device)
    assert lost(frames) == []
    assert {frame.inliers for frame in frames} == {0}
    assert errors.ate_max < 0.003


@pytest.mark.parametrize("level", [3, 200])
def test_so_is_a_dim_or_a_bare_one_with_the_sensors_noise(fast, corner, level):
    rng = np.random.default_rng(0)
    noisy = corner.changed(lambda c, z: (np.uint8(rng.normal(level, 2, SMALL).clip(0)), z))
    frames, _, errors = played(noisy, fast)
    assert lost(frames) == []
    assert errors.ate_max < 0.003


@pytest.mark.parametrize("fault", [lambda same: same, bent, as_by_stereo])
@pytest.mark.parametrize(
    ("place", "turn"),
    [((0, 0, 1.2), {}), ((0, 0, 0.5), {"pitch": -0.5})],
    ids=["a wall", "a wall and the floor"],
)
def test_shapes_that_leave_a_direction_open_are_lost(fast, bare_room, place, turn, fault):
    """Even with a true prediction, which is no measurement."""
    path = [pose_at(np.add(place, (0.03 * t, 0, 0)), **turn) for t in range(4)]
    recording = fault(rendered(bare_room, path)).blacked_out(range(1, 4))
    tracker = recording.tracker(fast)
    frames = [tracker.track(*f, predicted=p) for f, p in zip(recording.frames, path, strict=True)]
    assert lost(frames) == tracker.trajectory().lost.tolist() == [1, 2, 3]
    assert "shape" in frames[1].reason


def test_the_lights_go_out_and_come_on_again(fast):
    recording = rendered(Room(size=SMALL), waving(np.arange(20) / 2)).blacked_out(range(3, 16))
    frames, _, errors = played(recording, fast)
    assert lost(frames) == []
    assert errors.ate_max < 0.005


def test_a_prediction_bridges_a_jump_and_a_wrong_one_does_no_harm(fast, bare_room):
    path = [pose_at((0, 0, 0), roll=roll, **TO_A_CORNER) for roll in (0, 0.03, 1.1, 1.13)]
    recording, wheels = rendered(bare_room, path).blacked_out(), pose_at((5, 6, 7), 1, 2, 3)

    def followed(predictions):
        tracker = recording.tracker(fast, T_world_start=path[0])
        pairs = zip(recording.frames, predictions, strict=True)
        return [tracker.track(*frame, predicted=pose) for frame, pose in pairs]

    assert lost(followed([None] * 4)) == [2, 3]
    rough = [wheels @ pose @ pose_at((0.02 * t, 0, 0), 0.02 * t) for t, pose in enumerate(path)]
    assert np.abs(gaps([frame.T_world_camera for frame in followed(rough)], path)).max() < 0.005
    wrong = followed([wheels, wheels @ pose_at((1, 0, 0), 1), None, None])
    assert np.abs(gaps(wrong[1].T_world_camera, path[1])).max() < 0.005


def test_the_real_kitchen_in_the_dark(fast, data):
    """Against structure from motion, since the kitchen's own poses came from the bent depth."""
    frames, trajectory, _ = played(recorded(data, "7scenes_kitchen").blacked_out(), fast)
    assert lost(frames) == []
    assert trajectory.errors(kitchen_by_sfm(data)[::2]).ate < 0.02
