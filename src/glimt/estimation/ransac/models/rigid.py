"""`glimt.find_rigid`."""

from typing import Any

import numpy as np

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import Model, Side
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import is_collinear
from glimt.estimation.ransac.problem import checked_options, problem_of
from glimt.runtime.device import Device

RIGID = Model("rigid", Side.POINT, Side.POINT, same_scale=True, defines=(("WITH_SCALE", 0),))
_SIMILARITY = Model("rigid", Side.POINT, Side.POINT, defines=(("WITH_SCALE", 1),))


def find_rigid(
    source: Any,
    target: Any,
    *,
    threshold: float,
    scale: bool = False,
    seed: int = 0,
    min_inliers: int = 6,
    max_iterations: int = 200_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the rotation and translation that take `source` points to `target`, despite wrong pairs.

    It runs on the device: RANSAC, and then least squares on the inliers, in float64.

    Parameters
    ----------
    source, target : (N, 3) arrays
        Row i of one is paired with row i of the other. Pairs that are not finite are outliers.
    threshold : float
        How far from its target an inlier may land, in the targets' units.
    scale : bool
        Also find one scale (a similarity), as between a reconstruction and surveyed points.
    seed : int
        The same seed gives the same result.
    min_inliers : int
        Fewer distinct inliers are not `ok`. Use 3 to fit three markers that you trust.
    max_iterations : int
        The most hypotheses. The search stops sooner once it is 99.99% sure of a clean sample.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    Estimate
        Its matrix is the (4, 4) ``T_target_source``, never a mirror image. It is not `ok` if the
        inliers are too few, could be chance, or lie on a line.

    Examples
    --------
    >>> source = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    >>> target = source[:, [1, 2, 0]] + (0.5, 0, 2)
    >>> target[:10] *= 3
    >>> estimate = glimt.find_rigid(source, target, threshold=0.01)
    >>> int(estimate.inliers.sum()), estimate.matrix[0].round(6) + 0
    (40, array([0. , 1. , 0. , 0.5]))
    """
    options = checked_options(threshold, seed, min_inliers, max_iterations, 3)
    model, points = _SIMILARITY if scale else RIGID, {"source": source, "target": target}
    with problem_of(model, points, options, device, stream) as problem:
        reason = problem.solve()
        *sides, inliers = problem.sample()
        if reason is None:
            is_line = is_collinear(sides[1][inliers], 2 * problem.rms_error * problem.threshold)
        else:  # no sample of such points gives a motion at all
            is_line = problem.usable >= min_inliers and any(is_collinear(side, 0) for side in sides)
        if is_line:
            reason = "the points lie on a line, which leaves the turn about it open"
        if reason:
            return problem.failure(reason)
        of_source, of_target = frames.normalizing(problem.frame, 3)
        matrix = np.linalg.inv(of_target) @ frames.pose_of(problem.fit) @ of_source
        matrix[3] = 0, 0, 0, 1
        return problem.estimate(matrix)
