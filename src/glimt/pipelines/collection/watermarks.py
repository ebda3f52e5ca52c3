"""Watermark detection: matches on a caption, a timestamp or a logo, which join unrelated photos.

After Heinly et al. 2015, "Reconstructing the World in Six Days", who look for a translation along
the border. Here a watermark is either matches that stay in their place, anywhere in the picture, or
matches along one edge of both photos that merely shift and scale. Photos that match all over, as
copies and the frames of a slow video do, are not watermarked however still they are.

Sizes here are (width, height), like points. Arrays of both photos have the source first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView

_SAMPLES = 16  # of each pair's inliers, for a first look
_STILL_PIXELS = 1.0  # and more in large photos, whose coarsest features are less exact:
_STILL_SHARE_OF_SIDE = 1 / 1500
_LEAST_STILL_SHARE = 0.3  # of the inliers; fewer cannot have decided the geometry
_EDGE, _LEAST_EDGE_SHARE = 0.15, 0.7
_REACH = 0.03  # of the longer side: so far around a watermark's matches, others count as its own
_CELLS = 8  # along each side, to measure how much of a photo matches
_WHOLE_CELL_SHARE, _WHOLE_FEATURE_SHARE = 0.5, 0.2


def clean_lists(
    views: Sequence[TwoView], xy: NDArray[Any], spans: NDArray[Any], shapes: NDArray[Any]
) -> dict[int, NDArray[np.int32]]:
    """For each view whose inliers rest on a watermark, by its index: the matches that are off it.

    For each pair's two photos, `spans` has the start and the count of their rows in `xy`, and
    `shapes` their (height, width).
    """
    sizes, lists = shapes[..., ::-1].astype(float), {}
    for index in _suspects(views, xy, spans[..., 0], sizes):
        both = [xy[start : start + count] for start, count in spans[index]]
        if (clean := _clean_matches(views[index], both, sizes[index])) is not None:
            lists[index] = clean
    return lists


def _suspects(
    views: Sequence[TwoView], xy: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any]
) -> list[int]:
    """The views worth a closer look. `starts` (P, 2) index `xy`, and `sizes` is (P, 2, 2)."""
    verified = np.flatnonzero([len(view.inliers) for view in views])
    if not len(verified):
        return []
    steps = np.arange(_SAMPLES)
    lists = (views[index].inliers for index in verified.tolist())
    samples = np.array([inliers[steps * len(inliers) // _SAMPLES] for inliers in lists])
    points, sizes = xy[samples + starts[verified, None]], sizes[verified, None]
    still, at_edges = _is_still(points, sizes).mean(axis=1), _at_edges(points, sizes).mean(axis=2)
    is_suspect = (still >= _LEAST_STILL_SHARE / 3) | (at_edges.max(axis=0) >= 0.5)
    return list(verified[is_suspect].tolist())


def _clean_matches(
    view: TwoView, xy: Sequence[NDArray[Any]], sizes: NDArray[Any]
) -> NDArray[np.int32] | None:
    """The matches that are off the watermark; None if the inliers do not rest on one."""

    def ends_of(matches: NDArray[np.int32]) -> NDArray[Any]:
        return np.stack([xy[s].take(matches[:, s], axis=0) for s in (0, 1)], axis=1, dtype=float)

    inliers = ends_of(view.inliers)
    marks = inliers[_is_still(inliers, sizes)]
    if len(marks) < _LEAST_STILL_SHARE * len(inliers):
        marks = inliers[max(_at_edges(inliers, sizes), key=np.count_nonzero)]
        if len(marks) >= _LEAST_EDGE_SHARE * len(inliers):
            marks = _shifting_together(marks, sizes)
        if len(marks) < _LEAST_EDGE_SHARE * len(inliers):
            return None
    if all(_is_whole_photo(inliers[:, side], xy[side], sizes[side]) for side in (0, 1)):
        return None
    return view.matches[~_belongs_to(marks, ends_of(view.matches), sizes)]


def _tolerance(sizes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.maximum(_STILL_PIXELS, _STILL_SHARE_OF_SIDE * sizes.max(axis=(-1, -2))))


def _is_still(points: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.bool_]:
    """For (..., 2, 2) matches. In photos of two sizes a watermark keeps its place relative to the
    centre, at its own size or scaled with the width or the height."""
    # Coordinates come first, since NumPy is slow along short axes.
    (x, y), (other_x, other_y) = np.moveaxis(points - sizes / 2, (-2, -1), (0, 1))
    ratios, limit = sizes[..., 1, :] / sizes[..., 0, :], _tolerance(sizes)
    fits = [
        (abs(x * scale - other_x) <= limit) & (abs(y * scale - other_y) <= limit)
        for scale in (1, ratios[..., 0], ratios[..., 1])
    ]
    return np.asarray(np.any(fits, axis=0))


def _at_edges(points: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.bool_]:
    """(4, ...): whether both ends of a match lie along the left, top, right and bottom edge."""
    source, target = np.moveaxis(points / sizes, (-2, -1), (0, 1)).copy()
    further, nearer = np.maximum(source, target), np.minimum(source, target)
    return np.concatenate([further < _EDGE, nearer > 1 - _EDGE])


def _shifting_together(points: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """The matches that fit the median scale and shift."""
    if len(points) < 2:
        return points
    lengths = np.linalg.norm(points - np.roll(points, len(points) // 2, axis=0), axis=-1)
    scale = np.median(lengths[:, 1] / np.maximum(lengths[:, 0], 1e-3))
    shifts = points[:, 1] - scale * points[:, 0]
    errors = np.abs(shifts - np.median(shifts, axis=0)).max(axis=1)
    return np.asarray(points[errors <= 2 * _tolerance(sizes)])


def _is_whole_photo(inliers: NDArray[Any], features: NDArray[Any], size: NDArray[Any]) -> bool:
    matched, textured = (
        len(np.unique((points / size * _CELLS).astype(int) @ [1, _CELLS + 1]))
        for points in (inliers, features)
    )
    is_spread = matched >= _WHOLE_CELL_SHARE * textured
    return is_spread and len(inliers) >= _WHOLE_FEATURE_SHARE * len(features)


def _belongs_to(
    marks: NDArray[Any], matched: NDArray[Any], sizes: NDArray[Any]
) -> NDArray[np.bool_]:
    """Letters also match their like elsewhere in a caption, and the digits of a time change. So
    this takes in what is near the marks, or on their line of text, in both photos."""
    from scipy.spatial import KDTree

    def is_near(axes: slice) -> NDArray[np.bool_]:
        gaps = (KDTree(marks[:, s, axes]).query(matched[:, s, axes])[0] for s in (0, 1))
        return np.asarray((np.column_stack(list(gaps)) <= _REACH * sizes.max(axis=1)).all(axis=1))

    extent = np.ptp(np.percentile(marks[:, 0], [10, 90], axis=0), axis=0) / sizes[0]
    across = int(extent.argmin())
    return is_near(slice(across, across + 1) if extent[across] < _EDGE else slice(2))
