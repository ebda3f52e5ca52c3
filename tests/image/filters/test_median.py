import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import glimt
from glimt.image.filters.median import networks, radix
from tests.helpers import assert_same_bytes, random_image

NUMPY_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}


def by_sorting(frames, size, mode="nearest", cval=0):
    widths = (0, 0), *((n // 2, (n - 1) // 2) for n in size), (0, 0)
    options = {"mode": NUMPY_MODES[mode]} if mode in NUMPY_MODES else {"constant_values": cval}
    windows = sliding_window_view(np.pad(frames, widths, **options), size, axis=(1, 2))
    return np.sort(windows.reshape(*frames.shape, -1))[..., size[0] * size[1] // 2]


@pytest.mark.parametrize(
    ("dtype", "channels", "size"),
    [
        (np.uint8, 1, (3, 3)),
        (np.uint8, 1, (5, 5)),
        (np.uint8, 3, (11, 3)),
        (np.int16, 2, (3, 11)),
        (np.float32, 1, (7, 1)),
        (np.uint8, 3, (4, 9)),
        (np.uint8, 1, (1, 1)),
        (np.uint16, 2, (6, 2)),
        (np.float32, 1, (1, 11)),
    ],
)
def test_medians_are_those_of_sorted_windows(device, dtype, channels, size):
    rng = np.random.default_rng(0)
    # Rows of whole 16 bytes and of any length, over several tiles; and images within one window.
    for shape in (2, 70, 48), (1, 9, 1101), (2, 75, 131), (1, 1, 1), (3, 2, 3), (1, 35, 5):
        frames = random_image(rng, (*shape, channels), dtype)
        for mode in NUMPY_MODES:
            result = glimt.median_blur(frames, size, mode=mode, device=device)
            assert_same_bytes(result, by_sorting(frames, size, mode))


@pytest.mark.parametrize("shape", [(3, 37, 32, 1), (2, 70, 191, 1), (2, 50, 341, 3)])
def test_tiles_that_follow_the_frames_width(device, shape, monkeypatch):
    monkeypatch.setattr(networks, "LEAST_BYTES", 0)
    frames = random_image(np.random.default_rng(0), shape, np.uint8)
    for mode in NUMPY_MODES:
        result = glimt.median_blur(frames, 3, mode=mode, device=device)
        assert_same_bytes(result, by_sorting(frames, (3, 3), mode))


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.int16, 1), (np.float32, 4)])
def test_3x3_at_every_width_around_the_cpus_vectors(cpu, dtype, channels):
    rng = np.random.default_rng(0)
    for width in range(1, 100):
        frames = random_image(rng, (2, 1 + width % 11, width, channels), dtype)
        for mode in NUMPY_MODES:
            result = glimt.median_blur(frames, 3, mode=mode, device=cpu)
            assert_same_bytes(result, by_sorting(frames, (3, 3), mode))


@pytest.mark.parametrize(("dtype", "size"), [(np.uint8, 3), (np.uint8, 10), (np.uint16, 4)])
def test_a_constant_border_is_scipys(device, dtype, size):
    for width in 32, 37:
        image = random_image(np.random.default_rng(1), (20, width), dtype)
        for cval, level in (99, 99), (-5, 0), (1e9, np.iinfo(dtype).max):
            expected = ndimage.median_filter(image, size, mode="constant", cval=level)
            result = glimt.median_blur(image, size, mode="constant", cval=cval, device=device)
            assert_same_bytes(result, expected)


@pytest.mark.parametrize("size", [3, 5, 9, 31, 101])
def test_a_photo_equals_opencvs(device, size):
    photo = pytest.importorskip("skimage.data").camera()[100:260]
    photo = np.hstack([photo, photo[::-1, :100]])
    assert_same_bytes(glimt.median_blur(photo, size, device=device), cv2.medianBlur(photo, size))


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        (np.int16, (13, 14)),
        (np.float32, (58, 41)),
        (np.uint16, (1, 3000)),
        (np.float32, (4000, 18)),
    ],
    ids=["one lane", "several lanes", "wide", "bisection"],
)
def test_large_windows_of_deep_pixels(device, dtype, size):
    frames = random_image(np.random.default_rng(8), (2, 11, 19, 1), dtype)
    result = glimt.median_blur(frames, size, mode="reflect", device=device)
    assert_same_bytes(result, by_sorting(frames, size, "reflect"))


@pytest.mark.parametrize("shape", [(2, 150, 20, 1), (7, 9, 20, 1)], ids=["rows", "frames"])
def test_bit_planes_are_made_in_bands(device, shape, monkeypatch):
    monkeypatch.setitem(radix._BAND_BYTES, device.traits.kind, 80_000)
    frames = random_image(np.random.default_rng(9), shape, np.int16)
    result = glimt.median_blur(frames, (13, 14), device=device)
    assert_same_bytes(result, by_sorting(frames, (13, 14)))


@pytest.mark.parametrize(("dtype", "size"), [(np.int16, (13, 14)), (np.float32, (1, 11))])
def test_bits_that_nearby_pixels_share_are_kept(device, dtype, size):
    rng = np.random.default_rng(10)
    levels = np.kron(rng.integers(-30_000, 30_000, (2, 3)), np.ones((40, 40)))
    steps = np.kron([[0, 1, 4], [64, 0, 9]], np.ones((40, 40)))
    frames = (levels + steps * rng.integers(0, 4, levels.shape)).astype(dtype)[None, ..., None]
    assert_same_bytes(glimt.median_blur(frames, size, device=device), by_sorting(frames, size))


def test_a_window_may_hold_more_pixels_than_16_bits_count(device):
    frames = random_image(np.random.default_rng(2), (1, 6, 7, 1), np.uint8) // 100 * 100
    for size in (255, 255), (300, 401):
        assert_same_bytes(glimt.median_blur(frames, size, device=device), by_sorting(frames, size))


@pytest.mark.parametrize("size", [(5, 1), (1, 5)], ids=["network", "bisection"])
def test_floats_sort_with_signed_zeros_infinities_and_nan_last(device, size):
    order = np.float32([-np.inf, -3e38, -1e-45, -0.0, 0.0, 1e-45, 3e38, np.inf, np.nan])
    ranks = np.random.default_rng(3).integers(0, len(order), (1, 40, 40, 1))
    image = np.where(ranks == 8, np.random.default_rng(4).choice([-1, 1], ranks.shape), 0)
    image = np.where(image, np.copysign(np.nan, image), order[ranks]).astype(np.float32)
    result, expected = glimt.median_blur(image, size, device=device), order[by_sorting(ranks, size)]
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(result, expected)
    assert (np.signbit(result) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("size", [3, 9])
def test_the_median_of_a_mask_is_the_majority(device, size):
    mask = np.random.default_rng(5).random((30, 50)) < 0.5
    votes = ndimage.correlate(mask.astype(int), np.ones((size, size), int), mode="nearest")
    assert_same_bytes(glimt.median_blur(mask, size, device=device), votes > size**2 // 2)


def test_arrays_may_start_at_any_byte(device):
    image = random_image(np.random.default_rng(6), (1, 20, 64, 1), np.uint8)
    for start in 1, 2, 4:
        room = glimt.asarray(np.zeros(2 * (start + image.size), np.uint8), device=device)
        source, out = (room.part(start + k * image.size, image.shape) for k in range(2))
        glimt.median_blur(image, 1, out=source)
        glimt.median_blur(source, 3, out=out)
        assert_same_bytes(out.numpy(), by_sorting(image, (3, 3)))
        assert not room.numpy()[-start:].any()


@pytest.mark.large
@pytest.mark.parametrize("height", [3, 5, 7, 9, 11, 13, 15])
@pytest.mark.parametrize("width", [1, 3, 5, 7, 9, 11, 13, 15])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_every_network(device, height, width, dtype, monkeypatch):
    monkeypatch.setattr(networks, "LEAST_BYTES", 0)
    frames = random_image(
        np.random.default_rng(7), (1, 80, 300, 1 + (height + width) // 2 % 4), dtype
    )
    result = glimt.median_blur(frames, (height, width), device=device)
    assert_same_bytes(result, by_sorting(frames, (height, width)))


@pytest.mark.parametrize("size", [0, -3, 4096, 2.5, (3, 3, 3), "3"])
def test_a_wrong_size_is_named(size):
    with pytest.raises((TypeError, ValueError), match="size"):
        glimt.median_blur(np.zeros((4, 4), np.uint8), size)
