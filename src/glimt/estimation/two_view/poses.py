"""The relative poses of many pairs of calibrated photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.batches import batches
from glimt.estimation.ransac.engine import KEPT, Ransac, epipolar_results, fit_type
from glimt.estimation.ransac.models.relative_pose import (
    RELATIVE_POSE,
    choose,
    search_relative_poses,
)
from glimt.geometry.poses import Floats, orthonormalized
from glimt.runtime.array import Array


class RelativePoses(NamedTuple):
    """One of each for every pair."""

    T_target_source: Floats  # with a translation of length 1, or of 0 for a rotation
    alternative: Floats  # a plane's second pose; NaN if there is none that fits
    kinds: NDArray[np.intp]  # GENERAL, PLANAR or ROTATION
    inliers: NDArray[np.float32]
    rmse: NDArray[np.float32]


def relative_poses(
    xy: Array,
    starts: NDArray[np.integer],
    matches: Sequence[NDArray[np.int32]],
    cameras: NDArray[np.void],
    *,
    threshold: float,
    seed: int,
    iterations: int = 256,
) -> RelativePoses:
    """From matches that are mostly right. `batches` has the arguments; all is float32.

    Call it in the device's scope. A pair's result is the same whatever other pairs share the call.
    """
    results = np.zeros((3, len(matches)), fit_type())
    from_plane = np.zeros((len(matches), KEPT), fit_type())
    for chosen, given in batches(xy, xy, starts, matches, cameras):
        ransac = Ransac(xy.device, seed, 5)
        sets, _, _ = ransac.normalize(RELATIVE_POSE, given, threshold)
        found, on_plane = search_relative_poses(ransac, sets, iterations)
        ransac.run()
        results[:, chosen] = np.stack(epipolar_results(found.numpy()))
        from_plane[chosen] = on_plane.numpy()
    choice = choose(results, from_plane)
    poses, alternatives = (
        orthonormalized(frames.pose_of(fits)) for fits in (choice.fits, choice.alternatives)
    )
    alternatives[~choice.is_ambiguous] = np.nan
    inliers = choice.fits["inliers"]
    rmse = threshold * np.sqrt(choice.fits["squared_error"] / np.maximum(inliers, 1))
    return RelativePoses(poses, alternatives, choice.kinds, inliers, rmse)
