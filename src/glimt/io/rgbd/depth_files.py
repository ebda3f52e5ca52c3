"""Depth images, and their unit."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.io.images.files import read_image

_FURTHEST_METRES = 200


def read_depth(path: Path) -> NDArray[Any]:
    if path.suffix.lower() != ".npy":
        return checked_depth_image(path, read_image(path))
    return checked_depth_image(path, read_array(path))


def read_array(path: Path) -> NDArray[Any]:
    try:  # mapping checks the header against the file's length
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, OverflowError):
        raise ValueError(f"{path} is not an array of numbers, or is cut short") from None


def checked_depth_image(path: Path, depth: NDArray[Any]) -> NDArray[Any]:
    if depth.ndim == 3 and 1 in (depth.shape[0], depth.shape[2]):
        depth = depth[..., 0] if depth.shape[2] == 1 else depth[0]
    if depth.ndim != 2 or depth.dtype.itemsize == 1 or depth.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} is a picture of shape {depth.shape} and type {depth.dtype}; depth must have "
            "one 16-bit or float value a pixel"
        )
    return depth


def unit_of(depth: NDArray[Any], usual: float) -> float:
    """A layout's unit is for integers. Floats are metres, unless far too large for that."""
    readings = depth[np.isfinite(depth) & (depth > 0)]
    is_large = len(readings) and np.median(readings) > _FURTHEST_METRES
    return 1.0 if depth.dtype.kind == "f" and not is_large else usual


def unit_of_file(path: Path, usual: float) -> float:
    if path.suffix.lower() in (".png", ".pgm"):
        return usual
    try:
        return unit_of(read_depth(path), usual)
    except (OSError, ValueError):
        return usual  # reading the frame will say so
