"""Building a balanced kd-tree (Bentley 1975) on the device. tree.h describes the result.

An upper level splits all its nodes at once: it selects each one's median along its widest axis, and
partitions the points stably, reading and writing them in order. Once a node fits in team memory,
one team builds all that lies below it. Ties go by index, so every device builds the same tree.
"""

from typing import Any, NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Variant, ceil_div, round_up
from glimt.runtime.source import struct_type
from glimt.spatial.points import GROUP, MOST_POINTS, axis_keys, tiles, typed, usable_count

_GPU_BIN_BITS = 9
_UPPER = {
    "gpu": {"TEAM_X": 256, "TILE": 256 * GROUP, "BIN_BITS": _GPU_BIN_BITS, "ABREAST": 4},
    "cpu": {"TILE": 16384, "BIN_BITS": 10},
}
_SAMPLE = Kernel(
    "spatial/kdtree/sample_splitters.c",
    "sample_splitters",
    gpu={"TEAM_X": 32, "TEAM_Y": 8, "BIN_BITS": _GPU_BIN_BITS, "SAMPLES": 1024},
)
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


class Tree(NamedTuple):
    coordinates: Array
    indices: Array
    boxes: Array
    lowest: Array
    splits: Array
    held: int  # points in the tree
    depth: int
    leaf_bits: int
    rows: int  # of the input, with those skipped; also the index that pads results

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self[:5]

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
    # Reading the count waits for the device, so a mere check comes just before the last launch.
    count = usable_count(points, unusable, name, True) if skip_invalid else len(points)
    tree = _empty_tree(points, count, leaf_size)
    subtrees = _subtree_kernel(tree, keys)
    bits = tree.depth + tree.leaf_bits
    subtree_bits = min(max(subtrees["TILE"].bit_length() - 1, tree.leaf_bits), bits)
    levels = bits - subtree_bits
    placed = _split_upper_levels(tree, keys, levels)
    last = subtrees(
        (ceil_div(count, 1 << subtree_bits),),
        *(points, *placed, *tree.arrays),
        *(count, keys.shape[1], 1 << levels, subtree_bits, tree.leaf_bits),
    )
    if not skip_invalid:
        usable_count(points, unusable, name, False)
    last.run()
    return tree


def _empty_tree(points: Array, count: int, leaf_size: int) -> Tree:
    rows, dimensions = points.shape
    depth = max(ceil_div(count, leaf_size) - 1, 0).bit_length()
    places, inner = round_up(count, leaf_size), 1 << depth
    coordinates, indices, boxes, lowest, splits = Array.empty_together(
        points.device,
        ((places // GROUP, dimensions, GROUP), points.dtype),
        ((places,), np.int32),
        ((inner, dimensions, 4), points.dtype),
        ((2 * inner,), np.int32),
        ((inner, 2), points.dtype),
    )
    sizes = count, depth, leaf_size.bit_length() - 1, rows
    return Tree(coordinates, indices, boxes, lowest, splits, *sizes)


def _typed(kernel: Kernel, tree: Tree, keys: Array, **defines: int) -> Variant:
    return typed(kernel, tree.boxes, tree.dimensions, KEY=keys.dtype, **defines)


def _subtree_kernel(tree: Tree, keys: Array) -> Variant:
    """On a GPU, more dimensions leave room for fewer points."""
    is_gpu = keys.device.traits.kind == "gpu"
    halvings = (tree.dimensions > 3) + (tree.dimensions > 6) if is_gpu else 0
    return _typed(_SUBTREES, tree, keys, TILE=_SUBTREES.shape(keys.device)["TILE"] >> halvings)


def sampled_splitters(keys: Array, count: int, real: np.dtype[Any]) -> Array:
    """The edges of a GPU's bins along each axis, as bins.h describes them."""
    dimensions, stride = keys.shape
    sample = _SAMPLE.on(keys.device, REAL=real, DIM=dimensions, KEY=keys.dtype)
    pivot = struct_type("spatial/kdtree/cuts.h", "Pivot", KEY=keys.dtype)
    splitters = Array.empty(keys.device, (dimensions, 1 << sample["BIN_BITS"]), pivot)
    teams = sample["SAMPLES"] // sample["TEAM_X"], dimensions
    sample(teams, keys, splitters, count, stride).run()
    return splitters


def _split_upper_levels(tree: Tree, keys: Array, levels: int) -> _Points:
    """The points, each in its node that many levels down."""
    is_gpu = keys.device.traits.kind == "gpu"
    splitters = sampled_splitters(keys, tree.rows, tree.boxes.dtype) if is_gpu and levels else None
    steps = _LIST, _SELECT, _PARTITION if is_gpu else _PARTITION_ON_CPU
    listing, select, partition = (_typed(kernel, tree, keys) for kernel in steps)
    (most_tiles,), stride = tiles(listing, tree.rows), keys.shape[1]
    spare_keys, indices, histograms, cuts, lefts, bounds = Array.empty_together(
        keys.device,
        (keys.shape, keys.dtype),
        (tree.indices.shape, np.int32),
        ((ceil_div(1 << levels, 2), 1 << listing["BIN_BITS"]), np.int32),
        ((2 << levels,), struct_type("spatial/kdtree/cuts.h", "Cut", KEY=keys.dtype)),
        ((most_tiles,), np.int32),
        ((4 * tree.dimensions, most_tiles), keys.dtype),
    )
    # The tree's own indices serve every other level, but not the last, from which they are filled.
    first, second = (tree.indices, indices) if levels % 2 else (indices, tree.indices)
    current, spare = _Points(keys, second), _Points(spare_keys, first)
    inner_nodes = tree.boxes, tree.lowest, tree.splits
    for level in range(-1, levels):  # cuts.h explains the first
        if level < 0:
            count, first_node, bits = tree.rows, 0, MOST_POINTS.bit_length()
        else:
            count, first_node, bits = tree.held, 1 << level, tree.depth + tree.leaf_bits - level
        sizes, drops = (count, stride, first_node, bits), count > tree.held
        across, nodes = tiles(listing, count), (ceil_div(count, 1 << bits),)
        given = current.keys, current.indices if level >= 0 else None
        children = histograms if level + 1 < levels else None
        found = cuts, *spare, lefts, bounds  # the candidates lie in the spare arrays
        listing(across, *given, splitters, histograms, *found, *sizes, drops).run()
        select(nodes, *given, children, *found, *inner_nodes, *sizes, drops).run()
        partition(across, *given, splitters, cuts, lefts, *spare, children, *sizes).run()
        current, spare = spare, current
    return current
