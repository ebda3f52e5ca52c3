"""A model's tracks and points, made anew from its poses."""

import dataclasses

import numpy as np

from glimt.estimation.bundle.triangulation import triangulate_tracks
from glimt.geometry.poses import Floats
from glimt.pipelines.reconstruction.mapper.correspondences import Tracks
from glimt.pipelines.reconstruction.mapper.model import Model

_LEAST_FITTING = 0.25  # of a pair's matches; below it, those that fit are likely repeats
_LEAST_ANGLE = np.radians(1)
_ENOUGH_POINTS = 400  # of three views; a photo with so many needs none of two


def triangulated(model: Model, pixels: float) -> Model:
    """From the matches that fit the poses within so many of the scene's `pixel`."""
    found, pairs, reach = model.found, model.placed_pairs(), pixels * model.found.pixel
    found.set_cameras(model.cameras)
    relative = model.relative_poses(pairs)
    is_used = (
        found.count_fitting(pairs, relative, reach) > _LEAST_FITTING * found.match_counts[pairs]
    )
    pairs, relative = pairs[is_used], relative[is_used]
    tracks, points = _sound(model, found.tracks(pairs, relative, reach / 2), reach)
    # A wrong match joins two tracks, and only one of them has now had its point.
    is_free = np.ones(len(found.xy), bool)
    is_free[tracks.keypoint] = False
    more, more_points = _sound(model, found.tracks(pairs, relative, reach / 2, is_free), reach)
    keypoint = np.concatenate([tracks.keypoint, more.keypoint])
    tracks = Tracks(keypoint, np.concatenate([tracks.track, more.track + len(points)]))
    whole = dataclasses.replace(model, tracks=tracks, points=np.vstack([points, more_points]))
    return _without_needless_pairs(whole)


def filtered(model: Model, pixels: float) -> Model:
    errors = model.reconstruction().reprojection_errors(device=model.found.device)
    return model.with_observations(errors < pixels * model.found.pixel)


def _sound(model: Model, tracks: Tracks, reach: float) -> tuple[Tracks, Floats]:
    found = model.found
    photo = found.photo_of[tracks.keypoint]
    points, fits = triangulate_tracks(
        *(photo, tracks.track, found.xy.take(tracks.keypoint, axis=0), tracks.count),
        *(model.poses, model.cameras, found.scene.camera_of),
        max_error=reach,
        min_angle=_LEAST_ANGLE,
        device=found.device,
    )
    rows = np.flatnonzero(fits)
    fits[rows[1:][(np.diff(photo[rows]) == 0) & (np.diff(tracks.track[rows]) == 0)]] = False
    kept = dataclasses.replace(model, tracks=tracks, points=points).with_observations(fits)
    return kept.tracks, kept.points


def _without_needless_pairs(model: Model) -> Model:
    """Nothing checks a point of two views: a wrong match along the epipolar line fits perfectly."""
    track, photo = model.tracks.track, model.observed_photo
    is_kept = np.bincount(track, minlength=len(model.points)) > 2
    is_poor = np.bincount(photo[is_kept[track]], minlength=len(model.poses)) < _ENOUGH_POINTS
    is_kept[track[is_poor[photo]]] = True
    return model.with_observations(is_kept[track])
