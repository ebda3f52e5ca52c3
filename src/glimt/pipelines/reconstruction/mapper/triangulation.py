"""A model's tracks and points, made anew from its poses."""

import dataclasses

import numpy as np

from glimt.estimation.bundle.triangulation import triangulate_tracks
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.tracks import Tracks

_LEAST_FITTING = 0.25  # of a pair's matches; below it, those that fit are likely repeats
_LEAST_ANGLE = np.radians(1)
_ENOUGH_POINTS = 400  # of three views; a photo with so many needs none of two


def triangulated(model: Model, pixels: float) -> Model:
    """From the matches that fit the poses within `pixels` times the `pixel_scale`."""
    inputs, pairs, max_error = model.inputs, model.placed_pairs(), pixels * model.inputs.pixel_scale
    inputs.set_cameras(model.cameras)
    relative = model.relative_poses(pairs)
    fitting = inputs.count_fitting(pairs, relative, max_error)
    is_used = fitting > _LEAST_FITTING * inputs.match_counts[pairs]
    pairs, relative = pairs[is_used], relative[is_used]
    tracks, points = _inlier_tracks(model, inputs.tracks(pairs, relative, max_error / 2), max_error)
    # A wrong match merges two tracks, and only one got a point. So link the other's keypoints anew.
    is_free = np.ones(len(inputs.xy), bool)
    is_free[tracks.keypoint] = False
    more, more_points = _inlier_tracks(
        model, inputs.tracks(pairs, relative, max_error / 2, is_free), max_error
    )
    tracks, points = tracks.followed_by(more), np.vstack([points, more_points])
    return _without_two_view_points(dataclasses.replace(model, tracks=tracks, points=points))


def filtered(model: Model, pixels: float) -> Model:
    errors = model.reconstruction().reprojection_errors(device=model.inputs.device)
    return model.with_observations(errors < pixels * model.inputs.pixel_scale)


def _inlier_tracks(model: Model, tracks: Tracks, max_error: float) -> tuple[Tracks, Floats]:
    """The tracks that give a point, with only their inliers, one a photo; and those points."""
    inputs, photo, track = model.inputs, tracks.photo, tracks.track
    points, fits = triangulate_tracks(
        *(photo, track, tracks.xy, tracks.count),
        *(model.poses, model.cameras, inputs.scene.camera_of),
        max_error=max_error,
        min_angle=_LEAST_ANGLE,
        device=inputs.device,
    )
    repeats = tracks.repeats()
    rows = np.union1d(repeats - 1, repeats)
    rows = rows[fits[rows]]
    fits[rows[1:][(np.diff(photo[rows]) == 0) & (np.diff(track[rows]) == 0)]] = False
    kept = dataclasses.replace(model, tracks=tracks, points=points).with_observations(fits)
    return kept.tracks, kept.points


def _without_two_view_points(model: Model) -> Model:
    """Except in photos that have few others.

    No third view checks such a point, and a wrong match along the epipolar line fits it perfectly.
    """
    has_two = model.tracks.lengths == 2
    return model.with_points(~has_two, model.tracks.counts_without(has_two) < _ENOUGH_POINTS)
