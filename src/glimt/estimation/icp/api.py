"""`glimt.icp`: iterative closest point (Besl and McKay 1992; to planes, Chen and Medioni 1992).

It is solved by Gauss-Newton with iteratively reweighted least squares.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from glimt.estimation.icp.correspondences import (
    LOSSES,
    Correspondences,
    Loss,
    Matrix,
    NormalEquations,
    normals_of,
)
from glimt.estimation.icp.validation import failure_reason, rounding_error
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.spatial.cloud import Cloud, points_of
from glimt.spatial.kdtree.api import tree_of
from glimt.spatial.points import (
    as_coordinates,
    axis_keys,
    coordinate_type,
    device_for,
    points_view,
    usable_count,
)
from glimt.util import arguments
from glimt.util.public import public

_METHODS = ("point_to_point", "point_to_plane")
_FEWEST_PAIRS = 6
_CONVERGED = 1e-3  # a step, as a share of the residual
_DEFAULT_SCALES = {"none": 1, "huber": 0.1, "cauchy": 0.1, "tukey": 1}  # in max_distances


@public
@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """Where `icp` ended, and whether that can be trusted. True if `ok`.

    Attributes
    ----------
    ok : bool
    T_target_source : (4, 4) float64
        Takes source points to the target's frame. Unless `ok`, only the last pose tried.
    rmse : float or None
        The root mean square distance between paired points; None if there are none.
    overlap : float
        The share of the source's points that have a partner.
    iterations : int
    converged : bool
    reason : str or None
        Why it is not `ok`.
    """

    ok: bool
    T_target_source: Matrix
    rmse: float | None
    overlap: float
    iterations: int
    converged: bool
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if not self.ok:
            return f"<glimt.Registration: not ok, {self.reason}>"
        return f"<glimt.Registration: ok, overlap {self.overlap:.0%}, rmse {self.rmse:.3g}>"


def icp(
    source: Any,
    target: Any,
    *,
    max_distance: float,
    initial: Any = None,
    method: Literal["point_to_point", "point_to_plane"] = "point_to_plane",
    loss: Loss = "cauchy",
    loss_scale: float | None = None,
    max_iterations: int = 100,
    min_overlap: float = 0.3,
    skip_invalid: bool = False,
    device: Device | str | None = None,
    stream: object = None,
) -> Registration:
    """Refine the rigid motion that lays `source` on `target`, by iterative closest points.

    Parameters
    ----------
    source, target : Cloud, or (N, 3) array
        A target's own normals are used; without any they are estimated from 30 neighbours.
    max_distance : float
        Points further apart are not paired. It should exceed the error of `initial`.
    initial : (4, 4) array, optional
        A first ``T_target_source``; by default the identity.
    method : "point_to_plane" or "point_to_point"
        The first converges in far fewer steps on surfaces.
    loss : "cauchy", "huber", "tukey" or "none"
        How the weight of a pair falls as its residual grows.
    loss_scale : float, optional
        The residual at which it does: by default a tenth of `max_distance`, or all of it for
        "tukey", whose weight is 0 from there on.
    max_iterations : int
    min_overlap : float
        The share of the source that must find a partner, for the result to be `ok`.
    skip_invalid : bool
        Ignore rows that hold NaN or infinity, in place of an error.
    device, stream : optional

    Examples
    --------
    >>> x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    >>> hills = np.stack([x, y, np.sin(3 * x) * np.cos(2 * y) / 3], axis=1)
    >>> result = glimt.icp(hills, hills + (0.05, -0.02, 0.03), max_distance=0.3)
    >>> result.ok, result.T_target_source[:3, 3].round(4).tolist()
    (True, [0.05, -0.02, 0.03])
    """
    max_distance = arguments.number("max_distance", max_distance, 1e-18, 1e18)
    to_planes = bool(arguments.choice("method", method, _METHODS))
    arguments.choice("loss", loss, LOSSES)
    if loss_scale is None:
        loss_scale = _DEFAULT_SCALES[loss] * max_distance
    weighting = to_planes, loss, arguments.number("loss_scale", loss_scale, 1e-19, 1e18)
    max_iterations = arguments.integer("max_iterations", max_iterations, 1)
    min_overlap = arguments.number("min_overlap", min_overlap, 0, 1)
    pose = _rigid(initial)
    device = device_for(device, stream, points_of(source), points_of(target))
    with Call(device, stream, points_of(source), points_of(target)) as call:
        pairs, count = _prepare(call, source, target, max_distance, skip_invalid)
        pose, sums, iterations, converged = _iterate(pairs, pose, weighting, max_iterations)
        overlap = sums.pairs / max(count, 1)
        reason: str | None
        if sums.pairs < _FEWEST_PAIRS or overlap < min_overlap:
            partner = "a partner with a normal" if to_planes else "a partner"
            reason = f"only {sums.pairs} of {count} points have {partner} within max_distance"
        else:
            unconverged = None if converged else f"it has not settled after {iterations} iterations"
            problems = unconverged, failure_reason(pairs, pose, sums, to_planes)
            reason = ", and ".join(filter(None, problems)) or None
    rmse = sums.rmse if sums.pairs else None
    return Registration(reason is None, pose, rmse, overlap, iterations, converged, reason)


def _rigid(initial: Any) -> Matrix:
    if initial is None:
        return np.eye(4)
    pose = np.array(view_of(initial, "initial"), np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise ValueError(f"initial has shape {pose.shape}; it must be a finite (4, 4) transform")
    left, stretches, right = np.linalg.svd(pose[:3, :3])
    errors = np.concatenate([stretches - 1, pose[3] - (0, 0, 0, 1)])
    if np.abs(errors).max() > 1e-2 or np.linalg.det(pose[:3, :3]) < 0:
        raise ValueError(
            f"initial={pose.round(3).tolist()} must be rigid: a rotation, a translation in the "
            "last column, and a last row of 0, 0, 0, 1"
        )
    pose[:3, :3], pose[3] = left @ right, (0, 0, 0, 1)
    return pose


def _prepare(
    call: Call, source: Any, target: Any, max_distance: float, skip_invalid: bool
) -> tuple[Correspondences, int]:
    """Also the number of usable source points."""
    views = [
        points_view(points_of(x), n, (3,)) for x, n in ((source, "source"), (target, "target"))
    ]
    dtype = np.result_type(*map(coordinate_type, views))
    moving, fixed = (as_coordinates(call, view, dtype) for view in views)
    count = usable_count(moving, axis_keys(moving, range(0))[1], "source", skip_invalid)
    tree = tree_of(fixed, "target", skip_invalid)
    if isinstance(target, Cloud) and target.normals is not None:
        normals = as_coordinates(call, view_of(target.normals, "normals"), dtype)
    else:
        normals = normals_of(fixed, tree)
    return Correspondences(moving, fixed, tree, normals, max_distance), count


def _iterate(
    pairs: Correspondences,
    pose: Matrix,
    weighting: tuple[bool, str, float],
    max_iterations: int,
) -> tuple[Matrix, NormalEquations, int, bool]:
    """The last pose, the equations at it, the steps taken, and whether they converged."""
    pairs.update(pose)
    # Turning about the points' middle keeps the equations well conditioned.
    sums = pairs.sums(pairs.sums(np.zeros(3), *weighting).centroid, *weighting)
    travelled = np.zeros((1, 6))  # since each earlier pose
    for iteration in range(max_iterations):
        if sums.pairs < _FEWEST_PAIRS:
            return pose, sums, iteration, False
        twist = sums.solve()
        pose = sums.motion(twist) @ pose
        pairs.update(pose)
        sums = pairs.sums(sums.centroid, *weighting)
        # Pairs that swap back and forth make a small limit cycle, which counts as converged too.
        travelled += twist
        distances = np.linalg.norm(travelled, axis=1)
        tolerance = _CONVERGED * sums.residual + 2 * rounding_error(pairs, sums)
        if distances.min() <= tolerance and distances[-1] <= sums.residual + tolerance:
            return pose, sums, iteration + 1, True
        travelled = np.vstack([travelled, np.zeros(6)])
    return pose, sums, max_iterations, False
