"""Fusing the keyframes' points into one cloud: a voxel grid filter, then radius outlier removal."""

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.image.rgbd import FLOAT32_REACH
from glimt.pipelines.tracking.views.store import Views
from glimt.runtime.device import Device
from glimt.spatial.cloud import Cloud
from glimt.spatial.clouds.outliers import remove_outliers
from glimt.spatial.clouds.voxels import voxel_downsample

_VIEWS_AT_ONCE = 64  # bounds the memory
_FEWEST_NEIGHBORS = 4  # within the radius; a point with fewer is an outlier
_RADIUS = 4  # in voxels, or in the spacing of the furthest samples if that is more


def fused_cloud(
    views: Views, slots: list[int], placements: Floats, terms: Floats, voxel_size: float
) -> Cloud:
    """Its points are float64 if the world's origin is far away, as in map coordinates."""
    first = placements[0, :3, 3]
    is_far = np.abs(first).max() > FLOAT32_REACH * voxel_size
    shift = np.rint(first / voxel_size) * voxel_size if is_far else np.zeros(3)
    placements = poses.from_parts(placements[:, :3, :3], placements[:, :3, 3] - shift)
    parts, furthest = [], 0.0
    for start in range(0, len(slots), _VIEWS_AT_ONCE):
        placed = []
        for slot, pose in zip(slots[start:][:_VIEWS_AT_ONCE], placements[start:], strict=False):
            seen = views.surface(slot, terms)
            furthest = max(furthest, seen.points[:, 2].max(initial=0))
            placed.append(Cloud(poses.apply(pose, seen.points).astype(np.float32), seen.colors))
        parts.append(_thinned(placed, voxel_size, views.device))
    cloud = parts[0] if len(parts) == 1 else _thinned(parts, voxel_size, views.device)
    radius = _RADIUS * max(voxel_size, furthest * views.sample_spacing)
    kept: Cloud = remove_outliers(cloud, k=_FEWEST_NEIGHBORS, radius=radius, device=views.device)
    kept = kept if len(kept) else cloud
    return Cloud(kept.points + shift, kept.colors) if is_far else kept


def _thinned(clouds: list[Cloud], voxel_size: float, device: Device) -> Cloud:
    points, colors = (np.concatenate([getattr(c, n) for c in clouds]) for n in ("points", "colors"))
    thinned: Cloud = voxel_downsample(Cloud(points, colors), voxel_size, device=device)
    return thinned
