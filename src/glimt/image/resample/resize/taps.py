"""The tables of weights that resizing reads, as taps.h lays them out."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.image.resample.options import AREA, Size
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div, round_up
from glimt.runtime.source import struct_type

_HEADER = "image/resample/resize/taps.h"
_FIND_TAPS = Kernel(
    "image/resample/resize/find_taps.c",
    "find_taps",
    gpu={"TEAM_X": 64, "TILE": 64},
    cpu={"TILE": 512},
)
UNIT = 1 << 16  # of a Stretch's start and length, in a pixel


class Taps(NamedTuple):
    """One table, or one for each box."""

    windows: Array
    weights: Array
    shape: NDArray[np.void]
    scale: float  # the most source columns for each result column
    most: tuple[int, int]  # taps in a window: down, and across


def stretches(start: Any, length: Any, count: Any, offset: Any) -> NDArray[np.void]:
    """Each field is (tables, 2), down and then across, or broadcasts to that."""
    records = np.empty(np.shape(length), struct_type(_HEADER, "Stretch"))
    records["start"], records["length"] = start, length
    records["count"], records["offset"] = count, offset
    return records


def find_taps(
    device: Device,
    given: NDArray[np.void],
    source: Size,
    size: Size,
    filter: int,
    antialias: bool,
    for_bytes: bool,
) -> Taps:
    """Queues the kernel that fills the tables for these stretches."""
    scales = (given["length"] / given["count"]).max(axis=0) / UNIT
    down, across = (
        min(side, math.ceil(_window(float(scale), filter, antialias)) + 1)
        for side, scale in zip(source, scales, strict=True)
    )
    most = down, across
    down, across = round_up(down, 2), round_up(across, 2)
    shape = np.array((*size, down, across), struct_type(_HEADER, "TableShape"))
    windows, weights = Array.empty_together(
        device,
        ((len(given), sum(size)), struct_type(_HEADER, "Window")),
        ((len(given), size[0] * down + size[1] * across), np.float32),
    )
    kernel = _FIND_TAPS.on(device)
    tiles = ceil_div(sum(size), kernel["TILE"]), len(given)
    on_device = Array.from_host(device, given)
    kernel(tiles, on_device, windows, weights, shape, *source, filter, antialias, for_bytes).run()
    return Taps(windows, weights, shape, float(scales[1]), most)


def _window(scale: float, filter: int, antialias: bool) -> float:
    return 1 + scale if filter == AREA else 2 * filter * (max(scale, 1) if antialias else 1)
