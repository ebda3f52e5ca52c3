import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, random_image

NUMPY_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}


@pytest.mark.parametrize("mode", NUMPY_MODES)
def test_it_folds_as_often_as_needed(device, mode):
    rng = np.random.default_rng(0)
    for shape in (2, 3, 70, 3), (1, 1, 2, 3):
        batch = random_image(rng, shape, np.uint8)
        expected = np.pad(batch, (((0, 0), (7, 0), (5, 150), (0, 0))), NUMPY_MODES[mode])
        assert_same_bytes(glimt.pad(batch, ((7, 0), (5, 150)), mode=mode, device=device), expected)


def test_each_channel_may_have_its_own_constant(device):
    image = random_image(np.random.default_rng(1), (4, 5, 3), np.uint8)
    expected = np.full((8, 85, 3), (1, 2, 3), np.uint8)
    expected[2:6, 40:45] = image
    assert_same_bytes(glimt.pad(image, (2, 40), cval=(1, 2, 3), device=device), expected)
    planes = glimt.pad(image.T, (40, 2), cval=[1, 2, 3], channel_axis=0, device=device)
    assert_same_bytes(planes, expected.T)


def test_labels_get_their_constant_exactly(device):
    labels = np.array([[2**31 - 1, 7]], np.int32)
    assert_same_bytes(
        glimt.pad(labels, 1, cval=-1, device=device), np.pad(labels, 1, constant_values=-1)
    )


@pytest.mark.parametrize(
    ("width", "options", "message"),
    [
        (-1, {}, "width=-1"),
        ((1, 2, 3), {}, "one value, or two"),
        (1, {"mode": "edge"}, "mode='edge'"),
        (1, {"cval": (1, 2)}, "each of 3 channels"),
    ],
)
def test_wrong_arguments(width, options, message):
    with pytest.raises(ValueError, match=message):
        glimt.pad(np.zeros((2, 2, 3), np.uint8), width, **options)
