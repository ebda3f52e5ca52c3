"""The tracker's steps on the device, one by one."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import glimt
from benchmarks.rgbd import recorded
from benchmarks.room import Room, pose_at
from glimt.geometry import poses
from glimt.pipelines.tracking.links import records as links
from glimt.pipelines.tracking.sensor.alignment import Alignment, find_alignment
from glimt.pipelines.tracking.sensor.rig import Rig, given_rig
from glimt.pipelines.tracking.views import intake


def cleaned_depth(device, camera, raw, depth_scale):
    settings = glimt.RGBDTracker(camera, depth_scale=depth_scale)._settings
    metres, rig = (
        glimt.Array.empty(device, raw.shape, "f4"),
        given_rig(settings, raw.shape, raw.shape),
    )
    intake.cleaning(glimt.asarray(raw, device=device), metres, settings, rig).run()
    return metres


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_is_cleaned_as_scipy_would(device, dtype):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:45, :83]
    raw = (1000 + 3 * x + 2 * y + 900 * (x > 40)).astype(dtype)
    raw[:, 40], raw[30:, 70:] = 1600, 7000  # flying pixels, and a part out of range
    blanks = [0, 65535, *([np.nan, np.inf, -np.inf, -1] if dtype is np.float32 else [])]
    known = rng.random(raw.shape) < 0.8
    raw[~known] = rng.choice(blanks, (~known).sum())
    with device.scope():
        cleaned = cleaned_depth(device, glimt.Camera(500, 500, 41, 22), raw, 0.001).numpy()

    metres = np.where(known, raw, 0) / 1000
    span = ndimage.maximum_filter(metres, 3) - ndimage.minimum_filter(
        np.where(known, metres, 99), 3
    )
    company = ndimage.correlate(known * 1, np.ones((3, 3)), mode="constant") - 1
    kept = known & (span <= 0.04 * metres) & (company >= 3) & (metres <= 6)
    np.testing.assert_array_equal(cleaned > 0, kept)
    np.testing.assert_allclose(cleaned[kept], metres[kept], rtol=1e-6)  # holes do not tilt a plane
    assert not cleaned[:, 40].any()


def link_between(device, camera, first, second, icp=True):
    tracker = glimt.RGBDTracker(camera, depth_scale=0.001, align=False, device=device)
    request = np.zeros(1, links.REQUEST)
    request["method"] = links.WITH_ICP if icp else links.BY_MATCHES
    request["features"] = tracker.track(*first).features
    tracker.track(*second)  # whose view the linker still holds
    linker = tracker._slam._linker
    with device.scope():
        linker.start(request)
        return linker.finish()[0]


@pytest.fixture(scope="module")
def pair():
    room, pose = (
        Room(distortion=(-0.2, 0.05, 0.003, -0.002)),
        pose_at((0.2, -0.1, 0.1), -0.15, 0.05, 0.1),
    )
    return room.camera, room.view(np.eye(4)), room.view(pose), pose


@pytest.mark.parametrize("icp", [False, True])
def test_a_link_holds_the_true_motion_through_a_distorting_lens(device, pair, icp):
    camera, first, second, pose = pair
    link = link_between(device, camera, first, second, icp=icp)
    assert np.abs(poses.to_twist(links.motions_of(link["link"]) @ pose)).max() < 0.003
    assert link["candidate"]["verdict"] == links.FOR_LOOPS
    assert np.linalg.eigvalsh(links.information_of(link["link"])).min() > 0
    pinhole = glimt.Camera.from_matrix(camera.matrix)
    link = link_between(device, pinhole, first, second, icp=icp)
    assert np.abs(poses.to_twist(links.motions_of(link["link"]) @ pose)).max() > 0.01


def test_links_are_ranked_and_fused_as_numpy_would(device, walk):
    """Four keyframes, of which the map has one in a wrong place."""
    tracker = walk.tracker(device, keyframe_spacing=0, self_calibrate=False)
    said = walk.picked(range(5)).played(tracker)[0]
    placed = np.array([frame.T_world_camera for frame in said[:4]])
    placed[2] = placed[2] @ pose_at((0.004, 0, 0))
    placed[1] = placed[1] @ pose_at((0, 0.5, 0))
    requests = np.zeros(4, links.REQUEST)
    requests["method"], requests["slot"], requests["is_key"] = links.WITH_ICP, range(4), True
    requests["features"] = [frame.features for frame in said[:4]]
    requests["pose"] = placed.reshape(4, 16)
    with device.scope():
        tracker._slam._linker.start(requests)
        found = tracker._slam._linker.finish()[:4]
    assert found["candidate"]["slot"].tolist() == [3, 2, 1, 0]
    assert found["candidate"]["agreeing"].tolist() == [0b1011, 0b1011, 0b0100, 0b1011]

    steps, information = (
        np.linalg.inv(links.motions_of(found["link"])),
        links.information_of(found["link"]),
    )
    twists = poses.to_twist(np.linalg.inv(placed[3] @ steps[0]) @ placed[::-1] @ steps)
    weighted = (information @ twists[..., None])[[0, 1, 3]].sum(axis=0)
    mean = np.linalg.solve(information[[0, 1, 3]].sum(axis=0), weighted)[:, 0]
    assert np.abs(mean).max() > 5e-4
    np.testing.assert_allclose(
        found["fused"][0].reshape(4, 4), steps[0] @ poses.from_twist(mean), atol=1e-5
    )
    changes = links.separations(steps, found["link"]["depth"][0])
    np.testing.assert_allclose(found["candidate"]["view_change"], changes, atol=1e-5)
    floor = links.shared_variances(changes[0], found["link"]["depth"][0])
    expected = np.linalg.inv(information[0]) + np.diag(floor)
    np.testing.assert_allclose(
        found["covariance"][0].reshape(6, 6), expected, rtol=0.01, atol=1e-10
    )


def test_matches_alone_do_not_make_a_link(device, pair):
    """A poster that hangs in two places, once among other things and once on other wallpaper."""
    camera, (color, depth), _, _ = pair
    around = np.ones(depth.shape, bool)
    around[40:170, 90:230] = False
    others = {
        "conflict": (color, np.where(around, depth // 2, depth)),
        "correlation": (np.where(around[..., None], 255 - color, color), depth),
    }
    for measure, other in others.items():
        link = link_between(device, camera, (color, depth), other)
        assert link["candidate"]["inliers"] > 40
        value = link["comparison"][measure]
        assert value > 0.6 if measure == "conflict" else value < 0.2
        assert "contradict" in links.rejection_reason(link)


def test_matches_on_a_line_do_not_make_a_link(device):
    strip = np.random.default_rng(0).integers(0, 256, (80, 107), np.uint8)
    strip = strip.repeat(3, 0).repeat(3, 1)[:, :320]
    depth = np.zeros(strip.shape, np.uint16)
    depth[114:126] = 2000
    link = link_between(device, glimt.Camera(260, 260, 160, 120), (strip, depth), (strip, depth))
    assert link["candidate"]["verdict"] == links.REJECTED
    assert "on a line" in links.rejection_reason(link)


def alignment_of(device, recording, color, depth):
    with device.scope():
        metres = cleaned_depth(device, recording.camera, depth, recording.depth_scale)
        return find_alignment(glimt.asarray(color, device=device), metres, recording.camera)


def test_an_unregistered_camera_is_noticed_and_a_registered_one_is_left_alone(device, data):
    kitchen, tum = recorded(data, "7scenes_kitchen"), recorded(data, "tum_fr1_rpy")
    for frame in kitchen.frames[::10]:  # a Kinect's two focal lengths are about 525 and 585
        assert alignment_of(device, kitchen, *frame).zoom == pytest.approx(525 / 585, abs=0.015)
    assert {alignment_of(device, tum, *frame) for frame in tum.frames[::2]} <= {None, Alignment()}
    for color, _ in tum.frames[::7]:  # nothing lines these up
        assert alignment_of(device, kitchen, color, kitchen.frames[0][1]) is None

    color, depth = tum.frames[4]
    zoomed = cv2.warpAffine(color, cv2.getRotationMatrix2D((318.6, 255.3), 0, 1.1), (640, 480))
    assert alignment_of(device, tum, zoomed, depth).zoom == pytest.approx(1.1, abs=0.015)


def test_depth_that_lags_in_a_quick_turn_is_not_taken_for_another_camera(data):
    tum, device = recorded(data, "tum_fr1_rpy"), glimt.devices()[0]
    for color, depth in ((6, 0), (10, 5), (13, 12), (14, 12), (14, 15), (19, 6)):
        assert alignment_of(device, tum, tum.frames[color][0], tum.frames[depth][1]) is None


def test_registered_depth_lies_where_the_colour_camera_sees_it(device):
    metres = np.full((60, 80), 4, np.float32)
    metres[20:40, 30:50] = 1
    with device.scope():
        camera, registered = (
            glimt.Camera(80, 80, 39.5, 29.5),
            glimt.Array.empty(device, (60, 80), "f4"),
        )
        rig = Rig(camera, camera, np.eye(4), (60, 80), (60, 80)).aligned(Alignment(0.8, 1, 2, -2))
        intake.registering(glimt.asarray(metres, device=device), registered, rig).run()
        registered = registered.numpy()
    rows, columns = np.nonzero(registered == 1)
    assert (rows.min(), rows.max()) == (24, 39)
    assert (columns.min(), columns.max()) == pytest.approx((31, 46), abs=1)
    assert not registered[:, :8].any()
