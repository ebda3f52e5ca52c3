"""`glimt.estimate_normals`: principal components of each neighbourhood (Hoppe et al. 1992)."""

import math
from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel
from glimt.runtime.signatures import like_input
from glimt.spatial.cloud import Cloud, points_of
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
    typed,
)
from glimt.util import arguments

_FIT = Kernel("spatial/clouds/normals.c", "fit_normals", **PER_POINT)


@like_input
def estimate_normals(
    points: Any,
    *,
    k: int = 30,
    radius: float = math.inf,
    viewpoint: Any = None,
    skip_invalid: bool = False,
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The unit normal of the plane that best fits each point's nearest neighbours.

    Parameters
    ----------
    points : Cloud, or (N, 3) or (N, 2) array
    k : int
        How many neighbours, counting the point itself.
    radius : float
        Of those, use only the ones at most this far away.
    viewpoint : (x, y, z), optional
        Normals face it. By default the cloud's own, else the origin, where a scan has its sensor.
    skip_invalid : bool
        Give rows that hold NaN or infinity a NaN normal, in place of an error.
    out, device, stream : optional

    Returns
    -------
    array
        Of the points' shape and type. NaN where the neighbours span no plane, because they are
        fewer than three, coincide or lie on a line.

    Examples
    --------
    >>> floor = np.array([[0.0, 0, -1], [1, 0, -1], [0, 1, -1], [1, 1, -1]])
    >>> glimt.estimate_normals(floor)[0].tolist()
    [0.0, 0.0, 1.0]
    """
    if viewpoint is None and isinstance(points, Cloud):
        viewpoint = points.viewpoint
    points = points_of(points)
    with Call(device_for(device, stream, points, out), stream, points, out=out) as call:
        view = points_view(points, "points", (3, 2))
        dtype, dimensions = coordinate_type(view), view.shape[1]
        k = arguments.integer("k", k, dimensions)
        radius = radius_in(dtype, "radius", radius)
        towards = _viewpoint(viewpoint, dimensions)
        array = as_coordinates(call, view, dtype)
        normals = call.output(array.shape, dtype)
        fit_normals(tree_of(array, "points", skip_invalid), array, normals, k, radius, towards)
        return call.result(normals)


def fit_normals(
    tree: Tree,
    points: Array,
    normals: Array,
    k: int,
    radius: float = math.inf,
    viewpoint: tuple[float, ...] = (0, 0, 0),
) -> None:
    """`points` are the tree's own."""
    k = max(min(k, tree.held), 1)
    _, neighbors = search.nearest(tree, search.queries_of(tree, points), k, radius)
    fit = typed(_FIT, points, tree.dimensions)
    fit(tiles(fit, len(points)), points, neighbors, normals, len(points), k, *viewpoint).run()


def _viewpoint(given: Any, dimensions: int) -> tuple[float, ...]:
    if given is None:
        return 0, 0, 0
    if np.shape(given) != (dimensions,):
        raise ValueError(f"viewpoint={given!r} must be one point of {dimensions} coordinates")
    return (*(arguments.number("viewpoint", value, -1e18, 1e18) for value in given), 0)[:3]
