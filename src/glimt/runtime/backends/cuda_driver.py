"""NVIDIA's driver, through ctypes.

NVIDIA's own bindings are tied to one major version of CUDA, and PyTorch pins them. The driver's
interface only ever grows, so this works beside any PyTorch, and with no extra installed.
"""

import ctypes
import functools
import sys
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any, NamedTuple

from glimt.runtime.errors import DeviceError

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
_NO_DEVICE, _DRIVER_MISMATCH = 100, 803  # CUDA_ERROR_*


class Gpu(NamedTuple):
    name: str
    capability: int  # the compute capability, times 10


class NoGpuError(DeviceError):
    """There is no driver, or it has no GPU to offer."""

    def __init__(self, remedy: str) -> None:
        super().__init__(f"no NVIDIA GPU found: {remedy}")
        self.remedy = remedy


@functools.cache
def library() -> Any:
    try:
        return ctypes.CDLL(LIBRARY)
    except OSError:
        raise NoGpuError("install NVIDIA's driver, or pass the GPU into the container") from None


def version() -> tuple[int, int]:
    """The newest CUDA that the driver supports."""
    number = c_int()
    library().cuDriverGetVersion(byref(number))
    return number.value // 1000, number.value % 1000 // 10


def gpus() -> list[Gpu]:
    """Starts the driver, after which a forked process cannot use it."""
    driver, count = library(), c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(byref(count))
    if status in (0, _NO_DEVICE) and not count.value:
        raise NoGpuError("check that nvidia-smi lists it, and CUDA_VISIBLE_DEVICES allows it")
    if status:
        remedy = "its update needs a restart" if status == _DRIVER_MISMATCH else "reinstall it"
        raise DeviceError(f"NVIDIA's driver does not start ({error_name(status)}): {remedy}")
    return [_gpu(index) for index in range(count.value)]


def make_context(index: int) -> None:
    """Starts the driver and the GPU's primary context, which CuPy then finds ready.

    That is slow, and needs no interpreter lock. A failure shows again when the device is opened.
    """
    with suppress(NoGpuError):
        driver, handle = library(), c_int()
        if not (driver.cuInit(0) or driver.cuDeviceGet(byref(handle), index)):
            driver.cuDevicePrimaryCtxRetain(byref(c_void_p()), handle)


def error_name(status: int) -> str:
    name = c_char_p()
    library().cuGetErrorName(status, byref(name))
    return name.value.decode() if name.value else f"error {status}"


def _gpu(index: int) -> Gpu:
    driver, name = library(), ctypes.create_string_buffer(256)
    handle, major, minor = c_int(), c_int(), c_int()
    driver.cuDeviceGet(byref(handle), index)
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDeviceGetAttribute(byref(major), _CAPABILITY_MAJOR, handle)
    driver.cuDeviceGetAttribute(byref(minor), _CAPABILITY_MINOR, handle)
    return Gpu(name.value.decode(errors="replace"), major.value * 10 + minor.value)
