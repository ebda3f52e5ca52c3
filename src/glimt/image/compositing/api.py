"""`where` and `blend`."""

import functools
from collections.abc import Sequence
from typing import Any, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.elementwise.launch import Operand, Shape, run_elementwise, stored_type
from glimt.runtime.interchange import View, view_of
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, layout_of
from glimt.runtime.operation import remembered
from glimt.runtime.placement import for_conversion
from glimt.util import arguments

_MOST_CHANNELS = 4
_PYTHON_NUMBERS = frozenset((bool, int, float))
_LIMITS = {  # blend.h's defines
    dtype: {"LOWEST": np.iinfo(dtype).min, "HIGHEST": np.iinfo(dtype).max}
    if dtype.kind != "f"
    else {"LOWEST": 0, "HIGHEST": 0}
    for dtype in PIXEL_TYPES
}

_OnHost = NDArray[Any] | np.generic | float | Sequence[float]


class _Options(TypedDict, total=False):
    channel_axis: ChannelAxis
    out: Any
    device: Device | str | None
    stream: object


@overload
def where(mask: _OnHost, a: _OnHost, b: _OnHost, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def where(mask: Array, a: object, b: object, **options: Unpack[_Options]) -> Array: ...
@overload
def where(mask: object, a: Array, b: object, **options: Unpack[_Options]) -> Array: ...
@overload
def where(mask: object, a: object, b: Array, **options: Unpack[_Options]) -> Array: ...
@overload
def where(mask: object, a: object, b: object, **options: Unpack[_Options]) -> Any: ...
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
    device = for_conversion(device, stream, (mask, a, b, out))
    with Call(device, stream, mask, a, b, out=out) as call:
        dtype, images = _typed(a, b)
        shape, operands = _lined_up(call, "mask", view_of(mask, "mask"), images, channel_axis)
        if dtype.char == "e":  # kernels cannot compute with float16, so its bits are moved
            operands[1:] = [_float16_bits(operand) for operand in operands[1:]]
        target = call.output(shape, dtype)
        results = target.part(0, shape, stored_type(dtype))
        run_elementwise("image/compositing/where.h", results, operands)
        return call.result(target)


@overload
def blend(a: _OnHost, b: _OnHost, weight: _OnHost, **options: Unpack[_Options]) -> NDArray[Any]: ...
@overload
def blend(a: Array, b: object, weight: object, **options: Unpack[_Options]) -> Array: ...
@overload
def blend(a: object, b: Array, weight: object, **options: Unpack[_Options]) -> Array: ...
@overload
def blend(a: object, b: object, weight: Array, **options: Unpack[_Options]) -> Array: ...
@overload
def blend(a: object, b: object, weight: object, **options: Unpack[_Options]) -> Any: ...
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
    device = for_conversion(device, stream, (a, b, weight, out))
    with Call(device, stream, a, b, weight, out=out) as call:
        dtype, images = _typed(a, b)
        if not (_is_literal(a) or _is_literal(b)) and images[0].dtype.char != images[1].dtype.char:
            raise TypeError(
                f"a is {images[0].dtype} and b is {images[1].dtype}; they must have one type, "
                "since nothing is rescaled: use astype"
            )
        arguments.element_type("each of a and b", dtype, PIXEL_TYPES)
        shape, (weights, *operands) = _lined_up(
            call, "weight", _weights(weight), images, channel_axis
        )
        target = call.output(shape, dtype)
        header = "image/compositing/blend.h"
        run_elementwise(header, target, (*operands, weights), **_LIMITS[dtype])
        return call.result(target)


def _is_literal(x: object) -> bool:
    """A Python number, or a colour of them, which has no type of its own."""
    if isinstance(x, tuple | list):
        return 0 < len(x) <= _MOST_CHANNELS and _PYTHON_NUMBERS.issuperset(map(type, x))
    return type(x) in _PYTHON_NUMBERS


def _typed(a: Any, b: Any) -> tuple[np.dtype[Any], list[View]]:
    """The result's type, and the two as arrays, with literals in that type."""
    first = _Literal(a) if _is_literal(a) else view_of(a, "a")
    second = _Literal(b) if _is_literal(b) else view_of(b, "b")
    kinds = [x if isinstance(x, _Literal) else x.dtype for x in (first, second)]
    dtype, literals = _result_type(*kinds)
    return dtype, [literals.get("a", first), literals.get("b", second)]


class _Literal:
    """A number or a colour as a cache's key, to which 1 and 1.0, or 0.0 and -0.0, are not equal."""

    def __init__(self, value: Any) -> None:
        self.value, self.text = value, repr(value)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Literal) and self.text == other.text


@functools.lru_cache(maxsize=64, typed=True)
def _result_type(*kinds: _Literal | np.dtype[Any]) -> tuple[np.dtype[Any], dict[str, Any]]:
    """Also the literals in that type, by their names."""
    literals = {name: x for name, x in zip("ab", kinds, strict=True) if isinstance(x, _Literal)}
    values = {name: np.asarray(view_of(x.value, name)) for name, x in literals.items()}
    dtype = np.result_type(*(x for x in kinds if not isinstance(x, _Literal)), bool)
    if dtype.kind != "f" and any(value.dtype.kind == "f" for value in values.values()):
        dtype = np.result_type(dtype, np.float32)
    elif dtype.kind == "b" and any(value.dtype.kind != "b" for value in values.values()):
        are_bytes = all(((value >= 0) & (value <= 255)).all() for value in values.values())
        dtype = np.dtype(np.uint8 if are_bytes else np.int32)
    for name, value in values.items():
        with np.errstate(over="ignore"):
            values[name] = typed = value.astype(dtype)
        if (np.isinf(typed) != np.isinf(value) if dtype.kind == "f" else typed != value).any():
            raise ValueError(
                f"{name}={literals[name].text} does not fit {dtype}, the result's type"
            )
    return dtype, values


def _weights(given: Any) -> View:
    if type(given) is float and abs(given) <= arguments.LARGEST_FLOAT32:
        return np.array(given, np.float32)
    view = view_of(given, "weight")
    if isinstance(view, np.ndarray) and (not view.ndim or _is_literal(given)):
        return np.asarray(arguments.finite_floats("weight", view))
    if view.dtype.kind in "iu":
        raise TypeError(
            f"weight is {view.dtype}; it must be floats or bool, with 1 for all of b. For an alpha "
            "of 0 to 255, use blend(0.0, 1 / 255, alpha.astype(np.float32))"
        )
    is_host_double = isinstance(view, np.ndarray) and view.dtype.itemsize > 4
    return view.astype(np.float32) if is_host_double else view


def _lined_up(
    call: Call, name: str, mask: View, images: list[View], channel_axis: ChannelAxis
) -> tuple[Shape, list[Operand]]:
    """The result's shape; then the mask and the images, shaped to broadcast to it."""
    given = name, channel_axis, mask.shape, images[0].shape, images[1].shape
    result, shapes = remembered(_aligned_shapes, given)
    operands: list[Operand] = []
    for view, shape in zip((mask, *images), shapes, strict=True):
        if isinstance(view, np.ndarray) and view.size <= _MOST_CHANNELS:
            operands.append(view.reshape(shape))  # a few values go to the kernel as arguments
        else:
            array = call.input(view)
            operands.append(array if shape == array.shape else array.part(0, shape))
    return result, operands


@functools.lru_cache(maxsize=64, typed=True)
def _aligned_shapes(
    name: str, channel_axis: ChannelAxis, mask: Shape, a: Shape, b: Shape
) -> tuple[Shape, list[Shape]]:
    """The result's shape, and the three with the axes of length 1 that they lack."""
    shape, shapes = max(a, b, key=len), [mask, a, b]
    if channel_axis == "auto":
        if len(shape) == 1 and len(mask) >= 2 and shape[0] <= _MOST_CHANNELS:  # only colours
            lacks_channels = len(mask) == 2 or mask[-1] > _MOST_CHANNELS
        else:
            has_channels = len(shape) in (3, 4) and shape[-1] <= _MOST_CHANNELS
            is_smaller = has_channels and 2 <= len(mask) < len(shape)
            lacks_channels = is_smaller and mask[-2:] == shape[-3:-1]
        if lacks_channels:
            shapes[0] = (*mask, 1)
    elif len(shape) > 1 or (shape and len(mask) > 1 and channel_axis is not None):
        if len(shape) == 1:  # only colours, so the mask gives the other axes
            shape = _with_channels(mask, shape[0], channel_axis)
        layout = layout_of(shape, channel_axis)
        if layout.channel_axis is not None and 2 <= len(mask) < len(shape):
            shapes[0] = (*mask[:-2], 1, *mask[-2:]) if layout.planar else (*mask, 1)
        if layout.planar:
            shapes = [(*own, 1, 1) if len(own) == 1 else own for own in shapes]
    try:
        return np.broadcast_shapes(*shapes), shapes
    except ValueError:
        raise ValueError(
            f"{name}, a and b have shapes {mask}, {a} and {b}; they must broadcast to one, though "
            f"the {name} may lack the channel axis. Beside colour, pass grey as image[..., None]"
        ) from None


def _with_channels(mask: Shape, channels: int, channel_axis: ChannelAxis) -> Shape:
    """`mask`, with one more axis unless its `channel_axis` can hold the channels."""
    is_among_three = len(mask) == 3 and channel_axis in (0, 2, -1, -3)
    if len(mask) > 3 or (
        is_among_three and layout_of(mask, channel_axis).channels in (1, channels)
    ):
        return mask
    return 1, *mask


def _float16_bits(operand: Any) -> Operand:
    halves = operand.astype(np.float16, copy=False)
    if isinstance(halves, Array):
        return halves.part(0, halves.shape, np.uint16)
    return np.asarray(halves).view(np.uint16)
