import numpy as np
import pytest
from scipy import ndimage

import glimt
from tests.helpers import assert_same_bytes
from tests.image.segment.masks import SHAPES, patterns


def exact(mask):
    distances = np.full(mask.shape, np.inf) if mask.all() else ndimage.distance_transform_edt(mask)
    return distances.astype(np.float32)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_it_equals_scipys(device, shape):
    for mask in patterns(*shape):
        assert_same_bytes(glimt.distance_transform(mask, device=device), exact(mask))


def test_a_real_mask(device, data):
    mask = glimt.read_image(data / "photos/cudasift/left.pgm") > 100
    assert_same_bytes(glimt.distance_transform(mask, device=device), exact(mask))


@pytest.mark.parametrize("shape", [(150, 2000), (40, 9001)], ids=str)
def test_a_few_far_pixels(device, shape):
    rng = np.random.default_rng(0)
    for count in 1, 2, 5, 30, 500:
        mask = np.ones(shape, bool)
        mask.flat[rng.integers(mask.size, size=count)] = False
        assert_same_bytes(glimt.distance_transform(mask, device=device), exact(mask))


@pytest.mark.parametrize("shape", [(30_000, 100), (100, 30_000), (3, 200_000)], ids=str)
def test_one_false_in_a_corner(device, shape):
    mask = np.ones(shape, bool)
    mask[-1, 0] = False
    y, x = np.indices(shape, sparse=True)
    expected = np.sqrt((shape[0] - 1 - y) ** 2 + x**2).astype(np.float32)
    assert_same_bytes(glimt.distance_transform(mask, device=device), expected)


def test_rows_too_long_to_search(device):
    masks = np.random.default_rng(0).random((5, 19, 33_000, 1))
    masks = masks < np.reshape([0.3, 0.95, 0.9999, 2, -1], (5, 1, 1, 1))
    found = glimt.distance_transform(masks, device=device)
    assert_same_bytes(list(found), [exact(mask) for mask in masks])


def test_batches_channels_and_views(device):
    masks = np.stack(list(patterns(37, 44))[:12]).reshape(4, 3, 37, 44)
    expected = np.array([[exact(mask) for mask in frame] for frame in masks])
    assert_same_bytes(glimt.distance_transform(masks, channel_axis=1, device=device), expected)
    interleaved = glimt.asarray(np.moveaxis(masks, 1, -1) * np.uint8(255), device=device)
    found = glimt.distance_transform(interleaved[:, ::-1])
    assert_same_bytes(found, np.moveaxis(expected, 1, -1)[:, ::-1])
    assert glimt.distance_transform(masks[0, 0, :0], device=device).shape == (0, 44)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(300, 7680), (3000, 10_240), (1_100_000, 5)], ids=str)
def test_wider_and_taller_variants(device, shape):
    mask = np.random.default_rng(0).random(shape) < 0.99999
    assert_same_bytes(glimt.distance_transform(mask, device=device), exact(mask))
