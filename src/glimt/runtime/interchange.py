"""Taking arrays from other libraries."""

from __future__ import annotations

import importlib
import math
import operator
import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.array import DLPACK_CUDA, DLPACK_CUDA_MANAGED, Array
from glimt.runtime.device import Buffer, Device
from glimt.runtime.discovery import get_device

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
    _require_numbers(dtype, "dtype")
    nbytes = math.prod(lengths) * dtype.itemsize
    target = get_device(device)
    with target.scope():
        return target.pinned_bytes(max(nbytes, 1))[:nbytes].view(dtype).reshape(lengths)


def home_of(x: Any) -> Device | None:
    """The device whose memory holds `x`, or None for host data."""
    if type(x) is Array:
        return x.device
    if x is None or isinstance(x, np.ndarray):
        return None
    if hasattr(x, "__dlpack_device__"):
        kind, index = x.__dlpack_device__()
        return get_device(f"cuda:{index}") if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) else None
    if hasattr(x, "__cuda_array_interface__"):
        get_device("cuda")  # says what to install, if need be
        cuda = importlib.import_module("glimt.runtime.backends.cuda")
        return get_device(f"cuda:{cuda.index_holding(x.__cuda_array_interface__['data'][0])}")
    return None


def view_of(x: object, name: str) -> View:
    """`x` as a glimt or a NumPy array, without a copy."""
    if type(x) is Array:
        return x
    home: Any = home_of(x)
    if home is not None:
        with home.scope():
            borrowed: Array = home.borrow(x)
        return borrowed
    if isinstance(x, str | os.PathLike):
        raise TypeError(f"{name} (a {type(x).__name__}) must be an array: read_image reads a file")
    if type(x) is not np.ndarray:
        x = _plain_values(x, name)
    try:
        values = np.asarray(x)
    except ValueError:
        raise ValueError(f"{name} is not an array: its rows must be of one length") from None
    _require_numbers(values.dtype, f"{name} (a {type(x).__name__})")
    return values


def _plain_values(x: Any, name: str) -> Any:
    """np.asarray would drop a mask or a palette, and leave numbers that mean something else."""
    masked, pillow = sys.modules.get("numpy.ma"), sys.modules.get("PIL.Image")
    parts = x if isinstance(x, list | tuple) and x and hasattr(x[0], "__array_interface__") else ()
    if parts:  # a batch as a list of images
        return [_plain_values(part, name) for part in parts]
    if masked is not None and masked.is_masked(x):
        raise TypeError(
            f"{name} is a masked array, and glimt would use the values under its mask: "
            f"choose what stands there, as {name}.filled(0) or {name}.filled(np.nan) does"
        )
    if pillow is None or not isinstance(x, pillow.Image):
        return x
    if x.mode in ("1", "L", "LA", "RGB", "RGBA", "F") or x.mode.startswith("I"):
        return x
    # A palette, CMYK, YCbCr, premultiplied alpha and so on.
    return x.convert("LA" if x.mode == "La" else "RGBA" if x.has_transparency_data else "RGB")


def plain_host(view: View) -> NDArray[Any]:
    """Contiguous, aligned and in the machine's byte order; a copy only if need be."""
    values = view.numpy() if isinstance(view, Array) else view
    if is_plain_host(values):
        return values
    return np.array(values, values.dtype.newbyteorder("="), order="C")


def is_plain_host(values: NDArray[Any]) -> bool:
    return values.flags.c_contiguous and values.flags.aligned and values.dtype.isnative


def wrap_host(device: Device, values: NDArray[Any]) -> Array:
    """A plain NumPy array's own memory, for a device that works in host memory."""
    return Array(device, Buffer(values, values.ctypes.data), values.shape, values.dtype)


def _require_numbers(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of {dtype}")
