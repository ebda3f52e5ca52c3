"""Masks that strain labelling and distance transforms."""

import numpy as np
from scipy import ndimage

# Around the edges of words and tiles, on a GPU and on the CPU.
SHAPES = (1, 1), (1, 300), (140, 1), (33, 31), (32, 256), (67, 259), (131, 1091)


def spiral(height, width):
    """One path of one pixel's width, which winds to the middle."""
    y, x = np.indices((height, width), sparse=True)
    depth = np.minimum(np.minimum(y, height - 1 - y), np.minimum(x, width - 1 - x))
    return (depth % 2 == 0) ^ ((y == x + 1) & (depth == x))  # each ring opens into the next


def checkerboard(height, width):
    return np.add(*np.indices((height, width), sparse=True)) % 2 == 0


def patterns(height, width):
    rng = np.random.default_rng(width)
    y, x = np.indices((height, width))
    yield from (rng.random((height, width)) < share for share in (0.1, 0.42, 0.6, 0.995))
    yield ndimage.gaussian_filter(rng.standard_normal((height, width)), 5) > 0
    yield from (spiral(height, width), checkerboard(height, width), x >= 0, x < 0)
    yield from ((x + y) % 5 == 0, (x - y) % 5 == 0)  # only corners touch
    yield (x % 2 == 0) | (y == height - 1)  # a comb, whose teeth meet last
    yield np.hypot(x - width / 2, y - height / 2) < min(height, width) / 2
