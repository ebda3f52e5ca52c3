"""Pose-graph optimisation (Lu and Milios 1997), by sparse Gauss-Newton (Grisetti et al. 2010).

It refines many poses together, from measured motions between pairs of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses as rigid
from glimt.geometry.poses import Floats

_MOST_STEPS = 12
_CONVERGED = 2e-4  # radians and metres
_STILL_LINEAR = 5e-3  # after a smaller step, the last factorization is used again
_LEAST_LOSS_SCALE = 12.0  # twice the mean of a chi-square with six degrees of freedom
_LOSS_SCALE_IN_MEDIANS = 4.0
_ALWAYS_FACTORED = 256  # poses
_MOST_PRODUCTS = 1e5  # of a factorization, for each edge: about what conjugate gradients take
_CG_TOLERANCE = 1e-3  # of a step's gradient; later steps take up the rest


@dataclass(frozen=True)
class Edges:
    """Edge i measures ``T_target_source`` between poses `targets[i]` and `sources[i]`.

    Its information is the inverse covariance of a small twist applied after that motion. With the
    motion, it is the second-order form of the cost of all the matches behind it. `shares`
    multiply the edges' weights after the robust loss, so they do not change which is an outlier.
    """

    targets: NDArray[Any]
    sources: NDArray[Any]
    motions: Floats  # (E, 4, 4)
    information: Floats  # (E, 6, 6)
    shares: Floats


def refine_poses(poses: Floats, edges: Edges, fixed: int) -> Floats:
    """The (N, 4, 4) ``T_world_camera`` that fit best. Edges must join each to pose `fixed`.

    The first Gauss-Newton step takes every edge at full weight, so that a loop closes however
    large its gap. Later steps reweight by Cauchy's loss, which discounts outlying edges.
    """
    from scipy.sparse import csc_array

    count = len(poses)
    if count == 1:
        return poses
    ends = np.stack([edges.targets, edges.sources], axis=1)
    places = (6 * ends[..., None] + np.arange(6)).reshape(-1, 12)
    slots, rows, starts = _sparse_layout(ends, count)
    inverse_motions = rigid.inverse(edges.motions)
    jacobians = np.empty((len(ends), 6, 12))
    jacobians[:, :, :6] = -np.eye(6)
    largest, start = np.inf, poses[fixed]
    solver = _conjugate_gradients if _fills_in(ends, count) else _factorization
    for step in range(_MOST_STEPS):
        between = rigid.inverse(poses)[edges.targets] @ poses[edges.sources]
        errors = rigid.to_twist(between @ inverse_motions)[..., None]
        weights = edges.shares
        if step:
            squares = (errors.mT @ edges.information @ errors).ravel()
            loss_scale = max(
                _LEAST_LOSS_SCALE,
                _LOSS_SCALE_IN_MEDIANS * float(np.sort(squares)[len(squares) // 2]),
            )
            weights = weights / (1 + squares / loss_scale)
        jacobians[:, :, 6:] = rigid.adjoint(between)
        weighted = jacobians.mT @ (edges.information * weights[:, None, None])
        if step < 2 or largest > _STILL_LINEAR:
            blocks = weighted @ jacobians
            for side in (0, 1):  # a prior on the fixed pose removes the gauge freedom
                blocks.reshape(-1, 2, 6, 2, 6)[ends[:, side] == fixed, side, :, side] *= 2
            hessian = csc_array(
                (np.bincount(slots, blocks.ravel()), rows, starts), (6 * count,) * 2
            )
            solve = solver(hessian)
        gradient: Any = np.bincount(places.ravel(), (weighted @ errors).ravel(), 6 * count)
        twists = -solve(gradient).reshape(count, 6)
        poses = poses @ rigid.from_twist(twists)
        largest = np.abs(twists).max()
        if step and largest < _CONVERGED:
            break
    refined: Floats = start @ rigid.inverse(poses[fixed]) @ poses  # inexact steps move the whole
    refined[fixed] = start
    return refined


def _lu(matrix: Any) -> Any:
    from scipy.sparse.linalg import splu

    return splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})


def _factorization(hessian: Any) -> Callable[[Floats], Floats]:
    solve: Callable[[Floats], Floats] = _lu(hessian).solve
    return solve


def _fills_in(ends: NDArray[Any], count: int) -> bool:
    """Factoring would be slow, as when a camera has crossed one room in many ways.

    The graph's own Laplacian fills in alike, and takes 216 times less work to factor.
    """
    from scipy.sparse import csc_array
    from scipy.sparse.csgraph import laplacian

    if count <= _ALWAYS_FACTORED:
        return False
    linked = csc_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), (count, count))
    pattern = csc_array(laplacian(linked + linked.T))
    pattern.setdiag(pattern.diagonal() + 1)
    heights = np.diff(_lu(pattern).L.indptr).astype(np.float64)
    return bool(216 * heights @ heights > _MOST_PRODUCTS * len(ends))


def _conjugate_gradients(hessian: Any) -> Callable[[Floats], Floats]:
    """Preconditioned by the diagonal blocks. A graph that fills in is well knit, so that serves."""
    from scipy.sparse import bsr_array
    from scipy.sparse.linalg import cg

    blocks = hessian.T.tobsr((6, 6))
    numbers = np.arange(len(blocks.indptr))
    diagonal = blocks.data[blocks.indices == numbers[:-1].repeat(np.diff(blocks.indptr))]
    inverse = bsr_array((np.linalg.inv(diagonal), numbers[:-1], numbers))
    return lambda gradient: cg(blocks, gradient, rtol=_CG_TOLERANCE, M=inverse)[0]


def _sparse_layout(ends: NDArray[Any], count: int) -> tuple[NDArray[Any], ...]:
    """Where each edge's 12 x 12 terms go in a matrix stored by columns, and its indices."""
    keys = ends[:, None, :].astype(np.int64) * count + ends[:, :, None]
    distinct, which = np.unique(keys, return_inverse=True)
    block_columns, block_rows = np.divmod(distinct, count)
    heights = np.bincount(block_columns, minlength=count)
    starts = np.concatenate([[0], np.cumsum(np.repeat(6 * heights, 6))])
    ranks = np.arange(len(distinct)) - (np.cumsum(heights) - heights)[block_columns]
    within = np.arange(6)
    slots = (
        starts[6 * block_columns[:, None, None] + within]
        + 6 * ranks[:, None, None]
        + within[:, None]
    )
    rows = np.empty(starts[-1], np.int32)
    rows[slots] = 6 * block_rows[:, None, None] + within[:, None]
    of_edges = slots[which.reshape(-1, 2, 2)].transpose(0, 1, 3, 2, 4)
    return of_edges.ravel(), rows, starts.astype(np.int32)
