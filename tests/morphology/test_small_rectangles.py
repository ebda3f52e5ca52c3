import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image
from tests.morphology.test_operations import scipy_step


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


def test_nan_counts_as_missing(device):
    image = np.tile(np.float32([[[1], [np.nan], [np.nan], [4]]]), (1, 44, 3))
    expected = np.tile(np.float32([[[1], [np.nan], [4], [1]]]), (1, 44, 3))
    expected[0, -1] = 4
    np.testing.assert_array_equal(
        glimt.erode(image, (1, 2), anchor=(0, 0), device=device), expected
    )
