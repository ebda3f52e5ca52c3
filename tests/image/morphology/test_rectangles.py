import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image
from tests.image.morphology.test_operations import MODES, TYPES, scipy_step


@pytest.mark.parametrize(
    ("dtype", "channels", "size", "anchor"),
    [
        (np.uint8, 1, (5, 3), (2, 1)),
        (np.uint8, 3, (2, 5), (0, 4)),
        (np.int16, 1, (7, 7), (6, 3)),
        (np.float32, 3, (1, 2), (0, 0)),
    ],
)
def test_rows_of_whole_vectors_are_scipys_at_any_alignment(device, dtype, channels, size, anchor):
    rng = np.random.default_rng(0)
    for height, start, border in ((37, 0, "ignore"), (1, 0, "constant"), (10, 1, "constant")):
        shape = 2, height, 528, channels
        values = random_image(rng, np.prod(shape) + start, dtype)
        pixels = glimt.asarray(values, device=device)[start:].part(0, shape)
        options = {"anchor": anchor, "mode": border, "cval": 100 * (border == "constant")}
        for dilates, operation in enumerate((glimt.erode, glimt.dilate)):
            expected = scipy_step(values[start:].reshape(shape), dilates, np.ones(size), **options)
            assert_same_bytes(operation(pixels, size, **options), expected)


@pytest.mark.parametrize("dtype", TYPES[:4])
def test_any_rectangle_on_the_cpu_is_scipys(cpu, dtype):
    rng = np.random.default_rng(0)
    for case in range(36):
        image = random_image(
            rng, (2, rng.integers(1, 60), *rng.integers((256, 1), (300, 6))), dtype
        )
        size = tuple(rng.choice([1, 2, 4, 5, 8, 16, 17, 33, 64, 65, 70], 2).tolist())
        mode = MODES[case % 6]
        options = {
            "anchor": tuple(rng.integers(size)),
            "mode": mode,
            "cval": 9 * (mode == "constant"),
        }
        operation = (glimt.erode, glimt.dilate)[dilates := case // 6 % 2]
        expected = scipy_step(image, dilates, np.ones(size), **options)
        assert_same_bytes(operation(image, size, channel_axis=-1, device=cpu, **options), expected)


def test_nan_counts_as_missing(device):
    image = np.tile(np.float32([[[1], [np.nan], [np.nan], [4]]]), (1, 44, 3))
    expected = np.tile(np.float32([[[1], [np.nan], [4], [1]]]), (1, 44, 3))
    expected[0, -1] = 4
    np.testing.assert_array_equal(
        glimt.erode(image, (1, 2), anchor=(0, 0), device=device), expected
    )
