"""An array in a device's memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.device import Buffer, Device
from glimt.util.public import public

DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, DLPACK_CUDA_MANAGED = 1, 2, 4, 13
_ALIGNMENT = 128


@public
class Array:
    """An array on a device, from `glimt.asarray` or an operation on device input.

    It has ``len``, slicing, gathering along its first axis by an integer or boolean array, and
    ``np.asarray``, but no arithmetic. On CUDA, CuPy, PyTorch and JAX take it without a copy through
    their ``from_dlpack``, or through the CUDA array interface.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype
    device : Device
    strides : tuple of int
        In bytes.

    Examples
    --------
    >>> array = glimt.asarray(np.arange(6).reshape(3, 2))
    >>> array[[2, 0]][:, 1].numpy()
    array([5, 1])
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

    @staticmethod
    def empty(device: Device, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        dtype = np.dtype(dtype)
        return Array(device, device.allocate(math.prod(shape) * dtype.itemsize), shape, dtype)

    @staticmethod
    def empty_together(device: Device, *kinds: tuple[tuple[int, ...], DTypeLike]) -> list[Array]:
        """An array for each (shape, dtype), for the price of one allocation."""
        places, end = [], 0
        for shape, element in kinds:
            dtype = np.dtype(element)
            places.append((shape, dtype, end))
            end += math.prod(shape) * dtype.itemsize + _ALIGNMENT - 1 & -_ALIGNMENT
        buffer = device.allocate(end)
        return [Array(device, buffer, *place) for place in places]

    @staticmethod
    def from_host(device: Device, values: NDArray[Any]) -> Array:
        """A copy of a contiguous NumPy array."""
        array = Array.empty(device, values.shape, values.dtype)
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

    def numpy(self) -> NDArray[Any]:
        """A NumPy copy, made once the work that produces the array is done."""
        from glimt.runtime.copying import plain

        values = np.empty(self.shape, self.dtype)
        if values.size:
            with self.device.scope():
                self.device.download(values, plain(self))
        return values

    def part(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike | None = None) -> Array:
        """A contiguous array that starts `offset` bytes into this one."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        return Array(self.device, self.buffer, shape, dtype, self.offset + offset)

    def may_overlap(self, other: Array) -> bool:
        if self.buffer is not other.buffer and not (self.buffer.address and other.buffer.address):
            return False
        (start, end), (other_start, other_end) = self._extent(), other._extent()
        return start < other_end and other_start < end

    def _extent(self) -> tuple[int, int]:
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

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __getitem__(self, key: Any) -> Array:
        keys = key if isinstance(key, tuple) else (key,)
        if not any(map(_is_index_array, keys)):
            return self._slice(keys)
        if any(map(_is_index_array, keys[1:])) or not all(isinstance(k, slice) for k in keys[1:]):
            raise IndexError("an index array must come first, with only slices after it")
        from glimt.runtime.gathering import gather

        return gather(self._slice((slice(None), *keys[1:])), keys[0])

    def _slice(self, keys: tuple[Any, ...]) -> Array:
        # NumPy works out the view on a stand-in whose memory is never touched.
        anchor = np.empty(1, self.dtype)
        stand_in = np.lib.stride_tricks.as_strided(anchor, self.shape, self.strides)
        keys = tuple(
            k if k in (None, ...) or isinstance(k, slice) else operator.index(k) for k in keys
        )
        view = stand_in[keys if ... in keys else (*keys, ...)]
        moved = view.ctypes.data - anchor.ctypes.data if view.size else 0
        return Array(
            self.device, self.buffer, view.shape, self.dtype, self.offset + moved, view.strides
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(
                f"an array on {self.device} cannot become a NumPy array without a copy"
            )
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device.dlpack_device

    def __dlpack__(self, **options: Any) -> Any:
        with self.device.export(self) as view:
            return view.__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> Any:
        if self.device.dlpack_device[0] != DLPACK_CUDA:
            raise AttributeError(f"an array on {self.device} has no CUDA array interface")
        with self.device.export(self) as view:
            return view.__cuda_array_interface__

    def __getstate__(self) -> tuple[Device, NDArray[Any]]:
        return self.device, self.numpy()

    def __setstate__(self, state: tuple[Device, NDArray[Any]]) -> None:
        device, values = state
        with device.scope():
            buffer = Array.from_host(device, values).buffer
        Array.__init__(self, device, buffer, values.shape, values.dtype)

    def __repr__(self) -> str:
        return f"glimt.Array(shape={self.shape}, dtype={self.dtype}, device='{self.device}')"


def _is_index_array(key: object) -> bool:
    return isinstance(key, list | range | Array) or getattr(key, "ndim", 0) > 0


def _dense_strides(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    steps = zip(shape, strides, _dense_strides(shape, dtype), strict=True)
    return 0 in shape or all(length == 1 or step == dense for length, step, dense in steps)
