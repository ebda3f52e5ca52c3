"""Global positioning, as in GLOMAP (Pan et al. 2024), on a sample of the tracks."""

import numpy as np

from glimt.estimation.bundle.positioning import position_globally
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.tracks import Tracks
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph

_TRACKS_PER_PHOTO, _TRACKS_PER_PAIR = 200, 8
_LARGEST_RAY_ERROR = np.radians(4)


def positioned(
    inputs: Correspondences, graph: ViewGraph, rotations: Floats, seed: int
) -> Model | None:
    """The graph's photos, roughly placed, and the sampled observations that roughly fit."""
    tracks = inputs.tracks(graph.pairs, graph.poses[:, 0], 2 * inputs.pixel_scale)
    tracks = _sampled(inputs, graph, _without_conflicts(inputs, tracks), seed)
    if not tracks.count:
        return None
    photo, count = tracks.photo, len(rotations)
    rays = inputs.rays[tracks.keypoint].numpy().astype(np.float64)
    directions = np.einsum("nij,ni->nj", rotations[photo, :3, :3], rays)
    is_placed = tracks.photo_counts > 0
    centres = np.zeros((count, 3))
    centres[is_placed], points = position_globally(
        (np.cumsum(is_placed) - 1)[photo],
        tracks.track,
        directions,
        int(is_placed.sum()),
        tracks.count,
        seed=seed,
        device=inputs.device,
    )
    placed = poses.inverse(poses.from_parts(rotations[:, :3, :3].mT, centres))
    offsets = points[tracks.track] - centres[photo]
    fits = np.vecdot(offsets, directions) > np.cos(_LARGEST_RAY_ERROR) * poses.lengths(offsets)
    return Model(inputs, inputs.cameras, placed, is_placed, tracks, points).with_observations(fits)


def _without_conflicts(inputs: Correspondences, tracks: Tracks) -> Tracks:
    """Drops tracks that hold two distant keypoints of one photo, and the second of near ones."""
    repeats = tracks.repeats()
    gaps = inputs.xy[tracks.keypoint[repeats]] - inputs.xy[tracks.keypoint[repeats - 1]]
    is_sound = np.ones(tracks.count, bool)
    is_sound[tracks.track[repeats[abs(gaps).max(axis=1) > 4 * inputs.pixel_scale]]] = False
    kept = is_sound.repeat(tracks.lengths)
    kept[repeats] = False
    return tracks.where(kept)[0]


def _sampled(inputs: Correspondences, graph: ViewGraph, tracks: Tracks, seed: int) -> Tracks:
    """Enough for every photo, and for every pair, so that weak links and loops are kept."""
    photo, lengths = tracks.photo, tracks.lengths
    # Only a track of three views ties one pair's scale to another's.
    weights = np.where(lengths > 2, 1, 0.1).repeat(lengths)
    rates = _TRACKS_PER_PHOTO / (np.bincount(photo, weights, len(inputs.starts)) + 1e-9)
    draws = np.random.default_rng(seed).random(tracks.count).repeat(lengths)
    is_chosen = np.zeros(tracks.count + 1, bool)
    is_chosen[tracks.track[draws < weights * rates.take(photo)]] = True

    track_of = np.full(len(inputs.xy), tracks.count, np.int32)
    track_of[tracks.keypoint] = tracks.track
    is_thin = graph.inliers * rates[graph.photos].max(axis=1) < _TRACKS_PER_PAIR
    for pair in graph.pairs[is_thin].tolist():
        sources = inputs.matches_of(pair)[:, 0]
        is_chosen[track_of[sources[:: len(sources) // _TRACKS_PER_PAIR + 1]]] = True
    return tracks.chosen(is_chosen[:-1])
