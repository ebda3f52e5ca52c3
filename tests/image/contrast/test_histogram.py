import numpy as np
import pytest

import glimt
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, random_image


def by_numpy(frames, bins, limits):
    planes = np.moveaxis(frames, 3, 1)
    return np.int64([[np.histogram(p, bins, limits)[0] for p in frame] for frame in planes])


@pytest.mark.parametrize(
    ("dtype", "channels", "whole"),
    [
        (np.uint8, 1, (0, 256)),
        (np.uint8, 3, (0, 256)),
        (np.int16, 2, (-32768, 32768)),
        (np.float32, 1, (0, 1)),
    ],
)
def test_counts_are_numpys(device, dtype, channels, whole):
    rng = np.random.default_rng(0)
    for shape in (2, 130, 301), (1, 1, 1), (3, 5, 17), (2, 0, 4):
        frames = random_image(rng, (*shape, channels), dtype)
        if dtype == np.float32:  # many lie on an edge, or beside one
            frames = np.nextafter(frames.round(2), rng.choice(np.float32([0, 1]), frames.shape))
            frames[:, ::2] = frames[:, ::2].round(2)
        assert_same_bytes(glimt.histogram(frames, device=device), by_numpy(frames, 256, whole))
        for bins, limits in (1, (0, 1)), (7, (0.1, 0.8)), (100, (-3, 200)), (300, (-1e6, 77.5)):
            result = glimt.histogram(frames, bins, range=limits, device=device)
            assert_same_bytes(result, by_numpy(frames, bins, limits))


def test_every_level_of_16_bits_and_counts_past_65535(device):
    image = np.full((700, 600), -7, np.int16)
    image[:100] = random_image(np.random.default_rng(1), (100, 600), np.int16)
    expected = np.bincount(image.ravel().astype(int) + 32768, minlength=65536)
    assert_same_bytes(glimt.histogram(image, 65536, device=device), np.int64(expected))


def test_counts_of_floats_past_65535_and_bins_as_narrow_as_their_rounding(device):
    rng = np.random.default_rng(3)
    image = rng.choice(np.float32([0.3, np.nan, 7, -1]), (1200, 1100), p=[0.3, 0.3, 0.2, 0.2])
    assert glimt.histogram(image, 2, device=device).tolist() == [
        (image == np.float32(0.3)).sum(),
        0,
    ]
    frames = (1000 + rng.random((1, 9, 300, 1)) / 50).astype(np.float32)
    for bins in 20, 250:
        result = glimt.histogram(frames, bins, range=(1000, 1000.02), device=device)
        assert_same_bytes(result, by_numpy(frames, bins, (1000, 1000.02)))


def test_nan_and_infinity_are_not_counted(device):
    image = np.float32([[np.nan, np.inf, -np.inf, -0.0, 1, 0.5]])
    assert glimt.histogram(image, 2, device=device).tolist() == [1, 2]


def test_the_result_keeps_the_batch_and_channel_axes(device):
    frames = random_image(np.random.default_rng(2), (2, 5, 7, 3), np.uint8)
    expected, planes = by_numpy(frames, 256, (0, 256)), np.moveaxis(frames, 3, 1)
    for image, axis, part in (
        (frames[0], "auto", expected[0]),
        (frames[0, ..., 1], "auto", expected[0, 1]),
        (frames[..., 1], None, expected[:, 1]),
        (planes, 1, expected),
        (planes[1], 0, expected[1]),
    ):
        assert_same_bytes(glimt.histogram(image, channel_axis=axis, device=device), part)


def test_a_new_range_plans_nothing_and_leaves_nothing_behind(device, monkeypatch):
    image = glimt.asarray(np.uint8([[1, 2, 3, 200]]), device=device)
    assert glimt.histogram(image, 2).numpy().tolist() == [3, 1]
    monkeypatch.setattr(operation, "Plan", None)
    assert glimt.histogram(image, 2, range=(1, 3)).numpy().tolist() == [1, 2]
    assert glimt.histogram(image, 2).numpy().tolist() == [3, 1]


@pytest.mark.parametrize(
    "options",
    [{"bins": 0}, {"bins": 65537}, {"range": 5}, {"range": (2, 2)}, {"range": (0, np.inf)}],
)
def test_wrong_arguments_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        glimt.histogram(np.zeros((2, 2), np.uint8), **options)
