"""Taking arrays from other libraries, by DLPack, the CUDA array interface or `np.asarray`."""

import ctypes
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.base_array import AnyArray, BaseArray
from glimt.runtime.device import DLPACK_CUDA, DLPACK_CUDA_MANAGED, Device
from glimt.runtime.discovery import get_device

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_FLAGS_OFFSET, _READ_ONLY = 24, 1  # in a DLManagedTensorVersioned


def home_of(x: Any) -> Device | None:
    """The device whose memory holds `x`, or None for host data."""
    if x is None or isinstance(x, np.ndarray):
        return None
    if isinstance(x, BaseArray):
        return x.device
    if hasattr(x, "__dlpack_device__"):
        kind, index = x.__dlpack_device__()
        return get_device(f"cuda:{index}") if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) else None
    if hasattr(x, "__cuda_array_interface__"):
        cuda: Any = get_device("cuda")  # says what to install, if need be
        return get_device(f"cuda:{cuda.index_holding(x.__cuda_array_interface__['data'][0])}")
    return None


def shared_as(kind: type[AnyArray], x: object, name: str) -> AnyArray | NDArray[Any]:
    """Device data as a `kind`, and host data as a NumPy array, without a copy."""
    home: Any = home_of(x)
    if home is not None:
        if isinstance(x, kind):
            return x
        with home.scope():
            return kind(home, *home.borrow(x))
    if isinstance(x, str | os.PathLike):
        raise TypeError(f"{name} (a {type(x).__name__}) must be an array: read_image reads a file")
    if type(x) is not np.ndarray:
        x = _plain_values(x, name)
    try:
        values = np.asarray(x)
    except ValueError:
        raise ValueError(f"{name} is not an array: its rows must be of one length") from None
    require_numbers(values.dtype, f"{name} (a {type(x).__name__})")
    return values


def is_read_only(x: Any) -> bool:
    """Whether another library forbids writing to its array, by either protocol."""
    if type(x).__module__ in ("cupy", "torch"):  # they have no such arrays, and asking is slow
        return False
    if hasattr(x, "at"):  # JAX updates through .at, never in place
        return True
    if hasattr(x, "__cuda_array_interface__") and x.__cuda_array_interface__["data"][1]:
        return True
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
        tensor = _capsule_pointer(capsule, b"dltensor_versioned")
    except (AttributeError, TypeError, ValueError):  # before version 1, DLPack had no flags
        return False
    return bool(ctypes.c_uint64.from_address(tensor + _FLAGS_OFFSET).value & _READ_ONLY)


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


def require_numbers(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of {dtype}")
