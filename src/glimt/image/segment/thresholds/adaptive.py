"""Adaptive thresholds, as OpenCV defines them: a blur, and a comparison with it."""

import functools

import numpy as np
from numpy.typing import NDArray

from glimt.image.filters.box.running_sums import by_running_sums
from glimt.image.filters.linear import box_operation, separable_operation
from glimt.image.filters.separable import gaussian_weights
from glimt.image.segment.thresholds.comparing import above
from glimt.primitives.pixels.border import checked_anchor, checked_border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Launch
from glimt.runtime.plan import Planner, Scratch

Size = tuple[int, int]

# OpenCV's Gaussians of these lengths are not sampled from the curve.
_SHORT_GAUSSIANS = {
    3: (1, 2, 1),
    5: (1, 4, 6, 4, 1),
    7: (2, 7, 14, 18, 14, 7, 2),
    9: (4, 13, 30, 51, 60, 51, 30, 13, 4),
}


def by_mean(size: Size, mode: str, cval: float) -> tuple[Planner, int | None]:
    """The planner, and its `Operation.reach`."""
    blur, border = box_operation(size, None, mode, cval), checked_border(mode, cval)

    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        above_mean, anchor = "image/segment/thresholds/above_mean.h", checked_anchor(None, size)
        launch = by_running_sums(above_mean, size, anchor, border, source, target)
        return [launch] if launch else _above_blur(blur.launches, source, target, scratch)

    return launches, blur.reach


def by_gaussian(size: Size, mode: str, cval: float) -> tuple[Planner, int | None]:
    down, across = map(_gaussian, size)
    blur = separable_operation(down, across, None, checked_border(mode, cval))
    return functools.partial(_above_blur, blur.launches), blur.reach


def _gaussian(size: int) -> NDArray[np.float32]:
    if size in _SHORT_GAUSSIANS:
        return np.divide(_SHORT_GAUSSIANS[size], sum(_SHORT_GAUSSIANS[size])).astype(np.float32)
    return gaussian_weights(0.15 * size + 0.35, size // 2)


def _above_blur(blur: Planner, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    means = scratch(source.shape, source.dtype)
    return [*blur(source, means, scratch), above(source, target, means=means)]
