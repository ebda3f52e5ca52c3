"""Depth-image-based rendering: what another camera would see of a photo whose depth is known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats


def reprojected(
    color: NDArray[np.uint8], depth: NDArray[Any], camera: Camera, pose: Floats
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Colour and depth from `pose`, in the photo's frame. What the photo lacks is 0 in both."""
    from scipy.ndimage import map_coordinates

    height, width = depth.shape
    pixels, known = np.indices(depth.shape)[::-1].transpose(1, 2, 0), depth > 0
    points = poses.apply(poses.inverse(pose), camera.unproject(pixels[known], depth[known]))
    # Each point covers the four pixels around it, which closes the cracks between points.
    corners = np.floor(camera.project(points))
    inside = ((corners >= 0) & (corners < (width - 1, height - 1))).all(axis=1)
    places, nearest = corners[inside].astype(int) @ (1, width), np.full(depth.size, np.inf)
    for step in (0, 1, width, width + 1):
        np.minimum.at(nearest, places + step, points[inside, 2])
    new_depth = np.nan_to_num(nearest.reshape(depth.shape), posinf=0)

    seen, new_color = new_depth > 0, np.zeros_like(color)
    origins = camera.project(poses.apply(pose, camera.unproject(pixels[seen], new_depth[seen])))
    for channel in range(color.shape[2]):
        plane = color[..., channel]
        new_color[seen, channel] = map_coordinates(plane, origins.T[::-1], order=1, mode="nearest")
    return new_color, new_depth.astype(np.float32)
