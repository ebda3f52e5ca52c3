import numpy as np

import glimt
from glimt.spatial.kdtree.api import tree_of
from glimt.spatial.kdtree.search import spatial_order
from tests.helpers import arrays_of


def neighbors(device, rng):
    points = rng.integers(0, 9, (70, 3)).astype(np.float32)
    tree = glimt.KDTree(points, leaf_size=8, device=device)
    queries = glimt.asarray(rng.integers(0, 9, (5, 3), np.int32), device=device)
    return [
        *tree.query(queries, 3),
        *tree.query_grid((2, 3, 2), [(0, 9)] * 3, 12),
        *arrays_of(tree.query_radius(queries, 2)),
    ]


def large_tree(device, rng):
    """Just over what one team builds."""
    points = glimt.asarray(rng.random((4200, 2), np.float32), device=device)
    with points.device.scope():
        tree = tree_of(points, "points", False, leaf_size=1024)
        return [tree.indices[:4200], spatial_order(tree, points, 40)[0]]


def clouds(device, rng):
    points = rng.random((40, 3), np.float32)
    moved = glimt.icp(points, points + 0.01, max_distance=0.3, max_iterations=1, device=device)
    return [
        moved.T_target_source,
        glimt.voxel_downsample(rng.random((9, 1)), 0.5, device=device),
        np.atleast_1d(len(glimt.remove_outliers(points[:, :1], k=3, device=device))),
    ]


PARTS = [neighbors, large_tree, clouds]
