"""The tracker's pose graph: weighting and optimising its links, and shortest paths (Dijkstra)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.pose_graph import Edges, refine_poses
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links import Links, information_of, motions_of, separations

# Matches share errors that their number does not reduce: calibration, a rolling shutter, depth
# taken a moment after colour. So a link is uncertain by at least so many radians, and by this
# share of its length.
_LEAST_ERROR, _ERROR_PER_RADIAN = 3e-4, 0.01


def refined(
    frames: NDArray[Any], guesses: Floats, links: Links, fixed: int, weights: Floats | None = None
) -> Floats:
    """The poses of `frames`, which ascend and hold both ends of every link, and frame `fixed`."""
    motions = poses.straightened(motions_of(links))
    depths = links["depth"].astype(np.float64)
    angles = _LEAST_ERROR + _ERROR_PER_RADIAN * separations(motions, depths)
    floors = np.square(np.repeat(np.stack([angles, angles * depths], axis=1), 3, axis=1))
    measured = information_of(links)
    information: Any = np.linalg.solve(np.eye(6) + measured * floors[:, None, :], measured)
    targets, sources = (np.searchsorted(frames, links[end]) for end in ("frame", "view"))
    weights = np.ones(len(links)) if weights is None else weights
    edges = Edges(targets, sources, motions, information, weights)
    return refine_poses(guesses, edges, int(np.searchsorted(frames, fixed)))


def distances(links: Links, start: int, ends: NDArray[Any]) -> Floats:
    """The shortest paths from one frame to others, as sums of their links' separations."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    frames = np.unique(np.concatenate([links["frame"], links["view"], ends, [start]]))
    lengths = separations(motions_of(links), links["depth"]) + 1e-9
    places = tuple(np.searchsorted(frames, links[end]).astype("i4") for end in ("frame", "view"))
    graph = csr_array((lengths, places), (len(frames),) * 2)
    found = dijkstra(graph, directed=False, indices=np.searchsorted(frames, start))
    return np.asarray(found[np.searchsorted(frames, ends)])
