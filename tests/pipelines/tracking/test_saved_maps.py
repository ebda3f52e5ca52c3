"""`save`, `load` and `locate`."""

import numpy as np
import pytest

import glimt
from benchmarks.rgbd import recorded, rendered
from benchmarks.room import Room, pose_at
from tests.pipelines.tracking.playing import SMALL, gaps, lost


@pytest.fixture(scope="module")
def mapper(fast, walk):
    tracker = walk.tracker(fast, T_world_start=walk.truth[0], max_features=500)
    for index, frame in enumerate(walk.frames[:20]):
        tracker.track(*frame, timestamp=1_700_000_000_000_000_001 + index)
    return tracker


@pytest.fixture(scope="module")
def saved(mapper, tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "room.npz"
    mapper.save(path)
    return path


@pytest.fixture(scope="module")
def another_day(walk):
    """From other places, in dimmer light."""
    path = walk.truth[2:18:4] @ pose_at((0.25, -0.1, -0.2), 0.1, 0.05, 0.4)
    return rendered(Room(size=SMALL), path).changed(lambda c, z: (np.uint8(0.6 * c), z))


def test_a_loaded_map_is_the_saved_one(fast, mapper, saved):
    loaded = glimt.RGBDTracker.load(saved, device=fast)
    ours, theirs = loaded.trajectory(), mapper.trajectory()
    for name in ("indices", "timestamps", "T_world_camera", "keyframes"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_array_equal(loaded.cloud().points, mapper.cloud().points)
    with np.load(saved, allow_pickle=False) as archive:
        assert not any(archive[name].dtype.hasobject for name in archive)
        assert archive["version"] == 1


def test_frames_are_located_on_any_device_and_the_map_stays(device, saved, another_day, tmp_path):
    tracker = glimt.RGBDTracker.load(saved, device=device)
    tracker.save(tmp_path / "before.npz")
    found = [tracker.locate(*frame) for frame in another_day.frames]
    assert np.abs(gaps([frame.T_world_camera for frame in found], another_day.truth)).max() < 0.01
    assert (found[0].index, found[0].T_odometry_camera) == (-1, None)
    tracker.save(tmp_path / "after.npz")
    with np.load(tmp_path / "before.npz") as before, np.load(tmp_path / "after.npz") as after:
        for name in before:
            np.testing.assert_equal(before[name], after[name])


def test_locating_between_frames_does_not_change_the_tracking(fast, walk):
    recording, tracker = walk.picked(range(6)), walk.tracker(fast)
    expected = recording.played(tracker)[1]
    tracker.reset()
    for frame in recording.frames:
        tracker.track(*frame)
        assert tracker.locate(*walk.frames[1]).ok
    np.testing.assert_array_equal(tracker.trajectory().T_world_camera, expected.T_world_camera)


def test_another_room_of_the_same_shape_is_not_located(fast, walk, saved):
    tracker = glimt.RGBDTracker.load(saved, device=fast)
    elsewhere = rendered(Room(size=SMALL, seed=1), walk.truth[19::-3])
    for frames in (elsewhere.frames, elsewhere.blacked_out().frames, walk.frames[35:45:3]):
        assert not any(tracker.locate(*frame) for frame in frames)
    for dark in (elsewhere.blacked_out().frames[0], *elsewhere.frames):
        assert not tracker.track(*dark).ok


def test_tracking_goes_on_in_a_loaded_map(fast, walk, saved):
    tracker, order = glimt.RGBDTracker.load(saved, device=fast), range(36, 12, -1)
    frames = [tracker.track(*walk.frames[index]) for index in order]
    assert (frames[0].index, frames[0].ok, lost(frames[-6:])) == (20, False, [])
    trajectory = tracker.trajectory()
    assert np.abs(gaps(trajectory.T_world_camera, walk.truth[[*range(20), *order]])).max() < 0.01


def test_a_larger_submap_elsewhere_does_not_take_over_a_loaded_map(fast, walk, tmp_path):
    tracker = walk.tracker(fast, T_world_start=walk.truth[0])
    walk.picked(range(2)).played(tracker)
    tracker.save(tmp_path / "map.npz")
    tracker = glimt.RGBDTracker.load(tmp_path / "map.npz", device=fast)
    assert not any(tracker.track(*frame) for frame in walk.frames[25:37])
    assert not tracker.locate(*walk.frames[30])
    assert np.abs(gaps(tracker.locate(*walk.frames[2]).T_world_camera, walk.truth[2])).max() < 0.01


def test_the_world_stays_when_an_earlier_submap_joins_a_loaded_map(fast, walk, tmp_path):
    tracker, path = walk.tracker(fast), tmp_path / "map.npz"
    walk.picked([*range(4), *range(20, 26)]).played(tracker)
    tracker.save(path)
    tracker = glimt.RGBDTracker.load(path, device=fast)
    before = tracker.locate(*walk.frames[22]).T_world_camera
    live = [tracker.track(*frame).T_world_camera for frame in walk.frames[20::-1]]
    assert not len(tracker.trajectory().lost)
    assert np.abs(gaps(tracker.trajectory().T_world_camera[-1], live[-1])).max() < 0.02
    tracker.save(path)
    for each in (tracker, glimt.RGBDTracker.load(path, device=fast)):
        assert np.abs(gaps(each.locate(*walk.frames[22]).T_world_camera, before)).max() < 0.01


def test_the_real_kitchen_is_found_again_and_an_office_is_not(fast, data, tmp_path):
    kitchen, office = recorded(data, "7scenes_kitchen"), recorded(data, "tum_fr1_rpy")
    tracker, even = kitchen.tracker(fast), kitchen.picked(range(0, 30, 2))
    world = even.played(tracker)[1].errors(even.truth).T_truth_world
    tracker.save(tmp_path / "kitchen.npz")
    loaded = glimt.RGBDTracker.load(tmp_path / "kitchen.npz", device=fast)
    assert loaded.alignment == tracker.alignment is not None
    found = [world @ loaded.locate(*frame).T_world_camera for frame in kitchen.frames[1::6]]
    assert np.abs(gaps(found, kitchen.truth[1::6])[:, 3:]).max() < 0.05
    assert not any(loaded.locate(color, depth // 5) for color, depth in office.frames[::5])


def test_an_empty_map_is_saved_and_locates_nothing(fast, walk, tmp_path):
    walk.tracker(fast).save(tmp_path / "empty.npz")
    tracker = glimt.RGBDTracker.load(tmp_path / "empty.npz", device=fast)
    assert tracker.locate(*walk.frames[0]).reason == "the map is empty"
    assert tracker.track(*walk.frames[0]).ok


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("version", lambda _: 2, "from a later glimt"),
        ("format", lambda _: "glimt.TSDFVolume", "holds glimt.TSDFVolume"),
        ("options", lambda _: "{", "damaged"),
        ("cells", lambda cells: cells[:, :9], "damaged"),
        ("keyframes", lambda keyframes: keyframes[1:], "damaged"),
        ("timestamps", lambda stamps: stamps[:3], "damaged"),
        ("edges", lambda edges: edges[:0], "damaged"),
        ("world", lambda _: np.array([print], object), "damaged"),
    ],
)
def test_a_file_that_is_no_sound_map_is_named(fast, saved, tmp_path, name, change, message):
    with np.load(saved) as archive:
        np.savez(tmp_path / "bad.npz", **{**archive, name: change(archive[name])})
    with pytest.raises(ValueError, match=f"bad.npz .*{message}"):
        glimt.RGBDTracker.load(tmp_path / "bad.npz", device=fast)
