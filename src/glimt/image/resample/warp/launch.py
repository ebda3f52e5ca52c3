"""Planning the kernel that warps. Matrices, maps and cameras go into its launch at each call."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import camera_type
from glimt.image.resample.operation import Pixels, resampling
from glimt.image.resample.options import AREA, INTERPOLATIONS, NEAREST, Size
from glimt.image.resample.warp.matrices import homography_type
from glimt.primitives.pixels.border import MODES
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant
from glimt.runtime.layout import Layout
from glimt.runtime.operation import Operation
from glimt.util import arguments

_WARP = Kernel(
    "image/resample/warp/warp.c",
    "warp",
    gpu={"TEAM_X": 32, "TEAM_Y": 2, "TILE_W": 32},
    cpu={"TILE_W": 512, "TILE_H": 16, "ROWS": 1, "FRAMES": 4},
)
ONE_MATRIX, MATRICES, TABLE, LENSES = range(4)  # as in places.h
LONGEST_SIDE = 1 << 22  # float32 counts pixels exactly, with bits to spare
_LONGEST_ROUGH_SIDE = 1 << 13  # up to here, float32 alone places uint8 within half a level


class Mapping(NamedTuple):
    """How the kernel learns where each pixel comes from."""

    kind: int
    for_each_image: bool = False
    source_lens: int = 0  # as camera.h numbers the models
    target_lens: int = 0


def warping(
    layout: Layout,
    size: Size,
    mapping: Mapping,
    interpolation: str,
    mode: str,
    cval: Any,
    alpha: bool,
    hole: Any,
) -> Operation:
    filter = arguments.choice("interpolation", interpolation, INTERPOLATIONS[:AREA])
    border = arguments.choice("mode", mode, MODES)
    if max(layout.height, layout.width, *size) > LONGEST_SIDE:
        raise ValueError(
            f"the image has size {layout.height, layout.width} and the result {size}; the limit "
            f"is {LONGEST_SIDE:,} a side"
        )
    resampler = functools.partial(_launches, mapping, max(2 * filter, 1), border)
    pixels, cost = Pixels(cval, alpha, hole), 0.6 + 0.6 * filter**2
    return resampling(resampler, layout, size, pixels, blends=filter != NEAREST, cost=cost)


def _launches(
    mapping: Mapping, taps: int, mode: int, source: Array, target: Array, fill: NDArray[np.float32]
) -> list[Launch]:
    device, (frames, height, width, channels) = source.device, source.shape
    out_height, out_width = target.shape[1:3]
    is_long = max(height, width, out_height, out_width) > _LONGEST_ROUGH_SIDE
    frames_per_map = len(fill) if mapping.for_each_image else frames
    shape = {}
    if device.traits.kind == "gpu":
        shape = _gpu_shape(taps, channels * target.dtype.itemsize, frames_per_map > 1)
    kernel = _WARP.on(
        device,
        IN=source.dtype,
        OUT=target.dtype,
        CHANNELS=channels,
        TAPS=taps,
        PRECISE=taps == 1 or is_long or not source.dtype == target.dtype == np.uint8,
        KEEPS_RANGE=taps <= 2 and source.dtype == target.dtype,
        MAPPING=mapping.kind,
        SOURCE_LENS=mapping.source_lens,
        TARGET_LENS=mapping.target_lens,
        **shape,
    )
    together = min(kernel["FRAMES"], frames_per_map)
    while mapping.for_each_image and frames_per_map % together:
        together -= 1

    pitch = width * channels * source.dtype.itemsize
    inner_height = min(height, (2**31 - 1) // pitch) - taps if pitch >= 12 else 0
    inner = max(width - taps + 1, 0), max(inner_height, 0)
    camera = np.zeros((), camera_type(np.float32))
    given_later = None, None, np.zeros((), homography_type()), camera, camera
    sizes = width, height, *inner, out_width, out_height, frames, together, frames_per_map
    tiles = (
        ceil_div(out_width, kernel["TILE_W"]),
        ceil_div(out_height, kernel["TILE_H"]),
        ceil_div(frames, together),
    )
    arrays = source, target, constant(device, fill)
    return [kernel(tiles, *arrays, *given_later, *sizes, len(fill), mode)]


def _gpu_shape(taps: int, pixel_bytes: int, shares_places: bool) -> dict[str, int]:
    """A team's fixed costs are spread over several frames if it has them, else over more rows."""
    rows = 1 if taps > 2 else 4 if pixel_bytes <= 4 else 2
    frames, rounds = (8, 1) if shares_places else (1, 4)
    return {"ROWS": rows, "TILE_H": rounds * rows * _WARP.shapes["gpu"]["TEAM_Y"], "FRAMES": frames}
