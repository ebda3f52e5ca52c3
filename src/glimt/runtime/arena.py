"""An arena (a bump allocator): many arrays from one allocation."""

import math

import numpy as np
from numpy.typing import DTypeLike

from glimt.runtime.array import Array
from glimt.runtime.device import Buffer, Device
from glimt.runtime.kernel import round_up


class Arena:
    """Each call gives the next part of a buffer. With no buffer, it only adds up `nbytes`."""

    def __init__(self, device: Device, buffer: Buffer | None = None) -> None:
        self._device = device
        self.buffer = buffer or Buffer(None, 0)
        self.nbytes = 0

    def __call__(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        array = Array(self._device, self.buffer, shape, np.dtype(dtype), self.nbytes)
        self.nbytes += self.size_of(shape, dtype)
        return array

    @staticmethod
    def size_of(shape: tuple[int, ...], dtype: DTypeLike) -> int:
        return round_up(math.prod(shape) * np.dtype(dtype).itemsize, 256)
