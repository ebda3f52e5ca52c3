"""What launches need to know of sliding.h and sliding.cpu.h."""

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.base_array import BaseArray
from glimt.runtime.device import Device
from glimt.runtime.kernel import Variant, constant, round_up


def chunked(kernel: Variant, taps: NDArray[np.float32]) -> BaseArray:
    """Each row of `taps` is filled up to whole chunks."""
    length = round_up(taps.shape[-1], kernel["CHUNK"])
    filled = np.zeros((*taps.shape[:-1], length), np.float32)
    filled[..., : taps.shape[-1]] = taps
    return constant(kernel.device, filled)


def sums_on_cpu(device: Device) -> int:
    """RUN: half of the registers of AVX-512, or of AVX2."""
    return max(device.traits.vector, 8)
