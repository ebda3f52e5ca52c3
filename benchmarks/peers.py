"""The other libraries that are present."""

import ctypes
import functools
import importlib
from typing import Any

import glimt


@functools.cache
def on_gpu(name: str) -> Any:
    """The module, if it is installed and there is an NVIDIA GPU; else None."""
    if not any(device.name.startswith("cuda") for device in glimt.devices()):
        return None
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


class IntPair(ctypes.Structure):
    """NppiSize or NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_limits", ctypes.c_int * 4),
        ("shared_memory", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    )


def npp(library: str, function: str) -> Any:
    """An NPP function that takes CuPy arrays and runs on the default stream, or None."""
    cupy, pathfinder = on_gpu("cupy"), on_gpu("cuda.pathfinder")
    if cupy is None:
        return None
    try:
        entry = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(library).abs_path)[function + "_Ctx"]
    except pathfinder.DynamicLibNotFoundError:
        return None
    gpu = cupy.cuda.runtime.getDeviceProperties(0)
    limits = (
        gpu["multiProcessorCount"],
        gpu["maxThreadsPerMultiProcessor"],
        gpu["maxThreadsPerBlock"],
    )
    context = _StreamContext(
        None, (0, *limits), gpu["sharedMemPerBlock"], (gpu["major"], gpu["minor"], 0, 0)
    )

    def call(*arguments: Any) -> None:
        raw = [ctypes.c_void_p(a.data.ptr) if isinstance(a, cupy.ndarray) else a for a in arguments]
        if status := entry(*raw, context):
            raise RuntimeError(f"{function} returned {status}")

    return call
