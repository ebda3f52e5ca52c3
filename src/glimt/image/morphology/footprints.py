"""Footprints: the common shapes, and checking the caller's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.primitives.pixels.border import checked_anchor
from glimt.runtime.operation import Values
from glimt.util import arguments

LONGEST_SIDE = 2048  # of a footprint given as an array


def disk(radius: float) -> NDArray[np.bool_]:
    """The pixels within `radius` of the centre, as scikit-image's ``disk``.

    Examples
    --------
    >>> glimt.disk(1).astype(int)
    array([[0, 1, 0],
           [1, 1, 1],
           [0, 1, 0]])
    """
    radius = arguments.number("radius", radius, 0, LONGEST_SIDE // 2 - 1)
    squares = np.arange(-int(radius), int(radius) + 1) ** 2
    return np.asarray(squares[:, None] + squares <= radius**2)


def ellipse(shape: int | tuple[int, int]) -> NDArray[np.bool_]:
    """The ellipse in a ``(height, width)`` box, as OpenCV's ``MORPH_ELLIPSE``.

    One of a single row fills it, where OpenCV's has only the centre.

    Examples
    --------
    >>> glimt.ellipse((5, 7)).sum(axis=1).tolist()
    [1, 7, 7, 7, 1]
    """
    height, width = _sides(shape)
    rows = (np.arange(height) - height // 2) / max(height // 2, 1)
    half_widths = np.rint(width // 2 * np.sqrt(1 - rows**2))
    return np.asarray(np.abs(np.arange(width) - width // 2) <= half_widths[:, None])


def cross(shape: int | tuple[int, int]) -> NDArray[np.bool_]:
    """The middle row and column of a ``(height, width)`` box.

    Examples
    --------
    >>> glimt.cross((3, 5)).sum(axis=1).tolist()
    [1, 5, 1]
    """
    height, width = _sides(shape)
    mask = np.zeros((height, width), bool)
    mask[height // 2] = mask[:, width // 2] = True
    return mask


def _sides(shape: Any) -> list[int]:
    return [arguments.integer("shape", n, 1, LONGEST_SIDE) for n in arguments.pair("shape", shape)]


@dataclass(frozen=True)
class Footprint:
    """Member k lies at `k - anchor` from the result's pixel."""

    shape: tuple[int, int]
    anchor: tuple[int, int]
    mask: NDArray[np.bool_] | None  # None for a flat rectangle
    heights: NDArray[np.float32] | None = None

    def mirrored(self) -> "Footprint":
        (height, width), (row, column) = self.shape, self.anchor
        mask = None if self.mask is None else np.flip(self.mask)
        heights = None if self.heights is None else np.flip(self.heights)
        return Footprint(self.shape, (height - 1 - row, width - 1 - column), mask, heights)

    def repeated(self, times: int) -> "Footprint":
        """The rectangle that does as much as this one, so many times over."""
        (height, width), (row, column) = self.shape, self.anchor
        shape = (height - 1) * times + 1, (width - 1) * times + 1
        return Footprint(shape, (row * times, column * times), None)


def checked_footprint(given: Any, anchor: Any, heights: Values | None) -> Footprint:
    mask = None
    if isinstance(given, Values):
        if len(given.shape) != 2 or max(given.shape) > LONGEST_SIDE:
            raise ValueError(
                f"footprint has shape {given.shape}; it must be a 2-D array of up to "
                f"{LONGEST_SIDE} a side, or a tuple (height, width) for a rectangle"
            )
        mask = np.asarray(given) != 0
        if not mask.any():
            raise ValueError("footprint is empty; at least one of its values must not be 0")
    sides = given if mask is None else mask.shape
    height, width = (arguments.integer("footprint's side", side, 1) for side in sides)
    shape, anchor = (height, width), checked_anchor(anchor, (height, width))
    if heights is None:
        return Footprint(shape, anchor, None if mask is None or mask.all() else mask)
    if heights.shape != shape:
        raise ValueError(
            f"heights has shape {heights.shape}; it must have the footprint's, {shape}"
        )
    mask = np.ones(shape, bool) if mask is None else mask
    rises = np.where(mask, np.asarray(heights), 0)
    return Footprint(shape, anchor, mask, arguments.finite_floats("heights", rises))
