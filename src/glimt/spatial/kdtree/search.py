"""k-nearest and radius search in a kd-tree (Friedman, Bentley and Finkel 1977), on its device."""

import math
from typing import NamedTuple

import numpy as np

from glimt.primitives.scan.offsets import offsets_of
from glimt.primitives.sort.radix_sort import radix_order
from glimt.runtime.array import Array
from glimt.runtime.errors import DeviceError
from glimt.runtime.kernel import Kernel
from glimt.spatial.kdtree.build import Tree
from glimt.spatial.points import tiles, typed

_ONLY_COUNT, _IN_REGISTERS, _IN_TEAM_MEMORY, _IN_RESULT = range(4)  # collect.h's
_REGISTER_SLOTS = (1, 8)
_HEAP_SLOTS = {"gpu": (16, 32, 64, 128, 256), "cpu": (1024,)}
_TEAM_MEMORY = 32 * 1024
_FEWEST_WORTH_SORTING = {"gpu": 32768, "cpu": 8192}
_MOST_SORTED_LEVELS = 16
PATCH = (4, 8)  # search.c's cells down and across

_SEARCH = Kernel(
    "spatial/kdtree/search.c",
    "search",
    gpu={"TEAM_X": 64, "TILE": 64, "PATIENCE": 6},
    cpu={"TILE": 128, "PATIENCE": 0},
)
_LOCATE = Kernel(
    "spatial/kdtree/locate.c",
    "locate",
    gpu={"TEAM_X": 256, "TILE": 256, "ABREAST": 1},
    cpu={"TILE": 2048, "ABREAST": 8},
)


class Queries(NamedTuple):
    values: Array  # a point a row, or a grid's centres along each axis
    shape: tuple[int, ...]  # of one result a query
    order: Array | None
    items: int  # for lanes to take
    width: int = 0  # of a grid
    height: int = 0


def queries_of(tree: Tree, points: Array) -> Queries:
    """Points of any leading shape, ordered so that a team's lanes take similar paths."""
    shape = points.shape[:-1]
    count = math.prod(shape)
    worth_it = count >= _FEWEST_WORTH_SORTING[points.device.traits.kind] and tree.depth
    return Queries(points, shape, spatial_order(tree, points, count) if worth_it else None, count)


def spatial_order(tree: Tree, points: Array, count: int) -> Array:
    keys = Array.empty(points.device, (1, count), np.uint32)
    levels = min(tree.depth, _MOST_SORTED_LEVELS)
    locate = typed(_LOCATE, points, tree.dimensions)
    locate(tiles(locate, count), points, tree.splits, keys, count, levels).run()
    return radix_order(keys, count, levels)


def nearest(tree: Tree, queries: Queries, k: int, radius: float) -> tuple[Array, Array]:
    """The distances and indices of the k nearest that are at most `radius` away."""
    results = _results(tree, (*queries.shape, k), "ask for a smaller k, or fewer queries at a time")
    ways = [(_IN_REGISTERS, slots) for slots in _REGISTER_SLOTS]
    ways += [(_IN_TEAM_MEMORY, slots) for slots in _HEAP_SLOTS[results[0].device.traits.kind]]
    keep, slots = next((way for way in ways if k <= way[1]), (_IN_RESULT, 0))
    _search(tree, queries, keep, slots, radius, k, None, *results)
    return results


def count_within(tree: Tree, queries: Queries, radius: float | Array) -> Array:
    counts = Array.empty(queries.values.device, queries.shape, np.int32)
    _search(tree, queries, _ONLY_COUNT, 0, radius, 1, None, None, counts)
    return counts


def all_within(tree: Tree, queries: Queries, radius: float | Array) -> tuple[Array, Array, Array]:
    """Offsets, distances and indices. Counting first gives the result its exact size."""
    offsets, total = offsets_of(count_within(tree, queries, radius))
    results = _results(tree, (total,), "use a smaller r, fewer queries at a time, or count_radius")
    _search(tree, queries, _IN_RESULT, 0, radius, 0, offsets, *results)
    return offsets, *results


def _results(tree: Tree, shape: tuple[int, ...], remedy: str) -> tuple[Array, Array]:
    device, dtype = tree.coordinates.device, tree.coordinates.dtype
    try:
        distances, indices = Array.empty_together(device, (shape, dtype), (shape, np.int32))
    except DeviceError:
        count = math.prod(shape)
        raise DeviceError(
            f"the result has {count:,} neighbours and needs {count * (dtype.itemsize + 4):,} "
            f"bytes, more than {device} has free: {remedy}"
        ) from None
    return distances, indices


def _search(
    tree: Tree,
    queries: Queries,
    keep: int,
    slots: int,
    radius: float | Array,
    k: int,
    *results: Array | None,
) -> None:
    defines = {"KEEP": keep, "SLOTS": slots}
    heap_bytes = slots * 2 * tree.coordinates.dtype.itemsize
    if heap_bytes * _SEARCH.shape(queries.values.device)["TEAM_X"] >= _TEAM_MEMORY:
        lanes = _TEAM_MEMORY // 2 // heap_bytes
        defines |= {"TEAM_X": lanes, "TILE": lanes}
    kernel = typed(_SEARCH, tree.coordinates, tree.dimensions, **defines)
    radii = (radius, 0.0) if isinstance(radius, Array) else (None, radius)
    kernel(
        tiles(kernel, queries.items),
        *tree.arrays[:4],
        tree.held,
        tree.depth,
        tree.leaf_bits,
        tree.rows,
        queries.values,
        queries.order,
        queries.items,
        queries.width,
        queries.height,
        *radii,
        k,
        *results,
    ).run()
