"""Building a balanced kd-tree (Bentley 1975) from presorted lists (Brown 2015), on the device.

The points are sorted once along every axis. Then each level splits all its nodes at once, and
partitions the sorted lists stably, so that they stay sorted within each child. The work depends on
the number of points alone, never on where they lie. tree.h describes the result.
"""

from typing import NamedTuple

import numpy as np

from glimt.primitives.sort.radix_sort import radix_order
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div, round_up
from glimt.spatial.points import GROUP, axis_keys, tiles, typed, usable_count

_PLACES = {"gpu": {"TEAM_X": 256, "TILE": 256 * GROUP}, "cpu": {"TILE": 65536}}
_SPLIT = Kernel("spatial/kdtree/split_nodes.c", "split_nodes", **_PLACES)
_COUNT = Kernel("spatial/kdtree/count_sides.c", "count_sides", **_PLACES)
_PARTITION = Kernel("spatial/kdtree/partition_lists.c", "partition_lists", **_PLACES)
_NODES = {"gpu": {"TEAM_X": 64, "TILE": 64}, "cpu": {"TILE": 1024}}
_FILL = Kernel("spatial/kdtree/fill_leaves.c", "fill_leaves", **_NODES)
_LOWEST = Kernel("spatial/kdtree/lowest_indices.c", "lowest_indices", **_NODES)
_LEVELS_A_LAUNCH = 6


class Tree(NamedTuple):
    coordinates: Array
    indices: Array
    boxes: Array
    lowest: Array
    splits: Array
    axes: Array
    held: int  # points in the tree
    depth: int
    leaf_bits: int
    rows: int  # of the input, with those skipped; also the index that pads results

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self[:6]

    @property
    def dimensions(self) -> int:
        return self.coordinates.shape[1]


def build(points: Array, leaf_size: int, name: str, skip_invalid: bool) -> Tree:
    """`leaf_size` is a power of two, and at least GROUP."""
    rows, dimensions = points.shape
    keys, unusable = axis_keys(points, range(dimensions))
    lists = radix_order(keys, rows, 8 * keys.dtype.itemsize)
    del keys
    count = usable_count(points, unusable, name, skip_invalid)

    depth = max(ceil_div(count, leaf_size) - 1, 0).bit_length()
    places, inner = round_up(count, leaf_size), 1 << depth
    coordinates, indices, boxes, lowest, splits, axes = Array.empty_together(
        points.device,
        ((places // GROUP, dimensions, GROUP), points.dtype),
        ((places,), np.int32),
        ((inner, dimensions, 4), points.dtype),
        ((2 * inner,), np.int32),
        ((inner,), points.dtype),
        ((inner,), np.uint8),
    )
    sizes = count, depth, leaf_size.bit_length() - 1
    tree = Tree(coordinates, indices, boxes, lowest, splits, axes, *sizes, rows)
    lists = _split_levels(tree, points, lists)
    fill = typed(_FILL, points, dimensions)
    fill(tiles(fill, inner), points, lists, coordinates, indices, boxes, lowest, *sizes).run()
    reduce = _LOWEST.on(points.device)
    for level in range(depth, 0, -_LEVELS_A_LAUNCH):
        first = 1 << max(level - _LEVELS_A_LAUNCH, 0)
        reduce(tiles(reduce, (1 << level) - first), lowest, first, level).run()
    return tree


def _split_levels(tree: Tree, points: Array, lists: Array) -> Array:
    device, (dimensions, stride) = points.device, lists.shape
    split = typed(_SPLIT, points, dimensions)
    count, partition = _COUNT.on(device), _PARTITION.on(device)
    across, sizes = tiles(split, tree.held), (tree.held, stride)
    moved, sides, *side_counts = Array.empty_together(
        device,
        (lists.shape, np.int32),
        ((stride,), np.uint8),
        ((dimensions, *across), np.int32),
        ((dimensions, stride // GROUP), np.uint8),
    )
    nodes = tree.boxes, tree.splits, tree.axes
    for level in range(tree.depth):
        bits = tree.depth - level + tree.leaf_bits
        every_list = (*across, dimensions if level + 1 < tree.depth else 1)  # leaves need only one
        split(across, points, lists, sides, *nodes, *sizes, level, bits).run()
        if 1 << bits > split["TILE"]:
            count(every_list, lists, sides, tree.axes, *side_counts, *sizes, level, bits).run()
        partition(
            every_list, lists, sides, tree.axes, *side_counts, moved, *sizes, level, bits
        ).run()
        lists, moved = moved, lists
    return lists
