"""`glimt.Array`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.base_array import BaseArray
from glimt.runtime.copying import downloaded
from glimt.runtime.device import DLPACK_CUDA, Device
from glimt.runtime.gathering import gather
from glimt.util.public import public


@public
class Array(BaseArray):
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

    __slots__ = ()

    def numpy(self) -> NDArray[Any]:
        """A NumPy copy, made once the work that produces the array is done."""
        return downloaded(self)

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
        return gather(self._slice((slice(None), *keys[1:])), keys[0])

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
