"""What `glimt.Array`'s comparisons, logic, `astype`, `all` and `any` do."""

import functools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.base_array import AnyArray, BaseArray
from glimt.runtime.copying import copy_into, downloaded, plain
from glimt.runtime.device import Buffer, Device
from glimt.runtime.elementwise.launch import Operand, Prepared, prepare, run_elementwise
from glimt.runtime.foreign import home_of, require_numbers, shared_as
from glimt.runtime.kernel import Kernel, ceil_div

LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8  # compare.h's outcomes
AND, XOR, OR = range(3)  # logic.h's options

_NUMBERS = int, float, np.bool_, numbers.Real  # the quick checks first
_BOOL = np.dtype(bool)
_FOLDER = "runtime/elementwise/"
_FIND_TRUTH = Kernel(
    _FOLDER + "find_truth.c", "find_truth", gpu={"TEAM_X": 256, "TILE": 8192}, cpu={"TILE": 1 << 18}
)


def is_number(x: object) -> bool:
    if isinstance(x, np.ndarray):
        return not x.ndim and x.dtype.kind in "biuf"
    return isinstance(x, _NUMBERS)


def is_operand(x: object) -> bool:
    """A NumPy array is not, so that NumPy answers whichever side it is on."""
    return is_number(x) or isinstance(x, list | tuple) or home_of(x) is not None


def compare(array: AnyArray, other: Any, outcomes: int) -> AnyArray:
    """True where comparing the two has one of these outcomes."""
    with array.device.scope():
        if is_number(other):
            number: Any = other[()] if isinstance(other, np.ndarray) else other
            result = array.empty(array.device, array.shape, _BOOL)
            if 0 not in array.shape:
                launch = _with_number(array.device, array.shape, array.dtype, number, outcomes)
                launch.run(result, (array,))
            return result
        operand = _operand(array, other)
        result = array.empty(array.device, _common_shape(array, operand), _BOOL)
        defines = _comparing(array.dtype, operand.dtype)
        run_elementwise(_FOLDER + "compare.h", result, (array, operand), outcomes, **defines)
        return result


@functools.lru_cache(maxsize=64, typed=True)
def _with_number(
    device: Device, shape: tuple[int, ...], dtype: np.dtype[Any], number: Any, outcomes: int
) -> Prepared:
    operand, outcomes = _in_own_type(dtype, number, outcomes)
    array, result = (BaseArray(device, Buffer(None, 0), shape, own) for own in (dtype, _BOOL))
    defines = _comparing(dtype, operand.dtype)
    return prepare(_FOLDER + "compare.h", result, (array, operand), outcomes, **defines)


def _in_own_type(dtype: np.dtype[Any], number: Any, outcomes: int) -> tuple[Operand, int]:
    """The same comparison, with the largest value of the type that is not above the number."""
    is_python = type(number) in (bool, int, float)
    number = number.item() if isinstance(number, np.generic) else number
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = np.array(number, dtype)
            if is_python or nearest.item() == number or np.isnan(nearest):
                return nearest, outcomes  # NumPy too rounds a Python number to the array's type
            below = np.nextafter(nearest, dtype.type(-np.inf))
        value = np.asarray(below if nearest.item() > number else nearest)
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not number >= low:
            always = GREATER if number < low else UNORDERED
            return np.zeros((), dtype), LESS | EQUAL | GREATER if outcomes & always else 0
        value = np.array(math.floor(min(number, high)), dtype)
        if value.item() == number:
            return value, outcomes
    return value, outcomes | EQUAL if outcomes & LESS else outcomes & ~EQUAL


@functools.cache
def _comparing(first: np.dtype[Any], second: np.dtype[Any]) -> dict[str, Any]:
    """compare.h's defines. The common type must have a C name."""
    common = np.result_type(first, second)
    if common.kind == "f" and {first.kind, second.kind} == {"i", "u"}:
        return {"COMMON": np.dtype(np.uint64), "MIXED_SIGNS": True}
    wider = {"?": np.uint8, "b": np.int16, "e": np.float32}.get(common.char, common)
    return {"COMMON": np.dtype(wider), "MIXED_SIGNS": False}


def logic(array: AnyArray, other: Any, option: int) -> AnyArray:
    with array.device.scope():
        if type(other) is int:
            own = np.dtype(np.int64) if array.dtype.kind == "b" else array.dtype
            other = np.array(other, own)  # NumPy's OverflowError if it does not fit
        operand = _operand(array, other)
        dtype = np.result_type(array.dtype, operand.dtype)
        if dtype.kind == "f":
            raise TypeError(
                f"&, |, ^ and ~ need bool or integers, not {array.dtype} and {operand.dtype}: "
                "compare first, in brackets, as in (a > 0) & (b > 0)"
            )
        result = array.empty(array.device, _common_shape(array, operand), dtype)
        run_elementwise(_FOLDER + "logic.h", result, (array, operand), option)
        return result


def convert(array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
    require_numbers(dtype, "astype's result")
    if dtype.itemsize > 8 or not dtype.isnative:
        raise TypeError(f"dtype={dtype} must have at most 64 bits, in this machine's byte order")
    with array.device.scope():
        result = array.empty(array.device, array.shape, dtype)
        if dtype == array.dtype:
            copy_into(result, array)
            return result
        is_signed = dtype.kind == "i"
        run_elementwise(
            _FOLDER + "convert.h",
            result,
            (array,),
            REAL=np.dtype(np.float64 if array.dtype == np.float64 else np.float32),
            SATURATES=array.dtype.kind == "f" and dtype.kind in "iu",
            IS_SIGNED=is_signed,
            BITS=8 * dtype.itemsize - is_signed,
        )
        return result


def holds(array: BaseArray, truth: bool) -> bool:
    """Whether some value is true, or else whether some value is false."""
    if not array.size:
        return False
    with array.device.scope():
        values = plain(array).part(0, (), f"u{array.dtype.itemsize}")
        found = BaseArray.from_host(array.device, np.zeros(1, np.int32))
        kernel = _FIND_TRUTH.on(array.device, UNIT=values.dtype)
        tiles = (ceil_div(array.size, kernel["TILE"]),)
        kernel(tiles, values, found, array.size, significant_bits(array.dtype), truth).run()
        return bool(downloaded(found)[0])


def significant_bits(dtype: np.dtype[Any]) -> int:
    """A value is true if it has one of these: all but a float's sign."""
    return (1 << 8 * dtype.itemsize - (dtype.kind == "f")) - 1


def _operand(array: BaseArray, other: object) -> Operand:
    view: BaseArray | NDArray[Any] = shared_as(BaseArray, other, "the other operand")
    if isinstance(view, BaseArray) and view.device is not array.device:
        return downloaded(view)
    return view


def _common_shape(array: BaseArray, operand: Operand) -> tuple[int, ...]:
    if operand.shape in ((), array.shape):
        return array.shape
    try:
        return np.broadcast_shapes(array.shape, operand.shape)
    except ValueError:
        raise ValueError(
            f"arrays of shapes {array.shape} and {operand.shape} cannot be combined: they must "
            "have one shape, or broadcast to one"
        ) from None
