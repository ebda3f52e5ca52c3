import numpy as np
import pytest

import glimt
from glimt.runtime import operation
from glimt.runtime.kernel import Variant
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image
from tests.image.resample.references import assert_close, grid, resized, sampled, transformed

MODES = ("constant", "nearest", "reflect", "mirror", "wrap")
KINDS = [(np.uint8, (3,)), (np.float32, ()), (np.int16, (2,))]


def random_homography(rng):
    return np.eye(3) + rng.normal(size=(3, 3)) * [[0.3, 0.3, 20], [0.1, 0.3, 9], [5e-4, 1e-3, 0]]


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_it_agrees_with_scipy(device, dtype, channels):
    rng = np.random.default_rng(0)
    for mode in MODES:
        for shape, size in ((40, 90), (37, 101)), ((33, 47), (20, 64)), ((2, 3), (18, 36)):
            image, matrix = random_image(rng, shape + channels, dtype), random_homography(rng)
            found = glimt.warp(image, matrix, size=size, mode=mode, cval=1, device=device)
            xy = transformed(np.linalg.inv(matrix), grid(size))
            assert_close(found, sampled(image, xy, 1, mode, 1))


def test_nearest_agrees_with_scipy_and_copies_labels(device):
    rng = np.random.default_rng(1)
    labels = random_image(rng, (40, 90), np.int32) >> rng.integers(0, 32, (40, 90), np.int32)
    half_a_pixel = np.array([[1, 0, 0.5], [0, 1, -0.5], [0, 0, 1]])
    for mode, matrix in ("constant", half_a_pixel), *((m, random_homography(rng)) for m in MODES):
        options = {"interpolation": "nearest", "mode": mode, "cval": -1, "inverse": True}
        expected = sampled(labels, transformed(matrix, grid((40, 90))), 0, mode, -1)
        assert (glimt.warp(labels, matrix, device=device, **options) == expected).all()


def test_sixteen_bits_keep_their_level_far_from_the_origin(device):
    image = random_image(np.random.default_rng(2), (9, 7000, 2), np.int16)
    matrix = [[0.9871, 0.3, 11.3], [1e-4, 1.01, 0.2], [1e-6, 2e-5, 1]]
    expected = sampled(image, transformed(matrix, grid((9, 7000))))
    assert_close(glimt.warp(image, matrix, inverse=True, device=device), expected)


@pytest.mark.parametrize("name", ["cubic", "lanczos"])
def test_cubic_and_lanczos_enlarge_as_pillow_does(device, name):
    image = random_image(np.random.default_rng(3), (20, 30), np.float32)
    matrix = glimt.fit_matrix((20, 30), (47, 71))
    found = glimt.warp(image, matrix, size=(47, 71), interpolation=name, device=device)
    assert_close(found[8:-8, 8:-8], resized(image, (47, 71), name)[8:-8, 8:-8])
    options = {"interpolation": name, "device": device}
    padded = glimt.warp(np.pad(image, 4, "wrap"), [[1, 0, -3.75], [0, 1, -3.5]], **options)
    wrapped = glimt.warp(image, [[1, 0, 0.25], [0, 1, 0.5]], mode="wrap", **options)
    assert_same_bytes(wrapped, padded[:20, :30])


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic", "lanczos"])
def test_a_right_angle_copies_and_a_constant_stays(device, name):
    image = random_image(np.random.default_rng(4), (30, 50), np.float32)
    image[3, 4], image[20, 6], image[10:15] = np.nan, np.inf, 0
    cos, sin = np.cos(np.pi / 2), np.sin(np.pi / 2)
    options = {"interpolation": name, "device": device}
    turned = glimt.warp(image, [[cos, sin, 0], [-sin, cos, 49]], size=(50, 30), **options)
    assert_same_bytes(turned, np.rot90(image))
    flat, matrix = np.full_like(image, 0.7310586), random_homography(np.random.default_rng(5))
    assert_same_bytes(glimt.warp(flat, matrix, mode="mirror", **options), flat)


def test_all_devices_give_the_same_bytes():
    rng = np.random.default_rng(6)
    matrix = random_homography(rng)
    images = [random_image(rng, (45, 131, *channels), dtype) for dtype, channels in KINDS]
    assert_same_on_all_devices(lambda d: [glimt.warp(a, matrix, device=d) for a in images])
    for name in "cubic", "lanczos":
        assert_same_on_all_devices(
            lambda d, n=name: glimt.warp(images[1], matrix, interpolation=n, device=d)
        )


def test_each_frame_may_have_its_own_matrix_or_map(device):
    rng = np.random.default_rng(7)
    batch = random_image(rng, (5, 6, 20, 40), np.float32)
    matrices = np.array([random_homography(rng) for _ in batch])
    options = {"channel_axis": -3, "cval": list(range(6)), "device": device}
    each = np.array([glimt.warp(a, m, **options) for a, m in zip(batch, matrices, strict=True)])
    assert_same_bytes(glimt.warp(batch, matrices, **options), each)
    assert_same_bytes(glimt.warp(batch, matrices[4], **options)[4], each[4])
    maps = np.float32([transformed(np.linalg.inv(m), grid((20, 40))) for m in matrices])
    assert np.abs(glimt.remap(batch, maps, **options) - each).max() < 1e-4
    interleaved = glimt.warp(batch.transpose(0, 2, 3, 1), matrices, **options | {"channel_axis": 3})
    assert_same_bytes(interleaved, each.transpose(0, 2, 3, 1))


@pytest.mark.parametrize("mode", MODES)
def test_remap_gives_cval_for_unsound_points(device, mode):
    rng = np.random.default_rng(8)
    image = random_image(rng, (20, 30, 3), np.uint8)
    xy = rng.uniform(-9, 40, (12, 43, 2)).astype(np.float32)
    xy[:4] = rng.uniform(0, 17, (4, 43, 2))
    expected = sampled(image, xy, 1, mode, 7)
    for index, value in enumerate([np.nan, np.inf, -np.inf, 1e30, -1e30, 2**31]):
        xy[index, 5, 0] = xy[index, 20, 1] = value
        expected[index, [5, 20]] = 7
    for given in xy.astype(np.float64), glimt.asarray(xy, device=device):
        assert_close(
            np.asarray(glimt.remap(image, given, mode=mode, cval=7, device=device)), expected
        )


@pytest.mark.parametrize("factor", [1, -3])
def test_beyond_the_horizon_is_cval(device, factor):
    white = np.full((60, 60, 3), 255, np.uint8)
    # Rows past 50 lie beyond it, and the last of them would land in the image, mirrored.
    matrix = np.array([[0.2, -0.6, 24], [0, -0.3, 20], [0, -0.02, 1]])
    assert sampled(white, transformed(matrix, grid((80, 60)) + 0.01))[51:].any()
    for mode in "constant", "wrap":
        options = {"size": (80, 60), "mode": mode, "cval": 9, "inverse": True, "device": device}
        result = glimt.warp(white, factor * matrix, **options)
        assert (result[51:] == 9).all()
        assert (result[:20] == 255).all()


def test_holes_and_the_border_stay_out(device):
    depth = np.full((20, 30), 2.5, np.float32)
    depth[8:12, 10:20] = 0
    result = glimt.warp(depth, [[0.9, 0.2, 0.3], [-0.2, 0.9, 2.6]], hole=0, device=device)
    assert np.unique(result.round(5)).tolist() == [0, 2.5]


def test_a_new_matrix_plans_and_compiles_nothing(device, monkeypatch):
    image = glimt.asarray(np.arange(12, dtype=np.float32).reshape(3, 4), device=device)
    glimt.warp(image, np.eye(3)[:2])
    monkeypatch.setattr(operation, "Plan", None)
    monkeypatch.setattr(Variant, "build", None)
    assert glimt.warp(image, [[1, 0, -1], [0, 1, 0]]).numpy()[0].tolist() == [1, 2, 3, 0]
    assert glimt.warp(image, [[1, 0, 0], [0, 1, 0], [0.25, 0, 1]]).numpy()[0, 1] == pytest.approx(
        4 / 3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matrix": [[1, 2, 0], [2, 4, 0]]}, "is singular"),
        ({"matrix": np.arange(9).reshape(3, 3) / 7, "inverse": True}, "is singular"),
        ({"matrix": [[1, 0, np.nan], [0, 1, 0]]}, "is not finite"),
        ({"matrix": np.eye(2)}, "2x3 or 3x3"),
        ({"matrix": [np.eye(3)] * 2}, "a stack of 2, but the image has 1 frame"),
        ({"interpolation": "area"}, "interpolation='area'"),
        ({"mode": "edge"}, "mode='edge'"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        glimt.warp(np.zeros((5, 5), np.uint8), **{"matrix": np.eye(3), **options})


def test_wrong_maps(device):
    image = np.zeros((5, 5), np.uint8)
    with pytest.raises(ValueError, match="joins two maps"):
        glimt.remap(image, np.zeros((2, 5, 5)))
    with pytest.raises(TypeError, match="must be float32"):
        glimt.remap(image, glimt.asarray(np.zeros((5, 5, 2), np.int16), device=device))
