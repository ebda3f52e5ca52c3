import cv2
import numpy as np
import pytest

import glimt
from glimt.runtime.kernel import Variant
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image

RNG = np.random.default_rng(0)
A, B = random_image(RNG, (2, 2, 33, 47, 3), np.uint8)
MASK = RNG.random((2, 33, 47)) < 0.5


def test_a_mask_serves_all_channels_and_frames(device):
    a, b, mask = (glimt.asarray(x, device=device) for x in (A, B, MASK))
    assert_same_bytes(glimt.where(mask, a, b), np.where(MASK[..., None], A, B))
    assert_same_bytes(glimt.where(mask[1], a, B[0]), np.where(MASK[1, ..., None], A, B[0]))
    square = glimt.where(mask[0, :3, :3], a[0, :3, :3], b[0, 2::-1, :3])
    assert_same_bytes(square, np.where(MASK[0, :3, :3, None], A[0, :3, :3], B[0, 2::-1, :3]))


def test_colours_and_planes(device):
    red = np.uint8([255, 0, 0])
    expected = np.where(MASK[..., None], red, B)
    assert_same_bytes(glimt.where(MASK, (255, 0, 0), B, device=device), expected)
    planes = glimt.where(MASK, (255, 0, 0), np.moveaxis(B, 3, 1), channel_axis=1, device=device)
    assert_same_bytes(planes, np.moveaxis(expected, 3, 1))
    painted = glimt.where(MASK[0], (255, 0, 0), 7, device=device)
    assert_same_bytes(painted, np.where(MASK[0, ..., None], red, 7))


@pytest.mark.parametrize("side", [3, 9])
def test_colours_alone_follow_the_channel_axis(cpu, side):
    masks = MASK[:, :5, :side]
    expected = np.where(masks[..., None], np.uint8([1, 2, 3]), 7)
    cases = [(masks[0], -1), (masks[0], 0), (masks[0, ..., None], -1), (masks[:1], 0)]
    for mask, axis in cases:
        found = glimt.where(mask, (1, 2, 3), 7, channel_axis=axis, device=cpu)
        assert_same_bytes(np.moveaxis(found, axis, -1), expected[0])
    for mask, axis in (masks, 1), (masks, 3), (masks[:, None], 1):
        found = glimt.where(mask, (1, 2, 3), 7, channel_axis=axis, device=cpu)
        assert_same_bytes(np.moveaxis(found, axis, -1), expected)


def test_blend_keeps_infinity_and_does_not_overflow(device):
    a = np.float32([np.inf, np.inf, 1, -np.inf, np.inf, -(2**127)])
    b = np.float32([1, np.inf, -np.inf, -np.inf, -np.inf, 2**127])
    for weight in 0.25, 0.5, 0.75:
        expected = np.float32([np.inf, np.inf, -np.inf, -np.inf, np.nan, (2 * weight - 1) * 2**127])
        np.testing.assert_array_equal(glimt.blend(a, b, weight, device=device), expected)


def test_blending_integers_with_a_float_gives_floats(cpu):
    assert_same_bytes(glimt.blend(A, 0.5, 0.5, device=cpu), np.float32(A) / 2 + 0.25)


def test_the_type_of_a_number(cpu):
    gray = A[0, ..., 0]
    for a, b, dtype in (255, 0, np.uint8), (-1, 1, np.int32), (gray, np.nan, np.float32):
        expected = np.where(MASK[0], a, b).astype(dtype)
        assert_same_bytes(glimt.where(MASK[0], a, b, device=cpu), expected)


def test_big_endian_pixels_and_colours(cpu):
    color, image = np.array([1, 2, 300], ">u2"), A.astype(">u2")
    expected = np.where(MASK[..., None], color, image).astype(np.uint16)
    assert_same_bytes(glimt.where(MASK, color, image, device=cpu), expected)


def test_out_may_be_an_input(device):
    a = glimt.asarray(A, device=device)
    assert glimt.where(MASK, a[::-1], a, out=a) is a
    assert_same_bytes(a, np.where(MASK[..., None], A[::-1], A))


def test_blend_rounds_halves_to_even_and_saturates(device, monkeypatch):
    for weight in 0, 0.5, 0.25, 1, -2, 1.5:
        expected = np.rint((1 - weight) * np.float64(A) + weight * np.float64(B)).clip(0, 255)
        assert_same_bytes(glimt.blend(A, B, weight, device=device), np.uint8(expected))
        monkeypatch.setattr(Variant, "build", None)  # a new weight compiles nothing
    found = glimt.blend(A[0], B[0], 0.3, device=device)
    assert cv2.norm(found, cv2.addWeighted(A[0], 0.7, B[0], 0.3, 0), cv2.NORM_INF) <= 1


def test_blend_by_a_weight_for_each_pixel(device):
    a, b = np.float32(A) / 7, np.float32(B) / 3
    weights = np.random.default_rng(1).uniform(-0.5, 1.5, MASK.shape).clip(0, 1).astype(np.float32)
    each = np.float64(weights[..., None])
    expected = (1 - each) * a + each * b
    a[weights == 1], b[weights == 0] = np.nan, np.inf
    np.testing.assert_allclose(glimt.blend(a, b, weights, device=device), expected, 3e-7)
    assert_same_on_all_devices(lambda device: glimt.blend(a, b, weights, device=device))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="a=300 does not fit uint8"):
        glimt.where(MASK, 300, A)
    with pytest.raises(ValueError, match=r"shapes \(5, 5\), \(2, 33, 47, 3\)"):
        glimt.where(MASK[0, :5, :5], A, 0)
    with pytest.raises(TypeError, match="a is uint8 and b is float32"):
        glimt.blend(A, np.float32(B), 0.5)
    with pytest.raises(TypeError, match="weight is uint8"):
        glimt.blend(A, B, B[..., 0])
    with pytest.raises(ValueError, match="weight holds NaN"):
        glimt.blend(A, B, np.nan)


@pytest.mark.large
@pytest.mark.parametrize("first", ["?", "i1", ">u2", "i8", "f2", "f8"])
def test_where_promotes_as_numpy_does(device, first):
    for second in "?", "u1", "f2", "f4":
        a, b = A.astype(first), B.astype(second)
        expected = np.where(MASK[..., None], a, b)
        assert_same_bytes(glimt.where(np.float32(MASK), a, b, device=device), expected)


@pytest.mark.large
@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_blend_of_16_bits(device, dtype):
    a, b = random_image(np.random.default_rng(0), (2, 40, 50), dtype)
    limits = np.iinfo(dtype)
    expected = np.rint(1.25 * np.float64(b) - 0.25 * a).clip(limits.min, limits.max)
    assert_same_bytes(glimt.blend(a, b, 1.25, device=device), expected.astype(dtype))
    assert_same_bytes(glimt.blend(a, b, a > b, device=device), np.minimum(a, b))
