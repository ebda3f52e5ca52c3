"""`glimt.find_fundamental`."""

from typing import Any

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import LEAST_EVIDENCE, Model, epipolar_results, fit_type
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import ON_A_LINE, is_collinear, is_line_and_chance
from glimt.estimation.ransac.problem import checked_options, problem_of
from glimt.runtime.array import Array
from glimt.runtime.device import Device

FUNDAMENTAL = Model("fundamental", same_scale=True, farthest=10_000)


def find_fundamental(
    source: Any,
    target: Any,
    *,
    threshold: float = 3.0,
    seed: int = 0,
    min_inliers: int = 15,
    max_iterations: int = 100_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find the fundamental matrix of two views of a scene, despite wrong pairs.

    Hypotheses are made, scored and refined on the device (RANSAC). A homography is fitted too, to
    recognise flat scenes, and to find the matrix when most of the points lie on one plane.

    Parameters
    ----------
    source, target : (N, 2) arrays
        Points ``(x, y)``, as `Matches.points` gives them. Pairs that are not finite are outliers.
    threshold : float
        The largest Sampson error of an inlier: how far its two points must move, together, to fit.
    seed : int
        The same seed gives the same result.
    min_inliers : int
        Fewer distinct inliers are not `ok`.
    max_iterations : int
        The most samples of seven. The search stops sooner once it is 99.99% sure of a clean one.
    device, stream : optional
        Where to run, as in `asarray`.

    Returns
    -------
    Estimate
        Its matrix has rank 2 and length 1, and ``(*target, 1) @ matrix @ (*source, 1)`` is 0. It is
        not `ok` if the inliers are too few or could be chance, or if the scene is flat or the
        camera only turned. Then no one matrix is right, and `homography` is set instead.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> source = rng.uniform(0, 500, (60, 2))
    >>> target = source + rng.uniform(5, 90, (60, 1)) * (1, 0)  # a stereo pair
    >>> target[:10, 1] += rng.uniform(30, 99, 10)
    >>> int(glimt.find_fundamental(source, target).inliers.sum())
    50
    >>> flat = glimt.find_fundamental(source, source + (30, 0))
    >>> flat.ok, flat.homography[0].round(2) + 0
    (False, array([ 1.,  0., 30.]))
    """
    options = checked_options(threshold, seed, min_inliers, max_iterations, 8)
    with problem_of(
        FUNDAMENTAL, {"source": source, "target": target}, options, device, stream
    ) as problem:
        results = Array.empty(problem.ransac.device, (3,), fit_type())
        problem.ransac.search_epipolar(FUNDAMENTAL, problem.sets, options.max_iterations, results)
        (epipolar,), (parallax,), (plane,) = epipolar_results(problem.fetch(results))
        problem.polish(FUNDAMENTAL, epipolar)
        *sides, inliers = problem.sample()
        normalizing, distinct = frames.normalizing(problem.frame), epipolar["distinct"]

        width = 2 * problem.threshold
        is_narrow = any(is_collinear(side[inliers], width) for side in sides)
        if is_narrow and distinct >= min_inliers:
            return problem.failure(ON_A_LINE)
        rests_on_plane = plane["evidence"] >= LEAST_EVIDENCE > parallax["evidence"]
        is_large = (
            plane["distinct"] >= min_inliers or 2 * plane["distinct"] > distinct >= min_inliers
        )
        if rests_on_plane and is_large:
            return problem.failure(
                f"a homography fits {plane['inliers']:.0f} pairs, and the rest could be chance: "
                "the scene is flat or the camera only turned",
                homography=frames.homography_of(plane, *normalizing),
            )
        if rests_on_plane:
            epipolar["evidence"] = parallax["evidence"]
        if reason := problem.objection(epipolar):
            return problem.failure(reason)
        if is_line_and_chance(sides[0], sides[1], inliers, width, problem.threshold, free_pairs=4):
            return problem.failure(ON_A_LINE)
        return problem.estimate(frames.fundamental_of(problem.fit, *normalizing))
