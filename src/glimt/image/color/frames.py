"""Finding the planes of a YUV frame in the arrays that hold it."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from glimt.image.color.formats import Format
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.interchange import View, plain_host, view_of
from glimt.util import arguments

LONGEST_SIDE = 1 << 26  # a row of float32 RGBA, in bytes, fits 32 bits
_LONGEST_PITCH = (1 << 31) - 1

Shape = tuple[int, ...]
Size = tuple[int, int]


class Plane(NamedTuple):
    """Where a plane lies, in bytes."""

    array: int  # which of the given arrays holds it
    offset: int
    pitch: int
    stride: int  # from one frame to the next


class Geometry(NamedTuple):
    """The visible size of some frames, and where their planes lie in memory."""

    batch: Shape  # () or (N,)
    height: int
    width: int
    planes: tuple[Plane, ...]  # as stored


class _Rows(NamedTuple):
    """An array seen as frames of rows. `length` counts samples, the rest bytes."""

    batch: Shape
    rows: int
    length: int
    pitch: int
    stride: int


class _UnsupportedStridesError(Exception):
    """The strides are ones that the kernels cannot follow."""


def checked_size(size: Any) -> Size:
    if not isinstance(size, tuple | list | np.ndarray) or len(size) != 2:
        raise TypeError(f"size={size!r} must be (height, width)")
    height, width = (arguments.integer("size", side, 0, LONGEST_SIDE) for side in size)
    return height, width


def frame_on_device(
    call: Call, given: tuple[Any, ...], format: Format, size: Size | None
) -> tuple[list[Array], Geometry]:
    """The arrays that `Geometry.planes` refer to. Padded rows are read where they lie."""
    views = [_samples(part, format, size) for part in given]
    shapes = tuple([view.shape for view in views])
    strides = tuple([_strides(view, call) for view in views])
    try:
        geometry = locate(format, shapes, strides, size)
    except _UnsupportedStridesError:
        strides = (None,) * len(views)
        geometry = locate(format, shapes, strides, size)
    pairs = zip(views, strides, strict=True)
    return [call.input(_span(view) if steps else view) for view, steps in pairs], geometry


def stacked_shape(format: Format, height: int, width: int) -> Shape:
    """The usual shape of one frame in one array. An odd width may have none, and is then flat."""
    samples = format.samples(height, width)
    if format.half_x and width % 2:
        return (samples,)
    if format.is_packed:
        return height, width, 2
    if _is_planar_444(format):
        return 3, height, width
    return format.samples(height, 2) // 2, width


@functools.lru_cache(maxsize=256)
def locate(
    format: Format, shapes: tuple[Shape, ...], strides: tuple[Shape | None, ...], size: Size | None
) -> Geometry:
    """Strides are None for a contiguous array."""
    if len(shapes) != 1:
        geometry = _separate(format, shapes, strides, size)
    elif size is not None and _is_flat(format, shapes[0], size):
        geometry = _flat(format, shapes[0], strides[0], size)
    else:
        geometry = _stacked(format, shapes[0], strides[0], size)
    if max(geometry.height, geometry.width) > LONGEST_SIDE:
        raise ValueError(
            f"frame is {geometry.height} x {geometry.width}; the limit is {LONGEST_SIDE:,} a side"
        )
    return geometry


def _is_planar_444(format: Format) -> bool:
    return format.planes == 3 and not format.half_x


def _is_flat(format: Format, shape: Shape, size: Size) -> bool:
    if len(shape) != 2:
        return len(shape) == 1
    return shape[1] == format.samples(*size) and shape != stacked_shape(format, *size)


def _flat(format: Format, shape: Shape, strides: Shape | None, size: Size) -> Geometry:
    needed = format.samples(*size)
    if shape[-1] != needed:
        raise ValueError(
            f"frame has {shape[-1]:,} samples, but {format.name} of size={size} has {needed:,}: "
            "reshape a batch to (N, samples), or a padded frame to (rows, pitch)"
        )
    frames = _as_rows(format, shape, strides, 1)
    return Geometry(shape[:-1], *size, _back_to_back(format, size, frames.pitch))


def _stacked(format: Format, shape: Shape, strides: Shape | None, size: Size | None) -> Geometry:
    """One array with the planes' rows one below the other. Its shape gives the coded size."""
    if _is_planar_444(format) and len(shape) in (3, 4):
        if shape[-3] != 3:
            raise _wrong_shape(format, shape)
        if strides is not None:
            if strides[-3] != shape[-2] * strides[-2]:
                raise _UnsupportedStridesError
            strides = (*strides[:-3], *strides[-2:])
        shape = (*shape[:-3], 3 * shape[-2], shape[-1])
    row_axes = 2 if format.is_packed and len(shape) > 2 and shape[-1] == 2 else 1
    if len(shape) - row_axes not in (1, 2):
        raise _wrong_shape(format, shape)
    array = _as_rows(format, shape, strides, row_axes)
    coded = array.rows * 4 // format.samples(2, 2), array.length // format.luma_step
    if format.is_packed:
        coded = array.rows, coded[1]
    if format.samples(*coded) != array.rows * array.length:
        raise _wrong_shape(format, shape)
    if size is not None and (size[0] > coded[0] or size[1] > coded[1]):
        raise ValueError(f"size={size} exceeds the {coded} that a frame of shape {shape} holds")

    planes = _back_to_back(format, coded, array.stride)
    if array.pitch != planes[0].pitch:
        if any(plane.pitch != planes[0].pitch for plane in planes):
            raise _UnsupportedStridesError  # padding would split the chroma rows
        first_rows = (plane.offset // max(planes[0].pitch, 1) for plane in planes)
        planes = tuple(Plane(0, row * array.pitch, array.pitch, array.stride) for row in first_rows)
    return Geometry(array.batch, *(size or coded), planes)


def _separate(
    format: Format, shapes: tuple[Shape, ...], strides: tuple[Shape | None, ...], size: Size | None
) -> Geometry:
    if len(shapes) != format.planes:
        raise ValueError(f"frame has {len(shapes)} planes, but {format.name} has {format.planes}")
    axes = len(shapes[0])
    arrays = []
    for shape, steps in zip(shapes, strides, strict=True):
        in_pairs = format.planes == 2 and shape[axes:] == (2,)
        if axes not in (2, 3) or len(shape) != axes + in_pairs:
            raise ValueError(f"frame has planes of shapes {shapes}; all must be 2-D, or all 3-D")
        arrays.append(_as_rows(format, shape, steps, 1 + in_pairs))
    visible = size or (arrays[0].rows, arrays[0].length)
    needed = format.plane_shapes(*visible)
    for array, (rows, length) in zip(arrays, needed, strict=True):
        spare = array.rows - rows, array.length - length
        if array.batch != arrays[0].batch or min(spare) < 0 or (size is None and any(spare)):
            raise ValueError(
                f"frame has planes of shapes {shapes}, but {format.name} of size {visible} has "
                f"{tuple(needed)}: slice off any padding, or give the visible size="
            )
    planes = (Plane(index, 0, array.pitch, array.stride) for index, array in enumerate(arrays))
    return Geometry(arrays[0].batch, *visible, tuple(planes))


def _back_to_back(format: Format, size: Size, stride: int) -> tuple[Plane, ...]:
    shapes = [(rows, length * format.dtype.itemsize) for rows, length in format.plane_shapes(*size)]
    offsets = itertools.accumulate(map(math.prod, shapes), initial=0)
    return tuple(Plane(0, next(offsets), pitch, stride) for _, pitch in shapes)


def _as_rows(format: Format, shape: Shape, strides: Shape | None, row_axes: int) -> _Rows:
    itemsize = format.dtype.itemsize
    dense = tuple(math.prod(shape[axis + 1 :]) * itemsize for axis in range(len(shape)))
    steps = [
        usual if strides is None or length == 1 else strides[axis]
        for axis, (length, usual) in enumerate(zip(shape, dense, strict=True))
    ]
    *batch, rows = (1,) * (len(shape) == row_axes) + shape[:-row_axes]
    stride, pitch = [0, 0, *steps[:-row_axes]][-2:]
    length = math.prod(shape[-row_axes:])
    if strides is not None and (
        tuple(steps[-row_axes:]) != dense[-row_axes:]
        or not length * itemsize <= pitch <= _LONGEST_PITCH
    ):
        raise _UnsupportedStridesError
    return _Rows(tuple(batch), rows, length, pitch, stride)


def _wrong_shape(format: Format, shape: Shape) -> ValueError:
    if format.is_packed:
        usual = "(H, W, 2) or (H, 2 * W)"
    elif _is_planar_444(format):
        usual = "(3, H, W)"
    else:
        rows = {4: "H", 6: "H * 3 // 2", 8: "2 * H", 12: "3 * H"}[format.samples(2, 2)]
        usual = f"({rows}, W)"
    return ValueError(
        f"frame has shape {shape}; {format.name} must be {usual}"
        f"{' with W even' * format.half_x} or a batch of those, a flat buffer with size=, "
        "or a tuple of planes"
    )


def _samples(part: Any, format: Format, size: Size | None) -> View:
    """`part` as an array of the format's samples."""
    view = view_of(np.frombuffer(part, np.uint8) if isinstance(part, bytes) else part, "frame")
    if view.dtype == format.dtype:
        return view
    if format.bits > 8 and view.dtype.kind in "iu":
        words = view.dtype.itemsize == 2  # PyTorch often holds such samples as int16
        if words or (view.dtype == np.uint8 and view.ndim == 1 and size is not None):
            return _as_words(view)
    raise TypeError(f"frame is {view.dtype}, but the samples of {format.name} are {format.dtype}")


def _as_words(view: View) -> View:
    words = np.dtype(np.uint16)
    if view.dtype.itemsize == 2:
        if isinstance(view, Array):
            return Array(view.device, view.buffer, view.shape, words, view.offset, view.strides)
        return view.view(words.newbyteorder(view.dtype.byteorder))
    if view.size % 2:
        raise ValueError(f"frame has {view.size:,} bytes, which is no whole number of samples")
    if isinstance(view, Array) and view.is_plain and view.offset % 2 == 0:
        return view.part(0, (view.size // 2,), words)
    return plain_host(view).view("<u2")


def _strides(view: View, call: Call) -> Shape | None:
    """None unless the view has gaps, and is better read with them than copied without."""
    if isinstance(view, Array):
        if view.is_plain or view.device is not call.device:
            return None
        start = view.buffer.address + view.offset
        if any(value % view.dtype.itemsize for value in (start, *view.strides)):
            return None
    else:
        readable = view.flags.aligned and view.dtype.isnative
        mostly_gaps = not call.device.traits.host_memory and _extent(view) > 2 * view.size
        if view.flags.c_contiguous or not readable or mostly_gaps:
            return None
    return view.strides if view.size and min(view.strides) >= 0 else None


def _extent(view: View) -> int:
    reach = sum((n - 1) * step for n, step in zip(view.shape, view.strides, strict=True))
    return int(reach // view.dtype.itemsize + 1)


def _span(view: View) -> View:
    """Everything from the view's first sample to its last."""
    if isinstance(view, Array):
        return view.part(0, (_extent(view),))
    return np.lib.stride_tricks.as_strided(view, (_extent(view),), (view.dtype.itemsize,))
