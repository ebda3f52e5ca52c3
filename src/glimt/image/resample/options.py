"""Checks of the options that all resampling shares."""

import functools
from typing import Any, Literal, get_args

import numpy as np

from glimt.primitives.pixels.border import checked_border
from glimt.runtime.interchange import view_of
from glimt.runtime.layout import LONGEST_AXIS, ChannelAxis, Layout, layout_of
from glimt.runtime.operation import remembered
from glimt.util import arguments

Interpolation = Literal["nearest", "linear", "cubic", "lanczos", "area"]
WarpInterpolation = Literal["nearest", "linear", "cubic", "lanczos"]
INTERPOLATIONS = get_args(Interpolation)
NEAREST, LINEAR, CUBIC, LANCZOS, AREA = range(5)  # as in filters.h; up to LANCZOS, also the radius

Size = tuple[int, int]

_layout = functools.lru_cache(maxsize=256, typed=True)(layout_of)


def shape_of(array: Any, name: str) -> tuple[int, ...]:
    """Without taking a view of a device's array, which must wait until its stream is known."""
    return tuple(array.shape if hasattr(array, "shape") else view_of(array, name).shape)


def image_layout(image: Any, channel_axis: ChannelAxis) -> Layout:
    return remembered(_layout, (shape_of(image, "image"), channel_axis))


def checked_size(name: str, size: Any, longest: int = LONGEST_AXIS) -> Size:
    if not isinstance(size, tuple | list | np.ndarray) or np.shape(size) != (2,):
        raise TypeError(f"{name}={size!r} must be (height, width)")
    height, width = (arguments.integer(name, side, 1, longest) for side in size)
    return height, width


def checked_fill(cval: Any, channels: int) -> tuple[float, ...]:
    """`cval` for each channel."""
    values = list(cval) if np.ndim(cval) == 1 else [cval] * channels
    if len(values) != channels:
        raise ValueError(
            f"cval={cval!r} must be one number, or one for each of {channels} channels"
        )
    return tuple(checked_border("constant", value).cval for value in values)
