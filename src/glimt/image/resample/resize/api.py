"""`glimt.resize`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.image.color.frames import Geometry, Plane
from glimt.image.resample.operation import Pixels, resampling
from glimt.image.resample.options import (
    AREA,
    INTERPOLATIONS,
    LINEAR,
    NEAREST,
    Interpolation,
    checked_size,
    image_layout,
)
from glimt.image.resample.picking import nearest_launches
from glimt.image.resample.resize.launch import (
    Result,
    halving_launch,
    plain_source,
    resize_launch,
    sums_bytes,
)
from glimt.image.resample.resize.taps import UNIT, find_taps, stretches
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import ChannelAxis, Layout
from glimt.runtime.operation import Operation, apply
from glimt.runtime.signatures import like_input
from glimt.util import arguments


@like_input
def resize(
    image: Any,
    size: tuple[int, int],
    *,
    interpolation: Interpolation = "linear",
    antialias: bool = True,
    alpha: bool = False,
    hole: float | None = None,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Change an image's size. Its edges stay its edges, as in Pillow.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16 or float32. With ``"nearest"`` also bool or int32: masks and labels.
    size : (height, width)
    interpolation : {"linear", "nearest", "cubic", "lanczos", "area"}
        ``"area"`` is the mean over each result pixel's rectangle.
    antialias : bool
        Widens the linear, cubic and Lanczos filters when shrinking, so that every pixel counts.
        Without it, linear is OpenCV's.
    alpha : bool
        The last channel is alpha, and weights the others: transparent pixels lend no colour.
    hole : number, optional
        Pixels of this value, such as 0 or NaN in a depth image, are left out. The result has a
        hole where they have over half of the weight.
    dtype, channel_axis, out, device, stream : optional
        As in `correlate`. Values are not rescaled.

    Examples
    --------
    >>> glimt.resize(np.array([[0, 80]], np.uint8), (1, 4))
    array([[ 0, 20, 60, 80]], dtype=uint8)
    >>> depth = np.array([[900, 0, 0, 0], [900, 900, 0, 700]], np.uint16)
    >>> glimt.resize(depth, (1, 2), interpolation="area", hole=0)
    array([[900,   0]], dtype=uint16)
    """
    options = image_layout(image, channel_axis), size, interpolation, antialias, alpha, hole
    return apply(_resizing, options, image, dtype, channel_axis, out, device, stream)


def _resizing(
    layout: Layout, size: Any, interpolation: str, antialias: bool, alpha: bool, hole: Any
) -> Operation:
    size = checked_size("size", size)
    filter = arguments.choice("interpolation", interpolation, INTERPOLATIONS)
    blends = filter != NEAREST and size != (layout.height, layout.width)
    resampler = functools.partial(_launches, filter, bool(antialias))
    pixels = Pixels(0, alpha, hole)
    chosen, cost = resampler if blends else nearest_launches, 0.2 + 0.15 * (filter % AREA)
    return resampling(chosen, layout, size, pixels, blends=blends, cost=cost)


def _launches(
    filter: int, antialias: bool, source: Array, target: Array, fill: NDArray[np.float32]
) -> list[Launch]:
    frames, height, width, channels = source.shape
    size = target.shape[1], target.shape[2]
    whole = stretches(0, [[height * UNIT, width * UNIT]], size, 0)
    pitch = width * channels * source.dtype.itemsize
    geometry = Geometry((frames,), height, width, (Plane(0, 0, pitch, pitch * height),))
    ends = plain_source(geometry, channels, source.dtype), Result(target.dtype, channels)
    taps = find_taps(
        source.device, whole, (height, width), size, filter, antialias, sums_bytes(*ends)
    )
    halves = (height, width) == (2 * size[0], 2 * size[1]) and filter in (LINEAR, AREA)
    if halves and source.dtype == target.dtype == np.uint8:
        return [halving_launch(source, target, taps, 4 if filter == LINEAR and antialias else 2)]
    return [resize_launch(source.device, [source], target, *ends, taps, frames)]
