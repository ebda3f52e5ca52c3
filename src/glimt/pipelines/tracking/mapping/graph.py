"""The tracker's pose graph: weighting and optimising its links, and shortest paths (Dijkstra)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.pose_graph import Edges, refine_poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links.records import (
    Links,
    corrected_motions,
    information_of,
    motions_of,
    separations,
    shared_variances,
)


def refined(
    frames: NDArray[Any],
    guesses: Floats,
    links: Links,
    fixed: int,
    terms: Floats,
    weights: Floats | None = None,
) -> Floats:
    """The poses of `frames`, which ascend and hold both ends of every link, and frame `fixed`.

    `terms` are the sensor's.
    """
    motions, depths = corrected_motions(links, terms), links["depth"].astype(np.float64)
    floors = shared_variances(separations(motions, depths), depths)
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
