"""The mask and the depth image that keypoints must pass."""

import math
import warnings
from typing import Any

import numpy as np

from glimt.runtime.call import Call
from glimt.runtime.interchange import View, view_of
from glimt.runtime.slices import frames_of
from glimt.util import arguments

_MASK_TYPES = (np.dtype(bool), np.dtype(np.uint8))
_DEPTH_TYPES = (np.dtype(np.uint16), np.dtype(np.float32))
_LONGEST_DEPTH_SIDE = 1 << 18
_MOST_STRETCH = 1.03  # between the depth's proportions and the image's
_FLOATS = np.finfo(np.float32)

# As refine.c's last parameters.
_NO_MASK = None, 0, 0
_NO_DEPTH = None, None, 0, 0, 0, 0, 0, 0, 1
OPEN = (*_NO_MASK, *_NO_DEPTH)  # lets every keypoint pass


class Gate:
    """`count` is a batch's number of frames, and None for a single image."""

    def __init__(
        self,
        size: tuple[int, int],
        count: int | None,
        mask: Any,
        depth: Any,
        depth_scale: float | None,
        depth_range: Any,
    ) -> None:
        self._size, self._count = size, count
        self._mask = None if mask is None else self._checked_mask(view_of(mask, "mask"))
        self._depth = None if depth is None else self._checked_depth(view_of(depth, "depth"))
        self.has_depth = self._depth is not None
        if self._depth is not None:
            self._limits = _limits(self._depth.dtype, depth_scale, depth_range)
        elif depth_scale is not None:
            raise ValueError(f"depth_scale={depth_scale!r} needs a depth image, depth=")

    def arguments(self, call: Call, first: int, frames: int) -> tuple[Any, ...]:
        """For some frames of the batch, as refine.c takes them."""
        if self._mask is None and self._depth is None:
            return OPEN
        height, width = self._size
        mask: tuple[Any, ...] = _NO_MASK
        depth: tuple[Any, ...] = _NO_DEPTH
        if self._mask is not None:
            is_shared = self._mask.shape in (self._size, (*self._size, 1))
            pixels = call.input(self._mask if is_shared else frames_of(self._mask, first, frames))
            mask = pixels.part(0, (), np.uint8), 0 if is_shared else height * width, width
        if self._depth is not None:
            is_batch = self._count is not None
            view = frames_of(self._depth, first, frames) if is_batch else self._depth
            if view.dtype not in _DEPTH_TYPES and view.dtype.newbyteorder() != np.uint16:
                with np.errstate(over="ignore"):  # to infinity, which is no reading
                    view = np.asarray(view, np.float32)
            pixels, (rows, columns) = call.input(view), view.shape[is_batch:][:2]
            either = (pixels, None) if pixels.dtype == np.uint16 else (None, pixels)
            depth = *either, rows, columns, rows / height, columns / width, *self._limits
        return *mask, *depth

    def _checked_mask(self, view: View) -> View:
        shapes: list[tuple[int, ...]] = [self._size]
        shapes += [] if self._count is None else [(self._count, *self._size)]
        if not any(view.shape in (shape, (*shape, 1)) for shape in shapes):
            wanted = " or ".join(map(str, shapes))
            raise ValueError(f"mask has shape {view.shape}; it must have the image's, {wanted}")
        if isinstance(view, np.ndarray) and view.dtype not in _MASK_TYPES:
            return np.asarray(view != 0)
        arguments.element_type("mask", view.dtype, _MASK_TYPES)
        return view

    def _checked_depth(self, view: View) -> View:
        batch = () if self._count is None else (self._count,)
        sides, rest = view.shape[len(batch) :][:2], view.shape[len(batch) + 2 :]
        fits = len(sides) == 2 and 0 < min(sides) <= max(sides) <= _LONGEST_DEPTH_SIDE
        if not fits or view.shape[: len(batch)] != batch or rest not in ((), (1,)):
            wanted = f"({self._count}, H, W), one for each frame" if batch else "(H, W)"
            raise ValueError(
                f"depth has shape {view.shape}; it must be {wanted}, "
                f"from 1 to {_LONGEST_DEPTH_SIDE:,} pixels a side"
            )
        if not isinstance(view, np.ndarray) or view.dtype.kind == "b":
            arguments.element_type("depth", view.dtype, _DEPTH_TYPES)
        _note_other_proportions(self._size, sides)
        return view


def _note_other_proportions(size: tuple[int, int], depth_size: tuple[int, ...]) -> None:
    """Depth that is turned, cropped or from an unregistered camera gives plausible wrong values."""
    (height, width), (rows, columns) = size, depth_size
    # Resizing rounds each side by up to a pixel.
    is_taller = (rows - 1) * width > _MOST_STRETCH * (columns + 1) * height
    is_wider = (columns - 1) * height > _MOST_STRETCH * (rows + 1) * width
    if (is_taller or is_wider) and height and width:
        is_turned = (rows > columns) != (height > width) and rows != columns
        remedy = "turn it as the image was turned" if is_turned else "register it to the image"
        warnings.warn(
            f"depth has size {tuple(depth_size)} and the image {size}, which is another shape, so "
            f"the depth is stretched to fit: unless it shows the same view, {remedy}",
            stacklevel=1,
        )


def _limits(dtype: np.dtype[Any], scale: Any, span: Any) -> tuple[float, float, float]:
    """The least and greatest value that pass, and the values to a metre."""
    if not isinstance(span, tuple | list | np.ndarray) or len(span) != 2:
        raise TypeError(f"depth_range={span!r} must be (nearest, farthest), in metres")
    nearest, farthest = span
    if scale is None and dtype.kind != "f":
        raise ValueError(
            f"depth is {dtype}, so depth_scale= must give its metres per unit, such as 0.001"
        )
    per_metre = 1 if scale is None else 1 / arguments.number("depth_scale", scale, 1e-9, 1e6)
    if per_metre < 0.1:
        raise ValueError(
            f"depth_scale={scale!r} is in metres per unit: for units per metre, pass 1 / {scale!r}"
        )
    low = arguments.number("depth_range[0]", nearest, 0, 1e20) * per_metre
    if farthest != math.inf:
        farthest = arguments.number("depth_range[1]", farthest, nearest)
    high = min(farthest * per_metre, float(_FLOATS.max))
    if dtype.kind == "f":
        return max(low, float(_FLOATS.tiny)), high, per_metre
    # Both ends are included, even if the options were rounded to float32.
    low, high = max(1, math.ceil(low * (1 - 2e-7))), math.floor(min(high, 1e30) * (1 + 2e-7))
    return low, min(high, 65534) if dtype.itemsize == 2 else high, per_metre
