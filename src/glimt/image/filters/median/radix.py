"""Medians by radix selection on bit planes, for windows too large for a sorting network."""

import itertools

import numpy as np

from glimt.primitives.pixels.border import Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, Variant, ceil_div, round_up
from glimt.runtime.plan import Scratch

Size = tuple[int, int]

_ROWS, _COLUMNS = 8, 4  # of the pixels that share a word
_TRANSPOSE = Kernel(
    "image/filters/median/bit_planes.c",
    "bit_planes",
    gpu={"TEAM_X": 128, "TILE_W": 128},
    cpu={"TILE_W": 1024},
)
_SELECT = Kernel("image/filters/median/radix_select.c", "radix_select", gpu={"TEAM_X": 128})
_MOST_WORDS = {"gpu": 72, "cpu": 2200}  # of a lane's masks, in registers or on the stack
_MOST_UNROLLED = {"gpu": 72, "cpu": 32}
_MOST_IN_PAIRS = {"gpu": 18, "cpu": 0}  # words, for two rows to share their loads
_MOST_LANES = {"gpu": 8, "cpu": 1}  # that share a window
# The planes take four times the image's memory, so they are made for a band at a time.
_BAND_BYTES = {"gpu": 1 << 27, "cpu": 1 << 23}


def selection(size: Size, source: Array) -> Variant | None:
    """None if the window is too large."""
    kind = source.device.traits.kind
    down, strips = ceil_div(size[0], _ROWS), ceil_div(size[1], _COLUMNS)
    if down > _MOST_WORDS[kind]:
        return None
    lanes = ceil_div(strips, _MOST_WORDS[kind] // down)
    if lanes > _MOST_LANES[kind]:
        return None
    strips = ceil_div(strips, lanes)
    return _SELECT.on(
        source.device,
        **({"TEAM_X": 32, "TEAM_Y": lanes} if lanes > 1 else {}),
        OUT=source.dtype,
        BITS=8 * source.dtype.itemsize,
        CHANNELS=source.shape[3],
        DOWN=down,
        STRIPS=strips,
        TOGETHER=2 if down * strips <= _MOST_IN_PAIRS[kind] else 1,
        UNROLLS=down * strips <= _MOST_UNROLLED[kind],
    )


def launches(
    select: Variant, size: Size, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    vector, bits, length = device.traits.vector, select["BITS"], width * channels
    transpose = _TRANSPOSE.on(device, OUT=source.dtype, BITS=bits)
    extra_blocks, columns = select["DOWN"], select["TEAM_Y"] * select["STRIPS"] * _COLUMNS
    plane_length = round_up(length + vector - 1 + (columns - _COLUMNS) * channels, vector)
    pitch = round_up(plane_length, 32) | 32  # so that the planes fall in different cache sets
    room = _BAND_BYTES[device.traits.kind] // (4 * bits * pitch)  # in blocks
    blocks = ceil_div(height, _ROWS)
    band = ceil_div(blocks, ceil_div(blocks, max(room, 8, extra_blocks)))
    group = min(frames, max(1, room // (band + extra_blocks)))
    planes = scratch((group, band + extra_blocks, bits, pitch), np.int32)

    found = []
    for frame, top in itertools.product(range(0, frames, group), range(0, height, band * _ROWS)):
        count, rows = min(group, frames - frame), min(band * _ROWS, height - top)
        down, layout = ceil_div(rows, _ROWS), (pitch, band + extra_blocks)
        found += [
            transpose(
                (ceil_div(plane_length, transpose["TILE_W"]), down + extra_blocks, count),
                *(source[frame], planes, width, height, channels),
                *(top - size[0] // 2, -(size[1] // 2), *border, plane_length, *layout),
            ),
            select(
                (ceil_div(ceil_div(length, vector) * down * count, select["TEAM_X"]),),
                *(planes, target[frame, top:], *size, length, rows, count),
                *(height * length, *layout),
            ),
        ]
    return found
