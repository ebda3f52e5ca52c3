"""Erosion and dilation by flat footprints: choosing tiles and passes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology import programs
from glimt.image.morphology.programs import Block, Offset
from glimt.primitives.pixels.keys import Keys, bytes_of, key_size
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant
from glimt.runtime.plan import Scratch


def _tile(gpu_pitch: int, cpu_pitch: int) -> Kernel:
    lanes = gpu_pitch // 4
    team = {"TEAM_X": lanes, "TEAM_Y": 256 // lanes}
    return Kernel(
        "image/morphology/flat.c",
        "flat_morphology",
        gpu={**team, "PITCH": gpu_pitch, "ROWS": 28672 // gpu_pitch, "GROUP": 7, "BATCH": 7},
        cpu={"PITCH": cpu_pitch, "ROWS": 98304 // cpu_pitch, "GROUP": 8, "BATCH": 2},
    )


_TILES = (_tile(1024, 4096), _tile(256, 1024), _tile(128, 256))  # wide, squarish and tall
_LEAST_USEFUL_SHARE = 0.35  # of a tile; below it, a rectangle is quicker as two lines
_FAR_READS = 8  # in a pass that joins windows too far apart for a tile


class _Pass(NamedTuple):
    blocks: list[Block]
    growth: Offset = (0, 0)  # the result's rows and columns, less the source's


def rectangle_launches(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    height, width = size
    if _best_tile(source, height, width)[0] >= _LEAST_USEFUL_SHARE:
        passes = [_Pass([programs.rectangle_block(-anchor[0], -anchor[1], height, width)])]
    else:
        passes = _line(source, 0, height, anchor[0]) + _line(source, 1, width, anchor[1])
    return _launches(passes, keys, source, target, scratch)


def mask_launches(
    mask: NDArray[np.bool_],
    anchor: Offset,
    keys: Keys,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    def cost(cuts: Offset) -> float:
        share, _ = _best_tile(source, *map(ceil_div, mask.shape, cuts))
        return cuts[0] * cuts[1] / share if share > 0 else math.inf

    counts = [
        {1, 2, 3, *(ceil_div(n, size) for size in (1, 8, 16, 32, 48, 64))} for n in mask.shape
    ]
    cuts = min(((down, across) for down in counts[0] for across in counts[1]), key=cost)
    most = ceil_div(mask.shape[0], cuts[0]), ceil_div(mask.shape[1], cuts[1])
    return _launches([_Pass(programs.blocks_of(mask, anchor, most))], keys, source, target, scratch)


def _line(image: Array, axis: int, length: int, anchor: int) -> list[_Pass]:
    """A 1-D window: as much as a tile holds, then passes that each join _FAR_READS of those."""

    def along(value: int, other: int = 0) -> Offset:
        return (other, value) if axis else (value, other)

    if length == 1:
        return []
    first = length
    while first > 1 and _best_tile(image, *along(first, 1))[0] < _LEAST_USEFUL_SHARE:
        first = ceil_div(first, 2)
    # The first pass also covers the border, so that the others need none.
    passes = [
        _Pass([programs.rectangle_block(*along(-anchor), *along(first, 1))], along(length - first))
    ]
    for reads in programs.growth(first, length, _FAR_READS):
        blocks = [programs.rectangle_block(*along(offset), 1, 1) for offset in reads]
        passes.append(_Pass(blocks, along(-reads[-1])))
    return passes


def _tile_size(kernel: Kernel, image: Array, height: int, width: int) -> Offset:
    """The rows and the bytes of results that a tile has room for, beside a block's halo."""
    shape, step = kernel.shape(image.device), max(16, 4 * image.device.traits.vector)
    halo = (width - 1) * image.shape[3] * image.dtype.itemsize
    lead = 3 if image.dtype.itemsize < 4 else 0
    return shape["ROWS"] - height + 1, (shape["PITCH"] - halo - lead) // step * step


def _best_tile(image: Array, height: int, width: int) -> tuple[float, Kernel]:
    """The tile with the largest share of results, for blocks of this size, and that share."""

    def share(kernel: Kernel) -> float:
        rows, across = _tile_size(kernel, image, height, width)
        shape = kernel.shape(image.device)
        return max(rows, 0) * max(across, 0) / (shape["ROWS"] * shape["PITCH"])

    return max(((share(kernel), kernel) for kernel in _TILES), key=lambda pair: pair[0])


def _launches(
    passes: list[_Pass], keys: Keys, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    launches = []
    current = source
    for step in passes:
        frames, height, width, channels = current.shape
        shape = frames, height + step.growth[0], width + step.growth[1], channels
        result = target if step is passes[-1] else scratch(shape, source.dtype)
        launches.append(
            _launch(step.blocks, keys, current, result, current is not source, result is not target)
        )
        current = result
    return launches


def _launch(
    blocks: list[Block],
    keys: Keys,
    source: Array,
    target: Array,
    reads_keys: bool,
    writes_keys: bool,
) -> Launch:
    device, (frames, height, width, channels) = source.device, source.shape
    size = source.dtype.itemsize
    block_h, block_w = max(p.height for p in blocks), max(p.width for p in blocks)
    _, tile = _best_tile(source, block_h, block_w)
    # A smaller group overruns the tile by less, and then fits 32 KB.
    tight = {"GROUP": 4} if device.traits.team_memory < 36 * 1024 else {}
    kernel = tile.on(
        device, **tight, **key_size(source.dtype), ACCUMULATES=programs.accumulates(blocks)
    )

    out_height, out_pitch = target.shape[1], target.shape[2] * channels * size
    most_rows, tile_w = _tile_size(tile, source, block_h, block_w)
    across = ceil_div(out_pitch, tile_w)
    tile_h = _rows_per_tile(device, out_height, most_rows, block_h, across * frames)
    program = programs.encoded(
        blocks, channels * size, kernel["PITCH"], 4 * device.traits.vector, tile_h
    )
    span = min(kernel["PITCH"], tile_w + (block_w - 1) * channels * size + 3)
    return kernel(
        (across, ceil_div(out_height, tile_h), frames),
        *(*bytes_of(source, target), constant(device, program)),
        *(width, height, channels, out_pitch, out_height, tile_w, tile_h, span),
        *(keys.mode, keys.outside, keys.flip, reads_keys, writes_keys),
    )


def _rows_per_tile(device: Device, height: int, most: int, block_h: int, others: int) -> int:
    """Fewer than fit, where that keeps every processor busy and the halo stays small."""
    wanted = height * others // (4 * device.traits.processors + 1)
    rows = min(most, max(wanted, 4 * block_h))
    return ceil_div(height, ceil_div(height, rows))
