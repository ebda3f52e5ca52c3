"""`glimt.Array`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.base_array import BaseArray
from glimt.runtime.copying import downloaded
from glimt.runtime.device import DLPACK_CUDA, Device
from glimt.runtime.elementwise import operators
from glimt.runtime.elementwise.operators import EQUAL, GREATER, LESS, UNORDERED
from glimt.runtime.errors import DeviceError
from glimt.runtime.gathering import gather
from glimt.util.public import public


@public
class Array(BaseArray):
    """An array on a device, from `glimt.asarray` or an operation on device input.

    It has ``len``, slicing, gathering along its first axis by an integer or boolean array, and
    ``np.asarray``, but no arithmetic. On CUDA, CuPy, PyTorch and JAX take it without a copy through
    their ``from_dlpack``, or through the CUDA array interface.

    Comparisons and ``& | ^ ~`` follow NumPy's rules and stay on the device, unless the other side
    is a NumPy array. Arrays hash by identity, so between two of them ``if a == b`` and ``a in
    arrays`` ask whether they are the same object; ``(a == b).all()`` asks about the values.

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
    >>> ((array > 1) & (array != 4)).astype(np.uint8).numpy().tolist()
    [[0, 0], [1, 1], [0, 1]]
    """

    __slots__ = ("_truth",)  # set only on the result of == or != between two Arrays
    _truth: bool

    def numpy(self) -> NDArray[Any]:
        """A NumPy copy, made once the work that produces the array is done."""
        return downloaded(self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """The values as another type, as in NumPy: floats are cut towards zero, and integers wrap.

        A float beyond an integer type's range saturates, and NaN gives 0.
        """
        dtype = np.dtype(dtype)
        return self if dtype == self.dtype and not copy else operators.convert(self, dtype)

    def all(self, axis: Any = None, out: Any = None, **options: Any) -> Any:
        """Whether no value is 0. With `axis` or NumPy's other options, NumPy answers."""
        if axis is None and out is None and not options:
            return np.bool_(not operators.holds(self, False))
        return self.numpy().all(axis, out, **options)

    def any(self, axis: Any = None, out: Any = None, **options: Any) -> Any:
        """Whether some value is not 0. With `axis` or NumPy's other options, NumPy answers."""
        if axis is None and out is None and not options:
            return np.bool_(operators.holds(self, True))
        return self.numpy().any(axis, out, **options)

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        return self._equality(other, EQUAL, self is other)

    def __ne__(self, other: object) -> Any:
        return self._equality(other, LESS | GREATER | UNORDERED, self is not other)

    def __lt__(self, other: object) -> Any:
        return self._compare(other, LESS)

    def __le__(self, other: object) -> Any:
        return self._compare(other, LESS | EQUAL)

    def __gt__(self, other: object) -> Any:
        return self._compare(other, GREATER)

    def __ge__(self, other: object) -> Any:
        return self._compare(other, GREATER | EQUAL)

    def __and__(self, other: object) -> Any:
        return self._logic(other, operators.AND)

    def __or__(self, other: object) -> Any:
        return self._logic(other, operators.OR)

    def __xor__(self, other: object) -> Any:
        return self._logic(other, operators.XOR)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Array:
        return operators.logic(self, np.array(-1).astype(self.dtype), operators.XOR)

    def _equality(self, other: object, outcomes: int, truth: bool) -> Any:
        if not isinstance(other, Array):
            return self._compare(other, outcomes)
        try:
            result = operators.compare(self, other, outcomes)
        except (ValueError, DeviceError) as error:
            return _Incomparable(truth, error)
        result._truth = truth
        return result

    def _compare(self, other: object, outcomes: int) -> Any:
        is_known = operators.is_operand(other)
        return operators.compare(self, other, outcomes) if is_known else NotImplemented

    def _logic(self, other: object, option: int) -> Any:
        is_known = operators.is_operand(other)
        return operators.logic(self, other, option) if is_known else NotImplemented

    def __contains__(self, value: object) -> bool:
        if operators.is_number(value):
            return bool((self == value).any())
        return any(item is value or item == value for item in self)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return self._truth if hasattr(self, "_truth") else bool(self.numpy())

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


class _Incomparable:
    """`a == b` for Arrays whose values cannot be compared. `in` needs only its truth."""

    def __init__(self, truth: bool, error: Exception) -> None:
        self._truth = truth
        self._error = error.with_traceback(None)

    def __bool__(self) -> bool:
        return self._truth

    def _fail(self, *_: object, **__: object) -> NoReturn:
        raise self._error

    all = any = numpy = astype = __array__ = __getitem__ = __invert__ = _fail
    __and__ = __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = _fail

    def __repr__(self) -> str:
        return f"<{self._truth} as identity; {self._error}>"


def _is_index_array(key: object) -> bool:
    return isinstance(key, list | range | Array) or getattr(key, "ndim", 0) > 0
