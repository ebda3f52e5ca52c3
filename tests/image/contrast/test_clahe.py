import cv2
import numpy as np
import pytest

import glimt
from glimt.runtime import operation
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image

camera = pytest.importorskip("skimage.data").camera


def assert_like_opencv(device, image, limit, tiles):
    result = glimt.clahe(image, clip_limit=limit, tiles=tiles, device=device)
    difference = np.abs(cv2.createCLAHE(limit, tiles[::-1]).apply(image) - result.astype(int))
    assert result.dtype == image.dtype
    assert difference.max() <= 1
    assert difference.sum() <= 1 + difference.size // 100


@pytest.mark.parametrize("limit", [0, 0.01, 2, 2.56, 40, 1e6])
def test_bytes_are_opencvs(device, limit):
    # Tiles that fit, that fit one way or neither, and that outnumber the pixels.
    for shape, tiles in (
        ((512, 512), (8, 8)),
        ((200, 333), (8, 5)),
        ((301, 77), (3, 4)),
        ((100, 100), (1, 1)),
        ((3, 5), (8, 8)),
        ((1, 1), (2, 2)),
    ):
        assert_like_opencv(device, camera()[-shape[0] :, -shape[1] :].copy(), limit, tiles)


def test_16_bits_are_opencvs(device):
    noise = np.random.default_rng(0).integers(0, 200, (512, 512), np.uint16)
    image = (camera().astype(np.uint16) * 200 + noise)[:401]
    for limit in 2, 100:
        assert_like_opencv(device, image, limit, (2, 3))
    signed = glimt.clahe((image - 32768).view(np.int16), tiles=2, device=device)
    assert (
        np.abs(signed.astype(int) + 32768 - glimt.clahe(image, tiles=2, device=device)).max() <= 1
    )


def test_each_channel_of_each_frame_is_on_its_own(device):
    frames = random_image(np.random.default_rng(1), (2, 45, 70, 3), np.uint8) // np.uint8([1, 2, 5])
    result = glimt.clahe(frames, tiles=(2, 3), device=device)
    for frame, channel in np.ndindex(2, 3):
        alone = glimt.clahe(frames[frame, ..., channel], tiles=(2, 3), device=device)
        assert_same_bytes(result[frame, ..., channel], alone)


def test_all_devices_give_the_same_bytes():
    assert_same_on_all_devices(lambda device: glimt.clahe(camera()[:333], device=device))


def test_a_new_limit_plans_nothing(device, monkeypatch):
    assert_like_opencv(device, camera(), 2, (8, 8))
    monkeypatch.setattr(operation, "Plan", None)
    assert_like_opencv(device, camera(), 3.7, (8, 8))


def test_wrong_arguments_are_named():
    image = np.zeros((4, 4), np.uint8)
    for options in {"clip_limit": -1}, {"tiles": 0}, {"tiles": (8, 257)}:
        with pytest.raises(ValueError, match=f"{next(iter(options))}="):
            glimt.clahe(image, **options)
    with pytest.raises(TypeError, match="float32; it must be one of uint8, uint16, int16"):
        glimt.clahe(image.astype(np.float32))
