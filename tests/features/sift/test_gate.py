import dataclasses
import itertools

import numpy as np
import pytest

import glimt
from tests.features.common import SMALL, assert_same_features
from tests.helpers import assert_same_bytes


def gated_in_numpy(features, size, depth, per_metre, nearest=0.1, farthest=4.0):
    ratios = np.float32(np.divide(depth.shape, size)[::-1])
    x, y = np.floor((features.xy + np.float32(0.5)) * ratios).astype(int).T
    metres = depth[y, x] / per_metre
    passes = (metres >= nearest) & (metres <= farthest) & (metres > 0) & np.isfinite(metres)
    return dataclasses.replace(features, depth=metres.astype(np.float32))[passes]


def recorded_frames(data):
    tum, kitchen = data / "rgbd" / "tum_fr1_rpy", data / "rgbd" / "7scenes_kitchen"
    for colors, depths, per_metre in (
        (tum.glob("rgb/*"), tum.glob("depth/*"), 5000),
        (kitchen.glob("*.color.jpg"), kitchen.glob("*.depth.png"), 1000),
    ):
        for color, depth in list(zip(sorted(colors), sorted(depths), strict=True))[::10]:
            yield glimt.read_image(color), glimt.read_image(depth), per_metre


def test_recorded_frames_equal_the_full_result_filtered(device, data):
    full, capped = glimt.SIFT(device=device), glimt.SIFT(max_features=100, device=device)
    frames = list(recorded_frames(data))
    assert len(frames) == 5
    for image, depth, per_metre in frames:
        everything = full(image)
        span = 0.1, np.median(depth[depth > 0]) / per_metre * 1.2
        expected = gated_in_numpy(everything, (480, 640), depth, per_metre, *span)
        assert 100 < len(expected) < 0.95 * len(everything)
        gate = {"depth": depth, "depth_scale": 1 / per_metre, "depth_range": span}
        assert_same_features(full(image, **gate), expected)
        few = capped(image, **gate)
        assert_same_features(few, expected[:100])
        assert few.found == len(expected)


@pytest.mark.filterwarnings("ignore:depth has size")
@pytest.mark.parametrize("size", [(201, 233), (100, 116), (67, 500), (1, 1)])
def test_any_resolution_and_type(device, size):
    sift = glimt.SIFT(device=device)
    depth = np.random.default_rng(1).integers(0, 6000, size, np.uint16)
    depth[0, 0] = 1234
    expected = gated_in_numpy(sift(SMALL), SMALL.shape, depth, 1000)
    assert len(expected) > 50
    on_device = glimt.asarray(depth, device=device)
    for same in (depth, depth.astype(">u2"), depth.astype(int), depth[..., None], on_device):
        assert_same_features(sift(SMALL, depth=same, depth_scale=0.001), expected)
    assert_same_features(sift(SMALL, depth=depth / 1000), expected)
    assert_same_features(sift(SMALL, depth=np.float32(depth), depth_scale=0.001), expected)


@pytest.mark.parametrize(
    ("size", "remedy"),
    [((233, 201), "turn it"), ((58, 50), "turn it"), ((150, 233), "register it")],
)
def test_depth_of_another_shape_gives_a_warning(size, remedy):
    sift, depth = glimt.SIFT(), np.ones(size, np.float32)
    for call in (
        lambda: sift(SMALL, depth=depth),
        lambda: sift.detect(sift.scale_space(SMALL), depth=glimt.asarray(depth[..., None])),
        lambda: sift.batch(SMALL[None], depth=depth[None]),
        lambda: sift.batch([SMALL], depth=[depth]),
    ):
        with pytest.warns(UserWarning, match=rf"\({size[0]}, {size[1]}\).*\(201, 233\).*{remedy}"):
            call()


@pytest.mark.filterwarnings("error")
def test_depth_that_was_only_resized_gives_none():
    sift = glimt.SIFT()
    for zoom, rounding in itertools.product((0.02, 0.1, 1 / 3, 0.5, 2.7), (np.floor, np.ceil)):
        size = rounding(np.multiply(SMALL.shape, zoom)).astype(int)
        assert set(sift(SMALL, depth=np.ones(size)).depth) == {1}


@pytest.mark.parametrize(
    "nothing", [*map(np.float32, (0, np.nan, np.inf, -np.inf, -1)), np.uint16(0), np.uint16(65535)]
)
def test_no_keypoint_where_there_is_no_reading(device, nothing):
    depth = np.full(SMALL.shape, 2, nothing.dtype)
    depth[:, :100] = nothing
    sift = glimt.SIFT(device=device)
    everything = sift(SMALL)
    gated = sift(SMALL, depth=depth, depth_scale=1, depth_range=(0, np.inf))
    assert everything.depth is None
    assert_same_bytes(gated.xy, everything.xy[everything.xy[:, 0] >= 99.5])
    assert set(gated.depth) == {2}


@pytest.mark.parametrize("real", [float, np.float32])
@pytest.mark.parametrize("per_metre", [1000, 5000, 10_000])
def test_both_ends_of_the_range_are_included(per_metre, real):
    sift, passed = glimt.SIFT(), []
    for raw in (0.3 * per_metre - 1, 0.3 * per_metre, 4.1 * per_metre, 4.1 * per_metre + 1):
        gate = {"depth_scale": real(1 / per_metre), "depth_range": (real(0.3), real(4.1))}
        passed.append(set(sift(SMALL, depth=np.uint16([[round(raw)]]), **gate).depth.round(6)))
    assert passed == [set(), {np.float32(0.3)}, {np.float32(4.1)}, set()]


def test_with_a_mask_and_on_a_blank_frame(device):
    sift, depth = glimt.SIFT(device=device), np.float32([[1, 9]])
    mask = np.arange(201)[:, None] < np.full(233, 100)
    expected = gated_in_numpy(sift(SMALL, mask=mask), SMALL.shape, depth, 1)
    assert_same_features(sift(SMALL, mask=mask, depth=depth), expected)
    for shape in ((201, 233), (1, 1)):
        assert sift(np.zeros(shape, np.uint8), depth=depth).depth.shape == (0,)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"depth": np.ones((9, 9), np.uint16)}, "depth_scale= must give"),
        ({"depth": np.ones((9, 9), np.uint16), "depth_scale": 1000}, r"pass 1 / 1000"),
        ({"depth": np.ones((9, 9)), "depth_scale": 0}, "depth_scale=0"),
        ({"depth_scale": 0.001}, "needs a depth image"),
        ({"depth": np.ones((9, 9, 3))}, r"depth has shape \(9, 9, 3\)"),
        ({"depth": np.ones((0, 9))}, r"depth has shape \(0, 9\)"),
        ({"depth": np.ones((9, 9), bool)}, "depth is bool"),
        ({"depth": np.ones((9, 9)), "depth_range": (4, 1)}, r"depth_range\[1\]=1"),
        ({"depth": np.ones((9, 9)), "depth_range": (np.nan, 1)}, r"depth_range\[0\]=nan"),
        ({"depth": np.ones((9, 9)), "depth_range": 4}, "depth_range=4"),
    ],
)
def test_wrong_gates_are_named(gate, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.SIFT()(SMALL, **gate)
