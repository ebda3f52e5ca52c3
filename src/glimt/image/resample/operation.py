"""Making an `Operation` of a resampler, which takes up to four channels and treats them alike.

Anything else goes through planes of float32: more channels, and pixels that must count for less
(normalised convolution; for alpha, premultiplying).
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.image.resample.options import Size, checked_fill
from glimt.primitives.pixels.border import checked_border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.layout import LONGEST_AXIS, PIXEL_TYPES, Layout
from glimt.runtime.operation import Operation
from glimt.runtime.plan import Scratch

_SHAPES: dict[str, Any] = {"gpu": {"TEAM_X": 256, "TILE": 512}, "cpu": {"TILE": 4096}}
_SPLIT = Kernel("image/resample/split_planes.c", "split_planes", **_SHAPES)
_JOIN = Kernel("image/resample/join_planes.c", "join_planes", **_SHAPES)
_EVENLY, _BY_ALPHA, _BY_HOLES = range(3)  # as in planes.h

# Masks and labels are only ever copied, so they travel as the pixel type of their size.
_CARRIERS: dict[np.dtype[Any], np.dtype[Any]] = {
    np.dtype(np.bool_): np.dtype(np.uint8),
    np.dtype(np.int32): np.dtype(np.float32),
}

# Gets the source and the target as (frames, height, width, channels), and `cval` as (planes,
# channels): each image is so many frames, one for each of its planes.
Resampler = Callable[[Array, Array, NDArray[np.float32]], list[Launch]]


class Pixels(NamedTuple):
    """The user's options on what pixels mean, unchecked."""

    cval: Any = 0
    alpha: bool = False
    hole: Any = None


def resampling(
    resampler: Resampler, layout: Layout, size: Size, pixels: Pixels, *, blends: bool, cost: float
) -> Operation:
    """`cost` is the `Operation`'s, for channels that blend evenly."""
    if layout.frames and layout.channels and not (layout.height and layout.width):
        raise ValueError(f"image is {layout.height} x {layout.width}; it has no pixel to resample")
    if size[1] * layout.channels > LONGEST_AXIS or size[0] > LONGEST_AXIS:
        raise ValueError(
            f"the result has size {size}; the limit is {LONGEST_AXIS:,} rows, or values in a row"
        )
    fill = checked_fill(pixels.cval, layout.channels)
    weighting, hole = _checked_weighting(pixels, layout)
    weighting = weighting if blends else _EVENLY

    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        target = target.part(0, (len(source), *size, source.shape[3]))
        source, target, cval = _carried(source, target, fill, blends)
        if weighting == _EVENLY and source.shape[3] <= 4:
            return resampler(source, target, cval.reshape(-1, source.shape[3]))
        return _through_planes(resampler, source, target, scratch, layout, cval, weighting, hole)

    result_shape = functools.partial(_result_shape, size)
    cost = cost if weighting == _EVENLY else 3 * cost
    types = *PIXEL_TYPES, *_CARRIERS
    return Operation(launches, None, types, result_shape=result_shape, cost=cost)


def _result_shape(size: Size, shape: tuple[int, ...], layout: Layout) -> tuple[int, ...]:
    if layout.channel_axis == len(shape) - 1:
        return *shape[:-3], *size, shape[-1]
    return *shape[:-2], *size


def _checked_weighting(pixels: Pixels, layout: Layout) -> tuple[int, float]:
    if pixels.alpha and pixels.hole is not None:
        raise ValueError("alpha=True and hole= exclude each other: make the holes transparent")
    if pixels.alpha and layout.channels not in (2, 4):
        raise ValueError(
            f"alpha=True needs 2 or 4 channels, the last being alpha, not {layout.channels}"
        )
    if pixels.hole is None:
        return (_BY_ALPHA if pixels.alpha else _EVENLY), 0
    try:
        return _BY_HOLES, checked_border("constant", pixels.hole).cval
    except (TypeError, ValueError):
        raise TypeError(f"hole={pixels.hole!r} must be a pixel's value, such as 0 or NaN") from None


def _carried(
    source: Array, target: Array, fill: tuple[float, ...], blends: bool
) -> tuple[Array, Array, NDArray[np.float32]]:
    """The arrays and `cval`, in types that the kernels take."""
    kind = next((t for t in (source.dtype, target.dtype) if t in _CARRIERS), None)
    if kind is None:
        return source, target, np.array(fill, np.float32)
    if blends or source.dtype != target.dtype:
        raise TypeError(
            f"{kind} pixels can only be copied: use interpolation='nearest' and keep the type, or "
            "convert the image to uint8 or float32"
        )
    if not all(-(2**31) <= value < 2**31 and value == int(value) for value in fill):
        raise ValueError(f"cval={fill[0]:g} must be a whole number that fits {kind}")
    cval = np.array(fill).astype(kind).view(_CARRIERS[kind]).astype(np.float32)
    source, target = (array.part(0, array.shape, _CARRIERS[kind]) for array in (source, target))
    return source, target, cval


def _through_planes(
    resampler: Resampler,
    source: Array,
    target: Array,
    scratch: Scratch,
    layout: Layout,
    cval: NDArray[np.float32],
    weighting: int,
    hole: float,
) -> list[Launch]:
    planes = layout.channels + (weighting == _BY_HOLES)
    if weighting == _BY_ALPHA:
        cval = np.append(cval[:-1] * cval[-1], cval[-1])
    elif weighting == _BY_HOLES:
        is_hole = np.isnan(cval).any() if math.isnan(hole) else (cval == np.float32(hole)).all()
        cval = np.zeros(planes, np.float32) if is_hole else np.append(cval, np.float32(1))

    def launch(kernel: Kernel, image: Array, floats: Array, **types: np.dtype[Any]) -> Launch:
        variant, count = kernel.on(image.device, **types), image.shape[1] * image.shape[2]
        tiles = ceil_div(count, variant["TILE"]), layout.frames
        return variant(tiles, image, floats, count, layout.channels, layout.planar, weighting, hole)

    before, after = (
        scratch((layout.frames * planes, *array.shape[1:3], 1), np.float32)
        for array in (source, target)
    )
    return [
        launch(_SPLIT, source, before, IN=source.dtype),
        *resampler(before, after, cval[:, None]),
        launch(_JOIN, target, after, OUT=target.dtype),
    ]
