"""The bilateral filter's tile shapes and launches."""

import math
from typing import Any, NamedTuple

import numpy as np

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.plan import Scratch

LARGEST_RADIUS = 255

_BILATERAL = Kernel(
    "image/filters/bilateral/bilateral.c",
    "bilateral",
    gpu={
        "TEAM_X": 64,
        "TEAM_Y": 4,
        "TILE_W": 64,
        "TILE_H": 32,
        "RUN": 8,
        "TILES": 4,
        "UNROLLED_HALO": 2,
    },
    cpu={"TILE_W": 256, "TILE_H": 32, "RUN": 4, "TILES": 1, "UNROLLED_HALO": 2},
)
# For several channels, which need more registers for each pixel, and for narrow frames.
_BILATERAL_NARROW = Kernel(
    "image/filters/bilateral/bilateral.c",
    "bilateral",
    gpu={
        "TEAM_X": 32,
        "TEAM_Y": 4,
        "TILE_W": 32,
        "TILE_H": 16,
        "RUN": 4,
        "TILES": 4,
        "UNROLLED_HALO": 1,
    },
    cpu={"TILE_W": 64, "TILE_H": 32, "RUN": 4, "TILES": 1, "UNROLLED_HALO": 2},
)
_SYMMETRIC = Kernel(
    "image/filters/bilateral/symmetric.cpu.c",
    "bilateral_symmetric",
    gpu={},
    cpu={"TILE_H": 32, "RUN": 4},
)
_PLANES = Kernel(
    "image/filters/bilateral/bilateral_planes.c", "bilateral_planes", gpu={"TEAM_X": 256}
)
_LARGEST_HALO = 7
_LARGEST_SYMMETRIC_HALO = 4  # beyond, the kept weights outgrow a thread's stack
_NARROW_WIDTH = 32
_COPIES = 32, 1  # of the table of weights: one for each bank, if they fit


class Options(NamedTuple):
    radius: int
    is_disk: bool
    hole: float  # NaN, which no pixel equals, if none was given
    border: Border
    planes: int  # the channels of a planar image, which arrive as frames


def bilateral_launches(
    options: Options, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    radius, is_disk, hole, border, planes = options
    frames, channels = frames // planes, channels * planes
    if channels > 4:
        raise ValueError(
            f"image has {channels} channels; bilateral_blur weighs at most 4 together. To filter "
            "each on its own, pass (N, H, W) with channel_axis=None"
        )
    kernel = _BILATERAL if channels == 1 and width > _NARROW_WIDTH else _BILATERAL_NARROW
    shape, halo = kernel.shape(device), radius if radius <= _LARGEST_HALO else 0
    tile_values = channels * (shape["TILE_W"] + 2 * halo) * (shape["TILE_H"] + 2 * halo)
    room = device.traits.team_memory - 3072 - (4 * tile_values if halo else 0)

    copies = 0
    has_odd_cval = border.mode == CONSTANT and border.cval not in range(256)
    has_holes = source.dtype.kind == "f" or not math.isnan(hole) or has_odd_cval
    if device.traits.kind == "gpu" and source.dtype == np.uint8 and not has_holes:
        copies = next((n for n in _COPIES if n * 1024 * channels <= room), 0)
    pixels: dict[str, Any] = {
        "OUT": source.dtype,
        "CHANNELS": channels,
        "PLANAR": planes > 1,
        "HAS_HOLES": has_holes,
        "COPIES": copies,
    }
    common = width, height, radius, *border, hole
    if device.traits.kind == "cpu" and 0 < radius <= _LARGEST_SYMMETRIC_HALO:
        tile_w = 240 if channels == 1 else 112  # with the halo, whole groups of weights
        variant = _SYMMETRIC.on(device, **pixels, HALO=radius, DISK=is_disk, TILE_W=tile_w)
        tiles = ceil_div(width, tile_w), ceil_div(height, variant["TILE_H"]), frames
        return [variant(tiles, source, target, *common, 0, 0)]
    launches, padded, rows, pitch = [], None, 0, 0
    if not halo:
        rows = round_up(height, shape["RUN"]) + 2 * radius
        pitch = round_up(width + device.traits.vector + 2 * radius, 32) | 32  # against aliasing
        padded = scratch((frames, rows, channels, pitch), np.int32)
        launches = [_PLANES.on(device, **pixels)((rows, frames), source, padded, *common, pitch)]
    variant = kernel.on(
        device,
        **pixels,
        HALO=halo,
        DISK=is_disk,
        LARGEST_RADIUS=LARGEST_RADIUS,
    )
    down = ceil_div(height, shape["TILES"] * shape["TILE_H"])
    tiles = ceil_div(width, shape["TILE_W"]), down, frames
    return [*launches, variant(tiles, source, target, *common, 0, 0, padded, rows, pitch)]
