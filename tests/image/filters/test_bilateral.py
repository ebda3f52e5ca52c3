import cv2
import numpy as np
import pytest

import glimt
from glimt.image.filters.bilateral import launches
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image

NUMPY_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}


def by_definition(image, space, value, radius, window="square", hole=None, mode="nearest", cval=0):
    """In float64, for one (H, W, C) image."""
    options = {"mode": NUMPY_MODES[mode]} if mode in NUMPY_MODES else {"constant_values": cval}
    padded = np.pad(np.float64(image), ((radius,) * 2, (radius,) * 2, (0, 0)), **options)
    sound = np.isfinite(padded).all(-1, keepdims=True) & ~(padded == hole).all(-1, keepdims=True)
    padded = np.where(sound, padded, 0)

    def shifted(array, dy, dx):
        return array[radius + dy :, radius + dx :][: image.shape[0], : image.shape[1]]

    sums, weights = 0, 1e-300
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            if window == "square" or dy**2 + dx**2 <= radius**2:
                other = shifted(padded, dy, dx)
                gap = np.abs(other - shifted(padded, 0, 0)).sum(-1, keepdims=True)
                weight = np.exp(-(dy**2 + dx**2) / (2 * space**2) - gap**2 / (2 * value**2))
                weight *= shifted(sound, dy, dx)
                sums, weights = sums + weight * other, weights + weight
    return np.where(shifted(sound, 0, 0), sums / weights, image)


def assert_follows_definition(device, image, space, value, radius, **options):
    result = glimt.bilateral_blur(image, space, value, radius=radius, device=device, **options)
    assert result.dtype == image.dtype
    tolerance = {"u1": 0.501, "u2": 0.55, "i2": 0.55, "f4": 1e-6}[image.dtype.str[1:]]
    expected = by_definition(image, space, value, radius, **options)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)
    return result


@pytest.mark.parametrize(
    ("dtype", "channels", "value", "radius", "window"),
    [
        (np.uint8, 1, 40, 4, "square"),
        (np.uint8, 3, 90, 2, "disk"),
        (np.int16, 2, 20000, 9, "disk"),
        (np.float32, 1, 0.2, 2, "square"),
    ],
)
def test_it_follows_its_definition(device, dtype, channels, value, radius, window):
    rng = np.random.default_rng(0)
    shapes = (140, 150), (1, 1), (2, 300), (7, 3)
    for shape, mode in [*zip(shapes, NUMPY_MODES, strict=True), ((9, 20), "constant")]:
        image = random_image(rng, (*shape, channels), dtype)
        options = {"window": window, "mode": mode, "cval": 1}
        assert_follows_definition(device, image, 1 + radius / 2, value, radius, **options)


def test_a_window_may_be_too_large_for_a_tile(device):
    rng = np.random.default_rng(1)
    frames = random_image(rng, (2, 5, 70, 3), np.uint8)
    results = glimt.bilateral_blur(frames, 30, 50, radius=45, mode="reflect", device=device)
    expected = assert_follows_definition(device, frames[1], 30, 50, 45, mode="reflect")
    assert_same_bytes(results[1], expected)
    colors = random_image(rng, (35, 21, 4), np.float32) * (rng.random((35, 21, 1)) < 0.7)
    assert_follows_definition(device, colors, 20, 0.5, 37, hole=0, window="disk")


def test_the_disk_is_opencvs_filter(device):
    photo = pytest.importorskip("skimage.data").chelsea()[:100]
    result = glimt.bilateral_blur(photo, 3, 30, radius=2, window="disk", device=device)
    assert (
        cv2.norm(result, cv2.bilateralFilter(photo, 5, 30, 3, None, cv2.BORDER_REPLICATE), 1) <= 1
    )


def test_holes_in_depth_stay_and_pull_nothing_down(device):
    rng = np.random.default_rng(2)
    depth = rng.integers(500, 600, (30, 40, 1), np.uint16) * (rng.random((30, 40, 1)) < 0.7)
    result = assert_follows_definition(device, depth, 2, 5000, 2, hole=0)
    assert ((result == 0) == (depth == 0)).all()
    assert result[depth > 0].min() >= 500
    assert glimt.bilateral_blur(depth, 2, 5000, radius=2, device=device)[depth == 0].min() > 0


def test_nan_and_infinity_are_always_holes(device):
    image = random_image(np.random.default_rng(3), (20, 30, 1), np.float32)
    image[::3, ::4], image[1, 1], image[5, 7] = np.nan, np.inf, -np.inf
    assert_follows_definition(device, image, 1, 1e15, 2, mode="constant", cval=np.nan)


def test_flat_areas_and_tiny_sigmas_leave_floats_exact(device):
    steps = np.repeat(np.float32([[0.1, 1e6 + 0.3, -7e20]]), 9, axis=1).repeat(8, axis=0)
    assert_same_bytes(glimt.bilateral_blur(steps, 1, 100, device=device), steps)
    noise = random_image(np.random.default_rng(4), (9, 9), np.float32)
    for sigmas in (1e-30, 1), (1, 1e-30):
        assert_same_bytes(glimt.bilateral_blur(noise, *sigmas, radius=2, device=device), noise)


def test_planes_share_their_weights_as_interleaved_channels_do(device):
    frames = random_image(np.random.default_rng(5), (2, 9, 40, 3), np.uint8)
    options = {"window": "disk", "device": device}
    planes = glimt.bilateral_blur(np.moveaxis(frames, 3, 1), 1, 60, channel_axis=1, **options)
    expected = [glimt.bilateral_blur(frame, 1, 60, **options) for frame in frames]
    assert_same_bytes(np.moveaxis(planes, 1, 3), np.stack(expected))


@pytest.mark.parametrize(("dtype", "sigmas"), [(np.uint8, (2, 30)), (np.float32, (1, 0.1))])
def test_all_devices_give_the_same_bytes(dtype, sigmas):
    image = random_image(np.random.default_rng(6), (300, 400), dtype)
    assert_same_on_all_devices(lambda device: glimt.bilateral_blur(image, *sigmas, device=device))


def test_the_cpus_kept_weights_change_no_byte(cpu, monkeypatch):
    image = random_image(np.random.default_rng(8), (37, 230, 2), np.float32)
    image[::5, ::7] = np.nan
    kept = glimt.bilateral_blur(image, 2, 0.3, radius=3, window="disk", device=cpu)
    monkeypatch.setattr(launches, "_LARGEST_SYMMETRIC_HALO", 0)
    monkeypatch.setattr(operation, "_cached_job", operation._Job)
    found = glimt.bilateral_blur(image, 2, 0.3, radius=3, window="disk", device=cpu)
    assert_same_bytes(kept, found)


def test_new_sigmas_plan_nothing(device, monkeypatch):
    image = random_image(np.random.default_rng(7), (9, 9, 1), np.uint8)
    assert_follows_definition(device, image, 2, 30, 4)
    monkeypatch.setattr(operation, "Plan", None)
    assert_follows_definition(device, image, 3.5, 11, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma_space": 0}, "sigma_space=0"),
        ({"sigma_space": 200}, "sigma_space=200.* at most 127.5"),
        ({"sigma_value": np.nan}, "sigma_value=nan"),
        ({"radius": 256}, "radius=256"),
        ({"window": "round"}, "window='round'"),
        ({"hole": "0"}, "hole='0'"),
        ({"channel_axis": -1}, "5 channels"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    image = np.zeros((3, 3, 5 if "channel_axis" in options else 1), np.uint8)
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.bilateral_blur(image, **{"sigma_space": 1, "sigma_value": 1, **options})
