"""A regular grid as queries."""

import math
from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import round_up
from glimt.spatial.kdtree.build import Tree
from glimt.spatial.kdtree.search import PATCH, Queries
from glimt.util import arguments

MOST_CELLS = 1 << 30
_FORMS = {1: "(W,)", 2: "(H, W)", 3: "(D, H, W)"}


def grid_queries(tree: Tree, shape: Any, bounds: Any) -> Queries:
    """Only the centres along each axis are stored, rounded once from float64."""
    dimensions = tree.dimensions
    if dimensions not in _FORMS:
        raise ValueError(f"a grid needs a tree of 1 to 3 dimensions, not {dimensions}")
    if np.ndim(shape) != 1 or len(shape) != dimensions:
        raise ValueError(f"shape={shape!r} must be {_FORMS[dimensions]} for {dimensions}-D points")
    lengths = tuple(arguments.integer("shape", length, 0) for length in shape)
    depth, height, width = (1, 1, *lengths)[-3:]
    items = depth * round_up(height, PATCH[0]) * round_up(width, PATCH[1])
    if max(items, *lengths) > MOST_CELLS:
        raise ValueError(
            f"shape={shape!r} has {math.prod(lengths):,} cells; the most is {MOST_CELLS:,}, with "
            f"the height counted in {PATCH[0]}s and the width in {PATCH[1]}s: query it in parts"
        )
    centres = [
        start + (np.arange(length) + 0.5) * (end - start) / max(length, 1)
        for length, (start, end) in zip(lengths[::-1], _edges(bounds, dimensions), strict=True)
    ]
    table = np.concatenate(centres).astype(tree.coordinates.dtype)
    values = Array.from_host(tree.coordinates.device, table)
    return Queries(values, lengths, None, items, width, height)


def _edges(bounds: Any, dimensions: int) -> Any:
    try:
        edges = np.asarray(bounds, np.float64)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if edges.shape != (dimensions, 2) or not np.isfinite(edges).all():
        form = ", ".join(f"({axis}0, {axis}1)" for axis in "xyz"[:dimensions])
        raise ValueError(f"bounds={bounds!r} must be finite, and of the form ({form})")
    return edges
