"""A model in the making."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.tracks import Indices, Mask, Tracks


@dataclass(frozen=True, eq=False)
class Model:
    """Photos and cameras keep the scene's numbers, whether they are placed or not."""

    inputs: Correspondences
    cameras: Sequence[Camera]
    poses: Floats  # T_camera_world
    is_placed: Mask
    tracks: Tracks  # of placed photos only
    points: Floats  # one a track

    def relative_poses(self, pairs: Indices) -> Floats:
        source, target = self.inputs.scene.pairs[pairs].T
        return np.asarray(self.poses[target] @ poses.inverse(self.poses)[source])

    def placed_pairs(self) -> Indices:
        return np.flatnonzero(self.is_placed[self.inputs.scene.pairs].all(axis=1))

    def with_observations(self, kept: Mask) -> "Model":
        """Less the points that are left with one."""
        tracks, has_two = self.tracks.where(kept)
        return dataclasses.replace(self, tracks=tracks, points=self.points[has_two])

    def with_points(self, kept: Mask, of_photos: Mask) -> "Model":
        """Those, and all that these photos see."""
        tracks = self.tracks
        if of_photos[tracks.photo_counts > 0].any():
            kept = kept.copy()
            kept[tracks.track[of_photos[tracks.photo]]] = True
        return dataclasses.replace(self, tracks=tracks.chosen(kept), points=self.points[kept])

    def thinned(self, observations: int) -> "Model":
        """With about so many: every nth point, and all those of photos that have few."""
        step = len(self.tracks.keypoint) // observations
        if step < 2:
            return self
        is_nth = np.arange(len(self.points)) % step == 0
        return self.with_points(is_nth, self.tracks.photo_counts < 30 * step)

    def with_photos(self, kept: Mask) -> "Model":
        fewer = self.with_observations(kept[self.tracks.photo])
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
            observed_photo=(np.cumsum(self.is_placed, dtype=np.int32) - 1).take(self.tracks.photo),
            observed_point=self.tracks.track,
            observed_xy=self.tracks.xy,
        )

    def moved_to(self, adjusted: Reconstruction) -> "Model":
        moved = self.poses.copy()
        moved[self.is_placed] = adjusted.T_camera_world
        return dataclasses.replace(
            self, cameras=adjusted.cameras, poses=moved, points=adjusted.points
        )
