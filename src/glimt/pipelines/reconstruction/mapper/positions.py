"""Global positioning, as in GLOMAP (Pan et al. 2024), on a sample of the tracks."""

import numpy as np

from glimt.estimation.bundle.positioning import position_globally
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences, Tracks
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph

_TRACKS_A_PHOTO, _TRACKS_A_PAIR = 200, 8
_WIDEST_MISS = np.radians(4)


def positioned(
    found: Correspondences, graph: ViewGraph, rotations: Floats, seed: int
) -> Model | None:
    """The graph's photos, roughly placed, and the sampled observations that roughly fit."""
    tracks = found.tracks(graph.pairs, graph.poses[:, 0], 2 * found.pixel)
    tracks = _sampled(found, graph, _without_conflicts(found, tracks), seed)
    if not tracks.count:
        return None
    photo, count = found.photo_of[tracks.keypoint], len(rotations)
    rays = found.rays[tracks.keypoint].numpy().astype(np.float64)
    directions = np.einsum("nij,ni->nj", rotations[photo, :3, :3], rays)
    is_placed = np.bincount(photo, minlength=count) > 0
    centres = np.zeros((count, 3))
    centres[is_placed], points = position_globally(
        (np.cumsum(is_placed) - 1)[photo],
        tracks.track,
        directions,
        int(is_placed.sum()),
        tracks.count,
        seed=seed,
        device=found.device,
    )
    placed = poses.inverse(poses.from_parts(rotations[:, :3, :3].mT, centres))
    offsets = points[tracks.track] - centres[photo]
    fits = np.vecdot(offsets, directions) > np.cos(_WIDEST_MISS) * poses.lengths(offsets)
    return Model(found, found.cameras, placed, is_placed, tracks, points).with_observations(fits)


def _without_conflicts(found: Correspondences, tracks: Tracks) -> Tracks:
    """Drops tracks that hold two distant keypoints of one photo, and the second of near ones."""
    photo = found.photo_of[tracks.keypoint]
    repeats = 1 + np.flatnonzero((np.diff(photo) == 0) & (np.diff(tracks.track) == 0))
    gaps = found.xy[tracks.keypoint[repeats]] - found.xy[tracks.keypoint[repeats - 1]]
    is_sound = np.ones(tracks.count, bool)
    is_sound[tracks.track[repeats[abs(gaps).max(axis=1) > 4 * found.pixel]]] = False
    kept = is_sound[tracks.track]
    kept[repeats] = False
    return tracks.where(kept)


def _sampled(found: Correspondences, graph: ViewGraph, tracks: Tracks, seed: int) -> Tracks:
    """Enough for every photo, and for every pair, so that weak links and loops are kept."""
    photo, lengths = found.photo_of[tracks.keypoint], np.bincount(tracks.track)
    # Only a track of three views ties one pair's scale to another's.
    worth = np.where(lengths > 2, 1, 0.1)[tracks.track]
    rates = _TRACKS_A_PHOTO / (np.bincount(photo, worth, len(found.starts)) + 1e-9)
    draws = np.random.default_rng(seed).random(tracks.count)[tracks.track]
    is_chosen = np.zeros(tracks.count + 1, bool)
    is_chosen[tracks.track[draws < worth * rates[photo]]] = True

    track_of = np.full(len(found.xy), tracks.count, np.int32)
    track_of[tracks.keypoint] = tracks.track
    is_thin = graph.inliers * rates[graph.photos].max(axis=1) < _TRACKS_A_PAIR
    for pair in graph.pairs[is_thin].tolist():
        sources = found.matches_of(pair)[:, 0]
        is_chosen[track_of[sources[:: len(sources) // _TRACKS_A_PAIR + 1]]] = True
    return tracks.where(is_chosen[tracks.track])
