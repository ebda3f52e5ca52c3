"""`where` and `blend`."""

from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.elementwise.launch import Operand, run_elementwise, stored_type
from glimt.runtime.interchange import View, view_of
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, layout_of
from glimt.util import arguments

_MOST_CHANNELS = 4


def where(
    mask: Any,
    a: Any,
    b: Any,
    *,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """`a` where the mask is True, and `b` elsewhere.

    Parameters
    ----------
    mask : array
        bool, or any numbers, of which all but 0 are True. Without a channel axis it serves every
        channel, and without a batch axis every frame. Other shapes broadcast as in NumPy.
    a, b : array, number or colour
        A number, or a tuple with one for each channel, takes the other's type and must fit it. A
        float beside integers gives float32. Two of them give the first of bool, uint8, int32 and
        float32 that serves.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Examples
    --------
    >>> glimt.where(np.array([[True, False]]), (255, 0, 0), np.full((1, 2, 3), 9, np.uint8))
    array([[[255,   0,   0],
            [  9,   9,   9]]], dtype=uint8)
    """
    with Call(device, stream, mask, a, b, out=out) as call:
        dtype, images = _typed(a, b)
        shape, operands = _lined_up(call, "mask", view_of(mask, "mask"), images, channel_axis)
        if dtype == np.float16:  # which kernels cannot compute with, so its bits are moved
            operands[1:] = [_float16_bits(operand) for operand in operands[1:]]
        target = call.output(shape, dtype)
        results = target.part(0, shape, stored_type(dtype))
        run_elementwise("image/compositing/where.h", results, operands)
        return call.result(target)


def blend(
    a: Any,
    b: Any,
    weight: Any,
    *,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """``(1 - weight) * a + weight * b``. Integers round halves to even, and saturate.

    Parameters
    ----------
    a, b : array, number or colour
        uint8, uint16, int16 or float32, both of one type. Numbers and colours are as in `where`.
    weight : number, or array of floats or bool
        0 gives `a` and 1 gives `b`; beyond them it extrapolates. An array lines up as the mask of
        `where` does.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Examples
    --------
    >>> glimt.blend(np.array([[0, 100]], np.uint8), 200, 0.25).tolist()
    [[50, 125]]
    """
    with Call(device, stream, a, b, weight, out=out) as call:
        dtype, images = _typed(a, b)
        if len({image.dtype.newbyteorder("=") for image in images}) > 1:
            raise TypeError(
                f"a is {images[0].dtype} and b is {images[1].dtype}; they must have one type, "
                "since nothing is rescaled: use astype"
            )
        arguments.element_type("each of a and b", dtype, PIXEL_TYPES)
        shape, (weights, *operands) = _lined_up(
            call, "weight", _weights(weight), images, channel_axis
        )
        target = call.output(shape, dtype)
        low, high = (0, 0) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        header = "image/compositing/blend.h"
        run_elementwise(header, target, (*operands, weights), LOWEST=low, HIGHEST=high)
        return call.result(target)


def _is_literal(x: object) -> bool:
    """A Python number, or a colour of them, which has no type of its own."""
    parts = x if isinstance(x, tuple | list) and 0 < len(x) <= _MOST_CHANNELS else (x,)
    return all(type(part) in (bool, int, float) for part in parts)


def _typed(a: Any, b: Any) -> tuple[np.dtype[Any], list[View]]:
    """The result's type, and the two as arrays, with literals in that type."""
    given = {"a": a, "b": b}
    views = {name: view_of(x, name) for name, x in given.items()}
    literals = [name for name, x in given.items() if _is_literal(x)]
    types = [view.dtype for name, view in views.items() if name not in literals]
    values = [np.asarray(views[name]) for name in literals]
    dtype = np.result_type(*types, bool)
    if dtype.kind != "f" and any(value.dtype.kind == "f" for value in values):
        dtype = np.result_type(dtype, np.float32)
    elif dtype.kind == "b" and any(value.dtype.kind != "b" for value in values):
        are_bytes = all(((value >= 0) & (value <= 255)).all() for value in values)
        dtype = np.dtype(np.uint8 if are_bytes else np.int32)
    for name, value in zip(literals, values, strict=True):
        with np.errstate(over="ignore"):
            views[name] = typed = value.astype(dtype)
        if (np.isinf(typed) != np.isinf(value) if dtype.kind == "f" else typed != value).any():
            raise ValueError(f"{name}={given[name]!r} does not fit {dtype}, the result's type")
    return dtype, list(views.values())


def _weights(given: Any) -> View:
    view = view_of(given, "weight")
    if isinstance(view, np.ndarray) and (not view.ndim or _is_literal(given)):
        return arguments.finite_floats("weight", view)
    if view.dtype.kind in "iu":
        raise TypeError(
            f"weight is {view.dtype}; it must be floats or bool, with 1 for all of b. For an alpha "
            "of 0 to 255, use blend(0.0, 1 / 255, alpha.astype(np.float32))"
        )
    is_host_double = isinstance(view, np.ndarray) and view.dtype.itemsize > 4
    return view.astype(np.float32) if is_host_double else view


def _lined_up(
    call: Call, name: str, mask: View, images: list[View], channel_axis: ChannelAxis
) -> tuple[tuple[int, ...], list[Operand]]:
    """The result's shape; then the mask and the images, shaped to broadcast to it."""
    shape = max((image.shape for image in images), key=len)
    if channel_axis == "auto":
        if len(shape) == 1 and mask.ndim >= 2 and shape[0] <= _MOST_CHANNELS:  # only colours
            lacks_channels = mask.ndim == 2 or mask.shape[-1] > _MOST_CHANNELS
        else:
            has_channels = len(shape) in (3, 4) and shape[-1] <= _MOST_CHANNELS
            is_smaller = has_channels and 2 <= mask.ndim < len(shape)
            lacks_channels = is_smaller and mask.shape[-2:] == shape[-3:-1]
        mask = mask[..., None] if lacks_channels else mask
    elif len(shape) > 1 and (layout := layout_of(shape, channel_axis)).channel_axis is not None:
        if 2 <= mask.ndim < len(shape):
            mask = mask[..., None, :, :] if layout.planar else mask[..., None]
        if layout.planar:
            mask, *images = (x[:, None, None] if x.ndim == 1 else x for x in (mask, *images))
    views = mask, *images
    try:
        result = np.broadcast_shapes(*(view.shape for view in views))
    except ValueError:
        raise ValueError(
            f"{name}, a and b have shapes {mask.shape}, {images[0].shape} and {images[1].shape}; "
            f"they must broadcast to one, though the {name} may lack the channel axis"
        ) from None
    # A few values on the host go to the kernel as arguments.
    return result, [
        view if isinstance(view, np.ndarray) and view.size <= _MOST_CHANNELS else call.input(view)
        for view in views
    ]


def _float16_bits(operand: Any) -> Operand:
    halves = operand.astype(np.float16, copy=False)
    if isinstance(halves, Array):
        return halves.part(0, halves.shape, np.uint16)
    return np.asarray(halves).view(np.uint16)
