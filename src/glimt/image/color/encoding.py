"""RGB to YUV: the kernel's table and its launch."""

import functools
from typing import Any, Literal, get_args

import numpy as np

from glimt.image.color import standards
from glimt.image.color.formats import Format
from glimt.image.color.frames import locate
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, table
from glimt.runtime.layout import Layout
from glimt.util import arguments

_RGB_TO_YUV = Kernel(
    "image/color/rgb_to_yuv.c",
    "rgb_to_yuv",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "RUN": 8, "TILE_W": 256, "TILE_H": 8},
    cpu={"RUN": 2, "TILE_W": 4096, "TILE_H": 16},
)
INPUT_TYPES = tuple(np.dtype(t) for t in (np.uint8, np.uint16, np.float32))
Downsampling = Literal["average", "nearest"]
CHROMA_FILTERS = get_args(Downsampling)


def encoding_launch(
    source: Array,
    target: Array,
    layout: Layout,
    format: Format,
    *,
    bgr: bool,
    matrix: str,
    range: str,
    chroma: str,
    siting: str,
) -> Launch:
    frames, height, width, channels, planar, _ = layout
    average = not arguments.choice("chroma", chroma, CHROMA_FILTERS) and format.half_x
    halo = average and any(standards.SITINGS[siting])
    weights = _table(format, source.dtype, matrix, range, siting, average and not halo)
    kernel = _RGB_TO_YUV.on(
        source.device,
        IN=source.dtype,
        OUT=format.dtype,
        PIXEL_STEP=1 if planar else channels,
        LUMA_STEP=format.luma_step,
        LUMA_FIRST=format.luma_first,
        CHROMA_STEP=format.chroma_step,
        HALF_X=format.half_x,
        HALF_Y=format.half_y,
        BGR=bgr,
        AVERAGE=average,
        HALO=halo,
    )
    samples = format.samples(height, width)
    planes = locate(format, ((samples,),), (None,), (height, width)).planes
    planes = (*planes, planes[-1], planes[-1])[:3]
    pixels = height * width
    return kernel(
        (ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), frames),
        source,
        *(target.part(plane.offset, ()) for plane in planes),
        *(pixels * channels, pixels * (channels > 1), samples * format.dtype.itemsize),
        *(plane.pitch for plane in planes),
        *(width, height, format.shift, weights),
    )


@functools.lru_cache(maxsize=256)
def _table(
    format: Format, dtype: np.dtype[Any], matrix: str, range: str, siting: str, sums_blocks: bool
) -> bytes:
    forward, zeros, spans = standards.coding(format, matrix, range)
    white = 1 if dtype.kind == "f" else np.iinfo(dtype).max
    gains = forward * spans[:, None] / white
    if sums_blocks:
        gains[1:] /= 4 if format.half_y else 2
    shares = [(0.25, 0.5, 0.25) if on else (0, 0.5, 0.5) for on in standards.SITINGS[siting]]
    return table(np.c_[gains, zeros], np.array(shares), np.array([2**format.bits - 1]))
