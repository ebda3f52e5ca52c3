"""Fitting a fundamental matrix and a homography to many pairs of views, on the device.

two_view.h has the layouts. Nothing here waits for the device: every round is launched, and a pair
that needs no more hypotheses ends its teams at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glimt.geometry.projective import Floats
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, build_all, ceil_div

_BLOCK = 128
_HYPOTHESES = Kernel(
    "estimation/ransac/hypotheses.c",
    "two_view_hypotheses",
    gpu={"TEAM_X": _BLOCK, "BLOCK": _BLOCK},
    cpu={"BLOCK": _BLOCK},
)
_REFINE = Kernel("estimation/ransac/refine_fits.c", "refine_fits", gpu={"TEAM_X": 64})
_OFF_PLANE = Kernel("estimation/ransac/off_plane.c", "list_off_plane", gpu={"TEAM_X": 256})
_WEIGH = Kernel("estimation/ransac/weigh_fits.c", "weigh_fits", gpu={"TEAM_X": 256})

HOMOGRAPHY, FUNDAMENTAL, PARALLAX = range(3)
INLIERS, DISTINCT, EVIDENCE = 9, 10, 11  # in a weight, after its matrix
LEAST_EVIDENCE = 7.0  # bits: chance would give as much less than once in 100 tries
_KEPT, _FIT, _ROUGH, _WEIGHT = 4, 12, 10, 12
_FIRST_ROUND = _KEPT * _BLOCK
_LARGEST_ROUND = 1 << 17


class Points(NamedTuple):
    values: Array  # (pairs, 4, pitch) float32
    counts: Array  # (pairs,) int32
    limits: Array  # (pairs,) float32


def fitting(
    points: Points, weights: Array, *, seed: int, min_inliers: int, max_iterations: int
) -> list[Launch]:
    """The launches that fill `weights`, which is (pairs, 3, 12) float32 as weights.h says."""
    device, (pairs, _, pitch) = weights.device, points.values.shape
    searches = (
        (FUNDAMENTAL, list(_rounds(max_iterations))),
        (HOMOGRAPHY, list(_rounds(ceil_div(max_iterations, 5)))),  # smaller samples need fewer
        (PARALLAX, [range(min(ceil_div(max_iterations, 10), 8192))]),
    )
    most_blocks = max(ceil_div(len(numbers), _BLOCK) for _, some in searches for numbers in some)
    fits, rough, *off_plane = Array.empty_together(
        device,
        ((pairs, 3, _KEPT, _FIT), np.float32),
        ((pairs, most_blocks, _ROUGH), np.float32),
        (points.values.shape, np.float32),
        ((pairs,), np.int32),
    )
    launches = []
    for search, rounds in searches:
        drawn_from = points
        if search == PARALLAX:
            launches.append(_OFF_PLANE.on(device)((pairs,), *points, fits, *off_plane, pitch))
            drawn_from = Points(off_plane[0], off_plane[1], points.limits)
        make = _HYPOTHESES.on(device, SEARCH=search)
        refine = _REFINE.on(device, IS_FUNDAMENTAL=search != HOMOGRAPHY)
        for numbers in rounds:
            blocks = ceil_div(len(numbers), _BLOCK)
            draws = seed, numbers.start, numbers.stop, min_inliers
            launches += [
                make((blocks, pairs), *drawn_from, fits, rough, pitch, *draws),
                refine((_KEPT, pairs), *points, rough, fits, pitch, blocks, search, 0 in numbers),
            ]
    return [*launches, _WEIGH.on(device)((3, pairs), *points, fits, *off_plane, weights, pitch)]


def run(launches: list[Launch]) -> None:
    """In order, once all are compiled, side by side."""
    build_all(launches)
    for launch in launches:
        launch.run()


def weights_shape(pairs: int) -> tuple[int, ...]:
    return pairs, 3, _WEIGHT


def _rounds(most: int) -> Iterator[range]:
    tried = 0
    while tried < most:
        count = min(max(_FIRST_ROUND, 4 * tried), _LARGEST_ROUND, most - tried)
        yield range(tried, tried + count)
        tried += count


def matrices_of(weights: Floats, frames: Floats) -> tuple[Floats, Floats]:
    """Each pair's F, of length 1, and H, which ends in 1, for the points as they were given.

    A frame is the centres of the sources and of the targets, and the scale. Only elementwise
    arithmetic is used, whose rounding is the same on every machine and at every place in an array.
    """
    h, f = (weights[:, test, :9].T.reshape(3, 3, -1).copy() for test in (HOMOGRAPHY, FUNDAMENTAL))
    x, y, target_x, target_y, scale = frames.T
    with np.errstate(all="ignore"):  # where there is no fit
        for _ in range(2):  # Newton's steps to a determinant of 0, beyond float32's precision
            normal = np.cross(f[[1, 2, 0]], f[[2, 0, 1]], axis=1)
            f -= normal * (_sum(normal * f) / (3 * _sum(normal * normal)))
        for matrix in (f, h):
            matrix[:, :2] *= scale
            matrix[:, 2] -= matrix[:, 0] * x + matrix[:, 1] * y
        f[:2] *= scale
        f[2] -= f[0] * target_x + f[1] * target_y
        h[0], h[1] = h[0] / scale + h[2] * target_x, h[1] / scale + h[2] * target_y
        f /= np.sqrt(_sum(f * f))
        h /= np.where(h[2, 2], h[2, 2], 1)
    return f.transpose(2, 0, 1).copy(), h.transpose(2, 0, 1).copy()


def _sum(matrices: Floats) -> Floats:
    return np.asarray(sum(matrices.reshape(9, -1)))
