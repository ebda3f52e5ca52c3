"""Medians of small windows, by sorting networks: tile shapes and launches."""

import math

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.primitives.pixels.keys import bytes_of, key_size, keys_for
from glimt.primitives.pixels.tiles import LEAST_BYTES, fitting_width
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

Size = tuple[int, int]

_SMALL = Kernel("image/filters/median/small.c", "small_median", gpu={})
_THREE = Kernel(
    "image/filters/median/three.cpu.c", "median_of_three", gpu={}, cpu={"TILE_H": 32, "RUN": 8}
)
_LONGEST_SIDE = {"gpu": 13, "cpu": 15}
_LONGEST_SIDE_OF_BYTES = {"gpu": 11, "cpu": 15}


def has_network(size: Size, kind: str, itemsize: int) -> bool:
    longest = (_LONGEST_SIDE_OF_BYTES if itemsize == 1 else _LONGEST_SIDE)[kind]
    return bool(size[0] % 2 and size[1] % 2) and size[0] > 1 and max(size) <= longest


def launch(size: Size, border: Border, source: Array, target: Array) -> Launch:
    device, (frames, height, width, channels) = source.device, source.shape
    keys, as_bytes = keys_for(source.dtype, border), bytes_of(source, target)
    pixels = {**key_size(source.dtype), "CHANNELS": channels, "FLIP": keys.flip}
    if size == (3, 3) and _can_skip_tile(border, source):
        kernel = _THREE.on(device, **pixels)
        tiles = ceil_div(height, kernel["TILE_H"]), frames
        return kernel(tiles, *as_bytes, width, height, border.mode)
    shape = _cpu_shape(max(size)) if device.traits.kind == "cpu" else _gpu_shape(max(size), source)
    kernel = _SMALL.on(
        device, **pixels, **shape, TAPS_Y=size[0], TAPS_X=size[1], USES_CVAL=border.mode == CONSTANT
    )
    across = ceil_div(source.strides[1], kernel["TILE_W"])
    return kernel(
        (across, ceil_div(height, kernel["TILE_H"]), frames),
        *as_bytes,
        *(width, height, frames, border.mode, keys.outside),
    )


def _can_skip_tile(border: Border, source: Array) -> bool:
    traits = source.device.traits
    spare = source.strides[1] - 4 * traits.vector  # bytes of a row, beyond one pack
    fits = spare == 0 or spare >= 2 * source.strides[2]
    return traits.kind == "cpu" and border.mode != CONSTANT and fits


def _cpu_shape(side: int) -> dict[str, int]:
    tile_w, run = (2048, 16) if side <= 5 else (1024, 64)
    return {"TILE_W": tile_w, "TILE_H": run, "RUN": run, "STEPS": 1, "STAGES": 0, "HALF_PACKS": 0}


def _gpu_shape(side: int, source: Array) -> dict[str, int]:
    pitch, half_packs = source.strides[1], source.dtype.itemsize == 1 and side > 7
    lane_bytes = 2 if half_packs else 4
    lanes, down, run = 16, 4, 8
    if source.nbytes >= LEAST_BYTES:
        wide = (128, 64, 48) if side == 3 else (64, 48) if side <= 7 else (64,)
        lanes = fitting_width(ceil_div(pitch, lane_bytes), (*wide, 32, 16, 8), slack=1.1)
        down = math.lcm(lanes, 32) // lanes  # whole warps
        square = lanes * lane_bytes // down  # narrow frames are seldom tall
        run = min(16 if side == 3 else 32, square)
    return {
        "TEAM_X": lanes,
        "TEAM_Y": down,
        "RUN": run,
        "TILE_W": lanes * lane_bytes,
        "TILE_H": down * run,
        "STEPS": run // 4 if side == 3 else 1,
        "STAGES": pitch % 4 > 0 and not half_packs,
        "HALF_PACKS": half_packs,
        # Sums lengthen the code, which must fit the instruction cache.
        "SUMS_IN_THREE": 2 if side <= 9 else 1 if side == 11 else 0,
    }
