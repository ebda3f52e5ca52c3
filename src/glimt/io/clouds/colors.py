"""Points' colours as uint8, from the ranges and packings that files hold them in."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

_OVERSHOOT = 0.25  # of white; rounding, sharpening and interpolation leave less
_STRAYS = 0.01  # the share of values that may lie further out
_DEGREE_0 = 0.5 / np.sqrt(np.pi)  # the constant spherical harmonic


def as_colors(values: NDArray[Any] | None) -> NDArray[np.uint8] | None:
    """From floats up to 1, or levels up to 255 or 65535: the least range that holds nearly all."""
    if values is None or values.dtype == np.uint8:
        return values
    if values.dtype == np.int8:  # declared as char, for want of an unsigned one
        return values.view(np.uint8)
    values = _nan_as_black(values)
    lit = values[values != 0]
    bright = np.count_nonzero(lit > 1 + _OVERSHOOT)
    are_levels = values.dtype.kind != "f" or (bright and np.array_equal(lit, np.rint(lit)))
    for white in (255, 65535) if are_levels else (1, 255, 65535):
        if np.count_nonzero(lit > (1 + _OVERSHOOT) * white) <= _STRAYS * lit.size:
            break
    strays = np.count_nonzero((lit < -_OVERSHOOT * white) | (lit > (1 + _OVERSHOOT) * white))
    if strays > _STRAYS * lit.size:
        raise ValueError(
            f"colours run from {values.min()} to {values.max()}; they must be 0 to 1, 255 or 65535"
        )
    if strays:
        message = f"{strays:,} colour values lie far outside 0 to {white}, and are clipped"
        warnings.warn(message, stacklevel=2)
    return np.asarray(np.rint(values * (255 / white)).clip(0, 255), np.uint8)


def from_harmonics(terms: NDArray[Any]) -> NDArray[np.uint8]:
    """A Gaussian splat's mean colour over all directions (Kerbl et al. 2023)."""
    shades = np.nan_to_num(0.5 + _DEGREE_0 * terms.astype(np.float64)).clip(0, 1)
    return np.asarray(np.rint(255 * shades), np.uint8)


def unpacked(values: NDArray[Any]) -> list[NDArray[np.uint8]]:
    """Red, green and blue of PCL's 0xAARRGGBB.

    Text, read as float64, holds it as an integer or as the float32 that has those bits.
    """
    if values.dtype.kind == "f" and values.itemsize == 8:
        values = _nan_as_black(values)
        is_whole = ((values == np.rint(values)) & (np.abs(values) < 1 << 32)).all()
        values = values.astype(np.int64 if is_whole else np.float32)
    bits = values.astype(np.float32).view(np.uint32) if values.dtype.kind == "f" else values
    return [(bits.astype(np.int64) >> shift).astype(np.uint8) for shift in (16, 8, 0)]


def _nan_as_black(values: NDArray[Any]) -> NDArray[Any]:
    if not (unknown := np.isnan(values)).any():
        return values
    warnings.warn("some colours were saved as nan, and are read as black", stacklevel=3)
    return np.where(unknown, 0, values)
