"""`distance_transform`: distances along the columns, then the best column for each pixel of a row.

The two steps are Saito and Toriwaki's (1994). All arithmetic is in integers until the last root.
"""

from typing import Any

import numpy as np

from glimt.image.segment.planes import mask_operation
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Scratch
from glimt.runtime.signatures import like_input

_FOLDER = "image/segment/distance/"
_PACK = Kernel(
    _FOLDER + "pack_columns.c", "pack_columns", gpu={"TEAM_X": 64, "TILE": 256}, cpu={"TILE": 8192}
)
_SCAN = Kernel(
    _FOLDER + "scan_bands.c", "scan_bands", gpu={"TEAM_X": 64, "TILE": 64}, cpu={"TILE": 1024}
)
_SEARCH = Kernel(
    _FOLDER + "search_rows.c",
    "search_rows",
    gpu={"TEAM_X": 128, "GROUP": 32, "SPREAD": 2, "STEP": 8, "RADIX": 8},
    cpu={"GROUP": 32, "STEP": 4, "RADIX": 2},
)
_SWEEP = Kernel(
    _FOLDER + "sweep_rows.c", "sweep_rows", gpu={"TEAM_X": 32, "TILE": 32}, cpu={"TILE": 4}
)

_BAND = 16  # as in bands.h
_FAR_FOR_SEARCH, _FAR_FOR_SWEEP = 1 << 15, 1 << 29
_CAPACITIES = {"gpu": (4096, 7680), "cpu": (_FAR_FOR_SEARCH,)}  # of a row in team memory


@like_input
def distance_transform(
    mask: Any,
    *,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Each pixel's exact Euclidean distance to the nearest False, in pixels.

    The frame's edge does not count as False. In a frame with no False, all is infinity.

    Parameters
    ----------
    mask : (H, W), (H, W, C) or (N, H, W, C) array
        bool, or any numbers, of which all but 0 are True. Each channel is a mask of its own.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    An array of the mask's shape, with the float32 nearest to each distance.

    Examples
    --------
    >>> glimt.distance_transform(np.array([[1, 0, 1, 1]])).tolist()
    [[1.0, 0.0, 1.0, 2.0]]
    """
    return apply(_describe, (), mask, None, channel_axis, out, device, stream)


def _describe() -> Operation:
    return mask_operation(_launches, np.float32, cost=2.3)


def _launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    device, (frames, height, width) = source.device, source.shape
    bands, pitch = ceil_div(height, _BAND), round_up(width, 64)
    searches = _can_search(height, pitch)
    far, gap = (_FAR_FOR_SEARCH, np.uint16) if searches else (_FAR_FOR_SWEEP, np.int32)
    falses = scratch((frames, bands, pitch), np.uint16)
    gaps = scratch((frames, 2, bands, pitch), gap)
    pack, scan = _PACK.on(device), _SCAN.on(device, FAR=far, GAP=gaps.dtype)
    sizes = width, height, pitch
    launches = [
        pack((ceil_div(width, pack["TILE"]), bands, frames), source, falses, *sizes),
        scan((ceil_div(pitch, scan["TILE"]), 2, frames), falses, gaps, height, pitch),
    ]
    if searches:
        shape = _SEARCH.shape(device)
        capacity = next((n for n in _CAPACITIES[device.traits.kind] if pitch <= n), 0)
        rows = None if capacity else scratch((frames, height, pitch), np.int32)
        spread = shape.get("SPREAD", shape["GROUP"] // device.traits.vector)
        search = _SEARCH.on(device, FAR=far, CAPACITY=capacity, SPREAD=spread)
        return [*launches, search((height, frames), falses, gaps, rows, target, *sizes)]
    sweep = _SWEEP.on(device, FAR=far)
    arrays = falses, gaps, scratch(source.shape, np.int32), target.part(0, (), np.int32)
    return [*launches, sweep((ceil_div(height, sweep["TILE"]), frames), *arrays, *sizes)]


def _can_search(height: int, pitch: int) -> bool:
    """Whether squared distances fit the 32 bits of search_rows.c."""
    return height**2 + pitch**2 < _FAR_FOR_SEARCH**2
