"""Building a balanced kd-tree (Bentley 1975) on the device. tree.h describes the result.

An upper level splits all its nodes at once: it selects each one's median along its widest axis, and
partitions the points stably, reading and writing them in order. Once a node fits in team memory,
one team builds all that lies below it. Ties go by index, so every device builds the same tree.
"""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Variant, ceil_div, round_up
from glimt.runtime.source import struct_type
from glimt.spatial.points import GROUP, MOST_POINTS, axis_keys, tiles, typed, usable_count

_UPPER = {
    "gpu": {"TEAM_X": 256, "TILE": 256 * GROUP, "BIN_BITS": 10, "ABREAST": 4},
    "cpu": {"TILE": 16384, "BIN_BITS": 10},
}
_LIST = Kernel("spatial/kdtree/list_candidates.c", "list_candidates", **_UPPER)
_SELECT = Kernel("spatial/kdtree/select_medians.c", "select_medians", **_UPPER)
_PARTITION = Kernel("spatial/kdtree/partition_points.c", "partition_points", **_UPPER)
_PARTITION_ON_CPU = Kernel("spatial/kdtree/partition_points.cpu.c", "partition_arrays", **_UPPER)
_SUBTREES = Kernel(
    "spatial/kdtree/split_subtrees.c",
    "split_subtrees",
    gpu={"TEAM_X": 256, "TILE": 4096},
    cpu={"TILE": 8192},
)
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


class _Points(NamedTuple):
    """As keys.h describes them."""

    keys: Array
    indices: Array


def build(points: Array, leaf_size: int, name: str, skip_invalid: bool) -> Tree:
    """`leaf_size` is a power of two, and at least GROUP."""
    keys, unusable = axis_keys(points, range(points.shape[1]))
    # Reading the count waits for the device, so a mere check comes after the last launch.
    count = usable_count(points, unusable, name, True) if skip_invalid else len(points)
    tree = _empty_tree(points, count, leaf_size)
    subtrees = _subtree_kernel(tree, keys)
    bits = tree.depth + tree.leaf_bits
    subtree_bits = min(max(subtrees["TILE"].bit_length() - 1, tree.leaf_bits), bits)
    placed, spare = _split_upper_levels(tree, keys, bits - subtree_bits)

    stride = keys.shape[1]
    order = spare.indices if subtree_bits > tree.leaf_bits else None
    if order is not None:
        subtrees(
            (ceil_div(count, 1 << subtree_bits),),
            *(placed.keys, tree.boxes, tree.splits, tree.axes, order),
            *(count, stride, 1 << bits - subtree_bits, subtree_bits, tree.leaf_bits),
        ).run()
    fill = _typed(_FILL, tree, keys, AHEAD=subtrees["TILE"])
    fill(
        tiles(fill, 1 << tree.depth),
        *(points, *placed, order, *tree.arrays[:4]),
        *(stride, count, tree.depth, tree.leaf_bits),
    ).run()
    reduce = _LOWEST.on(points.device)
    for level in range(tree.depth, 0, -_LEVELS_A_LAUNCH):
        first = 1 << max(level - _LEVELS_A_LAUNCH, 0)
        reduce(tiles(reduce, (1 << level) - first), tree.lowest, first, level).run()
    if not skip_invalid:
        usable_count(points, unusable, name, False)
    return tree


def _empty_tree(points: Array, count: int, leaf_size: int) -> Tree:
    rows, dimensions = points.shape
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
    sizes = count, depth, leaf_size.bit_length() - 1, rows
    return Tree(coordinates, indices, boxes, lowest, splits, axes, *sizes)


def _typed(kernel: Kernel, tree: Tree, keys: Array, **defines: int) -> Variant:
    return typed(kernel, tree.boxes, tree.dimensions, KEY=keys.dtype, **defines)


def _subtree_kernel(tree: Tree, keys: Array) -> Variant:
    """On a GPU, more dimensions leave room for fewer points."""
    is_gpu = keys.device.traits.kind == "gpu"
    halvings = (tree.dimensions > 3) + (tree.dimensions > 6) if is_gpu else 0
    return _typed(_SUBTREES, tree, keys, TILE=_SUBTREES.shape(keys.device)["TILE"] >> halvings)


def _split_upper_levels(tree: Tree, keys: Array, levels: int) -> tuple[_Points, _Points]:
    """Returns the points, each in its node that many levels down, and arrays that are spare."""
    steps = _LIST, _SELECT, _PARTITION_ON_CPU if keys.device.traits.kind == "cpu" else _PARTITION
    listing, select, partition = (_typed(kernel, tree, keys) for kernel in steps)
    (most_tiles,), stride = tiles(listing, tree.rows), keys.shape[1]
    indices, spare_keys, spare_indices, histograms, cuts, lefts, bounds = Array.empty_together(
        keys.device,
        ((stride,), np.int32),
        (keys.shape, keys.dtype),
        ((stride,), np.int32),
        ((ceil_div(1 << levels, 2), 1 << listing["BIN_BITS"]), np.int32),
        ((2 << levels,), struct_type("spatial/kdtree/cuts.h", "Cut", KEY=keys.dtype)),
        ((most_tiles,), np.int32),
        ((4 * tree.dimensions, most_tiles), keys.dtype),
    )
    current, spare = _Points(keys, indices), _Points(spare_keys, spare_indices)
    for level in range(-1, levels):  # cuts.h explains the first
        if level < 0:
            count, first_node, bits = tree.rows, 0, MOST_POINTS.bit_length()
        else:
            count, first_node, bits = tree.held, 1 << level, tree.depth + tree.leaf_bits - level
        sizes, drops = (count, stride, first_node, bits), count > tree.held
        across, nodes = tiles(listing, count), (ceil_div(count, 1 << bits),)
        children = histograms if level + 1 < levels else None
        found = cuts, *spare, lefts, bounds  # the candidates lie in the spare arrays
        listing(across, current.keys, histograms, *found, *sizes, drops).run()
        splits = tree.boxes, tree.splits, tree.axes
        select(nodes, current.keys, children, *found, *splits, *sizes, drops).run()
        rows = current.indices if level >= 0 else None
        partition(across, current.keys, rows, cuts, lefts, *spare, children, *sizes).run()
        current, spare = spare, current
    return current, spare
