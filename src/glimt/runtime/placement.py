"""Where a call on host arrays will finish first: on the CPU, or on a GPU with two copies."""

import functools
import math
import os
from collections.abc import Iterable

from glimt.runtime.device import Device
from glimt.runtime.discovery import named_device, reported
from glimt.runtime.errors import DeviceError
from glimt.runtime.foreign import home_of

# Nanoseconds for a round trip to an H100 from ordinary memory. Its kernels hardly add to that.
_FOR_A_CALL, _FOR_A_BYTE = 60_000, 0.1
_MOST_USEFUL_CORES = 6  # the host's memory bounds what more of them gain


def quickest(nanoseconds: float, nbytes: int) -> Device | None:
    """`cpu`, or None for the best device: for one core's work, with so many bytes in and out."""
    if math.isinf(nanoseconds) or (cpu := _usable_cpu()) is None:
        return None
    cores = min(cpu.traits.processors, _MOST_USEFUL_CORES)
    is_quicker = nanoseconds / cores < _FOR_A_CALL + _FOR_A_BYTE * nbytes
    return reported(cpu, is_by_default=True) if is_quicker else None


def for_conversion(
    device: Device | str | None, stream: object, arrays: Iterable[object]
) -> Device | str | None:
    """The device for a pass over the pixels that even one core makes as fast as the copies."""
    cpu = _usable_cpu() if is_open(device, stream, arrays) else None
    return device if cpu is None else reported(cpu, is_by_default=True)


def is_open(device: Device | str | None, stream: object, arrays: Iterable[object]) -> bool:
    """Whether nothing says where the call must run."""
    if device is not None or stream is not None or any(map(home_of, arrays)):
        return False
    return not os.environ.get("GLIMT_DEVICE", "").strip()


@functools.cache
def _usable_cpu() -> Device | None:
    try:
        cpu = named_device("cpu")
    except DeviceError:
        return None
    return None if cpu.traits.emulates_fma else cpu
