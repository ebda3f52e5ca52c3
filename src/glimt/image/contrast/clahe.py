"""Contrast-limited adaptive histogram equalization (Zuiderveld 1994), as OpenCV defines it."""

import functools
from typing import Any

import numpy as np

from glimt.image.contrast.counting import Grid, counting, levels_of
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.layout import ChannelAxis, layout_of
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Scratch
from glimt.runtime.signatures import like_input
from glimt.util import arguments

MOST_TILES = 256

_TABLES = Kernel("image/contrast/clahe_tables.c", "clahe_tables", gpu={"TEAM_X": 256})
_INTERPOLATE = Kernel(
    "image/contrast/clahe.c",
    "clahe",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_H": 32, "RUN": 8},
    cpu={"TILE_H": 64, "RUN": 2},
)
_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.int16)))


@like_input
def clahe(
    image: Any,
    *,
    clip_limit: float = 2.0,
    tiles: int | tuple[int, int] = (8, 8),
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Raise the local contrast, by equalizing each tile's histogram, as OpenCV's CLAHE does.

    The other arguments are those of `correlate`.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        uint8, uint16 or int16. Each channel is equalized on its own, over its type's whole range.
    clip_limit : float
        No level counts for more than this many times the average, which limits the gain in
        contrast, and in noise. 0 means no limit.
    tiles : int or (down, across)
        Up to 256 each way. One tile and no limit is plain histogram equalization.

    Examples
    --------
    >>> glimt.clahe(np.array([[100, 101, 102, 103]], np.uint8), tiles=1).tolist()
    [[64, 128, 191, 255]]
    """
    clip_limit = arguments.number("clip_limit", clip_limit, 0)
    down, across = (
        arguments.integer("tiles", n, 1, MOST_TILES) for n in arguments.pair("tiles", tiles)
    )
    view = view_of(image, "image")
    grid = _grid(down, across, *layout_of(view.shape, channel_axis)[1:3])
    area = grid.height * grid.width
    if area >= 1 << 31:
        raise ValueError(
            f"tiles={tiles!r} gives tiles of {area:,} pixels; they must be under 2**31"
        )
    limit = max(1, int(min(clip_limit * area / levels_of(view.dtype), area)))
    parameters = {"limit": limit if clip_limit else area}
    return apply(_clahe, (grid,), image, None, channel_axis, out, device, stream, parameters)


def _grid(down: int, across: int, height: int, width: int) -> Grid:
    """Unless the tiles fit both ways, OpenCV pads both ways: by a pixel a tile, where they did."""
    grows = bool(height % down or width % across)
    return Grid(down, across, height // down + grows, width // across + grows)


def _clahe(grid: Grid) -> Operation:
    return Operation(functools.partial(_launches, grid), None, _TYPES, converts=False, cost=1.7)


def _launches(grid: Grid, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    device, dtype, (frames, height, width, channels) = source.device, source.dtype, source.shape
    launches, counts = counting(source, scratch, grid)
    tables, levels, area = scratch(counts.shape, dtype), levels_of(dtype), grid.height * grid.width
    scale = np.float32(levels - 1) / np.float32(area)
    make_tables = _TABLES.on(device, IN=dtype)
    interpolate = _INTERPOLATE.on(device, IN=dtype, CHANNELS=channels)
    parts = ceil_div(grid.height, interpolate["TILE_H"])
    return [
        *launches,
        make_tables((counts.size // levels,), counts, tables, area, area, float(scale)),
        interpolate(
            (grid.across + 1, (grid.down + 1) * parts, frames),
            *(source, tables, target, width, height, grid.width, grid.height),
            *(grid.across, grid.down, parts, 1 / grid.width, 1 / grid.height),
        ),
    ]
