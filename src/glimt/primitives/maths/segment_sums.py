"""Segmented reduction: sums over runs of rows, with the same rounding on every device."""

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_SHAPE = {"STRANDS": 64, "TILE": 8}
_SUMS = Kernel(
    "primitives/maths/segment_sums.c", "segment_sums", gpu={"TEAM_X": 64, **_SHAPE}, cpu=_SHAPE
)


def segment_sums(values: Array, offsets: Array, sums: Array) -> Launch:
    """From `values` (rows, C) and int64 `offsets` (S + 1,) to `sums` (S, C), all of one float type.

    A team takes a segment, which suits those of tens to thousands of rows.
    """
    kernel, (segments, columns) = _SUMS.on(values.device, REAL=values.dtype), sums.shape
    return kernel((segments, ceil_div(columns, kernel["TILE"])), values, offsets, sums, columns)
