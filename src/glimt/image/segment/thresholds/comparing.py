"""Comparing pixels with limits, which ends every threshold."""

import math

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.elementwise.launch import CPU_TILE
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.util.arguments import LARGEST_FLOAT32

_ABOVE = Kernel(
    "image/segment/thresholds/above.c",
    "above",
    gpu={"TEAM_X": 256, "TILE": 8192},
    cpu={"TILE": CPU_TILE},
)
_WIDE = {1: np.int16, 2: np.int32, 4: np.float32}  # by a pixel's size


def limit_parameters(value: float) -> dict[str, float]:
    """For floats, and for integers, which float32's rounding of `value` could mislead."""
    return {
        "limit": value if abs(value) <= LARGEST_FLOAT32 else math.copysign(math.inf, value),
        "whole_limit": math.floor(min(max(value, -65536), 65536)),
    }


def above(
    source: Array, target: Array, means: Array | None = None, limits: Array | None = None
) -> Launch:
    """With the limit of `limit_parameters`, or that plus `means`, or each plane's own `limits`."""
    frames, channels = (1, 1) if limits is None else limits.shape
    kernel = _ABOVE.on(
        source.device,
        IN=source.dtype,
        WIDE=np.dtype(_WIDE[source.dtype.itemsize]),
        LIMITS=2 if limits is not None else int(means is not None),
        CHANNELS=channels,
    )
    length, flags = source.size // frames, target.part(0, (), np.uint8)
    tiles = ceil_div(length, kernel["TILE"]), frames
    return kernel(tiles, source, means, limits, flags, length, 0, 0)
