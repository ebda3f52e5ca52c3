"""The view graph: each pair's relative pose, and how far it can be trusted.

Repeated structure gives pairs that are wrong together, and no loop shows it. So trust also counts
missing correspondences (Zach et al. 2008): parts that both photos should show, and that match
other photos, but not each other.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from glimt.estimation.two_view.poses import relative_poses
from glimt.geometry.poses import Floats, lengths
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.tracks import Indices, Mask
from glimt.util.groups import ranks_in_groups
from glimt.util.threads import meanwhile

FEWEST_INLIERS = 15
LOOP_ERROR = np.radians(5)

_SAMPLED_MATCHES = 384
_LEAST_SHARE = 0.3  # of a pair's verified matches must fit its pose
_TRIPLETS_PER_PAIR = 12
_GRID = 8  # cells along each side of a photo


class ViewGraph(NamedTuple):
    """One of each for every pair that has a pose."""

    pairs: Indices  # into the scene's
    photos: Indices  # (P, 2)
    poses: Floats  # (P, 2, 4, 4): T_target_source, and a plane's second pose or else the same again
    inliers: Floats
    has_parallax: Mask
    trust: Floats  # the inliers, discounted for signs of repeated structure and for open loops

    def where(self, kept: Mask | Indices) -> "ViewGraph":
        return ViewGraph._make(field[kept] for field in self)

    def among(self, photos: Mask) -> "ViewGraph":
        return self.where(photos[self.photos[:, 0]] & photos[self.photos[:, 1]])


def view_graph(inputs: Correspondences, pairs: Indices, seed: int) -> ViewGraph:
    photos, sampled = inputs.scene.pairs[pairs].astype(np.intp), _sampled_matches(inputs, pairs)
    # If most photos match the next by name, they were taken in that order, and are true neighbours.
    is_consecutive = abs(photos[:, 0] - photos[:, 1]) == 1
    is_consecutive &= is_consecutive.sum() > 0.6 * (len(np.unique(photos)) - 1)
    with meanwhile(lambda: _agreement(inputs, photos, sampled)) as agreement:
        graph, is_posed = _posed(inputs, pairs, sampled, seed)
        graph = graph.where(is_posed)
        distinctness = _distinctness(inputs, graph)
        trust = graph.inliers * agreement()[is_posed] ** 4
    trust *= np.where(is_consecutive[is_posed], 30, 1)
    return _checked_by_triplets(graph._replace(trust=trust * distinctness))


def _sampled_matches(inputs: Correspondences, pairs: Indices) -> list[np.ndarray]:
    matches = (inputs.scene.matches[pair] for pair in pairs.tolist())
    return [some[:: len(some) // _SAMPLED_MATCHES + 1] for some in matches]


def _posed(
    inputs: Correspondences, pairs: Indices, sampled: list[np.ndarray], seed: int
) -> tuple[ViewGraph, Mask]:
    """All the pairs, trusted by their inliers alone; and those whose pose enough matches fit."""
    photos = inputs.scene.pairs[pairs].astype(np.intp)
    given = inputs.xy_on_device, inputs.starts[photos], sampled, inputs.records[photos]
    fits = relative_poses(*given, threshold=2 * inputs.pixel_scale, seed=seed, iterations=128)
    shares = fits.inliers / np.maximum([len(some) for some in sampled], 1)
    alternatives = np.where(np.isnan(fits.alternative), fits.T_target_source, fits.alternative)
    inliers = shares * inputs.match_counts[pairs]
    poses = np.stack([fits.T_target_source, alternatives], axis=1)
    has_parallax = lengths(fits.T_target_source[:, :3, 3]) > 0
    graph = ViewGraph(pairs, photos, poses, inliers, has_parallax, trust=inliers)
    return graph, (inliers >= FEWEST_INLIERS) & (shares >= _LEAST_SHARE)


def _distinctness(inputs: Correspondences, graph: ViewGraph) -> Floats:
    """For each pair, the share of its matches in short tracks (Kataria et al. 2020).

    A repeated part's track runs through the views of all its copies, so it is longer than most.
    """
    if not len(graph.pairs):
        return np.zeros(0)
    tracks = inputs.tracks(graph.pairs, graph.poses[:, 0], 4 * inputs.pixel_scale)
    if not tracks.count:
        return np.ones(len(graph.pairs))
    sizes = tracks.lengths.astype(np.float32)
    of_track = np.minimum(np.quantile(sizes.repeat(tracks.lengths), 0.25) / sizes, 1) ** 4
    weights = np.zeros(len(inputs.xy), np.float32)
    weights[tracks.keypoint] = of_track.repeat(tracks.lengths)
    samples = [some[:, 0] for some in _sampled_matches(inputs, graph.pairs)]
    counts = np.array([len(some) for some in samples])
    keypoints = np.concatenate(samples) + inputs.starts[graph.photos[:, 0]].repeat(counts)
    return np.asarray(np.add.reduceat(weights[keypoints], np.cumsum(counts) - counts) / counts)


def _agreement(inputs: Correspondences, photos: Indices, matches: list[np.ndarray]) -> Floats:
    """For each pair, the share of its overlap in which it has matches, by the cells of a grid.

    A cell counts by how many matches it has with any photo, so a blank wall counts for nothing.
    """
    scene, cells = inputs.scene, _GRID**2
    pair = np.repeat(np.arange(len(matches)), [len(some) for some in matches])
    keypoints = np.concatenate(matches) + inputs.starts[photos].take(pair, axis=0)
    per_pixel = (_GRID / np.array(scene.sizes)[scene.camera_of, ::-1]).astype(np.float32)
    places = inputs.xy * per_pixel.repeat(np.diff(inputs.starts), axis=0)
    column, row = np.clip(places, 0, _GRID - 1).astype(np.uint8).T
    cell_of = row * np.uint8(_GRID) + column
    is_matched = np.zeros(len(places), bool)
    is_matched[keypoints] = True
    keys = inputs.photo_of[is_matched] * cells + cell_of[is_matched]
    matched_counts = np.bincount(keys, minlength=len(per_pixel) * cells).reshape(-1, cells)
    weights = np.minimum(matched_counts / (matched_counts.mean(axis=1, keepdims=True) + 1e-9), 1)

    # A similarity, in complex numbers, says roughly where one photo's cells lie in the other.
    ends = places.view(np.complex64)[:, 0][keypoints.T]
    starts = np.searchsorted(pair, np.arange(len(matches)))
    counts = np.maximum(np.bincount(pair, minlength=len(matches)), 1)
    means = np.add.reduceat(ends, starts, axis=1) / counts
    spreads = np.add.reduceat(abs(ends) ** 2, starts, axis=1) / counts - abs(means) ** 2
    turn = np.add.reduceat(ends[1] * ends[0].conj(), starts) / counts - means[1] * means[0].conj()
    factor = np.exp(1j * np.angle(turn)) * np.sqrt(
        (abs(spreads[1]) + 1e-3) / (abs(spreads[0]) + 1e-3)
    )
    middles = np.arange(cells) % _GRID + 1j * (np.arange(cells) // _GRID) + (0.5 + 0.5j)
    covered, expected = np.zeros(len(matches)), np.full(len(matches), 1e-9)
    for side, gain in enumerate((factor, 1 / factor)):
        there = (middles - means[side, :, None]) * gain[:, None] + means[1 - side, :, None]
        in_view = np.maximum(abs(there.real - _GRID / 2), abs(there.imag - _GRID / 2)) < _GRID / 2
        has_match = np.zeros((len(matches), cells), bool)
        has_match[pair, cell_of[keypoints[:, side]]] = True
        own = weights[photos[:, side]]
        covered += (own * has_match).sum(axis=1)
        expected += (own * (has_match | in_view)).sum(axis=1)
    return np.asarray(covered / expected)


def _checked_by_triplets(graph: ViewGraph) -> ViewGraph:
    """Cycle consistency: the rotations around a triplet of photos must multiply to the identity.

    A pair that closes no such loop loses trust. Of a planar pair's two poses, the one that closes
    more comes first.
    """
    count = len(graph.pairs)
    pair, sides, is_forward = _triplets(graph)
    rotations = graph.poses[..., :3, :3].copy()
    backward_and_forward = np.concatenate([rotations.mT, rotations])
    first, second = backward_and_forward.take((sides + count * is_forward).T, axis=0)
    around = (second[:, :, None] @ first[:, None]).reshape(-1, 4, 9)
    traces = (rotations[pair].reshape(-1, 2, 9) @ around.mT).max(axis=2, initial=-1)
    slack = np.maximum(1 - (3 - traces) / LOOP_ERROR**2, 0)  # 3 - trace is the squared angle
    own, alternative = (np.bincount(pair, slack[:, k], count) for k in (0, 1))
    poses = np.where((alternative > own)[:, None, None, None], graph.poses[:, ::-1], graph.poses)

    # An open loop counts against its least trusted pair.
    is_blamed = (slack.max(axis=1) == 0) & (graph.trust[pair] < graph.trust[sides].min(axis=1))
    closed = np.bincount(pair, slack.max(axis=1) > 0, count)
    support = (closed + 0.1) / (closed + np.bincount(pair, is_blamed, count) + 0.3)
    return graph._replace(poses=poses, trust=graph.trust * support**2 + 1e-12)


def _triplets(graph: ViewGraph) -> tuple[Indices, Indices, Mask]:
    """Each pair's strongest few triplets: for (a, b), the paths from a to b through a third photo.

    A row has that pair, the two pairs of the path, and whether the path follows each one forwards.
    """
    size, numbers = graph.photos.max(initial=0) + 1, np.arange(1, len(graph.pairs) + 1)
    half = csr_array((numbers, tuple(graph.photos.T)), (size, size))
    signed = half - half.T
    from_source, from_target = signed[graph.photos[:, 0]], signed[graph.photos[:, 1]]
    first = from_source.multiply(from_target != 0).tocoo()
    second = from_target.multiply(from_source != 0).tocoo()
    steps = np.column_stack([first.data, -second.data])
    sides = abs(steps) - 1
    kept = ranks_in_groups(first.row, graph.trust[sides].min(axis=1)) < _TRIPLETS_PER_PAIR
    return first.row[kept], sides[kept], steps[kept] > 0
