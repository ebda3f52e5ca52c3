"""Homographies on the host, in float64: applying one, and fitting one to its inliers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_STEPS = 30


def homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def project(matrix: Floats, points: Floats) -> Floats:
    """NaN for points on or behind the horizon."""
    mapped = homogeneous(points) @ matrix.T
    return mapped[:, :2] / np.where(mapped[:, 2:] > 1e-12, mapped[:, 2:], np.nan)


def squared_errors(matrix: Floats, source: Floats, target: Floats) -> Floats:
    return np.asarray(np.square(project(matrix, source) - target).sum(axis=1))


def jacobian(matrix: Floats, points: Floats) -> Floats:
    """Of the projected points by the matrix's entries: (N, 2, 9)."""
    scaled = homogeneous(points)
    scaled /= (scaled @ matrix[2])[:, None]
    result = np.zeros((len(points), 2, 9))
    result[:, 0, :3] = result[:, 1, 3:6] = scaled
    result[:, :, 6:] = -(scaled @ matrix[:2].T)[:, :, None] * scaled[:, None]
    return result


def refine(
    matrix: Floats, source: Floats, target: Floats, threshold: float
) -> tuple[Floats, float]:
    """The nearby matrix with the best score, and that score.

    The score is Tukey's biweight of the errors, so a pair fades out towards the threshold, and the
    result does not hang on which side of it a few pairs fell. Each step is Gauss-Newton's.
    """
    best, best_score = matrix, 0.0
    for _ in range(_MOST_STEPS):
        matrix = matrix / np.linalg.norm(matrix)
        residuals = target - project(matrix, source)
        slack = 1 - np.square(residuals).sum(axis=1) / threshold**2
        near = slack > 0
        score = float(np.sum(slack[near] ** 3))
        if score <= best_score:
            break
        best, gain, best_score = matrix, score - best_score, score
        if gain < 1e-7 * score:
            break
        rows = (jacobian(matrix, source[near]) * slack[near, None, None]).reshape(-1, 9)
        wanted = rows.T @ (residuals[near] * slack[near, None]).ravel()
        matrix = matrix + np.linalg.lstsq(rows.T @ rows, wanted, rcond=1e-12)[0].reshape(3, 3)
    return best, best_score


def normalizing(points: Floats) -> Floats:
    """The similarity that centres the points and scales them to about 1, ignoring strays."""
    centre = np.median(points, axis=0)
    distances = np.linalg.norm(points - centre, axis=1)
    gain = 1 / (np.median(distances) or distances.max() or 1)
    return np.array([[gain, 0, -gain * centre[0]], [0, gain, -gain * centre[1]], [0, 0, 1]])
