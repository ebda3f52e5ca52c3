"""`glimt.find_absolute_pose`."""

from typing import Any

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import Model, Side
from glimt.estimation.ransac.estimate import Estimate
from glimt.estimation.ransac.lines import ON_A_LINE, is_collinear, is_line_and_chance
from glimt.estimation.ransac.problem import checked_options, problem_of
from glimt.geometry.camera import Camera, checked_camera
from glimt.runtime.device import Device

ABSOLUTE_POSE = Model("absolute_pose", Side.POINT, Side.RAY, farthest=10**9)

_THIN = 0.02  # the width of a line of points, as a share of their spread


def find_absolute_pose(
    points: Any,
    xy: Any,
    camera: Camera,
    *,
    threshold: float = 4.0,
    seed: int = 0,
    min_inliers: int = 6,
    max_iterations: int = 100_000,
    device: Device | str | None = None,
    stream: object = None,
) -> Estimate:
    """Find where a camera is from known points and their pixels (PnP), despite wrong pairs.

    It runs on the device: P3P in RANSAC with local refinement, and a last refinement in float64.

    Parameters
    ----------
    points : (N, 3) array
        In the world, in any unit and at any distance from its origin.
    xy : (N, 2) array
        Where the photo shows them. Pairs that are not finite are outliers.
    camera : Camera
        With any lens.
    threshold : float
        The largest reprojection error of an inlier, in pixels. Points behind the camera never fit.
    min_inliers : int
        Fewer distinct inliers are not `ok`. Use 4 for the corners of a marker.
    seed, max_iterations, device, stream : optional
        As in `find_homography`.

    Returns
    -------
    Estimate
        Its matrix is the (4, 4) ``T_camera_world``. It is not `ok` if the inliers are too few,
        could be chance, or lie on a line.

    Examples
    --------
    >>> camera = glimt.Camera(500, 500, 320, 240)
    >>> points = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    >>> xy = camera.project(points + (0.5, 0, 4))
    >>> xy[:10] += 99
    >>> estimate = glimt.find_absolute_pose(points, xy, camera)
    >>> int(estimate.inliers.sum()), estimate.matrix[:3, 3].round(6) + 0
    (40, array([0.5, 0. , 4. ]))
    """
    options = checked_options(threshold, seed, min_inliers, max_iterations, 4)
    cameras, pairs = (checked_camera("camera", camera),) * 2, {"points": points, "xy": xy}
    with problem_of(ABSOLUTE_POSE, pairs, options, device, stream, cameras) as problem:
        reason = problem.solve()
        world, rays, inliers = problem.sample()
        if reason is None:
            noise = 2 * problem.rms_error * problem.threshold
            in_one_plane = is_collinear(rays[inliers], noise, centred=False)
            # Seen edge on, a plane gives a line in the image and still fixes the pose.
            is_line = is_collinear(world[inliers], _THIN if in_one_plane else 0)
            is_line = is_line or is_line_and_chance(
                world, rays, inliers, _THIN, problem.threshold, free_pairs=1, error_dimensions=2
            )
        else:
            is_line = problem.usable >= min_inliers and is_collinear(world, 0)
        if reason := ON_A_LINE if is_line else reason:
            return problem.failure(reason)
        return problem.estimate(frames.camera_pose_of(problem.fit, problem.frame))
