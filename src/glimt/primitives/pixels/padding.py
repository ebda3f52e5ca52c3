"""A float32 copy with its borders filled in, for kernels whose windows fit no tile."""

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.plan import Scratch

_PAD = Kernel(
    "primitives/pixels/padding.c",
    "pad_frames",
    gpu={"TEAM_X": 256, "TILE_W": 256, "TILE_H": 8},
    cpu={"TILE_W": 4096, "TILE_H": 4},
)


def padding(
    source: Array,
    scratch: Scratch,
    window: tuple[int, ...],
    anchor: tuple[int, int],
    block: tuple[int, int],
    mode: int,
    cval: np.float32,
) -> tuple[Launch, Array]:
    """Room for a `window` at every pixel, counting rows and values up to whole `block`s."""
    frames, height, width, channels = source.shape
    rows = round_up(height, block[0]) + window[0] - 1
    pitch = round_up(round_up(width * channels, block[1]) + (window[1] - 1) * channels, 32)
    padded = scratch((frames, rows, pitch), np.float32)
    kernel = _PAD.on(source.device, IN=source.dtype)
    tiles = ceil_div(pitch, kernel["TILE_W"]), ceil_div(rows, kernel["TILE_H"]), frames
    sizes = width, height, channels, pitch, rows, *anchor
    return kernel(tiles, source, padded, *sizes, mode, int(cval.view(np.int32))), padded
