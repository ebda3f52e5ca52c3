import itertools

import cv2
import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import glimt
from glimt.image.filters import separable
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, digest, random_image

MODES = ["nearest", "reflect", "mirror", "wrap", "constant"]
PADDING = dict(zip(MODES, ["edge", "symmetric", "reflect", "wrap", "constant"], strict=True))

# One kernel each: type, channels, taps down and across, type of the result.
VARIANTS = [
    (np.float32, 1, 13, 13, np.float32),
    (np.uint8, 3, 4, 7, np.uint8),
    (np.uint16, 2, 1, 2, np.int16),
    (np.int16, 4, 5, 1, np.uint16),
    (np.uint8, 3, 70, 45, np.float32),
    (np.float32, 1, 9, 150, np.float32),
]


def reference(image, down, across, mode, cval, anchor):
    """In float64, for (N, H, W, C)."""
    pads = [
        (0, 0),
        *((a, len(w) - 1 - a) for a, w in zip(anchor, (down, across), strict=True)),
        (0, 0),
    ]
    fill = {"constant_values": cval} if mode == "constant" else {}
    result = np.pad(image.astype(float), pads, PADDING[mode], **fill)
    for axis, weights in ((1, down), (2, across)):
        result = np.lib.stride_tricks.sliding_window_view(result, len(weights), axis) @ weights
    return result


def random_cases(variant, count):
    dtype, channels, taps_y, taps_x, _ = variant
    rng = np.random.default_rng(taps_y)
    for case in range(count):
        height, width = (rng.integers(1, rng.choice([3, 12, limit])) for limit in (70, 1200))
        image = random_image(rng, (rng.integers(1, 3), height, width, channels), dtype)
        down, across = (rng.uniform(-0.5, 2, n).astype(np.float32) / n for n in (taps_y, taps_x))
        anchor = rng.integers(taps_y), rng.integers(taps_x)
        yield image, down, across, {"mode": MODES[case % 5], "cval": 7.5, "anchor": anchor}


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_any_shape_anchor_and_border_matches_float64(device, variant):
    dtype = variant[-1]
    for image, down, across, options in random_cases(variant, 30):
        result = glimt.separable_filter(image, down, across, dtype=dtype, device=device, **options)
        expected = reference(image, down, across, **options)
        tolerance = 2e-6 * max(np.abs(image.astype(float)).max(), 8)
        if dtype != np.float32:
            expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            tolerance += 0.5
        assert result.dtype == dtype
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_all_devices_give_the_same_bytes(variant):
    assert_same_on_all_devices(
        lambda device: [
            glimt.separable_filter(image, down, across, dtype=variant[-1], device=device, **options)
            for image, down, across, options in random_cases(variant, 10)
        ]
    )


def test_all_machines_give_the_same_bytes(device):
    photo = skimage.data.camera() / np.float32(255)
    assert digest(glimt.gaussian_blur(photo, 1.5, device=device)) == "49da13f0e1ad97fd"


@pytest.mark.parametrize("variant", VARIANTS[:2], ids=str)
def test_every_code_path_gives_the_same_bytes(device, variant, monkeypatch):
    def results():
        operation._cached_job.cache_clear()
        return [
            glimt.separable_filter(image, down, across, device=device, **options)
            for image, down, across, options in random_cases(variant, 10)
        ]

    usual = results()
    monkeypatch.setattr(separable, "_SMALL_BELOW", 0)
    assert_same_bytes(results(), usual)
    monkeypatch.setattr(separable, "_MOST_UNROLLED_TAPS", 0)
    assert_same_bytes(results(), usual)
    monkeypatch.setattr(separable, "_CPU_UNROLLS_UP_TO", 0)
    assert_same_bytes(results(), usual)
    operation._cached_job.cache_clear()


def test_random_pairs_of_sizes_draw_on_few_kernels(cpu, monkeypatch):
    monkeypatch.setattr(separable, "_MOST_UNEQUAL_LENGTHS", 1)
    used, launch = set(), cpu.launch
    monkeypatch.setattr(cpu, "launch", lambda each: used.add(each.variant) or launch(each))
    image = random_image(np.random.default_rng(0), (20, 30), np.float32)
    for down, across in itertools.permutations(range(2, 8), 2):
        sigmas, sizes = (down / 4, across / 4), (2 * down + 1, 2 * across + 1)
        blurred = glimt.gaussian_blur(image, sigmas, device=cpu)
        expected = ndimage.gaussian_filter(image, sigmas, mode="nearest")
        np.testing.assert_allclose(blurred, expected, atol=1e-6)
        expected = ndimage.uniform_filter(image, sizes, mode="nearest")
        np.testing.assert_allclose(glimt.box_blur(image, sizes, device=cpu), expected, atol=1e-6)
    assert sorted(variant.name for variant in used) == ["long_columns", "long_rows", "separable"]


@pytest.mark.parametrize("mode", MODES)
def test_a_photo_is_blurred_as_scipy_does(device, mode):
    photo = skimage.data.camera().astype(np.float32)
    expected = ndimage.gaussian_filter(photo.astype(float), 1.5, mode=mode, cval=9)
    result = glimt.gaussian_blur(photo, 1.5, mode=mode, cval=9, device=device)
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-4)


def test_a_colour_photo_is_blurred_as_opencv_does(device):
    photo = skimage.data.astronaut()
    expected = cv2.GaussianBlur(photo.astype(np.float32), (9, 5), sigmaX=2, sigmaY=1)
    result = glimt.gaussian_blur(photo, (1, 2), radius=(2, 4), mode="mirror", device=device)
    np.testing.assert_allclose(result, expected, rtol=0, atol=0.501)


@pytest.mark.parametrize(
    ("values", "weight", "dtype", "expected"),
    [
        ([1, 3, 5, 7, 600, -9, np.nan], 0.5, np.uint8, [0, 2, 2, 4, 255, 0, 0]),
        ([-1, -3, 1e9, -np.inf, np.nan], 0.5, np.int16, [0, -2, 32767, -32768, 0]),
    ],
)
def test_halves_round_to_even_and_saturate(device, values, weight, dtype, expected):
    result = glimt.separable_filter(np.float32([values]), [1], [weight], dtype=dtype, device=device)
    assert result.tolist() == [expected]


def test_ones_stay_ones_under_a_mean_of_six(device):
    mean = np.full(6, 1 / 6)
    assert (
        glimt.separable_filter(np.ones((10, 3), np.uint8), mean, mean, device=device) == 1
    ).all()


def test_denormals_survive(device):
    if device.traits.flushes_denormals:
        pytest.skip("this device says that it flushes them")
    tiny = np.full((1, 5), 1e-40, np.float32)
    assert_same_bytes(
        glimt.separable_filter(tiny, [1], [0.5], device=device), tiny * np.float32(0.5)
    )


def test_planes_and_batches_equal_their_images(device):
    planes = random_image(np.random.default_rng(1), (2, 5, 9, 11), np.float32)

    def blur(image, **options):
        return glimt.gaussian_blur(image, 1.5, device=device, **options)

    expected = np.array([[blur(plane) for plane in image] for image in planes])
    assert_same_bytes(blur(planes, channel_axis=1), expected)
    assert_same_bytes(blur(planes[0], channel_axis=0), expected[0])
    assert_same_bytes(blur(planes[0], channel_axis=None), expected[0])
    assert_same_bytes(
        blur(planes[0].transpose(1, 2, 0), channel_axis=-1), expected[0].transpose(1, 2, 0)
    )
    assert blur(planes[0, 0, :0]).shape == (0, 11)


def test_more_tiles_than_a_grid_holds(device):
    rng = np.random.default_rng(2)
    for shape in [(66_000 * 16, 1, 1), (66_000, 1, 2, 1)]:
        image = random_image(rng, shape, np.float32)
        assert_same_bytes(glimt.separable_filter(image, [1], [0.5], device=device), image / 2)


@pytest.mark.large
def test_more_than_two_billion_elements(device):
    row = random_image(np.random.default_rng(3), (1, 50_001), np.uint8)
    image = row + (np.arange(43_000) % 251).astype(np.uint8)[:, None]
    assert image.size > 2**31
    result = glimt.separable_filter(image, [1, 0], [1], device=device)
    assert np.array_equal(result[1:], image[:-1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sigma": -1}, ValueError, "sigma=-1"),
        ({"sigma": np.nan}, ValueError, "sigma=nan"),
        ({"sigma": 1e9}, ValueError, "from 0 to 4096"),
        ({"sigma": "2"}, TypeError, "sigma='2'"),
        ({"sigma": (1, 2, 3)}, ValueError, "rows, columns"),
        ({"radius": 1.5}, TypeError, "radius=1.5"),
        ({"mode": "edge"}, ValueError, "'nearest', 'reflect'"),
        ({"cval": "0; }"}, TypeError, "cval="),
        ({"dtype": np.int64}, TypeError, "int64.*float32"),
        ({"image": np.zeros((4, 4))}, TypeError, "image is float64"),
        ({"image": "photo.png"}, TypeError, r"image \(a str\)"),
        ({"image": np.zeros((3, 8, 8), np.uint8)}, ValueError, "channel_axis="),
        ({"image": np.zeros((8, 3, 8), np.uint8), "channel_axis": 1}, ValueError, "channel_axis=1"),
        ({"image": np.broadcast_to(np.uint8(0), (1, 2**29))}, ValueError, "the limit is"),
    ],
)
def test_wrong_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        glimt.gaussian_blur(**{"image": np.zeros((4, 4), np.uint8), "sigma": 1, **options})


@pytest.mark.parametrize(
    ("weights", "anchor", "message"),
    [
        ([], None, "weights_y"),
        (np.eye(2), None, "1-D"),
        ([np.inf], None, "finite"),
        ([1], (1, 0), "anchor"),
    ],
)
def test_wrong_weights_are_named(weights, anchor, message):
    with pytest.raises(ValueError, match=message):
        glimt.separable_filter(np.zeros((4, 4), np.uint8), weights, [1], anchor=anchor)
