"""Indexing a device array by an array."""

import math

import numpy as np

from glimt.runtime.base_array import AnyArray, BaseArray
from glimt.runtime.copying import downloaded, plain
from glimt.runtime.foreign import shared_as
from glimt.runtime.kernel import Kernel, ceil_div

_GATHER = Kernel(
    "runtime/gathering.c", "gather_rows", gpu={"TEAM_X": 256, "TILE": 256}, cpu={"TILE": 65536}
)


def gather(array: AnyArray, key: object) -> AnyArray:
    device = array.device
    with device.scope():
        indices = shared_as(type(array), key, "the index")
        if (
            isinstance(indices, BaseArray)
            and indices.device is device
            and indices.dtype in (np.int32, np.int64)
            and array.size
        ):
            indices, failed = plain(indices), array.from_host(device, np.zeros(1, np.int32))
        else:
            indices, failed = array.from_host(device, _checked(indices, len(array))), None
        array = plain(array)
        result = array.empty(device, indices.shape + array.shape[1:], array.dtype)
        row_bytes = math.prod(array.shape[1:]) * array.dtype.itemsize
        unit = np.dtype(f"u{math.gcd(8, row_bytes, array.buffer.address + array.offset)}")
        count = result.nbytes // unit.itemsize
        kernel = _GATHER.on(device, UNIT=unit, INDEX=indices.dtype)
        kernel(
            (ceil_div(count, kernel["TILE"]),),
            array.part(0, (), unit),
            indices,
            result.part(0, (), unit),
            failed,
            count,
            len(array),
            row_bytes // unit.itemsize,
        ).run()
        if failed is not None and downloaded(failed)[0]:
            _checked(indices, len(array))
        return result


def _checked(key: object, length: int) -> np.ndarray:
    indices = downloaded(key) if isinstance(key, BaseArray) else np.asarray(key)
    if indices.dtype == bool:
        if indices.shape != (length,):
            raise IndexError(
                f"a boolean index of shape {indices.shape} must be of shape ({length},)"
            )
        indices = np.flatnonzero(indices)
    if indices.size and indices.dtype.kind not in "iu":
        raise IndexError(f"an index array must hold integers or booleans, not {indices.dtype}")
    outside = indices[(indices < -length) | (indices >= length)]
    if outside.size:
        raise IndexError(f"index {outside[0]} is out of bounds for a first axis of length {length}")
    return np.asarray(indices, np.int64, order="C")
