"""A model in the making."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.pipelines.reconstruction.mapper.correspondences import (
    Correspondences,
    Indices,
    Mask,
    Tracks,
)


@dataclass(frozen=True, eq=False)
class Model:
    """Photos and cameras keep the scene's numbers, whether they are placed or not."""

    inputs: Correspondences
    cameras: Sequence[Camera]
    poses: Floats  # T_camera_world
    is_placed: Mask
    tracks: Tracks  # of placed photos only
    points: Floats  # one a track

    @property
    def observed_photo(self) -> np.ndarray:
        return self.inputs.photo_of[self.tracks.keypoint]

    def relative_poses(self, pairs: Indices) -> Floats:
        source, target = self.inputs.scene.pairs[pairs].T
        return np.asarray(self.poses[target] @ poses.inverse(self.poses)[source])

    def placed_pairs(self) -> Indices:
        return np.flatnonzero(self.is_placed[self.inputs.scene.pairs].all(axis=1))

    def with_observations(self, kept: Mask) -> "Model":
        """Less the points that are left with one."""
        has_two = np.bincount(self.tracks.track[kept], minlength=len(self.points)) >= 2
        return dataclasses.replace(
            self, tracks=self.tracks.where(kept), points=self.points[has_two]
        )

    def thinned(self, observations: int) -> "Model":
        """With about so many: every nth point, and all those of photos that have few."""
        track, photo = self.tracks.track, self.observed_photo
        step = len(track) // observations
        if step < 2:
            return self
        is_kept = np.arange(len(self.points)) % step == 0
        is_kept[track[(np.bincount(photo) < 30 * step)[photo]]] = True
        return self.with_observations(is_kept[track])

    def with_photos(self, kept: Mask) -> "Model":
        fewer = self.with_observations(kept[self.observed_photo])
        return dataclasses.replace(fewer, is_placed=self.is_placed & kept)

    def reconstruction(self) -> Reconstruction:
        """Of the placed photos, with all the scene's cameras."""
        scene, placed = self.inputs.scene, np.flatnonzero(self.is_placed)
        return Reconstruction(
            cameras=self.cameras,
            sizes=scene.sizes,
            names=[scene.names[photo] for photo in placed.tolist()],
            camera_of=scene.camera_of[placed],
            T_camera_world=self.poses[placed],
            points=self.points,
            observed_photo=(np.cumsum(self.is_placed, dtype=np.int32) - 1)[self.observed_photo],
            observed_point=self.tracks.track.astype(np.int32),
            observed_xy=self.inputs.xy.take(self.tracks.keypoint, axis=0).astype(np.float64),
        )

    def moved_to(self, adjusted: Reconstruction) -> "Model":
        moved = self.poses.copy()
        moved[self.is_placed] = adjusted.T_camera_world
        return dataclasses.replace(
            self, cameras=adjusted.cameras, poses=moved, points=adjusted.points
        )
