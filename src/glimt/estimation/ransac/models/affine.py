"""`glimt.find_affine`."""

from typing import Any, Literal

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import Model
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import ON_A_LINE, is_collinear
from glimt.estimation.ransac.problem import checked_options, problem_of
from glimt.runtime.device import Device
from glimt.util import arguments


def find_affine(
    source: Any,
    target: Any,
    *,
    model: Literal["affine", "similarity"] = "affine",
    threshold: float = 3.0,
    seed: int = 0,
    min_inliers: int = 6,
    max_iterations: int = 200_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the affine map that takes `source` points to `target` points, despite wrong pairs.

    Parameters
    ----------
    source, target : (N, 2) arrays
        Points ``(x, y)``, as `Matches.points` gives them. Pairs that are not finite are outliers.
    model : {"affine", "similarity"}
        A similarity only turns, scales and shifts, and never mirrors.
    threshold : float
        How far from its target an inlier may land, in the targets' units.
    min_inliers : int
        Fewer distinct inliers are not `ok`. Use 3, or 2 for a similarity, for points you trust.
    seed, max_iterations, device, stream : optional
        As in `find_homography`.

    Returns
    -------
    Estimate
        Its matrix is (3, 3), with a last row of 0, 0, 1. It is not `ok` if the inliers are too few
        or could be chance, or, for an affine map, if they lie on a line.

    Examples
    --------
    >>> source = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> target = source[:, ::-1] * (-2, 2) + (30, 0)
    >>> target[:10] += 99
    >>> glimt.find_affine(source, target, model="similarity").matrix[:2].round(6) + 0
    array([[ 0., -2., 30.],
           [ 2.,  0.,  0.]])
    """
    arguments.choice("model", model, ("affine", "similarity"))
    is_similarity = model == "similarity"
    options = checked_options(threshold, seed, min_inliers, max_iterations, 3 - is_similarity)
    affine = Model("affine", defines=(("IS_SIMILARITY", is_similarity),))
    points = {"source": source, "target": target}
    with problem_of(affine, points, options, device, stream) as problem:
        reason = problem.solve()
        if not is_similarity and problem.usable >= min_inliers:
            sources, targets, inliers = problem.sample()
            is_line = reason is None and is_collinear(targets[inliers], 2 * problem.threshold)
            if is_line or is_collinear(sources, 0):
                reason = ON_A_LINE
        if reason:
            return problem.failure(reason)
        matrix = frames.homography_of(problem.fit, *frames.normalizing(problem.frame))
        matrix[2] = 0, 0, 1
        return problem.estimate(matrix)
