"""Rotation averaging, by iteratively reweighted least squares (Chatterjee and Govindu 2013).

It starts from the spanning tree of the most trusted pairs, under a loss that ignores outliers.
An L1 start would follow the majority, which repeated structure can win.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.sparse.linalg import splu

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.tracks import Mask
from glimt.pipelines.reconstruction.mapper.view_graph import LOOP_ERROR, ViewGraph
from glimt.util.groups import rows_of_groups

_SCALES = np.radians([12, 8, 5, 3, 2, 1.5, 1, 1])  # of the Geman-McClure loss, one a step


def largest_component(graph: ViewGraph, photos: Mask) -> Mask:
    """Of the graph among these photos."""
    graph = graph.among(photos)
    labels = connected_components(_matrix(graph, graph.inliers, len(photos)), False)[1]
    return np.asarray((labels == np.bincount(labels).argmax()) & photos)


def averaged_rotations(graph: ViewGraph, photos: int) -> tuple[Floats, ViewGraph]:
    """T_camera_world with no translations, and the graph of the pairs that agree with those.

    Of a planar pair's two poses, the one that agrees comes first. The graph must be connected.
    Photos outside it get the identity.
    """
    relative = graph.poses * (np.arange(4) < 3)
    relative[..., 3, 3] = 1
    found, rows = _along_spanning_tree(graph, relative, photos), np.arange(len(relative))
    incidence = csr_array(
        (np.tile([-1.0, 1.0], len(rows)), (rows.repeat(2), graph.photos.ravel())),
        (len(rows), photos),
    )
    is_held = np.bincount(graph.photos.ravel(), minlength=photos) == 0
    is_held[graph.photos[graph.trust.argmax(), 0]] = True
    precisions = np.sqrt(np.minimum(graph.inliers, 1000))
    for scale in (*_SCALES, None):
        source, target = found[graph.photos.T][:, :, None]
        gaps = poses.to_twist(target.mT @ relative @ source)[..., :3]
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
    return poses.orthonormalized(found), graph._replace(poses=ordered).where(
        poses.lengths(gaps) < LOOP_ERROR
    )


def _along_spanning_tree(graph: ViewGraph, relative: Floats, photos: int) -> Floats:
    """Chains the relative rotations along the maximum spanning tree, merging two groups at a time.

    A planar pair has two poses. The other pairs between the two groups vote on which it takes.
    """
    by_trust = np.argsort(-graph.trust, kind="stable")
    graph = graph._replace(poses=relative[..., :3, :3]).where(by_trust)
    ranks = np.arange(1.0, len(graph.pairs) + 1)
    tree = np.sort(minimum_spanning_tree(_matrix(graph, ranks, photos)).data).astype(int) - 1
    pairs_of = [ends // 2 for ends in rows_of_groups(graph.photos.ravel(), photos)]
    group, members = np.arange(photos), [[photo] for photo in range(photos)]
    found = np.tile(np.eye(3), (photos, 1, 1))
    for link in tree.tolist():
        moved, kept = sorted(group[graph.photos[link]].tolist(), key=lambda g: len(members[g]))
        near = np.concatenate([pairs_of[photo] for photo in members[moved]])
        voters = np.sort(near[(group[graph.photos[near]] == kept).any(axis=1)])
        source, target = graph.photos[voters].T
        wanted = found[target, None].mT @ graph.poses[voters] @ found[source, None]
        wanted = np.where((group[target] == moved)[:, None, None, None], wanted, wanted.mT)
        found[members[moved]] @= _voted_rotation(wanted, graph.trust[voters])
        group[members[moved]] = kept
        members[kept] += members[moved]
    return poses.from_parts(found, np.zeros((photos, 3)))


def _voted_rotation(relative: Floats, trust: Floats) -> Floats:
    """Whichever of the first pair's two rotations has more trusted support among all the pairs.

    The other pairs' own are no candidates, since repeated structure could then win the vote.
    """
    traces = np.einsum("aij,pbij->apb", relative[0], relative).max(axis=2)
    agrees = 3 - traces < (2 * LOOP_ERROR) ** 2  # a plane's poses are rough
    return np.asarray(relative[0, (agrees @ trust).argmax()])


def _matrix(graph: ViewGraph, values: Floats, photos: int) -> csr_array:
    return csr_array((values, tuple(graph.photos.T.astype(np.int32))), (photos, photos))
