import gc
import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.spatial import cKDTree

import glimt
from benchmarks.rgbd import Recording, recorded, rendered
from benchmarks.room import FURNITURE, ROOM, Room, lap, pose_at
from benchmarks.tracking import THERE_AND_BACK
from tests.pipelines.tracking.playing import SMALL, lost, played


@pytest.mark.parametrize(("name", "ate"), [("tum_fr1_rpy", 0.013), ("7scenes_kitchen", 0.025)])
def test_accuracy_on_real_recordings(fast, data, name, ate):
    frames, _, errors = played(recorded(data, name), fast)
    assert lost(frames) == []
    assert errors.ate < ate
    assert np.degrees(errors.last_rotation) < 2.5


def test_the_kitchen_there_and_back_closes_its_loop(fast, data):
    frames, trajectory, errors = played(
        recorded(data, "7scenes_kitchen").picked(THERE_AND_BACK), fast
    )
    assert lost(frames) == []
    assert errors.ate < 0.0285
    assert np.degrees(errors.last_rotation) < 0.5
    assert (trajectory.keyframes >= 15).sum() <= 3  # the way back is known


def test_the_camera_is_kept_where_depth_and_features_disagree(fast, data):
    recording = recorded(data, "7scenes_kitchen").picked([14, 16, 18, 20])
    frames, _, errors = played(recording, fast, align=False)
    assert lost(frames) == []
    assert errors.ate < 0.03


def test_frames_with_the_lenses_covered_are_lost_and_tracking_resumes(fast, data):
    frames, trajectory, errors = played(
        recorded(data, "7scenes_kitchen").covered(range(12, 17)), fast
    )
    assert lost(frames) == trajectory.lost.tolist() == [12, 13, 14, 15, 16]
    assert (frames[12].T_world_camera, frames[12].reason) == (
        None,
        "it has only 0 features with depth",
    )
    assert errors.ate < 0.025


def test_every_device_gives_the_same_poses_and_cloud(device, walk):
    """Against the best other device, or a second run where there is only one."""
    other = next((each for each in glimt.devices() if each is not device), device)
    trackers = [walk.tracker(each) for each in (device, other)]
    ours, theirs = (walk.picked(range(4)).played(tracker)[1] for tracker in trackers)
    np.testing.assert_allclose(ours.T_world_camera, theirs.T_world_camera, atol=1e-6)
    assert ours.errors(walk.truth).ate < 0.003
    np.testing.assert_array_equal(ours.T_world_camera[0], np.eye(4))
    clouds = [tracker.cloud() for tracker in trackers]
    for cloud, twin in (clouds, clouds[::-1]):
        gaps, nearest = cKDTree(twin.points).query(cloud.points)
        shades = np.abs(cloud.colors.astype(int) - twin.colors[nearest]).max(axis=1)
        # Poses within 1e-6 can put a few samples into the next voxel, which moves two means.
        assert len(cloud) > 10_000
        assert np.mean((gaps > 2e-5) | (shades > 0)) < 0.003


def test_a_lap_gives_the_room(fast, walk):
    tracker = walk.tracker(fast)
    frames, trajectory = walk.played(tracker)
    assert lost(frames) == []
    assert trajectory.errors(walk.truth).ate < 0.005
    cloud = tracker.cloud(voxel_size=0.03)
    points = cloud.points @ walk.truth[0, :3, :3].T + walk.truth[0, :3, 3]
    low, high = np.array([ROOM, *FURNITURE]).transpose(1, 0, 2)[:, :, None]
    off_surfaces = np.abs(np.maximum(low - points, points - high).max(axis=2)).min(axis=0)
    assert np.median(off_surfaces) < 0.005
    assert off_surfaces.max() < 0.1
    assert len(np.unique(np.floor(cloud.points / np.float32(0.03)), axis=0)) == len(cloud)

    color, depth = walk.frames[0]
    seen = walk.camera.unproject(np.mgrid[:192, :144].T, depth / 1000)
    nearest = cKDTree(cloud.points).query(seen)[1]
    assert np.abs(cloud.colors[nearest].astype(int) - color).mean() < 12


def test_a_loop_takes_out_the_drift_of_a_wrong_focal_length(fast, walk):
    frames, trajectory, _ = played(walk.with_focal_length_times(1.05), fast, self_calibrate=False)
    first_loop = next(frame.index for frame in frames if frame.closed_loop)
    assert first_loop > 45
    drift = (
        np.linalg.inv(walk.truth[0] @ frames[first_loop - 1].T_world_camera)
        @ walk.truth[first_loop - 1]
    )
    assert np.abs(drift - np.eye(4)).max() > 0.1
    for back_at_the_start in (frames[60].T_world_camera, trajectory.T_world_camera[60]):
        assert np.abs(back_at_the_start - np.eye(4)).max() < 0.02


def test_a_submap_seen_while_lost_joins_once_a_known_place_shows(fast, walk):
    recording = walk.covered(range(10, 25))
    frames, trajectory, errors = played(recording, fast)
    assert set(range(10, 45)) <= set(lost(frames)) <= set(range(10, 58))
    assert frames[30].reason == "it matches only frames that are lost"
    assert trajectory.lost.tolist() == list(range(10, 25))
    assert errors.ate < 0.005

    frames, trajectory, errors = played(recording.picked(range(40)), fast)  # they never meet
    assert (lost(frames), trajectory.lost.tolist()) == (list(range(10, 40)), list(range(25)))
    assert errors.ate < 0.005


def test_a_camera_that_is_carried_off_finds_itself_at_once(fast, walk):
    frames, _, errors = played(walk.picked([*range(30), 3, 4, 20, 10]), fast)
    assert lost(frames) == []
    assert errors.ate_max < 0.01


def test_frames_from_elsewhere_get_no_pose(fast, walk):
    elsewhere = rendered(Room(size=SMALL, seed=1), walk.truth[3:5]).frames  # but of the same shape
    noise = np.random.default_rng(0).integers(0, 256, (*SMALL, 3), np.uint8)
    strays = [
        *elsewhere,
        (noise, walk.frames[3][1]),
        (walk.frames[3][0], np.zeros(SMALL, np.uint16)),
    ]
    recording = Recording(walk.camera, 0.001, walk.frames[:3] + strays + walk.frames[3:6], None)
    frames, trajectory = recording.played(recording.tracker(fast))
    assert lost(frames) == trajectory.lost.tolist() == [3, 4, 5, 6]


def test_a_useless_first_frame_does_not_lose_the_rest(fast, walk):
    frames, trajectory, _ = played(walk.picked([30, *range(14)]), fast)
    assert frames[-1].ok
    assert trajectory.lost.tolist() == [0]


def test_twin_walls_close_no_loop_and_place_no_lost_camera(fast):
    room = Room(size=SMALL, twins=True)
    turn = [pose_at((-0.7 * s, 0, 0.7 - 0.7 * s), -np.pi / 2 * s) for s in np.linspace(0, 1, 16)]
    recording = rendered(room, [*turn, *[turn[-1]] * 16])
    np.testing.assert_allclose(recording.frames[0][1], recording.frames[-1][1], rtol=0.05)
    frames, trajectory, errors = played(recording.covered(range(19, 31)), fast)
    assert not any(frame.closed_loop for frame in frames)
    assert errors.ate_max < 0.01
    assert trajectory.lost.tolist() == list(range(19, 32))
    assert frames[31].reason == "it looks like two different places"


def test_ripples_in_the_depth_do_not_hold_back_a_slide_along_a_wall(fast):
    path = [pose_at((x, 0, 1.2)) for x in np.linspace(-0.3, 0.3, 10)]
    recording = rendered(Room(size=SMALL, twins=True), path)
    ripples = np.rint(3 * np.sin(np.arange(SMALL[1]) / 7))
    recording.frames = [(color, np.uint16(depth + ripples)) for color, depth in recording.frames]
    assert played(recording, fast)[2].ate < 0.005


def test_something_that_moves_through_the_view_is_ignored(fast, walk):
    recording = walk.picked(range(10))
    recording.frames = [(color.copy(), depth.copy()) for color, depth in recording.frames]
    for step, (color, depth) in enumerate(recording.frames):
        passer_by = np.s_[30:, 15 * step : 15 * step + 40]
        color[passer_by], depth[passer_by] = walk.frames[33][0][30:, :40], 800
    frames, _, errors = played(recording, fast)
    assert lost(frames) == []
    assert errors.ate < 0.005


@pytest.mark.parametrize("frames", [160, pytest.param(2000, marks=pytest.mark.large)])
def test_memory_and_work_grow_with_the_keyframes_only(fast, walk, frames):
    recording, states = walk.picked(range(12)), []
    tracker = recording.tracker(fast)
    there_and_back = itertools.cycle(recording.frames + recording.frames[-2:0:-1])
    for part in range(4):
        for frame in itertools.islice(there_and_back, frames // 4):
            tracker.track(*frame)
        if not part:
            tracemalloc.start()
            continue
        gc.collect()  # also empties the interpreter's free lists, which would count as growth
        views, host_bytes = tracker._slam.atlas.views, tracemalloc.get_traced_memory()[0]
        device_bytes = tracker._slam.views.nbytes
        states.append((views["is_key"].sum(), device_bytes, views["is_used"].sum(), host_bytes))
    tracemalloc.stop()
    keyframes, device_bytes, compared, host_bytes = np.transpose(states)
    assert (np.ptp(keyframes), np.ptp(device_bytes)) == (0, 0)
    assert compared.max() <= 12
    assert host_bytes[-1] - host_bytes[0] < 1000 * frames / 2
    assert len(tracker.trajectory()) == frames


def test_forms_of_input_give_the_same_path(fast, walk):
    def path(change, **options):
        tracker = glimt.RGBDTracker(walk.camera, device=fast, **options)
        return [tracker.track(*change(*frame)).T_world_camera for frame in walk.frames[:3]]

    expected = path(lambda c, d: (c, d), depth_scale=0.001)
    forms = [  # with the tolerance that their rounding or resampling needs
        (lambda c, d: (glimt.asarray(c, device=fast), glimt.asarray(d, device=fast)), 0.001, 0),
        (lambda c, d: (np.asfortranarray(c), d.astype(np.int32)), 0.001, 0),
        (lambda c, d: (np.dstack([c, c[..., 0]]), d[..., None] / 1000), None, 1e-5),
        (lambda c, d: (glimt.to_gray(c), (5 * d).astype(">u2")), 0.0002, 1e-5),
        (lambda c, d: (c / 255, d.repeat(2, 0).repeat(2, 1)), 0.001, 0.004),
    ]
    for change, scale, most in forms:
        np.testing.assert_allclose(path(change, depth_scale=scale), expected, rtol=0, atol=most)


def test_large_colour_with_small_depth(fast):
    path = lap(60)[:3]
    colors, depths = Room(size=(960, 1280)), Room(size=(192, 256))
    frames = [(colors.view(pose)[0], depths.view(pose)[1]) for pose in path]
    said, _, errors = played(Recording(colors.camera, 0.001, frames, path), fast)
    assert min(frame.inliers for frame in said[1:]) > 200
    assert errors.ate_max < 0.002


@pytest.mark.parametrize("side", [1, 2, 9])
def test_tiny_frames_are_lost(fast, side):
    tracker = glimt.RGBDTracker(glimt.Camera(5, 5, side / 2, side / 2), device=fast)
    assert (
        "0 features" in tracker.track(np.ones((side, side), np.uint8), np.ones((side, side))).reason
    )


def test_refused_frames_and_asking_for_the_path_change_nothing(fast, walk):
    tracker, (color, depth) = walk.tracker(fast), walk.frames[0]
    assert (len(tracker.trajectory()), len(tracker.cloud())) == (0, 0)
    expected = walk.picked(range(4)).played(tracker)[1]
    tracker.reset()
    faults = {
        "must stay": (color[:-2], depth[:-2]),
        "one value a pixel": (depth, color),
        "depth is uint8": (color, color[..., 0]),
        "expected range": (color * 1.0, depth),
    }
    for frame, (message, faulty) in zip(walk.frames, faults.items(), strict=False):
        tracker.track(*frame)
        with pytest.raises((TypeError, ValueError), match=message):
            tracker.track(*faulty)
        tracker.trajectory()
    np.testing.assert_array_equal(tracker.trajectory().T_world_camera, expected.T_world_camera)
    assert (tracker.skip(timestamp=9.5).timestamp, tracker.trajectory().lost.tolist()) == (9.5, [4])


@pytest.mark.parametrize(
    ("camera", "options", "message"),
    [
        (None, {}, "needs depth_scale"),
        (None, {"depth_scale": 5000}, "give 0.0002"),
        (None, {"depth_range": (4, 1)}, "nearest depth first"),
        (np.eye(3), {}, "Camera.from_matrix"),
        (glimt.Camera(525, 525, 320, 240), {"depth_scale": 0.001}, "outside the 192x144 image"),
        (
            glimt.Camera(99, 99, 96, 72, distortion=(-1, 0, 0, 0)),
            {"depth_scale": 1},
            "cannot be undone",
        ),
    ],
)
def test_wrong_settings_are_named(walk, camera, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.RGBDTracker(walk.camera if camera is None else camera, **options).track(
            *walk.frames[0]
        )


def test_intrinsics_for_a_smaller_image_are_noted(fast, walk):
    tracker = glimt.RGBDTracker(glimt.Camera(79, 79, 48, 36), depth_scale=0.001, device=fast)
    with pytest.warns(UserWarning, match="far from the middle of the 192x144"):
        assert tracker.track(*walk.frames[0]).ok


def test_nanoseconds_come_back_with_every_digit(fast, walk, tmp_path):
    tracker, stamps = walk.tracker(fast), [1_700_000_000_123_456_789, 1_700_000_000_156_790_123]
    for frame, stamp in zip(walk.frames, stamps, strict=False):
        assert tracker.track(*frame, timestamp=np.int64(stamp)).timestamp == stamp
    assert tracker.trajectory().timestamps.tolist() == stamps
    glimt.write_trajectory(tmp_path / "path.txt", tracker.trajectory())
    assert f"\n{stamps[1]}.000000 " in (tmp_path / "path.txt").read_text()


@pytest.mark.parametrize("gain", [1, 1e-6])
def test_depth_in_another_unit_gets_a_hint(fast, walk, gain):
    color, depth = walk.frames[0]
    reason = glimt.RGBDTracker(walk.camera, device=fast).track(color, depth * float(gain)).reason
    assert reason.endswith("is outside depth_range (0.1 to 6 m): check depth_scale")
