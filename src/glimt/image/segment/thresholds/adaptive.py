"""Adaptive thresholds, as OpenCV defines them: a blur, and a comparison with it."""

import functools

import numpy as np
from numpy.typing import NDArray

from glimt.image.filters.linear import box_operation, separable_operation
from glimt.image.filters.separable import gaussian_weights
from glimt.image.segment.thresholds.comparing import above
from glimt.primitives.pixels.border import CONSTANT, Border, checked_border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Planner, Scratch

Size = tuple[int, int]

_ABOVE_MEAN = Kernel(
    "image/segment/thresholds/above_mean.cpu.c",
    "above_mean",
    gpu={},
    cpu={"LONGEST_ROW": 24576, "WIDEST": 4096},
)
# Up to here the box filter's float32 means of bytes round as exact ones do, so devices agree.
_LARGEST_EXACT_AREA = (1 << 16) - 1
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
        launch = _by_running_sums(size, border, source, target)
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


def _by_running_sums(size: Size, border: Border, source: Array, target: Array) -> Launch | None:
    """The CPU's kernel for bytes, or None if it does not suit."""
    device, (frames, height, width, channels) = source.device, source.shape
    area, length, halo = size[0] * size[1], width * channels, (size[1] - 1) * channels
    outside = border.cval if border.mode == CONSTANT else 0
    if device.traits.kind != "cpu" or source.dtype != np.uint8 or outside not in range(256):
        return None
    shape = _ABOVE_MEAN.shape(device)
    fits = 2 * device.traits.vector <= length <= shape["LONGEST_ROW"] - halo
    if not fits or halo > shape["WIDEST"] or channels > 4 or area > _LARGEST_EXACT_AREA:
        return None
    # A run starts by summing a whole window's rows, so a taller window needs a longer one.
    run = max(64, min(4 * size[0], ceil_div(height, device.traits.processors)))
    kernel = _ABOVE_MEAN.on(device, CHANNELS=channels, SMALL=area < 256 and size[1] <= 15)
    return kernel(
        (ceil_div(height, run), frames),
        *(source, target.part(0, (), np.uint8), width, height, *size, run),
        *(border.mode, int(outside), 0),
    )
