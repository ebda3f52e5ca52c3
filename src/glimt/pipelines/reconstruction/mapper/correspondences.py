"""A scene's keypoints and matches on the device, and the tracks that they form (union-find)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera, camera_records
from glimt.geometry.poses import Floats, lengths
from glimt.pipelines.reconstruction.mapper.scene import MatchedScene
from glimt.pipelines.reconstruction.mapper.tracks import Indices, Keypoints, Mask, Tracks
from glimt.primitives.sort.radix_sort import sorted_by
from glimt.primitives.union_find.roots import roots_of, singletons
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel
from glimt.runtime.source import struct_type

_HERE = "pipelines/reconstruction/mapper/"
_RAYS = Kernel(_HERE + "keypoint_rays.c", "keypoint_rays", gpu={"TEAM_X": 256})
_LINK = Kernel(_HERE + "link_matches.c", "link_matches", gpu={"TEAM_X": 128})
_POSED_PAIR = struct_type(_LINK.path, "PosedPair")
_TEAMS_PER_PHOTO = 4


class Correspondences:
    """Keypoints are numbered through all the photos. Use it in the device's scope."""

    def __init__(self, scene: MatchedScene, device: Device) -> None:
        self.scene, self.device = scene, device
        # The mapper's thresholds in pixels are multiplied by this: larger photos are seldom
        # sharper, and their lenses err by more.
        self.pixel_scale = float(np.clip(np.median(np.max(scene.sizes, axis=1)) / 1600, 1, 2))
        counts = [len(xy) for xy in scene.keypoints]
        self.starts = np.cumsum([0, *counts])
        self.photo_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self.xy = np.concatenate(scene.keypoints, dtype=np.float32)
        self.match_counts = np.array([len(some) for some in scene.matches])
        self._match_starts = np.cumsum([0, *self.match_counts])
        self.xy_on_device = Array.from_host(device, self.xy)
        self._matches = Array.from_host(device, np.concatenate(scene.matches, dtype=np.int32))
        self.cameras: Sequence[Camera] = ()
        self.rays = Array.empty(device, (len(self.xy), 3), np.float32)
        self.set_cameras(scene.cameras)

    def set_cameras(self, cameras: Sequence[Camera]) -> None:
        if cameras == self.cameras:
            return
        self.cameras = cameras
        self.records = camera_records(cameras, np.float32)[self.scene.camera_of]  # one a photo
        given = self.starts.astype(np.int32), self.records
        starts, records = (Array.from_host(self.device, values) for values in given)
        grid = _TEAMS_PER_PHOTO, len(self.records)
        _RAYS.on(self.device)(grid, self.xy_on_device, starts, records, self.rays).run()

    def matches_of(self, pair: int) -> Indices:
        return np.asarray(self.scene.matches[pair] + self.starts[self.scene.pairs[pair]])

    def count_fitting(self, pairs: Indices, poses: Floats, pixels: float) -> NDArray[np.int32]:
        """Of each pair's matches, those within so many pixels of its T_target_source."""
        return self._link(pairs, poses, pixels, None, None).numpy()

    def tracks(
        self, pairs: Indices, poses: Floats, pixels: float, is_free: Mask | None = None
    ) -> Tracks:
        """Links the matches that `count_fitting` counts; with `is_free`, only of those keypoints.

        A wrong match merges two tracks, so a track may hold two keypoints of one photo.
        """
        parents = singletons(self.device, len(self.xy))
        free = None if is_free is None else Array.from_host(self.device, is_free.view(np.uint8))
        self._link(pairs, poses, pixels, free, parents)
        roots = roots_of(parents)
        order = sorted_by(roots.astype(np.int32), len(roots))  # a copy, which the sort uses up
        # A set's root is its least member, so it comes first.
        keypoint = order.numpy()
        sizes = np.diff(np.flatnonzero(keypoint == roots[order].numpy()), append=len(keypoint))
        keypoints = Keypoints(self.photo_of, self.xy, len(self.scene.names))
        is_joined = sizes > 1
        joined = keypoint.compress(is_joined.repeat(sizes)).astype(np.intp)
        return Tracks(keypoints, joined, sizes.compress(is_joined))

    def _link(
        self,
        pairs: Indices,
        poses: Floats,
        pixels: float,
        is_free: Array | None,
        parents: Array | None,
    ) -> Array:
        photos, posed = self.scene.pairs[pairs], np.zeros(len(pairs), _POSED_PAIR)
        posed["first"], posed["end"] = self._match_starts[pairs], self._match_starts[pairs + 1]
        posed["starts"] = self.starts[photos]
        rows = poses[:, :3].copy()
        rows[..., 3] /= lengths(rows[..., 3])[:, None] + 1e-300
        posed["pose"] = rows.reshape(-1, 12)
        posed["limit"] = np.mean((pixels / self.records["fx"][photos]) ** 2, axis=1)
        fitting = Array.empty(self.device, (len(pairs),), np.int32)
        arrays = Array.from_host(self.device, posed), self._matches, self.rays, is_free, parents
        _LINK.on(self.device)((len(pairs),), *arrays, fitting).run()
        return fitting
