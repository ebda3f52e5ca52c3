"""Otsu's threshold (1979), found on the device."""

import numpy as np

from glimt.image.contrast.counting import counting
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Scratch

_FLOAT_BINS = 256  # as in scikit-image
_EXTREMES = Kernel("image/segment/thresholds/extremes.c", "find_extremes", gpu={"TEAM_X": 128})
_EDGES = Kernel("image/segment/thresholds/even_edges.c", "even_edges", gpu={"TEAM_X": 64})
_OTSU = Kernel("image/segment/thresholds/otsu.c", "otsu", gpu={"TEAM_X": 256})


def otsu_limits(source: Array, scratch: Scratch) -> tuple[list[Launch], Array]:
    """The launches, and their float32 threshold for each channel of each frame."""
    is_float = source.dtype.kind == "f"
    finding, edges = _even_edges(source, scratch) if is_float else ([], None)
    launches, counts = counting(source, scratch, edges=edges)
    frames, _, channels, bins = counts.shape
    limits = scratch((frames, channels), np.float32)
    lowest = 0 if is_float else np.iinfo(source.dtype).min
    stretch = 32 if bins > 256 else 4 if source.device.traits.kind == "cpu" else 1
    kernel = _OTSU.on(source.device, BINS=bins, STRETCH=stretch)
    choose = kernel((limits.size,), counts, edges, limits, lowest, is_float)
    return [*finding, *launches, choose], limits


def _even_edges(source: Array, scratch: Scratch) -> tuple[list[Launch], Array]:
    device, (frames, height, width, channels) = source.device, source.shape
    planes, pixels = frames * channels, height * width
    parts = min(ceil_div(pixels, 1 << 13), ceil_div(16 * max(device.traits.processors, 1), planes))
    extremes = scratch((planes, parts, 2), np.float32)
    edges = scratch((planes, _FLOAT_BINS + 1), np.float32)
    return [
        _EXTREMES.on(device)((parts, planes), source, extremes, pixels, channels),
        _EDGES.on(device, BINS=_FLOAT_BINS)((planes,), extremes, edges, parts),
    ], edges
