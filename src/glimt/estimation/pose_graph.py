"""Pose-graph optimisation (Lu and Milios 1997), by sparse Gauss-Newton (Grisetti et al. 2010).

It refines many poses together, from measured motions between pairs of them.
"""

import functools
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
_MOST_DENSE = 128  # poses
_ALWAYS_FACTORED = 256
_MOST_PRODUCTS = 1e5  # of a factorization, for each edge: about what conjugate gradients take
_CG_TOLERANCE = 1e-3  # of a step's gradient; later steps take up the rest

Hessian = Any  # a `bsr_array` of 6 x 6 blocks
Solve = Callable[[Floats], Floats]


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
    count = len(poses)
    if count == 1:
        return poses
    ends = np.stack([edges.targets, edges.sources], axis=1)
    places = (6 * ends.T[..., None] + np.arange(6)).ravel()
    assembled, solver = _assembler(ends, count, fixed), _solver(ends, count)
    inverse_motions = rigid.inverse(edges.motions)
    largest, start = np.inf, poses[fixed]
    for step in range(_MOST_STEPS):
        between = rigid.inverse(poses)[edges.targets] @ poses[edges.sources]
        errors = rigid.to_twist(between @ inverse_motions)
        pulls, weights = np.einsum("eij,ej->ei", edges.information, errors), edges.shares
        if step:
            squares = np.vecdot(errors, pulls)
            loss_scale = max(
                _LEAST_LOSS_SCALE,
                _LOSS_SCALE_IN_MEDIANS * float(np.sort(squares)[len(squares) // 2]),
            )
            weights = weights / (1 + squares / loss_scale)
        adjoints = rigid.adjoint(between)  # the Jacobians by the sources; by the targets, -I
        if step < 2 or largest > _STILL_LINEAR:
            solve = solver(assembled(edges.information * weights[:, None, None], adjoints))
        pulls *= weights[:, None]
        both = np.concatenate([pulls, -np.einsum("eij,ei->ej", adjoints, pulls)])
        descent: Any = np.bincount(places, both.ravel(), 6 * count)
        twists = solve(descent).reshape(count, 6)
        poses = poses @ rigid.from_twist(twists)
        largest = np.abs(twists).max()
        if step and largest < _CONVERGED:
            break
    refined: Floats = start @ rigid.inverse(poses[fixed]) @ poses  # inexact steps move the whole
    refined[fixed] = start
    return refined


def _assembler(ends: NDArray[Any], count: int, fixed: int) -> Callable[[Floats, Floats], Hessian]:
    """It takes the edges' weighted information and their adjoints."""
    from scipy.sparse import bsr_array, csr_array

    rows, columns = ends.T[[0, 0, 1, 1]].ravel(), ends.T[[0, 1, 0, 1]].ravel()
    distinct, which = np.unique(rows.astype(np.int64) * count + columns, return_inverse=True)
    gains = 1.0 + ((rows == fixed) & (columns == fixed))  # a prior removes the gauge freedom
    summing = csr_array((gains, (which, np.arange(len(which)))))
    layout = distinct % count, np.searchsorted(distinct, np.arange(count + 1) * count)

    def assembled(information: Floats, adjoints: Floats) -> Hessian:
        mixed = information @ adjoints
        blocks = np.concatenate([information, -mixed, -mixed.mT, adjoints.mT @ mixed])
        return bsr_array(((summing @ blocks.reshape(-1, 36)).reshape(-1, 6, 6), *layout))

    return assembled


def _solver(ends: NDArray[Any], count: int) -> Callable[[Hessian], Solve]:
    # Each edge keeps its end with more edges, so no two of the other poses are linked.
    ranks = np.bincount(ends.ravel(), minlength=count) * count + np.arange(count)
    kept = np.unique(ranks[ends].max(axis=1) % count)
    if len(kept) <= _MOST_DENSE:
        return functools.partial(_schur_complement, kept)
    return _conjugate_gradients if _fills_in(ends, count) else _sparse_factorization


def _schur_complement(kept: NDArray[Any], hessian: Hessian) -> Solve:
    """Eliminates the poses that are not kept, and factors what is left as a dense matrix."""
    from scipy.linalg import lu_factor, lu_solve
    from scipy.sparse import bsr_array

    count = len(hessian.indptr) - 1
    is_kept, (rows, columns) = np.isin(np.arange(count), kept), _block_places(hessian)
    ranks = np.cumsum(is_kept) - 1
    is_inner, is_coupling = is_kept[rows] & is_kept[columns], ~is_kept[rows] & is_kept[columns]
    inverse, others = _inverse_diagonal(hessian), rows[is_coupling]
    layout = ranks[columns[is_coupling]], np.searchsorted(others, np.arange(count + 1))
    blocks, shape = hessian.data[is_coupling], (6 * count, 6 * len(kept))
    coupling = bsr_array((blocks, *layout), shape).T
    response = bsr_array((inverse.data[others] @ blocks, *layout), shape)
    reduced, fill = np.zeros((len(kept), 6, len(kept), 6)), coupling @ response
    fill_rows, fill_columns = _block_places(fill)
    reduced[fill_rows, :, fill_columns] = -fill.data
    reduced[ranks[rows[is_inner]], :, ranks[columns[is_inner]]] += hessian.data[is_inner]
    factors = lu_factor(reduced.reshape(shape[1], -1).T, True, False)
    places = is_kept.repeat(6)

    def solve(right: Floats) -> Floats:
        solution: Floats = inverse @ right
        of_kept = lu_solve(factors, right[places] - coupling @ solution, check_finite=False)
        solution[places] = of_kept
        solution -= response @ of_kept
        return solution

    return solve


def _lu(matrix: Any) -> Any:
    from scipy.sparse.linalg import splu

    return splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})


def _sparse_factorization(hessian: Hessian) -> Solve:
    solve: Solve = _lu(hessian.tocsr().T).solve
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


def _conjugate_gradients(hessian: Hessian) -> Solve:
    """Preconditioned by the diagonal blocks. A graph that fills in is well knit, so that serves."""
    from scipy.sparse.linalg import cg

    inverse = _inverse_diagonal(hessian)
    return lambda right: cg(hessian, right, rtol=_CG_TOLERANCE, M=inverse)[0]


def _block_places(hessian: Hessian) -> tuple[NDArray[Any], NDArray[Any]]:
    """The row and the column of each block."""
    return np.arange(len(hessian.indptr) - 1).repeat(np.diff(hessian.indptr)), hessian.indices


def _inverse_diagonal(hessian: Hessian) -> Any:
    from scipy.sparse import bsr_array

    diagonal, numbers = (
        hessian.data[np.equal(*_block_places(hessian))],
        np.arange(len(hessian.indptr)),
    )
    return bsr_array((np.linalg.inv(diagonal), numbers[:-1], numbers))
