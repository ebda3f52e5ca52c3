"""Moving a scene to its position priors by a similarity, which changes no reprojection error.

The adjustment's linear steps follow so large a motion slowly, or tear the scene apart.
"""

import numpy as np

from glimt.estimation.bundle.objective import Objective
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction

# A turn by a radian, or a scale of e, costs as much as an error of so many standard deviations. It
# keeps noise from deciding what the priors leave open, such as the roll about a straight walk.
_REGULARIZATION = 3


def prior_cost(model: Reconstruction, objective: Objective) -> float:
    return float(
        np.nansum(((model.centers - objective.positions) / objective.position_sigma) ** 2) / 2
    )


def similarity_to_priors(model: Reconstruction, objective: Objective) -> Floats | None:
    """None if there are no priors, or if something fixed holds the scene."""
    is_known = ~np.isnan(objective.positions)
    if not is_known.any() or objective.is_fixed_photo.any() or objective.is_fixed_point.any():
        return None
    is_known &= np.bincount(model.observed_photo, minlength=len(is_known))[:, None] > 0
    if not is_known.any():
        return None
    from scipy.optimize import least_squares

    weights = np.where(is_known, 1 / np.where(is_known, objective.position_sigma, 1), 0)
    shares = weights**2 / np.maximum((weights**2).sum(axis=0), 1e-300)
    centers, positions = model.centers, np.nan_to_num(objective.positions)
    middle = centers[is_known.any(axis=1)].mean(axis=0)

    def similarity(change: Floats) -> Floats:
        """From a rotation vector and the scale's logarithm, with the best shift for them."""
        matrix = poses.from_twist(np.append(change[:3], np.zeros(3)))
        matrix[:3, :3] *= np.exp(change[3])
        matrix[:3, 3] = middle - matrix[:3, :3] @ middle
        matrix[:3, 3] += (shares * (positions - poses.apply(matrix, centers))).sum(axis=0)
        return matrix

    def residuals(change: Floats, neutral: Floats) -> Floats:
        moved = poses.apply(similarity(change), centers)
        return np.append(weights * (moved - positions), _REGULARIZATION * (change - neutral))

    # Central differences with a wide step, since map coordinates round to about 1e-9.
    def jacobian(change: Floats, neutral: Floats) -> Floats:
        steps = 1e-4 * np.eye(4)
        rises = [residuals(change + d, neutral) - residuals(change - d, neutral) for d in steps]
        return np.array(rises).T / 2e-4

    best = least_squares(residuals, np.zeros(4), jacobian, args=(np.zeros(4),))

    # A scene in a unit of its own, or facing the other way, stays shrunk in a local minimum. So try
    # also from Kabsch's rotation, regularized towards the priors' scale, and keep that if it fits
    # clearly better. Priors in one spot, and a panorama's centres, have no scale to go by.
    own, given = (weights * (x - (shares * x).sum(axis=0)) for x in (centers, positions))
    depth = np.median(poses.lengths(model.points - middle))
    if np.linalg.norm(given) > _REGULARIZATION and (abs(own) > 1e-6 * depth * weights).any():
        neutral = np.array([0, 0, 0, np.log(np.linalg.norm(given) / np.linalg.norm(own))])
        start = np.append(poses.to_twist(poses.best_fit(own, given))[:3], neutral[3])
        other = least_squares(residuals, start, jacobian, args=(neutral,))
        first_squares, other_squares = ((fit.fun[:-4] ** 2).sum() for fit in (best, other))
        if 2 * other_squares + _REGULARIZATION**2 < first_squares:
            best = other
    return similarity(best.x)
