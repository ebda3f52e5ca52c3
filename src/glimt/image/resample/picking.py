"""Copying chosen rows and columns: `pad`, and resizing by nearest neighbours."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.image.resample.operation import Pixels, resampling
from glimt.image.resample.options import image_layout
from glimt.primitives.pixels.border import MODES, Mode
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant
from glimt.runtime.layout import LONGEST_AXIS, ChannelAxis, Layout
from glimt.runtime.operation import Operation, apply
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_PICK = Kernel(
    "image/resample/pick.c",
    "pick",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 256, "TILE_H": 16},
    cpu={"TILE_W": 16384, "TILE_H": 8},
)
_NUMPY_MODES: tuple[Any, ...] = ("edge", "symmetric", "reflect", "wrap", "constant")


@like_input
def pad(
    image: Any,
    width: Any,
    *,
    mode: Mode = "constant",
    cval: Any = 0,
    dtype: DTypeLike | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Add a border around an image.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16, int16, float32, bool or int32.
    width : int, (rows, columns) or ((top, bottom), (left, right))
        It may exceed the image's size.
    mode : {"constant", "nearest", "reflect", "mirror", "wrap"}
        SciPy's names, as in `correlate`. NumPy's ``"reflect"`` is ``"mirror"`` here.
    cval : number, or one for each channel
    dtype, channel_axis, out, device, stream : optional
        As in `correlate`.

    Examples
    --------
    >>> glimt.pad(np.array([[1, 2, 3]], np.uint8), (0, (2, 1)), mode="mirror")
    array([[3, 2, 1, 2, 3, 2]], dtype=uint8)
    """
    options = image_layout(image, channel_axis), width, mode, cval
    return apply(_padding, options, image, dtype, channel_axis, out, device, stream)


def _padding(layout: Layout, width: Any, mode: str, cval: Any) -> Operation:
    above_below, left_right = (
        [arguments.integer("width", n, 0, LONGEST_AXIS) for n in arguments.pair("width", sides)]
        for sides in arguments.pair("width", width)
    )
    size = layout.height + sum(above_below), layout.width + sum(left_right)
    numpy_mode = _NUMPY_MODES[arguments.choice("mode", mode, MODES)]

    def resampler(source: Array, target: Array, fill: NDArray[np.float32]) -> list[Launch]:
        rows, columns = (  # counted from 1, so that a constant border becomes -1
            np.pad(np.arange(1, length + 1, dtype=np.int32), sides, numpy_mode) - 1
            for length, sides in ((layout.height, above_below), (layout.width, left_right))
        )
        body = left_right[0], left_right[0] + layout.width
        return [_pick_launch(source, target, fill, rows, columns, body)]

    return resampling(resampler, layout, size, Pixels(cval), blends=False, cost=0.2)


def nearest_launches(source: Array, target: Array, fill: NDArray[np.float32]) -> list[Launch]:
    rows, columns = map(_nearest, source.shape[1:3], target.shape[1:3])
    body = 0, len(columns) * (len(columns) == source.shape[2])
    return [_pick_launch(source, target, fill, rows, columns, body)]


def _nearest(length: int, count: int) -> NDArray[np.int32]:
    """A running sum, as in Pillow, so that a centre between two pixels takes the same one."""
    steps = np.full(count, length / count)
    steps[0] /= 2
    return np.minimum(np.cumsum(steps).astype(np.int32), np.int32(length - 1))


def _pick_launch(
    source: Array,
    target: Array,
    fill: NDArray[np.float32],
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    body: tuple[int, int],
) -> Launch:
    """Within `body` the columns count up by one."""
    frames, height, width, channels = source.shape
    values = np.maximum(columns[:, None] * channels + np.arange(channels, dtype=np.int32), -1)
    kernel = _PICK.on(source.device, IN=source.dtype, OUT=target.dtype)
    tiles = ceil_div(values.size, kernel["TILE_W"]), ceil_div(len(rows), kernel["TILE_H"]), frames
    tables = map(functools.partial(constant, source.device), (rows, values, fill))
    sizes = width * channels, height, values.size, len(rows), channels, len(fill)
    return kernel(tiles, source, target, *tables, *sizes, body[0] * channels, body[1] * channels)
