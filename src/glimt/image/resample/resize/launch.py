"""Launching the kernel that resizes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.image.color import standards
from glimt.image.color.formats import Format
from glimt.image.color.frames import Geometry, Plane
from glimt.image.resample.resize.taps import Taps
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.source import struct_type

_FOLDER = "image/resample/resize"
_ON_GPU = Kernel(f"{_FOLDER}/resize.c", "resize", gpu={"TEAM_X": 32})
_YUV_ON_GPU = Kernel(
    f"{_FOLDER}/resize_yuv.c",
    "resize_yuv",
    gpu={"TEAM_X": 128, "TILE_H": 2, "PIECES": 1, "GROUP": 1},
)
_ON_CPU = Kernel(f"{_FOLDER}/resize.cpu.c", "resize", gpu={}, cpu={"TILE_H": 16, "COLUMNS": 128})
_HALVE = {
    "gpu": Kernel(f"{_FOLDER}/halve.c", "halve", gpu={"TEAM_X": 32, "TEAM_Y": 8, "TILE_H": 16}),
    "cpu": Kernel(f"{_FOLDER}/halve.cpu.c", "halve", gpu={}, cpu={"TILE_W": 2048, "TILE_H": 16}),
}
ALIGNMENT = 16  # bytes: the widest load
# In longer windows plain sums could lose half a level: of uint8, and of uint16.
_MOST_PLAIN_TAPS = 32768, 256
_FEWEST_COLUMNS = 8  # narrower tiles would mostly redo their neighbours' taps
# Taller YUV tiles convert fewer rows twice, but it takes this many lanes to keep a large GPU busy.
_BUSY_LANES, _TALLEST_YUV_TILE = 400_000, 8


class Source(NamedTuple):
    """What the kernel needs to know of some frames, apart from their addresses."""

    dtype: np.dtype[Any]
    channels: int
    format: Format | None  # unless they hold the channels themselves
    arrays: tuple[int, ...]  # which of the given arrays holds each of three planes
    record: NDArray[np.void]


class Result(NamedTuple):
    dtype: np.dtype[Any]
    channels: int
    planar: bool = False
    finish: NDArray[np.void] | None = None  # from `finish_record`

    @property
    def stored_type(self) -> np.dtype[Any]:
        """Kernels have no float16, so they store its bits."""
        return np.dtype(np.uint16) if self.dtype == np.float16 else self.dtype


def plain_source(geometry: Geometry, channels: int, dtype: np.dtype[Any]) -> Source:
    record = _frames_record(geometry.planes * 3, geometry.height, geometry.width, [0] * 7)
    return Source(dtype, channels, None, (0, 0, 0), record)


def yuv_source(format: Format, geometry: Geometry, matrix: str, range: str) -> Source:
    planes = list((*geometry.planes, geometry.planes[-1], geometry.planes[-1])[:3])
    if format.is_packed:
        skips = (0, 1, 1) if format.luma_first else (1, 0, 0)
        planes = [p._replace(offset=p.offset + n) for p, n in zip(planes, skips, strict=True)]
    _, zeros, spans = standards.coding(format, matrix, range)
    gains = standards.inverse(format, matrix) / spans / 2**format.shift
    u, v = (2, 1) if format.v_first else (1, 2)
    luma = np.nextafter(np.float32(gains[0, 0]), np.float32(1))  # so that white reaches 1
    colors = *zeros[:2] * 2**format.shift, luma, gains[0, v], gains[1, u], gains[1, v], gains[2, u]
    record = _frames_record(planes, geometry.height, geometry.width, colors)
    return Source(format.dtype, 3, format, tuple(plane.array for plane in planes), record)


def _frames_record(
    planes: Sequence[Plane], height: int, width: int, colors: Sequence[Any]
) -> NDArray[np.void]:
    _, starts, pitches, strides = zip(*planes, strict=True)
    fields = starts, strides, pitches, width, height, *colors
    return np.array(fields, struct_type(f"{_FOLDER}/pieces.h", "Frames"))


def finish_record(white: float, per_channel: NDArray[Any], reverses: bool) -> NDArray[np.void]:
    """sums.h's `Finish`. The rows of `per_channel` are its gain, bias and fill."""
    return np.array((white, *per_channel, reverses), struct_type(f"{_FOLDER}/sums.h", "Finish"))


def sums_bytes(source: Source, result: Result) -> bool:
    """Whether the kernel needs a table for bytes."""
    is_bytes = source.format is None and source.dtype == np.uint8
    return is_bytes and not _sums_differences(source, result)


def _sums_differences(source: Source, result: Result) -> bool:
    """Rounding to bytes hides the errors of plain sums, and a network does not mind them."""
    return result.finish is None and not source.dtype == result.dtype == np.uint8


def resize_launch(
    device: Device,
    arrays: Sequence[Array | None],
    target: Array | None,
    source: Source,
    result: Result,
    taps: Taps,
    count: int,
    by_boxes: bool = False,
    is_aligned: bool = False,
) -> Launch:
    """Makes `count` results: one from each frame, or else one from each table of `taps`.

    `is_aligned` promises that the addresses of `arrays` are multiples of `ALIGNMENT`.
    """
    rows, columns = taps.shape.item()[:2]
    defines = _defines(source, result, max(taps.most))
    finish = finish_record(0, np.zeros((3, 3)), False) if result.finish is None else result.finish
    pointers = *(arrays[index] for index in source.arrays), target, taps.windows, taps.weights
    arguments = *pointers, source.record, taps.shape, finish
    if device.traits.kind == "gpu":
        shape = _gpu_shape(source, defines["IN_INTEGERS"])
        lanes, run = _YUV_ON_GPU.shapes["gpu"]["TEAM_X"], shape["RUN"]
        served = _columns_in_span(source, taps, lanes, run)
        if source.format and not by_boxes and served >= _FEWEST_COLUMNS:
            is_whole = is_aligned and _has_whole_pieces(source.format, source.record, run)
            kernel = _YUV_ON_GPU.on(device, **defines, RUN=run, WHOLE_PIECES=is_whole)
            across = ceil_div(columns, served)
            tile_h = min(ceil_div(across * rows * count * lanes, _BUSY_LANES), _TALLEST_YUV_TILE)
            tile_h = round_up(tile_h, kernel["TILE_H"])
            tiles = across, ceil_div(rows, tile_h), count
            return kernel(tiles, *arguments, tile_h, ceil_div(columns, across))
        pieces = _ON_GPU.shapes["gpu"]["TEAM_X"] * shape["PIECES"]
        served = _columns_in_span(source, taps, pieces, run)
        tile_w = min(max(served, _FEWEST_COLUMNS), shape["COLUMNS"])
        tile_w = ceil_div(columns, ceil_div(columns, tile_w))
        # Looping over spans costs registers. Boxes always may, so that new ones compile nothing.
        kernel = _ON_GPU.on(device, **defines, **shape, MANY_SPANS=by_boxes or tile_w > served)
    else:
        run = 2 if source.format else 4 if defines["DIFFERENCES"] else 8
        kernel = _ON_CPU.on(device, **defines, RUN=run, SPAN=192 if source.format else 384)
        tile_w = kernel["COLUMNS"]
    tiles = ceil_div(columns, tile_w), ceil_div(rows, kernel["TILE_H"]), count
    return kernel(tiles, *arguments, by_boxes, tile_w)


def halving_launch(source: Array, target: Array, taps: Taps, count: int) -> Launch:
    """For bytes, and a filter of `count` taps: the mean of 2, or a triangle over 4."""
    frames, rows, columns, channels = target.shape
    kind = source.device.traits.kind
    # A lane makes 12 bytes. With 8 or 16, more of the lanes' loads would fall in the same banks.
    shape = {"TILE_W": 32 * 12 // channels} if kind == "gpu" else {}
    kernel = _HALVE[kind].on(source.device, CHANNELS=channels, TAPS=count, **shape)
    tiles = ceil_div(columns, kernel["TILE_W"]), ceil_div(rows, kernel["TILE_H"]), frames
    return kernel(tiles, source, target, taps.windows, taps.weights, taps.shape)


def _defines(source: Source, result: Result, taps: int) -> dict[str, Any]:
    format, differences = source.format, _sums_differences(source, result)
    defines = {
        "IN": source.dtype,
        "OUT": result.stored_type,
        "FLOAT16": result.dtype == np.float16,
        "CHANNELS": source.channels,
        "KEPT": result.channels,
        "PLANAR": result.planar,
        "NORMALISES": result.finish is not None,
        "DIFFERENCES": differences,
        "COMPENSATED": taps > _MOST_PLAIN_TAPS[differences],
        "IN_INTEGERS": sums_bytes(source, result),
        "YUV": format is not None,
    }
    if format is not None:
        defines.update(
            LUMA_STEP=format.luma_step,
            CHROMA_STEP=format.chroma_step,
            HALF_X=format.half_x,
            HALF_Y=format.half_y,
            V_FIRST=format.v_first,
        )
    return defines


def _gpu_shape(source: Source, in_integers: bool) -> dict[str, int]:
    if source.format:
        run = 8 if source.dtype == np.uint8 else 4  # a piece of chroma is at most 16 bytes
        return {"TEAM_Y": 4, "TILE_H": 4, "RUN": run, "PIECES": 8 // run, "GROUP": 2, "COLUMNS": 64}
    if in_integers and source.channels >= 3:
        return {"TEAM_Y": 4, "TILE_H": 4, "RUN": 8, "PIECES": 3, "GROUP": 2, "COLUMNS": 128}
    columns = 256 if source.channels < 3 else 128
    return {"TEAM_Y": 8, "TILE_H": 8, "RUN": 4, "PIECES": 4, "GROUP": 2, "COLUMNS": columns}


def _columns_in_span(source: Source, taps: Taps, pieces: int, run: int) -> int:
    """How many result columns surely have all their taps within a span of so many pieces."""
    pixels = (pieces - 1) * run // (1 if source.format else source.channels)
    return math.floor((pixels - taps.most[1] - 1) / taps.scale) + 1


def _has_whole_pieces(format: Format, frames: NDArray[np.void], run: int) -> bool:
    samples = max(run * format.luma_step, (run >> format.half_x) * format.chroma_step)
    places = np.concatenate([frames[field] for field in ("start", "stride", "pitch")])
    return not (frames["width"] % run or (places % (samples * format.dtype.itemsize)).any())
