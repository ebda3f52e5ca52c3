"""Moving arrays between the host and a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.array import Array
from glimt.runtime.device import Buffer, Device
from glimt.runtime.discovery import get_device
from glimt.runtime.errors import out_of_memory
from glimt.runtime.foreign import home_of as home_of
from glimt.runtime.foreign import require_numbers, shared_as

View = Array | NDArray[Any]


def asarray(x: object, *, device: Device | str | None = None, stream: object = None) -> Array:
    """Put an array on a device.

    Parameters
    ----------
    x : array_like
        Host data is copied. A CUDA array (DLPack or the CUDA array interface) or a `glimt.Array`
        that is already on the device is shared.
    device : Device or str, optional
        By default the input's, else ``GLIMT_DEVICE``, else the best one found.
    stream : optional
        A CUDA stream; by default CuPy's current one.

    Examples
    --------
    >>> glimt.asarray(np.zeros((480, 640), np.uint8)).shape
    (480, 640)
    """
    target = get_device(home_of(x) if device is None else device)
    with target.scope(stream):
        view = view_of(x, "x")
        if isinstance(view, Array) and view.device is target:
            return view
        return Array.from_host(target, plain_host(view))


def pinned_empty(
    shape: int | Iterable[int], dtype: DTypeLike, *, device: Device | str | None = None
) -> NDArray[Any]:
    """An uninitialised NumPy array that copies to and from the device at full speed.

    Making one is slow, so reuse it. On ``cpu`` it is ordinary memory.

    Examples
    --------
    >>> glimt.pinned_empty((1080, 1920), np.uint8).shape
    (1080, 1920)
    """
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
    dtype = np.dtype(dtype)
    if min(lengths, default=0) < 0:
        raise ValueError(f"shape={shape!r} must not be negative")
    require_numbers(dtype, "dtype")
    nbytes = math.prod(lengths) * dtype.itemsize
    target = get_device(device)
    with target.scope():
        return target.pinned_bytes(max(nbytes, 1))[:nbytes].view(dtype).reshape(lengths)


def view_of(x: object, name: str) -> View:
    """`x` as a glimt or a NumPy array, without a copy."""
    return x if type(x) is Array else shared_as(Array, x, name)


def plain_host(view: View) -> NDArray[Any]:
    """Contiguous, aligned and in the machine's byte order; a copy only if need be."""
    values = view.numpy() if isinstance(view, Array) else view
    if is_plain_host(values):
        return values
    try:
        return np.array(values, values.dtype.newbyteorder("="), order="C")
    except MemoryError:
        raise out_of_memory("the host", values.nbytes) from None


def is_plain_host(values: NDArray[Any]) -> bool:
    return values.flags.c_contiguous and values.flags.aligned and values.dtype.isnative


def wrap_host(device: Device, values: NDArray[Any]) -> Array:
    """A plain NumPy array's own memory, for a device that works in host memory."""
    return Array(device, Buffer(values, values.ctypes.data), values.shape, values.dtype)


def uploaded(device: Device, values: Any, dtype: Any = None) -> Array:
    """A copy of host values of any layout, converted to `dtype` if that is given."""
    return Array.from_host(device, np.ascontiguousarray(values, dtype))
