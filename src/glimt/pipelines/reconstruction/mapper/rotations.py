"""Rotation averaging, by iteratively reweighted least squares (Chatterjee and Govindu 2013).

It starts from the spanning tree of the most trusted pairs, under a loss that lets go of far ones.
An L1 start would follow the majority, which repeated structure can win.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.sparse.linalg import splu

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.correspondences import Mask
from glimt.pipelines.reconstruction.mapper.view_graph import LOOP_ERROR, ViewGraph

_SCALES = np.radians([12, 8, 5, 3, 2, 1.5, 1, 1])  # of the Geman-McClure loss, one a step


def largest_component(graph: ViewGraph, photos: Mask) -> Mask:
    """Of the graph among these photos."""
    graph = graph.among(photos)
    labels = connected_components(_matrix(graph, graph.inliers, len(photos)), False)[1]
    return np.asarray((labels == np.bincount(labels).argmax()) & photos)


def averaged_rotations(graph: ViewGraph, photos: int) -> tuple[Floats, ViewGraph]:
    """T_camera_world with no translations, and the pairs that agree, with the pose that does first.

    The graph is connected. Photos outside it get the identity.
    """
    turns = graph.poses * (np.arange(4) < 3)
    turns[..., 3, 3] = 1
    found, rows = _along_spanning_tree(graph, turns[:, 0], photos), np.arange(len(turns))
    incidence = csr_array(
        (np.tile([-1.0, 1.0], len(rows)), (rows.repeat(2), graph.photos.ravel())),
        (len(rows), photos),
    )
    is_held = np.bincount(graph.photos.ravel(), minlength=photos) == 0
    is_held[graph.photos[graph.trust.argmax(), 0]] = True
    precisions = np.sqrt(np.minimum(graph.inliers, 1000))
    for scale in (*_SCALES, None):
        source, target = found[graph.photos.T][:, :, None]
        gaps = poses.to_twist(target.mT @ turns @ source)[..., :3]
        nearer = poses.lengths(gaps).argmin(axis=1)
        gaps = gaps[rows, nearer]
        if scale is None:
            break
        weights = precisions / (1 + np.vecdot(gaps, gaps) / scale**2) ** 2
        weighted = incidence.T @ diags_array(weights)
        laplacian = weighted @ incidence + diags_array(is_held + 1e-9)
        steps = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", 0).solve(weighted @ gaps)
        found = found @ poses.from_twist(np.hstack([steps, np.zeros_like(steps)]))
    ordered = np.where(nearer[:, None, None, None], graph.poses[:, ::-1], graph.poses)
    return poses.straightened(found), graph._replace(poses=ordered).where(
        poses.lengths(gaps) < LOOP_ERROR
    )


def _along_spanning_tree(graph: ViewGraph, turns: Floats, photos: int) -> Floats:
    order = np.argsort(-graph.trust, kind="stable")
    ranks = np.empty(len(order))
    ranks[order] = np.arange(1, len(order) + 1)
    tree = minimum_spanning_tree(_matrix(graph, ranks, photos))
    reached, parents = breadth_first_order(tree, graph.photos[order[0], 0], False)
    reached, found = reached[1:], np.tile(np.eye(4), (photos, 1, 1))
    pairs = order[(tree + tree.T).tocsr()[reached, parents[reached]].astype(int).ravel() - 1]
    for photo, pair in zip(reached.tolist(), pairs.tolist(), strict=True):
        turn = turns[pair] if graph.photos[pair, 1] == photo else turns[pair].T
        found[photo] = turn @ found[parents[photo]]
    return found


def _matrix(graph: ViewGraph, values: Floats, photos: int) -> csr_array:
    return csr_array((values, tuple(graph.photos.T.astype(np.int32))), (photos, photos))
