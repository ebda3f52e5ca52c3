"""Pixels as integer keys that sort as they do, or in reverse: the host's side of keys.h."""

from typing import Any, NamedTuple

import numpy as np

from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.runtime.array import Array

IGNORE = -1  # a border mode: pixels outside take no part
KEY_OF_NAN, KEY_OF_NOTHING = 0x7FFFFFFE, 0x7FFFFFFF


class Keys(NamedTuple):
    mode: int
    outside: int  # a word of the keys of a constant border
    flip: int  # what a word of pixels is XORed with


def keys_for(dtype: np.dtype[Any], border: Border, reverses: bool = False) -> Keys:
    mode = CONSTANT if border.mode == IGNORE else border.mode
    flip = -1 if reverses else 0
    if dtype.kind == "f":
        bits = int(np.float32(border.cval).view(np.int32))
        key = KEY_OF_NAN if np.isnan(border.cval) else bits ^ (bits >> 31 & 0x7FFFFFFF) ^ flip
        return Keys(mode, KEY_OF_NOTHING if border.mode == IGNORE else key, flip)

    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if border.mode == IGNORE or np.isnan(border.cval):
        value = low if reverses else high
    else:
        value = round(min(max(border.cval, low), high))
    flip ^= _repeated(low, dtype.itemsize)
    return Keys(mode, _repeated(value, dtype.itemsize) ^ flip, flip)


def key_size(dtype: np.dtype[Any]) -> dict[str, Any]:
    """The defines that packs.h needs."""
    return {"BITS": 8 * dtype.itemsize, "UNIT": np.dtype(f"u{dtype.itemsize}")}


def bytes_of(*arrays: Array) -> list[Array]:
    return [array.part(0, (), np.uint8) for array in arrays]


def _repeated(value: int, size: int) -> int:
    one = (value % 256**size).to_bytes(size, "little")
    return int.from_bytes(one * (4 // size), "little", signed=True)
