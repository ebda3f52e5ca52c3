"""Checks of users' options. Each error gives the name, the value and what would work."""

import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_REALS = float, int, numbers.Real  # the quick checks first


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, _REALS):
        raise TypeError(f"{name}={value!r} must be a number")
    try:
        converted = float(value)
    except OverflowError:
        converted = math.inf
    if not (low <= converted <= high and math.isfinite(converted)):
        raise ValueError(f"{name}={value!r} must be a finite number{_bounds(low, high)}")
    return converted


def positive(name: str, value: Any, high: float = math.inf) -> float:
    if not 0 < number(name, value) <= high:
        limit = f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name}={value!r} must be above 0{limit}")
    return float(value)


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name}={value!r} must be an integer")
    if not low <= int(value) <= high:
        raise ValueError(f"{name}={value!r} must be an integer{_bounds(low, high)}")
    return int(value)


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    """The position of `value` among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} must be one of {', '.join(map(repr, choices))}")
    return choices.index(value)


def pair(name: str, value: Any) -> tuple[Any, Any]:
    """One value for both axes, or (rows, columns)."""
    if not isinstance(value, tuple | list | np.ndarray) or getattr(value, "ndim", 1) == 0:
        return value, value
    if len(value) != 2:
        raise ValueError(f"{name}={value!r} must be one value, or two as (rows, columns)")
    return value[0], value[1]


def element_type(name: str, dtype: Any, allowed: Collection[np.dtype[Any]]) -> np.dtype[Any]:
    """`dtype` in the machine's byte order."""
    try:
        native: np.dtype[Any] = np.dtype(dtype)
    except TypeError:
        names = ", ".join(map(str, allowed))
        raise TypeError(f"{name}={dtype!r} must be one of {names}") from None
    if not native.isnative:
        native = native.newbyteorder("=")
    if native not in allowed:
        names = ", ".join(map(str, allowed))
        raise TypeError(f"{name} is {native}; it must be one of {names}")
    return native


def finite_floats(name: str, given: Any) -> NDArray[np.float32]:
    values = np.asarray(given, np.float64)
    if not (np.abs(values) <= LARGEST_FLOAT32).all():
        raise ValueError(f"{name} holds NaN or a value beyond float32; all must be finite")
    return values.astype(np.float32)


def _bounds(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:.12g} to {high:.12g}"
    return f" of at least {low:.12g}" if low > -math.inf else ""
