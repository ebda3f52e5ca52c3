"""Resampling by other libraries, channel by channel and in floats."""

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

PILLOW_FILTERS = {
    "nearest": Image.NEAREST,
    "linear": Image.BILINEAR,
    "cubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
}
SCIPY_MODES = {"constant": "grid-constant", "wrap": "grid-wrap"}


def by_channel(function, image):
    if image.ndim == 2:
        return function(image)
    return np.dstack([function(image[..., c]) for c in range(image.shape[2])])


def resized(image, size, interpolation="linear", antialias=True):
    def one(plane):
        plane = np.ascontiguousarray(plane, np.float32)
        if interpolation == "area" or not antialias:
            flag = cv2.INTER_AREA if interpolation == "area" else cv2.INTER_LINEAR
            return cv2.resize(plane, size[::-1], interpolation=flag)
        return np.asarray(Image.fromarray(plane).resize(size[::-1], PILLOW_FILTERS[interpolation]))

    return by_channel(one, image)


def sampled(image, xy, order=1, mode="constant", cval=0):
    mode, where = SCIPY_MODES.get(mode, mode), [xy[..., 1], xy[..., 0]]
    return by_channel(
        lambda plane: ndimage.map_coordinates(plane, where, np.float64, order, mode, cval), image
    )


def grid(size):
    return np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0]))).astype(np.float64)


def transformed(matrix, xy):
    points = xy @ np.asarray(matrix)[:, :2].T + np.asarray(matrix)[:, 2]
    return points[..., :2] / points[..., 2:]


def assert_close(found, expected, levels=0.6):
    """Within so many levels, where a float's range of 1 counts as 65,535."""
    assert found.shape == expected.shape
    if found.dtype.kind == "f":
        levels /= 65535
    else:
        expected = expected.clip(np.iinfo(found.dtype).min, np.iinfo(found.dtype).max)
    assert np.abs(found - expected.astype(np.float64)).max() <= levels
