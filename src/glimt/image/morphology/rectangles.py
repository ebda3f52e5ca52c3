"""Kernels for rectangles, the commonest footprints, where they beat flat.c."""

import numpy as np

from glimt.image.morphology.keys import Keys, key_size
from glimt.image.morphology.programs import Offset
from glimt.primitives.pixels.border import CONSTANT
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_IN_REGISTERS = Kernel(
    "image/morphology/small.c",
    "small_rectangle_in_registers",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "RUN": 8},
)
_SMALL = Kernel(
    "image/morphology/small.cpu.c",
    "small_rectangle",
    gpu={},
    cpu={"TILE_H": 16, "GROUP": 6, "MOST_TAPS": 7, "LONGEST_ROW": 131072},
)
_LARGE = Kernel(
    "image/morphology/large.cpu.c",
    "large_rectangle",
    gpu={},
    cpu={"GROUP": 4, "LONGEST_ROW": 98304, "WIDEST": 16384},
)
_MOST_TAPS_IN_REGISTERS = 7
_WIDEST_REACH = 12  # bytes to either side
_SHORTEST_ROW = 512  # bytes; a smaller image is not worth compiling a kernel for its footprint


def special_launch(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """A launch of one of this module's kernels, or None if none suits the rectangle."""
    plan = _by_rows if source.device.traits.kind == "cpu" else _in_registers
    return plan(size, anchor, keys, source, target)


def _bytes_of(*arrays: Array) -> list[Array]:
    return [array.part(0, (), np.uint8) for array in arrays]


def _in_registers(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    (frames, height, *_), (_, pitch, pixel, _) = source.shape, source.strides
    reach = max(anchor[1], size[1] - 1 - anchor[1]) * pixel
    is_small = max(size) <= _MOST_TAPS_IN_REGISTERS and reach <= _WIDEST_REACH
    if not is_small or keys.mode != CONSTANT or pitch % 16 or pitch < _SHORTEST_ROW:
        return None
    kernel = _IN_REGISTERS.on(
        source.device,
        **key_size(source.dtype),
        TAPS_Y=size[0],
        TAPS_X=size[1],
        ANCHOR_X=anchor[1],
        PIXEL_BYTES=pixel,
    )
    down = ceil_div(height, kernel["TEAM_Y"] * kernel["RUN"])
    return kernel(
        (ceil_div(pitch, 16 * kernel["TEAM_X"]), down, frames),
        *_bytes_of(source, target),
        *(pitch, height, anchor[0], keys.outside, keys.flip),
    )


def _by_rows(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    device, (frames, height, width, channels) = source.device, source.shape
    _, pitch, pixel, _ = source.strides
    if max(size) <= _SMALL.shape(device)["MOST_TAPS"] and channels <= 4:
        kernel = _SMALL.on(device, **key_size(source.dtype))
        rows = kernel["TILE_H"]
    elif size[1] * pixel <= _LARGE.shape(device)["WIDEST"]:
        kernel, rows = _LARGE.on(device, **key_size(source.dtype)), size[0]
    else:
        return None
    if not kernel["GROUP"] * 4 * device.traits.vector <= pitch <= kernel["LONGEST_ROW"]:
        return None
    return kernel(
        (ceil_div(height, rows), frames),
        *_bytes_of(source, target),
        *(width, height, channels, *size[::-1], *anchor[::-1], *keys),
    )
