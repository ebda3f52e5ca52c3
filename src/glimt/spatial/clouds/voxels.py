"""`glimt.voxel_downsample`: a voxel grid filter, by sorting and a segmented mean."""

from typing import Any, overload

import numpy as np

from glimt.primitives.scan.offsets import offsets_of
from glimt.primitives.sort.radix_sort import radix_order
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel
from glimt.spatial.cloud import Cloud, Points, points_of
from glimt.spatial.points import (
    PER_POINT,
    as_coordinates,
    axis_keys,
    coordinate_type,
    device_for,
    points_view,
    tiles,
    typed,
    usable_count,
)
from glimt.util import arguments

_STARTS = Kernel("spatial/clouds/voxel_starts.c", "voxel_starts", **PER_POINT)
_MEANS = Kernel("spatial/clouds/voxel_means.c", "voxel_means", **PER_POINT)


@overload
def voxel_downsample(
    points: Points,
    voxel_size: float,
    *,
    skip_invalid: bool = ...,
    device: Device | str | None = ...,
    stream: object = ...,
) -> Points: ...
@overload
def voxel_downsample(
    points: object,
    voxel_size: float,
    *,
    skip_invalid: bool = ...,
    device: Device | str | None = ...,
    stream: object = ...,
) -> Any: ...
def voxel_downsample(
    points: Any,
    voxel_size: float,
    *,
    skip_invalid: bool = False,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The mean of the points in each occupied voxel.

    A point's voxel is ``floor(point / voxel_size)``, computed in the points' type. The result is
    sorted by voxel, as by ``np.unique(..., axis=0)``.

    Parameters
    ----------
    points : Cloud, or (N, D) array
        The result is of the same kind. A cloud's colours and normals are averaged too.
    voxel_size : float
    skip_invalid : bool
        Leave out rows that hold NaN or infinity, in place of an error.
    device, stream : optional

    Examples
    --------
    >>> glimt.voxel_downsample(np.array([[5, 0.5], [0.25, 0], [0.75, 0.5]]), 1).tolist()
    [[0.5, 0.25], [5.0, 0.5]]
    """
    voxel_size = arguments.number("voxel_size", voxel_size, 1e-18, 1e18)
    device = device_for(device, stream, points_of(points))
    with Call(device, stream, points_of(points)) as call:
        view = points_view(points_of(points), "points")
        array = as_coordinates(call, view, coordinate_type(view))
        order, count = _by_voxel(array, voxel_size, skip_invalid)
        starts = Array.empty(call.device, (count,), np.int32)
        mark = typed(_STARTS, array, array.shape[1])
        mark(tiles(mark, count), array, order, starts, count, voxel_size).run()
        voxels, occupied = offsets_of(starts)

        def means_of(given: Any, unit: bool = False) -> Array:
            values = as_coordinates(call, view_of(given, "points"), array.dtype)
            means = Array.empty(call.device, (occupied, values.shape[1]), array.dtype)
            kernel = typed(_MEANS, values, values.shape[1])
            kernel(tiles(kernel, count), values, order, voxels, means, count, unit).run()
            return means

        thinned = call.result(means_of(array))
        if not isinstance(points, Cloud):
            return thinned
        colors = normals = None
        if points.colors is not None:
            colors = _as_type_of(points.colors, means_of(points.colors), call)
        if points.normals is not None:
            normals = call.result(means_of(points.normals, unit=True))
        return Cloud(thinned, colors, normals, points.viewpoint)


def _by_voxel(points: Array, voxel_size: float, skip_invalid: bool) -> tuple[Array, int]:
    """Stable sorts from the last axis to the first need no bounds, so no extent is too large."""
    order = None
    for axis in reversed(range(points.shape[1])):
        keys, unusable = axis_keys(points, range(axis, axis + 1), order, voxel_size)
        order = radix_order(keys, len(points), 8 * keys.dtype.itemsize, order)
    assert order is not None
    return order, usable_count(points, unusable, "points", skip_invalid)


def _as_type_of(colors: Any, means: Array, call: Call) -> Any:
    dtype, values = view_of(colors, "colors").dtype.newbyteorder("="), means.numpy()
    values = (values if dtype.kind == "f" else np.rint(values)).astype(dtype)
    return values if call.returns_numpy else Array.from_host(call.device, values)
