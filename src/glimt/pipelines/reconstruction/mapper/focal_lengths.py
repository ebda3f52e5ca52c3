"""Focal lengths from fundamental matrices: view-graph calibration (Sweeney et al. 2015).

With the right ones, each matrix becomes an essential one, whose two singular values are equal
(Mendonca and Cipolla 1999). A pair that says nothing about them has a flat cost, and does no harm.
"""

import dataclasses

import numpy as np

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.batches import batches
from glimt.estimation.ransac.engine import LEAST_EVIDENCE, Ransac, epipolar_results, fit_type
from glimt.estimation.ransac.models.fundamental import FUNDAMENTAL
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.tracks import Indices
from glimt.runtime.array import Array
from glimt.util.groups import ranks_in_groups

_PAIRS_PER_PHOTO, _PAIRS_PER_CAMERA = 6, 300
_FACTORS = np.exp(np.linspace(-2, 2, 161))  # what is tried, times the starting value
_USUAL_GAP = 0.01  # between the singular values, as a share of their sum
_EXIF_MARGIN = 0.7  # a focal length replaces EXIF's only if it lowers the loss so much per pair
_SWEEPS = 5


def calibrated(inputs: Correspondences, seed: int) -> list[Camera]:
    """The scene's cameras, with focal lengths found where they were guessed or are far off."""
    scene = inputs.scene
    is_pinhole = [camera.model == "pinhole" for camera in scene.cameras]
    is_unknown = np.not_equal(scene.focal_source, "given") & ~np.array(scene.fixed) & is_pinhole
    pairs = _strongest_pairs(inputs, is_unknown)
    matrices, has_depth = _fundamental_matrices(inputs, pairs, seed)
    ends = scene.camera_of[scene.pairs[pairs[has_depth]]]
    starts = np.array([camera.matrix for camera in scene.cameras])
    essentials = starts[ends[:, 1]].mT @ matrices[has_depth] @ starts[ends[:, 0]]

    # All the guesses move together first, since each one's cost depends on its partners'.
    is_guess = is_unknown & np.equal(scene.focal_source, "guess")
    count, factors = len(starts), np.ones(len(starts))
    moving = is_guess[ends][..., None]
    together = _losses(essentials, np.where(moving, _FACTORS, 1)).sum(axis=0)
    factors[is_guess] = _FACTORS[(together + np.log(_FACTORS) ** 2).argmin()]
    for _ in range(_SWEEPS if count > 1 else 1):
        losses, votes = np.zeros((count, len(_FACTORS))), np.bincount(ends.ravel(), minlength=count)
        for side in (0, 1):
            moving = (ends == ends[:, side, None])[..., None]
            tried = np.where(moving, _FACTORS, factors[ends][..., None])
            np.add.at(losses, ends[:, side], _losses(essentials, tried))
        totals = losses + 2 * np.log(_FACTORS / factors[:, None]) ** 2
        best = totals.argmin(axis=1)
        gains = losses[:, len(_FACTORS) // 2] - losses[np.arange(count), best]
        is_refuted = (gains > _EXIF_MARGIN * votes + 3) & (abs(np.log(_FACTORS[best])) > 0.1)
        is_inside = (best > 0) & (best < len(_FACTORS) - 1)
        factors = np.where((is_guess | (is_unknown & is_refuted)) & is_inside, _FACTORS[best], 1)
    return [
        dataclasses.replace(camera, fx=camera.fx * factor, fy=camera.fy * factor)
        for camera, factor in zip(scene.cameras, factors.tolist(), strict=True)
    ]


def _strongest_pairs(inputs: Correspondences, is_unknown: np.ndarray) -> Indices:
    photos = inputs.scene.pairs.ravel()
    cameras, counts = inputs.scene.camera_of[photos], np.repeat(inputs.match_counts, 2)
    ranks = ranks_in_groups(photos, counts)
    # Each photo's best come first, so that a shared camera is judged all over the scene.
    is_chosen = ranks_in_groups(cameras, -ranks) < 2 * _PAIRS_PER_CAMERA
    return np.unique(
        np.flatnonzero(is_chosen & is_unknown[cameras] & (ranks < _PAIRS_PER_PHOTO)) // 2
    )


def _fundamental_matrices(
    inputs: Correspondences, pairs: Indices, seed: int
) -> tuple[Floats, np.ndarray]:
    """Also, for each, whether matches off the dominant plane determine it."""
    matrices, has_depth = np.zeros((len(pairs), 3, 3)), np.zeros(len(pairs), bool)
    xy, matches = inputs.xy_on_device, [inputs.scene.matches[pair] for pair in pairs]
    for chosen, given in batches(xy, xy, inputs.starts[inputs.scene.pairs[pairs]], matches):
        ransac = Ransac(inputs.device, seed, 8)
        results = Array.empty(inputs.device, (3 * len(chosen),), fit_type())
        sets, normalized, _ = ransac.normalize(FUNDAMENTAL, given, 2 * inputs.pixel_scale)
        ransac.search_epipolar(FUNDAMENTAL, sets, 128, results)
        ransac.run()
        fits, parallax, _ = epipolar_results(results.numpy())
        matrices[chosen] = frames.fundamental_of(fits, *frames.normalizing(normalized.numpy()))
        is_deep = parallax["inliers"] > 0.1 * fits["inliers"]
        has_depth[chosen] = is_deep & (parallax["evidence"] >= LEAST_EVIDENCE)
    return matrices, has_depth


def _losses(essentials: Floats, factors: Floats) -> Floats:
    """(pairs, tries), for `factors` (pairs, 2, tries) on the two photos' focal lengths."""
    # The matrices' axes come first, which makes NumPy's inner loops long.
    source, target = (np.stack([f, f, np.ones_like(f)]) for f in factors.swapaxes(0, 1))
    scaled = target[:, None] * essentials.transpose(1, 2, 0)[..., None] * source
    squared = np.einsum("ik...,jk...->ij...", scaled, scaled)
    gaps = (2 * np.square(squared).sum(axis=(0, 1)) / np.trace(squared) ** 2 - 1) / 4
    return np.asarray(np.log1p(np.maximum(gaps, 0) / _USUAL_GAP**2))
