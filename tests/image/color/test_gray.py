import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
def test_integers_are_rounded_exactly(device, dtype):
    image = random_image(np.random.default_rng(0), (2, 150, 257, 3), dtype)
    thousandths = image.astype(np.int64) @ [299, 587, 114]
    assert (thousandths % 1000 == 500).any()
    assert_same_bytes(
        glimt.to_gray(image, device=device), np.rint(thousandths / 1000).astype(dtype)
    )


def test_every_colour_of_bytes_is_rounded_exactly(device):
    colors = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)
    levels = np.arange(256, dtype=np.int32)
    thousandths = np.add.outer(np.add.outer(114 * levels, 587 * levels), 299 * levels)
    expected = np.rint(np.arange(255_001) / 1000).astype(np.uint8)[thousandths]
    assert_same_bytes(glimt.to_gray(colors, device=device), expected.reshape(4096, 4096))


def test_a_photo_agrees_with_opencv(device):
    photo = skimage.data.astronaut() / np.float32(255)
    expected = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    np.testing.assert_allclose(glimt.to_gray(photo, device=device), expected, rtol=0, atol=2e-7)


def test_all_devices_give_the_same_floats():
    image = random_image(np.random.default_rng(1), (40, 33, 3), np.float32)
    assert_same_on_all_devices(lambda device: glimt.to_gray(image, device=device))


def test_alpha_planes_and_grey(device):
    rgba = random_image(np.random.default_rng(2), (2, 9, 13, 4), np.uint8)
    expected = glimt.to_gray(rgba[..., :3], device=device)
    assert_same_bytes(glimt.to_gray(rgba, device=device), expected)
    planes = rgba.transpose(0, 3, 1, 2)
    assert_same_bytes(glimt.to_gray(planes, channel_axis=1, device=device), expected)
    assert_same_bytes(glimt.to_gray(rgba[..., :2], device=device), rgba[..., 0])
    assert_same_bytes(glimt.to_gray(expected[0], device=device), expected[0])


def test_five_channels_are_refused():
    with pytest.raises(ValueError, match="5 channels"):
        glimt.to_gray(np.zeros((5, 8, 8), np.uint8), channel_axis=0)


def test_bgr_gives_the_grey_of_its_rgb(device):
    rgb = np.random.default_rng(0).integers(0, 256, (9, 50, 3), np.uint8)
    found = glimt.to_gray(rgb[..., ::-1], order="bgr", device=device)
    np.testing.assert_array_equal(found, glimt.to_gray(rgb, device=device))
    with pytest.raises(ValueError, match="order='grb'"):
        glimt.to_gray(rgb, order="grb")
