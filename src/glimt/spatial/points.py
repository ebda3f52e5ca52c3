"""Taking points from the user: their shape, their type, and rows that cannot be used."""

from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import best_device, named_device, reported
from glimt.runtime.errors import DeviceError
from glimt.runtime.interchange import View, view_of
from glimt.runtime.kernel import Kernel, Variant, ceil_div, round_up
from glimt.runtime.placement import is_open
from glimt.runtime.source import C_TYPES

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
MOST_DIMENSIONS = 8
MOST_POINTS = 1 << 29  # node numbers and places then fit an int32
GROUP = 8  # tree.h's
LARGEST_COORDINATE = {FLOAT32: 1e18, FLOAT64: 1e150}  # real.h's

PER_POINT = {"gpu": {"TEAM_X": 256, "TILE": 256}, "cpu": {"TILE": 4096}}
_CONVERT = Kernel("spatial/convert.c", "convert_coordinates", **PER_POINT)
_AXIS_KEYS = Kernel(
    "spatial/axis_keys.c",
    "axis_keys",
    gpu={"TEAM_X": 256, "TILE": 2048},
    cpu={"TILE": 16384},
)


def points_view(given: object, name: str, dimensions: tuple[int, ...] | None = None) -> View:
    view = view_of(given, name)
    if dimensions is not None and (view.ndim != 2 or view.shape[1] not in dimensions):
        shapes = " or ".join(f"(N, {d})" for d in dimensions)
        raise ValueError(f"{name} has shape {view.shape}; it must be {shapes}")
    if view.ndim != 2 or not view.shape[1]:
        raise ValueError(f"{name} has shape {view.shape}; it must be (N, D), a point a row")
    if view.shape[1] > MOST_DIMENSIONS:
        raise ValueError(
            f"{name} has shape {view.shape}, so {view.shape[1]} dimensions; a kd-tree takes 1 to "
            f"{MOST_DIMENSIONS}. For descriptors use glimt.match; if the columns are the points, "
            "transpose it"
        )
    if len(view) > MOST_POINTS:
        raise ValueError(f"{name} has {len(view):,} rows; the most is {MOST_POINTS:,}")
    return view


def coordinate_type(view: View) -> np.dtype[Any]:
    """float32 for floats that it holds exactly, and otherwise float64."""
    return FLOAT32 if view.dtype.kind == "f" and view.dtype.itemsize <= 4 else FLOAT64


def device_for(device: Device | str | None, stream: object, *points: object) -> Device | str | None:
    """`cpu` for float64 points on the host, if no device is named and the best has no float64."""
    if not is_open(device, stream, points) or best_device().traits.float64:
        return device
    types = (coordinate_type(view_of(each, "points")) for each in points if each is not None)
    return reported(named_device("cpu"), is_by_default=True) if FLOAT64 in types else None


def require_type(device: Device, dtype: np.dtype[Any]) -> None:
    if dtype == FLOAT64 and not device.traits.float64:
        raise DeviceError(
            f"{device} has no float64: subtract the points' centre and convert them to float32, "
            "or use device='cpu'"
        )


def as_coordinates(call: Call, view: View, dtype: np.dtype[Any]) -> Array:
    """`view` on the call's device, contiguous and in this type."""
    require_type(call.device, dtype)
    if view.dtype == dtype:
        return call.input(view)
    if isinstance(view, Array) and view.device is call.device and view.dtype in C_TYPES:
        require_type(call.device, view.dtype)
        result = Array.empty(call.device, view.shape, dtype)
        kernel = _CONVERT.on(call.device, FROM=view.dtype, TO=dtype)
        kernel(tiles(kernel, result.size), call.input(view), result, result.size).run()
        return result
    with np.errstate(over="ignore"):
        return call.input(np.asarray(view).astype(dtype, order="C"))


def typed(kernel: Kernel, like: Array, dimensions: int, **defines: int | np.dtype[Any]) -> Variant:
    """A kernel that includes real.h, for coordinates of `like`'s device and type."""
    return kernel.on(like.device, REAL=like.dtype, DIM=dimensions, **defines)


def tiles(kernel: Variant, count: int) -> tuple[int]:
    return (ceil_div(count, kernel["TILE"]),)


def axis_keys(
    points: Array, axes: range, order: Array | None = None, cell: float = 0
) -> tuple[Array, Array]:
    """Keys that sort the points along each of these axes, and counts for `usable_count`."""
    count, key = len(points), np.dtype(f"u{points.dtype.itemsize}")
    kernel = typed(_AXIS_KEYS, points, points.shape[1], KEY=key)
    stride = round_up(count, GROUP)
    keys = Array.empty(points.device, (len(axes), stride), key)
    unusable = Array.empty(points.device, tiles(kernel, count), np.uint32)
    sizes = count, stride, axes.start, len(axes)
    kernel(unusable.shape, points, order, keys, unusable, *sizes, cell).run()
    return keys, unusable


def usable_count(points: Array, unusable: Array, name: str, skip_invalid: bool) -> int:
    """How many points sort before the unusable ones, which are an error unless skipped."""
    skipped = int(unusable.numpy().sum())
    if skipped and not skip_invalid:
        values, largest = points.numpy(), LARGEST_COORDINATE[points.dtype]
        row = int(np.argmin((np.abs(values) <= largest).all(axis=1)))
        others = f", as {skipped - 1:,} more rows are not" if skipped > 1 else ""
        raise ValueError(
            f"row {row} of {name} is {values[row].tolist()}, which is not finite and within "
            f"±{largest:g}{others}: remove such rows, or pass skip_invalid=True"
        )
    return len(points) - skipped
