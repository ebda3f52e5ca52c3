"""Depth-to-colour registration by edge alignment, for two cameras that were never registered.

Two cameras side by side differ by a zoom, a shift and a parallax. A grid search finds those that
lay the depth's discontinuities on the colour's edges.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.pyramid import GAINS
from glimt.geometry.camera import Camera, camera_record
from glimt.image.color.gray import to_gray
from glimt.image.filters.linear import gaussian_blur
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div

_SCORE = Kernel(
    "pipelines/tracking/sensor/score_alignments.c",
    "score_alignments",
    gpu={"TEAM_X": 32, "TILE": 32},
    cpu={"TILE": 128},
)
_LINES = 60  # rows that are searched for edges, and columns as far apart
_JUMP = 1.06  # the ratio of the depths on an edge's two sides
_FEWEST_EDGES, _MOST_EDGES = 150, 600
_HALF_CONTRAST = 8  # grey levels
# Between neighbouring alignments, in pixels of an image 640 wide, and how many lie to each side.
_STEPS, _COUNTS = (0.02, 3, 3, 14), (8, 3, 3, 2)
_USUAL_INVERSE_DEPTH = 0.5  # where the parallax adds no shift, so that the two stay independent
_PEAK, _CLEAR_PEAK = 4.0, 4.5  # standard deviations of all the scores
_CLEAR_LEAD = 1.4  # the best score, over the best without a zoom
_LEAST_SCORE, _LEAST_SCORE_AT_RIM = 0.1, 0.15  # edges that coincide score about 0.2
_SAME_ZOOM = 0.03


class Alignment(NamedTuple):
    """How the colour camera differs from the depth camera. Lengths are in its pixels."""

    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0
    parallax: float = 0.0


Alignment.__module__ = "glimt.pipelines.tracking.alignment"  # its lasting name in pickles


def find_alignment(color: Array, metres: Array, camera: Camera) -> Alignment | None:
    """None if the frame does not tell.

    Only another zoom counts as a sign of two cameras: a shift alone also comes of a moving camera
    whose two images were taken a moment apart.
    """
    edges = depth_edges(metres.numpy(), color.shape[0], color.shape[1])
    if len(edges) < _FEWEST_EDGES:
        return None
    scorer = Scorer(color, edges[:: ceil_div(len(edges), _MOST_EDGES)], camera)
    steps = np.multiply(_STEPS, [1, *[color.shape[1] / 640] * 3])
    tried = Alignment() + _grid(_COUNTS) * steps
    scores = scorer.scores(tried)
    best, best_unzoomed = scores.argmax(), scores[np.abs(tried[:, 0] - 1) < _SAME_ZOOM].max()
    peak, spread = scores[best] - scores.mean(), scores.std()
    if scores[best] == best_unzoomed:
        return Alignment() if peak > _PEAK * spread else None
    # Images taken apart in a quick turn differ by more than any shift tried, and a zoom then fits
    # some of the edges. Such a fit is faint, and mostly lies at the last zoom or shift along y.
    is_at_rim = (np.abs(_grid(_COUNTS)[best]) == _COUNTS)[[0, 2]].any()
    least = max(_CLEAR_LEAD * best_unzoomed, _LEAST_SCORE_AT_RIM if is_at_rim else _LEAST_SCORE)
    if peak <= _CLEAR_PEAK * spread or scores[best] < least:
        return None
    tried = tried[best] + _grid((2, 2, 2, 2)) * steps / 3
    return Alignment(*_about_infinity(tried)[scorer.scores(tried).argmax()].tolist())


def depth_edges(metres: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    """The near sides of jumps in depth, as the kernel takes them, for a colour image of this size.

    A jump may lie across a gap, since a sensor's projector casts shadows there.
    """
    spacing, widest_gap, found = ceil_div(len(metres), _LINES), metres.shape[1] / 40 + 3, []
    for is_along_x, image in ((1, metres), (0, metres.T)):
        lines = np.ascontiguousarray(image[::spacing]).ravel()
        places = np.flatnonzero(lines > 0)
        depths = lines[places]
        ratios = depths[1:] / depths[:-1]
        jumps = np.flatnonzero((ratios > _JUMP) | (ratios < 1 / _JUMP))
        line, along = np.divmod(places[[jumps, jumps + 1]], image.shape[1])
        kept = (line[0] == line[1]) & (along[1] - along[0] <= widest_gap)
        nearer = (jumps + (ratios[jumps] < 1))[kept]
        line, along = np.divmod(places[nearer], image.shape[1])
        x, y = (along, line * spacing) if is_along_x else (line * spacing, along)
        x, y = (x + 0.5) * width / metres.shape[1] - 0.5, (y + 0.5) * height / len(metres) - 0.5
        found.append(np.stack([x, y, 1 / depths[nearer], np.full(len(x), is_along_x)], axis=1))
    return np.concatenate(found, dtype=np.float32)


class Scorer:
    def __init__(self, color: Array, edges: NDArray[np.float32], camera: Camera) -> None:
        self._gray = gaussian_blur(to_gray(color), 1.5, dtype=np.float32)
        self._edges = Array.from_host(color.device, np.ascontiguousarray(edges))
        reach = max(round(color.shape[1] / 320), 1)
        record = camera_record(camera, np.float32, color.shape[:2])
        self._options = reach, _HALF_CONTRAST / GAINS[color.dtype], record

    def scores(self, alignments: NDArray[Any]) -> NDArray[Any]:
        device, count = self._edges.device, len(alignments)
        given = Array.from_host(device, np.ascontiguousarray(_about_infinity(alignments), "f4"))
        scores, kernel = Array.empty(device, (count,), np.float32), _SCORE.on(device)
        arrays = self._gray, self._edges, given, scores
        kernel(
            (ceil_div(count, kernel["TILE"]),), *arrays, len(self._edges), count, *self._options
        ).run()
        return scores.numpy()


@functools.cache
def _grid(counts: tuple[int, ...]) -> NDArray[Any]:
    places = np.indices([2 * n + 1 for n in counts]).reshape(len(counts), -1).T
    return np.ascontiguousarray(places - counts, np.float64)


def _about_infinity(alignments: NDArray[Any]) -> NDArray[Any]:
    """With the shift at infinity, as the kernel takes it, and not at the usual depth."""
    return np.asarray(alignments - alignments[:, 3:] * (0, _USUAL_INVERSE_DEPTH, 0, 0))
