"""Applying a homography on the host, in float64."""

import numpy as np

from glimt.geometry.poses import Floats


def homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def project(matrix: Floats, points: Floats) -> Floats:
    """NaN for points on or behind the horizon."""
    mapped = homogeneous(points) @ matrix.T
    return mapped[:, :2] / np.where(mapped[:, 2:] > 1e-12, mapped[:, 2:], np.nan)


def jacobian(matrix: Floats, points: Floats) -> Floats:
    """Of the projected points by the matrix's entries: (N, 2, 9)."""
    scaled = homogeneous(points)
    scaled /= (scaled @ matrix[2])[:, None]
    result = np.zeros((len(points), 2, 9))
    result[:, 0, :3] = result[:, 1, 3:6] = scaled
    result[:, :, 6:] = -(scaled @ matrix[:2].T)[:, :, None] * scaled[:, None]
    return result
