"""Counting the values of frames, or of regions of them: what histograms, Otsu and CLAHE share."""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.base_array import BaseArray
from glimt.runtime.kernel import Kernel, Launch, Variant, ceil_div
from glimt.runtime.layout import Layout
from glimt.runtime.plan import Scratch
from glimt.runtime.source import struct_type

MOST_BINS = 1 << 16
_MOST_PIXELS = (1 << 32) - 1  # counts have 32 bits

_CLEAR = Kernel(
    "image/contrast/clear_counts.c",
    "clear_counts",
    gpu={"TEAM_X": 256, "TILE": 2048},
    cpu={"TILE": 1 << 18},
)
_COUNT_BYTES = Kernel(
    "image/contrast/count_bytes.c", "count_bytes", gpu={"TEAM_X": 32, "TEAM_Y": 8}
)
_COUNT_VALUES = Kernel(
    "image/contrast/count_values.c", "count_values", gpu={"TEAM_X": 32, "TEAM_Y": 8}
)
_COUNT_VALUES_ON_CPU = Kernel("image/contrast/count_values.cpu.c", "count_values_on_cpu", gpu={})
_FEW_BINS, _MOST_GPU_SLOTS = 2048, 8192
_TEAMS_PER_PROCESSOR = {"gpu": 16, "cpu": 2}


class Grid(NamedTuple):
    """Regions of one size that cover a frame."""

    down: int
    across: int
    height: int
    width: int


def levels_of(dtype: np.dtype[np.generic]) -> int:
    return 1 << 8 * dtype.itemsize


def require_countable(layout: Layout) -> None:
    if layout.height * layout.width > _MOST_PIXELS:
        raise ValueError(
            f"image has {layout.height:,} x {layout.width:,} pixels for one histogram; the limit "
            f"is {_MOST_PIXELS:,}"
        )


def counting(
    source: Array, scratch: Scratch, grid: Grid | None = None, edges: BaseArray | None = None
) -> tuple[list[Launch], Array]:
    """The launches, and their uint32 counts shaped (frames, regions, channels, bins).

    Without `edges`, each level of an integer type is a bin. They are (bins + 1,), or have such a
    row for each channel of each frame.
    """
    device, (frames, height, width, channels) = source.device, source.shape
    grid = grid or Grid(1, 1, height, width)
    count = grid.down * grid.across
    bins = levels_of(source.dtype) if edges is None else edges.shape[-1] - 1
    counts = scratch((frames, count, channels, bins), np.uint32)
    clear = _CLEAR.on(device)
    clearing = clear((ceil_div(counts.size, clear["TILE"]),), counts, counts.size)
    if not source.size:
        return [clearing], counts

    # Enough teams to fill the device, each with more pixels to count than bins to hand in.
    processors = device.traits.processors
    teams = _TEAMS_PER_PROCESSOR[device.traits.kind] * processors if processors > 1 else 1
    run = ceil_div(grid.height, ceil_div(teams, frames * count))
    least = max(1 << 13, bins) if device.traits.kind == "gpu" else max(1 << 18, 16 * bins)
    run = max(run, ceil_div(least, grid.width))
    parts = ceil_div(grid.height, run)
    run = ceil_div(grid.height, parts)
    regions = np.array(
        (width, height, channels, grid.width, grid.height, grid.across, count, run),
        struct_type("image/contrast/regions.h", "Regions"),
    )
    if edges is None and source.dtype == np.uint8 and channels <= 4:
        kernel = _COUNT_BYTES.on(device, CHANNELS=channels)
        launch = kernel((parts, count, frames), source, counts, regions)
        return [clearing, launch] if parts > 1 else [launch], counts
    kernel = _for_values(source, bins, edges is not None)
    stride = bins + 1 if edges is not None and len(edges.shape) > 1 else 0
    tiles = parts, count, frames * channels
    return [clearing, kernel(tiles, source, edges, counts, regions, bins, stride)], counts


def _for_values(source: Array, bins: int, binned: bool) -> Variant:
    device, are_few = source.device, bins <= _FEW_BINS
    if device.traits.kind == "gpu":
        slots = _FEW_BINS if are_few else _MOST_GPU_SLOTS
        return _COUNT_VALUES.on(device, IN=source.dtype, BINNED=binned, SLOTS=slots)
    slots, copies = (_FEW_BINS, 4) if are_few else (MOST_BINS, 1)
    return _COUNT_VALUES_ON_CPU.on(
        device, IN=source.dtype, BINNED=binned, SLOTS=slots, COPIES=copies
    )
