"""From counts to offsets: an exclusive prefix sum (Blelloch 1990), by scan, then propagate."""

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div

SCAN_ROWS = Kernel("primitives/scan/scan_rows.c", "scan_rows", gpu={"TEAM_X": 128})
_JOIN_ROWS = Kernel(
    "primitives/scan/join_rows.c", "join_rows", gpu={"TEAM_X": 128, "ROW": 2048}, cpu={"ROW": 65536}
)


def offsets_of(counts: Array) -> tuple[Array, int]:
    """The N + 1 int64 running sums of N int32 counts, from 0, and the last of them."""
    device, length = counts.device, counts.size
    join = _JOIN_ROWS.on(device)
    rows = max(ceil_div(length, join["ROW"]), 1)
    offsets, totals = (Array.empty(device, (size,), np.int64) for size in (length + 1, rows))
    SCAN_ROWS.on(device, SUM=offsets.dtype)(
        (rows,), counts, offsets, totals, length, join["ROW"]
    ).run()
    join((rows,), offsets, totals, length, join["ROW"]).run()
    return offsets, int(offsets.part(length * offsets.dtype.itemsize, ()).numpy())
