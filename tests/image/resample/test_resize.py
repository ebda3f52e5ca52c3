import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image
from tests.image.resample.references import assert_close, resized

FILTERS = ("nearest", "linear", "cubic", "lanczos", "area")
KINDS = [(np.uint8, (3,)), (np.float32, ()), (np.int16, (2,)), (np.uint16, (4,))]


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_it_agrees_with_pillow(device, dtype, channels):
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape, size = (tuple(rng.integers((1, 1), (70, 500)).tolist()) for _ in range(2))
        shape = shape[0], -(-shape[1] // 4) * 4 if rng.random() < 0.5 else shape[1]  # aligned rows
        size = max(size[0], 2), max(size[1], 13)
        image = random_image(rng, shape + channels, dtype)
        for name in FILTERS[:4]:
            found = glimt.resize(image, size, interpolation=name, device=device)
            assert_close(found, resized(image, size, name))


def test_area_and_plain_linear_agree_with_opencv(device):
    image = random_image(np.random.default_rng(1), (60, 420, 3), np.uint8)
    for size in (30, 210), (20, 60), (17, 333), (60, 9), (77, 500), (120, 840):
        found = glimt.resize(image, size, interpolation="area", device=device)
        assert_close(found, resized(image, size, "area"))
        found = glimt.resize(image, size, antialias=False, device=device)
        assert_close(found, resized(image, size, antialias=False))


def test_all_devices_give_the_same_bytes():
    rng = np.random.default_rng(2)
    for dtype, channels in KINDS:
        image = random_image(rng, (41, 1300, *channels), dtype)
        for size in (17, 40), (50, 777):
            assert_same_on_all_devices(
                lambda d, a=image, s=size: [
                    glimt.resize(a, s, interpolation=name, device=d) for name in FILTERS
                ]
            )


def test_a_checkerboard_shrinks_to_flat_grey(device):
    board = np.dstack([np.indices((370, 740)).sum(axis=0) % 2 * 255] * 3).astype(np.uint8)
    for name in FILTERS[1:4]:
        grey = glimt.resize(board, (100, 200), interpolation=name, device=device)
        assert np.abs(grey - 127.5)[1:-1, 1:-1].max() <= 0.5
        assert_close(grey, resized(board, (100, 200), name))  # the edges cut the filter short


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_a_constant_stays_exactly_itself(device, dtype, channels):
    value = np.float32(0.7310586) if dtype == np.float32 else np.iinfo(dtype).max - 2
    image = np.full((23, 61, *channels), value, dtype)
    for name in FILTERS:
        for size in (1, 1), (7, 19), (23, 100), (90, 60):
            assert (glimt.resize(image, size, interpolation=name, device=device) == value).all()


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1000, 1500), (2, 3)),
        ((300, 200), (1, 1)),
        ((1, 900), (1, 77)),
        ((900, 1), (5, 4)),
        ((1, 1), (9, 9)),
        ((2, 1_000_000), (1, 2)),
    ],
)
def test_extreme_sizes(device, shape, size):
    ramp = np.linspace(0, 0.5, shape[1], dtype=np.float32)
    image = random_image(np.random.default_rng(3), shape, np.float32) / 2 + ramp
    for name in "linear", "lanczos":
        found = glimt.resize(image, size, interpolation=name, device=device)
        assert_close(found, resized(image, size, name), 0.1)


def test_the_same_size_copies_even_nan(device):
    image = random_image(np.random.default_rng(4), (9, 70), np.float32)
    image[3, 4], image[5, 6], image[0, 0] = np.nan, np.inf, -0.0
    for name in FILTERS:
        assert_same_bytes(glimt.resize(image, (9, 70), interpolation=name, device=device), image)
    wider = glimt.resize(image, (9, 140), interpolation="cubic", device=device)
    assert np.isfinite(wider).all(axis=1).tolist() == [row not in (3, 5) for row in range(9)]


def test_batches_planes_and_many_channels(device):
    batch = random_image(np.random.default_rng(5), (2, 21, 34, 6), np.float32)
    size, options = (9, 50), {"device": device}
    planes = batch.transpose(0, 3, 1, 2)
    expected = np.array([[glimt.resize(p, size, **options) for p in image] for image in planes])
    assert_same_bytes(glimt.resize(planes, size, channel_axis=1, **options), expected)
    assert_same_bytes(glimt.resize(planes[0], size, channel_axis=None, **options), expected[0])
    interleaved = glimt.resize(batch, size, channel_axis=-1, **options)
    assert_same_bytes(interleaved, expected.transpose(0, 2, 3, 1))
    assert glimt.resize(batch[:0, ..., :1], size, **options).shape == (0, 9, 50, 1)


def test_device_arrays_views_and_out(device):
    image = random_image(np.random.default_rng(6), (40, 64, 3), np.uint8)
    on_device = glimt.asarray(image, device=device)
    out = glimt.asarray(np.zeros((11, 20, 3), np.uint8), device=device)
    assert glimt.resize(on_device[3:, ::-1], (11, 20), out=out) is out
    assert_same_bytes(out, glimt.resize(image[3:, ::-1].copy(), (11, 20), device=device))
    floats = glimt.resize(image, (11, 20), dtype=np.float32, device=device)
    assert np.abs(floats - resized(image, (11, 20))).max() < 1e-3


def test_transparent_junk_stays_out_with_alpha(device):
    image = random_image(np.random.default_rng(7), (20, 30, 4), np.uint16)
    image[..., 3] = 0
    image[5:15, 8:22] = 9000, 20000, 65535, 65535
    result = glimt.resize(image, (7, 11), alpha=True, device=device)
    visible = result[..., 3] > 0
    assert (result[visible, :3] == (9000, 20000, 65535)).all()
    assert_close(result[..., 3], resized(image[..., 3], (7, 11)))
    assert (glimt.resize(image, (7, 11), device=device)[visible, 0] != 9000).any()


@pytest.mark.parametrize("hole", [0, np.nan])
def test_holes_stay_out(device, hole):
    rng = np.random.default_rng(8)
    depth, is_valid = 1 + random_image(rng, (40, 50), np.float32), rng.random((40, 50)) < 0.55
    result = glimt.resize(np.where(is_valid, depth, hole), (17, 23), hole=hole, device=device)
    share = resized(is_valid, (17, 23))
    expected = np.where(share >= 0.5, resized(depth * is_valid, (17, 23)) / share, hole)
    np.testing.assert_allclose(result, expected, rtol=1e-6)
    assert 0.1 < (share < 0.5).mean() < 0.9


def test_masks_and_labels_are_copied(device):
    rng = np.random.default_rng(9)
    labels = random_image(rng, (20, 90), np.int32) >> rng.integers(0, 32, (20, 90), np.int32)
    picked = resized(np.arange(1800).reshape(20, 90), (33, 47), "nearest").astype(int)
    for image in labels, labels > 0:
        found = glimt.resize(image, (33, 47), interpolation="nearest", device=device)
        assert_same_bytes(found, image.ravel()[picked])
        with pytest.raises(TypeError, match="interpolation='nearest'"):
            glimt.resize(image, (33, 47), device=device)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 64}, r"size=64 must be \(height, width\)"),
        ({"size": (0, 4)}, "size=0 must be an integer from 1"),
        ({"size": (2.5, 4)}, "must be an integer"),
        ({"interpolation": "bilinear"}, "must be one of 'nearest', 'linear'"),
        ({"alpha": True}, "2 or 4 channels"),
        ({"hole": "nan"}, "hole='nan' must be"),
        ({"image": np.zeros((0, 5), np.uint8)}, "no pixel"),
        ({"image": np.zeros((5, 5))}, "image is float64"),
        ({"out": np.zeros((5, 5, 3), np.uint8)}, r"must have \(4, 4, 3\)"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.resize(**{"image": np.zeros((5, 5, 3), np.uint8), "size": (4, 4), **options})


@pytest.mark.parametrize("channels", [1, 3])
def test_halving_bytes_gives_what_any_other_size_would(device, channels):
    """It has kernels of its own. `preprocess` has not, and gives bytes by the same arithmetic."""
    rng = np.random.default_rng(10)
    for size in (1, 1), (2, 3), (51, 45), (5, 2050):
        batch = random_image(rng, (2, 2 * size[0], 2 * size[1], channels), np.uint8)
        rgb = np.repeat(batch, 3 // channels, axis=3)
        for options in {}, {"interpolation": "area"}, {"antialias": False}:
            expected = glimt.preprocess(
                rgb, size, layout="hwc", dtype=np.uint8, device=device, **options
            )
            found = glimt.resize(batch, size, device=device, **options)
            assert_same_bytes(found, expected[..., :channels].copy())
