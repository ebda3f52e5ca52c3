import pickle

import cv2
import numpy as np
import pytest
import skimage.data
import skimage.morphology
from scipy import ndimage

import glimt
from tests.helpers import assert_same_bytes, random_image
from tests.image.filters.test_separable import PADDING

MODES = ["ignore", *PADDING]
TYPES = [np.uint8, np.uint16, np.int16, np.float32, bool]
PHOTO = skimage.data.coins()


def saturated(values, dtype):
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.rint(values).clip(low, high).astype(dtype)


def scipy_step(image, dilates, mask, anchor, mode, cval, heights=None):
    """On (N, H, W, C), in float64. The border is made here: SciPy's own fails on tiny images."""
    pads = [(0, 0), *((n, n) for n in mask.shape), (0, 0)]
    if mode == "ignore":
        mode, cval = "constant", -np.inf if dilates else np.inf
    fill = {"constant_values": cval} if mode == "constant" else {}
    padded = np.pad(image.astype(float), pads, PADDING[mode], **fill)
    origin = 0, *(a - n // 2 for a, n in zip(anchor, mask.shape, strict=True)), 0
    structure = None if heights is None else heights[None, ..., None]
    operation = ndimage.grey_dilation if dilates else ndimage.grey_erosion
    result = operation(padded, footprint=mask[None, ..., None], structure=structure, origin=origin)
    return saturated(result[:, pads[1][0] : -pads[1][0], pads[2][0] : -pads[2][0]], image.dtype)


def random_case(rng, dtype, mode):
    height, width = (rng.integers(1, rng.choice([3, 20, limit])) for limit in (130, 400))
    shape = rng.integers(1, 3), height, width, rng.integers(1, 5)
    if dtype is bool:
        image = rng.random(shape) < rng.choice([0.03, 0.97])
    else:
        image = random_image(rng, shape, dtype) - dtype(0.5)
    mask = rng.random(rng.integers(1, 9, 2)) < rng.choice([0.3, 0.8, 1, 1])
    mask[tuple(rng.integers(mask.shape))] = True
    cval = 0 if mode == "ignore" else 1 if dtype is bool else 100
    return image, mask, {"anchor": tuple(rng.integers(mask.shape)), "mode": mode, "cval": cval}


@pytest.mark.parametrize("dtype", TYPES)
def test_any_footprint_anchor_and_border_is_scipys(device, dtype):
    rng = np.random.default_rng(0)
    for case in range(48):
        image, mask, options = random_case(rng, dtype, MODES[case % 6])
        for dilates, operation in enumerate((glimt.erode, glimt.dilate)):
            result = operation(image[:, ::-1], mask, device=device, **options)
            assert_same_bytes(result, scipy_step(image[:, ::-1], dilates, mask, **options))


@pytest.mark.parametrize("dtype", TYPES[:4])
def test_heights_are_scipys_then_saturated(device, dtype):
    rng = np.random.default_rng(1)
    for case in range(12):
        image, mask, options = random_case(rng, dtype, MODES[case % 6])
        heights = rng.integers(-400, 400, mask.shape) / 4
        for dilates, operation in enumerate((glimt.erode, glimt.dilate)):
            result = operation(image, mask, heights=heights, device=device, **options)
            assert_same_bytes(result, scipy_step(image, dilates, mask, heights=heights, **options))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, bool])
def test_compositions_and_iterations(device, dtype):
    rng = np.random.default_rng(2)
    for mode in MODES * 2:
        image, mask, options = random_case(rng, dtype, mode)
        image, iterations = image[:, :40, :70], rng.integers(1, 4)

        def chain(*steps, result=image, mask=mask, options=options, iterations=iterations):
            for dilates in np.repeat(steps, iterations):
                result = scipy_step(result, dilates, mask, **options)
            return result.astype(float)

        expected = {
            glimt.opening: chain(0, 1),
            glimt.closing: chain(1, 0),
            glimt.morphological_gradient: chain(1) - chain(0),
            glimt.top_hat: image - chain(0, 1),
            glimt.black_hat: chain(1, 0) - image,
        }
        for operation, values in expected.items():
            result = operation(image, mask, iterations=iterations, device=device, **options)
            np.testing.assert_array_equal(result, saturated(values, image.dtype), strict=True)


@pytest.mark.parametrize(
    "size", [(31, 31), (151, 151), (1, 700), (290, 2), (1500, 5000), (64, 3)], ids=str
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_large_rectangles(device, size, dtype):
    rng = np.random.default_rng(size)
    rough = ndimage.gaussian_filter(rng.normal(size=(330, 801)), 9)
    image = (128 + rough * (120 / np.abs(rough).max())).astype(dtype)
    for mode in MODES:
        anchor = rng.integers(size)
        expected = image
        for axis in (0, 1):
            pads = [(anchor[a], size[a] - 1 - anchor[a]) if a == axis else (0, 0) for a in (0, 1)]
            fill = (
                {"constant_values": 255 if mode == "ignore" else 50}
                if mode in ("ignore", "constant")
                else {}
            )
            padded = np.pad(expected, pads, PADDING.get(mode, "constant"), **fill)
            starts = np.arange(image.shape[axis]) + size[axis] // 2
            expected = ndimage.minimum_filter1d(padded, size[axis], axis).take(starts, axis)
        result = glimt.erode(
            image,
            size,
            anchor=tuple(anchor),
            mode=mode,
            cval=50 * (mode == "constant"),
            device=device,
        )
        assert_same_bytes(result, expected)


def test_a_rectangle_of_any_size_is_quick_to_plan(device):
    assert (glimt.dilate(PHOTO, (10**9, 10**9), device=device) == PHOTO.max()).all()


@pytest.mark.parametrize(
    "mask",
    [
        glimt.ellipse(31),
        glimt.disk(75),
        glimt.cross((9, 401)),
        glimt.disk(30) ^ np.pad(glimt.disk(20), 10),
    ],
    ids=["ellipse", "disk", "cross", "ring"],
)
def test_large_shapes_are_opencvs(device, mask):
    for image in (PHOTO[:200], skimage.data.chelsea()[:60, :99]):
        assert_same_bytes(glimt.erode(image, mask, device=device), cv2.erode(image, np.uint8(mask)))


def test_dilation_mirrors_so_opening_is_idempotent(device):
    hot = np.zeros((5, 5), np.uint8)
    hot[2, 2] = 9
    for mask in (np.ones((2, 2)), np.array([[1, 0], [1, 0], [1, 1]])):
        spread = glimt.dilate(hot, mask, anchor=(0, 0), device=device)
        assert spread[2 : 2 + len(mask), 2:4].tolist() == (9 * mask).tolist()
        for anchor in (None, (0, 0)):
            opened = glimt.opening(PHOTO, mask, anchor=anchor, device=device)
            assert (opened <= PHOTO).all()
            assert_same_bytes(glimt.opening(opened, mask, anchor=anchor, device=device), opened)


@pytest.mark.parametrize(
    ("footprint", "heights"),
    [
        ((1, 3), None),
        ([[1, 1, 1], [1, 1, 1], [0, 1, 0]], None),
        ((901, 3), None),
        ((1, 3), np.zeros((1, 3))),
    ],
    ids=["rectangle", "mask", "several passes", "heights"],
)
def test_nan_counts_as_missing(device, footprint, heights):
    nan = np.nan
    image = np.float32([[1, 2, nan, 4, 5, -nan, nan, nan]]).repeat(500, axis=0)
    eroded, dilated = (
        f(image, footprint, heights=heights, device=device) for f in (glimt.erode, glimt.dilate)
    )
    np.testing.assert_array_equal(eroded, [[1, 1, 2, 4, 4, 5, nan, nan]] * 500)
    np.testing.assert_array_equal(dilated, [[2, 2, 4, 5, 5, 5, nan, nan]] * 500)


def test_true_may_be_any_byte(device):
    solid = np.full((5, 6), 255, np.uint8).view(bool)  # as Pillow gives it
    assert not glimt.morphological_gradient(solid, (3, 3), device=device).any()


def test_minus_zero_is_below_zero(device):
    zeros = np.float32([[0, -0.0, 0, 0]])
    assert np.signbit(glimt.erode(zeros, (1, 3), device=device)).tolist() == [[1, 1, 1, 0]]
    assert np.signbit(glimt.dilate(-zeros, (1, 3), device=device)).tolist() == [[0, 0, 0, 1]]


def test_unaligned_planes_on_the_device(device):
    planes = random_image(np.random.default_rng(3), (3, 41, 301), np.uint8)
    source, target = (glimt.asarray(planes, device=device)[1:] for _ in range(2))
    glimt.erode(source, (5, 3), channel_axis=0, out=target)
    assert_same_bytes(target, np.array([cv2.erode(plane, np.ones((5, 3))) for plane in planes[1:]]))


@pytest.mark.large
def test_more_than_two_billion_elements(device):
    row = random_image(np.random.default_rng(4), (1, 50_001), np.uint8)
    image = row + (np.arange(43_000) % 251).astype(np.uint8)[:, None]
    result = glimt.erode(glimt.asarray(image, device=device), (5, 3))[-50:].numpy()
    assert_same_bytes(result, cv2.erode(image[-60:], np.ones((5, 3)))[-50:])


def test_shapes_are_opencvs_and_scikit_images():
    for height, width in [(2, 2), (5, 7), (31, 31), (8, 3), (9, 1), (40, 101)]:
        for ours, code in ((glimt.ellipse, cv2.MORPH_ELLIPSE), (glimt.cross, cv2.MORPH_CROSS)):
            np.testing.assert_array_equal(
                ours((height, width)), cv2.getStructuringElement(code, (width, height))
            )
    for radius in (0, 1, 5, 20):
        np.testing.assert_array_equal(glimt.disk(radius), skimage.morphology.disk(radius))


def test_operations_pickle():
    assert pickle.loads(pickle.dumps(glimt.top_hat)) is glimt.top_hat


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"footprint": [3, 3]}, ValueError, r"tuple \(height, width\)"),
        ({"footprint": 3}, ValueError, r"tuple \(height, width\)"),
        ({"footprint": (0, 3)}, ValueError, "side=0"),
        ({"footprint": np.zeros((3, 3))}, ValueError, "empty"),
        ({"anchor": (0, 3)}, ValueError, "anchor's column=3"),
        ({"heights": np.ones((2, 2))}, ValueError, r"heights has shape \(2, 2\)"),
        ({"heights": np.ones((3, 3)), "image": np.ones((4, 4), bool)}, TypeError, "bool"),
        ({"iterations": 0}, ValueError, "iterations=0"),
        ({"cval": 9}, ValueError, "needs mode='constant'"),
        ({"footprint": [[1], [1, 1]]}, ValueError, "footprint is not an array"),
        ({"mode": "edge"}, ValueError, "'ignore'"),
        ({"out": np.zeros((4, 4), np.float32)}, ValueError, "must have uint8"),
    ],
)
def test_wrong_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        glimt.erode(**{"image": np.zeros((4, 4), np.uint8), "footprint": (3, 3), **options})


def test_the_sign_of_a_zero_cval_is_not_lost_to_an_earlier_call(device):
    image = np.ones((1, 2), np.float32)
    for cval in (0.0, -0.0, np.float32(-0.0), np.float32(0.0)):
        eroded = glimt.erode(image, (3, 3), mode="constant", cval=cval, device=device)
        assert_same_bytes(eroded, image * np.float32(cval))
