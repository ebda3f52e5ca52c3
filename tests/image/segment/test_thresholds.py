from fractions import Fraction

import cv2
import numpy as np
import pytest
from scipy import ndimage

import glimt
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, random_image

data = pytest.importorskip("skimage.data")
filters = pytest.importorskip("skimage.filters")


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_value_compares_as_in_numpy(device, dtype, monkeypatch):
    image = random_image(np.random.default_rng(0), (2, 50, 111, 3), dtype)
    if dtype == np.float32:
        image[0, 0, :5, 0] = np.nan, np.inf, -np.inf, 0.1, -0.0
    glimt.threshold(image, 0, device=device)
    monkeypatch.setattr(operation, "Plan", None)  # a new value plans nothing
    for value in 0, 0.1, 99.999999999, 100, -0.5, 255, 254.5, -32768, 70000, -1e30:
        expected = image > (value if dtype == np.float32 else np.float64(value))
        assert_same_bytes(glimt.threshold(image, value, device=device), expected)
    assert_same_bytes(glimt.threshold(image, 1e300, device=device), np.zeros(image.shape, bool))


@pytest.mark.parametrize("name", ["camera", "coins", "page", "text", "moon"])
def test_otsu_is_opencvs_for_integers_and_scikit_images_for_floats(device, name):
    photo = getattr(data, name)()
    noise = np.random.default_rng(1).integers(0, 256, photo.shape, np.uint16)
    deep = photo.astype(np.uint16) * 256 + noise
    for image in photo, deep, deep >> 4:
        expected = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)[1].astype(bool)
        assert_same_bytes(glimt.threshold(image, "otsu", device=device), expected)
    floats = np.float32(deep / 999 - 7)
    # scikit-image gives the centre of the lower class's last bin, and so cuts that bin in two.
    expected = floats >= filters.threshold_otsu(np.float64(floats)) + float(np.ptp(floats)) / 512
    assert_same_bytes(glimt.threshold(floats, "otsu", device=device), expected)


def test_otsu_finds_the_best_split_of_each_plane(device):
    def variance(plane, level):
        low, high = plane[plane <= level].astype(int), plane[plane > level].astype(int)
        gap = Fraction(int(low.sum()), low.size) - Fraction(int(high.sum()), high.size)
        return low.size * high.size * gap**2

    rng = np.random.default_rng(2)
    frames = random_image(rng, (3, 7, 11, 3), np.int16) // rng.integers(1, 999, (3, 1, 1, 3), "i2")
    result = glimt.threshold(frames, "otsu", device=device)
    for frame, channel in np.ndindex(3, 3):
        plane = frames[frame, ..., channel]
        best = max(np.unique(plane)[:-1], key=lambda level: variance(plane, level))
        assert_same_bytes(result[frame, ..., channel], plane > best)


def test_otsu_tells_apart_distant_splits_that_are_almost_as_good(device):
    levels = np.uint16([[1000, 21000, 41000]])
    for counts, expected in (
        ((8, 0, 8), [0, 1, 1]),
        ((900, 900, 901), [0, 0, 1]),
        ((901, 900, 900), [0, 1, 1]),
    ):
        result = glimt.threshold(levels.repeat(counts, 1), "otsu", device=device)
        assert result[0].tolist() == np.repeat(expected, counts).tolist()


def test_otsu_on_flat_and_odd_images(device):
    def otsu(values, dtype):
        return glimt.threshold(np.array([values], dtype), "otsu", device=device)[0].tolist()

    assert otsu([255, 255], np.uint8) == [True, True]
    assert otsu([0, 0], np.uint8) == [False, False]
    assert otsu([65534] * 99 + [65535], np.uint16) == [False] * 99 + [True]
    assert otsu([0.5, 0.5], np.float32) == [True, True]
    assert otsu([-1, -1e-3, -1e-3, 1, 1], np.float32) == [0, 0, 0, 1, 1]  # a bin ends at 0
    assert otsu([np.nan, np.nan], np.float32) == [False, False]
    assert otsu([-3.4e38, 3.4e38], np.float32) == [False, True]
    assert otsu([1, 2, np.nan, 8, np.inf, -np.inf], np.float32) == [0, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("size", [3, 15, 51])
def test_the_adaptive_mean_is_opencvs(device, size):
    for offset in 0, 7, 2.5, -2.5, 999:
        expected = cv2.adaptiveThreshold(
            data.page(), 1, cv2.ADAPTIVE_THRESH_MEAN_C, 0, size, offset
        )
        result = glimt.adaptive_threshold(data.page(), size, offset=offset, device=device)
        assert_same_bytes(result, expected.astype(bool))


def test_the_adaptive_mean_of_colour_under_every_border(device):
    rng = np.random.default_rng(4)
    for shape, size, mode in (
        ((150, 23), (3, 3), "reflect"),
        ((4, 11), (3, 3), "constant"),
        ((3, 15), (41, 75), "mirror"),
        ((70, 33), (1, 35), "wrap"),
        ((9, 64), (255, 257), "constant"),
        ((9, 2), (3, 3), "nearest"),
    ):
        frames = random_image(rng, (2, *shape, 3), np.uint8)
        means = ndimage.uniform_filter(frames / 1, (1, *size, 1), mode=mode, cval=200).round()
        options = {"offset": -3, "mode": mode, "cval": 200, "device": device}
        assert_same_bytes(glimt.adaptive_threshold(frames, size, **options), frames > means + 3)


@pytest.mark.parametrize("size", [3, 9, 15])
def test_the_adaptive_gaussian_is_opencvs(device, size):
    expected = cv2.adaptiveThreshold(data.page(), 1, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, 0, size, 4)
    result = glimt.adaptive_threshold(data.page(), size, offset=4, method="gaussian", device=device)
    assert_same_bytes(result, expected.astype(bool))


def test_a_float_mean_is_not_rounded(device, monkeypatch):
    frames = random_image(np.random.default_rng(3), (2, 20, 33, 1), np.float32)
    means = ndimage.uniform_filter(np.float64(frames), (1, 3, 3, 1), mode="wrap")
    for offset in 0.1, -0.2:
        result = glimt.adaptive_threshold(frames, 3, offset=offset, mode="wrap", device=device)
        assert_same_bytes(result, frames > means - offset)
        monkeypatch.setattr(operation, "Plan", None)  # a new offset plans nothing


def test_wrong_arguments_are_named():
    image = np.zeros((4, 4), np.uint8)
    for value in "Otsu", np.nan, None, image:
        with pytest.raises((TypeError, ValueError), match="value="):
            glimt.threshold(image, value)
    for options in {"size": 4}, {"size": 0}, {"method": "median"}, {"offset": np.inf}:
        with pytest.raises(ValueError, match=f"{next(iter(options))}="):
            glimt.adaptive_threshold(image, **{"size": 3, **options})


def test_an_integer_too_large_for_a_float_is_refused():
    with pytest.raises(ValueError, match="must be a finite number"):
        glimt.threshold(np.zeros((3, 3), np.uint8), 10**400)
