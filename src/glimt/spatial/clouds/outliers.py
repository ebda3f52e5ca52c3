"""`glimt.remove_outliers`: statistical (Rusu et al. 2008) and radius outlier removal."""

import math
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel
from glimt.spatial.cloud import Cloud, Points, points_of
from glimt.spatial.kdtree import search
from glimt.spatial.kdtree.api import radius_in, tree_of
from glimt.spatial.kdtree.build import Tree
from glimt.spatial.points import (
    PER_POINT,
    as_coordinates,
    coordinate_type,
    device_for,
    points_view,
    tiles,
)
from glimt.util import arguments

_MEANS = Kernel("spatial/clouds/mean_distances.c", "mean_distances", **PER_POINT)


class _Options(TypedDict, total=False):
    k: int
    std_ratio: float
    radius: float | None
    skip_invalid: bool
    device: Device | str | None
    stream: object


@overload
def remove_outliers(
    points: Points, *, return_index: Literal[False] = ..., **options: Unpack[_Options]
) -> Points: ...
@overload
def remove_outliers(
    points: Points, *, return_index: Literal[True], **options: Unpack[_Options]
) -> tuple[Points, Any]: ...
@overload
def remove_outliers(
    points: object, *, return_index: bool = ..., **options: Unpack[_Options]
) -> Any: ...
def remove_outliers(
    points: Any,
    *,
    k: int = 15,
    std_ratio: float = 2.0,
    radius: float | None = None,
    return_index: bool = False,
    skip_invalid: bool = False,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The points without the isolated ones, in their order.

    Parameters
    ----------
    points : Cloud, or (N, D) array
        The result is of the same kind.
    k : int
        How many neighbours judge a point, not counting itself.
    std_ratio : float
        A point stays if its mean distance to them is at most this many standard deviations above
        the cloud's average.
    radius : float, optional
        In place of that test: a point stays if it has `k` others at most this far away.
    return_index : bool
        Also return the int32 rows that stayed.
    skip_invalid : bool
        Remove rows that hold NaN or infinity, in place of an error.
    device, stream : optional

    Examples
    --------
    >>> glimt.remove_outliers(np.array([[0.0], [1], [9], [2]]), k=1, radius=1.5).ravel().tolist()
    [0.0, 1.0, 2.0]
    """
    k = arguments.integer("k", k, 1)
    std_ratio = arguments.number("std_ratio", std_ratio, 0)
    device = device_for(device, stream, points_of(points))
    with Call(device, stream, points_of(points)) as call:
        view = points_view(points_of(points), "points")
        dtype = coordinate_type(view)
        reach = None if radius is None else radius_in(dtype, "radius", radius)
        array = as_coordinates(call, view, dtype)
        tree = tree_of(array, "points", skip_invalid)
        queries = search.queries_of(tree, array)
        if reach is None:
            stays = _near_enough(tree, queries, k, std_ratio)
        else:
            stays = search.count_within(tree, queries, reach).numpy() > min(k, tree.held)
        rows: Any = np.flatnonzero(stays).astype(np.int32)
        if isinstance(points, Cloud):
            parts = points.points, points.colors, points.normals
            xyz, colors, normals = (
                None if p is None else view_of(p, "points")[rows] for p in parts
            )
            kept = Cloud(xyz, colors, normals, points.viewpoint)
        else:
            kept = view[rows]  # type: ignore[assignment]
        if not return_index:
            return kept
        return kept, rows if call.returns_numpy else Array.from_host(call.device, rows)


def _near_enough(
    tree: Tree, queries: search.Queries, k: int, std_ratio: float
) -> NDArray[np.bool_]:
    k = max(min(k + 1, tree.held), 1)
    distances, _ = search.nearest(tree, queries, k, math.inf)
    means = Array.empty(distances.device, queries.shape, distances.dtype)
    kernel = _MEANS.on(means.device, REAL=means.dtype)
    kernel(tiles(kernel, len(means)), distances, means, len(means), k).run()
    spacing = means.numpy().astype(np.float64)
    usable = spacing[np.isfinite(spacing)]
    if not usable.size:
        return np.zeros(len(spacing), bool)
    # The mean of equal values can round to less than any of them.
    return np.asarray(spacing <= max(usable.mean() + std_ratio * usable.std(), usable.min()))
