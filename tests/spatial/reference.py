"""Neighbours by brute force."""

import numpy as np


def ranked(points, queries):
    """Every distance and index, by squared distance in the points' type and then by index."""
    squared = np.zeros((len(queries), len(points)), points.dtype)
    with np.errstate(invalid="ignore"):
        for axis in range(points.shape[1]):
            squared += (points[:, axis] - queries[:, axis, None]) ** 2
    order = np.argsort(squared, axis=1, kind="stable")
    return np.sqrt(np.take_along_axis(squared, order, 1)), order.astype(np.int32)


def nearest(points, queries, k, bound=np.inf):
    distances, indices = (
        np.pad(part, ((0, 0), (0, k)), constant_values=fill)[:, :k]
        for part, fill in zip(ranked(points, queries), (np.inf, 0), strict=True)
    )
    missing = ~(distances < points.dtype.type(bound))
    distances[missing], indices[missing] = np.inf, len(points)
    return [distances[:, 0], indices[:, 0]] if k == 1 else [distances, indices]


def within(points, queries, r):
    """Offsets, indices and distances."""
    distances, indices = ranked(points, queries)
    inside = np.isfinite(distances) & (distances <= np.asarray(r, points.dtype).reshape(-1, 1))
    return [np.concatenate([[0], np.cumsum(inside.sum(1))]), indices[inside], distances[inside]]
