"""`median_blur`."""

import functools
from typing import Any

import numpy as np

from glimt.image.filters.median.launches import cost_of, median_launches
from glimt.primitives.pixels.border import Mode, checked_border
from glimt.runtime.device import Device
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis
from glimt.runtime.operation import Operation, apply
from glimt.runtime.signatures import like_input
from glimt.util import arguments

LARGEST_MEDIAN = 4095


@like_input
def median_blur(
    image: Any,
    size: int | tuple[int, int],
    *,
    mode: Mode = "nearest",
    cval: float = 0,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The median of a rectangle, which removes specks and keeps edges.

    The result is always one of the window's pixels: of an even number, the upper of the middle
    two, as in SciPy. NaN sorts above every number. The other arguments are those of `correlate`.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        bool, uint8, uint16, int16 or float32. Each channel is filtered on its own.
    size : int or (height, width)
        Up to 4,095.

    Examples
    --------
    >>> glimt.median_blur(np.array([[1, 1, 99, 1, 7, 7, 7]], np.uint8), 3).tolist()
    [[1, 1, 1, 7, 7, 7, 7]]
    """
    return apply(_median, (size, mode, cval), image, None, channel_axis, out, device, stream)


def _median(size: Any, mode: str, cval: float) -> Operation:
    height, width = (
        arguments.integer("size", n, 1, LARGEST_MEDIAN) for n in arguments.pair("size", size)
    )
    border = checked_border(mode, cval)
    launches = functools.partial(median_launches, (height, width), border)
    types, cost = (np.dtype(bool), *PIXEL_TYPES), cost_of((height, width))
    return Operation(launches, border.reach(height), types, converts=False, cost=cost)
