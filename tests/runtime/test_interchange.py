import numpy as np
import pytest
import skimage.data
from PIL import Image

import glimt
from tests.helpers import assert_same_bytes

PHOTO = Image.fromarray(skimage.data.astronaut()[:40, :50])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: glimt.gaussian_blur(x, 1),
        lambda x: glimt.gaussian_blur([x, x], 1, channel_axis=None),
        lambda x: glimt.erode(x, 3),
        lambda x: glimt.SIFT()(x),
        glimt.asarray,
        glimt.KDTree,
    ],
)
def test_values_under_a_mask_are_never_used(call):
    values = np.float32([[0, 1, 0], [1, -9999, 1], [0, 1, 0]])
    with pytest.raises(TypeError, match=r"masked array.*filled"):
        call(np.ma.masked_equal(values, -9999))


def test_a_masked_array_that_hides_nothing_is_an_array():
    values = np.asarray(PHOTO)
    assert_same_bytes(glimt.asarray(np.ma.masked_less(values, 0)), values)


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr", "HSV", "RGBX"])
def test_a_pillow_image_is_its_colours(mode):
    picture = PHOTO.convert(mode)
    assert_same_bytes(glimt.asarray(picture), np.asarray(picture.convert("RGB")))


def test_a_palettes_transparency_becomes_alpha():
    picture = PHOTO.quantize(4)
    picture.info["transparency"] = 0
    alpha = glimt.asarray(picture).numpy()[..., 3]
    np.testing.assert_array_equal(alpha == 0, np.asarray(picture) == 0)


def test_a_view_too_large_to_copy_gives_the_bytes_needed(cpu):
    with pytest.raises(glimt.DeviceError, match="400,000,000,000,000 bytes"):
        glimt.asarray(np.broadcast_to(np.uint8(0), (20_000_000, 20_000_000)), device=cpu)
