import itertools

import cv2
import numpy as np
import pytest
import skimage.data
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import glimt
from glimt.image.filters import separable, tiles
from glimt.image.filters.correlation import launches
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, digest, random_image
from tests.image.filters.test_separable import MODES, PADDING

# Type, channels, the weights' shape, type of the result.
VARIANTS = [
    (np.uint8, 3, (5, 5), np.uint8),
    (np.int16, 2, (8, 2), np.uint16),
    (np.float32, 1, (17, 20), np.float32),
    (np.uint16, 4, (3, 40), np.int16),
]


def reference(image, weights, mode, cval, anchor):
    pads = [(a, n - 1 - a) for a, n in zip(anchor, weights.shape, strict=True)]
    fill = {"constant_values": cval} if mode == "constant" else {}
    padded = np.pad(image.astype(float), [(0, 0), *pads, (0, 0)], PADDING[mode], **fill)
    _, height, width, _ = image.shape
    return sum(
        w * padded[:, y : y + height, x : x + width] for (y, x), w in np.ndenumerate(weights)
    )


def random_cases(dtype, channels, shape, count):
    rng = np.random.default_rng(shape)
    for case in range(count):
        height, width = (rng.integers(1, rng.choice([3, 12, limit])) for limit in (80, 600))
        image = random_image(rng, (rng.integers(1, 3), height, width, channels), dtype)[:, :, ::-1]
        weights = np.float32(rng.uniform(-0.5, 2, shape) / np.prod(shape))
        yield (
            image,
            weights,
            {"mode": MODES[case % 5], "cval": 7.5, "anchor": tuple(rng.integers(shape))},
        )


def assert_close(result, expected, image):
    tolerance = 2e-6 * max(np.abs(image.astype(float)).max(), 8)
    if result.dtype != np.float32:
        limits = np.iinfo(result.dtype)
        expected, tolerance = expected.clip(limits.min, limits.max), tolerance + 0.5
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_any_shape_anchor_and_border_matches_float64(device, variant):
    for image, weights, options in random_cases(*variant[:3], 20):
        result = glimt.correlate(image, weights, dtype=variant[3], device=device, **options)
        assert result.dtype == variant[3]
        assert_close(result, reference(image, weights, **options), image)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_all_devices_give_the_same_bytes(variant):
    assert_same_on_all_devices(
        lambda device: [
            glimt.correlate(image, weights, dtype=variant[3], device=device, **options)
            for image, weights, options in random_cases(*variant[:3], 10)
        ]
    )


def test_all_machines_give_the_same_bytes(device):
    photo = skimage.data.camera() / np.float32(255)
    weights = 1 / np.arange(1, 341).reshape(17, 20)
    results = [glimt.correlate(photo, w, device=device) for w in (weights, weights[:5, :5])]
    assert digest([*results, glimt.box_blur(photo, (40, 7), device=device)]) == "65c160a66e375225"


def spread_of_cases(device):
    """Several tiles of each kernel."""
    rng = np.random.default_rng(0)
    color, gray = (random_image(rng, *each) for each in (((70, 1100, 3), "u1"), ((70, 3300), "f4")))
    for image, mode in (color, "mirror"), (gray, "constant"):
        options = {"mode": mode, "cval": 9, "device": device}
        for size in (3, 35), (35, 40), (131, 66), (40, 1500):
            yield glimt.box_blur(image[:40], size, **options)
        for shape in (5, 5), (40, 19):
            yield glimt.correlate(image[:, :600], rng.random(shape) / np.prod(shape), **options)
        yield glimt.separable_filter(image, rng.random(140) / 70, rng.random(131) / 70, **options)


def test_the_bytes_are_the_first_releases(device):
    assert digest(list(spread_of_cases(device))) == "9913678d59f5931a"


@pytest.mark.parametrize("mode", MODES)
def test_every_narrow_width(device, mode):
    rng, weights = np.random.default_rng(0), np.arange(1, 26).reshape(5, 5) / 325
    for width in range(1, 36):
        image = random_image(rng, (2, 3, width, 3), np.uint8)
        options = {"mode": mode, "cval": 7.5, "anchor": (2, width % 5)}
        result = glimt.correlate(image, weights, device=device, **options)
        assert_close(result, reference(image, weights, **options), image)


@pytest.mark.parametrize(
    ("channels", "shape", "modes"),
    [(3, (5, 5), MODES), (1, (3, 2), ["mirror"]), (4, (2, 7), ["wrap"])],
    ids=str,
)
def test_bytes_in_strips_are_the_rounded_floats(device, channels, shape, modes, monkeypatch):
    """Rows of whole 16 bytes have their own kernel on a GPU. Arrays may start at any byte."""
    monkeypatch.setattr(launches, "_BUSY_LANES", 0)  # strips as tall as in a large frame
    rng = np.random.default_rng(0)
    weights = rng.uniform(-6, 8, shape) / np.prod(shape)  # results pass both 0 and 255
    sizes = (1, 1, 16), (3, 2, 32), (2, 71, 528)
    for size, mode, skews in itertools.product(sizes, modes, [(0, 0), (5, 0), (0, 8)]):
        image = random_image(rng, (*size, channels), np.uint8)
        options = {"mode": mode, "cval": 7.5, "anchor": (rng.integers(shape[0]), shape[1] // 2)}
        floats = glimt.correlate(image, weights, dtype=np.float32, device=device, **options)
        source, target = (
            glimt.asarray(np.pad(image.ravel(), (n, 0)), device=device).part(n, image.shape)
            for n in skews
        )
        glimt.correlate(source, weights, out=target, **options)
        assert_same_bytes(target.numpy(), np.rint(floats).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("size", [(3, 3), (15, 15), (33, 33), (34, 2), (255, 256)])
def test_a_mean_of_bytes_is_rounded_as_its_floats_are(device, size):
    """Bytes may be summed exactly. Bright means next to a half are where that could differ."""
    rng = np.random.default_rng(0)
    area = np.prod(size)
    for brighter in area // 2, area // 2 + 1:
        pattern = 254 + (rng.permutation(area) < brighter).reshape(size)
        image = np.tile(pattern, (2, 12)).astype(np.uint8)
        image[:, image.shape[1] // 2 :] -= rng.integers(0, 200, (len(image), 1), np.uint8)
        for mode in MODES:
            anchor = tuple(rng.integers(size))
            options = {"mode": mode, "cval": 9, "anchor": anchor, "device": device}
            floats = glimt.box_blur(image, size, dtype=np.float32, **options)
            expected = np.rint(floats).astype(np.uint8)
            assert_same_bytes(glimt.box_blur(image, size, **options), expected)


@pytest.fixture
def as_in_large_calls(monkeypatch):
    monkeypatch.setattr(tiles, "LEAST_VALUES", 0)
    monkeypatch.setattr(separable, "_SMALL_BELOW", 0)
    operation._cached_job.cache_clear()
    yield
    operation._cached_job.cache_clear()


def box_means(image, size, mode, cval, anchor):
    """In float64, from an integral image."""
    pads = [(a, n - 1 - a) for a, n in zip(anchor, size, strict=True)]
    fill = {"constant_values": cval} if mode == "constant" else {}
    padded = np.pad(image.astype(float), [(0, 0), *pads, (0, 0)], PADDING[mode], **fill)
    sums = np.pad(padded.cumsum(1).cumsum(2), [(0, 0), (1, 0), (1, 0), (0, 0)])
    columns = sums[:, size[0] :] - sums[:, : -size[0]]
    return (columns[:, :, size[1] :] - columns[:, :, : -size[1]]) / np.prod(size)


@pytest.mark.parametrize(
    ("channels", "sizes", "modes"),
    [(3, [(5, 7), (35, 3), (181, 181)], MODES[:4]), (1, [(2, 34), (256, 127)], ["constant"])],
    ids=["odd", "even"],
)
def test_means_of_bytes_are_exact(device, as_in_large_calls, channels, sizes, modes):
    """Frames that share a GPU's tile, and that take several. Arrays may start at any byte."""
    rng = np.random.default_rng(0)
    shapes = (2, 2, 35), (30, 19, 36), (7, 33, 61), (2, 37, 1000), (1, 290, 301)
    for case, (size, shape, mode) in enumerate(itertools.product(sizes, shapes, modes)):
        image = random_image(rng, (*shape, channels), np.uint8) | np.uint8(254 * (case % 7 == 0))
        options = {"mode": mode, "cval": 200, "anchor": tuple(rng.integers(size))}
        source, target = (
            glimt.asarray(np.pad(image.ravel(), (n, 0)), device=device).part(n, image.shape)
            for n in [(0, 0), (1, 0), (0, 2)][case % 3]
        )
        glimt.box_blur(source, size, out=target, **options)
        expected = np.rint(box_means(image, size, **options)).astype(np.uint8)
        assert_same_bytes(target.numpy(), expected)


@pytest.mark.parametrize("size", [(19, 34), (100, 301), (600, 3)])
def test_a_box_of_several_tiles_matches_float64(device, size):
    image = random_image(np.random.default_rng(0), (2, 20, 3500, 1), np.float32)
    options = {"mode": "reflect", "cval": 0, "anchor": (2, 1)}
    result = glimt.box_blur(image, size, device=device, **options)
    assert_close(result, box_means(image, size, **options), image)


def test_tiles_that_follow_the_frame_match_float64(device, as_in_large_calls):
    rng = np.random.default_rng(0)
    narrow, wide = (random_image(rng, (3, 61, width, 3), np.uint8) for width in (10, 149))
    for image in narrow, wide:
        expected = ndimage.gaussian_filter(image.astype(float), 1, mode="nearest", axes=(1, 2))
        assert_close(glimt.gaussian_blur(image, 1, device=device), expected, image)
    weights = rng.random((5, 5)) / 12
    expected = reference(narrow, weights, "nearest", 0, (2, 2))
    assert_close(glimt.correlate(narrow, weights, device=device), expected, narrow)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_running_sums_keep_the_channels_apart(cpu, channels):
    rng = np.random.default_rng(channels)
    for width in range(32, 48):
        image = random_image(rng, (5, width, channels), np.uint8)
        anchor = 1, width % 17
        found = glimt.box_blur(image, (3, 17), anchor=anchor, device=cpu)
        padded = np.pad(image, ((1, 1), (anchor[1], 16 - anchor[1]), (0, 0)), "edge")
        means = sliding_window_view(padded, (3, 17), (0, 1)).mean((3, 4))
        assert_same_bytes(found, np.rint(means).astype(np.uint8))


@pytest.mark.parametrize("size", [(19, 19), (32, 33)])
def test_a_small_box_neither_overflows_nor_depends_on_its_place(cpu, size):
    huge = np.random.default_rng(0).random((60, 60), np.float32) * np.float32(3e38)
    whole = glimt.box_blur(huge, size, device=cpu)
    expected = ndimage.uniform_filter(huge.astype(float), size, mode="nearest")
    np.testing.assert_allclose(whole, expected, rtol=2e-6)
    assert_same_bytes(glimt.box_blur(huge[5:, 7:], size, device=cpu)[16:, 16:], whole[21:, 23:])


def test_a_large_box_divides_exactly(device):
    """With one value in each window, the mean is a single division."""
    values = np.random.default_rng(0).integers(1 << 23, 255 << 23, 4096, np.int32).view(np.float32)
    values[:3] = np.inf, -np.inf, 0
    for size in (1, 35), (1, 47), (1, 127):
        image = np.zeros((len(values), size[1]), np.float32)
        image[:, 0] = values
        found = glimt.box_blur(image, size, mode="wrap", device=device)[:, 5]
        expected = values / np.float32(size[1])
        normal = (abs(expected) > 2e-38) | (not device.traits.flushes_denormals)
        assert_same_bytes(found[normal], expected[normal])


@pytest.mark.parametrize("shape", [(10, 10), (2, 3), (1, 4), (4, 1)])
@pytest.mark.parametrize("mode", MODES)
def test_both_directions_are_scipys_on_a_small_image(shape, mode):
    rng = np.random.default_rng(0)
    image, weights = rng.random((10, 3), np.float32), rng.random(shape)
    for ours, theirs in ((glimt.correlate, ndimage.correlate), (glimt.convolve, ndimage.convolve)):
        expected = theirs(image.astype(float), weights, mode=mode, cval=2)
        np.testing.assert_allclose(ours(image, weights, mode=mode, cval=2), expected, rtol=2e-6)


def test_convolution_puts_the_anchor_on_a_hot_pixel():
    hot, weights = np.zeros((5, 5), np.float32), np.arange(1.0, 7).reshape(2, 3)
    hot[2, 2] = 1
    assert glimt.convolve(hot, weights, anchor=(0, 2))[2:4, :3].tolist() == weights.tolist()


def test_saturation_and_exact_means(device):
    flat = np.full((4, 9, 3), 200, np.uint8)
    assert (glimt.correlate(flat, np.diag([0, 1, 1, 0, 0]), device=device) == 255).all()
    assert (glimt.correlate(flat // 200, np.full((5, 5), 1 / 25), device=device) == 1).all()


def test_a_large_window_keeps_16_bits_within_a_level():
    for value in (65535, 54321):
        flat = np.full((3, 3), value, np.uint16)
        assert np.abs(glimt.correlate(flat, np.full((151, 151), 151**-2)) - float(value)).max() <= 1
        for size in (3001, 32769):
            mean = np.full(size, 1 / size)
            assert np.abs(glimt.box_blur(flat, size) - float(value)).max() <= 1
            assert np.abs(glimt.separable_filter(flat, mean, mean) - float(value)).max() <= 1


@pytest.mark.parametrize(("dtype", "channels"), [(np.float32, 1), (np.uint8, 3)])
def test_large_boxes_match_float64(device, dtype, channels):
    for shape in [(34, 1), (2, 47), (16, 64), (70, 31), (15, 200)]:
        for image, _, options in random_cases(dtype, channels, shape, 5):
            columns = reference(
                image,
                np.full((shape[0], 1), 1 / shape[0]),
                options["mode"],
                7.5,
                (options["anchor"][0], 0),
            )
            expected = reference(
                columns,
                np.full((1, shape[1]), 1 / shape[1]),
                options["mode"],
                7.5,
                (0, options["anchor"][1]),
            )
            assert_close(glimt.box_blur(image, shape, device=device, **options), expected, image)


@pytest.mark.parametrize("size", [(3, 6), (51, 40)])
def test_a_box_is_opencvs_and_a_nan_stays_local(size):
    photo = skimage.data.camera().astype(np.float32)
    expected = cv2.blur(photo, size[::-1], borderType=cv2.BORDER_REFLECT_101)
    photo[200, 300] = np.nan
    result = glimt.box_blur(photo, size, mode="mirror")
    assert np.isnan(result).sum() == np.prod(size)
    np.testing.assert_allclose(np.where(np.isnan(result), expected, result), expected, atol=1e-4)


def test_sobel_is_opencvs(device):
    photo = skimage.data.astronaut()
    for axis, orders in (("x", (1, 0)), ("y", (0, 1))):
        result = glimt.sobel(photo, axis, mode="mirror", device=device)
        np.testing.assert_array_equal(result, cv2.Sobel(photo, cv2.CV_32F, *orders), strict=True)
    assert_same_bytes(
        glimt.sobel(photo, "x", dtype=np.int16), glimt.sobel(photo, "x").astype(np.int16)
    )


def test_weights_changed_in_place_are_noticed():
    image, weights = np.ones((3, 3), np.float32), np.ones((2, 3))
    before = glimt.correlate(image, weights, anchor=[0, 0])
    weights *= 2
    assert_same_bytes(glimt.correlate(image, weights, anchor=[0, 0]), 2 * before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: glimt.correlate(image, [1, 2, 1]), "must be 2-D"),
        (lambda image: glimt.correlate(image, [[np.nan]]), "finite"),
        (lambda image: glimt.convolve(image, np.eye(2), anchor=(2, 0)), "anchor's row=2"),
        (lambda image: glimt.correlate(image, np.broadcast_to(1.0, (9999, 9999))), "limit"),
        (lambda image: glimt.box_blur(image, 0), "size=0"),
        (lambda image: glimt.sobel(image, 0), "'x', 'y'"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.zeros((4, 4), np.uint8))
