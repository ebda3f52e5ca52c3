"""A typed, strided view of a device's memory."""

from __future__ import annotations

import math
import operator
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.device import Buffer, Device

_ALIGNMENT = 128


class BaseArray:
    """The part of `glimt.Array` that needs no kernel.

    Kernels and back ends take this, so that `Array`'s other methods can be built on them.
    """

    __slots__ = ("__weakref__", "_strides", "buffer", "device", "dtype", "offset", "shape")

    def __init__(
        self,
        device: Device,
        buffer: Buffer,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        offset: int = 0,
        strides: tuple[int, ...] | None = None,
    ) -> None:
        self.device = device
        self.buffer = buffer
        self.shape = shape
        self.dtype = dtype
        self.offset = offset  # of the first element, in bytes
        self._strides = None if strides is None or _is_dense(shape, strides, dtype) else strides

    @classmethod
    def empty(cls, device: Device, shape: tuple[int, ...], dtype: DTypeLike) -> Self:
        dtype = np.dtype(dtype)
        return cls(device, device.allocate(math.prod(shape) * dtype.itemsize), shape, dtype)

    @classmethod
    def empty_together(
        cls, device: Device, *kinds: tuple[tuple[int, ...], DTypeLike]
    ) -> list[Self]:
        """An array for each (shape, dtype), for the price of one allocation."""
        places, end = [], 0
        for shape, element in kinds:
            dtype = np.dtype(element)
            places.append((shape, dtype, end))
            end += math.prod(shape) * dtype.itemsize + _ALIGNMENT - 1 & -_ALIGNMENT
        if end > device.traits.largest_allocation:
            return [cls.empty(device, *kind) for kind in kinds]
        buffer = device.allocate(end)
        return [cls(device, buffer, *place) for place in places]

    @classmethod
    def from_host(cls, device: Device, values: NDArray[Any]) -> Self:
        """A copy of a contiguous NumPy array."""
        array = cls.empty(device, values.shape, values.dtype)
        if values.size:
            device.upload(array, values)
        return array

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        return self._strides or _dense_strides(self.shape, self.dtype)

    @property
    def is_plain(self) -> bool:
        """Contiguous and aligned, as kernels expect."""
        address = self.buffer.address + self.offset
        return self._strides is None and address % self.dtype.alignment == 0

    def part(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike | None = None) -> Self:
        """A contiguous array that starts `offset` bytes into this one."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        return type(self)(self.device, self.buffer, shape, dtype, self.offset + offset)

    def may_overlap(self, other: BaseArray) -> bool:
        if self.buffer is not other.buffer and not (self.buffer.address and other.buffer.address):
            return False
        (start, end), (other_start, other_end) = self.extent(), other.extent()
        return start < other_end and other_start < end

    def extent(self) -> tuple[int, int]:
        """The addresses of its first byte, and of the one after its last."""
        first = self.buffer.address + self.offset
        if self._strides is None:
            return first, first + self.nbytes
        reaches = [(n - 1) * step for n, step in zip(self.shape, self._strides, strict=True)]
        start = first + sum(min(reach, 0) for reach in reaches)
        return start, start + sum(map(abs, reaches)) + self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no len()")
        return self.shape[0]

    def _slice(self, keys: tuple[Any, ...]) -> Self:
        # NumPy works out the view on a dummy whose memory is never touched.
        anchor = np.empty(1, self.dtype)
        dummy = np.lib.stride_tricks.as_strided(anchor, self.shape, self.strides)
        keys = tuple(
            k if k in (None, ...) or isinstance(k, slice) else operator.index(k) for k in keys
        )
        view = dummy[keys if ... in keys else (*keys, ...)]
        moved = view.ctypes.data - anchor.ctypes.data if view.size else 0
        return type(self)(
            self.device, self.buffer, view.shape, self.dtype, self.offset + moved, view.strides
        )


AnyArray = TypeVar("AnyArray", bound=BaseArray)  # for a function that returns what it is given


def _dense_strides(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    steps = zip(shape, strides, _dense_strides(shape, dtype), strict=True)
    return 0 in shape or all(length == 1 or step == dense for length, step, dense in steps)
