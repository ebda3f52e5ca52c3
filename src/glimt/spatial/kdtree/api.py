"""`glimt.KDTree`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.errors import DeviceError
from glimt.runtime.interchange import asarray, view_of
from glimt.spatial.cloud import points_of
from glimt.spatial.kdtree import search
from glimt.spatial.kdtree.build import Tree, build
from glimt.spatial.kdtree.grid import grid_queries
from glimt.spatial.points import (
    GROUP,
    MOST_POINTS,
    as_coordinates,
    coordinate_type,
    device_for,
    points_view,
    require_type,
)
from glimt.util import arguments
from glimt.util.public import public

_DEFAULT_LEAF_SIZE = {"gpu": 16, "cpu": 32}
LARGEST_LEAF = 4096
_PICKLE_FORMAT = 1


@public
@dataclass(frozen=True, eq=False, repr=False)
class Neighbors:
    """Each query's neighbours, nearest first, one query after another.

    ``len`` counts the queries, and ``neighbors[i]`` is the distances and indices of query ``i``.
    ``neighbors[a:b]`` is the `Neighbors` of those queries.
    Queries with several leading axes are counted in C order.

    Attributes
    ----------
    offsets : (Q + 1,) int64
        Query ``i`` has the neighbours from ``offsets[i]`` up to ``offsets[i + 1]``.
    indices : (M,) int32
    distances : (M,) in the points' type
    """

    offsets: Any
    indices: Any
    distances: Any

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: int | slice) -> Any:
        if isinstance(query, slice):
            return self._slice_of(range(len(self))[query])
        if not hasattr(query, "__index__") or np.ndim(query):
            raise TypeError(f"neighbors[{query!r}]: the index must be an integer or a slice")
        if not -len(self) <= query < len(self):
            raise IndexError(f"query {query} is out of range for {len(self)} queries")
        query %= len(self)
        start, end = np.asarray(self.offsets[query : query + 2]).tolist()
        return self.distances[start:end], self.indices[start:end]

    def _slice_of(self, queries: range) -> Neighbors:
        if queries.step != 1:
            raise ValueError(f"a slice of Neighbors must have the step 1, not {queries.step}")
        offsets = np.asarray(self.offsets[queries.start : queries.start + len(queries) + 1])
        span, rebased = slice(*offsets[[0, -1]].tolist()), offsets - offsets[0]
        if isinstance(self.offsets, Array):
            rebased = asarray(rebased, device=self.offsets.device)
        return Neighbors(rebased, self.indices[span], self.distances[span])

    def __repr__(self) -> str:
        return f"<glimt.Neighbors: {len(self.indices)} of {len(self)} queries>"


@public
class KDTree:
    """Exact nearest neighbours, built and searched on the device.

    Neighbours are ranked by their squared Euclidean distance in the points' type, and then by
    index. Results depend neither on the device nor on the leaf size.

    Parameters
    ----------
    points : (N, D) array
        D is 1 to 8. float32 and float64 are kept, float16 becomes float32, and integers float64.
        The tree keeps a copy.
    leaf_size : int, optional
        Points in a leaf, at most 4096, rounded up to a power of two of at least 8. By default 16 on
        a GPU, and 32 on ``cpu``.
    skip_invalid : bool
        Leave out rows that hold NaN or infinity, in place of an error. The rest keep their indices.
    device, stream : optional
        Where to build and search, as in `asarray`.

    Attributes
    ----------
    n, m : int
        The number of points and of dimensions, named as in SciPy. ``len`` gives `n` too.
    dtype : numpy.dtype
    device : Device
    leaf_size, nbytes : int

    Examples
    --------
    >>> tree = glimt.KDTree(np.float32([[0, 0], [3, 4], [0, 1]]))
    >>> tree.query([[3, 0]], k=2)
    (array([[3.       , 3.1622777]], dtype=float32), array([[0, 2]], dtype=int32))
    """

    def __init__(
        self,
        points: Any,
        *,
        leaf_size: int | None = None,
        skip_invalid: bool = False,
        device: Device | str | None = None,
        stream: object = None,
    ) -> None:
        if leaf_size is not None:
            leaf_size = arguments.integer("leaf_size", leaf_size, 1, LARGEST_LEAF)
        points = points_of(points)
        with Call(device_for(device, stream, points), stream, points) as call:
            view = points_view(points, "points")
            array = as_coordinates(call, view, coordinate_type(view))
            self._tree = tree_of(array, "points", skip_invalid, leaf_size)
            self._from_host = call.returns_numpy

    @property
    def n(self) -> int:
        return self._tree.rows

    @property
    def m(self) -> int:
        return self._tree.dimensions

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._tree.coordinates.dtype

    @property
    def device(self) -> Device:
        return self._tree.coordinates.device

    @property
    def leaf_size(self) -> int:
        return 1 << self._tree.leaf_bits

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._tree.arrays)

    @property
    def data(self) -> NDArray[Any]:
        """A NumPy copy of the points, in their first order. Skipped rows are NaN."""
        tree = self._tree
        points = np.full((self.n, self.m), np.nan, self.dtype)
        in_leaves = tree.coordinates.numpy().transpose(0, 2, 1).reshape(-1, self.m)
        points[tree.indices.numpy()[: tree.held]] = in_leaves[: tree.held]
        return points

    def __len__(self) -> int:
        return self.n

    def __repr__(self) -> str:
        return f"<glimt.KDTree: {self.n} {self.dtype} points in {self.m}-D on {self.device}>"

    def query(
        self, x: Any, k: int = 1, *, distance_upper_bound: float = math.inf, stream: object = None
    ) -> tuple[Any, Any]:
        """The k nearest points to each query, nearest first.

        Parameters
        ----------
        x : (..., D) array
            Rounded to the points' type. A query that holds NaN or infinity has no neighbours.
        k : int
        distance_upper_bound : float
            Only points strictly nearer than this count.

        Returns
        -------
        distances, indices : (..., k) arrays, or (...) if k is 1
            In the points' type, and int32. A missing neighbour has the distance infinity and the
            index `n`.
        """
        k, radius = self._nearest_options(k, distance_upper_bound)
        with Call(self.device, stream, points_of(x)) as call:
            return self._nearest(call, self._queries(call, x), k, radius)

    def query_grid(
        self,
        shape: tuple[int, ...],
        bounds: Any,
        k: int = 1,
        *,
        distance_upper_bound: float = math.inf,
        stream: object = None,
    ) -> tuple[Any, Any]:
        """`query` at the centre of each cell of a regular grid, with no array of queries.

        The results are NumPy arrays if the tree was made from host data.

        Parameters
        ----------
        shape : (H, W) or (D, H, W)
        bounds : ((x0, x1), (y0, y1)) or ((x0, x1), (y0, y1), (z0, z1))
            The grid's outer edges. Column 0 lies at x0 and row 0 at y0, whichever is the larger.

        Examples
        --------
        >>> tree = glimt.KDTree([[0.0, 0.0], [4.0, 2.0]])
        >>> tree.query_grid((2, 4), ((0, 4), (2, 0)))[1].tolist()
        [[0, 0, 1, 1], [0, 0, 1, 1]]
        """
        k, radius = self._nearest_options(k, distance_upper_bound)
        with Call(self.device, stream, None if self._from_host else self._tree.indices) as call:
            return self._nearest(call, grid_queries(self._tree, shape, bounds), k, radius)

    def query_radius(self, x: Any, r: Any, *, stream: object = None) -> Neighbors:
        """Every point at most `r` from each query, nearest first.

        Parameters
        ----------
        x : (..., D) array
        r : float, or an array that broadcasts to the queries' leading shape

        Raises
        ------
        DeviceError
            With the result's size, if that does not fit in the device's memory.

        Examples
        --------
        >>> tree = glimt.KDTree([[0.0], [1.0], [2.0], [3.0]])
        >>> found = tree.query_radius([[0.0], [2.25]], [1, 0.5])
        >>> found.offsets.tolist(), found.indices.tolist()
        ([0, 2, 3], [0, 1, 2])
        """
        with Call(self.device, stream, points_of(x)) as call:
            queries = self._queries(call, x)
            radius = self._radius(call, r, queries.shape)
            offsets, distances, indices = search.all_within(self._tree, queries, radius)
            return Neighbors(*map(call.result, (offsets, indices, distances)))

    def count_radius(self, x: Any, r: Any, *, stream: object = None) -> Any:
        """How many points `query_radius` would give each query: int32, of their leading shape."""
        with Call(self.device, stream, points_of(x)) as call:
            queries = self._queries(call, x)
            radius = self._radius(call, r, queries.shape)
            return _delivered(call, search.count_within(self._tree, queries, radius))

    def to(self, device: Device | str) -> KDTree:
        """This tree on another device. Its arrays are copied, not rebuilt."""
        target = get_device(device)
        if target is self.device:
            return self
        require_type(target, self.dtype)
        on_host = [array.numpy() for array in self._tree.arrays]
        with target.scope():
            arrays = {
                field: Array.from_host(target, values)
                for field, values in zip(Tree._fields, on_host, strict=False)
            }
        moved = object.__new__(KDTree)
        moved._tree = self._tree._replace(**arrays)  # type: ignore[arg-type]
        moved._from_host = self._from_host
        return moved

    def __getstate__(self) -> dict[str, Any]:
        """Only the points and options, so that a stored tree outlives changes of layout."""
        return {
            "format": _PICKLE_FORMAT,
            "points": self.data,
            "leaf_size": self.leaf_size,
            "device": str(self.device),
            "from_host": self._from_host,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format") != _PICKLE_FORMAT:
            raise ValueError(
                f"this KDTree was pickled in format {state.get('format')}, and this glimt reads "
                f"format {_PICKLE_FORMAT}: upgrade glimt"
            )
        try:
            device = get_device(state["device"])
        except (DeviceError, ValueError):  # stored on another machine
            device = get_device(None)
        rebuilt = KDTree(
            state["points"], leaf_size=state["leaf_size"], skip_invalid=True, device=device
        )
        self._tree, self._from_host = rebuilt._tree, state["from_host"]

    def _queries(self, call: Call, x: Any) -> search.Queries:
        view = view_of(points_of(x), "x")
        if view.shape[-1:] != (self.m,):
            raise ValueError(f"x has shape {view.shape}; it must be (..., {self.m}), as the points")
        if view.size > MOST_POINTS * self.m:
            raise ValueError(f"x has {view.size // self.m:,} queries; the most is {MOST_POINTS:,}")
        return search.queries_of(self._tree, as_coordinates(call, view, self.dtype))

    def _nearest_options(self, k: int, bound: float) -> tuple[int, float]:
        k = arguments.integer("k", k, 1, MOST_POINTS)
        bound = radius_in(self.dtype, "distance_upper_bound", bound)
        if bound < math.inf:  # the bound is strict, and the kernel's radius is not
            bound = float(np.nextafter(self.dtype.type(bound), self.dtype.type(-1)))
        return k, bound

    def _nearest(
        self, call: Call, queries: search.Queries, k: int, radius: float
    ) -> tuple[Any, Any]:
        shape = queries.shape if k == 1 else (*queries.shape, k)
        distances, indices = search.nearest(self._tree, queries, k, radius)
        return _delivered(call, distances.part(0, shape)), _delivered(call, indices.part(0, shape))

    def _radius(self, call: Call, r: Any, shape: tuple[int, ...]) -> float | Array:
        view = view_of(r, "r")
        if not view.ndim:
            return radius_in(self.dtype, "r", np.asarray(view).item())
        radii = np.asarray(view)
        if not (radii >= 0).all():
            raise ValueError(f"r holds {radii[~(radii >= 0)][0]}; every radius must be at least 0")
        if view.shape != shape:
            try:
                view = np.broadcast_to(radii, shape)
            except ValueError:
                raise ValueError(
                    f"r has shape {radii.shape}; it must be one number, or one a query: {shape}"
                ) from None
        return as_coordinates(call, view, self.dtype)


def tree_of(points: Array, name: str, skip_invalid: bool, leaf_size: int | None = None) -> Tree:
    wanted = leaf_size or _DEFAULT_LEAF_SIZE[points.device.traits.kind]
    return build(points, max(1 << (wanted - 1).bit_length(), GROUP), name, skip_invalid)


def radius_in(dtype: np.dtype[Any], name: str, value: Any) -> float:
    """A distance of at least 0, rounded to the points' type. It may be infinite."""
    if isinstance(value, float | np.floating) and value == math.inf:
        return math.inf
    radius = arguments.number(name, value, 0)
    return float(dtype.type(radius)) if radius <= float(np.finfo(dtype).max) else math.inf


def _delivered(call: Call, array: Array) -> Any:
    """For a single query, a NumPy scalar, as SciPy gives."""
    result = call.result(array)
    return result[()] if call.returns_numpy and not array.shape else result
