import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from glimt.runtime.kernel import Variant
from glimt.runtime.plan import Plan
from tests.helpers import assert_same_bytes, random_image
from tests.image.segment.masks import SHAPES

GRAY, COLOR = skimage.data.camera(), skimage.data.astronaut()[:200, :333]


def opencvs(image, low, high, norm="l1"):
    return cv2.Canny(image, low, high, L2gradient=norm == "l2") > 0


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("image", [GRAY, COLOR], ids=["gray", "color"])
def test_it_equals_opencvs(device, image, norm):
    for low, high in (50, 150), (0, 0), (10.5, 400.5), (120, 30):
        found = glimt.canny(image, low, high, norm=norm, device=device)
        assert_same_bytes(found, opencvs(image, low, high, norm))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_noise_of_any_size(device, shape):
    rng = np.random.default_rng(0)
    for image in random_image(rng, shape, np.uint8), rng.integers(0, 2, shape, np.uint8) * 255:
        assert_same_bytes(glimt.canny(image, 300, 900, device=device), opencvs(image, 300, 900))


def test_a_real_photo(device, data):
    photo = glimt.read_image(data / "photos/cudasift/left.pgm")
    assert_same_bytes(glimt.canny(photo, 50, 150, device=device), opencvs(photo, 50, 150))


def test_floats_are_not_rescaled_and_nan_is_no_edge(device):
    image = np.float32(GRAY) / 256
    found = glimt.canny(image, 50 / 256, 150 / 256, device=device)
    assert_same_bytes(found, opencvs(GRAY, 50, 150))
    image[100:200] = np.nan
    assert not glimt.canny(image, 0.1, 0.2, device=device)[99:201].any()


def test_a_batch_on_the_device(device):
    frames = np.stack([COLOR, COLOR[::-1], COLOR // 2])
    found = glimt.canny(glimt.asarray(frames, device=device)[:, :, ::-1], 40, 200)
    assert_same_bytes(list(found), [opencvs(frame[:, ::-1], 40, 200) for frame in frames])


def test_new_thresholds_plan_and_compile_nothing(device, monkeypatch):
    glimt.canny(GRAY, 1, 2, device=device)
    monkeypatch.delattr(Plan, "__init__")
    monkeypatch.delattr(Variant, "build")
    assert_same_bytes(glimt.canny(GRAY, 33, 77, device=device), opencvs(GRAY, 33, 77))
    assert not glimt.canny(GRAY, 1e300, 1e300, norm="l2", device=device).any()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="low=-1"):
        glimt.canny(GRAY, -1, 2)
    with pytest.raises(ValueError, match="norm=2"):
        glimt.canny(GRAY, 1, 2, norm=2)
    with pytest.raises(TypeError, match="float64"):
        glimt.canny(GRAY / 255, 1, 2)


@pytest.mark.large
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_type_and_layout(device, channels):
    image = np.dstack([COLOR, GRAY[:200, :333]])[..., :channels]
    expected = opencvs(image, 50, 150)
    for scaled in np.uint16(image) * 128, (np.int16(image) - 128) * 128, np.float32(image) * 128:
        assert_same_bytes(glimt.canny(scaled, 50 * 128, 150 * 128, device=device), expected)
    planes = np.moveaxis(image, -1, 0)
    assert_same_bytes(glimt.canny(planes, 50, 150, channel_axis=0, device=device), expected)
