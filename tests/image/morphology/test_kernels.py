"""The kernels that take over from flat.c, at the widths where their tiles and rows change."""

import itertools

import numpy as np
import pytest

import glimt
from glimt.image.morphology import choice, compiled, rectangle
from tests.helpers import assert_same_bytes
from tests.image.morphology.test_operations import MODES, TYPES, scipy_step
from tests.pretend import Pretend


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(choice, "LEAST_BYTES", 0)
    monkeypatch.setattr(compiled, "_footprints", set())


def check(device, rng, shape, dtype, mask, anchor, mode, start=0):
    """Both operations, `start` values into larger arrays, whose other values must stay."""
    count = int(np.prod(shape))
    # Few values are low, so that a window's least one tells which pixels it held.
    noise = 255 * rng.random(start + count) ** (1 / mask.sum())
    options = {"anchor": anchor, "mode": mode, "cval": 120 * (mode == "constant")}
    for dilates, operation in enumerate((glimt.erode, glimt.dilate)):
        values = (255 - noise if dilates else noise).astype(dtype)
        expected = np.full(start + count + 70, 77, dtype)
        source, target = (glimt.asarray(a, device=device) for a in (values, expected))
        pixels, out = (array[start:].part(0, shape) for array in (source, target))
        operation(pixels, mask, channel_axis=-1, out=out, **options)
        results = scipy_step(values[start:].reshape(shape), dilates, mask, **options)
        expected[start : start + count] = results.ravel()
        assert_same_bytes(target, expected)


@pytest.mark.parametrize(
    ("dtype", "channels", "widths", "mask", "anchor"),
    [
        (np.uint8, 1, (512, 1024), np.ones((5, 3)), (2, 1)),
        (np.uint8, 3, (165, 166, 299), np.ones((2, 5)), (0, 4)),
        (np.int16, 1, (27, 31), glimt.disk(3), (6, 3)),
        (np.float32, 3, (1, 2), np.eye(2), (0, 0)),
    ],
)
def test_small_footprints_at_any_alignment(device, dtype, channels, widths, mask, anchor):
    rng = np.random.default_rng(0)
    for width in widths:
        for height, start, mode in ((37, 0, "ignore"), (1, 0, "constant"), (10, 1, "constant")):
            check(device, rng, (3, height, width, channels), dtype, mask, anchor, mode, start)


@pytest.mark.parametrize(
    ("dtype", "channels", "widths", "size"),
    [(np.uint8, 1, (896, 899), (9, 31)), (np.int16, 3, (131, 136), (8, 2))],
)
def test_rectangles_at_any_alignment(device, dtype, channels, widths, size):
    rng = np.random.default_rng(0)
    for case, mode in enumerate(("ignore", "constant", "nearest") * 4):
        shape = 2, int(rng.integers(2, 70)), widths[case // 6], channels
        anchor = (0, 0) if case % 5 == 0 else tuple(rng.integers(size))
        check(device, rng, shape, dtype, np.ones(size), anchor, mode, case % 2)


def test_rectangles_on_narrow_frames_side_by_side(device, monkeypatch):
    monkeypatch.setattr(rectangle, "_TEAMS", (64,))  # one kernel to compile
    rng, size = np.random.default_rng(0), (9, 8)
    for case, mode in enumerate(("ignore", "constant") * 4):
        shape = int(rng.integers(40, 48)), int(rng.integers(2, 40)), 7 + case // 2, 3
        check(
            device, rng, shape, np.uint8, np.ones(size), tuple(rng.integers(size)), mode, case % 3
        )


@pytest.mark.parametrize(
    ("dtype", "channels", "widths", "mask", "anchor"),
    [
        (np.uint8, 1, (1000, 1001), glimt.ellipse((19, 12)), (9, 6)),
        (np.uint16, 3, (1, 20, 21), np.tri(9, 6, -2)[[0, 4, 8, 1, 2, 7, 3, 5, 6], ::-1], (8, 0)),
        (np.float32, 1, (70,), glimt.cross((9, 5)), (0, 4)),
    ],
)
def test_nested_rows_with_any_border(device, dtype, channels, widths, mask, anchor):
    rng = np.random.default_rng(0)
    for case, (width, mode) in enumerate(itertools.product(widths, MODES)):
        shape = 2, int(rng.integers(1, 50)), width, channels
        check(device, rng, shape, dtype, mask, anchor, mode, case % 4 // 3)


@pytest.mark.parametrize("dtype", TYPES[:4])
def test_short_and_long_rows_on_the_cpu(cpu, dtype):
    rng = np.random.default_rng(0)
    for case in range(90):
        width = int(rng.choice([rng.integers(1, 70), 64, 192, rng.integers(70, 1500)]))
        shape = 3, int(rng.integers(1, 4 + 3000 // (width + 40))), width, int(rng.integers(1, 6))
        size = tuple(rng.choice([1, 2, 3, 5, 8, 16, 17, 33, 65], 2).tolist())
        mask = np.ones(size) if case % 5 else glimt.ellipse((size[0] % 12, size[1] % 12))
        anchor = tuple(rng.integers(mask.shape))
        check(cpu, rng, shape, dtype, mask, anchor, MODES[case % 6], case % 2)


@pytest.mark.parametrize("width", [1, 90])
def test_a_footprint_with_too_many_distinct_columns_for_the_cpus_lines(cpu, width):
    shape, triangle = (1, 3, width, 16), np.tri(56)
    check(cpu, np.random.default_rng(0), shape, np.float32, triangle, (28, 2), "constant")


def test_random_footprints_draw_on_few_kernels():
    device, rng = Pretend(processors=1), np.random.default_rng(0)
    image = glimt.asarray(np.zeros((8, 64), np.uint8), device=device)
    for mask in rng.random((100, 5, 5)) < 0.5:
        glimt.erode(image, mask)
    assert [each.name for each in device.variants].count("small_footprint") == 32
    assert len(device.variants) <= 34


def test_nan_counts_as_missing(device):
    image = np.tile(np.float32([[[1], [np.nan], [np.nan], [4]]]), (1, 44, 3))
    expected = np.tile(np.float32([[[1], [np.nan], [4], [1]]]), (1, 44, 3))
    expected[0, -1] = 4
    np.testing.assert_array_equal(
        glimt.erode(image, (1, 2), anchor=(0, 0), device=device), expected
    )
