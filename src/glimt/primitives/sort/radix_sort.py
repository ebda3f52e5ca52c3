"""Least-significant-digit radix sort (Satish, Harris and Garland 2009), a byte a pass.

It is stable, and made for millions of unsigned keys.
"""

import numpy as np

from glimt.primitives.scan.offsets import SCAN_ROWS
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div

_TILES = {"gpu": {"TEAM_X": 256, "TILE": 2048}, "cpu": {"TILE": 65536}}
_COUNT = Kernel("primitives/sort/count_digits.c", "count_digits", **_TILES)
_MOVE = Kernel("primitives/sort/move_by_digit.c", "move_by_digit", **_TILES)


def radix_order(keys: Array, length: int, bits: int, values: Array | None = None) -> Array:
    """Sort the first `length` keys of each row by their lowest `bits`.

    Returns the int32 `values` in that order, or where each key came from. Both inputs are
    overwritten.
    """
    device, (lists, stride) = keys.device, keys.shape
    count, move = _COUNT.on(device, KEY=keys.dtype), _MOVE.on(device, KEY=keys.dtype)
    scan = SCAN_ROWS.on(device, SUM=np.dtype(np.int32))
    tiles = (ceil_div(length, count["TILE"]), lists)
    rows = lists * 256
    spare_keys, counts, before, totals = Array.empty_together(
        device,
        (keys.shape, keys.dtype),
        ((rows, tiles[0]), np.int32),
        ((rows, tiles[0]), np.int32),
        ((rows,), np.int32),
    )
    scanning = scan((rows,), counts, before, totals, counts.size, tiles[0])
    if tiles[0] == 1:  # its counts are the totals, and nothing comes before it
        totals = counts
    spare_values = None
    for shift in range(0, bits, 8):
        moved = Array.empty(device, keys.shape, np.int32) if spare_values is None else spare_values
        moved_keys = spare_keys if shift + 8 < bits else None
        count(tiles, keys, counts, length, stride, shift).run()
        if tiles[0] > 1:
            scanning.run()
        move(tiles, keys, values, before, totals, moved_keys, moved, length, stride, shift).run()
        keys, spare_keys, values, spare_values = spare_keys, keys, moved, values
    assert values is not None
    return values


def sorted_by(keys: Array, count: int, values: Array | None = None) -> Array:
    """`values`, or else the keys' places, in the order of keys below `count`. Both are used up."""
    length = keys.size
    bits = max((count - 1).bit_length(), 1)
    return radix_order(keys.part(0, (1, length), np.uint32), length, bits, values).part(
        0, (length,)
    )
